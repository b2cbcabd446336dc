"""Bringing each phase's weights into the cache while the phase before it runs.

A small layer waits for its weights several times in a row. If a network's tensors do not all fit the cache,
each of those waits is for the memory.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace

from vkrun.compiler.builder import Builder
from vkrun.ir.plan import Dispatch, Limits, Plan, Role, ceil_div

_BUFFERS = ("first", "second", "third", "fourth")  # as in glsl/prefetch/touch.comp
_WORD_BYTES = 4
_LINE_WORDS = 16  # what one miss brings in
_OWN_LINES = 4


def with_prefetches(plan: Plan, constants: Collection[str], limits: Limits) -> Plan:
    most = limits.cache_bytes // 4  # more would push out what the running phase needs
    read = {name: plan.slots[name] for step in plan.steps for _, name in step.addresses}
    weights = {
        name: slot.spec.nbytes
        for name, slot in read.items()
        # A large constant that is not packed is most often a table, of which a run reads a few rows.
        if slot.role is Role.PREPARED or (name in constants and _WORD_BYTES <= slot.spec.nbytes <= most)
    }
    if not 0 < limits.cache_bytes < sum(plan.arenas) + sum(weights.values()):
        return plan
    steps: list[Dispatch] = []
    for phase in _phases(plan):
        names = (name for step in phase for _, name in step.addresses)
        wanted = {name: min(weights[name], most) for name in names if name in weights}
        if steps and wanted:
            steps.append(_touching(wanted, limits))
        steps += phase
    return replace(plan, steps=tuple(steps))


def _phases(plan: Plan) -> Iterator[tuple[Dispatch, ...]]:
    starts = [number for number, step in enumerate(plan.steps) if step.barrier or not number]
    return (plan.steps[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True))


def _touching(sizes: dict[str, int], limits: Limits) -> Dispatch:
    """So many bytes from the start of each slot."""
    names = sorted(sizes, key=sizes.__getitem__, reverse=True)[: len(_BUFFERS)]
    lines = [ceil_div(sizes[name] // _WORD_BYTES, _LINE_WORDS) for name in names]
    arguments = {"lines": lines + [0] * (len(_BUFFERS) - len(lines)), "line_words": _LINE_WORDS}
    builder = Builder(limits, specialize=False)
    builder.dispatch(
        "prefetch_touch.int32",
        ceil_div(max(lines), _OWN_LINES),
        {},
        {**arguments, **dict(zip(_BUFFERS, names, strict=False))},
        {"OWN_LINES": _OWN_LINES},
    )
    return replace(builder.steps[0], barrier=False)

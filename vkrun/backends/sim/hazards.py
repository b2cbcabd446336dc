"""Whether a linked Plan's barriers and shared memory are safe, by the bytes that each dispatch touched.

The simulator gives each slot memory of its own and runs one dispatch after another, so it computes what the
Plan means. A device computes the same unless there is a hazard.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from vkrun.backends.sim.footprints import Footprint
from vkrun.ir.findings import Finding, Severity
from vkrun.ir.plan import Array, Plan

Footprints = Mapping[str, Footprint]  # by slot


class _Access(NamedTuple):
    step: int
    slot: str
    writes: bool
    touched: Array  # a bool for each byte of the slot


def hazards(plan: Plan, footprints: Sequence[Footprints]) -> list[Finding]:
    """`footprints` are those of the preparation, and then of the steps."""
    accesses = [
        _Access(step, name, writes, touched)
        for step, slots in enumerate(footprints[len(plan.preparation) :])
        for name, footprint in slots.items()
        for writes, touched in ((False, footprint.read), (True, footprint.written))
        if touched.any()
    ]
    messages = dict.fromkeys((*_missing_barriers(plan, accesses), *_shared_too_early(plan, accesses)))
    return [Finding("hazard", Severity.ERROR, message) for message in messages]


def _missing_barriers(plan: Plan, accesses: Sequence[_Access]) -> Iterator[str]:
    phases = np.cumsum([step.barrier for step in plan.steps])
    for phase in np.unique(phases):
        for first, second in combinations([each for each in accesses if phases[each.step] == phase], 2):
            if first.step != second.step and (first.writes or second.writes) and _meet(plan, first, second):
                yield f"{_told(plan, second)} where {_told(plan, first)}, with no barrier between them"


def _shared_too_early(plan: Plan, accesses: Sequence[_Access]) -> Iterator[str]:
    """A read must find the bytes as a write to its own slot left them."""
    writers = [np.full(size, -1, np.int32) for size in plan.arenas]  # for each byte, its last access
    # A dispatch may write any byte before it reads another, so its writes count first.
    for number, access in sorted(enumerate(accesses), key=lambda pair: (pair[1].step, not pair[1].writes)):
        if (place := plan.slots[access.slot].place) is None:
            continue
        last = writers[place.arena][place.offset : place.offset + access.touched.size]
        if access.writes:
            last[access.touched] = number
            continue
        for writer in np.unique(last[access.touched]):
            if writer >= 0 and accesses[writer].slot != access.slot:
                yield f"{_told(plan, access)}, but by then {_told(plan, accesses[writer])} in the same memory"


def _meet(plan: Plan, first: _Access, second: _Access) -> bool:
    one, other = plan.slots[first.slot].place, plan.slots[second.slot].place
    if first.slot == second.slot:
        return bool((first.touched & second.touched).any())
    if one is None or other is None or one.arena != other.arena:
        return False
    start = max(one.offset, other.offset)
    ours, theirs = first.touched[start - one.offset :], second.touched[start - other.offset :]
    return bool((ours[: theirs.size] & theirs[: ours.size]).any())


def _told(plan: Plan, access: _Access) -> str:
    verb = "writes" if access.writes else "reads"
    return f"step {access.step + 1} ({plan.steps[access.step].module.name}) {verb} {access.slot}"

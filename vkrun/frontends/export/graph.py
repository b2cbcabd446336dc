"""A Graph: a network, or a traced function."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from vkrun.backends.c.bundle import Bundle, Port, Trial
from vkrun.backends.c.document import Document
from vkrun.backends.c.folder import check_target, write_folder
from vkrun.backends.sim.device import Simulator
from vkrun.compiler.compile import compile_graph, pruned
from vkrun.frontends.export.checks import check_of
from vkrun.frontends.export.target import prepared, target_of
from vkrun.ir.dtypes import type_of
from vkrun.ir.executor import Executor
from vkrun.ir.graph import Graph, Work
from vkrun.ir.plan import Array, Plan, Role, Slot, Spec
from vkrun.numerics.intervals import Expected, Rules, as_parts
from vkrun.numerics.tolerance import around, typical_size
from vkrun.ops import reference
from vkrun.ops.operation import Operation, as_tuned

_MARGIN = 4  # on the largest change that the nodes' errors were seen to make
_FEW_ELEMENTS, _MORE_DRAWS = 256, 8  # a small output shows little in one draw


def write_graph(
    folder: Path,
    name: str,
    graph: Graph,
    inputs: Mapping[str, tuple[str, Array]],
    outputs: Mapping[str, str],
    executor: Executor,
) -> tuple[Document, list[str]]:
    """`inputs` and `outputs` give each port its tensor. Also returns what the user should know."""
    check_target(folder)
    graph = pruned(graph)
    constants = {tensor: values for tensor, values in graph.constants.items() if values is not None}
    graph = replace(as_tuned(graph, executor.info, executor.limits), constants=dict.fromkeys(graph.constants))
    make = cache(partial(compile_graph, graph, specialize=True))
    plan, packed = prepared(executor, make, constants, {graph.storage[each] for each in outputs.values()})
    slots = {
        tensor: plan.slots.get(tensor) or Slot(Role.INPUT, Spec.of(values))
        for tensor, values in packed.items()
    }
    plan = replace(plan, slots={**plan.slots, **slots})

    given = dict(inputs.values())
    expected = end_to_end(graph, given | constants, executor)
    gave: dict[str, Array] = {}
    if not isinstance(executor, Simulator):
        gave = _run(executor, plan, given | packed)

    def port(label: str, tensor: str) -> Port:
        return Port(label, graph.storage[tensor], graph.tensors[tensor])

    ports = [port(*each) for each in outputs.items()]
    bundle = Bundle(name, plan, packed, [port(label, tensor) for label, (tensor, _) in inputs.items()], ports)
    checks = [check_of(each.name, each.name, expected[each.slot], each.spec.dtype) for each in ports]
    document = write_folder(
        folder, bundle, target_of(executor, make), Trial(list(given.values()), checks, gave)
    )
    notes = [
        f"on {executor.info.name}, {each.name} lies outside its stored bounds, so the replay will fail"
        for each in ports
        if each.slot in gave and not _admits(expected[each.slot], gave[each.slot])
    ]
    return document, notes


def end_to_end(graph: Graph, values: Mapping[str, Array], executor: Executor) -> dict[str, Expected]:
    """Bounds on the outputs, by slot.

    Intervals that are carried through many layers grow to admit anything. So the reference runs once as it
    is, and again with each node's results moved at random to an end of that node's own interval. The largest
    change in an output, with a margin, is that output's tolerance.
    """
    rng = np.random.default_rng(0)
    exact = _evaluate(graph, values, executor, None)
    is_small = any(each.want.size < _FEW_ELEMENTS for each in exact.values())
    draws = [_evaluate(graph, values, executor, rng) for _ in range(_MORE_DRAWS if is_small else 1)]
    bounds = {}
    for slot, own in exact.items():
        for draw in draws:
            own = own.including(draw[slot].low, draw[slot].high) if _differs(draw[slot], exact[slot]) else own
        if type_of(graph.tensors[slot].dtype).is_inexact:
            changes = np.abs([np.subtract(draw[slot].want, own.want, dtype=np.float64) for draw in draws])
            radius = _MARGIN * changes[np.isfinite(changes)].max(initial=0)
            own = replace(own.widened(radius), signed=own.signed and not radius)
        bounds[slot] = replace(own, norm_limit=None)
    return bounds


def _evaluate(
    graph: Graph, inputs: Mapping[str, Array], executor: Executor, rng: Generator | None
) -> dict[str, Expected]:
    """The intervals of the outputs. With `rng`, each node passes on an end of its intervals."""
    values, results = dict(inputs), {graph.storage[name] for name in graph.outputs}
    found = {slot: Expected.exactly(as_parts(values[slot])) for slot in results & values.keys()}
    readers = Counter(graph.storage[name] for n in graph.nodes if n.work for name in n.inputs.values())
    for node in graph.nodes:
        if node.work is None:
            continue
        given = {
            own: values[graph.storage[name]].reshape(graph.tensors[name].shape)
            for own, name in node.inputs.items()
        }
        for own, expected in _expect(node.work, given, executor).items():
            slot = node.outputs[own]
            values[slot] = _passed_on(expected, graph.tensors[slot], rng)
            if slot in results:
                found[slot] = expected
        readers.subtract(graph.storage[name] for name in node.inputs.values())
        values = {name: array for name, array in values.items() if readers[name]}
    return found


def _expect(work: Work, inputs: Mapping[str, Array], executor: Executor) -> dict[str, Expected]:
    plan = work.lower(executor.limits, False)
    if isinstance(work, Operation):
        return reference.expect(work.problem, inputs, Rules(spread=plan.spread))
    # A user's shader has no reference here, so it is held to what it gives now.
    outputs = _run(executor, plan, inputs)
    return {name: around(array, array.dtype.name, typical_size(array)) for name, array in outputs.items()}


def _run(executor: Executor, plan: Plan, values: Mapping[str, Array]) -> dict[str, Array]:
    contents = {name: values[name].reshape(slot.spec.shape) for name, slot in plan.named(Role.INPUT).items()}
    return executor.execute(plan, contents).outputs


def _passed_on(expected: Expected, spec: Spec, rng: Generator | None) -> Array:
    values, row = expected.want, type_of(spec.dtype)
    if rng:
        ends = np.where(rng.integers(2, size=values.shape, dtype=bool), expected.low, expected.high)
        values = np.where(np.isfinite(ends), ends, values)
    with np.errstate(all="ignore"):
        return np.array(values, row.part.name).reshape(-1).view(spec.dtype).reshape(spec.shape)


def _differs(one: Expected, other: Expected) -> bool:
    return not np.array_equal(one.want, other.want)


def _admits(expected: Expected, got: Array) -> bool:
    return bool(expected.admits(as_parts(got).reshape(expected.want.shape)).all())

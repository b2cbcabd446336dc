"""The built-in inputs of a compute shader, by their numbers in SPIR-V."""

import math
from collections.abc import Callable, Sequence

from vkrun.backends.sim.jit.builder import INT, LONG, Value
from vkrun.backends.sim.jit.records import WORD
from vkrun.backends.sim.translate.context import Context
from vkrun.ir.plan import ceil_div

BALLOT = "i128"


def _triple(t: Context, *path: str) -> list[Value]:
    return [t.builder.load(LONG, t.fixed(*path), WORD * axis) for axis in range(3)]


def _local(t: Context) -> list[Value]:
    index, sizes = t.fixed("local").resize(INT), t.pipeline.local_size
    axes = [
        index // math.prod(sizes[:axis]) % size if size > 1 else index.like(0)
        for axis, size in enumerate(sizes)
    ]
    return [each.resize(LONG) for each in axes]


def _global(t: Context) -> list[Value]:
    axes = zip(_triple(t, "group", "id"), t.pipeline.local_size, _local(t), strict=True)
    return [workgroup * size + at for workgroup, size, at in axes]


def lane_number(t: Context) -> Value:
    """In its subgroup."""
    return t.fixed("local") & t.pipeline.subgroup_size - 1


def own_bit(t: Context) -> Value:
    return t.builder.constant(BALLOT, 1) << lane_number(t).resize(BALLOT)


def _subgroup_mask(of_own_bit: Callable[[Value], Value]) -> Callable[[Context], list[Value]]:
    def mask(t: Context) -> list[Value]:
        bits = of_own_bit(own_bit(t)) & (1 << t.pipeline.subgroup_size) - 1
        return [(bits >> 32 * word).resize(LONG) for word in range(4)]

    return mask


BUILT_INS: dict[int, Callable[[Context], Sequence[Value]]] = {
    24: lambda t: _triple(t, "launch", "grid"),
    25: lambda t: [*map(t.long, t.pipeline.local_size)],
    26: lambda t: _triple(t, "group", "id"),
    27: _local,
    28: _global,
    29: lambda t: [t.fixed("local")],
    36: lambda t: [t.long(t.pipeline.subgroup_size)],
    38: lambda t: [t.long(ceil_div(math.prod(t.pipeline.local_size), t.pipeline.subgroup_size))],
    40: lambda t: [t.fixed("local") // t.pipeline.subgroup_size],
    41: lambda t: [lane_number(t)],
    4416: _subgroup_mask(lambda bit: bit),
    4417: _subgroup_mask(lambda bit: -bit),
    4418: _subgroup_mask(lambda bit: -bit ^ bit),
    4419: _subgroup_mask(lambda bit: bit - 1 | bit),
    4420: _subgroup_mask(lambda bit: bit - 1),
    4438: lambda t: [t.long(0)],  # the index of the device
}

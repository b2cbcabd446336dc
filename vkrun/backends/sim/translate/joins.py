"""Where paths meet: phis for the results and the variables that differ between them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from vkrun.backends.sim.jit.builder import REALS, Block, Phi, Value
from vkrun.backends.sim.translate.context import Context
from vkrun.backends.sim.translate.values import (
    ANY_MEMORY,
    Pointer,
    Result,
    Scalar,
    Variable,
    mask_of,
    origin_of,
)

_POINTER_FIELDS = ("memory", "offset", "faults")


@dataclass(eq=False)
class Edge:
    block: Block  # it has no terminator yet
    source: int
    variables: dict[Variable, tuple[Any, ...]]
    carried: tuple[Result, ...]  # for the phis of its target, or as the function's result


def join(t: Context, target: Block, arrivals: Sequence[Result], loops: bool = False) -> Result:
    """A result that stands for any of them. At the head of a loop, more will arrive than are known yet."""
    first = arrivals[0]
    if not loops and all(each is first for each in arrivals):
        return first
    if isinstance(first, tuple):
        return tuple(join(t, target, parts, loops) for parts in zip(*arrivals, strict=True))

    def wire(values: Sequence[Value]) -> Value:
        is_same = not loops and all(each.text == values[0].text for each in values)
        return values[0] if is_same else t.builder.phi(values[0].type, target)

    if isinstance(first, Pointer):
        memory, offset, faults = (
            wire([getattr(each, name) for each in arrivals]) for name in _POINTER_FIELDS
        )
        is_one = not loops and all(each.root == first.root for each in arrivals)
        return replace(
            first, memory=memory, offset=offset, faults=faults, root=first.root if is_one else ANY_MEMORY
        )
    joined = Scalar(
        wire([each.data for each in arrivals]), may_be_unset=any(each.may_be_unset for each in arrivals)
    )
    if (loops and t.tracks) or any(each.origin for each in arrivals):
        joined.origin = wire([origin_of(each) for each in arrivals])
        has_bits = loops and t.tracks and first.data.type not in REALS and first.data.width > 1
        if has_bits or any(each.mask for each in arrivals):
            joined.mask = t.builder.phi(f"i{first.data.width}", target)
    return joined


def arrive(t: Context, target: Block, joined: Result, arrival: Result) -> None:
    """From the builder's block."""

    def is_open(value: Value | None) -> bool:
        return isinstance(value, Phi) and value.block is target

    if isinstance(joined, tuple):
        for pair in zip(joined, arrival, strict=True):
            arrive(t, target, *pair)
    elif isinstance(joined, Pointer):
        for name in _POINTER_FIELDS:
            if is_open(getattr(joined, name)):
                getattr(joined, name).add(getattr(arrival, name), t.builder.block)
    elif isinstance(joined, Scalar):
        for phi, part in ((joined.data, _data_of), (joined.origin, origin_of), (joined.mask, mask_of)):
            if isinstance(phi, Phi) and is_open(phi):
                phi.add(part(arrival), t.builder.block)


def _data_of(scalar: Scalar) -> Value:
    return scalar.data

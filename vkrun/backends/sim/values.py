"""What a result holds, for all lanes at once.

A scalar is an array with an element for each lane, or one NumPy number where all lanes agree, or a Suspect.
A vector, matrix, array or struct is a tuple of values. None is ever changed in place.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from vkrun.backends.sim.lanes import Mask

if TYPE_CHECKING:
    from vkrun.backends.sim.memory import Memory

Value = Any
Scalar = Any
NO_ORIGIN = np.int64(0)


@dataclass(slots=True, eq=False)
class Suspect:
    """A scalar of which some bits, in some lanes, could be anything on a device."""

    data: Scalar
    doubt: Scalar  # those bits
    origin: Scalar  # why, as checks/doubts.py numbers the causes; it means nothing where there is no doubt


@dataclass(slots=True, eq=False)
class Pointer:
    """Into shared memory or a buffer."""

    memory: "Memory | None"  # None: the offset is a device address
    offset: Scalar  # in bytes
    stray: Scalar = np.False_  # an index on the way was outside its array
    void: Scalar = np.False_  # an index was in doubt, which is reported already


@dataclass(slots=True, eq=False)
class Choice:
    """What is no number, such as a variable or an image, and differs from lane to lane."""

    options: list[tuple[Mask, Any]]


@cache
def bits_type(dtype: np.dtype) -> np.dtype:
    return dtype if dtype == np.bool_ else np.dtype(f"u{dtype.itemsize}")


@cache
def all_bits(dtype: np.dtype) -> Scalar:
    return ~bits_type(dtype).type(0)


def data_of(scalar: Scalar) -> Scalar:
    return scalar.data if type(scalar) is Suspect else scalar


def as_suspect(scalar: Scalar) -> Suspect:
    if type(scalar) is Suspect:
        return scalar
    return Suspect(scalar, bits_type(scalar.dtype).type(0), NO_ORIGIN)


def doubted(data: Scalar, doubt: Scalar, origin: Scalar) -> Scalar:
    return Suspect(data, doubt, origin) if doubt.any() else data


def spoiled(data: Scalar, flags: Scalar, origin: Scalar) -> Scalar:
    """In doubt, in every bit, where the flags are set."""
    return Suspect(data, flags * all_bits(data.dtype), origin) if flags.any() else data


def first_origin(suspects: list[Suspect]) -> Scalar:
    return reduce(
        lambda later, each: np.where(each.doubt, each.origin, later), suspects[-2::-1], suspects[-1].origin
    )


def inherit(result: Value, operands: Iterable[Scalar]) -> Value:
    """A result is wholly in doubt wherever any of its operands is."""
    suspects = [operand for operand in operands if type(operand) is Suspect]
    if not suspects:
        return result

    def spoil(scalar: Scalar) -> Scalar:
        causes = [*suspects, scalar] if type(scalar) is Suspect else suspects
        flags = reduce(np.logical_or, (each.doubt for each in causes), np.False_)
        return spoiled(data_of(scalar), flags, first_origin(causes))

    return each_scalar(spoil, result)


def move_bits(function: Callable[..., Scalar], *operands: Scalar) -> Scalar:
    """Apply a function that only moves bits about. Doubt moves with them."""
    if Suspect not in map(type, operands):
        return function(*operands)
    suspects = [as_suspect(operand) for operand in operands]
    data = function(*(each.data for each in suspects))
    doubt = function(*(each.doubt.view(each.data.dtype) for each in suspects))
    return doubted(data, doubt.view(bits_type(data.dtype)), first_origin(suspects))


def scalars_in(value: Value) -> Iterator[Scalar]:
    if type(value) is tuple:
        for part in value:
            yield from scalars_in(part)
    else:
        yield value


def each_scalar(function: Callable[[Scalar], Scalar], value: Value) -> Value:
    if type(value) is tuple:
        return tuple(each_scalar(function, part) for part in value)
    return function(value)


def components(value: Value) -> tuple[Value, ...]:
    """Of a vector; a scalar has one."""
    return value if type(value) is tuple else (value,)


def blend(mask: Mask, chosen: Value, other: Value) -> Value:
    """The first value in the lanes of the mask, and the second in the rest."""
    if chosen is other:
        return chosen
    kinds = type(chosen), type(other)
    if kinds[0] is tuple:
        return tuple(blend(mask, *pair) for pair in zip(chosen, other, strict=True))
    if isinstance(chosen, np.ndarray | np.generic | Suspect):
        if Suspect not in kinds:
            return _where(mask, chosen, other)
        a, b = as_suspect(chosen), as_suspect(other)
        return doubted(
            _where(mask, a.data, b.data), _where(mask, a.doubt, b.doubt), _where(mask, a.origin, b.origin)
        )
    if kinds == (Pointer, Pointer) and chosen.memory is other.memory:
        fields = ("offset", "stray", "void")
        return Pointer(chosen.memory, *(_where(mask, getattr(chosen, f), getattr(other, f)) for f in fields))
    options = [(lanes & mask, option) for lanes, option in options_of(chosen, mask)]
    options += [(lanes - mask, option) for lanes, option in options_of(other, mask.batch.everyone)]
    return Choice([(lanes, option) for lanes, option in options if lanes])


def options_of(value: Value, mask: Mask) -> list[tuple[Mask, Any]]:
    return value.options if type(value) is Choice else [(mask, value)]


def _where(mask: Mask, chosen: Scalar, other: Scalar) -> Scalar:
    if chosen.ndim == other.ndim == 0 and chosen.tobytes() == other.tobytes():
        return chosen
    return np.where(mask.flags, chosen, other)

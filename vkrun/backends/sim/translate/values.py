"""What a result holds: a Scalar, a pointer, or for a vector, matrix, array or struct a tuple of results."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any

from vkrun.backends.sim.jit.builder import Value
from vkrun.backends.sim.translate.types import Type

Result = Any
# In the place of a variable, for an access through a variable pointer, an address, or an image.
ANY_MEMORY, ANY_BUFFER, ANY_IMAGE = -1, -2, -3


@dataclass(slots=True, eq=False)
class Scalar:
    """A number, of which some bits may be poison."""

    data: Value
    origin: Value | None = None  # 0 unless it is poison. None: it never is.
    mask: Value | None = None  # the poisoned bits. None: all or none, as the origin says.
    may_be_unset: bool = False  # a variable holds it, and its origin may be UNSET


@dataclass(slots=True, eq=False)
class Pointer:
    """Into shared memory or a buffer."""

    memory: Value | None  # None: the offset is a device address
    offset: Value  # in bytes
    faults: Value
    held: Type
    root: int  # the id of its variable, or one of the keys for any
    coherent: bool = False


@dataclass(eq=False)
class Variable:
    """An invocation's own. It lives in registers, unless an index into it is not a constant."""

    id: int
    held: Type
    # Otherwise it is on the stack, with a word of data, origin and mask for each leaf. Code that tracks
    # no poison has only the data, and a byte that is not 0 until the leaf is set.
    cells: tuple[Value, ...] = ()


@dataclass(slots=True, eq=False)
class Place:
    """A pointer into a Variable."""

    variable: Variable
    first: Value  # among its leaves
    faults: Value
    held: Type


@dataclass(frozen=True)
class Descriptors:
    """A pointer to an array of them."""

    variable: int
    first: int  # in the launch's table
    count: int
    held: Type  # by each


def mask_of(scalar: Scalar) -> Value:
    bits = f"i{scalar.data.width}"
    if scalar.origin is None:
        return scalar.data.builder.constant(bits, 0)
    return scalar.mask or scalar.origin.differs(0).resize(bits, signed=True)


def origin_of(scalar: Scalar) -> Value:
    return scalar.origin or scalar.data.builder.constant("i64", 0)


def first_origin(scalars: Iterable[Scalar]) -> Value | None:
    origins = list(dict.fromkeys(each.origin for each in scalars if each.origin))
    return reduce(lambda a, b: a.differs(0).choose(a, b), origins) if origins else None


def inherit(result: Result, operands: Iterable[Scalar]) -> Result:
    """A result is wholly poison if any of its operands is."""
    origin = first_origin(operands)
    return poisoned(result, origin) if origin else result


def poisoned(result: Result, origin: Value) -> Result:
    """Wholly, unless the origin is 0."""

    def poison(scalar: Scalar) -> Scalar:
        if not isinstance(scalar, Scalar):
            return scalar
        if scalar.origin is None:
            return Scalar(scalar.data, origin)
        is_new = origin.differs(0)
        mask = scalar.mask and is_new.choose(-1, scalar.mask)
        return Scalar(scalar.data, is_new.choose(origin, scalar.origin), mask)

    return result if origin.constant == 0 else each_scalar(poison, result)


def partly(data: Value, mask: Value, operands: Iterable[Scalar]) -> Scalar:
    """Poison in the bits of the mask, for which the operands are to blame."""
    origin = None if mask.constant == 0 else first_origin(operands)
    return Scalar(data, mask.differs(0).choose(origin, 0), mask) if origin else Scalar(data)


def move_bits(function: Callable[..., Value], *operands: Scalar) -> Scalar:
    """Apply a function that only moves the bits of integers about. Poison moves with them."""
    data = function(*(each.data.bits() for each in operands))
    if not any(each.origin for each in operands):
        return Scalar(data)
    return partly(data, function(*map(mask_of, operands)), operands)


def viewed(scalar: Scalar, type_: str) -> Scalar:
    return Scalar(scalar.data.view(type_), scalar.origin, scalar.mask)


def select(condition: Value, chosen: Result, other: Result) -> Result:
    """The one that is dropped takes its poison with it."""
    if condition.constant is not None or chosen is other:
        return chosen if condition.constant else other
    if isinstance(chosen, tuple):
        return tuple(select(condition, *pair) for pair in zip(chosen, other, strict=True))
    if isinstance(chosen, Pointer):
        assert chosen.memory and other.memory
        return Pointer(
            condition.choose(chosen.memory, other.memory),
            condition.choose(chosen.offset, other.offset),
            condition.choose(chosen.faults, other.faults),
            chosen.held,
            chosen.root if chosen.root == other.root else ANY_MEMORY,
            chosen.coherent or other.coherent,
        )
    data = condition.choose(chosen.data, other.data)
    if not (chosen.origin or other.origin):
        return Scalar(data)
    mask = condition.choose(mask_of(chosen), mask_of(other)) if chosen.mask or other.mask else None
    return Scalar(data, condition.choose(origin_of(chosen), origin_of(other)), mask)


def scalars_in(result: Result) -> Iterator[Any]:
    if isinstance(result, tuple):
        for part in result:
            yield from scalars_in(part)
    else:
        yield result


def each_scalar(function: Callable[[Any], Any], result: Result) -> Result:
    if isinstance(result, tuple):
        return tuple(each_scalar(function, part) for part in result)
    return function(result)


def components(result: Result) -> tuple[Any, ...]:
    """Of a vector; a scalar has one."""
    return result if isinstance(result, tuple) else (result,)


def across(function: Callable[..., Result], *operands: Result) -> Result:
    """Component by component. A scalar among composites goes with every component."""
    whole = next((each for each in operands if isinstance(each, tuple)), None)
    if whole is None:
        return function(*operands)
    rows = zip(*[each if isinstance(each, tuple) else (each,) * len(whole) for each in operands], strict=True)
    return tuple(across(function, *row) for row in rows)

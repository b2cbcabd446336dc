"""What one step of a kernel does to an interval: it rounds, may underflow, and may change the type."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from vkrun.ir.dtypes import TYPES, type_of
from vkrun.ir.plan import Array
from vkrun.numerics.intervals import round_down, round_up
from vkrun.numerics.tracing.arithmetic import Untraceable, current, leeway
from vkrun.numerics.tracing.array import Traced, common_type, is_float, lift, representable, rule

_LARGEST = float(np.finfo(np.float64).max)


def unit() -> float:
    return type_of(current().working).unit


def hull(*arrays: Array) -> tuple[Array, Array]:
    return reduce(np.minimum, arrays), reduce(np.maximum, arrays)


def step(
    operands: Sequence[Traced],
    value: Array,
    ends: tuple[Array, Array],
    own: Array | None = None,
    size: Array | None = None,
    may_be_exact: bool = False,
) -> Traced:
    """The result of a float operation whose operands' errors put it between `ends`.

    Its `own` error is by default one rounding of a number of that `size`, which by default is the result's.
    """
    working = current().working
    size = np.abs(value) if size is None else size
    own = unit() * size if own is None else own
    room = leeway(working) * size
    low, high = np.minimum(ends[0], value - room) - own, np.maximum(ends[1], value + room) + own
    rounded: Any = True
    if may_be_exact:
        rounded = reduce(np.logical_or, (each.rounded for each in operands), ~representable(value, working))
    if not (np.isfinite(low).all() and np.isfinite(high).all()):
        low, high, rounded = _beyond_numbers(operands, value, ends, low, high, rounded)
    low, high = with_underflow(low, high)
    return Traced.of(value, low, high, rounded, np.result_type(*(each.dtype for each in operands)))


def _beyond_numbers(
    operands: Sequence[Traced], value: Array, ends: tuple[Array, Array], low: Array, high: Array, rounded: Any
) -> tuple[Array, Array, Array]:
    """An infinity or a NaN is certain only if both ends agree. Where an end is NaN, nothing is known."""
    is_number = np.isfinite(value)
    certain = ~is_number & np.where(
        np.isnan(value), np.isnan(ends[0]) & np.isnan(ends[1]), ends[0] == ends[1]
    )
    for each in operands:
        certain = certain & (np.isfinite(each.value) | ~(each.low < each.high))
    if current().excuses_undefined:
        certain = certain & ~reduce(np.logical_and, (np.isfinite(each.value) for each in operands))
    # What overflows even float64 is at least large, so 1 / (1 + exp(x)) is still near zero.
    low = np.where(is_number, low, np.where(value > 0, np.minimum(ends[0], _LARGEST / 2), -np.inf))
    high = np.where(is_number, high, np.where(value < 0, np.maximum(ends[1], -_LARGEST / 2), np.inf))
    unknown = np.isnan(low) | np.isnan(high)
    low, high = np.where(unknown, -np.inf, low), np.where(unknown, np.inf, high)
    return np.where(certain, value, low), np.where(certain, value, high), (rounded | ~is_number) & ~certain


def with_underflow(low: Array, high: Array) -> tuple[Array, Array]:
    """A denormal float32 may be flushed, and a denormal float16 has few digits. Neither changes its sign."""
    row = type_of(current().working)
    small_low, small_high = (np.abs(end) < row.least_normal for end in (low, high))
    if not (small_low.any() or small_high.any()):
        return low, high
    gap = 2 * row.unit * row.least_normal
    lost = gap if row.name == "float16" else row.least_normal
    lower = np.where(low >= 0, np.maximum(low - lost, 0), low - gap)
    higher = np.where(high <= 0, np.minimum(high + lost, 0), high + gap)
    return np.where(small_low, lower, low), np.where(small_high, higher, high)


def anything(dtype: np.dtype[Any]) -> tuple[Any, Any]:
    """The ends of an element of which nothing is known."""
    if is_float(dtype):
        return -np.inf, np.inf
    least, most = type_of(dtype).range
    return dtype.type(least), dtype.type(most)


def discrete(value: Array, low: Array, high: Array, unknown: Any = False, dtype: Any = None) -> Traced:
    """A result that has no rounding of its own, but may fall on either side of one."""
    value = np.asarray(value)
    least, most = anything(value.dtype)
    low, high = np.where(unknown, least, np.fmin(low, value)), np.where(unknown, most, np.fmax(high, value))
    return Traced.of(value, low, high, low < high, dtype or value.dtype)


@rule("astype")
def astype(x: Any, dtype: Any, order: str = "K", casting: str = "unsafe", copy: bool = True) -> Traced:
    x, dtype = lift(x), np.dtype(dtype)
    if dtype == x.dtype and not x.is_float:
        return lift(x.map(np.copy) if copy else x)
    if is_float(dtype):
        return _as_float(x, dtype)
    if dtype.kind == "b":
        return lift(np.not_equal(x, 0))
    if dtype.kind not in "iu":
        raise Untraceable(f"it computes with {dtype}")
    ends = x.ends
    least, most = type_of(dtype).range
    outside = ~((ends[0] > least - 1.0) & (ends[1] < most + 1.0))
    # Integers wrap. A float that the integer cannot hold has no defined result.
    unknown = outside & (x.rounded | (x.is_float and current().excuses_undefined))
    return discrete(x.value.astype(dtype), ends[0].astype(dtype), ends[1].astype(dtype), unknown)


def _as_float(x: Traced, dtype: np.dtype[Any]) -> Traced:
    if not x.is_float:
        least, most = lift(x.low.astype(np.float64)), lift(x.high.astype(np.float64))
        x = Traced.of(x.value.astype(np.float64), least.low, most.high, x.rounded | least.rounded, np.float64)
    if dtype == np.float64:
        return Traced.of(*(part.copy() for part in x.parts), dtype)  # type: ignore[call-arg]
    if dtype.name in TYPES:  # a device rounds these in either direction
        low, high = round_down(x.low, dtype.name), round_up(x.high, dtype.name)
    else:
        low, high = (end.astype(dtype) for end in x.ends)
    value, low, high = (part.astype(np.float64) for part in (x.value.astype(dtype), low, high))
    rounded = x.rounded | (value != x.value) if dtype.name in TYPES else low < high
    overflows = np.isfinite(x.value) & ~np.isfinite(value) & current().excuses_undefined
    low, high = np.where(overflows, -np.inf, low), np.where(overflows, np.inf, high)
    return Traced.of(value, low, high, (rounded | overflows) & (low < high), dtype)


def alike(*operands: Any, floats: bool = False) -> list[Traced]:
    """In the type that NumPy would compute them in. No float is rounded for that."""
    dtype = common_type(*operands)
    if floats and not is_float(dtype):
        dtype = np.dtype(np.float64)
    if not is_float(dtype):
        numbers = (np.array(each, dtype) if type(each) is int else each for each in operands)
        return [astype(each, dtype, copy=False) for each in numbers]
    widened = (
        each if each.is_float else _as_float(each, np.dtype(np.float64)) for each in map(lift, operands)
    )
    return [each if each.dtype == dtype else _retyped(each, dtype) for each in widened]


def _retyped(x: Traced, dtype: np.dtype[Any]) -> Traced:
    result = Traced(*x.parts, dtype)
    result.origin = x.origin
    return result


@rule("view")
def view(x: Traced, dtype: Any) -> Traced:
    """The bits of a value that is not certain may be any."""
    dtype = np.dtype(dtype)
    result = lift(np.ascontiguousarray(x.value.astype(x.dtype)).view(dtype))
    loose = x.rounded | (x.is_float and ~representable(x.value, x.dtype.name))
    unknown = np.repeat(loose, x.itemsize).reshape(*result.shape, dtype.itemsize).any(axis=-1)
    viewed = discrete(result.value, result.value, result.value, unknown, dtype)
    return viewed if x.ndim else viewed[0]

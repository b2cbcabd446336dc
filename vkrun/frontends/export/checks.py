"""Intervals as the checks that a folder stores: bounds in the type of the numbers that lie in the buffer."""

from dataclasses import replace

import numpy as np

from vkrun.backends.c.bundle import INFINITY_IS_RIGHT, NAN_IS_RIGHT, Check
from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Array
from vkrun.numerics.intervals import Expected, round_down, round_up


def check_of(name: str, output: str, expected: Expected, dtype: str, places: Array | None = None) -> Check:
    """It admits exactly those numbers of the type that `expected` does. `places` are offsets in bytes."""
    number = type_of(dtype).part.stored_as
    expected = expected.map(lambda array: np.broadcast_to(array, expected.want.shape).reshape(-1))
    with np.errstate(all="ignore"):
        low, high, flags = (_floats if number.is_float else _integers)(expected, number.name)
    if places is not None:
        parts = np.arange(0, type_of(dtype).itemsize, number.itemsize)  # a complex number has two
        places = (places.reshape(-1, 1) + parts).reshape(-1).astype(np.uint64)
    check = Check(name, output, low, high, flags.astype(np.uint8), places)
    if expected.norm_limit is None:
        return check
    return replace(check, want=expected.want.astype(np.float64), norm_limit=expected.norm_limit)


def _floats(expected: Expected, dtype: str) -> tuple[Array, Array, Array]:
    low, high = expected.low.astype(np.float64), expected.high.astype(np.float64)
    flags = (expected.nan | np.isnan(low)) * NAN_IS_RIGHT
    if expected.infinite is not None:
        flags |= expected.infinite * INFINITY_IS_RIGHT
    no_number = np.isnan(low) | np.isnan(high)
    has_sign = expected.signed & (low == high)
    zero = np.copysign(0.0, expected.want.astype(np.float64))
    low, high = round_up(low, dtype).astype(np.float64), round_down(high, dtype).astype(np.float64)
    low = np.where(low == 0, np.where(has_sign, zero, -0.0), low)
    high = np.where(high == 0, np.where(has_sign, zero, 0.0), high)
    return (
        np.where(no_number, np.inf, low).astype(dtype),
        np.where(no_number, -np.inf, high).astype(dtype),
        flags,
    )


def _integers(expected: Expected, dtype: str) -> tuple[Array, Array, Array]:
    least, most = (np.array(end, dtype) for end in type_of(dtype).range)
    low, high = expected.low, expected.high
    low = np.ceil(low) if type_of(low).is_float else low
    high = np.floor(high) if type_of(high).is_float else high
    no_number = ~((low <= high) & (low <= most) & (high >= least))

    def clipped(ends: Array) -> Array:
        return np.where(ends <= least, least, np.where(ends >= most, most, ends.astype(dtype)))

    return (
        np.where(no_number, most, clipped(low)),
        np.where(no_number, least, clipped(high)),
        np.zeros(low.shape),
    )

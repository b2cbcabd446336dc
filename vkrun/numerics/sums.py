"""How far a floating-point sum may stray, in any order. docs/verdicts.md derives the bounds."""

import math
from dataclasses import replace

import numpy as np

from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Array
from vkrun.numerics.intervals import BLOCK, Expected, unit

SIGMAS = 8


def statistical_slack(
    total: Array, squares: Array, terms: Array | int, dtype: str, truncates: bool = False
) -> Array:
    """For independent terms of mean zero, whose squares sum to `squares`.

    Rounding errors cancel as in a random walk, but truncation, as on matrix units, drifts toward zero.
    """
    steps = SIGMAS * np.sqrt(terms) + (terms / 4 if truncates else 0)
    return np.asarray(steps * unit(dtype) * (np.sqrt(squares) + np.abs(total)))


def worst_slack(magnitude: Array, terms: Array | int, dtype: str) -> Array:
    """For any terms, whose absolute values sum to `magnitude`, rounded in either direction.

    Terms that are zero need not be counted, since adding one is exact.
    """
    return np.asarray(2 * unit(dtype) * magnitude * terms)


def grain(values: Array) -> float:
    """The greatest power of two that divides every finite value; infinite if all are zero."""
    least = math.inf
    flat = values.reshape(-1)
    for start in range(0, flat.size, BLOCK):
        block = flat[start : start + BLOCK].astype(np.float64)
        fraction, exponent = np.frexp(block[np.isfinite(block) & (block != 0)])
        digits = np.ldexp(fraction, 53).astype(np.int64)
        lowest_bits = np.ldexp((digits & -digits).astype(np.float64), exponent - 53)
        least = min(least, float(lowest_bits.min(initial=math.inf)))
    return least


def exact_below(step: float, dtype: str) -> float:
    """Multiples of `step` whose absolute values sum to less than this are summed exactly in any order."""
    row = type_of(dtype)
    return min(step / unit(dtype), row.largest) if step >= row.least_normal else 0.0


def with_overflow(expected: Expected, magnitude: Array, dtype: str) -> Expected:
    """Where the positive terms alone pass the type's range, some order overflows; likewise the negative."""
    largest = type_of(dtype).largest
    error = expected.high - expected.want
    rises = (magnitude + expected.want) / 2 + error > largest
    falls = (magnitude - expected.want) / 2 + error > largest
    return replace(
        expected,
        low=np.where(falls, -np.inf, expected.low),
        high=np.where(rises, np.inf, expected.high),
        nan=expected.nan | rises & falls,
    )


def with_infinite_terms(finite: Expected, special: Array) -> Expected:
    """Add the sum of the terms that are not finite: zero where there are none."""
    overridden = special != 0
    want, low, high = (np.where(overridden, special, array) for array in finite.arrays[:3])
    opposed = (special > 0) & (finite.low == -np.inf) | (special < 0) & (finite.high == np.inf)
    return Expected(want, low, high, finite.nan | opposed)

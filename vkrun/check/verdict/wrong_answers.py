"""Plainly wrong answers, and whether an output's intervals would refuse them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Array
from vkrun.numerics.intervals import Expected, ulp

ZEROS, LOST_TERM = "all zeros", "a sum that has lost a term"
SCALES = {ZEROS: 0.0, "an answer 5% too large": 1.05, "an answer 5% too small": 0.95}
_HEAD = 1024  # elements; they nearly always settle the matter


@dataclass(frozen=True)
class Trial:
    """Counts of elements."""

    wrong: int
    refused: int


def try_scaled(expected: Expected, dtype: str, scale: float) -> Trial:
    """The right answer times a number."""

    def attempt(part: Expected) -> Trial:
        right, answer = _as_output(part.want, dtype), _as_output(part.want * np.float64(scale), dtype)
        if not scale:
            return _try(part, np.zeros_like(right), right != 0)
        if type_of(dtype).is_inexact:  # a share of a denormal or of infinity is nothing to speak of
            size = np.abs(right, dtype=np.float64)
            return _try(part, answer, (size >= 2 * type_of(dtype).least_normal) & np.isfinite(size))
        return _try(part, answer, answer != right)

    return _head_first(expected, attempt)


def try_lost_term(expected: Expected, dtype: str, terms: int, without: Array) -> Trial:
    """`without` is the right answer for inputs with about one term of each sum set to zero."""
    want = expected.want.astype(np.float64)
    is_negligible = np.abs(without - want) <= np.abs(want) / (4 * terms)
    is_same = (without == want) | np.isnan(without) & np.isnan(want)
    return _try(expected, _as_output(without, dtype), ~(is_negligible | is_same))


def resolves_terms(expected: Expected, dtype: str, terms: int) -> bool:
    """Whether most intervals are so narrow that a term of average size must show."""
    want, low, high, _ = (array.astype(np.float64) for array in _head(expected).arrays)
    width = high - low + (ulp(want, type_of(dtype).part.name) if type_of(dtype).is_inexact else 0)
    return bool(2 * np.count_nonzero(4 * terms * width < np.abs(want)) > np.count_nonzero(want))


def _try(expected: Expected, answer: Array, wrong: Array) -> Trial:
    refused = wrong & ~expected.admits(answer)
    if not refused.any() and expected.norm_error(answer):
        refused = wrong
    return Trial(int(np.count_nonzero(wrong)), int(np.count_nonzero(refused)))


def _head_first(expected: Expected, attempt: Callable[[Expected], Trial]) -> Trial:
    if expected.want.size > _HEAD and (trial := attempt(_head(expected))).refused:
        return trial
    return attempt(expected)


def _head(expected: Expected) -> Expected:
    return expected.map(lambda array: array.flat[:_HEAD])


def _as_output(values: Array, dtype: str) -> Array:
    row = type_of(dtype)
    if row.is_inexact:
        return np.asarray(values).astype(row.part.name)
    return np.asarray(np.rint(values, dtype=np.float64))

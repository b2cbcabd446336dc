"""Intervals from a tolerance, where no bound can be derived or a case gives its own."""

from dataclasses import dataclass

import numpy as np

from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Array
from vkrun.numerics.intervals import Expected, as_parts, in_blocks, is_denormal, round_down, round_up, ulp

# Where no bound can be derived, these are shares of an element and of its terms.
DEFAULT_TOLERANCE = {"bfloat16": 1.6e-2, "float16": 2e-3, "float32": 1e-5, "float64": 1e-12}


@dataclass(frozen=True, slots=True)
class Tolerance:
    atol: float = 0.0
    rtol: float = 0.0
    ulp: float = 0.0


def typical_size(values: Array) -> float:
    """The median of the finite magnitudes other than zero, which no outlier moves."""
    sizes = np.abs(as_parts(values), dtype=np.float64)
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    return float(np.quantile(sizes, 0.5, method="lower")) if sizes.size else 0.0


def around(want: Array, dtype: str, term_size: Array | float, share: float = 0) -> Expected:
    """The default for an output that has no derived bound. `term_size` is that of what it is made from."""
    want = as_parts(np.asarray(want))
    if not type_of(dtype).is_inexact:
        return Expected.exactly(want)
    part = type_of(dtype).part.name

    def interval(want: Array, term_size: Array) -> Expected:
        radius = max(share, DEFAULT_TOLERANCE[part]) * (np.nan_to_num(np.abs(want)) + term_size)
        near = _near(want, np.zeros(want.shape, bool), radius, 1, part)
        denormal = is_denormal(want, part)  # may be flushed
        return near.including(np.where(denormal, 0, near.low), np.where(denormal, 0, near.high))

    return in_blocks(interval, want.astype(np.float64), np.asarray(term_size))


def with_tolerance(expected: Expected, tolerance: Tolerance, dtype: str) -> Expected:
    """Within atol + rtol * |want| + ulp of the right value, once that is rounded to the output's type."""
    floats = type_of(dtype).is_inexact
    if not floats and (dtype == "bool" or not (tolerance.atol or tolerance.rtol)):
        return expected

    def interval(want: Array, nan: Array) -> Expected:
        radius = tolerance.atol + np.nan_to_num(tolerance.rtol * np.abs(want, dtype=np.float64))
        if not floats:
            return Expected(want, want - radius, want + radius, nan)
        return _near(want, nan, radius, tolerance.ulp, type_of(dtype).part.name)

    return in_blocks(interval, expected.want, expected.nan)


def _near(want: Array, nan: Array, radius: Array, ulps: float, dtype: str) -> Expected:
    nearest = want.astype(dtype).astype(np.float64)
    near = Expected.exactly(nearest).widened(radius + ulps * ulp(nearest, dtype))
    return Expected(want, round_up(near.low, dtype), round_down(near.high, dtype), nan)

"""Intervals from a tolerance, where no bound can be derived or a case gives its own."""

from dataclasses import dataclass

import numpy as np

from vkrun.core.dtypes import type_of
from vkrun.core.plan import Array
from vkrun.numerics.intervals import Expected, as_parts, in_blocks, round_down, round_up, ulp

# With no op there is nothing to derive a bound from. These are shares of |want| + rms(want).
DEFAULT_TOLERANCE = {"bfloat16": 1.6e-2, "float16": 2e-3, "float32": 1e-5, "float64": 1e-12}


@dataclass(frozen=True, slots=True)
class Tolerance:
    atol: float = 0.0
    rtol: float = 0.0
    ulp: float = 0.0


def around(want: Array, dtype: str) -> Expected:
    """The default for an output that has no derived bound."""
    want = as_parts(np.asarray(want))
    if not type_of(dtype).is_inexact:
        return Expected.exactly(want)
    want = want.astype(np.float64)
    finite = want[np.isfinite(want)]
    rms = float(np.linalg.norm(finite)) / max(finite.size, 1) ** 0.5
    share = DEFAULT_TOLERANCE[type_of(dtype).part.name]
    return with_tolerance(Expected.exactly(want), Tolerance(atol=share * rms, rtol=share, ulp=1), dtype)


def with_tolerance(expected: Expected, tolerance: Tolerance, dtype: str) -> Expected:
    """Within atol + rtol * |want| + ulp of the right value, once that is rounded to the output's type."""
    floats = type_of(dtype).is_inexact
    if not floats and (dtype == "bool" or not (tolerance.atol or tolerance.rtol)):
        return expected

    def interval(want: Array, nan: Array) -> Expected:
        radius = tolerance.atol + np.nan_to_num(tolerance.rtol * np.abs(want, dtype=np.float64))
        if not floats:
            return Expected(want, want - radius, want + radius, nan)
        part = type_of(dtype).part.name
        nearest = want.astype(part).astype(np.float64)
        near = Expected.exactly(nearest).widened(radius + tolerance.ulp * ulp(nearest, part))
        return Expected(want, round_up(near.low, part), round_down(near.high, part), nan)

    return in_blocks(interval, expected.want, expected.nan)

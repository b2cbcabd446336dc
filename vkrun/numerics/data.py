"""Random values of any type, for test data."""

import numpy as np
from numpy.random import Generator

from vkrun.ir.dtypes import Category, type_of
from vkrun.ir.plan import Array, Spec


def whole_numbers(spec: Spec, rng: Generator, low: int, high: int) -> Array:
    values: Array = rng.integers(low, high, spec.shape, np.int8, endpoint=True)
    return np.abs(values) if type_of(spec.dtype).category is Category.UNSIGNED else values


def nonzero_whole_numbers(spec: Spec, rng: Generator, most: int) -> Array:
    """So that every term of a sum counts."""
    values = whole_numbers(spec, rng, -most, most - 1)
    return np.asarray(values + (values >= 0))


def flags(spec: Spec, rng: Generator, share: float = 0.5) -> Array:
    return np.asarray(rng.random(spec.shape, np.float32) < share)


def normal(spec: Spec, rng: Generator) -> Array:
    row = type_of(spec.dtype)
    real: Array = rng.standard_normal(
        spec.shape, np.dtype(row.part.summed_in.name if row.is_inexact else "float64")
    )
    return real + 1j * rng.standard_normal(spec.shape, real.dtype) if row.is_complex else real


def any_integers(spec: Spec, rng: Generator) -> Array:
    values: Array = rng.integers(*type_of(spec.dtype).range, spec.shape, np.dtype(spec.dtype), endpoint=True)
    return values


def exact_values(spec: Spec, rng: Generator) -> Array:
    """Whole numbers, with ties, whose sums are exact in any order."""
    row = type_of(spec.dtype)
    if row.is_bool:
        return flags(spec, rng)
    real = whole_numbers(spec, rng, -4, 4)
    return real + 1j * whole_numbers(spec, rng, -4, 4) if row.is_complex else real


def real_values(spec: Spec, rng: Generator) -> Array:
    """Values that use every bit of the type."""
    row = type_of(spec.dtype)
    if row.is_bool:
        rng.random()  # not the same as the exact values
        return flags(spec, rng)
    if row.is_inexact:
        return normal(spec, rng)
    values, bits = any_integers(spec, rng), 8 * row.itemsize
    if bits == 8:
        return values
    # Half are of any magnitude. Half crowd about two large values, too close for a float to tell apart.
    least, most = row.range
    shifts = rng.integers(0, 2 * bits, spec.shape, np.uint8).astype(spec.dtype)
    crowded = np.where(values > 0, most // 2, least // 2).astype(spec.dtype) + values % 16
    return np.asarray(np.where(shifts < bits, values >> shifts, crowded))

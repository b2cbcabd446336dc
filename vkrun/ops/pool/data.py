"""The data that exposes a pool's faults."""

import numpy as np
from numpy.random import Generator

from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Array
from vkrun.numerics.data import flags, nonzero_whole_numbers, normal, whole_numbers
from vkrun.ops.pool.problem import Pool

_FEW_TAPS = 27


def exact_data(pool: Pool, name: str, rng: Generator) -> Array | None:
    spec = pool.inputs[name]
    if type_of(spec.dtype).is_bool:
        return _sparse_flags(pool, rng)
    if pool.op == "avg_pool":
        return nonzero_whole_numbers(spec, rng, 4)
    # Padding that is taken for zero would win every window of a max pool.
    return whole_numbers(spec, rng, -4, -1)


def real_data(pool: Pool, name: str, rng: Generator) -> Array | None:
    spec = pool.inputs[name]
    row = type_of(spec.dtype)
    if row.is_integer and pool.op != "avg_pool" and pool.window.taps > _FEW_TAPS:
        # Of evenly spread integers, every long window would hold the greatest, and more than once.
        least, most = (float(end) for end in row.range)
        return np.asarray((least + most) / 2 + (most - least) * np.clip(normal(spec, rng) / 11, -0.49, 0.49))
    if not row.is_bool:
        return None
    rng.random()  # not the same as the exact data
    return _sparse_flags(pool, rng)


def _sparse_flags(pool: Pool, rng: Generator) -> Array:
    """Some windows are all false."""
    return flags(pool.inputs["x"], rng, 1 / (1 + min(pool.window.taps, pool.window.input_pixels)))

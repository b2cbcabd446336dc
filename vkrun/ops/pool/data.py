"""The data that exposes a pool's faults."""

from numpy.random import Generator

from vkrun.core.dtypes import type_of
from vkrun.core.plan import Array
from vkrun.numerics.data import flags, whole_numbers
from vkrun.ops.pool.problem import Pool


def exact_data(pool: Pool, name: str, rng: Generator) -> Array | None:
    spec = pool.inputs[name]
    if type_of(spec.dtype).is_bool:
        return _sparse_flags(pool, rng)
    # Padding that is taken for zero would win every window of a max pool.
    return None if pool.op == "avg_pool" else whole_numbers(spec, rng, -4, -1)


def real_data(pool: Pool, name: str, rng: Generator) -> Array | None:
    if not type_of(pool.inputs[name].dtype).is_bool:
        return None
    rng.random()  # not the same as the exact data
    return _sparse_flags(pool, rng)


def _sparse_flags(pool: Pool, rng: Generator) -> Array:
    """Some windows are all false."""
    return flags(pool.inputs["x"], rng, 1 / (1 + min(pool.window.taps, pool.window.input_pixels)))

"""The order in which workgroups start."""

import itertools
import math

import numpy as np

from vkrun.backends.sim.runtime.scheduler import BACKWARDS, FORWARDS
from vkrun.ir.plan import Array, Grid, ceil_div

_NEIGHBOURS = 4
_GOLDEN = (math.sqrt(5) - 1) / 2


def workgroup_order(grid: Grid, seed: int, is_sampled: bool) -> Array | None:
    """None for their own order."""
    total = math.prod(grid)
    if seed > BACKWARDS:
        return np.random.default_rng(seed).permutation(total)
    order = _spread(grid) if is_sampled else None if seed == FORWARDS else np.arange(total)
    return total - 1 - order if order is not None and seed == BACKWARDS else order


def _spread(grid: Grid) -> Array:
    """The corners, then runs of neighbours, which race most often, so as to cover the grid at any length."""
    total = math.prod(grid)
    corners = np.ravel_multi_index(np.meshgrid(*([0, size - 1] for size in grid[::-1])), grid[::-1]).ravel()
    first = np.array([*dict.fromkeys((0, total - 1, *corners.tolist()))], np.int64)
    runs = ceil_div(total, _NEIGHBOURS)
    step = next(step for step in itertools.count(round(runs * _GOLDEN)) if math.gcd(step, runs) == 1)
    rest = (np.arange(runs)[:, None] * step % runs * _NEIGHBOURS + np.arange(_NEIGHBOURS)).ravel()
    return np.concatenate([first, rest[(rest < total) & ~np.isin(rest, first)]])

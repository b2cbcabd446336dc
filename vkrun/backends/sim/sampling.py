"""Which workgroups run together, and which run at all when the budget is short."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from vkrun.backends.sim.budget import Budget
from vkrun.ir.plan import Array, Grid, ceil_div

_FIRST_LANES = 1024
_GOLDEN = (math.sqrt(5) - 1) / 2


def batches(grid: Grid, stride: int, most: int, budget: Budget, allowance: float) -> Iterator[Array]:
    """`stride` is the lanes of a workgroup, and `most` the workgroups of a batch. The caller runs each."""
    total, limit = math.prod(grid), budget.spent + allowance
    if math.isinf(allowance):
        yield from (np.arange(first, min(first + most, total)) for first in range(0, total, most))
        return
    count = min(most, max(2, _FIRST_LANES // stride))
    batch = first = _edges(grid, count)
    rest, done = _spread(total, run=count), 0
    while batch.size:
        before = budget.spent
        yield batch
        cost, left, done = budget.spent - before, limit - budget.spent, done + batch.size
        if done == total or cost > left or budget.exhausted:  # a smaller batch would cost nearly as much
            return
        runs, batch = int(min(most, batch.size * left / cost)) // count, first[:0]
        while not batch.size and (more := list(itertools.islice(rest, max(runs, 1)))):
            batch = np.setdiff1d(np.concatenate(more), first)


def _edges(grid: Grid, count: int) -> Array:
    """About so many: the first and the last workgroups, and if there is room the other corners."""
    total = math.prod(grid)
    corners = np.ravel_multi_index(np.meshgrid(*([0, size - 1] for size in grid[::-1])), grid[::-1]).ravel()
    ends = np.arange(min(ceil_div(count, 2), total))
    return np.unique(np.concatenate([ends, total - 1 - ends, corners[: 8 * (count >= 8)]]))


def _spread(total: int, run: int) -> Iterator[Array]:
    """Runs of neighbours, which race most often, in an order that covers the grid evenly at any length."""
    runs = ceil_div(total, run)
    step = next(step for step in itertools.count(round(runs * _GOLDEN)) if math.gcd(step, runs) == 1)
    for number in range(runs):
        first = number * step % runs * run
        yield np.arange(first, min(first + run, total))

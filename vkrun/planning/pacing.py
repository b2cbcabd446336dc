"""Keeping each submission short. A desktop resets a device that spends two seconds on one."""

import math
from dataclasses import replace

from vkrun.core.plan import Dispatch, Limits, Plan, Role, ceil_div

# A third of a second on an integrated GPU that reaches 100 GFLOP/s, and is taken to have 32 cores.
_FLOPS_PER_CORE = 2**30
_FLOPS_PER_BYTE = 5  # such a GPU moves 20 GB/s
_NAIVE_SLOWDOWN = 32
_MATRIX_SPEEDUP = 8
# The rounds of a naive kernel's loop in one dispatch. Each waits for memory, so they take about as long.
LONGEST_STRETCH = 2**20


def paced(plan: Plan, flops: int, limits: Limits, naive: bool) -> Plan:
    """The Plan of a built-in kernel, with each step's load."""
    if limits.cpu or not plan.steps:  # nothing watches a CPU
        return plan
    work, least_load = float(flops), 0.0
    if naive:
        work *= _NAIVE_SLOWDOWN
        outputs = max(slot.spec.size for slot in plan.named(Role.OUTPUT).values())
        least_load = min(flops / outputs / LONGEST_STRETCH, 1)  # however few the invocations are
    elif any("cooperativeMatrix" in step.module.features for step in plan.steps):
        work /= _MATRIX_SPEEDUP
    work += _FLOPS_PER_BYTE * sum(slot.spec.nbytes for slot in plan.slots.values())
    load = work / (_FLOPS_PER_CORE * limits.cores)
    if load <= 1:  # else each step is cut, since any may be the one that does the work
        load /= len(plan.steps)
    return replace(plan, steps=tuple(_loaded(step, max(load, least_load), limits) for step in plan.steps))


def _loaded(step: Dispatch, load: float, limits: Limits) -> Dispatch:
    """Its workgroups folded anew, into rows that each fit a submission. Kernels skip the spare ones."""
    width, rows, depth = step.groups
    groups = width * rows
    if (needed := min(math.ceil(load), groups, limits.groups[1])) > rows:
        width = ceil_div(groups, needed)
        rows = ceil_div(groups, width)
    return replace(step, groups=(width, rows, depth), load=load)

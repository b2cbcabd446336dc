"""Keeping each submission short. A desktop resets a device that spends two seconds on one."""

import math
import struct
from collections.abc import Iterator
from dataclasses import replace

from vkrun.ir.plan import Dispatch, Limits, Plan, Role, ceil_div
from vkrun.spirv import library

# A third of a second on an integrated GPU that reaches 100 GFLOP/s, and is taken to have 32 cores.
_FLOPS_PER_CORE = 2**30
_FLOPS_PER_BYTE = 5  # such a GPU moves 20 GB/s
_NAIVE_SLOWDOWN = 32
_MATRIX_SPEEDUP = 8
# The rounds of a naive kernel's loop in one dispatch. Each waits for memory, so they take about as long.
LONGEST_STRETCH = 2**20


def paced(plan: Plan, flops: int, limits: Limits, naive: bool) -> Plan:
    """The Plan of a built-in kernel, with each step's load. A step that is too heavy is cut into parts."""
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
    parts = (part for step in plan.steps for part in _parts(step, max(load, least_load), limits))
    return replace(plan, steps=tuple(parts))


def _parts(step: Dispatch, load: float, limits: Limits) -> Iterator[Dispatch]:
    """Dispatches that each fit a submission. Kernels skip the spare workgroups of the last one.

    A push constant tells each where it starts. vkCmdDispatchBase would do that too, but NVIDIA's driver (580)
    seems to ignore the base once it has compiled the same shader without one.
    """
    groups = math.prod(step.groups)
    if load <= 1 or not groups:
        yield replace(step, load=min(load, 1))
        return
    width = min(ceil_div(groups, math.ceil(load)), limits.groups[0])
    reflection = library.load(step.module.name)
    assert reflection.push is not None
    cut = dict(step.constants) | dict(reflection.pack_constants({"IS_WHOLE_LINE": False}))
    step = replace(step, constants=tuple(sorted(cut.items())), load=load / ceil_div(groups, width))
    for first in range(0, groups, width):
        push = bytearray(step.push)
        struct.pack_into("<I", push, reflection.push.members["first_workgroup"].offset, first)
        yield replace(step, groups=(width, 1, 1), push=bytes(push))

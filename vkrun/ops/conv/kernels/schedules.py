"""What the layouts and the models of time of `patch` and `pointwise` share.

Given arrays, a layout stands for thousands of schedules at once, which makes the search among them quick.
"""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from vkrun.compiler.builder import Numbers
from vkrun.compiler.fragments import MMA_SIDE, MMA_SUBGROUP
from vkrun.ir.plan import Limits
from vkrun.ops.conv.kernels.step import ConvStep

Each = Any  # a number, or an array with one for each schedule
SUBGROUP, FRAGMENT = MMA_SUBGROUP, MMA_SIDE
QUAD_BYTES = 8
EVERY_FOURTH, IN_EIGHTS = 1, 2  # the orders of the channels in glsl/conv/patch_order.glsl
_SHORTLIST = 32
# Through Vulkan, a core's workgroups together get no more shared memory than one of them may ask for.
_CORE_REGISTERS, CORE_SHARED_BYTES, _CORE_THREADS = 65536, 49152, 2048
_INVOCATION_REGISTERS = 255
_DIRECT_REGISTERS = 210  # past this, a loop with direct inputs has spilled
_QUARTERS = 4  # of a core, each with its own registers and matrix unit


@dataclass(frozen=True, eq=False)
class Layout:
    """A subclass has a field for each number of its schedule."""

    conv: ConvStep

    @classmethod
    def of(cls, conv: ConvStep, schedule: Numbers) -> Self:
        return cls(conv, **{name.lower(): value for name, value in schedule.items()})

    def best_by(self, scores: Each) -> Self:
        """A shortlist, with the lowest score first."""
        return self[np.argsort(scores, kind="stable")[:_SHORTLIST]]

    def __getitem__(self, which: Each) -> Self:
        return replace(self, **{name.lower(): values[which] for name, values in self._numbers.items()})

    @property
    def _numbers(self) -> dict[str, Each]:
        return {each.name.upper(): getattr(self, each.name) for each in fields(self)[1:]}

    @property
    def schedule(self) -> dict[str, int]:
        return {name: int(value) for name, value in self._numbers.items()}

    @property
    def schedules(self) -> list[dict[str, int]]:
        rows = np.column_stack(list(self._numbers.values())).tolist()
        return [dict(zip(self._numbers, row, strict=True)) for row in rows]


def ceil_div(numerator: Each, denominator: Each) -> Each:
    return -(-numerator // denominator)


def round_up(number: Each, multiple: Each) -> Each:
    return ceil_div(number, multiple) * multiple


def resident_by_registers(registers: Each, threads: Each) -> Each:
    """How many workgroups a core can hold."""
    each_quarter = _CORE_REGISTERS // _QUARTERS // (SUBGROUP * round_up(registers, 8))
    return np.minimum(each_quarter * _QUARTERS * SUBGROUP, _CORE_THREADS) // threads


def allowed_registers(sides: Each, limits: Limits) -> Each:
    return np.where(sides > 0, limits.registers, min(limits.registers, _DIRECT_REGISTERS))


def most_registers(threads: Each) -> Each:
    return np.minimum(_CORE_REGISTERS // round_up(threads, _QUARTERS * SUBGROUP), _INVOCATION_REGISTERS)


def resident(registers: Each, threads: Each, shared_bytes: Each) -> Each:
    return np.minimum(CORE_SHARED_BYTES // shared_bytes, resident_by_registers(registers, threads)).clip(1)


def imbalance(subgroups: Each) -> Each:
    """The work of a core's busiest quarter, over the mean."""
    return round_up(subgroups, _QUARTERS) / subgroups


def overlapped(*times: Each, sharpness: float = 2.5) -> Each:
    """A little more than the longest."""
    return sum(time**sharpness for time in times) ** (1 / sharpness)


def in_waves(workgroups: Each, at_once: Each, busy: Each, alone: Each, sharpness: float) -> Each:
    """A core's time. Each workgroup keeps its pipes `busy` so long, and would take so long `alone`."""
    waves, rest = divmod(workgroups, at_once)
    whole, last = (overlapped(count * busy, alone, sharpness=sharpness) for count in (at_once, rest))
    return waves * whole + last * (rest > 0)

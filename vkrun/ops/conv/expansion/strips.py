"""The schedules of the fused kernel, and models of its time and of that of the two convs.

The costs are fitted to an H200's times. A device enters through its count of cores.
"""

from dataclasses import dataclass, replace
from itertools import product

from vkrun.compiler.fragments import MMA_SIDE
from vkrun.compiler.patches import spacing_on_canvas
from vkrun.ir.plan import Limits, ceil_div
from vkrun.ir.window import Axis
from vkrun.ops.conv.expansion.problem import Expansion
from vkrun.ops.conv.kernels.operands import activation_instructions

_QUARTERS, _QUARTER_REGISTERS = 4, 512  # of a core; for each invocation of a subgroup
_CLOCKS_PER_MICROSECOND = 1755
# The fused kernel, in microseconds and in the clocks of one subgroup.
_LAUNCH = 3.0
_START, _START_BY_SLICE, _SLICE, _VALUE, _TAP = 284, 35, 12.8, 3.3, 1.63
# The two convs, in microseconds and in a core's clocks for each of their values.
_TWO_LAUNCHES = 6.4
_HIDDEN_VALUE, _CHANNEL, _DEPTHWISE_TAP, _ACTIVATING = 0.126, 0.002, 0.0225, 0.0053


@dataclass(frozen=True)
class Strips:
    """The names are those of glsl/conv/expansion.comp, in lower case."""

    problem: Expansion
    rows: int
    spans: int
    lanes: int
    ahead: int

    @property
    def schedule(self) -> dict[str, int]:
        return {name.upper(): getattr(self, name) for name in self.__match_args__[1:]}

    @property
    def axes(self) -> tuple[Axis, ...]:
        return self.problem.second.window.axes

    @property
    def slices(self) -> int:
        return ceil_div(self.problem.first.window.channels, MMA_SIDE)

    @property
    def own_places(self) -> int:
        return 4 * self.spans // self.axes[1].stride

    @property
    def subgroups(self) -> int:
        (height, width), second = self.axes, self.problem.second
        places = (second.window.batch - 1) * spacing_on_canvas(width) + width.outputs
        strips = ceil_div(places, (self.spans * MMA_SIDE - width.taps) // width.stride + 1)
        return ceil_div(height.outputs, self.rows) * strips * ceil_div(second.filters, 8 * self.lanes)

    @property
    def registers(self) -> int:
        height, width = self.axes
        sums = min(ceil_div(height.taps, height.stride), self.rows) * self.own_places
        each_lane = 2 * self.slices + height.taps * width.taps + sums + 4 * self.spans + width.taps
        fetched = 4 * self.spans * self.slices * self.ahead
        return self.lanes * each_lane + fetched + 4 * self.spans + 2 * self.own_places + 16

    def microseconds(self, limits: Limits) -> float:
        first, second, height = self.problem.first, self.problem.second, self.axes[0]
        expanding = 4 * self.lanes * (_VALUE + activation_instructions(first)) + self.slices * _SLICE
        summing = second.window.taps * _TAP + _VALUE + activation_instructions(second)
        clocks = (
            _START
            + _START_BY_SLICE * self.slices
            + ((self.rows - 1) * height.stride + height.taps) * self.spans * expanding
            + self.rows * self.own_places * self.lanes * summing
        )
        each_quarter = ceil_div(self.subgroups, limits.cores * _QUARTERS)
        # A wave's waiting is worth about one more subgroup.
        waves = ceil_div(each_quarter, _QUARTER_REGISTERS // min(self.registers, _QUARTER_REGISTERS))
        return _LAUNCH + clocks * (each_quarter + waves) / _CLOCKS_PER_MICROSECOND


def best_strips(problem: Expansion, limits: Limits) -> list[Strips]:
    """The best first. A loop fetches one turn ahead, and a single row as much as the registers hold."""
    height, found = problem.second.window.axes[0], []
    for rows, spans, lanes in product((1, 2, 4, 7, 14, 28), (1, 2, 3), (2, 4)):
        strips = Strips(problem, rows, spans, lanes, height.stride)
        most = ceil_div(height.taps, height.stride) * height.stride if rows == 1 else height.stride
        deepest_first = (replace(strips, ahead=ahead) for ahead in range(most, height.stride - 1, -1))
        if rows <= height.outputs and problem.second.filters % lanes == 0:
            found += [each for each in deepest_first if each.registers <= limits.registers][:1]
    return sorted(found, key=lambda each: each.microseconds(limits))


def microseconds_in_turn(problem: Expansion, limits: Limits) -> float:
    first, second = problem.first, problem.second
    each_hidden = _HIDDEN_VALUE + _CHANNEL * first.products + _ACTIVATING * activation_instructions(first)
    each_output = _DEPTHWISE_TAP * second.products + _ACTIVATING * activation_instructions(second)
    clocks = first.outputs["y"].size * each_hidden + second.outputs["y"].size * each_output
    return _TWO_LAUNCHES + clocks / limits.cores / _CLOCKS_PER_MICROSECOND

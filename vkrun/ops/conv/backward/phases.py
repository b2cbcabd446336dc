"""A transposed conv as forward convs of stride 1, with no zeros put between its inputs.

Outputs that lie a stride apart are a phase. They are all reached by the same taps.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

from vkrun.ir.plan import Spec, ceil_div
from vkrun.ir.problem import recast
from vkrun.ir.window import Axis
from vkrun.ops.conv.backward.problem import TransposedConv
from vkrun.ops.conv.problem import Conv


@dataclass(frozen=True)
class AxisPhase:
    first_output: int
    taps: range  # of w, in the order in which the forward conv meets them; perhaps none
    forward: Axis  # its paddings may be negative


@dataclass(frozen=True)
class Phase:
    axes: tuple[AxisPhase, ...]
    conv: Conv  # with w as [filters, *window, channels]

    @property
    def has_taps(self) -> bool:
        return all(axis.taps for axis in self.axes)


def phases(transposed: TransposedConv) -> Iterator[Phase]:
    x, w = transposed.inputs[transposed.source], transposed.inputs["w"]
    addends = {name: spec for name, spec in transposed.inputs.items() if name in ("bias", "alpha")}
    for axes in product(*map(axis_phases, transposed.window.axes)):
        window = replace(transposed.window, axes=tuple(axis.forward for axis in axes))
        w_shape = (transposed.filters, *(axis.taps for axis in window.axes), transposed.group_channels)
        y = Spec(window.output_shape(transposed.filters), transposed.outputs[transposed.target].dtype)
        conv = recast(
            transposed,
            Conv,
            op="conv",
            inputs={"x": x, "w": Spec(w_shape, w.dtype), **addends},
            outputs={"y": y},
            window=window,
            weight_layout=f"o{window.letters}i",
        )
        yield Phase(axes, conv)


def axis_phases(axis: Axis) -> list[AxisPhase]:
    return [_axis_phase(axis, first) for first in range(min(axis.stride, axis.outputs))]


def _axis_phase(axis: Axis, first_output: int) -> AxisPhase:
    outputs, cell = ceil_div(axis.outputs - first_output, axis.stride), first_output + axis.before
    common = math.gcd(axis.stride, axis.dilation)
    tap_step, dilation = axis.stride // common, axis.dilation // common
    # The least tap with tap * dilation = cell, modulo the stride.
    least = cell // common * pow(dilation, -1, tap_step) % tap_step
    taps = range(least, 0 if cell % common else axis.taps, tap_step)[::-1]
    if not taps:  # one tap that sees only padding
        return AxisPhase(
            first_output, taps, Axis(axis.size, before=outputs, after=-axis.size, outputs=outputs)
        )
    before = (taps[0] * axis.dilation - cell) // axis.stride
    after = outputs + (len(taps) - 1) * dilation - before - axis.size
    return AxisPhase(first_output, taps, Axis(axis.size, len(taps), 1, dilation, before, after, outputs))

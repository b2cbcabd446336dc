"""Depthwise convolution, and that of small groups or few filters, channels first: glsl/conv/planes.comp."""

import math
from itertools import product

from vkrun.compiler.builder import Builder, Numbers
from vkrun.compiler.fit import longest_loop
from vkrun.compiler.kernel import Kernel, require, widest_run
from vkrun.compiler.patches import count_patches, is_tame, patches_along
from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Limits
from vkrun.ops.conv.kernels.direct import MOST_UNROLLED_TAPS, is_thin
from vkrun.ops.conv.kernels.operands import (
    ALWAYS_FIXED,
    Operands,
    is_activated,
    is_transposed,
    pack_side_by_side,
    require_plain_sums,
)
from vkrun.ops.conv.kernels.step import ConvStep
from vkrun.ops.conv.problem import Conv

_MOST_ROW_CELLS = 64
_MOST_SUMS = 32
_INVOCATIONS_PER_CORE = 512  # with fewer, smaller patches keep the device busier


def _alternatives(conv: Conv, limits: Limits) -> list[Numbers]:
    """From the most reuse down to none."""
    _, height, width = conv.window.axes_3d
    widest = widest_run(math.gcd(width.size, width.outputs), 16 // conv.inputs["x"].itemsize)
    overlapping = height.taps > height.stride and is_tame(height)
    row_counts = [n for n in (4, 2) if overlapping and n * patches_along(height, n) <= 1.15 * height.outputs]
    filter_counts = [n for n in (4, 3, 2, 1) if conv.group_filters % n == 0]
    most_sums = _MOST_SUMS * limits.registers // 255 // (4 if limits.cpu else 1)
    return [
        {"FILTERS": filters, "LANES": lanes, "ROWS": rows}
        for filters, lanes, rows in product(filter_counts, (8, 4, 2, 1), (*row_counts, 1))
        if lanes <= widest and filters * lanes * rows <= most_sums
    ]


def _invocations(conv: Conv, schedule: Numbers) -> int:
    patches = count_patches(conv.window, schedule["ROWS"], 1) // schedule["LANES"]
    return conv.window.batch * patches * conv.filters // schedule["FILTERS"]


def _choose(conv: Conv, limits: Limits) -> Numbers:
    require_plain_sums(conv)
    width = conv.window.axes[-1]
    plain = not is_activated(conv) and not ConvStep.of(conv).scatter and width.before >= 0
    require(
        is_transposed(conv) and plain and type_of(conv.inputs["x"].dtype).is_float,
        "takes only floats with the channels first, and no input activation",
    )
    require(is_thin(conv), "takes only depthwise convs, small groups and few filters")
    require(8 * width.stride + width.taps * width.dilation <= _MOST_ROW_CELLS, "takes no window this wide")
    require(conv.products <= longest_loop(limits, 64), "takes no sum this long on this device")
    schedules = _alternatives(conv, limits)
    busy = (each for each in schedules if _invocations(conv, each) >= limits.cores * _INVOCATIONS_PER_CORE)
    return schedules[0] if limits.cpu else next(busy, schedules[-1])


def _build(builder: Builder, conv: Conv, schedule: Numbers) -> None:
    width = conv.window.axes[-1]
    operands = pack_side_by_side(builder, Operands.of(conv), conv.filters)
    builder.dispatch(
        operands.module("conv_planes"),
        _invocations(conv, schedule),
        operands.sizes,
        operands.arguments,
        {
            **schedule,
            "ROW_TAPS": width.taps,
            "ROW_STRIDE": width.stride,
            "ROW_DILATION": width.dilation,
            "ROW_PAD": width.before % schedule["LANES"],
            "UNROLL_ROWS": builder.specialize
            and not builder.limits.cpu
            and conv.window.taps <= MOST_UNROLLED_TAPS,
        },
        fixed=ALWAYS_FIXED,
    )


def _suits(conv: Conv, limits: Limits) -> bool:
    """An invocation sums all channels of its outputs, so a dense layer needs many pixels."""
    return (
        conv.groups > 1 or conv.window.batch * conv.window.output_pixels >= limits.cores * conv.group_channels
    )


KERNEL = Kernel("planes", _build, _choose, _alternatives, _suits)

"""Depthwise convolution, and that of small groups: glsl/conv/direct.comp."""

from itertools import product
from math import prod

from vkrun.core.plan import Limits
from vkrun.ops.conv.kernels.operands import (
    ALWAYS_FIXED,
    Operands,
    pack_weights,
    require_plain_sums,
    stage_input,
)
from vkrun.ops.conv.kernels.step import ConvStep
from vkrun.ops.conv.problem import Conv
from vkrun.planning.builder import Builder, Numbers
from vkrun.planning.fit import longest_loop
from vkrun.planning.kernel import Kernel, require
from vkrun.planning.patches import count_patches, is_tame

_MOST_GROUP_FILTERS = 16
_MOST_ROW_TAPS = 31
_MOST_UNROLLED_TAPS = 49
_INVOCATIONS_PER_CORE = 256  # with fewer, smaller patches keep the device busier


def _is_depthwise(conv: Conv) -> bool:
    return conv.group_channels == conv.group_filters == 1


def _lane_choices(conv: Conv) -> list[int]:
    counts = (conv.filters,) if _is_depthwise(conv) else (conv.group_channels, conv.group_filters)
    widths = {4: (4, 2, 1), 2: (8, 4, 2, 1), 1: (4, 1)}[conv.inputs["x"].itemsize]
    return [lanes for lanes in widths if all(count % lanes == 0 for count in counts)]


def _choose(conv: Conv, limits: Limits) -> Numbers:
    require_plain_sums(conv)
    scatter = ConvStep.of(conv).scatter
    require(not scatter or max(scatter.phases) == 1, "takes no filters by phase")
    width = conv.window.axes[-1]
    small = max(conv.group_channels, conv.group_filters) <= _MOST_GROUP_FILTERS
    require(_is_depthwise(conv) or (conv.groups > 1 and small), "takes only depthwise convs and small groups")
    require(width.taps <= _MOST_ROW_TAPS, f"takes no window wider than {_MOST_ROW_TAPS}")
    require(conv.products <= longest_loop(limits, 16), "takes no sum this long on this device")
    for most_lanes, rows, columns in _patches(conv, limits):
        schedule = _trimmed(conv, most_lanes, rows, columns)
        if _invocations(conv, schedule) >= limits.cores * _INVOCATIONS_PER_CORE or limits.cpu:
            break
    return schedule


def _patches(conv: Conv, limits: Limits) -> list[tuple[int, int, int]]:
    """Lanes, rows and columns, from the most reuse down to none."""
    width = conv.window.axes[-1]
    if limits.cpu:  # it has few registers, and compiles slowly
        return [(4, 2, 2) if _is_depthwise(conv) else (2, 1, 2)]
    smaller = [(4, 2, 2), (4, 1, 2), (4, 1, 1)]
    if width.taps >= 5 and _is_depthwise(conv):  # the weights crowd the registers
        return [(2, 4, 4), *smaller]
    if width.stride > 1:
        return smaller
    if not _is_depthwise(conv):
        return [(4, 2, 4), *smaller]
    return [(8, 4, 2) if conv.inputs["x"].itemsize == 2 else (4, 4, 4), (4, 2, 4), *smaller]


def _trimmed(conv: Conv, most_lanes: int, rows: int, columns: int) -> Numbers:
    """Along an axis where windows do not overlap, a patch gains nothing."""
    _, height, width = conv.window.axes_3d
    return {
        "LANES": next(lanes for lanes in _lane_choices(conv) if lanes <= most_lanes),
        "ROWS": rows if height.taps > height.stride and is_tame(height) else 1,
        "COLUMNS": columns if width.taps > width.stride and is_tame(width) else 1,
    }


def _invocations(conv: Conv, schedule: Numbers) -> int:
    patches = count_patches(conv.window, schedule["ROWS"], schedule["COLUMNS"])
    return conv.window.batch * patches * conv.filters // schedule["LANES"]


def _alternatives(conv: Conv, _: Limits) -> list[Numbers]:
    patches = product((2, 4, 8), (1, 2, 4, 7), (1, 2, 4, 7))
    return [_trimmed(conv, *patch) for patch in patches if prod(patch) <= 64]


def _build(builder: Builder, conv: Conv, schedule: Numbers) -> None:
    window, width = conv.window, conv.window.axes[-1]
    operands = stage_input(builder, Operands.of(conv))
    as_one_group = operands.sized(
        PACKED_GROUPS=1,
        PADDED_FILTERS=conv.filters,
        PADDED_PRODUCTS=conv.products,
        CHUNK=conv.group_channels,
    )
    operands = operands.using(w=pack_weights(builder, as_one_group, conv.filters))
    builder.dispatch(
        operands.module("conv_direct"),
        _invocations(conv, schedule),
        operands.sizes,
        operands.arguments,
        {
            **schedule,
            "ROW_TAPS": width.taps,
            "ROW_STRIDE": width.stride if schedule["COLUMNS"] > 1 else 1,
            "UNROLL_ROWS": builder.specialize
            and not builder.limits.cpu
            and window.taps <= _MOST_UNROLLED_TAPS,
            "DEPTHWISE": _is_depthwise(conv),
        },
        fixed=ALWAYS_FIXED,
    )


KERNEL = Kernel("direct", _build, _choose, _alternatives)

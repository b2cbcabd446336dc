"""Depthwise convolution, and that of small groups or few filters: glsl/conv/direct.comp."""

from itertools import product
from math import prod

from vkrun.compiler.builder import Builder, Numbers
from vkrun.compiler.fit import longest_loop
from vkrun.compiler.kernel import Kernel, require
from vkrun.compiler.patches import count_patches, is_tame
from vkrun.ir.plan import Limits, ceil_div, round_up
from vkrun.ops.conv.kernels.operands import (
    ALWAYS_FIXED,
    Operands,
    pack_side_by_side,
    require_plain_sums,
    stage_input,
)
from vkrun.ops.conv.kernels.step import ConvStep
from vkrun.ops.conv.problem import Conv

_MOST_GROUP_FILTERS = 16
_MOST_DENSE_FILTERS = 8
_MOST_ROW_TAPS = 31
_MOST_SHARERS = 32
MOST_UNROLLED_TAPS = 49
_SHARE_FOR_VALUES = 5 / 8  # of the registers; weights and addresses take the rest
_INVOCATIONS_PER_CORE = 256  # with fewer, smaller patches keep the device busier


def is_depthwise(conv: Conv) -> bool:
    return conv.group_channels == conv.group_filters == 1


def _is_dense(conv: Conv) -> bool:
    return conv.groups == 1 and not is_depthwise(conv)


def is_thin(conv: Conv) -> bool:
    """Whether a tile of a matrix product would be mostly waste."""
    if conv.groups == 1:
        return conv.filters <= _MOST_DENSE_FILTERS
    return max(conv.group_channels, conv.group_filters) <= _MOST_GROUP_FILTERS


def _lane_choices(conv: Conv) -> list[int]:
    counts = [conv.group_channels] + [conv.group_filters] * (conv.groups > 1)
    if is_depthwise(conv):
        counts = [conv.filters]
    widths = {4: (4, 2, 1), 2: (8, 4, 2, 1), 1: (4, 1)}[conv.inputs["x"].itemsize]
    return [lanes for lanes in widths if all(count % lanes == 0 for count in counts)]


def _choose(conv: Conv, limits: Limits) -> Numbers:
    require_plain_sums(conv)
    scatter = ConvStep.of(conv).scatter
    require(not scatter or max(scatter.phases) == 1, "takes no filters by phase")
    width = conv.window.axes[-1]
    require(is_thin(conv), "takes only depthwise convs, small groups and few filters")
    require(width.taps <= _MOST_ROW_TAPS, f"takes no window wider than {_MOST_ROW_TAPS}")
    require(conv.products <= longest_loop(limits, 16), "takes no sum this long on this device")
    schedules = [_trimmed(conv, *patch) for patch in _patches(conv, limits)]
    if _is_dense(conv) and not limits.cpu:
        schedules = [shared for each in schedules for shared in _shared(conv, each)]
    fitting = [each for each in schedules if _held_values(conv, each) <= limits.registers * _SHARE_FOR_VALUES]
    for schedule in fitting or [_trimmed(conv, 2, 1, 1)]:
        if _invocations(conv, schedule) >= limits.cores * _INVOCATIONS_PER_CORE or limits.cpu:
            break
    return schedule


def _patches(conv: Conv, limits: Limits) -> list[tuple[int, int, int]]:
    """Lanes, rows and columns, from the most reuse down to none."""
    width = conv.window.axes[-1]
    if limits.cpu:  # it has few registers, and compiles slowly
        return [(4, 2, 2) if is_depthwise(conv) else (2, 1, 2)]
    smaller = [(4, 2, 2), (4, 1, 2), (4, 1, 1)]
    if width.taps >= 5 and is_depthwise(conv):  # the weights crowd the registers
        return [(2, 4, 4), *smaller]
    if width.stride > 1:
        return smaller
    if not is_depthwise(conv):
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


def _shared(conv: Conv, schedule: Numbers) -> list[Numbers]:
    """Invocations that share a patch read a whole cache line of each pixel, or more of it."""
    runs, line = (
        conv.group_channels // schedule["LANES"],
        128 // (schedule["LANES"] * conv.inputs["x"].itemsize),
    )
    counts = [
        n for n in (2, 4, 8, 16, _MOST_SHARERS) if max(min(line, runs // 2), schedule["COLUMNS"]) <= n <= runs
    ]
    return [{**schedule, "SHARERS": count} for count in counts] or [schedule]


def _held_values(conv: Conv, schedule: Numbers) -> int:
    """A row of inputs, and the sums."""
    width, columns = conv.window.axes[-1], schedule["COLUMNS"]
    return schedule["LANES"] * ((columns - 1) * width.stride + width.taps + schedule["ROWS"] * columns)


def _invocations(conv: Conv, schedule: Numbers) -> int:
    patches = count_patches(conv.window, schedule["ROWS"], schedule["COLUMNS"])
    return (
        conv.window.batch * patches * ceil_div(conv.filters, schedule["LANES"]) * schedule.get("SHARERS", 1)
    )


def _alternatives(conv: Conv, _: Limits) -> list[Numbers]:
    patches = product((2, 4, 8), (1, 2, 4, 7), (1, 2, 4, 7))
    schedules: list[Numbers] = [
        {**_trimmed(conv, *patch), "SHARERS": 1} for patch in patches if prod(patch) <= 64
    ]
    return [shared for each in schedules for shared in _shared(conv, each)] if _is_dense(conv) else schedules


def _build(builder: Builder, conv: Conv, schedule: Numbers) -> None:
    window, width = conv.window, conv.window.axes[-1]
    lanes = schedule["LANES"]
    operands = pack_side_by_side(
        builder, stage_input(builder, Operands.of(conv)), round_up(conv.filters, lanes)
    )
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
            and window.taps <= MOST_UNROLLED_TAPS,
            "OWN_FILTERS": min(lanes, conv.filters),
            "IS_WHOLE": conv.filters % lanes == 0,
            "DEPTHWISE": is_depthwise(conv),
        },
        fixed=ALWAYS_FIXED,
    )


KERNEL = Kernel("direct", _build, _choose, _alternatives)

"""The weight gradient of a depthwise conv: glsl/weight_gradient/direct.comp."""

from itertools import product

from vkrun.compiler.builder import THREADS, Builder, Numbers, module_name
from vkrun.compiler.fit import longest_loop
from vkrun.compiler.kernel import Kernel, require, widest_run
from vkrun.compiler.patches import count_patches, is_tame
from vkrun.ir.plan import Limits, ceil_div, round_up
from vkrun.ops.conv.backward.kernels.weights import add_parts, reserve_parts, sizes_of, stage
from vkrun.ops.conv.backward.problem import WeightGradient
from vkrun.ops.conv.kernels.operands import require_plain_sums

_MOST_ROW_TAPS = 31
_WIDEST_WORKGROUP = 32  # runs of channels
_LEAST_PATCHES = 2  # to a walker
_SHARED_SUMS = 32  # for each invocation, in the least shared memory that a device has


def _choose(gradient: WeightGradient, limits: Limits) -> Numbers:
    require_plain_sums(gradient)
    require(gradient.group_channels == gradient.group_filters == 1, "takes only depthwise convs")
    _, height, width = gradient.window.axes_3d
    require(width.taps <= _MOST_ROW_TAPS, f"takes no window wider than {_MOST_ROW_TAPS}")
    if limits.cpu:  # it has few registers, and compiles slowly
        return _trimmed(gradient, lanes=4, rows=1, columns=2, tap_rows=1) | {"CORE_WORKGROUPS": 2}
    room, taps = limits.registers * 2 // 5, height.taps * width.taps
    tap_rows = height.taps if 2 * taps <= room else 1
    lanes = 4 if 4 * tap_rows * width.taps <= room // 2 else 2
    columns = 2 if lanes * gradient.inputs["x"].itemsize == 16 else 4  # as many bytes in flight
    rows, columns = (2, columns) if limits.registers >= 128 else (1, 2)
    return _trimmed(gradient, lanes, rows, columns, tap_rows) | {"CORE_WORKGROUPS": 4}


def _trimmed(gradient: WeightGradient, lanes: int, rows: int, columns: int, tap_rows: int) -> dict[str, int]:
    """Along an axis where windows do not overlap, a patch gains nothing."""
    _, height, width = gradient.window.axes_3d
    most_lanes = min(
        lanes, 16 // gradient.inputs["x"].itemsize, 1 << (_SHARED_SUMS // width.taps).bit_length() - 1
    )
    return {
        "LANES": widest_run(gradient.filters, most_lanes),
        "ROWS": rows if tap_rows > height.stride and is_tame(height) else 1,
        "COLUMNS": columns if width.taps > width.stride and is_tame(width) else 1,
        "TAP_ROWS": tap_rows,
    }


def _alternatives(gradient: WeightGradient, limits: Limits) -> list[Numbers]:
    tap_rows = _choose(gradient, limits)["TAP_ROWS"]
    return [
        _trimmed(gradient, lanes, rows, columns, tap_rows) | {"CORE_WORKGROUPS": workgroups}
        for lanes, rows, columns, workgroups in product((2, 4), (1, 2, 4), (2, 4), (2, 4, 8))
    ]


def _build(builder: Builder, gradient: WeightGradient, schedule: Numbers) -> None:
    window, channels, dtype = gradient.window, gradient.filters, gradient.inputs["x"].dtype
    _, height, width = window.axes_3d
    constants = dict(schedule)
    runs, wanted = channels // schedule["LANES"], builder.limits.cores * constants.pop("CORE_WORKGROUPS")
    # Of the widths that read whole cache lines, the one that leaves the fewest invocations idle.
    widths = range(min(runs, _WIDEST_WORKGROUP // 2), min(runs, 2 * _WIDEST_WORKGROUP) + 1)
    across = max(widths, key=lambda across: THREADS // across / ceil_div(runs, across))
    walkers, own_taps = THREADS // across, schedule["TAP_ROWS"] * width.taps
    each_split = ceil_div(runs, across) * window.taps // own_taps
    patches = window.batch * count_patches(window, schedule["ROWS"], schedule["COLUMNS"])
    own_patches = max(ceil_div(patches, walkers * max(wanted // each_split, 1)), _LEAST_PATCHES)
    split_patches = walkers * min(own_patches, longest_loop(builder.limits, 8 * own_taps))

    # To `finish`, the channels are those of one filter.
    sizes = sizes_of(gradient)
    sizes |= {
        "K": 1,
        "GROUP_CHANNELS": channels,
        "CHANNEL_STRIDE": sizes["FILTER_STRIDE"],
        "BUNDLE_GROUPS": 1,
        "BUNDLE_CHANNELS": channels,
        "PADDED_COLUMNS": round_up(window.taps * channels, 4),
        "SPLITS": ceil_div(patches, split_patches),
        "ACROSS": across,
    }
    buffers = {
        "x": stage(builder, "x", window, 1, channels, dtype),
        "dy": stage(builder, "dy", window.swapped(channels), 1, channels, dtype),
        "partial": reserve_parts(builder, sizes),
    }
    constants |= {
        "ROW_TAPS": width.taps,
        "ROW_STRIDE": width.stride if schedule["COLUMNS"] > 1 else 1,
        "COLUMN_STRIDE": height.stride if schedule["ROWS"] > 1 else 1,
    }
    module = module_name("weight_gradient_direct", dtype)
    builder.dispatch(module, each_split * sizes["SPLITS"] * THREADS, sizes, buffers, constants)
    add_parts(builder, gradient, sizes, buffers["partial"])


KERNEL = Kernel("direct", _build, _choose, _alternatives)

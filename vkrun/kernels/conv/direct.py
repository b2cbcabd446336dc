"""Depthwise convolution, and that of small groups: glsl/conv/direct.comp."""

from vkrun.kernels.builder import Builder, Numbers
from vkrun.kernels.conv.operands import (
    ALWAYS_FIXED,
    Operands,
    pack_weights,
    require_plain_sums,
    stage_input,
    sum_type,
)
from vkrun.kernels.fit import longest_loop
from vkrun.kernels.kernel import Kernel, combinations, require
from vkrun.kernels.patches import count_patches, is_tame
from vkrun.ops.conv import Conv
from vkrun.plan import Limits

_MOST_GROUP_FILTERS = 16
_MOST_ROW_TAPS = 31


def _is_depthwise(conv: Conv) -> bool:
    return conv.group_channels == conv.group_filters == 1


def _lane_choices(conv: Conv) -> list[int]:
    counts = (conv.filters,) if _is_depthwise(conv) else (conv.group_channels, conv.group_filters)
    widths = (8, 4, 1) if conv.inputs["x"].dtype == "float16" else (4, 1)
    return [lanes for lanes in widths if all(count % lanes == 0 for count in counts)]


def _choose(conv: Conv, limits: Limits) -> Numbers:
    require_plain_sums(conv)
    _, height, width = conv.window.axes_3d
    small = max(conv.group_channels, conv.group_filters) <= _MOST_GROUP_FILTERS
    require(_is_depthwise(conv) or (conv.groups > 1 and small), "takes only depthwise convs and small groups")
    require(width.taps <= _MOST_ROW_TAPS, f"takes no window wider than {_MOST_ROW_TAPS}")
    require(conv.products <= longest_loop(limits, 16), "takes no sum this long on this device")
    return {
        "LANES": _lane_choices(conv)[0],
        "ROWS": 2 if height.taps > height.stride and is_tame(height) else 1,
        "COLUMNS": 2 if width.taps > width.stride and is_tame(width) else 1,
    }


def _alternatives(conv: Conv, _: Limits) -> list[dict[str, int]]:
    if not all(map(is_tame, conv.window.axes)):
        return []
    return combinations(LANES=_lane_choices(conv)[:2], ROWS=(1, 2, 4), COLUMNS=(1, 2, 4, 7, 8))


def _build(builder: Builder, conv: Conv, schedule: Numbers) -> None:
    window, width = conv.window, conv.window.axes[-1]
    operands = stage_input(builder, Operands.of(conv))
    as_one_group = operands.sized(
        G=1,
        GROUP_FILTERS=conv.filters,
        PADDED_FILTERS=conv.filters,
        PADDED_PRODUCTS=conv.products,
        CHUNK=conv.group_channels,
    )
    operands = operands.using(w=pack_weights(builder, as_one_group, sum_type(conv), conv.filters))
    patches = window.batch * count_patches(window, schedule["ROWS"], schedule["COLUMNS"])
    builder.dispatch(
        operands.module("conv_direct"),
        patches * conv.filters // schedule["LANES"],
        operands.sizes,
        operands.arguments,
        {
            **schedule,
            "ROW_TAPS": width.taps,
            "ROW_STRIDE": width.stride if schedule["COLUMNS"] > 1 else 1,
            "DEPTHWISE": _is_depthwise(conv),
        },
        fixed=ALWAYS_FIXED,
    )


KERNEL = Kernel("direct", _build, _choose, _alternatives)

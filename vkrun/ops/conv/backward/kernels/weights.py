"""What the kernels of the weight gradient share: the host's side of glsl/weight_gradient/gradient.glsl."""

from dataclasses import replace

from vkrun.compiler.builder import THREADS, Builder, Numbers, module_name, window_sizes
from vkrun.ir.plan import Spec, ceil_div
from vkrun.ir.window import Window
from vkrun.ops.conv.backward.problem import WeightGradient
from vkrun.ops.conv.kernels.operands import Operands, stage_input
from vkrun.ops.conv.kernels.step import ConvStep
from vkrun.ops.conv.problem import plain_conv

BUFFERS = {name: name for name in ("x", "dy", "dw")}
_FINISHERS_PER_CORE = 512
_MOST_SLICES = 32


def sizes_of(gradient: WeightGradient) -> dict[str, int]:
    strides = dict(zip(gradient.weight_layout, gradient.outputs["dw"].strides, strict=True))
    return window_sizes(gradient.window) | {
        "K": gradient.filters,
        "GROUP_CHANNELS": gradient.group_channels,
        "GROUP_FILTERS": gradient.group_filters,
        "FILTER_STRIDE": strides["o"],
        "TAP_STRIDE": strides["w"],
        "CHANNEL_STRIDE": strides["i"],
        **dict.fromkeys(("BUNDLES", "BUNDLE_CHANNELS", "PADDED_FILTERS", "PADDED_COLUMNS", "SPLITS"), 1),
    }


def bundled_groups(gradient: WeightGradient, width: int) -> int:
    """How many are multiplied as one, up to that many filters or channels.

    Only the products within a group are kept, but a tile is then no longer mostly empty.
    """
    most = width // max(gradient.group_channels, gradient.group_filters)
    return max(count for count in range(1, max(most, 1) + 1) if gradient.groups % count == 0)


def stage(builder: Builder, name: str, window: Window, groups: int, group_channels: int, dtype: str) -> str:
    """The slot of the window's input with its channels last, and each group's padded to so many."""
    image = builder.slots[name].spec
    weights = Spec((groups, *[1] * len(window.axes), window.channels // groups), image.dtype)
    reader = ConvStep.of(plain_conv({"x": image, "w": weights}, {"y": image}, window, groups))
    operands = Operands.of(replace(reader, slots=dict.fromkeys(("x", "w", "y"), name)))
    return str(stage_input(builder, operands, group_channels, dtype).arguments["x"])


def reserve_parts(builder: Builder, sizes: Numbers) -> str:
    elements = sizes["SPLITS"] * sizes["BUNDLES"] * sizes["PADDED_FILTERS"] * sizes["PADDED_COLUMNS"]
    return builder.scratch("partial sums", elements, "float32")


def add_parts(builder: Builder, gradient: WeightGradient, sizes: Numbers, partial: str) -> None:
    dw = gradient.outputs["dw"]
    lanes = 4 if sizes["GROUP_CHANNELS"] % 4 == 0 else 1
    runs = dw.size // lanes
    wanted = min(builder.limits.cores * _FINISHERS_PER_CORE // runs, sizes["SPLITS"] // 2, _MOST_SLICES)
    slices = 1 << max(wanted, 1).bit_length() - 1
    builder.dispatch(
        module_name("weight_gradient_finish", "float32", dw.dtype),
        ceil_div(runs, THREADS // slices) * THREADS,
        {**sizes, "SLICES": slices},
        {"dw": "dw", "partial": partial},
        {"LANES": lanes},
    )

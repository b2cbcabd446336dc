"""MIOpenDriver's conv command."""

import re
from collections.abc import Sequence
from itertools import pairwise

from vkrun.frontends.layers import Layer, LeftOutError, per_axis
from vkrun.frontends.miopen.flags import (
    COMMON_FLAGS,
    Flags,
    FlagTable,
    is_channels_first,
    laid_out,
    spatial_flags,
    steering_flags,
)
from vkrun.ir.plan import Spec
from vkrun.ir.window import AXIS_LETTERS
from vkrun.ops.registry import make_problem

# At any other value than its default, each asks for a type or a layout that vkrun lacks.
_UNSUPPORTED: FlagTable = {
    "tensor_vect": ("Z", "0"),
    "vector_length": ("L", "1"),
    "in_cast_type": ("U", "-1"),
    "out_cast_type": ("T", "-1"),
    "wei_cast_type": ("R", "-1"),
}
_FLAGS: FlagTable = {
    **COMMON_FLAGS,
    **_UNSUPPORTED,
    "out_channels": ("k", "32"),
    "group_count": ("g", "1"),
    "spatial_dim": ("_", "2"),
    "bias": ("b", "0"),
    "mode": ("m", "conv"),
    "in_layout": ("I", ""),
    "fil_layout": ("f", ""),
    "out_layout": ("O", ""),
    **spatial_flags("in", "!HW", "32"),
    **spatial_flags("fil", "@yx", "3"),
    **spatial_flags("conv_stride", "#uv", "1"),
    **spatial_flags("pad", "$pq", "0"),
    **spatial_flags("dilation", "^lj", "1"),
    **spatial_flags("trans_output_pad", "%YX", "0"),
    **steering_flags(search="s", solution="S", printconv="P", verification_cache="C", dump_output="o"),
    **steering_flags(in_data="d", weights="e", in_bias="a", dout_data="D", gpualloc="G"),
    **steering_flags(math_type="M", init_output_nan="N", tuning_policy="&"),
}
_PASSES = {1: "", 2: ".input-grad", 4: ".weight-grad"}  # the bits of --forw, and how a case's name ends


def read_conv(words: Sequence[str], dtype: str, batch: int | None) -> dict[str, Layer]:
    """A layer for each pass that the line asks for, by the end of its name."""
    flags = Flags(words, _FLAGS)
    for name, (_, default) in _UNSUPPORTED.items():
        if flags[name] != default:
            raise LeftOutError(f"--{name} {flags[name]} asks for a type or a layout that vkrun lacks")
    passes = int(flags.choice("forw", list("01234567"))) or 7
    if dtype == "int8" and not (passes := passes & 1):
        raise LeftOutError("an int8 conv has no backward pass, in the driver or here")
    axes = AXIS_LETTERS[int(flags.choice("spatial_dim", ("2", "3")))]
    forward = _forward(flags, axes, dtype, batch or flags.number("batchsize"))
    layers = [forward, *_gradients(forward, flags.along("fil", axes))] if passes > 1 else [forward]
    return {end: layer for (bit, end), layer in zip(_PASSES.items(), layers, strict=False) if passes & bit}


def as_meant_by_log(words: tuple[str, ...]) -> tuple[str, ...]:
    """For a transposed conv, MIOpen logs as -k the output channels of one group. The driver takes all."""
    values = dict(pairwise(words))
    filters, groups = values.get("-k", ""), values.get("-g", "")
    if values.get("-m") != "trans" or not all(re.fullmatch(r"[1-9]\d{0,9}", n) for n in (filters, groups)):
        return words
    return tuple(
        str(int(filters) * int(groups)) if flag == "-k" else word for flag, word in pairwise(("", *words))
    )


def _forward(flags: Flags, axes: str, dtype: str, batch: int) -> Layer:
    # Older drivers had the modes group and dw, which add nothing to --group_count.
    is_transposed = flags.choice("mode", ("conv", "trans", "group", "dw")) == "trans"
    x_first, w_first, y_first = (
        is_channels_first(name, flags[name], axes) for name in ("in_layout", "fil_layout", "out_layout")
    )
    if x_first != y_first:
        raise LeftOutError(
            "--in_layout and --out_layout differ (each is channels first unless given), "
            "and vkrun has one layout for both"
        )
    channels, filters = flags.number("in_channels"), flags.number("out_channels")
    groups = max(flags.number("group_count"), 1)
    if channels % groups or filters % groups:
        raise LeftOutError(f"{groups} groups do not divide {channels} input and {filters} output channels")
    outer, inner = (channels, filters) if is_transposed else (filters, channels)
    inputs = {
        "x": laid_out([batch, channels, *flags.along("in", axes)], x_first, dtype),
        "w": laid_out([outer, inner // groups, *flags.along("fil", axes)], w_first, dtype),
    }
    if flags.number("bias"):
        inputs["bias"] = Spec((filters,), "int32" if dtype == "int8" else dtype)
    attrs = {
        "layout": f"nc{axes}" if x_first else f"n{axes}c",
        "weight_layout": f"oi{axes}" if w_first else f"o{axes}i",
        **per_axis("stride", flags.along("conv_stride", axes), 1),
        **per_axis("dilation", flags.along("dilation", axes), 1),
        **per_axis("padding", flags.along("pad", axes) if is_transposed else _padding(flags, axes), 0),
        **per_axis("groups", [groups], 1),
    }
    if is_transposed:
        attrs |= per_axis("output_padding", flags.along("trans_output_pad", axes), 0)
    return Layer("conv_transpose" if is_transposed else "conv", inputs, attrs)


def _padding(flags: Flags, axes: str) -> list[int]:
    """The driver's `same` puts half the total, rounded down, on both sides. Under dilation it has no mode."""
    taps = flags.along("fil", axes)
    is_dilated = set(flags.along("dilation", axes)) != {1} and set(taps) != {1}
    if is_dilated or flags["pad_mode"] not in ("same", "valid"):
        return flags.along("pad", axes)
    if flags["pad_mode"] == "valid":
        return [0] * len(axes)
    sizes = zip(flags.along("in", axes), taps, flags.along("conv_stride", axes), strict=True)
    return [max(window - (size % max(stride, 1) or stride), 0) // 2 for size, window, stride in sizes]


def _gradients(forward: Layer, taps: list[int]) -> tuple[Layer, Layer]:
    """By the input and by the weights."""
    x, w = forward.inputs["x"], forward.inputs["w"]
    y = make_problem(forward.op, forward.inputs, forward.attrs).outputs["y"]
    attrs = {name: value for name, value in forward.attrs.items() if name != "output_padding"}
    by_weights = {**attrs, **per_axis("window", taps)}
    if forward.op == "conv_transpose":  # those of the conv that it reverses, whose input is this y
        return Layer("conv", {"x": y, "w": w}, attrs), Layer(
            "conv_weight_grad", {"x": y, "dy": x}, by_weights
        )
    return (
        Layer("conv_input_grad", {"dy": y, "w": w}, {**attrs, "input_shape": x.shape}),
        Layer("conv_weight_grad", {"x": x, "dy": y}, by_weights),
    )

"""MIOpenDriver's pool command."""

from collections.abc import Sequence

from vkrun.frontends.layers import Layer, LeftOutError, padding_of, per_axis
from vkrun.frontends.miopen.flags import (
    COMMON_FLAGS,
    Flags,
    FlagTable,
    is_channels_first,
    laid_out,
    spatial_flags,
    steering_flags,
)
from vkrun.ir.plan import ceil_div
from vkrun.ir.window import AXIS_LETTERS
from vkrun.ops.registry import make_problem

_FLAGS: FlagTable = {
    **COMMON_FLAGS,
    "mode": ("m", "max"),
    "index_position": ("M", "0"),
    # Older drivers took each size by itself. -W, -H and -D have since become whole tensors.
    "spatial_dim": ("d", "2"),
    **spatial_flags("in", "DHW", "32"),
    **dict.fromkeys(("input", "dinput", "doutput"), ("", "")),
    "output": ("O", ""),
    **spatial_flags("win", "Zyx", "3"),
    **spatial_flags("pool_stride", "svu", "1"),  # -v is the height's here, but the width's in a conv
    **spatial_flags("pad", "opq", "0"),
    **steering_flags(print="P", index_type="I", in_data="j", out_data="k", dump_root="l"),
}


def read_pool(words: Sequence[str], dtype: str, batch: int | None) -> dict[str, Layer]:
    """A layer for each pass that the line asks for, by the end of its name."""
    flags = Flags(words, _FLAGS)
    sizes, channels_first = _input(flags)
    axes = AXIS_LETTERS[len(sizes) - 2]
    x = laid_out([batch or sizes[0], *sizes[1:]], channels_first, dtype)
    mode = flags.choice("mode", ("max", "avg", "avg_in"))
    attrs = {
        "layout": f"nc{axes}" if channels_first else f"n{axes}c",
        **per_axis("window", flags.along("win", axes)),
        **per_axis("stride", flags.along("pool_stride", axes)),
        **_padding(flags, axes, sizes[2:]),
        **({"count_padding": True} if mode == "avg_in" else {}),
    }
    if flags.number("forw"):
        return {"": Layer("max_pool" if mode == "max" else "avg_pool", {"x": x}, attrs)}
    if mode == "max":  # for the backward pass, the forward one keeps its indices
        attrs["index"] = "pytorch" if flags.number("index_position") or len(axes) == 3 else "window"
    forward, backward = (
        ("max_pool_with_argmax", "max_pool_grad") if mode == "max" else ("avg_pool", "avg_pool_grad")
    )
    outputs = dict(make_problem(forward, {"x": x}, attrs).outputs)
    return {
        "": Layer(forward, {"x": x}, attrs),
        ".input-grad": Layer(
            backward, {"dy": outputs.pop("y"), **outputs}, {**attrs, "input_shape": x.shape}
        ),
    }


def _input(flags: Flags) -> tuple[list[int], bool]:
    """Its sizes, channels first, and whether it is stored so. A tensor is NxCxHxW[,LAYOUT or ,STRIDES]."""
    if any(flags[name] for name in ("output", "dinput", "doutput")) or "x" in flags["in_h"] + flags["in_d"]:
        raise LeftOutError("it describes its output or a gradient, which in vkrun follow from the input")
    tensor = flags["input"] or flags["in_w"] * ("x" in flags["in_w"])
    if not tensor:
        axes = AXIS_LETTERS[int(flags.choice("spatial_dim", ("2", "3")))]
        return [flags.number("batchsize"), flags.number("in_channels"), *flags.along("in", axes)], True
    lengths, _, layout = tensor.partition(",")
    sizes = flags.numbers("input", lengths.split("x"))
    if len(sizes) not in (4, 5):
        raise LeftOutError(f"--input must have 4 or 5 sizes, not {len(sizes)}")
    if not layout[:1].isdigit():
        return sizes, is_channels_first("input", layout, AXIS_LETTERS[len(sizes) - 2])
    strides = flags.numbers("input", layout.split("x"))
    for channels_first in (True, False) if len(strides) == len(sizes) else ():
        stored = laid_out(sizes, channels_first, "int8")
        given = laid_out(strides, channels_first, "int8").shape
        if all(a == b or size == 1 for a, b, size in zip(given, stored.strides, stored.shape, strict=True)):
            return sizes, channels_first
    raise LeftOutError("the strides of --input are not those of a dense tensor, channels first or last")


def _padding(flags: Flags, axes: str, sizes: list[int]) -> dict[str, object]:
    """A mode changes only the number of outputs: the first window starts where the pads put it."""
    mode, before, after = flags.choice("pad_mode", ("default", "same", "valid")), flags.along("pad", axes), []
    windows = zip(sizes, flags.along("win", axes), flags.along("pool_stride", axes), before, strict=True)
    for size, taps, stride, pad in windows:
        if not stride:
            raise LeftOutError("a stride must be at least 1, not 0")
        starts = {"default": size + 2 * pad - taps + 1, "same": size, "valid": size - taps + 1}[mode]
        overhang = (max(ceil_div(starts, stride), 1) - 1) * stride + taps - pad - size
        if overhang <= -stride:
            raise LeftOutError(f"with its pads, --pad_mode {mode} drops windows that lie inside the input")
        after.append(max(overhang, pad if mode == "default" else 0))
    return padding_of(before, after)

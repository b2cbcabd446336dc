"""Convs and pools. Their tensors keep the order that they have in the model's memory."""

import math
from typing import Any

import numpy as np

from vkrun.frontends.layers import padding_of, per_axis
from vkrun.frontends.onnx.operators.site import Converter, Site
from vkrun.frontends.onnx.operators.statistics import over
from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Array
from vkrun.ir.window import AXIS_LETTERS, spatial_rank
from vkrun.ops.passes.moves import gathered, padded
from vkrun.ops.passes.values import Value, apply, cast, changed, channels_first, constant, view

_AUTO_PADDINGS = {"SAME_UPPER": "same", "SAME_LOWER": "same_lower", "VALID": "valid"}


def conv(site: Site) -> Value:
    site.ignore("kernel_shape")
    inputs = {"x": site.value(), "w": site.value(1), "bias": site.optional(2)}
    rank, is_transposed = spatial_rank(site.value().spec), site.kind == "ConvTranspose"
    attrs: dict[str, Any] = {
        "layout": channels_first(site.value()),
        "weight_layout": f"oi{AXIS_LETTERS[rank]}",
        **per_axis("stride", site.integers("strides", rank, 1), 1),
        **per_axis("dilation", site.integers("dilations", rank, 1), 1),
        **(_transposed_padding if is_transposed else _padding)(site, rank),
        **per_axis("groups", [site.number("group", 1)], 1),
    }
    return apply("conv_transpose" if is_transposed else "conv", inputs, **attrs)


def _padding(site: Site, rank: int) -> dict[str, object]:
    site.ignore("pads")
    if word := _AUTO_PADDINGS.get(str(site.attributes.get("auto_pad"))):
        return {"padding": word}
    pads = site.integers("pads", 2 * rank)
    return padding_of(pads[:rank], pads[rank:])


def _transposed_padding(site: Site, rank: int) -> dict[str, object]:
    """Where a node states the size of its output, the padding is what the whole output has too much."""
    pads, extra = site.integers("pads", 2 * rank), site.integers("output_padding", rank)
    automatic, stated = site.attributes.get("auto_pad"), site.integers("output_shape")[-rank:]
    sizes, taps = site.value().shape[2:], site.value(1).shape[2:]
    if len(taps) != rank or len(stated) not in (0, rank):
        raise ProblemError("its weights or its output_shape do not have the axes of its input")
    strides, dilations = site.integers("strides", rank, 1), site.integers("dilations", rank, 1)
    for axis in range(rank) if stated or automatic in ("SAME_UPPER", "SAME_LOWER") else ():
        whole = (sizes[axis] - 1) * strides[axis] + (taps[axis] - 1) * dilations[axis] + 1 + extra[axis]
        excess = whole - stated[axis] if stated else max(whole - sizes[axis] * strides[axis], 0)
        extra[axis], excess = extra[axis] + max(-excess, 0), max(excess, 0)
        pads[axis] = excess // 2 if automatic == "SAME_UPPER" else excess - excess // 2
        pads[rank + axis] = excess - pads[axis]
    return {**padding_of(pads[:rank], pads[rank:]), **per_axis("output_padding", extra, 0)}


def pool_window(site: Site) -> dict[str, Any]:
    rank = spatial_rank(site.value().spec)
    return {
        "layout": channels_first(site.value()),
        **per_axis("window", site.integers("kernel_shape")),
        **per_axis("stride", site.integers("strides", rank, 1)),  # 1 in ONNX, but the window in vkrun
        **per_axis("dilation", site.integers("dilations", rank, 1), 1),
        **_padding(site, rank),
    }


def pool(site: Site) -> Value:
    inputs, attrs = {"x": site.value()}, pool_window(site)
    attrs |= {"rounding": "ceil"} if site.flag("ceil_mode") else {}
    attrs |= {"count_padding": True} if site.flag("count_include_pad") else {}
    by_column = site.flag("storage_order")
    if not any(value.name for value in site.outputs[1:]):
        return apply("avg_pool" if site.kind == "AveragePool" else "max_pool", inputs, **attrs)
    if by_column:
        raise ProblemError("its indices are column-major")
    return apply("max_pool_with_argmax", inputs, **attrs, index="onnx")


def _pool_and_indices(site: Site) -> list[Value]:
    y = pool(site)
    if {"dilation", "rounding", "count_padding"} <= y.attrs.keys():
        raise ProblemError("runtimes disagree on count_include_pad with both ceil_mode and dilations")
    return [y, cast(apply(y.op, y.inputs, "indices", **y.attrs), "int64")] if "index" in y.attrs else [y]


def unpool(site: Site) -> Value:
    x, attrs = site.value(), pool_window(site)
    rank = x.rank - 2
    pads, taps = site.integers("pads", 2 * rank), site.integers("kernel_shape", rank, 1)
    covered = [
        (x.shape[2 + axis] - 1) * stride + taps[axis] - pads[axis] - pads[rank + axis]
        for axis, stride in enumerate(site.integers("strides", rank, 1))
    ]
    sizes = (site.sizes("output_shape", 2) or [])[2:] or covered
    if any(size < whole for size, whole in zip(sizes, covered, strict=False)):
        attrs["rounding"] = "ceil"  # only then does a pool's last window overhang
    inputs = {"x": x, "indices": cast(site.value(1), "int32")}
    return apply("max_unpool", inputs, **attrs, index="onnx", input_shape=[*x.shape[:2], *sizes])


def _unpool_of_pool(site: Site) -> Value:
    """The op ignores an index outside its own window, and ONNX does not."""
    y = unpool(site)
    match site.value(1).step:
        case ("cast", Value(op="max_pool_with_argmax") as indices, _) if indices.x.shape == y.shape and all(
            indices.attrs.get(name) == y.attrs.get(name)
            for name in ("window", "stride", "padding", "dilation")
        ):
            return changed(y, {"indices": indices})
    raise ProblemError("its indices must come from the MaxPool that it reverses")


def global_pool(site: Site) -> Value:
    x = site.value()
    attrs: dict[str, Any] = {"layout": channels_first(x), **per_axis("window", x.shape[2:])}
    return apply("max_pool" if "Max" in site.kind else "avg_pool", {"x": x}, **attrs)


def _fold(site: Site) -> Value:
    """Col2Im. Each pixel gathers the taps that land on it, and sums them."""
    x, image, block = site.value(), site.sizes("image_shape", 1) or [], site.sizes("block_shape", 2) or []
    rank = len(image)
    pads = site.integers("pads", 2 * rank)
    strides, dilations = site.integers("strides", rank, 1), site.integers("dilations", rank, 1)
    pixels = np.pad(
        np.arange(math.prod(image)).reshape(image), np.reshape(pads, (2, rank)).T, constant_values=-1
    )
    spans = [(taps - 1) * dilation + 1 for taps, dilation in zip(block, dilations, strict=True)]
    windows = np.lib.stride_tricks.sliding_window_view(pixels, spans)
    windows = windows[tuple(slice(None, None, each) for each in (*strides, *dilations))]
    targets = windows.reshape(-1, math.prod(block)).T  # the pixel of each tap of each block
    if x.rank != 3 or x.shape[1] % len(targets) or x.shape[2] != targets.shape[1]:
        raise ProblemError(f"its input does not hold {targets.shape[1]} blocks of {len(targets)} taps")
    planes = x.shape[0], x.shape[1] // len(targets)
    taps, sources = view(x, (*planes, targets.size)), _sources_of(targets.ravel(), math.prod(image))
    if (sources == targets.size).any():
        taps = padded(taps, 2, (0, 1), 0)
    landed = gathered(taps, constant(sources), 2)
    return view(over("sum", landed, [3] if sources.shape[1] > 1 else []), (*planes, *image))


def _sources_of(targets: Array, count: int) -> Array:
    """A row for each number under `count`: the places in `targets` that hold it, filled up with its size."""
    places = np.argsort(targets, kind="stable")[np.count_nonzero(targets < 0) :]
    ordered = targets[places]
    turns = np.arange(ordered.size) - np.searchsorted(ordered, ordered)
    sources = np.full((count, turns.max(initial=0) + 1), targets.size, np.int32)
    sources[ordered, turns] = places
    return sources


CONVERTERS: dict[str, Converter] = {
    **dict.fromkeys(("Conv", "ConvTranspose"), conv),
    **dict.fromkeys(("MaxPool", "AveragePool"), _pool_and_indices),
    **dict.fromkeys(("GlobalMaxPool", "GlobalAveragePool"), global_pool),
    "MaxUnpool": _unpool_of_pool,
    "Col2Im": _fold,
}

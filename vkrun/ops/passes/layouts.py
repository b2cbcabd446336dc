"""Choosing the layout for the whole graph.

Each conv is turned channels last, between two transposes. Every other op lets a transpose of its input pass
on to its output where it can. There it meets the next conv's, and the two cancel.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from vkrun.ops.passes.strides import copies, reordered, reshaped
from vkrun.ops.passes.values import Value, changed, swapped, transpose, view, with_rank

Axes = Sequence[int]
_HEADS_INSIDE = (0, 2, 1, 3)


def lay_out(value: Value) -> Value | None:
    if value.op in _RULES:
        return _RULES[value.op](value)
    if str(value.attrs.get("layout")).startswith("nc") and "indices" not in value.inputs:
        return _channels_last(value)
    return _along_axes(value) if value.attrs.keys() & {"axis", "axes", "pads"} else None


def free_of_copies(value: Value) -> Value | None:
    """A transpose that moves only axes of size 1 is a view."""
    if value.op == "view" or (value.op == "transpose" and not copies(value)):
        return view(value.x, value.shape)
    return None


def _undone(value: Value, axes: Axes) -> Value:
    """What gives the value when it is transposed by these axes."""
    return reordered(with_rank(value, len(axes)), np.argsort(axes).tolist())


def _channels_last(value: Value) -> Value | None:
    axes = [0, value.rank - 1, *range(1, value.rank - 1)]
    x = _undone(value.x, axes)
    if copies(x) and "w" not in value.inputs:
        return None
    patches = _of_patches(value) if copies(x) and value.op == "conv" and value.x.users == 1 else None
    return transpose(patches or changed(value, {"x": x}, layout=None), axes)


def _of_patches(conv: Value) -> Value | None:
    """Where the windows tile x, the copy that turns it channels last can make each window one pixel."""
    (batch, channels, *sizes), w = conv.x.shape, conv.inputs["w"]
    taps, count = w.shape[2:], len(sizes)
    if conv.attrs.keys() & {"padding", "dilation", "groups"} or any(np.mod(sizes, taps)) or max(taps) == 1:
        return None
    if not np.array_equal(np.broadcast_to(conv.attrs.get("stride", 1), count), taps):
        return None
    pairs = [(size // tap, tap) for size, tap in zip(sizes, taps, strict=True)]
    blocks = view(conv.x, (batch, channels, *(each for pair in pairs for each in pair)))
    moved = reordered(blocks, [0, *range(2, 2 + 2 * count, 2), *range(1, 2 + 2 * count, 2)])
    depth = channels * math.prod(taps)
    inputs = {
        "x": view(moved, (*moved.shape[: 1 + count], depth)),
        "w": view(w, (w.shape[0], depth, *[1] * count)),
    }
    return changed(conv, inputs, layout=None, stride=1)


def _common_axes(value: Value) -> Axes | None:
    """Those of the largest transposed operand, if transposed ones hold at least half of the data."""
    varying = [each for each in value.inputs.values() if each.array is None]
    transposed = [each for each in varying if each.op == "transpose" and each.rank == value.rank]
    if not transposed or 2 * sum(each.spec.size for each in transposed) < max(
        each.spec.size for each in varying
    ) * min(len(varying), 2):
        return None
    return list(max(transposed, key=lambda each: each.spec.size).attrs["axes"])


def _side_by_side(value: Value) -> Value | None:
    """An elementwise op, or a concat."""
    if (axes := _common_axes(value)) is None:
        return None
    attrs = {"axis": axes[value.attrs["axis"]]} if "axis" in value.attrs else {}
    return transpose(
        changed(value, {n: _undone(each, axes) for n, each in value.inputs.items()}, **attrs), axes
    )


def _along_axes(value: Value) -> Value | None:
    """An op that keeps the rank, and whose attributes name axes of x."""
    if value.x.op != "transpose" or value.x.rank != value.rank:
        return None
    axes, attrs = value.x.attrs["axes"], dict(value.attrs)
    if "axis" in attrs:
        attrs["axis"] = axes[attrs["axis"]]
    if "pads" in attrs:
        attrs["pads"] = [attrs["pads"][axis] for axis in np.argsort(axes)]
    if "axes" in attrs:
        attrs["axes"] = moved = [axes[axis] for axis in attrs["axes"]]
        if value.op.endswith("_norm") and moved != list(range(moved[0], moved[0] + len(moved))):
            return None
    return transpose(changed(value, {"x": value.x.x}, **attrs), axes)


def _matmul(value: Value) -> Value | None:
    a, b = value.inputs["a"], value.inputs["b"]
    if b.rank == 2 and b.array is not None:  # the rows of a may come in any order
        if a.op != "transpose" or a.attrs["axes"][-1] != a.rank - 1:
            return None
        return transpose(changed(value, {"a": a.x}), a.attrs["axes"])
    turned = {
        name: swapped(each)
        for name, each in value.inputs.items()
        if copies(each) and not copies(swapped(each))
    }
    return changed(value, turned, **{f"transpose_{name}": True for name in turned}) if turned else None


def _attention(value: Value) -> Value | None:
    """It reads the heads where the linear layers leave them: inside the positions."""
    given = _with_shared_heads({name: value.inputs[name] for name in "qkv"})
    parts = {name: reordered(each, _HEADS_INSIDE) for name, each in given.items()}
    if sum(map(copies, parts.values())) >= max(sum(map(copies, given.values())), 1):
        return None if given.items() <= value.inputs.items() else changed(value, given)
    return transpose(changed(value, parts, layout="blhd"), _HEADS_INSIDE)


def _with_shared_heads(parts: dict[str, Value]) -> dict[str, Value]:
    """The op lets one head of k and v serve several of q, so they need not be repeated."""
    shared = {}
    for name in "kv":
        batch, _, length, depth = (part := parts[name]).shape
        if (
            part.op == "view"
            and part.x.op == "expand"
            and part.x.rank == 5
            and part.x.shape[3:] == (length, depth)
        ):
            heads = part.x.shape[1]
            if part.x.x.shape == (batch, heads, 1, length, depth) and part.x.shape[0] == batch:
                shared[name] = reshaped(part.x.x, (batch, heads, length, depth))
    return parts | shared if len(shared) == 2 and shared["k"].shape[1] == shared["v"].shape[1] else parts


_RULES: dict[str, Callable[[Value], Value | None]] = {
    "view": lambda value: reshaped(value.x, value.shape),
    "transpose": lambda value: reordered(value.x, value.attrs["axes"]),
    "elementwise": _side_by_side,
    "concat": _side_by_side,
    "matmul": _matmul,
    "attention": _attention,
}

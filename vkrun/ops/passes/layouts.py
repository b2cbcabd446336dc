"""Choosing the layout for the whole graph.

Each conv is turned channels last, between two transposes. Every other op lets a transpose of its input pass
on to its output where it can. There it meets the next conv's, and the two cancel.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.lib.stride_tricks import as_strided

from vkrun.ops.passes.values import Value, apply, changed, swapped, transpose, view, with_rank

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
    if value.op == "view" or (value.op == "transpose" and not _copies(value)):
        return view(value.x, value.shape)
    return None


def _copies(value: Value) -> bool:
    long = (
        [axis for axis in value.attrs["axes"] if value.x.shape[axis] != 1] if value.op == "transpose" else []
    )
    return long != sorted(long)


def _undone(value: Value, axes: Axes) -> Value:
    """What gives the value when it is transposed by these axes."""
    return transpose(with_rank(value, len(axes)), np.argsort(axes).tolist())


def _channels_last(value: Value) -> Value | None:
    axes = [0, value.rank - 1, *range(1, value.rank - 1)]
    x = _undone(value.x, axes)
    if _copies(x) and "w" not in value.inputs:
        return None
    return transpose(changed(value, {"x": x}, layout=None), axes)


def _view(value: Value) -> Value:
    """NumPy tells whether the new shape is again a transpose of the same memory."""
    if value.x.op != "transpose" or not value.spec.size:
        return view(value.x, value.shape)
    dense = value.x.x
    strided = as_strided(np.empty(1, bool), dense.shape, dense.spec.strides).transpose(value.x.attrs["axes"])
    try:
        strides = strided.reshape(value.shape, copy=False).strides
    except ValueError:
        return value
    long = iter(
        sorted((a for a, size in enumerate(value.shape) if size > 1), key=lambda axis: -strides[axis])
    )
    order = [next(long) if size > 1 else axis for axis, size in enumerate(value.shape)]
    return transpose(view(dense, [value.shape[axis] for axis in order]), np.argsort(order).tolist())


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
        if _copies(each) and not _copies(swapped(each))
    }
    return changed(value, turned, **{f"transpose_{name}": True for name in turned}) if turned else None


def _attention(value: Value) -> Value | None:
    """It reads the heads where the linear layers leave them: inside the positions, maybe in one tensor."""
    parts = {name: transpose(value.inputs[name], _HEADS_INSIDE) for name in "qkv"}
    if sum(map(_copies, parts.values())) >= sum(_copies(value.inputs[name]) for name in "qkv"):
        return None
    if packed := _packed(list(parts.values())):
        parts = {"q": packed}
    result = apply("attention", {**parts, "mask": value.inputs.get("mask")}, **value.attrs, layout="blhd")
    return transpose(result, _HEADS_INSIDE)


def _packed(parts: Sequence[Value]) -> Value | None:
    """The tensor of which each position holds these three, one after another."""
    batch, length, heads, depth = parts[0].shape
    wholes = set()
    for number, part in enumerate(parts):
        cut = part.x if part.op == "view" else part
        if cut.op != "slice" or part.shape != parts[0].shape or cut.x.shape[:2] != (batch, length):
            return None
        size = cut.shape[2] if cut.rank > 2 else 0
        third = {"axes": [2], "starts": [number * size], "stops": [number * size + size], "steps": [1]}
        if cut.attrs != third or cut.x.shape[2] != 3 * size:
            return None
        wholes.add(cut.x)
    return view(wholes.pop(), (batch, length, 3, heads, depth)) if len(wholes) == 1 else None


_RULES: dict[str, Callable[[Value], Value | None]] = {
    "view": _view,
    "transpose": lambda value: transpose(value.x, value.attrs["axes"]),
    "elementwise": _side_by_side,
    "concat": _side_by_side,
    "matmul": _matmul,
    "attention": _attention,
}

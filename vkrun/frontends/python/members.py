"""NumPy's members of an array, as ops on a Tensor. Each raises for an argument that it does not take."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from vkrun.ops.registry import signature_of


def _run(op: str, x: Any, *others: Any, **attrs: object) -> Any:
    return x._device._apply(op, [x, *others], tuple(map(attrs.get, signature_of(op).attributes)))[0]


def _total(op: str, x: Any, axis: object = None, *, keepdims: bool = False) -> Any:
    return _run(op, x, axes=axis, keepdims=keepdims)


def _search(op: str, x: Any, axis: object = None, *, keepdims: bool = False) -> Any:
    return _run(op, x, axis=axis, keepdims=keepdims, out_dtype="int64")


def _transpose(x: Any, *axes: object) -> Any:
    return _run("transpose", x, axes=axes[0] if len(axes) == 1 else axes or None)


def _squeeze(x: Any, axis: Any = None) -> Any:
    return x.reshape(np.broadcast_to(False, x.shape).squeeze(axis).shape)


def _clip(x: Any, min: object = None, max: object = None) -> Any:
    if not {type(min), type(max)} <= {
        int,
        type(None),
        *[float] * (x.dtype.name in signature_of("exp").types),
    }:
        raise TypeError("NumPy would promote the type")
    return _run("clip", x, min=min, max=max)


def _index(x: Any, index: Any) -> Any:
    """Numbers, slices, None and an ellipsis."""
    items = index if isinstance(index, tuple) else (index,)
    if not all(item is None or item is ... or type(item) is slice or _is_position(item) for item in items):
        raise TypeError("only basic indexing is done on the device")
    shape = np.broadcast_to(False, x.shape)[items].shape
    skipped = x.ndim - sum(item is not None and item is not ... for item in items)
    slices: list[slice] = []
    for item in items:
        if item is ...:
            slices += [slice(None)] * skipped
        elif item is not None:
            slices.append(item if type(item) is slice else slice(item, operator.index(item) + 1 or None))
    ends = {f"{end}s": [getattr(each, end) for each in slices] for end in ("start", "stop", "step")}
    return (x if all(each == slice(None) for each in slices) else _run("slice", x, **ends)).reshape(shape)


def _is_position(item: object) -> bool:
    return type(item) is int or isinstance(item, np.integer)


ON_DEVICE: dict[str, Callable[..., Any]] = {
    **{op: partial(_total, op) for op in ("sum", "prod", "mean", "min", "max")},
    **{op: partial(_search, op) for op in ("argmin", "argmax")},
    **dict.fromkeys(("ravel", "flatten"), lambda x: x.reshape(-1)),
    "squeeze": _squeeze,
    "transpose": _transpose,
    "round": lambda x: _run("round", x),
    "clip": _clip,
    "__getitem__": _index,
}

"""Recognising softmax(q @ k.T * scale + mask) @ v."""

import math
from typing import NamedTuple

import numpy as np

from vkrun.ir.errors import ProblemError
from vkrun.ops.attention.kernels import WIDEST_HEAD
from vkrun.ops.passes.moves import expanded
from vkrun.ops.passes.values import Value, apply, constant, step, stored, swapped, transpose, view, with_rank

_DEEPEST = 4


class _Scores(NamedTuple):
    product: Value
    scale: float
    mask: Value | None


def attention(value: Value) -> Value | None:
    if value.op != "matmul":
        return None
    weights, v = value.inputs["a"], value.inputs["b"]
    match weights.step:  # PyTorch's guard gives zeros where all is masked, and so does the op
        case ("where", Value(step=("isnan", guarded)), 0, same) if guarded is same:
            weights = guarded
    softmax = stored(weights)
    if softmax.op != "softmax" or softmax.attrs["axis"] != softmax.rank - 1 or softmax.users > 2:
        return None
    scores = _masked(view(softmax.x, weights.shape), _DEEPEST)
    if not scores or scores.product.shape != weights.shape or softmax.shape[-1] != weights.shape[-1]:
        return None
    (q, q_scale), (k, k_scale) = (_unscaled(scores.product.inputs[name]) for name in "ab")
    return _attention(q, swapped(k), v, scores.mask, scores.scale * q_scale * k_scale, value)


def _masked(value: Value, depth: int) -> _Scores | None:
    """The value as a scaled product, plus the sum of its masks. Swin adds one of those on a view."""
    product, scale = _unscaled(value)
    if product.op == "matmul":
        return _Scores(product, scale, None)
    readings: list[tuple[Value, Value]] = []
    match value.step:
        case ("add", Value() as a, Value() as b):
            readings = [(a, b), (b, a)]
        case ("where", Value() as seen, Value() as a, hidden) if _hides(hidden):
            readings = [(a, step("where", seen, _zero(value), hidden))]
        case ("where", Value() as unseen, hidden, Value() as a) if _hides(hidden):
            readings = [(a, step("where", unseen, hidden, _zero(value)))]
    inner = _masked(value.x, depth - 1) if value.op == "view" and depth else None
    if inner and not inner.mask:
        return inner
    if inner and inner.mask and inner.mask.array is not None:
        return inner._replace(mask=view(expanded(inner.mask, value.x.shape), value.shape))
    for scores, mask in readings if depth else ():
        if scores.spec == value.spec and (inner := _masked(scores, depth - 1)):
            return inner._replace(mask=step("add", inner.mask, mask) if inner.mask else mask)
    return None


def _hides(number: object) -> bool:
    """Adding a score to it leaves it as it is."""
    return isinstance(number, float) and number <= -1e30


def _zero(like: Value) -> Value:
    return constant(np.zeros((), like.dtype))


def _attention(q: Value, k: Value, v: Value, mask: Value | None, scale: float, whole: Value) -> Value | None:
    if not q.shape[:-2] == k.shape[:-2] == v.shape[:-2] or q.rank > 4 or not math.isfinite(scale):
        return None
    if max(q.shape[-1], v.shape[-1]) > WIDEST_HEAD:  # two matrix products beat the naive kernel
        return None
    inputs = {"q": q, "k": k, "v": v, "mask": mask}
    try:
        result = apply(
            "attention", {n: each and with_rank(each, 4) for n, each in inputs.items()}, scale=scale
        )
    except ProblemError:
        return None
    return view(result, whole.shape)


def _unscaled(value: Value) -> tuple[Value, float]:
    """The value as another times a number, which may have been applied before the elements were moved."""
    match value:
        case Value(op="view" | "transpose"):
            inner, scale = _unscaled(value.x)
            if inner is value.x:
                return value, scale
            moved = view(inner, value.shape) if value.op == "view" else transpose(inner, value.attrs["axes"])
            return moved, scale
        case Value(step=("mul" | "div" as name, Value() as scaled, float(number))) if number:
            inner, scale = _unscaled(scaled)
            return inner, scale * number if name == "mul" else scale / number
    return value, 1.0

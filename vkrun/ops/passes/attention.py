"""Recognising softmax(q @ k.T * scale + mask) @ v."""

import math

from vkrun.ir.errors import ProblemError
from vkrun.ops.passes.values import Value, apply, swapped, transpose, view, with_rank


def attention(value: Value) -> Value | None:
    if value.op != "matmul":
        return None
    weights, v = value.inputs["a"], value.inputs["b"]
    match weights.step:  # PyTorch's guard gives zeros where all is masked, and so does the op
        case ("where", Value(step=("isnan", guarded)), 0, same) if guarded is same:
            weights = guarded
    if weights.op != "softmax" or weights.attrs["axis"] != weights.rank - 1 or weights.users > 2:
        return None
    readings: list[tuple[Value, Value | None]] = [(weights.x, None)]
    match weights.x.step:
        case ("add", Value() as a, Value() as b):
            readings = [(a, b), (b, a)]
    for scores, mask in readings:
        product, scale = _unscaled(scores)
        if product.op == "matmul" and product.shape == weights.shape:
            (q, q_scale), (k, k_scale) = (_unscaled(product.inputs[name]) for name in "ab")
            return _attention(q, swapped(k), v, mask, scale * q_scale * k_scale, value)
    return None


def _attention(q: Value, k: Value, v: Value, mask: Value | None, scale: float, whole: Value) -> Value | None:
    if not q.shape[:-2] == k.shape[:-2] == v.shape[:-2] or q.rank > 4 or not math.isfinite(scale):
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

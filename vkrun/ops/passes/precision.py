"""Storing a float32 network's tensors in 16 bits.

Kernels sum in float32 anyway. What is stored in float32 too: biases and the scales of norms, totals and the
terms that go straight into one, and whatever is computed from such values or from integers alone.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from vkrun.ir.dtypes import type_of
from vkrun.ops.passes.rewrite import name_new, walk
from vkrun.ops.passes.values import Value, cast, changed, constant, step, view

_WIDE = "float32"
_PRODUCTS = ("conv", "conv_transpose", "matmul", "attention")
_TOTALS = ("sum", "prod", "mean")


def narrowed(outputs: Sequence[Value], dtype: str) -> list[Value]:
    """The inputs and the outputs keep their types."""
    values = list(walk(outputs))
    terms = {each.x for each in values if each.op in _TOTALS and each.x.step and each.x.users == 1}
    results: dict[Value, Value] = {}
    for value in values:
        inputs = {name: results[each] for name, each in value.inputs.items()}
        if value.op == "input":
            result = cast(value, dtype) if value.dtype == _WIDE else value
        elif value.op == "view":
            result = view(inputs["x"], value.shape)
        elif value.op == "elementwise":
            result = _elementwise(value, inputs, _WIDE if value in terms else _narrowest(inputs, dtype))
        else:
            result = _other(value, inputs, dtype) if inputs else value
        name_new(result, value.origins)
        results[value] = result
    finished = [cast(results[output], output.dtype) for output in outputs]
    for result, output in zip(finished, outputs, strict=True):
        name_new(result, output.origins)
    return finished


def _narrowest(inputs: Mapping[str, Value], dtype: str) -> str:
    return dtype if any(each.dtype == dtype and each.array is None for each in inputs.values()) else _WIDE


def _elementwise(value: Value, inputs: Mapping[str, Value], target: str) -> Value:
    name, *operands = value.attrs["program"]
    if name == "cast":
        return cast(inputs["a"], target if value.dtype == _WIDE else value.dtype)
    if value.dtype != _WIDE:
        return changed(value, inputs)
    if target == _WIDE:
        inputs = {own: cast(each, value.inputs[own].dtype) for own, each in inputs.items()}
    return cast(step(name, *(inputs.get(each, each) for each in operands)), target)


def _other(value: Value, inputs: Mapping[str, Value], dtype: str) -> Value:
    target = dtype if value.op in (*_PRODUCTS, "gather") else _narrowest(inputs, dtype)
    if value.op in _TOTALS and value.op != "mean":
        target = _WIDE
    converted = {
        name: _stored(each, _WIDE if name in ("bias", "scale") and each.dtype == _WIDE else target)
        for name, each in inputs.items()
        if value.inputs[name].dtype == _WIDE
    }
    attrs = (
        {"value": _in_range(np.float32(value.attrs["value"]), target).item()}
        if value.op == "pad" and converted
        else {}
    )
    return changed(value, {**inputs, **converted}, **attrs)


def _stored(value: Value, dtype: str) -> Value:
    if value.array is None or value.dtype == dtype:
        return cast(value, dtype)
    return constant(_in_range(value.array, dtype))


def _in_range(values: np.ndarray | np.float32, dtype: str) -> np.ndarray:
    """A finite constant stays finite: masks are often written with float32's least number."""
    low, high = type_of(dtype).range
    if not np.size(values) or low <= np.min(values) <= np.max(values) <= high:
        return np.asarray(values, dtype)
    return np.asarray(np.where(np.isinf(values), values, np.clip(values, low, high)), dtype)

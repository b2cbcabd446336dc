"""Storing a float32 network's tensors in 16 bits.

Kernels sum in float32 anyway. What is stored in float32 too: biases and the scales of norms, totals and the
terms that go straight into one, and whatever is computed from such values or from integers alone. So is
what a constant past the 16-bit range may have reached, since masks are written with float32's least number.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from functools import cache, partial
from typing import Any

import numpy as np

from vkrun.host.background import Background
from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Array
from vkrun.ops.movement.problem import SIGNATURES as MOVES
from vkrun.ops.passes.rewrite import name_new, walk
from vkrun.ops.passes.values import Value, cast, changed, constant, step, view

_WIDE = "float32"
_PRODUCTS = ("conv", "conv_transpose", "matmul", "attention")
_TOTALS = ("sum", "prod", "mean")


def narrowed(outputs: Sequence[Value], dtype: str) -> list[Value]:
    """The inputs and the outputs keep their types."""
    values = list(walk(outputs))
    terms = {each.x for each in values if each.op in _TOTALS and each.x.step and each.x.users == 1}
    huge = _maybe_huge(values, dtype)
    results: dict[Value, Value] = {}
    stored = cache(_stored)  # so that a cast with several users is still one Value
    with closing(Background()) as cores:  # NumPy takes 7 ns to round a weight
        cores.run([partial(stored, weights, dtype) for weights in _weights(values)])
    for value in values:
        inputs = {name: results[each] for name, each in value.inputs.items()}
        target = _WIDE if value in terms or value in huge else _narrowest(inputs, dtype)
        if value.op == "input":
            result = cast(value, dtype) if value.dtype == _WIDE else value
        elif value.op == "view":
            result = view(inputs["x"], value.shape)
        elif value.op == "elementwise":
            result = _elementwise(value, inputs, target)
        elif inputs:
            is_lookup = value.op == "gather" and value.x.array is not None and value not in huge
            target = dtype if value.op in _PRODUCTS or is_lookup else target
            target = _WIDE if value.op in ("sum", "prod") else target
            converted = {
                name: stored(inputs[name], _WIDE if _stays_wide(name, inputs[name], old in huge) else target)
                for name, old in value.inputs.items()
                if old.dtype == _WIDE
            }
            result = changed(value, inputs | converted)
        else:
            result = value
        name_new(result, value.origins)
        results[value] = result
    finished = [cast(results[output], output.dtype) for output in outputs]
    for result, output in zip(finished, outputs, strict=True):
        name_new(result, output.origins)
    return finished


def _weights(values: Iterable[Value]) -> set[Value]:
    factors = (each.inputs.get(name) for each in values if each.op in _PRODUCTS for name in ("w", "b"))
    return {each for each in factors if each and each.array is not None and each.dtype == _WIDE}


def _maybe_huge(values: Iterable[Value], dtype: str) -> set[Value]:
    """Those with finite elements past the type's range, from a constant, through steps and moves."""
    huge: set[Value] = set()
    largest = type_of(dtype).range[1]

    def is_huge(operand: Any) -> bool:
        if isinstance(operand, Value) and operand.array is None:
            return operand in huge
        sizes = np.abs(np.asarray(operand.array if isinstance(operand, Value) else operand))
        return bool(((sizes > largest) & (sizes < np.inf)).any())

    for value in values:
        if value.dtype != _WIDE:
            continue
        if value.step:  # a clip's ends do not reach a result that lies between them
            operands = list(value.step[1 : 2 if value.step[0] == "clip" else None])
        elif value.op in ("view", *MOVES):
            operands = [*value.inputs.values(), value.attrs.get("value")]
        else:
            operands = []
            huge.update(mask for name, mask in value.inputs.items() if name == "mask" and is_huge(mask))
        floats = (e for e in operands if isinstance(e, float) or (isinstance(e, Value) and e.dtype == _WIDE))
        if any(map(is_huge, floats)):
            huge.add(value)
    return huge


def _stays_wide(name: str, operand: Value, is_huge: bool) -> bool:
    return operand.dtype == _WIDE and (name in ("bias", "scale") or (name == "mask" and is_huge))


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


def _stored(value: Value, dtype: str) -> Value:
    if value.array is None or value.dtype == dtype:
        return cast(value, dtype)
    return constant(_in_range(value.array, dtype))


def _in_range(values: Array, dtype: str) -> Array:
    """A finite weight stays finite."""
    low, high = type_of(dtype).range
    if not np.size(values) or low <= np.min(values) <= np.max(values) <= high:
        return np.asarray(values, dtype)
    return np.asarray(np.where(np.isinf(values), values, np.clip(values, low, high)), dtype)

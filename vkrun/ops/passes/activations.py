"""Recognising the activations that exporters spell out."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from vkrun.ir.dtypes import type_of
from vkrun.ir.errors import ProblemError
from vkrun.numerics.activations import ACTIVATIONS
from vkrun.ops.passes.values import Value, step

Spelling = tuple[str, list[float]]  # a formula of x with # for each number, and those numbers

# The operands of a sum are sorted. So are those of a product, which starts with all its numbers as one.
_FORMULAS: dict[str, tuple[list[float], str]] = {
    "maximum(x,#)": ([0], "relu"),
    "clip(x,#,None)": ([0], "relu"),
    "clip(x,#,#)": ([0, 6], "relu6"),
    "mul(#,sigmoid(x),x)": ([1], "silu"),
    "mul(#,add(#,erf(mul(#,x))),x)": ([0.5, 1, math.sqrt(0.5)], "gelu"),
    "mul(#,relu6(add(#,x)))": ([1 / 6, 3], "hardsigmoid"),
    "mul(#,relu6(add(#,x)),x)": ([1 / 6, 3], "hardswish"),
    "mul(#,hardsigmoid(x),x)": ([1], "hardswish"),
    "hardsigmoid(x,#,#)": ([1 / 6, 0.5], "hardsigmoid"),
}
_DEEPEST = 5


def activation(value: Value) -> Value | None:
    if not value.step or not type_of(value.dtype).is_float:
        return None
    closeness = max(2 * type_of(value.dtype).unit, 1e-6)
    for x in _sources(value, _DEEPEST):
        formula, numbers = _spelled(value, x, _DEEPEST)
        wanted, name = _FORMULAS.get(formula, ([], ""))
        if name and x.spec == value.spec and np.allclose(numbers, wanted, rtol=closeness, atol=0):
            return step(name, x)
    return None


def as_attribute(name: str, parameters: Sequence[Any]) -> str | dict[str, Any]:
    """A step as the `activation` of a conv. Raises ProblemError if it is none."""
    parameters = [] if name == "elu" and list(parameters) == [1] else parameters
    keys = ACTIVATIONS.get(name)
    if keys is None or len(parameters) > len(keys) or any(isinstance(each, Value) for each in parameters):
        raise ProblemError(f"this {name} is no activation")
    given = {
        key: float(str(np.float32(number)))  # the shortest decimal, as the model's author wrote it
        for (key, usual), number in zip(keys.items(), parameters, strict=False)
        if number is not None and not (math.isinf(number) and number == usual)
    }
    is_usual = all(np.float32(number) == np.float32(keys[key]) for key, number in given.items())
    return name if is_usual else {"name": name, **given}


def _sources(value: Value, depth: int) -> dict[Value, None]:
    """What the value may be a formula of."""
    operands = value.inputs.values() if value.step and depth else ()
    return {source: None for each in operands for source in (each, *_sources(each, depth - 1))}


def _spelled(operand: Any, x: Value, depth: int) -> Spelling:
    if isinstance(operand, int | float):
        return "#", [operand]
    if operand is x or not isinstance(operand, Value):
        return "x" if operand is x else str(operand), []
    if not operand.step or not depth:
        return "?", []
    name, *operands = operand.step
    factor, factors = _product(operand, x, depth)
    if factors != [operand]:
        name, operands = "mul", [factor, *factors]
    parts = [_spelled(each, x, depth - 1) for each in operands]
    parts = sorted(parts) if name in ("add", "mul") else parts
    return f"{name}({','.join(text for text, _ in parts)})", [n for _, numbers in parts for n in numbers]


def _product(operand: Any, x: Value, depth: int) -> tuple[float, list[Value]]:
    """A number, and the Values that it multiplies."""
    if not isinstance(operand, Value):
        return operand, []
    match operand.step if operand is not x and depth else ():
        case ("mul", a, b):
            (first, left), (second, right) = _product(a, x, depth - 1), _product(b, x, depth - 1)
            return first * second, left + right
        case ("div", a, float(divisor)) if divisor:
            factor, factors = _product(a, x, depth - 1)
            return factor / divisor, factors
    return 1, [operand]

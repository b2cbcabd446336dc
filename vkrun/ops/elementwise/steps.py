"""The steps of an elementwise program: what each takes, and its formula in NumPy."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from vkrun.ir.dtypes import TYPES
from vkrun.ir.problem import FLOATS
from vkrun.numerics.activations import ACTIVATIONS
from vkrun.numerics.curves import CURVES

INTEGERS = tuple(name for name, row in TYPES.items() if row.is_integer)
NUMBERS = (*FLOATS, *INTEGERS)
ALL = (*NUMBERS, "bool")
SELU = {"alpha": 1.6732632423543772, "gamma": 1.0507009873554805}


@dataclass(frozen=True)
class Step:
    formula: Callable[..., Any]
    types: tuple[str, ...] = FLOATS
    operands: int = 1
    # More operands, with their defaults. They are attributes of the op. None is the end of the type's range.
    parameters: Mapping[str, float | None] = field(default_factory=dict)
    gives_bool: bool = False


def _softplus(x: Any) -> Any:
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


def _elu(x: Any, alpha: Any) -> Any:
    return np.where(x < 0, alpha * np.expm1(x), x)


def _activation(name: str) -> Step:
    return Step(CURVES[name].function, parameters=ACTIVATIONS[name])


_binary = partial(Step, operands=2)
_COMPARISONS = ("equal", "not_equal", "greater", "greater_equal", "less", "less_equal")

# Those of one operand, `cast` and `where` are ops as well. The binary family has the ops of two.
STEPS: dict[str, Step] = {
    "cast": Step(lambda x: x, ALL),
    "where": Step(np.where, ALL, operands=3),
    "clip": Step(
        lambda x, low, high: np.minimum(np.maximum(x, low), high), NUMBERS, 1, {"min": None, "max": None}
    ),
    "abs": Step(np.abs, NUMBERS),
    "neg": Step(np.negative, NUMBERS),
    "sign": Step(np.sign, NUMBERS),
    "round": Step(np.rint),
    "reciprocal": Step(lambda x: 1 / x),
    "rsqrt": Step(lambda x: 1 / np.sqrt(x)),
    **{name: Step(getattr(np, name)) for name in ("floor", "ceil", "sqrt", "exp", "log")},
    **{name: Step(getattr(np, name)) for name in ("sin", "cos", "tan", "sinh", "cosh")},
    **{f"a{name}": Step(getattr(np, f"arc{name}")) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    "erf": Step(np.vectorize(math.erf, otypes=[np.float64])),
    "isnan": Step(np.isnan, gives_bool=True),
    "isinf": Step(np.isinf, gives_bool=True),
    "logical_not": Step(np.logical_not, ("bool",)),
    "bitwise_not": Step(np.invert, INTEGERS),
    "relu": Step(lambda x: np.maximum(x, 0), NUMBERS),
    **{name: _activation(name) for name in ("relu6", "sigmoid", "tanh", "gelu", "silu", "hardswish")},
    **{name: _activation(name) for name in ("leaky_relu", "hardsigmoid")},
    "gelu_tanh": Step(lambda x: x / (1 + np.exp(-math.sqrt(8 / math.pi) * (x + 0.044715 * x * x * x)))),
    "softplus": Step(_softplus),
    "softsign": Step(lambda x: x / (1 + np.abs(x))),
    "mish": Step(lambda x: x * np.tanh(_softplus(x))),
    "elu": Step(_elu, parameters={"alpha": 1.0}),
    "celu": Step(lambda x, alpha: np.where(x < 0, alpha * np.expm1(x / alpha), x), parameters={"alpha": 1.0}),
    "selu": Step(lambda x, alpha, gamma: gamma * _elu(x, alpha), parameters=SELU),
    "add": _binary(np.add, NUMBERS),
    "sub": _binary(np.subtract, NUMBERS),
    "mul": _binary(np.multiply, NUMBERS),
    "div": _binary(np.divide, NUMBERS),
    "floor_div": _binary(np.floor_divide, NUMBERS),
    "pow": _binary(np.power),
    "prelu": _binary(CURVES["prelu"].function),
    **{name: _binary(getattr(np, name), NUMBERS) for name in ("mod", "fmod", "maximum", "minimum")},
    **{name: _binary(getattr(np, name), ALL, gives_bool=True) for name in _COMPARISONS},
    **{
        f"logical_{name}": _binary(getattr(np, f"logical_{name}"), ("bool",)) for name in ("and", "or", "xor")
    },
    **{f"bitwise_{name}": _binary(getattr(np, f"bitwise_{name}"), INTEGERS) for name in ("and", "or", "xor")},
}

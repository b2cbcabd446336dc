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
from vkrun.numerics.curves import ULPS
from vkrun.numerics.tracing import erf, erfc
from vkrun.ops.gates import GATES, clip, sigmoid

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
    # How far the built-in kernels may be off, for an operand that is an input: 0 if the step is exact. With
    # None, the bound is that of the formula, written in GLSL's built-ins.
    ulps: int | None = None


def _softplus(x: Any) -> Any:
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


def _leaky(x: Any, slope: Any) -> Any:
    return np.where(x < 0, x * slope, x)


def _elu(x: Any, alpha: Any, width: Any = 1) -> Any:
    return np.where(x < 0, alpha * np.expm1(x / width), x)


_exact, _curve = partial(Step, ulps=0), partial(Step, ulps=ULPS)
_TRIGONOMETRIC = ("sin", "cos", "tan", "sinh", "cosh", "tanh")
_COMPARISONS = ("equal", "not_equal", "greater", "greater_equal", "less", "less_equal")

# Those of one operand, and `where`, are ops as well. The binary family has the ops of two.
STEPS: dict[str, Step] = {
    "cast": _exact(lambda x: x, ALL),
    "where": _exact(np.where, ALL, operands=3),
    "clip": _exact(clip, NUMBERS, parameters={"min": None, "max": None}),
    "abs": _exact(np.abs, NUMBERS),
    "neg": _exact(np.negative, NUMBERS),
    "sign": _exact(np.sign, NUMBERS),
    "floor": _exact(np.floor),
    "ceil": _exact(np.ceil),
    "round": _exact(np.rint),
    "reciprocal": Step(lambda x: 1 / x),
    "rsqrt": _curve(lambda x: 1 / np.sqrt(x)),
    **{name: _curve(getattr(np, name)) for name in ("sqrt", "exp", "log", *_TRIGONOMETRIC)},
    **{f"a{name}": _curve(getattr(np, f"arc{name}")) for name in _TRIGONOMETRIC},
    "erf": _curve(erf),
    "isnan": Step(np.isnan, gives_bool=True),
    "isinf": Step(np.isinf, gives_bool=True),
    "logical_not": Step(np.logical_not, ("bool",)),
    "bitwise_not": Step(np.invert, INTEGERS),
    "relu": _exact(GATES["relu"], NUMBERS),
    "relu6": _exact(GATES["relu6"]),
    "leaky_relu": Step(_leaky, parameters=ACTIVATIONS["leaky_relu"]),
    "sigmoid": Step(sigmoid),
    "hardsigmoid": Step(GATES["hardsigmoid"], parameters=ACTIVATIONS["hardsigmoid"]),
    "gelu": Step(lambda x: x * (erfc(x * -math.sqrt(0.5)) / 2)),
    "gelu_tanh": Step(lambda x: x * sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x * x * x))),
    "silu": Step(GATES["silu"]),
    "hardswish": Step(GATES["hardswish"]),
    "softplus": _curve(_softplus),
    "softsign": Step(lambda x: x / (1 + np.abs(x))),
    "mish": Step(lambda x: x * np.tanh(_softplus(x))),
    "elu": Step(_elu, parameters={"alpha": 1.0}),
    "celu": Step(lambda x, alpha: _elu(x, alpha, alpha), parameters={"alpha": 1.0}),
    "selu": Step(lambda x, alpha, gamma: gamma * _elu(x, alpha), parameters=SELU),
    "add": Step(np.add, NUMBERS, 2),
    "sub": Step(np.subtract, NUMBERS, 2),
    "mul": Step(np.multiply, NUMBERS, 2),
    "div": Step(np.divide, NUMBERS, 2),
    "floor_div": Step(np.floor_divide, NUMBERS, 2),
    "mod": Step(np.mod, NUMBERS, 2),
    "fmod": Step(np.fmod, NUMBERS, 2),
    "pow": Step(np.power, FLOATS, 2),
    "prelu": Step(_leaky, FLOATS, 2),
    "maximum": _exact(np.maximum, NUMBERS, 2),
    "minimum": _exact(np.minimum, NUMBERS, 2),
    **{name: Step(getattr(np, name), ALL, 2, gives_bool=True) for name in _COMPARISONS},
    **{f"logical_{how}": Step(getattr(np, f"logical_{how}"), ("bool",), 2) for how in ("and", "or", "xor")},
    **{f"bitwise_{how}": Step(getattr(np, f"bitwise_{how}"), INTEGERS, 2) for how in ("and", "or", "xor")},
}

"""Activations and their parameters."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real

import numpy as np

from vkrun.ir.attributes import Attributes, one_of, refuse
from vkrun.ir.dtypes import type_of
from vkrun.ir.errors import unknown

# Each one's parameters, with their defaults.
ACTIVATIONS: dict[str, dict[str, float | None]] = {
    "linear": {},
    "relu": {},
    "relu6": {},
    "elu": {},
    "sigmoid": {},
    "tanh": {},
    "gelu": {},
    "silu": {},
    "hardswish": {},
    "leaky_relu": {"slope": 0.01},
    "clip": {"min": -math.inf, "max": math.inf},
    "scale": {"factor": None},
    "prelu": {},
    "hardsigmoid": {"slope": 1 / 6, "offset": 0.5},
}
_OTHER_NAMES = {"swish": "silu"}
INTEGER_ACTIVATIONS = ("linear", "relu", "relu6")


@dataclass(frozen=True)
class Activation:
    name: str = "linear"
    parameters: tuple[float, ...] = ()  # in the table's order, rounded to float32

    @property
    def pair(self) -> list[float]:
        """The parameters as a kernel's vec2."""
        return [*self.parameters, 0.0, 0.0][:2]


def read_activation(attributes: Attributes, key: str, integer: bool, default: str = "linear") -> Activation:
    value = attributes.get(key, default)
    given = dict(value) if isinstance(value, Mapping) else {"name": value}
    if "name" not in given:
        raise refuse(key, f"{key} needs a name, as in {{name: leaky_relu, slope: 0.1}}")
    name = one_of(key, given.pop("name"), (*ACTIVATIONS, *_OTHER_NAMES))
    name = _OTHER_NAMES.get(name, name)
    if integer and name not in INTEGER_ACTIVATIONS:
        raise refuse(key, f"{key} of an int8 conv must be {' or '.join(INTEGER_ACTIVATIONS)}, not {name}")
    if name == "prelu" and key != "activation":
        raise refuse(key, f"prelu applies to the output only, so it cannot be the {key}")
    defaults = ACTIVATIONS[name]
    for parameter in given:
        if parameter not in defaults:
            raise refuse(key, unknown(f"parameter of {name}", parameter, defaults))
    values = tuple(
        _parameter(key, f"{p} of {name}", given.get(p, default)) for p, default in defaults.items()
    )
    if name == "clip" and values[0] > values[1]:
        raise refuse(key, f"min of clip, {values[0]}, is above its max, {values[1]}")
    return Activation(name, values)


def _parameter(key: str, subject: str, value: object) -> float:
    if value is None:
        raise refuse(key, f"the {subject} is missing")
    if isinstance(value, bool) or not isinstance(value, Real) or value != value:
        raise refuse(key, f"the {subject} must be a number, not {value!r}")
    if type_of("float32").largest < abs(value) < math.inf:  # type: ignore[operator]
        raise refuse(key, f"the {subject}, {value}, does not fit float32")
    return float(np.float32(float(value)))

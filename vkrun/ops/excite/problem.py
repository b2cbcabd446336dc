"""y = x * gate(activation(pooled @ w1.T + bias1) @ w2 + bias2), with the same gates for all pixels."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from vkrun.ir.attributes import Attributes, refuse
from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Spec
from vkrun.ir.problem import FLOATS, Problem
from vkrun.numerics.activations import Activation, read_activation
from vkrun.ops.axes import check_float_operands, check_shapes, read_sum_type
from vkrun.ops.family import Signature
from vkrun.ops.gates import GATES

BIASES = ("bias1", "bias2")
SIGNATURE = Signature(
    FLOATS, ("x", "pooled", "w1", "w2"), ("activation", "gate", "acc_dtype"), BIASES, addends=BIASES
)


@dataclass(frozen=True)
class Excite(Problem):
    batch: int
    pixels: int
    channels: int
    hidden: int
    activation: Activation
    gate: Activation


def make_excite(op: str, inputs: Mapping[str, Spec], attributes: Attributes, any_types: bool) -> Excite:
    x, w1 = inputs["x"], inputs["w1"]
    check_float_operands(op, inputs, "x", any_types, dict.fromkeys(BIASES, ("float32",)))
    read_sum_type(op, attributes, any_types)  # a verdict takes it from the case
    if len(x.shape) < 2:
        raise ProblemError(
            f"x must be [batch, ..., channels], but has shape {list(x.shape)}", ("inputs", "x")
        )
    if len(w1.shape) != 2:
        raise ProblemError(f"w1 must be [hidden, channels], but has shape {list(w1.shape)}", ("inputs", "w1"))
    (batch, *image, channels), hidden = x.shape, w1.shape[0]
    layers = dict.fromkeys(("w1", "w2"), (hidden, channels))
    check_shapes(inputs, {"pooled": (batch, channels), **layers, "bias1": (hidden,), "bias2": (channels,)})
    functions = _function(attributes, "activation", "relu"), _function(attributes, "gate", "sigmoid")
    return Excite(op, inputs, {"y": x}, batch, math.prod(image), channels, hidden, *functions)


def _function(attributes: Attributes, key: str, default: str) -> Activation:
    function = read_activation(attributes, key, integer=False, default=default)
    if function.name not in GATES:
        raise refuse(key, f"the {key} of excite must be one of {', '.join(GATES)}, not {function.name}")
    return function

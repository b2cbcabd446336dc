"""Squeeze-and-excite: the two 1x1 convs on one pixel, and the product with their result, become one op."""

from typing import Any, NamedTuple

from vkrun.ir.errors import ProblemError
from vkrun.ops.excite.kernels import is_small
from vkrun.ops.passes.copies import is_plain
from vkrun.ops.passes.values import Value, apply, stored, swapped, view


class _Dense(NamedTuple):
    source: Value
    weights: Value  # [outputs, inputs]
    bias: Value | None
    activation: Any


def excite(product: Value) -> Value | None:
    """After the chains: a product that is part of one stays there, which spares a pass over x."""
    name, *factors = product.step or (None,)
    for x, gates in (factors, factors[::-1]) if name == "mul" else ():
        if not (isinstance(x, Value) and isinstance(gates, Value) and x.spec == product.spec and x.rank > 1):
            continue
        batch, *image, channels = x.shape
        if gates.shape != (batch, *[1] * len(image), channels) or gates.dtype != x.dtype:
            continue
        if not (second := _dense(gates, batch)) or not (first := _dense(second.source, batch)):
            continue
        if first.weights.shape == second.weights.shape[::-1] and is_small(*first.weights.shape):
            try:
                layers = {"w1": first.weights, "w2": swapped(second.weights)}
                inputs = {"x": x, "pooled": view(first.source, (batch, channels)), **layers}
                biases = {"bias1": first.bias, "bias2": second.bias}
                return apply("excite", inputs | biases, activation=first.activation, gate=second.activation)
            except ProblemError:  # other functions
                continue
    return None


def _dense(result: Value, batch: int) -> _Dense | None:
    """If it is a linear layer on one row for each image, with an activation, whose result has one user."""
    layer = stored(result)
    if result.users > 1 or layer.users > 1 or not is_plain(layer) or "activation" not in layer.attrs:
        return None
    source, weights, *_ = layer.inputs.values()
    outputs, inputs = layer.shape[-1], source.shape[-1]
    sizes = layer.spec.size, source.spec.size, weights.spec.size
    if sizes != (batch * outputs, batch * inputs, outputs * inputs):
        return None
    if "padding" in layer.attrs or layer.attrs.get("transpose_a"):
        return None
    by_output = weights if layer.op == "conv" else swapped(weights)
    return _Dense(
        source, view(by_output, (outputs, inputs)), layer.inputs.get("bias"), layer.attrs["activation"]
    )

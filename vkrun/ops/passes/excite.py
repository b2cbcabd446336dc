"""Squeeze-and-excite: the two 1x1 convs on one pixel, and the product with their result, become one op."""

from typing import Any, NamedTuple

from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Array
from vkrun.ops.excite.kernels import is_small
from vkrun.ops.passes.values import Value, apply, constant, stored, view


class _Dense(NamedTuple):
    source: Value
    weights: Array  # [outputs, inputs]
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
        if first.weights.shape == second.weights.T.shape and is_small(*first.weights.shape):
            try:
                layers = {"w1": constant(first.weights), "w2": constant(second.weights.T.copy())}
                inputs = {"x": x, "pooled": view(first.source, (batch, channels)), **layers}
                biases = {"bias1": first.bias, "bias2": second.bias}
                return apply("excite", inputs | biases, activation=first.activation, gate=second.activation)
            except ProblemError:  # other functions
                continue
    return None


def _dense(result: Value, batch: int) -> _Dense | None:
    """If it is a linear layer on one row for each image, with an activation, whose result has one user."""
    layer = stored(result)
    if result.users > 1 or layer.users > 1 or layer.op not in ("conv", "matmul"):
        return None
    source, weights = (layer.inputs[name] for name in ("xw" if layer.op == "conv" else "ab"))
    if weights.array is None or "activation" not in layer.attrs or "residual" in layer.inputs:
        return None
    outputs, inputs = layer.shape[-1], source.shape[-1]
    if (layer.spec.size, source.spec.size) != (batch * outputs, batch * inputs):
        return None
    if layer.op == "conv":  # whose weights have the filters first
        is_plain = weights.spec.size == outputs * inputs and not layer.attrs.keys() & {"padding", "groups"}
        is_transposed = False
    else:
        is_plain = weights.rank == 2 and not layer.attrs.get("transpose_a")
        is_transposed = not layer.attrs.get("transpose_b")
    if not is_plain:
        return None
    matrix = weights.array.T.copy() if is_transposed else weights.array.reshape(outputs, inputs)
    return _Dense(source, matrix, layer.inputs.get("bias"), layer.attrs["activation"])

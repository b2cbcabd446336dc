"""Quantized layers, whether written as integer operators or as float ones behind DequantizeLinear."""

from dataclasses import replace

import onnx_ir as ir

from vkrun.frontends.layers import Layer, LeftOutError
from vkrun.frontends.onnx.layers import READERS
from vkrun.frontends.onnx.node import Node
from vkrun.ir.plan import Spec

NOTE = (
    "the model is quantized. Its 8-bit convs and products are int8 cases that give the int32 sums, with no "
    "scales or zero points; a layer that still computes in floats is a float case"
)
# The float operator, and the places of x, w and the bias.
_INTEGER_OPERATORS = {
    "ConvInteger": ("Conv", (0, 1)),
    "QLinearConv": ("Conv", (0, 3, 8)),
    "MatMulInteger": ("MatMul", (0, 1)),
    "QLinearMatMul": ("MatMul", (0, 3)),
}
_SUMS = ("Conv", "Gemm", "MatMul")


def is_quantization(kind: str) -> bool:
    return any(word in kind for word in ("QuantizeLinear", "DequantizeLinear", "QLinear", "Integer"))


def read_quantized(node: Node) -> Layer | None:
    """None for a node that is no layer, or that computes in floats."""
    if node.kind in _INTEGER_OPERATORS:
        kind, places = _INTEGER_OPERATORS[node.kind]
        return _integer_sums(replace(node, kind=kind, inputs=[node.input(place) for place in places]))
    stored = [_stored(value) for value in node.inputs]
    data = [place for place, value in enumerate(node.inputs) if value and not node.is_constant(place)]
    if node.kind not in READERS or not data or not all(stored[place] for place in data):
        return None
    bare = replace(
        node, inputs=[integers or value for integers, value in zip(stored, node.inputs, strict=True)]
    )
    if node.kind == "MaxPool":
        return READERS[node.kind](bare)
    if node.kind in _SUMS:
        return _integer_sums(bare) if all(stored[:2]) else None
    raise LeftOutError("it is quantized, and vkrun has no 8-bit form of it")


def _stored(value: ir.Value | None) -> ir.Value | None:
    """The integers that a value is dequantized from."""
    producer = value.producer() if value else None
    return producer.inputs[0] if producer and producer.op_type == "DequantizeLinear" else None


def _integer_sums(node: Node) -> Layer:
    layer = READERS[node.kind](node)
    for name in ("x", "w"):
        if layer.inputs[name].dtype not in ("int8", "uint8"):
            raise LeftOutError(f"it is quantized to {layer.inputs[name].dtype}, and vkrun's conv takes int8")
    inputs = {name: Spec(s.shape, "int32" if name == "bias" else "int8") for name, s in layer.inputs.items()}
    weights = {name: array for name, array in layer.weights.items() if array.dtype == inputs[name].dtype}
    return replace(layer, inputs=inputs, weights=weights)

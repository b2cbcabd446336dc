"""Quantized layers, whether written as integer operators or as float ones behind DequantizeLinear."""

from collections.abc import Sequence
from dataclasses import replace

from vkrun.frontends.layers import LeftOutError
from vkrun.frontends.onnx.layers import READERS
from vkrun.frontends.onnx.operators.site import Site
from vkrun.ir.plan import Spec
from vkrun.ops.passes.values import Value, placeholder

NOTE = (
    "the model is quantized. Its 8-bit convs and products are int8 cases that give the int32 sums, with no "
    "scales or zero points; a layer that still computes in floats is a float case"
)
# The float operator, and the places of x, w and the bias.
INTEGER_OPERATORS = {
    "ConvInteger": ("Conv", (0, 1)),
    "QLinearConv": ("Conv", (0, 3, 8)),
    "MatMulInteger": ("MatMul", (0, 1)),
    "QLinearMatMul": ("MatMul", (0, 3)),
}
_SUMS = ("Conv", "Gemm", "MatMul")


def is_quantization(kind: str) -> bool:
    return any(word in kind for word in ("QuantizeLinear", "DequantizeLinear", "QLinear", "Integer"))


def read(site: Site, stored: Sequence[Value | None]) -> Value | None:
    """`stored` has the integers that each input is dequantized from. None: the node computes in floats."""
    if site.kind in INTEGER_OPERATORS:
        kind, places = INTEGER_OPERATORS[site.kind]
        return _integer_sums(replace(site, kind=kind, operands=[site.optional(place) for place in places]))
    data = [place for place, value in enumerate(site.operands) if value and not value.is_fixed]
    if not data or not all(stored[place] for place in data):
        return None
    operands = [integers or value for integers, value in zip(stored, site.operands, strict=True)]
    bare = replace(site, operands=operands)
    if site.kind == "MaxPool":
        return READERS[site.kind](bare)
    if site.kind in _SUMS:
        return _integer_sums(bare) if all(stored[:2]) else None
    raise LeftOutError("it is quantized, and vkrun has no 8-bit form of it")


def _integer_sums(site: Site) -> Value:
    for dtype in (site.value(0).dtype, site.value(1).dtype):
        if dtype not in ("int8", "uint8"):
            raise LeftOutError(f"it is quantized to {dtype}, and vkrun's conv takes int8")
    operands = [
        each if not each or each.dtype == dtype else placeholder(Spec(each.shape, dtype), each.is_fixed)
        for each, dtype in zip(site.operands, ("int8", "int8", "int32"), strict=False)
    ]
    return READERS[site.kind](replace(site, operands=operands))

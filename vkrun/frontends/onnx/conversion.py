"""Inlining a model's functions, and raising its opset."""

import logging
from contextlib import suppress

import onnx
import onnx_ir as ir
from onnx_ir.passes.common import InlinePass

for _library in ("onnxscript", "onnx_ir"):  # what they skip comes out as a node that is left out
    logging.getLogger(_library).addHandler(logging.NullHandler())


def converted(proto: onnx.ModelProto, opset: int | None) -> onnx.ModelProto:
    """It keeps its own opset if there is no way to that one."""
    model = ir.from_proto(proto)
    if model.functions:
        InlinePass()(model)  # onnx.inliner loses the defaults of a function's attributes
    if opset:
        from onnxscript.version_converter import convert_version  # slow to import

        for value in [value for value in model.graph.inputs if value.is_initializer()]:
            model.graph.inputs.remove(value)
        model.ir_version = max(model.ir_version, 4)  # the first whose weights need not be inputs
        with suppress(RuntimeError, ValueError):
            convert_version(model, opset, fallback=True)
    return ir.to_proto(model)

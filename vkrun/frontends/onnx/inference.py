"""The shapes that come out of a node which vkrun cannot translate."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import onnx
import onnx_ir as ir
from onnx import helper, numpy_helper

from vkrun.frontends.onnx.reading import declared_shape
from vkrun.ops.passes.values import Value

Shape = tuple[int | None, ...]  # None is a size that is not known
Outline = tuple[ir.DataType, Shape | None]  # what is known of a tensor

_LONGEST_READ = 1024  # elements of a constant that may decide a shape


def inferred(
    node: ir.Node, operands: Mapping[ir.Value, Value | Outline], opsets: Mapping[str, int]
) -> dict[str, Outline]:
    """By ONNX's rules for this one node. An output for which they fail is left out."""
    found = {}
    with suppress(Exception):  # each operator has errors of its own
        graph = helper.make_graph([ir.serde.serialize_node(node)], "node", [], [])
        for value, operand in operands.items():
            name = str(value.name)
            if not isinstance(operand, Value):
                graph.input.append(helper.make_tensor_value_info(name, *operand))
            elif operand.array is not None and operand.spec.size <= _LONGEST_READ:
                graph.initializer.append(numpy_helper.from_array(operand.array, name))
            else:
                dtype = helper.np_dtype_to_tensor_dtype(np.dtype(operand.dtype))
                graph.input.append(helper.make_tensor_value_info(name, dtype, operand.shape))
        model = helper.make_model(
            graph, opset_imports=[helper.make_opsetid(*each) for each in opsets.items()]
        )
        for info in onnx.shape_inference.infer_shapes(model).graph.value_info:
            if outline := stated(ir.serde.deserialize_value_info_proto(info, None), {}):
                found[info.name] = outline
    return found


def stated(value: ir.Value, sizes: Mapping[str, int]) -> Outline | None:
    """As the file has it, with the values of symbolic sizes."""
    if not isinstance(value.type, ir.TensorType) or not value.type.dtype:
        return None
    if (shape := declared_shape(value)) is None:
        return value.type.dtype, None
    return value.type.dtype, tuple(sizes.get(size) if isinstance(size, str) else size for size in shape)

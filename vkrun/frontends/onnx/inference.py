"""The shapes that come out of a node which vkrun cannot translate."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import onnx
from onnx import helper, numpy_helper

from vkrun.frontends.onnx.model import LONGEST_READ, OnnxNode, OnnxTensor
from vkrun.ops.passes.values import Value

Shape = tuple[int | None, ...]  # None is a size that is not known
Outline = tuple[int, Shape | None]  # what is known of a tensor: ONNX's number for its type, and its shape


def inferred(
    node: OnnxNode, operands: Mapping[OnnxTensor, Value | Outline], opsets: Mapping[str, int]
) -> dict[str, Outline]:
    """By ONNX's rules for this one node. An output for which they fail is left out."""
    found = {}
    with suppress(Exception):  # each operator has errors of its own
        graph = helper.make_graph([node.proto], "node", [], [])
        for value, operand in operands.items():
            name = value.name
            if not isinstance(operand, Value):
                graph.input.append(helper.make_tensor_value_info(name, *operand))
            elif operand.array is not None and operand.spec.size <= LONGEST_READ:
                graph.initializer.append(numpy_helper.from_array(operand.array, name))
            else:
                dtype = helper.np_dtype_to_tensor_dtype(np.dtype(operand.dtype))
                graph.input.append(helper.make_tensor_value_info(name, dtype, operand.shape))
        model = helper.make_model(
            graph, opset_imports=[helper.make_opsetid(*each) for each in opsets.items()]
        )
        for info in onnx.shape_inference.infer_shapes(model).graph.value_info:
            if outline := stated(OnnxTensor(info.name, info.type), {}):
                found[info.name] = outline
    return found


def stated(value: OnnxTensor, sizes: Mapping[str, int]) -> Outline | None:
    """As the file has it, with the values of symbolic sizes."""
    if not (dtype := value.declared.tensor_type.elem_type):
        return None
    if (shape := value.shape) is None:
        return dtype, None
    return dtype, tuple(sizes.get(size) if isinstance(size, str) else size for size in shape)

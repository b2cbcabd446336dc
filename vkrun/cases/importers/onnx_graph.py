"""An ONNX model's nodes, with the shape of every tensor inferred."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError
from onnx.checker import ValidationError
from onnx.external_data_helper import uses_external_data
from onnx.inliner import inline_local_functions
from onnx.shape_inference import InferenceError, infer_shapes

from vkrun.cases.importers.layers import LeftOutError
from vkrun.core.errors import UsageError, unknown
from vkrun.core.plan import Array, Spec

_SHAPE_SIZED = 64  # a constant of at most so many elements may be a shape, which inference must read


@dataclass(frozen=True)
class Graph:
    source: Path
    nodes: Sequence[onnx.NodeProto]
    types: Mapping[str, onnx.TypeProto]
    constants: Mapping[str, onnx.TensorProto]
    open_dims: Sequence[str]  # the inputs' symbolic sizes that got no value

    def spec(self, name: str) -> Spec:
        if name in self.constants:
            constant = self.constants[name]
            return Spec(tuple(constant.dims), _dtype(constant.data_type))
        tensor = self.types.get(name, onnx.TypeProto()).tensor_type
        if tensor.HasField("shape") and all(map(_is_fixed, tensor.shape.dim)):
            return Spec(tuple(dim.dim_value for dim in tensor.shape.dim), _dtype(tensor.elem_type))
        if self.open_dims:
            flags = " ".join(f"--dim {dim}=N" for dim in self.open_dims)
            raise UsageError(f"{self.source}: the model has symbolic sizes; give them with {flags}")
        raise LeftOutError(f"the shape of its input {name!r} cannot be inferred")

    def value(self, name: str) -> Array:
        return _value(self.constants[name], self.source)


def read_graph(source: Path, dims: Mapping[str, int]) -> Graph:
    try:
        model = onnx.load(source, format="protobuf", load_external_data=False)
        if not model.graph.node:
            raise UsageError(f"{source}: the model has no nodes")
        if model.functions:
            model = inline_local_functions(model)
        open_dims = _fix_dims(model.graph, dims)
        for tensor in model.graph.initializer:
            is_shape = tensor.data_type == onnx.TensorProto.INT64 and math.prod(tensor.dims) <= _SHAPE_SIZED
            if is_shape and uses_external_data(tensor):
                tensor.CopyFrom(onnx.numpy_helper.from_array(_value(tensor, source), tensor.name))
        graph = infer_shapes(model, data_prop=True).graph
    except OSError as error:
        raise UsageError(f"{source}: cannot be read: {error.strerror}") from None
    except (DecodeError, InferenceError, ValidationError, ValueError, RuntimeError) as error:
        raise UsageError(f"{source}: not a valid ONNX model: {error}") from None
    types = {value.name: value.type for value in (*graph.output, *graph.value_info, *graph.input)}
    return Graph(source, list(graph.node), types, _constants(graph), open_dims)


def _fix_dims(graph: onnx.GraphProto, dims: Mapping[str, int]) -> list[str]:
    """Give symbolic sizes their values. One that has no name goes by its input and axis, as x.0."""
    symbols: dict[str, None] = {}
    for value in graph.input:
        for axis, dim in enumerate(value.type.tensor_type.shape.dim):
            if not _is_fixed(dim):
                symbol = dim.dim_param or f"{value.name}.{axis}"
                symbols[symbol] = None
                if symbol in dims:
                    dim.dim_value = dims[symbol]
    for name in dims:
        if name not in symbols:
            raise UsageError(f"--dim: {unknown('symbolic size', name, symbols)}")
    # Stored shapes stay, for what inference cannot find. An exporter's -1 would contradict it.
    for value in (*graph.value_info, *graph.output):
        for dim in value.type.tensor_type.shape.dim:
            if dim.dim_param in dims:
                dim.dim_value = dims[dim.dim_param]
            elif dim.dim_value < 0:
                dim.Clear()
    return [symbol for symbol in symbols if symbol not in dims]


def _is_fixed(dim: onnx.TensorShapeProto.Dimension) -> bool:
    return dim.HasField("dim_value") and dim.dim_value >= 0


def _constants(graph: onnx.GraphProto) -> dict[str, onnx.TensorProto]:
    constants = {tensor.name: tensor for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "Constant" and node.output and node.attribute:
            attribute = node.attribute[0]
            if attribute.name == "value":
                constants[node.output[0]] = attribute.t
        elif node.op_type == "Identity" and node.output and node.input and node.input[0] in constants:
            constants[node.output[0]] = constants[node.input[0]]  # how exporters share equal weights
    return constants


def _dtype(code: int) -> str:
    if code not in onnx.helper.get_all_tensor_dtypes():
        raise LeftOutError("the type of an input cannot be inferred")
    return str(onnx.helper.tensor_dtype_to_np_dtype(code).name)


def _value(tensor: onnx.TensorProto, source: Path) -> Array:
    try:
        return onnx.numpy_helper.to_array(tensor, base_dir=str(source.parent))
    except (OSError, ValidationError, ValueError) as error:
        raise UsageError(f"{source}: cannot read the values of {tensor.name!r}: {error}") from None

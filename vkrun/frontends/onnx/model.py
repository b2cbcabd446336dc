"""An ONNX model as linked objects, where its file has only names.

The library onnx_ir has such objects too, but it imports SymPy, which would slow every load.
"""

import math
from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.external_data_helper import ExternalDataInfo, uses_external_data

from vkrun.ir.plan import Array

_STANDARD = ("", "ai.onnx")  # the two names of one domain
LONGEST_READ = 1024  # elements of a constant that may decide a shape


@dataclass(eq=False, repr=False)
class OnnxTensor:
    name: str
    declared: onnx.TypeProto = field(default_factory=onnx.TypeProto)
    stored: onnx.TensorProto | None = None  # of an initializer
    maker: "OnnxNode | None" = None
    readers: list["OnnxNode"] = field(default_factory=list)
    is_output: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.name, str):  # protobuf then gives bytes
            raise ValueError(f"the name {self.name!r} is not UTF-8")

    @property
    def is_used(self) -> bool:
        return self.is_output or bool(self.readers)

    @property
    def shape(self) -> tuple[int | str, ...] | None:
        """With a name for each open size. One that has none in the file goes by tensor and axis, as x.0."""
        if not self.declared.tensor_type.HasField("shape"):
            return None
        dims = self.declared.tensor_type.shape.dim
        sizes = (each.dim_value if each.HasField("dim_value") else each.dim_param for each in dims)
        return tuple(
            f"{self.name}.{axis}" if size in ("", "?", -1) else size for axis, size in enumerate(sizes)
        )


@dataclass(eq=False, repr=False)
class OnnxNode:
    proto: onnx.NodeProto
    name: str
    kind: str
    inputs: list[OnnxTensor | None]  # None for an optional one that is absent
    outputs: list[OnnxTensor]
    subgraphs: dict[str, "OnnxGraph"]  # by attribute

    @property
    def domain(self) -> str:
        """It is empty for standard ONNX."""
        return self.proto.domain


class OnnxGraph:
    def __init__(self, proto: onnx.GraphProto, outer: ChainMap[str, OnnxTensor] | None = None) -> None:
        """`outer` are the tensors of the graphs around it."""
        self._scope = ChainMap() if outer is None else outer.new_child()
        self._own = own = self._scope.maps[0]
        for stored in proto.initializer:
            declared = helper.make_tensor_type_proto(stored.data_type, stored.dims)
            own[stored.name] = OnnxTensor(stored.name, declared, stored)
        self.initializers = list(own.values())
        # Old exporters list the weights as inputs too.
        self.inputs = [self._new(info.name) for info in proto.input if info.name not in own]
        results = [[self._new(name) for name in node.output] for node in proto.node]
        self.outputs = [own.setdefault(info.name, OnnxTensor(info.name)) for info in proto.output]
        for output in self.outputs:
            output.is_output = True
        for info in (*proto.value_info, *proto.output, *proto.input):
            if (tensor := own.get(info.name)) and not tensor.stored:
                tensor.declared = info.type
        self.nodes = [self._node(*each) for each in zip(proto.node, results, strict=True)]

    def all_nodes(self) -> Iterator[OnnxNode]:
        """With those of its subgraphs."""
        for node in self.nodes:
            yield node
            for graph in node.subgraphs.values():
                yield from graph.all_nodes()

    def all_tensors(self) -> set[OnnxTensor]:
        """With those of its subgraphs."""
        inner = (graph for node in self.all_nodes() for graph in node.subgraphs.values())
        return {tensor for graph in (self, *inner) for tensor in graph._own.values()}

    def _new(self, name: str) -> OnnxTensor:
        if name and name in self._own:
            raise ValueError(f"the tensor {name!r} is given twice")
        self._own[name] = OnnxTensor(name)
        return self._own[name]

    def _node(self, proto: onnx.NodeProto, outputs: list[OnnxTensor]) -> OnnxNode:
        inputs = [(self._scope.get(name) or OnnxTensor(name)) if name else None for name in proto.input]
        graphs = {each.name: OnnxGraph(each.g, self._scope) for each in proto.attribute if each.HasField("g")}
        if proto.domain in _STANDARD:
            proto.ClearField("domain")
        node = OnnxNode(proto, str(proto.name), str(proto.op_type), inputs, outputs, graphs)
        for tensor in filter(None, inputs):
            tensor.readers.append(node)
        for tensor in outputs:
            tensor.maker = node
        return node


@dataclass(frozen=True)
class OnnxModel:
    path: Path
    graph: OnnxGraph
    opsets: Mapping[str, int]  # by domain
    weights: Mapping[OnnxTensor, memoryview]  # the bytes that `parsed` kept from protobuf
    _files: dict[Path, memoryview] = field(default_factory=dict)  # those beside it that are mapped

    def values(self, tensor: OnnxTensor) -> Array:
        """Of an initializer."""
        assert tensor.stored
        return self.array(tensor.stored, self.weights.get(tensor))

    def array(self, stored: onnx.TensorProto, data: memoryview | None = None) -> Array:
        """If its bytes are in `data` or in a file beside the model, it is a view of them."""
        dtype = numpy_type(stored.data_type)
        size = math.prod(stored.dims) * dtype.itemsize
        if uses_external_data(stored):
            place = ExternalDataInfo(stored)
            data = self._beside(place.location)[place.offset :][: place.length or size]
        if data is None:
            return numpy_helper.to_array(stored)
        if len(data) == size:
            return np.frombuffer(data, dtype).reshape(stored.dims)
        packed = onnx.TensorProto(dims=stored.dims, data_type=stored.data_type, raw_data=bytes(data))
        return numpy_helper.to_array(packed)

    def _beside(self, location: str) -> memoryview:
        """The file is mapped, since it may be larger than the host's memory."""
        folder = self.path.parent.resolve()
        if not (file := (folder / location).resolve()).is_relative_to(folder):
            raise ValueError(f"{location} leads out of the model's folder, to {file}")
        if file not in self._files:
            self._files[file] = np.memmap(file, mode="r").data
        return self._files[file]


def opsets_of(proto: onnx.ModelProto) -> dict[str, int]:
    return {"" if each.domain in _STANDARD else each.domain: each.version for each in proto.opset_import}


def numpy_type(code: int) -> np.dtype[Any]:
    """Raises ValueError for a number that stands for no type."""
    if code not in helper.get_all_tensor_dtypes():
        raise ValueError(f"{code} is not the number of a type")
    return helper.tensor_dtype_to_np_dtype(code)


def attribute_value(attribute: onnx.AttributeProto) -> Any:
    value = helper.get_attribute_value(attribute)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return tuple(value) if isinstance(value, list) else value

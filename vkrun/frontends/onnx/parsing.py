"""The bytes of an ONNX file as a model, whose float weights stay where they are.

Protobuf copies a weight twice, on its way into a message and out of it, which triples a model's memory and
takes most of the time of parsing. So protobuf gets the file without those bytes.
"""

import math

import numpy as np
import onnx
import onnx_ir as ir
from google.protobuf.message import Message

_FLOAT_BYTES = {onnx.TensorProto.FLOAT: 4, onnx.TensorProto.FLOAT16: 2}
_VARINT, _WITH_LENGTH = 0, 2  # two of protobuf's wire types, the only ones that these messages have


def parsed(contents: bytes) -> ir.Model:
    proto, weights = onnx.ModelProto(), {}
    for graph in _merge_all_but("graph", proto, memoryview(contents)):
        for initializer in _merge_all_but("initializer", proto.graph, graph):
            tensor = proto.graph.initializer.add()
            for data in _merge_all_but("raw_data", tensor, initializer):
                size = _FLOAT_BYTES.get(tensor.data_type)
                if tensor.name and size and len(data) == math.prod(tensor.dims) * size:
                    weights[tensor.name] = np.frombuffer(data, f"<f{size}").reshape(tensor.dims)
                else:
                    tensor.raw_data = bytes(data)
    model = ir.from_proto(proto)
    for name, array in weights.items():
        model.graph.initializers[name].const_value = ir.Tensor(array, name=name)
    return model


def _merge_all_but(field: str, message: Message, wire: memoryview) -> list[memoryview]:
    """Gives that field's values. From a record that is cut short or unusual on, protobuf reads all."""
    wanted = message.DESCRIPTOR.fields_by_name[field].number << 3 | _WITH_LENGTH
    values, merged, start = [], 0, 0
    while start < len(wire):
        tag, after_tag = _varint(wire, start)
        number, body = _varint(wire, after_tag)
        end = body + number * (tag & 7 == _WITH_LENGTH)
        if tag & 7 not in (_VARINT, _WITH_LENGTH) or end > len(wire):
            break
        if tag == wanted:
            message.MergeFromString(bytes(wire[merged:start]))
            values.append(wire[body:end])
            merged = end
        start = end
    message.MergeFromString(bytes(wire[merged:]))
    return values


def _varint(wire: memoryview, start: int) -> tuple[int, int]:
    """Its value and its end, which lies past the wire's if it is not whole."""
    value = 0
    for place, byte in enumerate(wire[start : start + 10]):
        value |= (byte & 127) << 7 * place
        if byte < 128:
            return value, start + place + 1
    return 0, len(wire) + 1

"""The bytes of an ONNX file as a model, whose large weights stay where they are.

Protobuf copies a weight twice, on its way into a message and out of it, which triples a model's memory and
takes most of the time of parsing. So protobuf gets the file without those bytes.
"""

import math

import onnx
from google.protobuf.message import Message

from vkrun.frontends.onnx.model import LONGEST_READ

_VARINT, _WITH_LENGTH = 0, 2  # two of protobuf's wire types, the only ones that these messages have


def parsed(contents: bytes) -> tuple[onnx.ModelProto, dict[str, memoryview]]:
    """The model, and by name the bytes that its initializers lack."""
    proto, weights = onnx.ModelProto(), dict[str, memoryview]()
    for graph in _merge_all_but("graph", proto, memoryview(contents)):
        for initializer in _merge_all_but("initializer", proto.graph, graph):
            tensor = proto.graph.initializer.add()
            last = _merge_all_but("raw_data", tensor, initializer)[-1:]
            weights.pop(tensor.name, None)  # of a name that is given twice, the later holds
            for data in last:
                if LONGEST_READ < math.prod(tensor.dims) <= len(data):  # else they are few, or packed
                    weights[tensor.name] = data
                else:
                    tensor.raw_data = bytes(data)
    return proto, weights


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

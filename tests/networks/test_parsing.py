"""A model that is parsed around its weights is the one that protobuf reads."""

import random

import numpy as np
import onnx
import onnx_ir as ir
import pytest
from onnx import TensorProto, helper, numpy_helper

from vkrun.frontends.onnx.parsing import parsed

WEIGHTS = {
    "w": np.arange(60, dtype=np.float32).reshape(3, 20),
    "odd": np.array([1.5, -2, 7], np.float16),
    "scalar": np.array(3, np.float32),
    "empty": np.zeros((0, 2), np.float32),
    "axes": np.array([1, -1]),
}
FURTHER = onnx.ModelProto(graph={"initializer": [numpy_helper.from_array(WEIGHTS["w"], "further")]})


def model_bytes():
    tensors = [numpy_helper.from_array(array, name) for name, array in WEIGHTS.items()]
    tensors.append(helper.make_tensor("listed", TensorProto.FLOAT, [2], [4.0, 5.0]))
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [3, 20]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Add", ["x", "w"], ["y"])], "graph", [x], [y], tensors)
    return helper.make_model(graph).SerializeToString()


def by_protobuf(contents):
    return ir.from_proto(onnx.load_model_from_string(contents))


def outcome(parse, contents):
    try:
        model = parse(contents)
        values = {name: each.const_value.numpy() for name, each in model.graph.initializers.items()}
    except Exception:
        return "refused"
    weights = {name: (array.dtype, array.shape, array.tobytes()) for name, array in values.items()}
    return [str(node) for node in model.graph], model.opset_imports, weights


def test_float_weights_are_views_of_the_file():
    contents = model_bytes()
    initializers = parsed(contents).graph.initializers
    for name, wanted in WEIGHTS.items():
        np.testing.assert_array_equal(initializers[name].const_value.numpy(), wanted, strict=True)
    for name in ("w", "odd"):
        assert np.shares_memory(initializers[name].const_value.numpy(), np.frombuffer(contents, np.uint8))


@pytest.mark.parametrize(
    "more",
    [b"", b"\xfd\x07abcd", FURTHER.SerializeToString()],
    ids=["nothing", "an unknown field of 32 bits", "a second message"],
)
def test_what_precedes_a_model_is_merged_as_protobuf_does(more):
    assert outcome(parsed, more + model_bytes()) == outcome(by_protobuf, more + model_bytes()) != "refused"


def test_a_damaged_file_is_read_or_refused_as_by_protobuf():
    whole, rng = model_bytes(), random.Random(0)
    damaged = [whole[:size] for size in range(len(whole))]
    damaged += [whole[:at] + rng.randbytes(1) + whole[at + 1 :] for at in range(len(whole))]
    for contents in damaged:
        assert outcome(parsed, contents) == outcome(by_protobuf, contents), contents

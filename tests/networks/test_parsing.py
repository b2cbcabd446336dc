"""A model that is parsed around its weights is the one that protobuf reads."""

import random
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from vkrun.frontends.onnx import parsing
from vkrun.frontends.onnx.reading import open_model

WEIGHTS = {
    "w": np.arange(60, dtype=np.float32).reshape(3, 20),
    "odd": np.array([1.5, -2, 7], np.float16),
    "bytes": np.array([1, -2, 7], np.int8),
    "brain": np.array([1.5, -2, 7], ml_dtypes.bfloat16),
    "packed": np.array([1, -2, 7, 0, 3], ml_dtypes.int4),
    "scalar": np.array(3, np.float32),
    "empty": np.zeros((0, 2), np.float32),
    "axes": np.array([1, -1]),
}
FURTHER = onnx.ModelProto(graph={"initializer": [numpy_helper.from_array(WEIGHTS["w"], "further")]})


@pytest.fixture(autouse=True)
def three_elements_are_many(monkeypatch):
    monkeypatch.setattr(parsing, "LONGEST_READ", 2)


def model_bytes():
    tensors = [numpy_helper.from_array(array, name) for name, array in WEIGHTS.items()]
    tensors.append(helper.make_tensor("listed", TensorProto.FLOAT, [2], [4.0, 5.0]))
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [3, 20]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Add", ["x", "w"], ["y"])], "graph", [x], [y], tensors)
    return helper.make_model(graph).SerializeToString()


def put_together(contents):
    proto, weights = parsing.parsed(contents)
    for tensor in proto.graph.initializer:
        if tensor.name in weights:
            tensor.raw_data = bytes(weights[tensor.name])
    return proto


def outcome(parse, contents):
    try:
        proto = parse(contents)
    except Exception:
        return "refused"
    proto.graph.initializer.sort(key=lambda tensor: tensor.SerializeToString())
    return proto.SerializeToString()


def test_large_weights_are_views_of_the_file():
    contents = model_bytes()
    model = open_model(Path("model.onnx"), contents=contents)
    arrays = {tensor.name: model.values(tensor) for tensor in model.graph.initializers}
    for name, wanted in WEIGHTS.items():
        np.testing.assert_array_equal(arrays[name], wanted, strict=True)
    file = np.frombuffer(contents, np.uint8)
    assert {name for name in arrays if np.shares_memory(arrays[name], file)} == {"w", "odd", "bytes", "brain"}


@pytest.mark.parametrize(
    "more",
    [b"", b"\xfd\x07abcd", FURTHER.SerializeToString()],
    ids=["nothing", "an unknown field of 32 bits", "a second message"],
)
def test_what_precedes_a_model_is_merged_as_protobuf_does(more):
    contents = more + model_bytes()
    assert outcome(put_together, contents) == outcome(onnx.load_model_from_string, contents) != "refused"


def test_a_damaged_file_is_read_or_refused_as_by_protobuf():
    whole, rng = model_bytes(), random.Random(0)
    damaged = [whole[:size] for size in range(len(whole))]
    damaged += [whole[:at] + rng.randbytes(1) + whole[at + 1 :] for at in range(len(whole))]
    for contents in damaged:
        assert outcome(put_together, contents) == outcome(onnx.load_model_from_string, contents), contents


def test_weights_beside_the_model_are_mapped_from_their_offsets(tmp_path):
    options = {"save_as_external_data": True, "location": "weights", "size_threshold": 0}
    onnx.save(onnx.load_model_from_string(model_bytes()), tmp_path / "net.onnx", **options)
    model = open_model(tmp_path / "net.onnx")
    arrays = {tensor.name: model.values(tensor) for tensor in model.graph.initializers}
    for name, wanted in WEIGHTS.items():
        np.testing.assert_array_equal(arrays[name], wanted, strict=True)
    with (tmp_path / "weights").open("r+b") as file:
        file.write(np.float32(7).tobytes())
    assert arrays["w"][0, 0] == 7

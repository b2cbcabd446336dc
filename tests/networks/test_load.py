import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnx
import pytest

import vkrun
from vkrun.backends.vulkan.adapter import Adapter
from vkrun.compiler.compile import compile_graph

PAIR = {"nodes": "y = Add(a, b) z = Mul(y, w)", "inputs": "float[n, 3] a, float[n, 3] b", "outputs": "y, z"}
A = np.float32([[1, 2, 3]])


@pytest.fixture
def pair(written):
    return written(**PAIR, w=[1.0, 0.0, -1.0]).path


def test_inputs_by_position_or_name_as_arrays_or_tensors_of_any_size(pair):
    net = vkrun.load(pair)
    assert (net.inputs, net.outputs) == (("a", "b"), ("y", "z"))
    assert [each.tolist() for each in net(A, b=[[1, 1, 1]])] == [[[2, 3, 4]], [[2, 0, -4]]]
    _, z = net(b=np.tile(A, (5, 1)), a=net.device.tensor(np.zeros((5, 3), np.float32)))
    assert type(z) is vkrun.Tensor and z.tolist() == [[1, 0, -3]] * 5


def test_float16_takes_both_types_and_gives_the_models(pair):
    net = vkrun.load(pair, dtype=np.float16, shapes={"a": [1, 3]})
    for a in (A, A.astype(np.float16)):
        y, _ = net(a, A + 1e-4)
        assert (y.dtype, y.tolist()) == (np.float32, [[2, 4, 6]])


def test_ever_new_sizes_hold_no_more_memory(pair):
    with vkrun.Device() as device:
        net, counts = vkrun.load(pair, device=device), []
        for rows in range(1, 41):
            net(*[np.ones((rows, 3), np.float32)] * 2)
            counts.append(device._gpu.objects.census())
        assert counts[-1]["CommandPool"] == counts[9]["CommandPool"] and counts[-1]["Pipeline"] < 12


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda file: vkrun.load(file)(A), r"\(a: float32 \[n, 3\], b: float32 \[n, 3\]\).* but got 1"),
        (lambda file: vkrun.load(file)(A, c=A), "unknown input of net.onnx 'c'"),
        (
            lambda file: vkrun.load(file)(A, A.T),
            r"b of net.onnx must be float32 \[n, 3\], not float32 \[3, 1\]",
        ),
        (lambda file: vkrun.load(file)(A, np.vstack([A, A])), "here n is 1"),
        (lambda file: vkrun.load(file)(A, A.astype(float)), "not float64"),
        (lambda file: vkrun.load(file, shapes={"a": [1, 4]}), r"must be float32 \[n, 3\]"),
        (lambda file: vkrun.load(file, shapes={"a": [1.0, 3]}), "whole numbers"),
        (lambda file: vkrun.load(file, dtype="int8"), "dtype must be"),
        (lambda file: vkrun.load(file.with_name("none.onnx")), "No such file"),
    ],
)
def test_a_wrong_call_is_told_what_was_expected(pair, call, message):
    with pytest.raises(vkrun.Error, match=message):
        call(pair)


@pytest.mark.parametrize("size", ["2", "n"])
def test_every_node_that_vkrun_lacks_is_listed(written, size):
    nodes = "a = Det(x) b = Det(a) s = Shape(b) k = ConstantOfShape(s) c = other.Thing(k)"
    nodes += " unused = NonZero(x) y = Relu(c)"
    with pytest.raises(vkrun.Error) as refusal:
        vkrun.load(written(nodes, f"float[{size}, 3, 3] x").path)
    assert str(refusal.value).splitlines()[1:] == [
        "  Det: vkrun has no such operation (Det-0, Det-1)",
        "  other.Thing: it is not standard ONNX (Thing-4)",
    ]


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("y = Resize<antialias = 1>(x, , scales)", "lacks antialias=1"),
        ('y = Resize<mode = "sinc">(x, , scales)', "unknown mode 'sinc'"),
        ("y = Resize<axes = [2]>(x, , scales)", r"do not fit together .* \(Resize-0\)"),
        ('y = Einsum<equation = "abii->ab">(x)', "each of its axes by another letter"),
        ("k = Cast<to = 7>(x) y = ScatterElements(x, k, x)", "indices must be a constant"),
        ("k = Cast<to = 7>(x) y = MaxUnpool<kernel_shape = [1, 1]>(x, k)", "the MaxPool that it reverses"),
        ("k = Cast<to = 7>(x) y = Reshape(x, k)", "shape must be a constant"),
        ("r = RandomNormal<shape = [5]>() y = Add(x, r)", "RandomNormal: vkrun has no such"),
        ("y = Add(x, nothing)", "nothing gives the tensor 'nothing'"),
    ],
)
def test_what_would_be_ignored_is_refused(written, nodes, message):
    with pytest.raises(vkrun.Error, match=message):
        vkrun.load(written(nodes, scales=[1.0, 1.0, 0.5, 0.5]).path)


def test_a_tensor_that_is_too_large_for_the_device_is_named(written, gpu):
    graph = written("[widen] e = Expand(x, shape) y = Relu(e)", "float[1, 3] x", shape=[500, 3]).graph(x=A)
    with pytest.raises(
        vkrun.Error, match=r"at widen: the bytes of y \(float32 \[500, 3\]\), 6,000, are past"
    ):
        compile_graph(graph, replace(gpu.limits, allocation_bytes=4096))


def test_shapes_and_fixed_branches_are_folded(written):
    nodes = """s = Size(x) large = Greater(s, six)
        y = If(large) <then_branch = yes () => (p) { p = Neg(x) },
                       else_branch = no () => (q) { q = Identity(x) }>"""
    net = vkrun.load(written(nodes, "float[n, 3] x", "y, s", six=6).path)
    assert [[each.sum() for each in net(np.tile(A, (rows, 1)))] for rows in (1, 3)] == [[6, 3], [-18, 9]]


def test_what_follows_from_open_sizes_alone_is_not_refused(written):
    nodes = """s = Size(x) large = Greater(s, six)
        n = If(large) <then_branch = yes () => (p) { p = Neg(six) },
                       else_branch = no () => (q) { q = Neg(s) }>
        f = CastLike(n, x) r = Range(f, zero, one) t = ReduceSum(r) y = Add(x, t)"""
    assert vkrun.load(written(nodes, "float[n, 3] x", six=6, zero=0.0, one=1.0).path)(A).tolist() == [
        [-5, -4, -3]
    ]


def test_weights_beside_the_model_and_damaged_files(written, monkeypatch):
    path = written("y = Add(x, w)", "float[1, 3] x", w=np.ones((100, 3))).path
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="weights", size_threshold=0)
    assert vkrun.load(path)(A).tolist() == [[2, 3, 4]] * 100
    with (
        monkeypatch.context() as small,
        pytest.raises(vkrun.Error, match=r"1,200 bytes, but .* has only 1,000"),
    ):
        small.setattr(Adapter, "memory_bytes", lambda _: 1000)
        vkrun.load(path)
    for damage, message in [
        (lambda: path.with_name("weights").write_bytes(bytes(100)), "cannot read the values of 'w'"),
        (path.with_name("weights").unlink, "cannot read the values of 'w'"),
        (lambda: path.write_bytes(path.read_bytes()[:40]), "not a valid ONNX model"),
    ]:
        damage()
        with pytest.raises(vkrun.Error, match=message):
            vkrun.load(path)


def test_weights_outside_the_models_folder_are_not_read(written, tmp_path):
    path = written("y = Add(x, w)", "float[1, 3] x", w=np.ones((100, 3))).path
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="weights", size_threshold=0)
    model = onnx.load(path, load_external_data=False)
    model.graph.initializer[0].external_data[0].value = "../weights"
    (inner := tmp_path / "inner").mkdir()
    (inner / "net.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(vkrun.Error, match=r"cannot read the values of 'w': \S+ leads out of"):
        vkrun.load(inner / "net.onnx")
    (inner / "weights").symlink_to("../weights")
    with pytest.raises(vkrun.Error, match="weights leads out of"):
        vkrun.load(path.rename(inner / "linked.onnx"))


@pytest.mark.parametrize("opset", [11, 18])
def test_a_function_keeps_its_defaults_and_the_model_its_weights(tmp_path, opset):
    model = onnx.parser.parse_model(f"""
        <ir_version: 10, opset_import: ["": {opset}, "own": 1]>
        net (float[1, 3] x) => (float[2000, 3] y) {{ s = Sub(x, w) y = own.Leak(s) }}
        <domain: "own", opset_import: ["": {opset}]>
        Leak <slope: float = 0.25> (a) => (b) {{ b = LeakyRelu<alpha: float = @slope>(a) }}""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.full((2000, 3), 2, np.float32), "w"))
    onnx.save(model, tmp_path / "net.onnx")
    assert vkrun.load(tmp_path / "net.onnx")(A).tolist() == [[-0.25, 0, 1]] * 2000


def test_a_plain_model_loads_without_the_slow_libraries(pair):
    program = "import sys, vkrun; vkrun.load(sys.argv[1]); print({'onnx', 'onnx_ir'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", program, pair], text=True) == "{'onnx'}\n"

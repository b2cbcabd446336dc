"""Shapes, names, options, and what is left out."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from vkrun.frontends.cases.data import generator, materialize
from vkrun.frontends.cases.load import load_cases

RANDOM = np.random.default_rng(0)


def reals(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def network(batch=1):
    model = onnx.parser.parse_model(
        f"""<ir_version: 9, opset_import: ["": 19]> g (float[{batch}, 4, 5, 6] x) => (y) {{
        ["/first/Conv"] c1 = Conv<pads = [1, 1, 1, 1]>(x, w)
        [rectifier] r = Relu(c1)
        shared = Identity(w)
        [again] c2 = Conv<pads = [1, 1, 1, 1], strides = [1, 1]>(r, shared)
        [twin] sum = Add(c2, x)
        rows = Reshape(sum, shape)
        [twin] y = Mul(rows, rows) }}"""
    )
    constants = {"w": reals(4, 4, 3, 3), "shape": np.array([-1, 30])}
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in constants.items())
    return model


def test_an_old_pool_drops_the_window_that_starts_in_the_padding(run_import, parsed):
    pool = "MaxPool<ceil_mode = 1, kernel_shape = [2, 2], pads = [1, 1, 1, 1], strides = [2, 2]>"
    model = parsed(f"p = {pool}(x) y = Conv(p, point)", 12, "float[1, 3, 5, 5]")
    for saved in (model, onnx.shape_inference.infer_shapes(model)):  # which stores a wrong 4x4
        assert run_import(saved)[1][1].inputs["x"].spec.shape == (1, 3, 3, 3)


def test_an_unpool_to_a_stated_shape_feeds_the_next_layer(run_import, parsed):
    window = "kernel_shape = [2, 2], strides = [2, 2]"
    nodes = f"p, i = MaxPool<{window}, ceil_mode = 1>(x) s = Shape(x) "
    nodes += f"u = MaxUnpool<{window}>(p, i, s) y = Conv(u, w)"
    _, (pool, unpool, conv) = run_import(parsed(nodes), "--batch", 3)
    assert (pool.op, unpool.op, unpool.attrs["rounding"]) == ("max_pool_with_argmax", "max_unpool", "ceil")
    assert unpool.problem.outputs["y"].shape == conv.inputs["x"].spec.shape == (3, 4, 9, 8)


def test_a_stored_shape_bridges_a_vendors_operator(run_import, parsed):
    model = parsed("v = vendor.Warp(x) r = Relu(v) y = Conv(r, w)", 13)
    assert "cannot be inferred" in run_import(model)[0].stdout
    model.graph.value_info.append(helper.make_tensor_value_info("v", TensorProto.FLOAT, [1, 4, 5, 5]))
    assert run_import(model)[1][0].inputs["x"].spec.shape == (1, 4, 5, 5)


def test_onnx_gives_the_shapes_after_a_node_that_vkrun_lacks(run_import, parsed):
    nodes = "t = CenterCropPad<axes = [2]>(x, k) y = Conv(t, w)"
    _, (case,) = run_import(parsed(nodes, 18, k=[5]))
    assert case.inputs["x"].spec.shape == (2, 4, 5, 8)


def test_a_symbolic_size_that_no_layer_has_needs_no_value(run_import, parsed):
    model = parsed('r = Resize(x, "", "", sizes) y = Conv(r, w)', x="float[1, 4, h, v]", sizes=[1, 4, 6, 6])
    assert run_import(model)[1][0].inputs["x"].spec.shape == (1, 4, 6, 6)


def test_a_model_without_its_weights_still_has_its_layers(command, parsed, tmp_path):
    model, path = parsed("c = Conv(x, w) r = Relu(c) y = Conv(r, point)"), tmp_path / "net.onnx"
    onnx.save(model, path, save_as_external_data=True, size_threshold=0, location="data")
    (tmp_path / "data").unlink()
    assert (
        "cases: 2, repeated layers: 0, left out: 0"
        in command("import", path, "-o", tmp_path / "a.yaml").stdout
    )
    assert (
        "cannot read the values of 'w'"
        in command("import", path, "-o", tmp_path / "b.yaml", "--weights").stderr
    )


@pytest.mark.parametrize("batch", [1, 2, "batch"])
def test_another_batch_size(run_import, parsed, batch):
    nodes = "c = Conv(x, w) s = Mul(c, scales) r = Reshape(s, shape) y = Gemm(r, m)"
    shape = np.array([-1, 168] if batch == "batch" else [batch, -1])  # as exporters write it
    model = parsed(
        nodes, x=f"float[{batch}, 4, 9, 8]", scales=reals(1, 3, 1, 1), shape=shape, m=reals(168, 2)
    )
    _, cases = run_import(model, "--batch", 5)
    assert [[source.spec.shape for source in case.inputs.values()] for case in cases] == [
        [(5, 4, 9, 8), (3, 4, 2, 2)],
        [(5, 3, 8, 7), (1, 3, 1, 1)],
        [(5, 1, 1, 168), (1, 1, 168, 2)],
    ]


def test_two_models_of_one_name_run_together(command, parsed, tmp_path):
    sources = {"a/model.onnx": [], "b/onnx/model.onnx": [], "c/model.onnx": ["--name", "1.10"]}
    for number, (source, flags) in enumerate(sources.items()):
        (tmp_path / source).parent.mkdir(parents=True)
        onnx.save(parsed("y = Conv(x, w)"), tmp_path / source)
        command("import", tmp_path / source, "-o", tmp_path / f"{number}.yaml", *flags)
    assert [case.id for case in load_cases([tmp_path])] == ["model.a.Conv-0", "model.b.Conv-0", "1.10.Conv-0"]


def test_each_distinct_layer_once_and_the_rest_by_reason(run_import, tmp_path):
    result, cases = run_import(network(), "--no-fuse")
    assert [case.id for case in cases] == ["net.first.Conv", "net.twin", "net.twin_1"]
    assert cases[-1].inputs["a"].spec.shape == (4, 30)
    assert result.stdout.startswith("left out 2 nodes (1 Relu, 1 Reshape): not a conv")
    assert "cases: 3, repeated layers: 1, left out: 2" in result.stdout
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["$cases.yaml"]
    assert "left out node Reshape-5 (Reshape): not a conv" in run_import(network(), "--verbose")[0].stdout


def test_weights_and_shapes_stored_beside_the_model(run_import):
    model = network()
    weights = numpy_helper.to_array(model.graph.initializer[0])
    _, cases = run_import(model, "--weights", save_as_external_data=True, size_threshold=0, location="data")
    np.testing.assert_array_equal(materialize(cases[0].inputs["w"], generator(0, "", "")), weights)
    assert len(cases) == 4


@pytest.mark.parametrize(("batch", "name"), [("batch", "batch"), ("?", "x.0"), (-1, "x.0")])
def test_symbolic_sizes(run_import, batch, name):
    result, _ = run_import(network(batch))
    assert result.exit_code == 2 and f"--dim {name}=N" in result.stderr
    _, cases = run_import(network(batch), "--dim", f"{name}=3")
    assert [case.problem.outputs["y"].shape for case in cases] == [(3, 4, 5, 6)] * 3 + [(12, 30)]


@pytest.mark.parametrize(("dim", "cause"), [("bach=1", "did you mean 'batch'?"), ("batch", "as batch=1")])
def test_a_bad_dim(run_import, dim, cause):
    result, _ = run_import(network("batch"), "--dim", dim)
    assert result.exit_code == 2 and cause in result.stderr


@pytest.mark.parametrize(
    ("node", "reason"),
    [
        (helper.make_node("MatMul", ["x", "x"], ["z"]), "constant matrix"),
        (helper.make_node("Conv", ["x"], ["z"]), "lacks an input"),
        (helper.make_node("Conv", ["x", "w"], ["z"], pads=[1, 1, 1]), "pads has 3 values, not 4"),
        (helper.make_node("Sum", ["x", "x", "x"], ["z"]), "3 inputs"),
        (helper.make_node("Mod", ["x", "x"], ["z"], fmod=1), "fmod"),
        (
            helper.make_node("MaxPool", ["x"], ["z", "i"], storage_order=1, kernel_shape=[3, 2]),
            "column-major",
        ),
        (helper.make_node("ReduceMean", ["x"], ["z"]), "spatial axes"),
        (helper.make_node("Conv", ["x", "w"], ["z"], group=3), "groups do not divide"),
        (helper.make_node("Conv", ["x", "w"], ["z"], domain="vendor"), "domain vendor"),
    ],
    ids=lambda value: getattr(value, "op_type", ""),
)
def test_nodes_that_are_left_out(run_import, node, reason):
    model = network()
    model.graph.node.append(node)
    model.opset_import.append(helper.make_opsetid("vendor", 1))
    result, cases = run_import(model, "--verbose")
    assert len(cases) == 4
    assert reason in result.stdout.partition(f"left out node {node.op_type}-7")[2]


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"not a model",
        onnx.parser.parse_model("g (float x) => (y) { y = Relu(x) }").SerializeToString()[:20],
    ],
)
def test_a_file_that_is_no_model(command, tmp_path, content):
    (tmp_path / "net.onnx").write_bytes(content)
    result = command("import", tmp_path / "net.onnx", "-o", tmp_path / "out.yaml")
    assert result.exit_code == 2 and "net.onnx: " in result.stderr
    assert not (tmp_path / "out.yaml").exists()

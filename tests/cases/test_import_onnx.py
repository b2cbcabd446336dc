import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

from vkrun.cases.data import generator, materialize
from vkrun.cases.load import load_cases
from vkrun.numerics.reference import compute

RANDOM = np.random.default_rng(0)


def reals(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def model_of(nodes, inputs, constants, outputs=("y",)):
    graph = helper.make_graph(
        nodes,
        "graph",
        [helper.make_tensor_value_info(name, kind, shape) for name, (kind, shape) in inputs.items()],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=9)


def network(batch=1):
    nodes = [
        helper.make_node("Conv", ["x", "w"], ["c1"], "/first/Conv", pads=[1] * 4),
        helper.make_node("Relu", ["c1"], ["r"], "rectifier"),
        helper.make_node("Identity", ["w"], ["shared"]),
        helper.make_node("Conv", ["r", "shared"], ["c2"], "again", pads=[1] * 4, strides=[1, 1]),
        helper.make_node("Add", ["c2", "x"], ["sum"], "twin"),
        helper.make_node("Reshape", ["sum", "shape"], ["rows"]),
        helper.make_node("Mul", ["rows", "rows"], ["y"], "twin"),
    ]
    constants = {"w": reals(4, 4, 3, 3), "shape": np.array([-1, 30])}
    return model_of(nodes, {"x": (TensorProto.FLOAT, [batch, 4, 5, 6])}, constants)


@pytest.fixture
def run_import(command, tmp_path):
    def run(model, *flags, **saving):
        onnx.save(model, tmp_path / "net.onnx", **saving)
        out = tmp_path / "out" / "$cases.yaml"
        result = command("import", tmp_path / "net.onnx", "-o", out, *flags)
        return result, load_cases([out]) if result.exit_code == 0 else []

    return run


X, WHOLE = reals(2, 4, 9, 8), RANDOM.integers(-9, 9, (2, 4, 3, 3), np.int32)
POOL = {"kernel_shape": [3, 2]}
LAYERS = [
    ("Conv", [X, reals(6, 2, 3, 2), reals(6)], {"group": 2, "strides": [2, 1], "pads": [0, 1, 2, 3]}),
    ("Conv", [X, reals(3, 4, 2, 2)], {"dilations": [1, 3], "pads": [1, 2, 1, 2]}),
    ("Conv", [X, reals(3, 4, 2, 3)], {"auto_pad": "SAME_UPPER", "strides": [2, 2]}),
    ("Conv", [X, reals(3, 4, 2, 3)], {"auto_pad": "SAME_LOWER", "strides": [2, 2]}),
    ("Conv", [reals(1, 2, 9), reals(3, 2, 4)], {"auto_pad": "VALID"}),
    ("Conv", [reals(1, 2, 4, 5, 6), reals(3, 2, 1, 2, 3)], {"pads": [1, 0, 0, 0, 0, 2]}),
    ("MaxPool", [X], POOL),
    ("MaxPool", [X], POOL | {"strides": [2, 3], "ceil_mode": 1, "dilations": [2, 1], "pads": [1, 0, 0, 1]}),
    ("MaxPool+indices", [X], POOL | {"strides": [2, 2]}),
    ("AveragePool", [X], POOL | {"pads": [1, 1, 1, 1]}),
    ("AveragePool", [X], POOL | {"pads": [1, 1, 1, 1], "count_include_pad": 1}),
    ("GlobalAveragePool", [X], {}),
    ("GlobalMaxPool", [X], {}),
    ("ReduceMean", [X, np.array([-1, -2])], {}),
    *[(kind, [X, reals(4, 1, 1)], {}) for kind in ("Add", "Sum", "Sub", "Mul", "Div", "Max", "Min", "PRelu")],
    ("Pow", [abs(X), reals()], {}),
    *[(kind, [WHOLE, np.int32([2, -3, 4])], {}) for kind in ("Div", "Mod", "Equal", "Greater", "Less")],
    *[(kind, [WHOLE, np.int32([2, -3, 4])], {}) for kind in ("GreaterOrEqual", "LessOrEqual")],
    *[(kind, [WHOLE > 0, WHOLE[0] > 2], {}) for kind in ("And", "Or", "Xor")],
]


@pytest.mark.parametrize(("kind", "arrays", "attributes"), LAYERS, ids=[layer[0] for layer in LAYERS])
def test_a_case_means_what_onnx_runtime_computes(run_import, kind, arrays, attributes):
    kind, *more = kind.split("+")
    first, constants = arrays[0], {f"c{n}": array for n, array in enumerate(arrays[1:])}
    node = helper.make_node(kind, ["x", *constants], ["y", *more], **attributes)
    given = {"x": (helper.np_dtype_to_tensor_dtype(first.dtype), first.shape)}
    model = model_of([node], given, constants, node.output)
    wanted = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": first})

    _, (case,) = run_import(model, "--weights")
    rng = generator(0, "", "")
    inputs = {name: first if s.generated else materialize(s, rng) for name, s in case.inputs.items()}
    assert sum(source.generated for source in case.inputs.values()) == 1
    outputs = compute(case.problem, inputs)
    for name, theirs in zip(["y", *more], wanted, strict=True):
        assert outputs[name].shape == theirs.shape
        np.testing.assert_allclose(outputs[name], theirs, rtol=1e-4, atol=1e-5)


def test_each_distinct_layer_once_and_each_other_node_listed(run_import, tmp_path):
    result, cases = run_import(network())
    assert [case.id for case in cases] == ["net.first.Conv", "net.twin", "net.twin-2"]
    assert cases[-1].inputs["a"].spec.shape == (4, 30)
    assert "left out rectifier (Relu): not a conv" in result.stdout
    assert "left out node 5 (Reshape)" in result.stdout
    assert "cases: 3, repeated layers: 1, left out: 3" in result.stdout
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["$cases.yaml"]


def test_weights_and_shapes_stored_beside_the_model(run_import):
    model = network()
    weights = numpy_helper.to_array(model.graph.initializer[0])
    _, cases = run_import(model, "--weights", save_as_external_data=True, size_threshold=0, location="data")
    np.testing.assert_array_equal(materialize(cases[0].inputs["w"], generator(0, "", "")), weights)
    assert len(cases) == 3


@pytest.mark.parametrize(("batch", "name"), [("batch", "batch"), (None, "x.0"), (-1, "x.0")])
def test_symbolic_sizes(run_import, batch, name):
    result, _ = run_import(network(batch))
    assert result.exit_code == 2 and f"--dim {name}=N" in result.stderr
    _, cases = run_import(network(batch), "--dim", f"{name}=3")
    assert [case.problem.outputs["y"].shape for case in cases] == [(3, 4, 5, 6), (3, 4, 5, 6), (12, 30)]


@pytest.mark.parametrize(("dim", "cause"), [("bach=1", "did you mean 'batch'?"), ("batch", "as batch=1")])
def test_a_bad_dim(run_import, dim, cause):
    result, _ = run_import(network("batch"), "--dim", dim)
    assert result.exit_code == 2 and cause in result.stderr


@pytest.mark.parametrize(
    ("node", "reason"),
    [
        (helper.make_node("Add", ["shape", "shape"], ["z"]), "not int64"),
        (helper.make_node("Sum", ["x", "x", "x"], ["z"]), "3 inputs"),
        (helper.make_node("Mod", ["x", "x"], ["z"], fmod=1), "fmod"),
        (helper.make_node("MaxPool", ["x"], ["z", "i"], storage_order=1, **POOL), "column-major"),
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
    result, cases = run_import(model)
    assert len(cases) == 3
    assert reason in result.stdout.partition("left out node 7")[2]


@pytest.mark.parametrize("content", [b"", b"not a model", network().SerializeToString()[:200]])
def test_a_file_that_is_no_model(command, tmp_path, content):
    (tmp_path / "net.onnx").write_bytes(content)
    result = command("import", tmp_path / "net.onnx", "-o", tmp_path / "out.yaml")
    assert result.exit_code == 2 and "net.onnx: " in result.stderr
    assert not (tmp_path / "out.yaml").exists()

"""Each case means what its node means."""

from unittest import mock

import numpy as np
import onnxruntime
import pytest
from onnx import helper, numpy_helper
from onnx.backend.test.case.node import convtranspose, maxunpool

import vkrun
from vkrun.frontends.cases.data import generator, materialize
from vkrun.ops.reference import compute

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


X, WHOLE = reals(2, 4, 9, 8), RANDOM.integers(-9, 9, (2, 4, 3, 3), np.int32)
POOL = {"kernel_shape": [3, 2]}
LAYERS = [
    ("Conv", [X, reals(6, 2, 3, 2), reals(6)], {"group": 2, "strides": [2, 1], "pads": [0, 1, 2, 3]}),
    ("Conv", [X, reals(3, 4, 2, 2)], {"dilations": [1, 3], "pads": [1, 2, 1, 2]}),
    ("Conv", [X, reals(3, 4, 2, 3)], {"auto_pad": "SAME_UPPER", "strides": [2, 2]}),
    ("Conv", [X, reals(3, 4, 2, 3)], {"auto_pad": "SAME_LOWER", "strides": [2, 2]}),
    ("Conv", [reals(1, 2, 9), reals(3, 2, 4)], {"auto_pad": "VALID"}),
    ("Conv", [reals(1, 2, 4, 5, 6), reals(3, 2, 1, 2, 3)], {"pads": [1, 0, 0, 0, 0, 2]}),
    (
        "ConvTranspose",
        [X, reals(4, 3, 3, 2), reals(6)],
        {"group": 2, "strides": [2, 3], "pads": [0, 1, 2, 0]},
    ),
    (
        "ConvTranspose",
        [X, reals(4, 2, 3, 3)],
        {"strides": [3, 2], "output_padding": [2, 1], "dilations": [1, 2]},
    ),
    ("ConvTranspose", [X, reals(4, 2, 3, 1)], {"strides": [2, 2], "auto_pad": "SAME_UPPER"}),
    ("ConvTranspose", [X, reals(4, 2, 3, 4)], {"strides": [2, 1], "auto_pad": "SAME_LOWER"}),
    ("ConvTranspose", [X, reals(4, 2, 3, 3)], {"strides": [2, 2], "output_shape": [16, 18]}),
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


def assert_means_the_same(case, model, x):
    """The case, with the model's weights, computes what ONNX Runtime does."""
    wanted = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x})
    assert sum(source.generated for source in case.inputs.values()) == 1
    inputs = {
        name: x.reshape(source.spec.shape) if source.generated else materialize(source, generator(0, "", ""))
        for name, source in case.inputs.items()
    }
    outputs = compute(case.problem, inputs)
    for name, theirs in zip(case.problem.outputs, wanted, strict=True):
        assert outputs[name].shape == theirs.shape or model.graph.node[0].op_type in ("Gemm", "MatMul")
        np.testing.assert_allclose(outputs[name].reshape(theirs.shape), theirs, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(("kind", "arrays", "attributes"), LAYERS, ids=[layer[0] for layer in LAYERS])
def test_a_case_means_what_onnx_runtime_computes(run_import, kind, arrays, attributes):
    kind, *more = kind.split("+")
    first, constants = arrays[0], {f"c{n}": array for n, array in enumerate(arrays[1:])}
    node = helper.make_node(kind, ["x", *constants], ["y", *more], **attributes)
    given = {"x": (helper.np_dtype_to_tensor_dtype(first.dtype), first.shape)}
    model = model_of([node], given, constants, node.output)
    _, (case,) = run_import(model, "--weights")
    assert_means_the_same(case, model, first)


def stored_tests(module, exporter):
    """ONNX's own tests of an operator. It makes their files by calling `expect`."""
    found = []

    def expect(node, inputs, outputs, name):
        if inputs[0].ndim <= 5:
            found.append(pytest.param(node, inputs, outputs[0], id=name))

    with mock.patch.object(module, "expect", expect):
        for name in filter(lambda name: name.startswith("export"), vars(exporter)):
            getattr(exporter, name)()
    return found


@pytest.mark.parametrize(
    ("node", "arrays", "wanted"),
    stored_tests(convtranspose, convtranspose.ConvTranspose) + stored_tests(maxunpool, maxunpool.MaxUnpool),
)
def test_onnxs_stored_tests_pass_on_the_device(run_import, node, arrays, wanted):
    model = model_of([node], {}, dict(zip(node.input, arrays, strict=True)), node.output)
    _, (case,) = run_import(model, "--weights")
    inputs = {name: materialize(source, generator(0, "", "")) for name, source in case.inputs.items()}
    np.testing.assert_array_equal(getattr(vkrun, case.op)(**inputs, **case.attrs), wanted, strict=True)


SIXTH = "HardSigmoid<alpha = 0.16666667>(c)"
GELU = "d = Div(c, root) e = Erf(d) a = Add(e, one)"
ACTIVATIONS = [
    ("y = Relu(c)", "relu"),
    ("y = Clip(c, zero)", "relu"),
    ("y = Clip(c, zero, six)", "relu6"),
    ('y = Clip(c, "", half)', {"name": "clip", "max": 0.5}),
    ("y = LeakyRelu<alpha = 0.1>(c)", {"name": "leaky_relu", "slope": 0.1}),
    ("y = Elu(c)", "elu"),
    ("y = Tanh(c)", "tanh"),
    ("y = Sigmoid(c)", "sigmoid"),
    ("s = Sigmoid(c) y = Mul(c, s)", "silu"),
    ("s = Sigmoid(c) y = Mul(s, c)", "silu"),
    ("y = HardSigmoid(c)", {"name": "hardsigmoid", "slope": 0.2, "offset": 0.5}),
    (f"y = {SIXTH}", "hardsigmoid"),
    ("y = HardSwish(c)", "hardswish"),
    (f"s = {SIXTH} y = Mul(c, s)", "hardswish"),
    ("a = Add(c, three) r = Clip(a, zero, six) m = Mul(c, r) y = Div(m, six)", "hardswish"),
    ("y = Gelu(c)", "gelu"),
    (f"{GELU} m = Mul(c, a) y = Mul(m, half)", "gelu"),
    (f"{GELU} m = Mul(half, a) y = Mul(c, m)", "gelu"),
    ("y = PRelu(c, slopes)", "prelu"),
]


@pytest.mark.parametrize(("nodes", "activation"), ACTIVATIONS)
def test_the_activation_after_a_conv_is_fused(run_import, parsed, nodes, activation):
    model = parsed(f"c = Conv(x, w) {nodes}", slopes=reals(3, 1, 1))
    result, (case,) = run_import(model, "--weights")
    assert case.attrs["activation"] == activation and "left out: 0" in result.stdout
    assert_means_the_same(case, model, X)


@pytest.mark.parametrize(
    ("nodes", "outputs", "flags"),
    [
        ("y = Relu(c)", "y", ["--no-fuse"]),
        ("y = Relu(c)", "yc", []),
        ("r = Relu(c) y = Add(r, c)", "y", []),
        ("s = Sigmoid(c) y = Mul(c, s)", "ys", []),
        ("s = HardSigmoid(c) y = Mul(c, s)", "y", []),
        ('y = Gelu<approximate = "tanh">(c)', "y", []),
        ("y = Elu<alpha = 1.0002>(c)", "y", []),
        ("m = ReduceMax<keepdims = 0>(x) y = Clip(c, zero, m)", "y", []),
        ("y = Clip(c, six, zero)", "y", []),
        ("y = PRelu(c, slopes)", "y", []),
    ],
)
def test_what_is_no_activation_of_the_conv_alone(run_import, parsed, nodes, outputs, flags):
    _, cases = run_import(parsed(f"c = Conv(x, w) {nodes}", outputs=outputs, slopes=reals(7)), *flags)
    assert cases[0].op == "conv" and "activation" not in cases[0].attrs


@pytest.mark.parametrize(
    ("nodes", "x", "constants"),
    [
        ("c = Gemm<transB = 1>(x, m, b) y = Relu(c)", (2, 5), {"m": reals(3, 5), "b": reals(3)}),
        ("y = Gemm<alpha = 2.0, beta = 0.5>(x, m, b)", (2, 5), {"m": reals(5, 3), "b": reals(1)}),
        ("c = MatMul(x, m) y = PRelu(c, b)", (2, 7, 5), {"m": reals(5, 3), "b": reals(3)}),
        ("y = MatMul(x, m)", (2, 5), {"m": reals(5)}),
        ("y = MatMul(m, x)", (2, 5, 7), {"m": reals(3, 5)}),
    ],
)
def test_a_product_with_constant_weights_is_a_1x1_conv(run_import, parsed, nodes, x, constants):
    model = parsed(nodes, x=f"float{list(x)}", **constants)
    _, (case,) = run_import(model, "--weights")
    assert (case.op, case.problem.window.taps) == ("conv", 1)
    assert_means_the_same(case, model, reals(*x))


def test_weights_that_are_computed_from_constants(run_import, parsed):
    model = parsed("m = Mul(big, half) y = Conv(x, m)", big=reals(2100, 4, 4, 2))
    assert [case.op for case in run_import(model)[1]] == ["conv"]
    assert_means_the_same(run_import(model, "--weights")[1][0], model, X)


@pytest.mark.parametrize(
    ("opset", "nodes", "shape"),
    [
        (6, "y = PRelu(x, b)", (4, 1, 1)),
        (9, "y = PRelu(x, b)", (4,)),
        (6, "y = Mul<broadcast = 1, axis = 1>(x, b)", (4, 1, 1)),
    ],
)
def test_old_broadcasts_run_along_the_channels(run_import, parsed, opset, nodes, shape):
    _, (case,) = run_import(parsed(nodes, opset, "float[1, 4, 4, 4]", b=reals(4)), "--weights")
    assert case.inputs["b"].spec.shape == shape


def test_bfloat16_weights(run_import, parsed):
    w = reals(3, 4, 2, 2).astype("bfloat16")
    _, (case,) = run_import(parsed("y = Conv(x, w)", 22, "bfloat16[1, 4, 3, 3]", w=w), "--weights")
    np.testing.assert_array_equal(materialize(case.inputs["w"], generator(0, "", "")), w, strict=True)


QUANTIZED = {
    "w8": np.ones((3, 4, 2, 2), np.int8),
    "b32": np.ones(3, np.int32),
    "u": np.uint8(9),
    "i": np.int8(0),
}
QDQ = "q = QuantizeLinear(x, half, u) d = DequantizeLinear(q, half, u) v = DequantizeLinear(w8, half)"


@pytest.mark.parametrize(
    ("nodes", "wanted"),
    [
        (f"{QDQ} b = DequantizeLinear(b32, half) y = Conv(d, v, b)", ["int8", "int8", "int32"]),
        (
            f"{QDQ} c = QLinearConv(q, half, u, w8, half, i, half, u, b32) y = Cast<to = 1>(c)",
            ["int8", "int8", "int32"],
        ),
        (f"{QDQ} c = ConvInteger(q, w8, u) y = Cast<to = 1>(c)", ["int8", "int8"]),
        (f"{QDQ} y = Conv(x, v)", ["float32", "float32"]),
        (f"{QDQ} a = Add(d, d) y = MaxPool<kernel_shape = [2, 2]>(d)", ["uint8"]),
    ],
)
def test_a_quantized_model_says_so(run_import, parsed, nodes, wanted):
    result, (case,) = run_import(parsed(nodes, **QUANTIZED), "--weights")
    assert [source.spec.dtype for source in case.inputs.values()] == wanted
    assert "the model is quantized" in result.stdout and "the model is quantized" in case.file.read_text()

"""The references and the kernels mean what PyTorch and NumPy mean."""

import numpy as np
import pytest
import torch
from torch.nn import functional as F

import vkrun
from vkrun.ir.plan import Spec
from vkrun.ops.elementwise.steps import STEPS
from vkrun.ops.reference import compute
from vkrun.ops.registry import make_problem

RNG = np.random.default_rng(0)


def normal(*shape):
    return RNG.standard_normal(shape, np.float32)


def reference(op, attrs, **inputs):
    return compute(make_problem(op, {name: Spec.of(each) for name, each in inputs.items()}, attrs), inputs)


def check(op, attrs, theirs, **inputs):
    """`theirs` takes the inputs in order, as PyTorch's tensors of float64."""
    tensors = (
        torch.from_numpy(each.astype(float) if each.dtype == np.float32 else each) for each in inputs.values()
    )
    wanted = np.asarray(theirs(*tensors))
    got = reference(op, attrs, **inputs)["y"]
    assert got.shape == wanted.shape
    np.testing.assert_allclose(got, wanted, rtol=1e-6, atol=1e-6)


X = normal(2, 8, 6, 4)
FUNCTIONS = [name for name, step in STEPS.items() if step.operands == 1 and "float32" in step.types]
RENAMED = {
    "gelu_tanh": lambda x: F.gelu(x, approximate="tanh"),
    "clip": lambda x: x,
    "cast": lambda x: x.half(),
}


@pytest.mark.parametrize("op", FUNCTIONS)
def test_functions(op):
    theirs = RENAMED.get(op) or getattr(torch, op, None) or getattr(F, op)
    attrs = {"to": "float16"} if op == "cast" else {}
    x = np.concatenate([3 * X.ravel(), np.float32([0.5, -2.5, 0])])
    check(op, attrs, (lambda x: theirs(x).double()), x=x.astype("float16").astype("float32"))


@pytest.mark.parametrize(
    ("op", "attrs", "theirs"),
    [
        ("clip", {"min": 1, "max": -1}, lambda x: x.clamp(1, -1)),
        ("celu", {"alpha": 0.5}, lambda x: F.celu(x, 0.5)),
        ("transpose", {"axes": [2, 0, -1, 1]}, lambda x: x.permute(2, 0, 3, 1)),
        ("transpose", {}, lambda x: x.numpy().T),
        (
            "slice",
            {"starts": [-2, 1], "stops": [-99, None], "steps": [-3, 2], "axes": [1, -1]},
            lambda x: x.numpy()[:, -2:-99:-3, :, 1::2],
        ),
        ("expand", {"shape": [3, 1, 1, 1, 4]}, lambda x: x.expand(3, 2, 8, 6, 4)),
        ("pad", {"pads": [0, 0, [-1, 2], [1, -2]], "value": 7}, lambda x: F.pad(x, (1, -2, -1, 2), value=7)),
        *[
            (
                "pad",
                {"pads": [1, 0, [13, 2], [1, 9]], "mode": mode},
                lambda x, mode=mode: np.pad(x, [(1, 1), (0, 0), (13, 2), (1, 9)], mode),
            )
            for mode in ("edge", "reflect", "wrap")
        ],
        ("pixel_shuffle", {"factor": 2, "layout": "nchw"}, lambda x: F.pixel_shuffle(x, 2)),
        ("pixel_unshuffle", {"factor": 2}, lambda x: F.pixel_unshuffle(x.movedim(3, 1), 2).movedim(1, 3)),
        (
            "pixel_shuffle",
            {"factor": 2, "order": "dcr"},
            lambda x: x.reshape(2, 8, 6, 2, 2).transpose(2, 3).reshape(2, 16, 12, 1),
        ),
        (
            "pixel_shuffle",
            {"factor": 2, "order": "dcr", "layout": "nchw"},
            lambda x: x.reshape(2, 2, 2, 2, 6, 4).permute(0, 3, 4, 1, 5, 2).reshape(2, 2, 12, 8),
        ),
        (
            "resize",
            {"size": [4, 9], "layout": "nchw", "coordinates": "asymmetric", "rounding": "floor"},
            lambda x: F.interpolate(x, (4, 9)),
        ),
        (
            "resize",
            {"size": [4, 9], "layout": "nchw", "rounding": "round_prefer_ceil"},
            lambda x: F.interpolate(x, (4, 9), mode="nearest-exact"),
        ),
        (
            "resize",
            {"scale": [0.6, 2.7], "layout": "nchw", "mode": "linear"},
            lambda x: F.interpolate(x, scale_factor=(0.6, 2.7), mode="bilinear"),
        ),
        (
            "resize",
            {"size": [11, 3], "mode": "linear", "coordinates": "align_corners"},
            lambda x: F.interpolate(x.movedim(3, 1), (11, 3), mode="bilinear", align_corners=True).movedim(
                1, 3
            ),
        ),
        ("sum", {"axes": [0, 2]}, lambda x: x.sum((0, 2))),
        ("mean", {"axes": -1, "keepdims": True}, lambda x: x.mean(-1, keepdim=True)),
        ("prod", {"axes": 1}, lambda x: x.prod(1)),
        ("max", {}, torch.max),
        ("min", {"axes": []}, lambda x: x),
        ("argmax", {}, torch.argmax),
        ("argmin", {"axis": 1, "last": True}, lambda x: x.argmin(1)),
        ("softmax", {"axis": 1}, lambda x: x.softmax(1)),
        ("log_softmax", {}, lambda x: x.log_softmax(-1)),
    ],
)
def test_ops_of_one_input(op, attrs, theirs):
    check(op, attrs, theirs, x=X)


def test_ops_that_join_split_and_select():
    indices = np.int64([[5, -1], [0, -6]])
    check("gather", {"axis": 2}, lambda x, at: x[:, :, at], x=X, indices=indices)
    parts = {f"x{number}": normal(2, number % 3) for number in range(12)}
    check("concat", {"axis": -1}, lambda *parts: torch.cat(parts, 1), **parts)
    check(
        "where", {}, lambda a, b, condition: torch.where(condition, a, b), a=X, b=X[0, 0], condition=X[:1] > 0
    )
    for got, wanted in zip(
        reference("split", {"sizes": [1, 5], "axis": 2}, x=X).values(), np.split(X, [1], 2), strict=True
    ):
        np.testing.assert_array_equal(got, wanted)


def test_norms():
    affine, planes = {"scale": normal(8), "bias": normal(8)}, {"scale": normal(6, 4), "bias": normal(6, 4)}
    check("layer_norm", {"axes": [2, 3]}, lambda x, *rest: F.layer_norm(x, (6, 4), *rest), x=X, **planes)
    check(
        "layer_norm",
        {"axes": 1},
        lambda x, *rest: F.layer_norm(x.movedim(1, 3), (8,), *rest).movedim(3, 1),
        x=X,
        **affine,
    )
    check(
        "rms_norm", {"epsilon": 0.5}, lambda x, scale: F.rms_norm(x, (4,), scale, 0.5), x=X, scale=normal(4)
    )
    check(
        "group_norm",
        {"groups": 2, "layout": "nchw"},
        lambda x, *rest: F.group_norm(x, 2, *rest),
        x=X,
        **affine,
    )
    last = X.reshape(2, 6, 4, 8)
    check(
        "group_norm",
        {"groups": 4},
        lambda x, *rest: F.group_norm(x.movedim(3, 1), 4, *rest).movedim(1, 3),
        x=last,
        **affine,
    )
    check(
        "instance_norm",
        {"layout": "nchw"},
        lambda x, *rest: F.instance_norm(x, None, None, *rest),
        x=X,
        **affine,
    )


@pytest.mark.parametrize(
    ("a", "b"),
    [((5,), (5,)), ((3, 5), (5,)), ((5,), (2, 5, 4)), ((2, 3, 5), (5, 4)), ((2, 1, 3, 5), (6, 5, 4))],
)
def test_matmul_broadcasts(a, b):
    check("matmul", {}, torch.matmul, a=normal(*a), b=normal(*b))


def test_matmul_with_everything():
    attrs = {"transpose_a": True, "transpose_b": True, "activation": "relu"}
    inputs = {"a": normal(2, 5, 3), "b": normal(2, 4, 5), "bias": normal(4), "residual": normal(2, 3, 4)}
    check("matmul", attrs, lambda a, b, bias, residual: (a.mT @ b.mT + bias + residual).relu(), **inputs)


def test_attention():
    attend, inputs = (
        F.scaled_dot_product_attention,
        {"q": normal(2, 4, 3, 8), "k": normal(2, 2, 5, 8), "v": normal(2, 2, 5, 6)},
    )
    check(
        "attention", {"causal": True}, lambda *each: attend(*each, is_causal=True, enable_gqa=True), **inputs
    )
    for mask in (normal(4, 3, 5), normal(2, 1, 1, 5) > -0.5, np.array([[True], [False], [True]])):
        check(
            "attention",
            {"scale": 0.5},
            lambda *each: attend(*each, scale=0.5, enable_gqa=True),
            **inputs,
            mask=mask,
        )
    check(
        "attention", {}, lambda q: attend(*q.permute(2, 0, 3, 1, 4)).transpose(1, 2), q=normal(2, 5, 3, 4, 8)
    )


def test_expand_depthwise():
    def theirs(x, w1, w2, bias1, bias2):
        hidden = F.relu6(F.linear(x, w1, bias1)).permute(0, 3, 1, 2)
        return F.silu(F.conv2d(hidden, w2[:, None], bias2, (2, 1), (1, 0), groups=6)).permute(0, 2, 3, 1)

    shapes = {"x": (2, 5, 7, 4), "w1": (6, 4), "w2": (6, 3, 2), "bias1": (6,), "bias2": (6,)}
    attrs = {"stride": [2, 1], "padding": [1, 0], "activation1": "relu6", "activation2": "silu"}
    check("expand_depthwise", attrs, theirs, **{name: normal(*shape) for name, shape in shapes.items()})


def test_excite():
    def theirs(x, pooled, w1, w2, bias1, bias2):
        return x * F.hardsigmoid(F.linear(F.silu(F.linear(pooled, w1, bias1)), w2.T, bias2))[:, None]

    shapes = {"x": (2, 5, 6), "pooled": (2, 6), "w1": (3, 6), "w2": (3, 6), "bias1": (3,), "bias2": (6,)}
    attrs = {"activation": "silu", "gate": "hardsigmoid"}
    check("excite", attrs, theirs, **{name: normal(*shape) for name, shape in shapes.items()})


@pytest.mark.parametrize("kernel", ["teams", "naive"])
@pytest.mark.parametrize("length", [4, 9000])
def test_a_log_probability_near_zero_keeps_its_digits(kernel, length):
    x = np.full(length, -30, np.float32)
    x[-2] = 0
    got = vkrun.log_softmax(x, kernel=kernel)[-2]
    assert got == pytest.approx(-(length - 1) * np.exp(-30), rel=1e-4, abs=0)


def test_concat_takes_more_parts_than_the_op_has_inputs():
    parts = list(normal(130, 1, 8).astype("float16"))
    np.testing.assert_array_equal(vkrun.concat(parts, 1), np.concatenate(parts, 1))


def test_one_index_far_outside_reads_nothing():
    """Its address is the same in all invocations, which lavapipe loads from even in a branch not taken."""
    with vkrun.Device() as device:
        x, index = device.tensor(normal(5)), device.tensor(np.int32([400_000_000]))
        assert vkrun.jit(lambda x, index: vkrun.gather(x, index))(x, index).tolist() == [0]

"""What the passes make of small models. Each result is also held against ONNX Runtime."""

import math
import random

import numpy as np
import pytest

X = np.random.default_rng(1).standard_normal((2, 4, 6, 5), np.float32)
CONV = "c = Conv<pads = [1, 1, 1, 1]>(x, w, b) "
CONSTANTS = {
    **{
        "w": (4, 4, 3, 3),
        "b": (4,),
        "each": (4, 1, 1),
        "row": (5,),
        "m": (5, 5),
        "variance": [1.0, 2.0, 3.0, 0.5],
    },
    **{"zero": 0.0, "half": 0.5, "one": 1.0, "two": 2.0, "three": 3.0, "six": 6.0, "root": math.sqrt(2)},
    **{"epsilon": 1e-3, "last": [-1], "pads": [0, 0, 0, 1, 0, 0, 2, 1], "flat": [2, 4, 30], "big": 300.0},
    **{"wide": (4, 8, 1, 1), "tiles": (3, 4, 3, 1), "qkv": (5, 12), "token": (2, 4, 1, 5), "places": (7, 5)},
    **{"heads": [8, 6, 1, 5], "thirds": [8, 6, 2, 6], "grouped": [2, 2, 2, 6, 5], "whole": [2, 4, 6, 5]},
    **{"windows": [1, 2, 4, 6, 6], "scores": [2, 4, 6, 6], "masks": (2, 1, 6, 6), "least": -3e38},
    **{
        "pair": [2, 3],
        "third": [2],
        "odd": [3, 1],
        "down": (3, 4, 1, 1),
        "up": (4, 3, 1, 1),
        "fewer": (3, 4),
    },
}
ONE_CONV = ["transpose", "conv", "transpose"]
SQUEEZED = CONV + "p = GlobalAveragePool(c) "
EXCITED = "r = Relu(s) e = Conv(r, up, b) g = Sigmoid(e) y = Mul(c, g)"
LAYER_NORM = """m0 = ReduceMean(x, last) d = Sub(x, m0) q = Pow(d, two) v = ReduceMean(q, last)
    e = Add(v, epsilon) r = Sqrt(e) n = Div(d, r) s = Mul(n, row) y = Add(s, row)"""
SCORES = "t = Transpose<perm = [0, 1, 3, 2]>(x) s = MatMul(x, t) h = Div(s, three) "
HEADS = """qh = Transpose<perm = [0, 2, 1, 3]>(q) kh = Transpose<perm = [0, 2, 3, 1]>(k)
    vh = Transpose<perm = [0, 2, 1, 3]>(v) s = MatMul(qh, kh) p = Softmax(s) o = MatMul(p, vh)
    y = Transpose<perm = [0, 2, 1, 3]>(o)"""

CASES = {
    "batch norm, residual and activation": (
        CONV + "n = BatchNormalization(c, b, b, b, variance) s = Add(x, n) y = Relu(s)",
        ONE_CONV,
    ),
    "grouped transposed conv": (
        "c = ConvTranspose<group = 2>(x, w) n = Mul(c, big) y = Sub(n, half)",
        ["transpose", "conv_transpose", "transpose"],
    ),
    "silu": (CONV + "s = Sigmoid(c) y = Mul(s, c)", ONE_CONV),
    "gelu": (CONV + "d = Div(c, root) e = Erf(d) a = Add(e, one) p = Mul(c, a) y = Mul(p, half)", ONE_CONV),
    "nearly gelu": (
        CONV + "d = Div(c, two) e = Erf(d) a = Add(e, one) p = Mul(c, a) y = Mul(p, half)",
        ["transpose", "conv", "elementwise", "transpose"],
    ),
    "hard swish": (CONV + "a = Add(c, three) r = Clip(a, zero, six) p = Mul(c, r) y = Div(p, six)", ONE_CONV),
    "squeeze and excite": (
        SQUEEZED + "s = Conv(p, down) " + EXCITED,
        [*ONE_CONV[:2], "avg_pool", "excite", "transpose"],
    ),
    "squeeze and excite by linear layers": (
        SQUEEZED
        + """f = Flatten(p) s = Gemm<transB = 1>(f, fewer) r = Relu(s) e = MatMul(r, fewer) a = Add(e, b)
        g = HardSigmoid(a) u = Unsqueeze(g, pair) y = Mul(u, c)""",
        [*ONE_CONV[:2], "avg_pool", "excite", "transpose"],
    ),
    "a conv that sees only its padding squeezes nothing": (
        SQUEEZED + "s = Conv<pads = [1, 1, 0, 0], strides = [2, 2]>(p, down) " + EXCITED,
        [*ONE_CONV[:2], "avg_pool", "conv", "conv", "elementwise", "transpose"],
    ),
    "prelu": (CONV + "y = PRelu(c, each)", ONE_CONV),
    "padding": ("p = Pad(x, pads) y = Conv(p, w)", ONE_CONV),
    "a constant along the width is no bias": (
        CONV + "y = Add(c, row)",
        ["transpose", "conv", "elementwise", "transpose"],
    ),
    "a scale after the activation": (
        CONV + "r = Tanh(c) y = Mul(r, each)",
        ["transpose", "conv", "elementwise", "transpose"],
    ),
    "channels last all the way": (
        CONV
        + """p = MaxPool<kernel_shape = [1, 1]>(c) g = GlobalAveragePool(p)
        s = Sigmoid(g) e = Mul(p, s) j = Concat<axis = 1>(e, c) l, r = Split<axis = 1, num_outputs = 2>(j)
        d = Conv(l, w) y = Softmax<axis = 1>(d)""",
        [
            "transpose",
            "conv",
            "max_pool",
            "avg_pool",
            "elementwise",
            "concat",
            "slice",
            "conv",
            "softmax",
            "transpose",
        ],
    ),
    "pixels become tokens": (
        CONV + "f = Reshape(c, flat) y = Transpose<perm = [0, 2, 1]>(f)",
        ["transpose", "conv"],
    ),
    "linear layer": ("p = MatMul(x, m) a = Add(row, p) s = Mul(a, row) y = Add(s, x)", ["matmul"]),
    "layer norm": (LAYER_NORM, ["layer_norm"]),
    "rms norm": (
        "q = Mul(x, x) v = ReduceMean(q, last) e = Add(v, epsilon) r = Sqrt(e) i = Div(one, r) y = Mul(x, i)",
        ["rms_norm"],
    ),
    "attention": (SCORES + "p = Softmax(h) y = MatMul(p, x)", ["attention"]),
    "a softmax over the queries": (
        SCORES + "p = Softmax<axis = 2>(h) y = MatMul(p, x)",
        ["matmul", "elementwise", "softmax", "matmul"],
    ),
    "a mask that is chosen": (
        SCORES + "g = Greater(masks, zero) k = Where(g, least, h) p = Softmax(k) y = MatMul(p, x)",
        ["attention"],
    ),
    "a second mask, on a view": (
        SCORES + "a = Add(h, masks) v = Reshape(a, windows) k = Add(v, masks) r = Reshape(k, scores) "
        "p = Softmax(r) y = MatMul(p, x)",
        ["attention"],
    ),
    "heads that share their keys": (
        "l, r = Split<axis = 1, num_outputs = 2>(x) u = Unsqueeze(l, third) e = Expand(u, grouped) "
        "k = Reshape(e, whole) t = Transpose<perm = [0, 1, 3, 2]>(k) "
        "s = MatMul(x, t) p = Softmax(s) y = MatMul(p, k)",
        ["slice", "attention"],
    ),
    "q, k and v from three layers": (
        "a = MatMul(x, m) l = MatMul(x, m) b0 = Add(l, row) n = MatMul(x, m) c = Mul(n, half) "
        "q = Reshape(a, heads) k = Reshape(b0, heads) v = Reshape(c, heads) " + HEADS,
        ["matmul", "attention"],
    ),
    "q, k and v within each head": (
        "l = MatMul(x, qkv) r = Reshape(l, thirds) q, k, v = Split<axis = 3, num_outputs = 3>(r) " + HEADS,
        ["matmul", "attention"],
    ),
    "a split of a conv": (
        CONV + "l, r = Split<axis = 1, num_outputs = 2>(c) s = Sigmoid(r) y = Mul(l, s)",
        ["transpose", "conv", "conv", "elementwise", "transpose"],
    ),
    "a split of a conv that is also used whole": (
        CONV + "l, r = Split<axis = 1, num_outputs = 2>(c) y = Concat<axis = 1>(r, l, c)",
        ["transpose", "conv", "gather", "transpose"],
    ),
    "a conv of a concat": (
        CONV + "j = Concat<axis = 1>(x, c) d = Conv(j, wide, b) y = Relu(d)",
        ["transpose", "conv", "conv", "conv", "transpose"],
    ),
    "a rotation by halves": (
        "l, r = Split<axis = 3>(x, pair) n = Neg(r) j = Concat<axis = 3>(n, l) y = Mul(j, row)",
        ["gather", "elementwise"],
    ),
    "a class token": (
        "j = Concat<axis = 2>(token, x) y = Add(j, places)",
        ["elementwise", "concat"],
    ),
    "windows that tile the image": ("y = Conv<strides = [3, 1]>(x, tiles)", ONE_CONV),
    "transposes around a reshape": (
        "t = Transpose<perm = [0, 1, 3, 2]>(x) f = Reshape(t, flat) y = Transpose<perm = [2, 1, 0]>(f)",
        ["transpose"],
    ),
    "a factor of one": (CONV + "r = Relu(c) y = Div(r, one)", ONE_CONV),
    "a chain": (
        "a = Abs(x) s = Sqrt(a) g = Greater(s, one) n = Neg(s) y = Where(g, n, row)",
        ["elementwise"],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_ops_after_the_passes(written, name):
    nodes, ops = CASES[name]
    model = written(nodes, **CONSTANTS)
    assert model.checked_ops(x=X) == ops
    model.checked_ops("float16", x=X)


def test_float16_adds_no_dispatch_around_a_conv(written):
    assert written(CONV, outputs="c", **CONSTANTS).checked_ops("float16", x=X) == ONE_CONV
    assert written("y = MatMul(x, m)", **CONSTANTS).checked_ops("float16", x=X) == ["elementwise", "conv"]


@pytest.mark.parametrize(("side", "op"), [(16, "mean"), (256, "avg_pool")])
def test_a_large_mean_of_images_is_a_pool(written, side, op):
    model = written("y = ReduceMean(x, image)", f"float[2, {side}, {side}, 16] x", image=[1, 2])
    assert model.checked_ops(x=np.random.default_rng(0).random((2, side, side, 16), np.float32)) == [op]


def test_a_result_that_is_used_twice_is_not_fused(written):
    model = written(CONV + "y = Relu(c)", outputs="y, c", **CONSTANTS)
    assert model.checked_ops(x=X).count("elementwise") == 1


def test_a_fused_node_names_all_that_it_stands_for(written):
    model = written(CASES["batch norm, residual and activation"][0], **CONSTANTS)
    assert "Conv-0, BatchNormalization-1, Add-2, Relu-3" in [node.name for node in model.graph(x=X).nodes]


@pytest.mark.parametrize(
    "nodes",
    [
        "l = Mul(x, big) q = Mul(l, l) v = ReduceSum(q, last) r = Sqrt(v) y = Div(l, r)",
        "g = Greater(x, one) f = Cast<to = 1>(g) k = Mul(f, least) s = Add(x, k) y = Softmax<axis = 2>(s)",
        "l = Mul(x, big) q = Mul(l, l) v = ReduceSum(q, last) g = Gather<axis = 2>(v, odd) y = Sqrt(g)",
        "g = Less(x, six) k = Where(g, least, x) y = Softmax(k)",
        SCORES + "g = Less(s, big) k = Where(g, least, zero) a = Add(h, k) p = Softmax(a) y = MatMul(p, x)",
    ],
    ids=[
        "a sum of squares",
        "a mask of the least float32",
        "sums that are moved",
        "rows that are all masked",
        "and in attention",
    ],
)
def test_float16_keeps_what_would_overflow_in_float32(written, nodes):
    written(nodes, **CONSTANTS | {"least": float(np.finfo(np.float32).min)}).checked_ops("float16", x=X)


def test_a_long_chain_needs_no_deep_stack(written):
    nodes = " ".join(f"t{n + 1} = Neg(t{n})" for n in range(1200))
    assert len(written(nodes, "float[2, 4, 6, 5] t0", "t1200").checked_ops(t0=X)) == 75


BLOCK = """p = MatMul(x, m) r = Add(p, x) n = LayerNormalization(r, row) f = MatMul(n, m) g = Mul(f, n)
    s = Add(g, places) y = Slice(s, start, stop, axis) """


@pytest.mark.parametrize(
    ("more", "outputs", "rows"),
    [
        pytest.param("", "y", [2, 2], id="one reader"),
        pytest.param("z = Slice(r, start, stop, axis)", "y, z", [2, 2], id="the same rows"),
        pytest.param("z = Slice(r, zero, start, axis)", "y, z", [16, 2], id="other rows"),
        pytest.param("", "y, n", [16, 2], id="an output"),
        pytest.param(
            "t = Transpose<perm = [0, 2, 1]>(f) z = MatMul(t, f)", "y, z", [16, 16, 5], id="all rows"
        ),
    ],
)
def test_layers_compute_only_the_rows_that_are_read(written, more, outputs, rows):
    constants = {"m": (5, 5), "row": (5,), "places": (16, 5), "start": [2], "stop": [4], "axis": [1]}
    model = written(BLOCK + more, "float[3, 16, 5] x", outputs, zero=[0], **constants)
    x = np.random.default_rng(0).standard_normal((3, 16, 5), np.float32)
    model.checked_ops(x=x)
    problems = [node.work.problem for node in model.graph(x=x).nodes if node.work]
    assert [each.outputs["y"].shape[1] for each in problems if each.op == "matmul"] == rows


def random_node(rng, name, shapes, constants):
    """Its text, and its result's shape."""
    x = rng.choice(list(shapes)[-3:])
    shape, rank = list(shapes[x]), len(shapes[x])
    axis, like_it = rng.randrange(rank), rng.choice([other for other in shapes if shapes[other] == shapes[x]])

    def constant(value):
        constants[key := f"k{len(constants)}"] = value
        return key

    def resized(size):
        return [*shape[:axis], size, *shape[axis + 1 :]]

    order, size = rng.sample(range(rank), rank), rng.randint(1, 3)
    merged = (
        [*shape[: axis - 1], shape[axis - 1] * shape[axis], *shape[axis + 1 :]]
        if axis and rank > 2
        else [*shape[:4], math.prod(shape[4:])]
    )
    stretched = tuple(rng.choice([1, 1, each]) for each in shape[axis:])
    pads = [rng.randrange(2) * (a >= axis) for a in (*range(rank), *range(rank))]
    choices = [
        lambda: (f"Transpose<perm = {order}>({x})", [shape[a] for a in order]),
        lambda: (f"Reshape({x}, {constant(merged)})", merged),
        lambda: (f"{rng.choice(['Add', 'Mul', 'Max'])}({x}, {like_it})", shape),
        lambda: (
            f"{rng.choice(['Add', 'Mul', 'Sub'])}({', '.join(rng.sample([x, constant(stretched)], 2))})",
            shape,
        ),
        lambda: (f"{rng.choice(['Tanh', 'LeakyRelu', 'Softplus'])}({x})", shape),
        lambda: (f"Softmax<axis = {axis}>({x})", shape),
        lambda: (
            f"LayerNormalization<axis = {axis}, epsilon = 0.1>({x}, {constant(tuple(shape[axis:]))})",
            shape,
        ),
        lambda: (f"ReduceMean({x}, {constant([axis])})", resized(1)),
        lambda: (f"Concat<axis = {axis}>({x}, {like_it})", resized(2 * shape[axis])),
        lambda: (f"Concat<axis = 1>({x}, {like_it})", [shape[0], 2 * shape[1], *shape[2:]]),
        lambda: (f"Reshape({x}, {constant(swapped := [shape[a] for a in order])})", swapped),
        lambda: (f"Gather<axis = {axis}>({x}, {constant([-1] * size)})", resized(size)),
        lambda: (
            f"Slice({x}, {', '.join(map(constant, ([-1], [-99], [axis], [-2])))})",
            resized((shape[axis] + 1) // 2),
        ),
        lambda: (f"Pad({x}, {constant(pads)})", [n + pads[a] + pads[rank + a] for a, n in enumerate(shape)]),
        lambda: (f"MatMul({x}, {constant((shape[-1], size))})", [*shape[:-1], size]),
        *[
            lambda: (
                f"Conv({x}, {constant((size, shape[1], *[1] * (rank - 2)))})",
                [shape[0], size, *shape[2:]],
            )
        ]
        * 3
        * (rank > 2),
    ]
    text, shapes[name] = rng.choice(choices)()
    return f"{name} = {text}"


@pytest.mark.parametrize("seed", range(4))
def test_random_models_keep_their_meaning(written, seed):
    rng = random.Random(seed)
    for _ in range(25):
        shapes, constants = {"x": [rng.randint(1, 3) for _ in range(4)]}, {}
        nodes = " ".join(random_node(rng, f"t{n}", shapes, constants) for n in range(12))
        x = np.random.default_rng(seed).standard_normal(shapes["x"], np.float32)
        written(nodes, f"float{shapes['x']} x", "t11, t10", **constants).checked_ops(x=x)

"""The checks that make a Problem: output shapes against PyTorch, and what is refused."""

import itertools

import numpy as np
import pytest
import torch
from torch.nn import functional

from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Spec
from vkrun.ops.registry import make_problem


def problem(op, attrs=None, **shapes):
    """A shape may end in a type's name."""
    specs = {
        name: Spec(s[:-1], s[-1]) if s and isinstance(s[-1], str) else Spec(s, "float32")
        for name, s in shapes.items()
    }
    return make_problem(op, specs, attrs or {})


def output(op, attrs=None, **shapes):
    return problem(op, attrs, **shapes).outputs["y"]


def shape_or_refusal(function, *arguments, **keywords):
    try:
        return tuple(function(*arguments, **keywords).shape)
    except (ProblemError, RuntimeError):
        return "refused"


def test_conv_sizes_agree_with_pytorch():
    for size, taps, stride, padding, dilation in itertools.product(
        range(1, 9), (1, 2, 3), (1, 2, 3), (0, 1, 4), (1, 2)
    ):
        attrs = {"stride": stride, "padding": padding, "dilation": dilation}
        x, w = (2, 3, size), (4, 3, taps)
        ours = shape_or_refusal(output, "conv", attrs | {"layout": "ncw", "weight_layout": "oiw"}, x=x, w=w)
        assert ours == shape_or_refusal(functional.conv1d, torch.zeros(x), torch.zeros(w), **attrs), (
            x,
            w,
            attrs,
        )


def test_pool_sizes_agree_with_pytorch():
    for size, taps, stride, ceil in itertools.product(
        range(1, 10), (1, 2, 3, 4), (1, 2, 3, 5), (False, True)
    ):
        for padding in range(taps // 2 + 1):
            attrs = {"window": taps, "stride": stride, "padding": padding, "layout": "ncw"}
            attrs["rounding"] = "ceil" if ceil else "floor"
            x = torch.zeros(1, 2, size)
            theirs = shape_or_refusal(functional.avg_pool1d, x, taps, stride, padding, ceil)
            assert shape_or_refusal(output, "avg_pool", attrs, x=(1, 2, size)) == theirs, (size, attrs)


def test_a_pool_is_refused_exactly_when_a_window_misses_the_input():
    for size, taps, stride, dilation, before, after in itertools.product(
        (1, 2, 3), (1, 2, 3), (1, 2, 3), (1, 2, 5), range(7), (0, 2, 6)
    ):
        starts = range(-before, size + after - (taps - 1) * dilation, stride)
        touch = [any(0 <= start + tap * dilation < size for tap in range(taps)) for start in starts]
        attrs = {"window": taps, "stride": stride, "dilation": dilation, "padding": [[before, after]]}
        wanted = (1, len(touch), 1) if touch and all(touch) else "refused"
        assert shape_or_refusal(output, "max_pool", attrs, x=(1, size, 1)) == wanted, (size, attrs)


@pytest.mark.parametrize(
    ("padding", "size", "taps", "stride", "wanted"),
    [("same", 4, 3, 2, (0, 1, 2)), ("same_lower", 4, 3, 2, (1, 0, 2)), ("same", 4, 1, 2, (0, 0, 2)),
     ("same", 5, 4, 1, (1, 2, 5))],
)  # fmt: skip
def test_same_padding(padding, size, taps, stride, wanted):
    attrs = {"window": taps, "stride": stride, "padding": padding, "rounding": "ceil"}
    (axis,) = problem("max_pool", attrs, x=(1, size, 1)).window.axes
    assert (axis.before, axis.after, axis.outputs) == wanted


@pytest.mark.parametrize(("size", "outputs"), [(9, 2), (10, 3), (11, 3)])
def test_round_takes_a_half_up(size, outputs):
    assert output("max_pool", {"window": 4, "rounding": "round"}, x=(1, size, 1)).shape[1] == outputs


@pytest.mark.parametrize(
    ("layout", "w"), [("ohwi", (6, 3, 2, 2)), ("hwio", (3, 2, 2, 6)), ("oihw", (6, 2, 3, 2))]
)
def test_layouts(layout, w):
    attrs = {"weight_layout": layout, "groups": 2}
    assert output("conv", attrs, x=(5, 7, 9, 4), w=w).shape == (5, 5, 8, 6)
    assert output("conv", attrs | {"layout": "NCHW"}, x=(5, 4, 7, 9), w=w).shape == (5, 6, 5, 8)


def test_output_types():
    half, byte = (1, 1, 1, "float16"), (1, 1, 1, "int8")
    assert output("conv", x=half, w=half).dtype == "float16"
    assert output("conv", {"out_dtype": np.float32}, x=half, w=half).dtype == "float32"
    assert output("conv", x=byte, w=byte).dtype == "int32"
    assert output("less", a=half, b=half).dtype == "bool"
    assert problem("max_pool_with_argmax", {"window": 1}, x=byte).outputs["indices"].dtype == "int32"


def test_broadcasting_agrees_with_numpy():
    shapes = [shape for rank in range(4) for shape in itertools.product((0, 1, 2), repeat=rank)]
    for a, b in itertools.product(shapes, repeat=2):
        try:
            wanted = np.broadcast_shapes(a, b)
        except ValueError:
            wanted = "refused"
        assert shape_or_refusal(output, "add", a=a, b=b) == wanted


CONV = {"x": (1, 5, 5, 4), "w": (6, 3, 3, 4)}
INT8 = {"x": (1, 1, 1, "int8"), "w": (1, 1, 1, "int8")}
POOL = {"x": (1, 5, 5, 4)}


@pytest.mark.parametrize(
    ("op", "attrs", "shapes", "culprit", "cause"),
    [
        ("maxpool", {}, POOL, "op", "did you mean 'max_pool'?"),
        ("conv", {}, POOL, "inputs", "needs the input 'w'"),
        ("conv", {}, CONV | {"x": (5, 4)}, "x", "1 to 3 spatial axes"),
        ("conv", {}, CONV | {"w": (6, 3, 4)}, "w", "w has 3 axes"),
        ("conv", {}, CONV | {"w": (6, 3, 3, 5)}, "w", "has 4 channels"),
        ("conv", {}, CONV | {"w": (6, 0, 3, 4)}, "w", "empty window"),
        ("conv", {}, CONV | {"w": (6, 6, 3, 4)}, "x", "spans 6 cells"),
        ("conv", {}, CONV | {"w": (6, 3, 3, 4, "float16")}, "w", "not float16"),
        ("conv", {}, CONV | {"x": (1, 5, 5, 4, "float64")}, "x", ".astype('float32')"),
        ("conv", {}, CONV | {"bias": (4,)}, "bias", "shape [6]"),
        ("conv", {}, CONV | {"residual": (6,)}, "residual", "must have y's shape"),
        ("conv", {}, CONV | {"alpha": (6,)}, "alpha", "not prelu"),
        ("conv", {"activation": "prelu"}, CONV, "activation", "needs the input 'alpha'"),
        ("conv", {"activation": "prelu"}, CONV | {"alpha": (2,)}, "alpha", "one slope"),
        ("conv", {"input_activation": "prelu"}, CONV, "input_activation", "output only"),
        ("conv", {"activation": "rleu"}, CONV, "activation", "did you mean"),
        ("conv", {"activation": "scale"}, CONV, "activation", "factor of scale is missing"),
        ("conv", {"activation": {"slope": 1}}, CONV, "activation", "needs a name"),
        ("conv", {"activation": {"name": "relu", "slope": 1}}, CONV, "activation", "parameter of relu"),
        ("conv", {"activation": {"name": "clip", "min": 2, "max": 1}}, CONV, "activation", "above its max"),
        ("conv", {"activation": {"name": "scale", "factor": 1e39}}, CONV, "activation", "does not fit"),
        ("conv", {"activation": "tanh"}, INT8, "activation", "not tanh"),
        ("conv", {}, INT8 | {"bias": (1, "int8")}, "bias", "must be int32"),
        ("conv", {"groups": 4}, CONV, "groups", "do not divide"),
        ("conv", {"stride": [1, 1, 1]}, CONV, "stride", "2 spatial axes"),
        ("conv", {"stride": 1.5}, CONV, "stride", "whole numbers"),
        ("conv", {"dilation": True}, CONV, "dilation", "whole numbers"),
        ("conv", {"padding": -1}, CONV, "padding", "at least 0"),
        ("conv", {"padding": [1, 1, 1, 1]}, CONV, "padding", "[[before, after], ...]"),
        ("conv", {"padding": 32768}, CONV, "inputs", "past the limit"),
        ("conv", {"layout": "ncw"}, CONV, "layout", "did you mean 'nchw'?"),
        ("conv", {"out_dtype": "float16"}, CONV, "out_dtype", "not float16"),
        ("conv", {"acc_dtype": "float16"}, CONV, "acc_dtype", "not float16"),
        ("max_pool", {}, POOL, "window", "missing"),
        ("max_pool", {"window": 2, "padding": 2}, POOL, "padding", "touches no input"),
        ("max_pool", {"window": 2, "ties": "last"}, POOL, "ties", "unknown attribute of max_pool"),
        ("avg_pool", {"window": 2}, {"x": (1, 2, 1, "int32")}, "x", "not int32"),
        ("avg_pool", {"window": 2, "count_padding": "yes"}, POOL, "count_padding", "true or false"),
        (
            "max_pool_with_argmax",
            {"window": 2, "index": "onnx", "include_batch_in_index": True},
            POOL,
            "include_batch_in_index",
            "needs index tensorflow",
        ),
        ("add", {}, {"a": (2,), "b": (2, "int32")}, "b", "not int32"),
        ("add", {}, {"a": (1,) * 9, "b": ()}, "a", "past the limit of 8"),
        ("add", {}, {"a": (2**16, 1), "b": (2**15,)}, "inputs", "past the limit"),
        ("div", {}, {"a": ("complex64",), "b": ("complex64",)}, "a", "not complex64"),
        ("logical_or", {}, {"a": (), "b": ()}, "a", "must be bool"),
    ],
)
def test_refusal(op, attrs, shapes, culprit, cause):
    with pytest.raises(ProblemError) as refusal:
        problem(op, attrs, **shapes)
    assert cause in str(refusal.value)
    assert refusal.value.where[-1] == culprit

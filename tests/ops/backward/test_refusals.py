"""Output shapes against PyTorch, and what is refused."""

import itertools
import re

import pytest
import torch
from torch.nn import functional

from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Spec
from vkrun.ops.registry import make_problem


def problem(op, attrs, **shapes):
    """A shape may end in a type's name."""
    specs = {
        name: Spec(s[:-1], s[-1])
        if isinstance(s[-1], str)
        else Spec(s, "int32" if name == "indices" else "float32")
        for name, s in shapes.items()
    }
    return make_problem(op, specs, attrs)


def test_transposed_sizes_agree_with_pytorch():
    def ours(x, w, **attrs):
        return problem("conv_transpose", attrs | {"layout": "ncw", "weight_layout": "oiw"}, x=x, w=w).outputs[
            "y"
        ]

    def theirs(x, w, **attrs):
        return functional.conv_transpose1d(torch.zeros(x).double(), torch.zeros(w).double(), **attrs)

    def shape_or_none(function, *shapes, **attrs):
        try:
            shape = tuple(function(*shapes, groups=2, **attrs).shape)
        except (ProblemError, RuntimeError):
            return None
        return shape if all(shape) else None

    for size, taps, *numbers in itertools.product((1, 4), (1, 3), (1, 2, 3), (0, 1, 3), (1, 2), (0, 1, 2)):
        attrs = dict(zip(("stride", "padding", "dilation", "output_padding"), numbers, strict=True))
        shapes = (2, 4, size), (4, 3, taps)
        assert shape_or_none(ours, *shapes, **attrs) == shape_or_none(theirs, *shapes, **attrs), (
            shapes,
            attrs,
        )


@pytest.mark.parametrize(("word", "taps", "before"), [("same", 3, 0), ("same_lower", 3, 1), ("same", 1, 0)])
def test_same_multiplies_by_the_stride(word, taps, before):
    transposed = problem("conv_transpose", {"stride": 2, "padding": word}, x=(1, 5, 2), w=(2, taps, 3))
    assert (transposed.outputs["y"].shape, transposed.window.axes[0].before) == ((1, 10, 3), before)


X, W, Y, POOLED = (2, 8, 8, 3), (4, 3, 3, 3), (2, 6, 6, 4), (2, 4, 4, 3)
POOL = {"window": 2, "input_shape": X}


@pytest.mark.parametrize(
    ("op", "attrs", "shapes", "where", "message"),
    [
        ("conv_transpose", {}, {"x": X, "w": W}, "w", "must have shape [3, 3, 3, 3]"),
        ("conv_transpose", {}, {"x": Y, "w": W, "bias": (4,)}, "bias", "must have shape [3]"),
        (
            "conv_transpose",
            {"groups": 3},
            {"x": Y, "w": W},
            "groups",
            "3 groups do not divide the 4 channels",
        ),
        ("conv_transpose", {"output_padding": 1}, {"x": Y, "w": W}, "output_padding", "less than the stride"),
        ("conv_transpose", {"output_padding": [0]}, {"x": Y, "w": W}, "output_padding", "has 1 values"),
        ("conv_transpose", {"padding": 4}, {"x": Y, "w": W}, "padding", "leaves none of the 8 outputs"),
        ("conv_transpose", {"stride": 2**30}, {"x": Y, "w": W}, "stride", "past the limit"),
        ("conv_transpose", {}, {"x": (*Y, "int8"), "w": (*W, "int8")}, "x", "bfloat16, not int8"),
        ("conv_input_grad", {}, {"dy": Y, "w": W}, "input_shape", "is missing"),
        ("conv_input_grad", {"input_shape": [8, 8]}, {"dy": Y, "w": W}, "input_shape", "4 sizes, as dy has"),
        ("conv_input_grad", {"input_shape": [2, 2, 2, 3]}, {"dy": Y, "w": W}, "input_shape", "spans 3 cells"),
        ("conv_input_grad", {"input_shape": X, "stride": 2}, {"dy": Y, "w": W}, "dy", "shape [2, 3, 3, 4]"),
        ("conv_input_grad", {"input_shape": X}, {"dy": Y, "w": (*W, "float16")}, "w", "must be float32"),
        (
            "conv_input_grad",
            {"input_shape": X, "activation": "relu"},
            {"dy": Y, "w": W},
            "activation",
            "unknown",
        ),
        ("conv_input_grad", {"input_shape": X}, {"dy": (6, 4), "w": W}, "dy", "dy needs a batch axis"),
        ("conv_weight_grad", {}, {"x": X, "dy": Y}, "window", "is missing"),
        ("conv_weight_grad", {"window": 2}, {"x": X, "dy": Y}, "dy", "must have shape [2, 7, 7, 4]"),
        ("conv_weight_grad", {"window": 3}, {"x": X, "dy": Y[1:]}, "dy", "dy has 3 axes"),
        ("conv_weight_grad", {"window": 3, "groups": 2}, {"x": X, "dy": Y}, "groups", "do not divide"),
        ("max_unpool", POOL, {"x": X, "indices": POOLED}, "x", "must have shape [2, 4, 4, 3]"),
        ("max_pool_grad", POOL, {"dy": POOLED, "indices": X}, "indices", "must have shape [2, 4, 4, 3]"),
        ("max_pool_grad", POOL, {"dy": POOLED, "indices": (*POOLED, "int64")}, "indices", ".astype('int32')"),
        ("avg_pool_grad", POOL | {"input_shape": [2, -8, 8, 3]}, {"dy": POOLED}, "input_shape", "at least 0"),
        (
            "avg_pool_grad",
            POOL | {"input_shape": [2**16] * 4},
            {"dy": POOLED},
            "input_shape",
            "past the limit",
        ),
    ],
)
def test_a_refusal_names_its_cause(op, attrs, shapes, where, message):
    with pytest.raises(ProblemError, match=re.escape(message)) as refusal:
        problem(op, attrs, **shapes)
    assert refusal.value.where[-1] == where

"""The references for float16 and bfloat16, and for `math: half`, against kernels that NumPy stands in for."""

import numpy as np
import pytest

from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Spec
from vkrun.numerics.intervals import Rules, flushed, round_down, round_up
from vkrun.ops.binary.reference import FLOATS, PREDICATES
from vkrun.ops.reference import compute, expect
from vkrun.ops.registry import make_problem

WINDOW = {"window": 3, "stride": 2, "padding": 1}
PROBLEMS = [
    *((op, {"a": (40, 1), "b": (40,)}, {}) for op in [*FLOATS, *PREDICATES] if not op.startswith("logical")),
    *((op, {"x": (2, 30, 9)}, WINDOW) for op in ("max_pool", "max_pool_with_argmax", "avg_pool")),
    ("conv", {"x": (2, 30, 2), "w": (9, 2, 2), "bias": (9,)}, {}),
    ("conv", {"x": (2, 30, 2), "w": (9, 2, 2)}, {"activation": "gelu", "input_activation": "relu"}),
    ("conv", {"x": (2, 30, 2), "w": (9, 2, 2), "alpha": (9,)}, {"activation": "prelu"}),
]


def problem_of(op, inputs, attrs):
    return make_problem(op, {name: Spec.of(array) for name, array in inputs.items()}, attrs)


def kernel(op, inputs, attrs, dtype, flush_in, flush_out):
    """Loads, computes in float32 and stores, on a device that may flush."""
    loaded = {name: (flushed(a, dtype) if flush_in else a).astype("float32") for name, a in inputs.items()}
    outputs = compute(problem_of(op, loaded, attrs), loaded)
    if type_of(outputs["y"]).is_float:
        y = outputs["y"].astype("float32")
        outputs["y"] = (flushed(y, dtype) if flush_out else y).astype(dtype)
    return outputs


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize(("op", "shapes", "attrs"), PROBLEMS)
def test_a_device_may_flush_on_input_and_on_output(op, shapes, attrs, dtype):
    rng, tiny = np.random.default_rng(0), type_of(dtype).least_normal
    inputs = {
        name: (rng.standard_normal(shape) * rng.choice([tiny / 4, tiny, 1, 300], shape)).astype(dtype)
        for name, shape in shapes.items()
    }
    specs = {name: Spec.of(array) for name, array in inputs.items()}
    expected = expect(make_problem(op, specs, attrs, any_types=True), inputs, Rules())
    with np.errstate(all="ignore"):
        for flushing in ((False, False), (True, False), (False, True), (True, True)):
            outputs = kernel(op, inputs, attrs, dtype, *flushing)
            assert all(expected[name].admits(got).all() for name, got in outputs.items()), flushing
        if type_of(outputs["y"]).is_float:
            two_ulps_off = (outputs["y"].astype(float) * (1 + 4 * type_of(dtype).unit)).astype(dtype)
            assert expected["y"].admits(two_ulps_off).mean() < 0.9


def toward_zero(values, dtype):
    return np.where(values > 0, round_down(values, dtype), round_up(values, dtype))


def half_conv(x, w, rules=None, **attrs):
    inputs = {"x": np.asarray(x, "float32"), "w": np.asarray(w, "float32")}
    return expect(problem_of("conv", inputs, {"math": "half", **attrs}), inputs, rules or Rules())["y"]


@pytest.mark.parametrize("terms", [1, 27, 4608])
@pytest.mark.parametrize("zero_mean", ["", "xw"])
def test_half_admits_float16_operands_and_sees_bfloat16_ones(terms, zero_mean):
    rng = np.random.default_rng(terms)
    draw = rng.standard_normal if zero_mean else rng.random
    x, w = draw((1, 64, terms), "float32"), draw((64, 1, terms), "float32")
    expected = half_conv(x, w, Rules(zero_mean=frozenset(zero_mean)))

    def passes(rounded):
        return expected.admits(
            (rounded(x).astype(float) @ rounded(w).astype(float)[:, 0].T).astype("f4")
        ).all()

    assert passes(lambda values: values)
    assert passes(lambda values: flushed(values.astype("float16"), "float16"))
    assert passes(lambda values: toward_zero(values, "float16"))
    assert not passes(lambda values: toward_zero(values, "bfloat16"))


def test_half_is_exact_on_small_integers():
    expected = half_conv([[[3, -2]]], [[[1, 3]]])
    assert expected.low == expected.high == -3


def test_past_float16_s_range_half_may_give_infinity_but_no_other_number():
    def admitted(expected, *candidates):
        return [c for c in candidates if expected.admits(np.full((1, 2, 1), c, "float32"))[0, 0, 0]]

    x, w = [[[1e5], [1]]], [[[2]]]
    assert admitted(half_conv(x, w), 2e5, np.inf, np.nan, 2 * 65504, 3e5) == [2e5, np.inf, np.nan]
    assert half_conv(x, w).admits(np.full((1, 2, 1), np.inf)).ravel().tolist() == [True, False]
    assert admitted(half_conv(x, [[[2**-14]]], activation="sigmoid"), 1, 2) == [1]
    assert admitted(half_conv([[[1e-6], [1]]], [[[1e3]]]), 1e-3, 0, 3e-3) == [1e-3, 0]

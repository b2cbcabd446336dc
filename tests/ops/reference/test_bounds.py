"""The bounds admit every right way to compute, and little else."""

import numpy as np
import pytest

from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Spec, Spread
from vkrun.numerics.intervals import BLOCK, Rules, round_down, round_up
from vkrun.ops.reference import compute, expect
from vkrun.ops.registry import make_problem

ZERO_MEAN = Rules(zero_mean=frozenset("xw"))
VULKAN = Rules(vulkan=True)
INF, NAN, TINY = np.inf, np.nan, 1e-40


def interval(op, attrs=None, rules=None, dtype="float32", output="y", **inputs):
    inputs = {name: np.asarray(values, dtype) for name, values in inputs.items()}
    specs = {name: Spec.of(array) for name, array in inputs.items()}
    return expect(make_problem(op, specs, attrs or {}, any_types=True), inputs, rules or Rules())[output]


def admitted(expected, *candidates):
    """Those of the candidates that an output of one element may be."""
    dtype = expected.low.dtype
    return [c for c in candidates if expected.admits(np.full(expected.want.shape, c, dtype)).all()]


def dot(x, w, attrs=None, **keys):
    return interval("conv", attrs, x=[[x]], w=[[w]], **keys)


def products(terms, dtype="float32", positive=False):
    """A pointwise conv's x and w, and each output's products in float64."""
    rng = np.random.default_rng(terms)
    draw = rng.random if positive else rng.standard_normal
    x, w = draw((1, 16, terms)).astype(dtype), draw((8, 1, terms)).astype(dtype)
    return x, w, x[:, :, None].astype(float) * w[:, 0]


def in_order(terms, dtype="float32"):
    return np.cumsum(terms.astype(dtype), axis=-1, dtype=dtype)[..., -1].astype("float32")


def truncating(terms, at_a_time):
    total = np.zeros(terms.shape[:-1], "float32")
    for part in np.split(terms, terms.shape[-1] // at_a_time, axis=-1):
        exact = total + part.sum(axis=-1)
        total = np.where(exact > 0, round_down(exact, "float32"), round_up(exact, "float32"))
    return total


@pytest.mark.parametrize("terms", [1, 9, 576, 16384])
def test_the_statistical_bound_admits_float32_and_sees_float16(terms):
    x, w, exact = products(terms)
    expected = interval("conv", rules=ZERO_MEAN, x=x, w=w)
    assert expected.admits(in_order(exact)).all()
    assert expected.admits(in_order(exact[..., ::-1])).all()
    narrowed = x.astype("float16")[:, :, None].astype(float) * w[:, 0]
    assert expected.admits(in_order(narrowed)).mean() < 0.7
    assert expected.admits(in_order(exact, "float16")).mean() < 0.2


def test_matrix_units_may_truncate():
    x, w, exact = products(32768, "float16")
    expected = interval("conv", {"out_dtype": "float32"}, ZERO_MEAN, "float16", x=x, w=w)
    assert expected.admits(truncating(exact, 8)).all()
    assert expected.admits(in_order(exact, "float16")).mean() < 0.2


def test_long_positive_sums_raise_no_alarm():
    x, w, exact = products(65536, positive=True)
    expected = interval("conv", x=x, w=w)
    assert expected.admits(in_order(exact)).all()
    assert expected.admits(truncating(exact, 16)).all()
    tenths = np.full(300_000, 0.1, "float32")  # every addition errs in the same direction
    assert admitted(dot(tenths, np.ones_like(tenths)), in_order(tenths))


def test_an_activation_that_breaks_the_symmetry_of_both_operands_gets_the_worst_case():
    x, w, _ = products(4096, "float16")
    attrs = {"input_activation": "relu", "weight_activation": "relu", "out_dtype": "float32"}
    expected = interval("conv", attrs, ZERO_MEAN, "float16", x=x, w=w)
    np.testing.assert_array_equal(expected.high, interval("conv", attrs, None, "float16", x=x, w=w).high)


def test_a_sum_that_is_provably_exact_tolerates_nothing():
    assert admitted(dot([0.25, 3, -7], [2, 0.5, 1]), -5, np.nextafter(np.float32(-5), 0)) == [-5]
    assert len(admitted(dot([2**24, 1, 1], [1, 1, 1]), 2**24, 2**24 + 2)) == 2


def test_a_sum_may_overflow_where_some_order_does():
    assert admitted(dot([3e38, 3e38, -3e38], [1, 1, 1]), 3e38, INF, -INF, NAN, 0) == [3e38, INF]
    assert admitted(dot([3e38, -3e38], [2, 2]), 0, INF, NAN) == [0, INF, NAN]


@pytest.mark.parametrize(
    ("x", "w", "right"),
    [([INF, 1], [2, 1], INF), ([INF, 1], [-2, 1], -INF), ([INF, 1], [0, 1], NAN), ([INF, 1], [1, -INF], NAN)],
)
def test_infinities_and_nan_must_be_in_place(x, w, right):
    np.testing.assert_array_equal(admitted(dot(x, w), INF, -INF, NAN, 1, 3e38), [right])


def test_padding_against_an_infinite_weight_is_zero_or_nan():
    expected = interval("conv", {"padding": [[1, 0]]}, x=[[[2]]], w=[[[INF], [3]]])
    assert admitted(expected, 6, NAN, INF) == [6, NAN]


def test_padding_adds_zero_whatever_the_input_activation():
    expected = interval(
        "conv", {"padding": [[1, 0]], "input_activation": "sigmoid"}, x=[[[0]]], w=[[[1], [1]]]
    )
    assert admitted(expected, 0.5, 1) == [0.5]


def test_denormals_may_flush():
    assert len(admitted(dot([TINY], [1e30]), 0, np.float32(TINY) * np.float32(1e30))) == 2
    assert admitted(interval("mul", a=1e-20, b=1e-20), 0, -TINY) == [0]
    assert admitted(interval("maximum", a=0, b=-TINY), 0, -TINY, -2 * TINY, TINY) == [0, -TINY]
    assert admitted(interval("prelu", a=-TINY, b=0.25), -TINY, -2 * TINY) == [-TINY]
    assert admitted(interval("greater", a=TINY, b=0), True, False) == [True, False]
    assert admitted(interval("mul", dtype="float16", a=2**-20, b=1), 0, 2**-20, 2**-19) == [0, 2**-20]
    indices = interval("max_pool_with_argmax", {"window": 3}, output="indices", x=[[[0], [TINY], [-1]]])
    assert admitted(indices, 0, 1, 2) == [0, 1]


def test_a_float16_result_is_rounded_from_float32():
    attrs = {"activation": {"name": "scale", "factor": 1 + 8194 * 2**-23}}
    # Just above half way between two float16 numbers, and exactly half way once it is a float32.
    expected = dot([1 - 2**-11], [1], attrs, dtype="float16")
    twice = np.float16(np.float32(expected.want.item()))
    assert admitted(expected, twice, twice + 2**-9) == [twice]


def test_an_interval_that_spans_an_activation_s_minimum_holds_it():
    expected = dot([2**24, 1, -(2**24), -2.25], [1, 1, 1, 1], {"activation": "silu"})
    assert admitted(expected, -0.2784, -0.28) == [-0.2784]


@pytest.mark.parametrize(
    ("op", "built_in", "shader"),
    [("add", 0, 1), ("mul", 0, 1), ("div", 3, 4), ("pow", 5, 64), ("atan2", 5, 4098)],
)
def test_binary_bounds_in_ulp(op, built_in, shader):
    a, b = np.random.default_rng(0).uniform(0.5, 2, (2, 1000))
    for rules, most in ((Rules(), built_in), (VULKAN, shader)):
        expected = interval(op, rules=rules, a=a, b=b)
        nearest = expected.want.astype("float32").view("int32")
        reach = max(
            (expected.high.view("int32") - nearest).max(), (nearest - expected.low.view("int32")).max()
        )
        assert most / 4 <= reach <= most


def test_whole_powers_are_exact_and_zeros_have_signs_but_not_in_a_shader():
    assert admitted(interval("pow", a=10, b=3), 1000, 999.99988) == [1000]
    assert admitted(interval("pow", rules=VULKAN, a=10, b=3), 1000, 999.99988) == [1000, 999.99988]
    assert not admitted(interval("mul", a=-1, b=0), 0.0)
    assert admitted(interval("mul", rules=VULKAN, a=-1, b=0), 0.0)
    assert len(admitted(interval("maximum", a=0.0, b=-0.0), 0.0, -0.0)) == 2


def test_integers_at_the_edges():
    least = -(2**31)
    for op, right in (("div", [-3, 0, least]), ("floor_div", [-4, 0, least]), ("mod", [1, 0, 0])):
        assert interval(op, dtype="int32", a=[-7, 7, least], b=[2, 0, -1]).want.tolist() == right
    powers = interval("pow", dtype="int32", a=[2, -1, -1, 0, least, 3], b=[-1, -3, -2, -1, -1, 21])
    assert powers.want.tolist() == [0, -1, 1, 0, 0, 3**21 % 2**32]


def test_a_fast_kernel_may_mix_in_the_errors_of_its_neighbours():
    x = np.ones((1, 12, 1))
    x[0, 0] = 1e6
    expected = interval("conv", rules=Rules(spread=Spread(reach=3, growth=4)), x=x, w=np.ones((1, 3, 1)))
    widths = (expected.high - expected.low).ravel()
    assert widths[:4].min() > 1e5 * widths[4:].max() > 0
    assert 10 < expected.norm_limit < 40


def test_the_reach_is_a_box_around_the_window():
    x = np.ones((1, 12, 14, 1))
    x[0, 0, 13] = 1e6
    expected = interval("conv", rules=Rules(spread=Spread(reach=2, growth=1)), x=x, w=np.ones((1, 3, 3, 1)))
    wide = np.argwhere((expected.high - expected.low)[0, ..., 0] > 1)
    assert wide.tolist() == [[row, column] for row in (0, 1, 2) for column in (9, 10, 11)]


def test_a_fast_kernel_is_not_blamed_for_inputs_that_are_not_finite():
    with pytest.raises(ProblemError, match="needs finite inputs, but x"):
        dot([INF], [1], rules=Rules(spread=Spread(3, 16)))


def test_a_flushed_operand_frees_the_sign_of_zero_in_any_block():
    a = np.append(np.zeros(BLOCK), -TINY)
    assert interval("pow", a=a, b=2.5).admits(np.zeros(BLOCK + 1, "float32")).all()


def test_one_to_any_nan_is_one():
    signalling = np.uint16(0x7C01).view("float16")
    assert admitted(interval("pow", dtype="float16", a=1, b=signalling), 1, NAN) == [1]


def test_blocks_join_up():
    a = np.arange(3 * (BLOCK + 5), dtype="int32").reshape(3, -1)
    np.testing.assert_array_equal(interval("sub", dtype="int32", a=a, b=a[:, :1]).want, a - a[:, :1])
    tall = a.reshape(-1, 3)
    np.testing.assert_array_equal(interval("sub", dtype="int32", a=tall, b=[1, 2, 3]).want, tall - [1, 2, 3])


def test_a_vast_window_over_a_small_input_is_cheap():
    x = np.array([[[1], [5], [2]]], "float32")
    attrs = {"window": 10**9 + 1, "stride": 1, "padding": "same", "index": "window"}
    got = compute(make_problem("max_pool_with_argmax", {"x": Spec.of(x)}, attrs), {"x": x})
    assert got["indices"].ravel().tolist() == [500_000_001, 500_000_000, 499_999_999]


def test_complex_results_come_back_complex():
    inputs = {"a": np.array([1 + 2j], "complex64"), "b": np.array(3 - 1j, "complex64")}
    problem = make_problem("mul", {name: Spec.of(array) for name, array in inputs.items()}, {})
    assert compute(problem, inputs)["y"].tolist() == [5 + 5j]


def test_an_op_with_no_meaning_for_a_shader_s_complex_numbers_is_refused():
    with pytest.raises(ProblemError, match="max_pool on complex"):
        interval("max_pool", {"window": 1}, dtype="complex64", x=[[[1j]]])

"""A traced formula gives NumPy's own answer, in a bound that holds NumPy's float32 answer and little else."""

import math

import numpy as np
import pytest

from vkrun.numerics.tracing import Arithmetic, Untraceable, erf, expect_formula, tracing_in

FORMULAS = """
a + b; a - 2 * b; a * b / 3; a / (abs(b) + 1); a**2 + abs(b) ** 1.5; a**3; 2.0**a; -a % 1.5; a // 0.37
np.exp(a); np.expm1(a); np.log(a * a + 1); np.log1p(abs(a)); np.sqrt(abs(a)); np.tanh(a); np.sinh(a)
np.cosh(a); np.arcsinh(a); np.arctan2(a, b); np.arccos(np.clip(a, -1, 1)); np.sin(9 * a); np.hypot(a, b)
np.logaddexp(a, b); 1 / (1 + np.exp(-a)); erf(a); np.vectorize(math.erf)(a); np.copysign(a, b)
np.ldexp(*np.frexp(a)); np.cbrt(a); np.round(a * 7); np.round(a, 1); np.floor(a / 0.3).astype(np.int8) & 15
np.where(a > 0.1, a, b * 0.1); a.clip(0); np.select([a > 1, a > 0], [a, b], 3.0)
np.divide(a, b, out=np.zeros_like(a), where=b > 0); np.sign(a) * (b != 0); a.sum(); a.sum(1, keepdims=True)
a.mean((0, 1)); a.var(1); np.std(a, axis=0, ddof=1); a.max(0); np.ptp(a, axis=1); np.linalg.norm(a, axis=1)
np.linalg.norm(a, 1, axis=0); a[:, :9].prod(1); a.cumsum(1); np.cumprod(a, axis=0)
np.maximum.accumulate(a, axis=1); np.add.reduce(a); np.average(a, 1, abs(b[0])); np.diff(a)
(a > 2).any(1) * 1; a @ b.T; a[0] @ b[0]; a @ b[0]; a[0] @ b.T; np.dot(a.T, b); np.tensordot(a, b)
np.outer(a[0], b[1]); np.inner(a, b); np.einsum("ik,jk->ji", a, b); np.einsum("...k,...k", a, b)
np.einsum("ik,jk,jl->il", a, b, a); np.trace(a); np.einsum("ii->i", a[:, :6])
np.convolve(a[0], b[0, :4], "same"); np.correlate(a[0], b[0, :4], "same"); np.convolve(a[0, :5], b[0])
np.subtract.outer(a[0], b[0]); (a * 9).astype(int) @ (b * 9).astype(int).T; a.argmax(1)
np.argmin(a * b, axis=0); np.sort(a); np.argsort(-a, kind="stable"); np.median(a, axis=1)
np.take_along_axis(b, np.argsort(a * 3), 1); np.searchsorted(np.sort(a[0]), b)
np.histogram(a, 7, (-2, 2))[0]; np.bincount((abs(a[0]) * 3).astype(int), b[0]); np.histogram(a, 5)[0]
a[a > 0]; np.take(a, [1, 5], axis=1); np.pad(a, 2, constant_values=1.5); np.pad(a, 1, "reflect"); np.triu(a)
np.stack(np.split(a, 2), -1); np.roll(a, 3); np.concatenate([a, b * 2]).reshape(-1, 4).T
np.array([a.sum(), b.max()]); np.asarray(a, np.float64) * 0.1
np.lib.stride_tricks.sliding_window_view(a, 3, axis=1).mean(-1); a * np.linspace(0.5, 1, 40)
np.float32(a) * 3; np.float32(a).view(np.uint32) >> 16; np.packbits(a > 0)
a.astype(np.float16) * np.full(40, 2.0); looped(a, b)
np.logaddexp.reduce(a, axis=1); np.add.reduceat(a, [0, 5, 20], axis=1); np.polyval([1, 2, 3], a)
np.interp(a, [-1, 0, 2], [2, 5, 3]); np.diff(a, prepend=0); np.cross(a[:, :3], b[0, :3])
np.linalg.det(a[:4, :4]); np.linalg.inv(a[:3, :3]); np.linalg.inv(a @ a.T) * 40; np.linalg.solve(a @ a.T, b)
np.linalg.solve(a[:2, :2], b[0, :2]); np.linalg.cholesky(a @ a.T)
"""


def looped(a, b):
    y, total = np.zeros(a.shape, a.dtype), a[0, 0]
    for column in range(a.shape[1]):
        total += b[0, column]
        y[:, column] += a[:, column] * math.tanh(total)
    y[y < -1] = 0
    np.add.at(y, (np.arange(40) % 6, 0), b[1])
    return y


def bound(formula, dtype="float32", arithmetic=None, **inputs):
    with tracing_in([globals()]):
        return expect_formula(formula, inputs, {"y": dtype}, arithmetic or Arithmetic())["y"]


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


@pytest.mark.parametrize("text", FORMULAS.strip().replace("\n", "; ").split("; "))
def test_a_formula(text):
    formula = eval(f"lambda a, b: {text}", globals())
    a, b = normal(2, 6, 40)
    right, rough = np.asarray(formula(np.float64(a), np.float64(b))), np.asarray(formula(a, b))
    expected = bound(formula, "float32" if right.dtype.kind == "f" else "int64", a=a, b=b)
    np.testing.assert_allclose(expected.want, right, rtol=1e-6, atol=1e-6)
    assert expected.want.shape == right.shape and expected.admits(rough).all()
    assert np.mean(expected.admits(right + 0.003 * (abs(right) + 1))) < 0.1


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("count", [5, 100, 3000])
def test_a_sum_in_order_is_inside_the_bound_on_any_data(dtype, count):
    noise, rng = normal(50, count), np.random.default_rng(1)
    levels = rng.uniform(0.1, 1, (50, 1))
    spiked = np.where(np.arange(count) == 0, levels / np.finfo(dtype).eps, abs(noise) / 3)
    wave = np.sin(np.arange(count) * 6.283 / count) + noise / 100
    for terms in (
        noise,
        abs(noise),
        levels + 0 * noise,
        levels + noise / 1e4,
        np.rint(noise) * levels,
        spiked,
        wave,
    ):
        x = terms.astype(dtype)
        running, arithmetic = np.cumsum(x, axis=1, dtype=dtype), Arithmetic(dtype, dtype)
        assert bound(lambda x: x.cumsum(1), dtype, arithmetic, x=x).admits(running).all()
        for formula in (lambda x: x.sum(1), lambda x: x @ np.ones(count)):
            assert bound(formula, dtype, arithmetic, x=x).admits(running[:, -1]).all()


def test_either_side_of_a_rounding_passes_unless_the_operand_is_exact():
    x = np.float32([2.5, 3.5])
    exact, rough = (bound(lambda x, s=s: np.round(x * s / s), "int32", x=x) for s in (2, 3))
    assert (exact.low.tolist(), exact.high.tolist()) == ([2, 4], [2, 4])
    assert (rough.low.tolist(), rough.high.tolist()) == ([2, 3], [3, 4])
    picked = bound(lambda x: np.arange(9.0)[np.round(x * 3 / 3).astype(int)], x=x)
    assert picked.admits(np.float32([3, 3])).all() and not picked.admits(np.float32([4, 2])).any()
    counts = bound(lambda x: np.bincount(np.round(x * 3 / 3).astype(int)), "int32", x=x)
    assert (counts.low.tolist(), counts.high.tolist()) == ([0] * 5, [0, 0, 1, 2, 1])


def test_ties_have_an_order_only_where_numpy_promises_one():
    x, swapped = np.float32([1, 0, 1]), np.int32([1, 2, 0])
    assert bound(lambda x: np.argsort(x), "int32", x=x).admits(swapped).all()
    assert not bound(lambda x: np.argsort(x, stable=True), "int32", x=x).admits(swapped).all()
    assert not bound(lambda x: x.argmax(), "int32", x=x).admits(np.int32(2))


def test_infinities_and_nan_stay_in_their_own_elements():
    def softmax(x):
        e = np.exp(x - x.max(1, keepdims=True))
        return e / e.sum(1, keepdims=True)

    x = normal(3, 8)
    x[0, :4], x[1, 0] = -np.inf, np.nan
    expected = bound(softmax, x=x)
    assert expected.admits(softmax(x)).all()
    assert expected.admits(np.nan_to_num(softmax(x) * 1.001, nan=1)).tolist() == (x == -np.inf).tolist()


def test_what_has_no_answer_is_excused_only_on_request():
    x, anything = np.float32([-1, 0, 1]), np.float32([5, 5, 5])
    assert not bound(lambda x: np.log(x), x=x).admits(anything).any()
    excused = bound(lambda x: np.log(x) + 1, arithmetic=Arithmetic(excuses_undefined=True), x=x)
    assert excused.admits(anything).tolist() == [True, True, False]


@pytest.mark.parametrize("formula", [lambda x: np.fft.fft(x).real, lambda x: float(x[0]), lambda x: x * 1j])
def test_what_cannot_be_followed_is_refused(formula):
    with pytest.raises(Untraceable):
        bound(formula, x=normal(4))
    assert erf(np.zeros(2)).tolist() == [0, 0] and np.zeros is __import__("numpy").zeros

"""The conv reference: its sums, their bound, and that bound carried through the activation and rounding."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from vkrun.ops.activation import Activation
from vkrun.ops.conv import Conv
from vkrun.ops.reference import sums
from vkrun.ops.reference.activation import CURVES, ODD, activate
from vkrun.ops.reference.correlate import Correlate, as_filters, correlate, correlate_largest
from vkrun.ops.reference.expected import (
    Expected,
    Rules,
    flushes,
    in_blocks,
    is_denormal,
    least_normal,
    stored,
)
from vkrun.ops.reference.sliding import as_rows, from_rows
from vkrun.plan import Array

FAST_RELATIVE_L2 = 1e-5
Sum = Callable[[Array, Array], Array]
_NONE = np.zeros(())


@dataclass(frozen=True)
class Operand:
    """x or w after its activation."""

    values: Array
    doubt: Array | None  # how far a kernel's value may be from it, by the activation's error or by flushing
    zero_mean: bool

    @cached_property
    def all_finite(self) -> bool:
        return bool(np.isfinite(self.values).all())

    @cached_property
    def finite(self) -> Array:
        return self.values if self.all_finite else np.where(np.isfinite(self.values), self.values, 0)

    @cached_property
    def peak(self) -> float:
        return max(float(self.finite.max(initial=0)), -float(self.finite.min(initial=0)))

    def power(self, exponent: int) -> Array:
        return np.asarray((np.square if exponent == 2 else np.abs)(self.finite, dtype=np.float64))


def expect_conv(
    conv: Conv, inputs: Mapping[str, Array], rules: Rules, on_device: Correlate | None = None
) -> Expected:
    """`on_device` makes the sums in place of NumPy. It errs as a kernel does, which doubles the bound."""
    x, w = as_rows(inputs["x"], conv.window), as_filters(conv, inputs["w"])
    bias = inputs.get("bias", _NONE)
    plain = partial(on_device or correlate, conv)
    if conv.acc_dtype == "int32":
        expected = Expected.exactly(_integer_conv(conv, x, w, bias, plain))
    else:
        expected = _float_conv(
            conv,
            _operand(x, conv.input_activation, conv.inputs["x"].dtype, "x" in rules.zero_mean, rules),
            _operand(w, conv.weight_activation, conv.inputs["w"].dtype, "w" in rules.zero_mean, rules),
            bias.astype(np.float64),
            inputs.get("alpha"),
            rules,
            plain,
            doubled=on_device is not None,
        )
    return expected.map(lambda rows: from_rows(rows, conv.window))


def _integer_conv(conv: Conv, x: Array, w: Array, bias: Array, plain: Sum) -> Array:
    x, w = CURVES[conv.input_activation.name].function(x), CURVES[conv.weight_activation.name].function(w)
    # float64 holds any sum of 8-bit products exactly, and has BLAS. Wider ones may wrap.
    total = plain(x, w.astype(np.float64 if x.itemsize == w.itemsize == 1 else np.int64))
    wrapped = total.astype(np.int64).astype(np.int32) + bias.astype(np.int32)
    return CURVES[conv.activation.name].function(wrapped)


def _operand(values: Array, activation: Activation, dtype: str, zero_mean: bool, rules: Rules) -> Operand:
    values = values.astype(np.promote_types(values.dtype, np.float32), copy=False)
    if np.dtype(dtype).kind != "f":  # a shader's whole-number weights
        dtype = "float32"
    if activation.name == "linear" and not (flushes(dtype, rules) and is_denormal(values, dtype).any()):
        return Operand(values, None, zero_mean)
    working = dtype if rules.vulkan else np.promote_types(dtype, np.float32).name

    def rounded(block: Array) -> Expected:
        given = Expected.exactly(block)
        if flushes(dtype, rules):
            zeroed = np.where(is_denormal(block, dtype), 0, block)
            given = given.including(zeroed, zeroed)
        result = activate(given, activation, working, rules)
        return replace(stored(result, dtype, rules), want=result.want.astype(dtype).astype(values.dtype))

    result = in_blocks(rounded, values)
    doubt = np.fmax(np.fmax(result.high - result.want, result.want - result.low), 0)
    doubt[result.nan & ~np.isnan(result.want)] = np.inf
    return Operand(result.want, doubt if doubt.any() else None, zero_mean and activation.name in ODD)


def _float_conv(
    conv: Conv,
    x: Operand,
    w: Operand,
    bias: Array,
    alpha: Array | None,
    rules: Rules,
    plain: Sum,
    doubled: bool,
) -> Expected:
    accumulator, terms, spread = conv.acc_dtype, conv.products + 1, rules.spread
    output = conv.outputs["y"].dtype
    finite_bias = np.where(np.isfinite(bias), bias, 0)
    ceiling = conv.products * x.peak * w.peak + float(np.abs(finite_bias).max(initial=0))
    may_overflow = 2 * ceiling > float(np.finfo(accumulator).max)
    # A float16 accumulator loses whole terms, which is no random walk.
    statistical = (x.zero_mean or w.zero_mean) and not may_overflow and accumulator != "float16"
    exact_below = 0.0
    if not (statistical or spread):
        step = min(sums.grain(x.finite) * sums.grain(w.finite), sums.grain(bias))
        exact_below = sums.exact_below(step, "float32" if doubled else accumulator)
    exact = ceiling < exact_below

    narrow = exact and accumulator != "float64"  # twice as fast, and as exact
    total = plain(x.finite, w.finite.astype(np.float32 if narrow else np.float64))
    exponent = 2 if statistical else 1
    if exact:
        size = _NONE
    elif spread:
        size = correlate_largest(conv, x.power(exponent), w.power(exponent), spread.reach)
    else:
        size = plain(x.power(exponent), w.power(exponent))
    truncates = conv.inputs["x"].dtype == "float16" or spread is not None
    underflow = terms * least_normal(accumulator)
    working = "float32" if accumulator == "float64" and output != "float64" else accumulator

    def finish(
        total: Array, size: Array, bias: Array, doubt: Array, special: Array, nan: Array, alpha: Array
    ) -> Expected:
        total, size = total + bias, size + np.abs(bias) ** exponent
        if exact:
            slack = doubt
        else:
            bound = (
                partial(sums.statistical_slack, total, truncates=truncates)
                if statistical
                else sums.worst_slack
            )
            slack = bound(size, terms, accumulator) * (spread.growth if spread else 1) + underflow
            slack = np.where(size < exact_below, 0, slack) + doubt
            if doubled:
                slack += np.where(size < exact_below, 0, bound(size, terms, "float32"))
        result = Expected(total, total - slack, total + slack, nan | np.isinf(doubt))
        if may_overflow:
            result = sums.with_overflow(result, size, accumulator)
        if special.any():
            result = sums.with_infinite_terms(result, np.where(np.isinf(doubt), 0, special))
        if conv.activation.name != "linear":
            rounded = stored(result, working, rules)
            result = result.including(rounded.low, rounded.high)
            slopes = alpha if conv.activation.name == "prelu" else None
            result = activate(result, conv.activation, working, rules, slopes)
            if slopes is not None and is_denormal(slopes, working).any():
                zero = np.where(is_denormal(slopes, working) & (rounded.low < 0), rounded.low * 0, result.low)
                result = result.including(zero, zero)
        return stored(result, output, rules)

    special, nan = _not_finite(x, w, plain)
    special = special + (bias - finite_bias)
    slopes = _NONE if alpha is None else alpha.astype(np.float64)
    expected = in_blocks(finish, total, size, finite_bias, _doubt(x, w, plain), special, nan, slopes)
    if spread and output != "float16":
        # An output's usual size joins the norm, or a few that happen to cancel would fail a right kernel.
        usual = float(size.max(initial=0)) ** (1 / exponent) * _steepest(conv.activation, slopes)
        norm = float(np.linalg.norm(np.nan_to_num(expected.want, posinf=0, neginf=0)))
        return replace(expected, norm_limit=FAST_RELATIVE_L2 * math.hypot(norm, usual))
    return expected


def _steepest(activation: Activation, alpha: Array) -> float:
    slopes = () if activation.name == "clip" else activation.parameters
    return max(1.0, float(np.abs(alpha).max(initial=0)), *map(abs, slopes))


def _doubt(x: Operand, w: Operand, plain: Sum) -> Array:
    """The most that the operands' doubts move each sum; infinite where they decide if a term is finite."""
    doubt = _NONE
    for own, other, ordered in ((x, w, plain), (w, x, lambda w, x: plain(x, w))):
        if own.doubt is None:
            continue
        unbounded = np.isinf(own.doubt)
        most = other.power(1) + (0 if other.doubt is None else np.nan_to_num(other.doubt, posinf=0))
        doubt = doubt + ordered(np.where(unbounded, 0, own.doubt), most)
        if unbounded.any():
            doubt = np.where(ordered(unbounded * 1.0, np.ones(most.shape)) > 0, np.inf, doubt)
        if not other.all_finite:
            may_be_zero = (own.doubt > 0) & (own.doubt >= np.abs(own.values))
            doubt = np.where(ordered(may_be_zero * 1.0, np.isinf(other.values) * 1.0) > 0, np.inf, doubt)
    return doubt


def _not_finite(x: Operand, w: Operand, plain: Sum) -> tuple[Array, Array]:
    """The sum of each output's terms that are not finite, and where padding meets a weight that is not."""
    if x.all_finite and w.all_finite:
        return _NONE, np.zeros((), bool)
    everywhere, w_special = np.ones(x.values.shape), ~np.isfinite(w.values) * 1.0
    special_weights = plain(everywhere, w_special)
    count = special_weights + plain(~np.isfinite(x.values) * 1.0, 1 - w_special)
    # NaN and zero have no sign, so the signs add up to the count only if all terms are the same infinity.
    x_sign, w_sign = (np.nan_to_num(np.sign(operand.values)).astype(np.float64) for operand in (x, w))
    signs = plain(x_sign, w_sign * w_special) + plain(x_sign * np.isinf(x.values), w_sign * (1 - w_special))
    special = np.where(count == 0, 0, np.where(np.abs(signs) == count, signs * np.inf, np.nan))
    return special, special_weights < w_special.sum(axis=(1, 2))

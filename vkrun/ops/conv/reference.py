"""The conv reference: its sums, their bound, and that bound carried through the activation and rounding."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from vkrun.ir.dtypes import type_of
from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Array
from vkrun.numerics import sums
from vkrun.numerics.curves import CURVES, activate
from vkrun.numerics.intervals import Expected, Rules, in_blocks, is_denormal, is_narrow, least_normal, stored
from vkrun.numerics.sliding import as_rows, from_rows
from vkrun.ops.conv.correlate import Correlate, as_filters, correlate, correlate_largest
from vkrun.ops.conv.problem import Conv
from vkrun.ops.conv.terms import (
    HALF,
    ZERO,
    Operand,
    Sum,
    as_half,
    make_operand,
    not_finite,
    past_half,
    summed_error,
)

FAST_RELATIVE_L2 = 1e-5
Addends = Mapping[str, Array]  # the bias and the residual, which broadcast to [output pixel, filter]


@dataclass(frozen=True)
class Bound:
    """The bound that suits a conv's data. A sum's `size` is that of its terms, each to the `exponent`."""

    conv: Conv
    rules: Rules
    summed_in: tuple[str, ...]  # by the kernel, and by the reference if that errs too
    statistical: bool
    exact_below: float  # sums of a lesser size are exact
    all_exact: bool
    may_overflow: bool
    rounds_operands: bool  # to float16, for `math: half`

    @property
    def exponent(self) -> int:
        return 2 if self.statistical else 1

    def slack(self, total: Array, size: Array) -> Array:
        if self.all_exact:
            return ZERO
        terms, spread = self.conv.products + 1 + ("residual" in self.conv.inputs), self.rules.spread
        truncates = is_narrow(self.conv.inputs["x"].dtype) or self.rounds_operands or spread is not None
        slack = sum(
            sums.statistical_slack(total, size, terms, dtype, truncates)
            if self.statistical
            else sums.worst_slack(size, terms, dtype)
            for dtype in self.summed_in
        )
        if self.rounds_operands and self.statistical:
            slack = slack + sums.statistical_slack(total, size, 1, HALF.name)
        elif self.rounds_operands:
            slack = slack + sums.worst_slack(size, 2, HALF.name) * (1 + HALF.unit)
        underflow = terms * least_normal(self.conv.acc_dtype)
        return np.where(size < self.exact_below, 0, slack * (spread.growth if spread else 1) + underflow)


def expect_conv(
    conv: Conv,
    inputs: Mapping[str, Array],
    rules: Rules,
    on_device: Correlate | None = None,
    x_error: Array | None = None,
) -> Expected:
    """`on_device` makes the sums in place of NumPy. It errs as a kernel does, which doubles the bound.

    `x_error` is how far a kernel's x may be from the given one, where an earlier step computed it.
    """
    for name in ("x", "w") if rules.spread else ():
        if not np.isfinite(inputs[name]).all():
            raise ProblemError(
                f"math: fast needs finite inputs, but {name} has NaN or infinity", ("inputs", name)
            )
    x, w = as_rows(inputs["x"], conv.window), as_filters(conv, inputs["w"])
    plain = partial(on_device or correlate, conv)
    addends = {"bias": inputs.get("bias", ZERO)}
    if "residual" in inputs:
        addends["residual"] = as_rows(inputs["residual"], conv.window)
    if conv.acc_dtype == "int32":
        expected = Expected.exactly(_integer_conv(conv, x, w, addends, plain))
    else:
        operands = (
            make_operand(x, conv.input_activation, conv.inputs["x"].dtype, "x" in rules.zero_mean, rules),
            make_operand(w, conv.weight_activation, conv.inputs["w"].dtype, "w" in rules.zero_mean, rules),
        )
        if x_error is not None:
            operands = (operands[0].off_by(as_rows(x_error, conv.window)), operands[1])
        if _is_half(conv):
            operands = (as_half(operands[0]), as_half(operands[1]))
        addends = {name: values.astype(np.float64) for name, values in addends.items()}
        alpha = inputs.get("alpha", ZERO).astype(np.float64)
        summed_in = (conv.acc_dtype, "float32") if on_device else (conv.acc_dtype,)
        expected = _float_conv(
            _choose_bound(conv, rules, summed_in, *operands, addends), *operands, addends, alpha, plain
        )
    return expected.map(lambda rows: from_rows(rows, conv.window))


def _is_half(conv: Conv) -> bool:
    return conv.math == "half" and not is_narrow(conv.inputs["x"].dtype)


def _integer_conv(conv: Conv, x: Array, w: Array, addends: Addends, plain: Sum) -> Array:
    x, w = CURVES[conv.input_activation.name].function(x), CURVES[conv.weight_activation.name].function(w)
    # float64 holds any sum of 8-bit products exactly, and has BLAS. Wider ones may wrap.
    total = plain(x, w.astype(np.float64 if x.itemsize == w.itemsize == 1 else np.int64))
    wrapped = total.astype(np.int64).astype(np.int32) + sum(
        values.astype(np.int32) for values in addends.values()
    )
    return CURVES[conv.activation.name].function(wrapped)


def _choose_bound(
    conv: Conv, rules: Rules, summed_in: tuple[str, ...], x: Operand, w: Operand, addends: Addends
) -> Bound:
    peaks = (float(np.abs(values).max(initial=0, where=np.isfinite(values))) for values in addends.values())
    ceiling = conv.products * x.peak * w.peak + sum(peaks)
    may_overflow = 2 * ceiling > type_of(conv.acc_dtype).largest
    # A float16 accumulator loses whole terms, which is no random walk.
    statistical = (x.zero_mean or w.zero_mean) and not may_overflow and not is_narrow(conv.acc_dtype)
    rounds_operands = _is_half(conv) and not (x.fits_half and w.fits_half)
    exact_below = 0.0
    if not (statistical or rules.spread or rounds_operands):
        step = min(sums.grain(x.finite) * sums.grain(w.finite), *map(sums.grain, addends.values()))
        exact_below = min(sums.exact_below(step, dtype) for dtype in summed_in)
    return Bound(
        conv,
        rules,
        summed_in,
        statistical=statistical,
        exact_below=exact_below,
        all_exact=ceiling < exact_below,
        may_overflow=may_overflow,
        rounds_operands=rounds_operands,
    )


def _float_conv(bound: Bound, x: Operand, w: Operand, addends: Addends, alpha: Array, plain: Sum) -> Expected:
    conv, spread, exponent = bound.conv, bound.rules.spread, bound.exponent
    narrow = bound.all_exact and conv.acc_dtype != "float64"  # twice as fast, and as exact
    total = plain(x.finite, w.finite.astype(np.float32 if narrow else np.float64))
    if bound.all_exact:
        size = ZERO
    elif spread:
        size = correlate_largest(conv, x.power(exponent), w.power(exponent), spread.reach)
    else:
        size = plain(x.power(exponent), w.power(exponent))
    special, nan = not_finite(x, w, plain)

    def finish(
        total: Array, size: Array, error: Array, special: Array, nan: Array, alpha: Array, *added: Array
    ) -> Expected:
        for name, values in zip(addends, added, strict=True):
            finite = np.where(np.isfinite(values), values, 0)
            total, size = total + finite, size + np.abs(finite) ** exponent
            error = error + np.abs(finite) * _may_flush(conv, name, values)
            special = special + (values - finite)
        slack = bound.slack(total, size) + error
        result = Expected(total, total - slack, total + slack, nan | np.isinf(error))
        if bound.may_overflow:
            result = sums.with_overflow(result, size, conv.acc_dtype)
        if special.any():
            result = sums.with_infinite_terms(result, np.where(np.isinf(error), 0, special))
        return stored(_activated(conv, result, alpha, bound.rules), conv.outputs["y"].dtype, bound.rules)

    error = summed_error(x, w, plain)
    expected = in_blocks(finish, total, size, error, special, nan, alpha, *addends.values())
    if bound.rounds_operands and (overflows := past_half(x, w, plain)) is not None:
        expected = _or_not_finite(bound, expected, overflows, alpha)
    if spread and not (bound.rounds_operands or is_narrow(conv.outputs["y"].dtype)):
        # An output's usual size joins the norm, or a few that happen to cancel would fail a right kernel.
        usual = float(size.max(initial=0)) ** (1 / exponent) * _steepest(conv, alpha)
        norm = float(np.linalg.norm(np.nan_to_num(expected.want, posinf=0, neginf=0)))
        return replace(expected, norm_limit=FAST_RELATIVE_L2 * math.hypot(norm, usual))
    return expected


def _or_not_finite(bound: Bound, expected: Expected, where: Array, alpha: Array) -> Expected:
    """Also admit what the activation makes of a sum that is infinite or NaN."""
    for end in (-np.inf, np.inf):
        limit = _activated(bound.conv, Expected.exactly(np.full(bound.conv.filters, end)), alpha, bound.rules)
        limit = stored(limit, bound.conv.outputs["y"].dtype, bound.rules)
        flat = where & np.isfinite(limit.want)
        expected = expected.including(
            np.where(flat, limit.low, expected.low), np.where(flat, limit.high, expected.high)
        )
    return replace(expected, nan=expected.nan | where, infinite=where)


def _activated(conv: Conv, total: Expected, alpha: Array, rules: Rules) -> Expected:
    if conv.activation.name == "linear":
        return total
    narrowed = conv.acc_dtype == "float64" != conv.outputs["y"].dtype
    working = "float32" if narrowed else conv.acc_dtype
    rounded = stored(total, working, rules)
    total = total.including(rounded.low, rounded.high)
    if conv.activation.name != "prelu":
        return activate(total, conv.activation, working, rules)
    result = activate(total, conv.activation, working, rules, alpha)
    by_flushed_slope = np.where(_may_flush(conv, "alpha", alpha) & (total.low < 0), total.low * 0, result.low)
    return result.including(by_flushed_slope, by_flushed_slope)


def _may_flush(conv: Conv, name: str, values: Array) -> Array | bool:
    spec = conv.inputs.get(name)
    return spec is not None and type_of(spec.dtype).is_float and is_denormal(values, spec.dtype)


def _steepest(conv: Conv, alpha: Array) -> float:
    slopes = () if conv.activation.name == "clip" else conv.activation.parameters
    return max(1.0, float(np.abs(alpha).max(initial=0)), *map(abs, slopes))

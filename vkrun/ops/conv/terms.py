"""A conv's x and w as its sums see them: activated, rounded, and perhaps not finite."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Array
from vkrun.numerics.activations import Activation
from vkrun.numerics.curves import ODD, activate
from vkrun.numerics.intervals import Expected, Rules, in_blocks, is_denormal, stored, working_type

Sum = Callable[[Array, Array], Array]  # the plain sums of one conv, for any x and w
ZERO = np.zeros(())
HALF = type_of("float16")


@dataclass(frozen=True)
class Operand:
    """x or w after its activation."""

    values: Array
    error: Array | None  # how far a kernel's value may be from it, by the activation's error or by flushing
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

    @property
    def fits_half(self) -> bool:
        return self.error is None and bool((self.finite.astype(HALF.name) == self.finite).all())

    def off_by(self, error: Array) -> Self:
        """With this error added to its own."""
        return (
            replace(self, error=error if self.error is None else error + self.error) if error.any() else self
        )

    def power(self, exponent: int) -> Array:
        return np.asarray((np.square if exponent == 2 else np.abs)(self.finite, dtype=np.float64))


def make_operand(values: Array, activation: Activation, dtype: str, zero_mean: bool, rules: Rules) -> Operand:
    values = values.astype(np.promote_types(values.dtype, np.float32), copy=False)
    if not type_of(dtype).is_float:  # a shader's whole-number weights
        dtype = "float32"
    if activation.name == "linear" and not is_denormal(values, dtype).any():
        return Operand(values, None, zero_mean)
    working = working_type(dtype, rules)

    def rounded(block: Array) -> Expected:
        zeroed = np.where(is_denormal(block, dtype), 0, block)
        result = activate(Expected.exactly(block).including(zeroed, zeroed), activation, working, rules)
        return replace(stored(result, dtype, rules), want=result.want.astype(dtype).astype(values.dtype))

    result = in_blocks(rounded, values)
    return Operand(result.want, None, zero_mean and activation.name in ODD).off_by(distance_to_ends(result))


def distance_to_ends(interval: Expected) -> Array:
    """It is infinite where the interval also admits NaN."""
    error: Array = np.fmax(np.fmax(interval.high - interval.want, interval.want - interval.low), 0)
    error[interval.nan & ~np.isnan(interval.want)] = np.inf
    return error


def as_half(operand: Operand) -> Operand:
    """Under `math: half`, where what float16 holds only as a denormal may be lost."""
    small = is_denormal(operand.values, HALF.name)
    return operand.off_by(np.abs(operand.finite) * small) if small.any() else operand


def past_half(x: Operand, w: Operand, plain: Sum) -> Array | None:
    """Which outputs have an operand that is too large for float16, if any has."""
    large_x, large_w = (np.abs(operand.finite) > HALF.largest for operand in (x, w))
    if not (large_x.any() or large_w.any()):
        return None
    return np.asarray((plain(large_x * 1.0, np.ones(large_w.shape)) > 0) | large_w.any(axis=(1, 2)))


def summed_error(x: Operand, w: Operand, plain: Sum) -> Array:
    """The most that the operands' errors move each sum; infinite where they decide if a term is finite."""
    error = ZERO
    for own, other, ordered in ((x, w, plain), (w, x, lambda w, x: plain(x, w))):
        if own.error is None:
            continue
        unbounded = np.isinf(own.error)
        most = other.power(1) + (0 if other.error is None else np.nan_to_num(other.error, posinf=0))
        error = error + ordered(np.where(unbounded, 0, own.error), most)
        if unbounded.any():
            error = np.where(ordered(unbounded * 1.0, np.ones(most.shape)) > 0, np.inf, error)
        if not other.all_finite:
            may_be_zero = (own.error > 0) & (own.error >= np.abs(own.values))
            error = np.where(ordered(may_be_zero * 1.0, np.isinf(other.values) * 1.0) > 0, np.inf, error)
    return error


def not_finite(x: Operand, w: Operand, plain: Sum) -> tuple[Array, Array]:
    """The sum of each output's terms that are not finite, and where padding meets a weight that is not."""
    if x.all_finite and w.all_finite:
        return ZERO, np.zeros((), bool)
    everywhere, w_special = np.ones(x.values.shape), ~np.isfinite(w.values) * 1.0
    special_weights = plain(everywhere, w_special)
    count = special_weights + plain(~np.isfinite(x.values) * 1.0, 1 - w_special)
    # NaN and zero have no sign, so the signs add up to the count only if all terms are the same infinity.
    x_sign, w_sign = (np.nan_to_num(np.sign(operand.values)).astype(np.float64) for operand in (x, w))
    signs = plain(x_sign, w_sign * w_special) + plain(x_sign * np.isinf(x.values), w_sign * (1 - w_special))
    special = np.where(count == 0, 0, np.where(np.abs(signs) == count, signs * np.inf, np.nan))
    return special, special_weights < w_special.sum(axis=(1, 2))

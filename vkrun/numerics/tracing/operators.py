"""Arithmetic, comparisons, roundings and selections, element by element."""

import itertools
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from vkrun.ir.plan import Array
from vkrun.numerics.tracing.arithmetic import current, leeway
from vkrun.numerics.tracing.array import RULES, Traced, lift, rule
from vkrun.numerics.tracing.steps import alike, discrete, hull, step, unit

_DIVISION = 5  # unit roundoffs: Vulkan's 2.5 ULP
_ORDERED = (np.add, np.subtract, np.multiply, np.negative, np.maximum, np.minimum, np.fmax, np.fmin)


def on_integers(ufunc: np.ufunc, *operands: Traced) -> Traced:
    """Exact, for each choice of the operands' ends."""
    value = ufunc(*(each.value for each in operands))
    unknown: Any = False
    if ufunc in (np.floor_divide, np.remainder, np.fmod) and current().excuses_undefined:
        unknown = operands[1].value == 0
    if not any(each.rounded.any() for each in operands):
        return discrete(value, value, value, unknown)
    corners = list(itertools.product(*((each.low, each.high) for each in operands)))
    results = [ufunc(*corner) for corner in corners]
    is_wide = reduce(np.logical_or, (each.high * 1.0 - each.low > 1 for each in operands))
    if ufunc in _ORDERED:  # then the ends bound all that lies between them, unless they wrap
        unwrapped = (ufunc(*(end * 1.0 for end in corner)) for corner in corners)
        is_wide = is_wide & reduce(np.logical_or, map(np.not_equal, unwrapped, results))
    return discrete(value, *hull(*results), unknown | is_wide)


def operator(*ufuncs: np.ufunc) -> Callable[[Callable[..., Traced]], Callable[..., Traced]]:
    """Registers a rule for floats. Integers need none."""

    def register(on_floats: Callable[..., Traced]) -> Callable[..., Traced]:
        def apply(ufunc: np.ufunc, *given: Any) -> Traced:
            operands = alike(*given)
            if not operands[0].is_float:
                return on_integers(ufunc, *operands)
            return on_floats(ufunc, *operands) if len(ufuncs) > 1 else on_floats(*operands)

        RULES.update({ufunc.__name__: partial(apply, ufunc) for ufunc in ufuncs})
        return on_floats

    return register


@operator(np.add)
def add(a: Traced, b: Traced) -> Traced:
    """The error goes by the operands' size, since a kernel may scale them or add them to others first."""
    ends, size = (a.low + b.low, a.high + b.high), np.abs(a.value) + np.abs(b.value)
    result = step((a, b), a.value + b.value, ends, size=size, may_be_exact=True)
    if any(x.origin == "exp" and one.size == 1 and one.value == 1 for x, one in ((a, b), (b, a))):
        result.origin = "1 + exp"
    return result


@operator(np.negative)
def negative(x: Traced) -> Traced:
    return Traced.of(-x.value, -x.high, -x.low, x.rounded.copy(), x.dtype)


@operator(np.subtract)
def subtract(a: Traced, b: Traced) -> Traced:
    return add(a, negative(b))


@operator(np.absolute, np.fabs)
def _absolute(_: np.ufunc, x: Traced) -> Traced:
    low, high = np.maximum(np.maximum(x.low, -x.high), 0), np.maximum(-x.low, x.high)
    return Traced.of(np.abs(x.value), low, high, x.rounded.copy(), x.dtype)


@operator(np.square)
def square(x: Traced) -> Traced:
    size = lift(np.abs(x))
    return step((x,), x.value**2, (size.low**2, size.high**2), may_be_exact=True)


@operator(np.multiply)
def multiply(a: Traced, b: Traced) -> Traced:
    if a.shape == b.shape and all(map(np.array_equal, a.parts[:3], b.parts[:3])):
        return square(a)
    ends = hull(a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high)
    return step((a, b), a.value * b.value, ends, may_be_exact=True)


@rule("divide")
def divide(*operands: Any) -> Traced:
    a, b = alike(*operands, floats=True)
    value = a.value / b.value
    low, high = hull(a.low / b.low, a.low / b.high, a.high / b.low, a.high / b.high)
    has_pole = (b.low <= 0) & (b.high >= 0) & ((b.low < b.high) | current().excuses_undefined)
    if has_pole.any():
        low, high = np.where(has_pole, -np.inf, low), np.where(has_pole, np.inf, high)
    by_power_of_two = type(operands[1]) in (int, float) and abs(np.frexp(b.value)[0]) == 0.5
    own = (1 if by_power_of_two else _DIVISION) * unit() * np.abs(value)
    if b.origin == "1 + exp":  # a kernel may take it from tanh, whose error near -1 is absolute
        own = (
            own
            + leeway(current().working)
            * np.where(np.abs(value) < np.abs(a.value) / 4, np.abs(a.value), 0)
            / 4
        )
    return step((a, b), value, (low, high), own, may_be_exact=by_power_of_two)


@operator(np.maximum, np.minimum, np.fmax, np.fmin)
def _extreme(ufunc: np.ufunc, a: Traced, b: Traced) -> Traced:
    rounded = np.less(*map(ufunc, a.ends, b.ends))
    return Traced.of(ufunc(a.value, b.value), ufunc(a.low, b.low), ufunc(a.high, b.high), rounded, a.dtype)


@operator(np.floor, np.ceil, np.trunc, np.rint, np.sign)
def _staircase(ufunc: np.ufunc, x: Traced) -> Traced:
    low, high = x.ends
    return discrete(ufunc(x.value), ufunc(low), ufunc(high), dtype=x.dtype)


@operator(np.floor_divide)
def _floor_divide(a: Traced, b: Traced) -> Traced:
    quotient = np.floor(a / b)
    return discrete(a.value // b.value, quotient.low, quotient.high, dtype=a.dtype)


@operator(np.remainder, np.fmod)
def _remainder(ufunc: np.ufunc, a: Traced, b: Traced) -> Traced:
    """As GLSL defines it."""
    result = a - b * (np.floor if ufunc is np.remainder else np.trunc)(a / b)
    return discrete(ufunc(a.value, b.value), result.low, result.high, dtype=a.dtype)


def _ends_to_compare(*operands: Any) -> list[tuple[Array, Array, Array]]:
    return [(each.value, *each.ends) for each in map(lift, operands)]


def _ordering(ufunc: np.ufunc, *operands: Any) -> Traced:
    (a, a_low, a_high), (b, b_low, b_high) = _ends_to_compare(*operands)
    return discrete(ufunc(a, b), *hull(ufunc(a_low, b_high), ufunc(a_high, b_low)))


@rule("equal")
def _equal(*operands: Any) -> Traced:
    (a, a_low, a_high), (b, b_low, b_high) = _ends_to_compare(*operands)
    return discrete(a == b, (a_low == b_high) & (a_high == b_low), (a_low <= b_high) & (b_low <= a_high))


def _logical(ufunc: np.ufunc, *operands: Any) -> Traced:
    return on_integers(ufunc, *(lift(each).astype(bool, copy=False) for each in operands))


def _bitwise(ufunc: np.ufunc, *operands: Any) -> Traced:
    return on_integers(ufunc, *alike(*operands))


def _class_of(ufunc: np.ufunc, x: Traced) -> Traced:
    return lift(ufunc(x.value))


for _rule, _ufuncs in (
    (_ordering, (np.less, np.less_equal, np.greater, np.greater_equal)),
    (_logical, (np.logical_and, np.logical_or, np.logical_xor, np.logical_not)),
    (_bitwise, (np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.invert, np.left_shift, np.right_shift)),
    (_class_of, (np.isnan, np.isinf, np.isfinite)),
):
    RULES.update({ufunc.__name__: partial(_rule, ufunc) for ufunc in _ufuncs})


@rule("where")
def where(condition: Any, *choices: Any) -> Any:
    if not choices:
        return np.nonzero(condition)
    test, (a, b) = lift(condition).astype(bool, copy=False), alike(*choices)
    value, low, high, rounded = (np.where(test.value, *pair) for pair in zip(a.parts, b.parts, strict=True))
    if test.rounded.any():
        low = np.where(test.rounded, np.fmin(a.low, b.low), low)
        high = np.where(test.rounded, np.fmax(a.high, b.high), high)
        rounded = rounded | test.rounded & (low < high)
    return Traced.of(value, low, high, rounded, a.dtype)


@rule("clip")
def _clip(x: Any, a_min: Any = None, a_max: Any = None, **named: Any) -> Any:
    least, most = named.pop("min", a_min), named.pop("max", a_max)
    x = x if least is None else np.maximum(lift(x), least)
    return x if most is None else np.minimum(lift(x), most, **named)


@rule("round", "around")
def _round(x: Traced, decimals: int = 0) -> Any:
    if decimals:
        return (np.rint(x * 10.0**decimals) / 10.0**decimals).astype(x.dtype)
    return np.rint(x) if x.is_float else x


@rule("select")
def _select(conditions: Any, choices: Any, default: Any = 0) -> Any:
    for condition, choice in reversed(list(zip(conditions, choices, strict=True))):
        default = where(condition, choice, default)
    return default


@rule("nan_to_num")
def _nan_to_num(x: Traced, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None) -> Any:
    cleaned = np.nan_to_num(x.value.astype(x.dtype), nan=nan, posinf=posinf, neginf=neginf)
    return where(np.isfinite(x), x, cleaned)


@rule("signbit")
def _signbit(x: Traced) -> Any:
    return where(x.rounded, x < 0, np.signbit(x.value))


RULES.update(
    not_equal=lambda a, b: ~_equal(a, b),
    positive=lambda x: x.copy(),
    conjugate=lambda x: x.copy(),
    reciprocal=lambda x: 1 / x,
    fix=np.trunc,
    divmod=lambda a, b: (a // b, a % b),
    copysign=lambda a, b: where(np.signbit(b), -np.abs(a), np.abs(a)),
    heaviside=lambda x, at_zero: where(x == 0, at_zero, (x > 0) * 1.0),
    isneginf=lambda x: lift(np.isneginf(x.value)),
    isposinf=lambda x: lift(np.isposinf(x.value)),
)

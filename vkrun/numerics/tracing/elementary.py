"""Elementary functions, each with the precision that Vulkan promises for GLSL's built-in."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Array
from vkrun.numerics.tracing.arithmetic import current
from vkrun.numerics.tracing.array import RULES, Traced, lift, rule
from vkrun.numerics.tracing.operators import on_integers, square, where
from vkrun.numerics.tracing.steps import alike, discrete, hull, step, unit

Error = Callable[[Array, Array], Array]  # from the operand and the result


def _by_width(wide: float, narrow: float) -> float:
    return narrow if type_of(current().working).itemsize == 2 else wide


def _ulps(count: Any, y: Array) -> Array:
    return np.asarray(2 * unit() * count * np.abs(y))


def _exp_error(x: Array, y: Array) -> Array:
    return _ulps(_by_width(3, 1) + 2 * np.minimum(np.abs(x), 1e3), y)


def _log_error(x: Array, y: Array) -> Array:
    """Near 1, it is absolute."""
    return np.maximum(_ulps(3, y), _by_width(8, 16) * unit())


def _arc_error(x: Array, y: Array) -> Array:
    return _ulps(_by_width(4096, 5), y)


def _arcsine_error(x: Array, y: Array) -> Array:
    """GLSL takes it from the arc tangent of x and sqrt(1 - x * x), which cancels near 1."""
    cancels = 4 * unit() / np.sqrt(np.maximum(1 - x * x, 4 * unit()))
    return np.asarray(_arc_error(x, np.maximum(np.abs(y), 0.25)) + cancels)


def _absolute_error(x: Array, y: Array) -> Array:
    """Of a curve that a shader makes from exp, or from a polynomial, with terms of about 1."""
    return np.asarray(_by_width(16, 6) * unit() * np.maximum(np.abs(y), 1))


def _monotone(
    function: Callable[[Array], Array], error: Error, domain: tuple[float, float] | None, operand: Any
) -> Traced:
    (x,) = alike(operand, floats=True)
    value, ends = function(x.value), [x.low, x.high]
    if domain:  # an operand that is inside it is taken to stay so
        ends = [np.where(np.isnan(value), end, np.clip(end, *domain)) for end in ends]
    low, high = hull(*map(function, ends))
    result = step((x,), value, (low, high), error(x.value, value))
    if function in (np.exp, np.exp2, np.sqrt):
        np.maximum(result.low, 0, out=result.low)
    if domain and (astride := np.isnan(value) & (x.high >= domain[0]) & (x.low <= domain[1])).any():
        return discrete(value, result.low, result.high, astride, x.dtype)
    result.origin = "exp" if function is np.exp else ""
    return result


def _each(function: Callable[[float], float]) -> Callable[[Array], Array]:
    return lambda x: np.fromiter(map(function, np.ravel(x).tolist()), np.float64).reshape(np.shape(x))


_POSITIVE, _UNIT = (0, math.inf), (-1, 1)
_CURVES: dict[str, tuple[Callable[[Array], Array], Error, tuple[float, float] | None]] = {
    "exp": (np.exp, _exp_error, None),
    "expm1": (np.expm1, lambda x, y: _exp_error(x, y + 1) + _absolute_error(x, y), None),
    "log": (np.log, _log_error, _POSITIVE),
    "log2": (np.log2, _log_error, _POSITIVE),
    "log10": (np.log10, _log_error, _POSITIVE),
    "log1p": (np.log1p, lambda x, y: _log_error(x, y) + 2 * unit(), (-1, math.inf)),
    "sqrt": (np.sqrt, lambda x, y: _ulps(_by_width(4.5, 2), y), _POSITIVE),
    "cbrt": (np.cbrt, lambda x, y: _power_error(x, np.asarray(1 / 3), y), None),
    "arctan": (np.arctan, _arc_error, None),
    "arcsin": (np.arcsin, _arcsine_error, _UNIT),
    "arccos": (np.arccos, _arcsine_error, _UNIT),
    "tanh": (np.tanh, _absolute_error, None),
    "sinh": (np.sinh, lambda x, y: _exp_error(x, np.abs(y) + 1), None),
    "arcsinh": (np.arcsinh, lambda x, y: _absolute_error(x, y) * (1 + np.minimum(x, 0) ** 2), None),
    "arccosh": (np.arccosh, lambda x, y: _absolute_error(x, y + 1 / np.maximum(y, 1e-4)), (1, math.inf)),
    "arctanh": (np.arctanh, _absolute_error, _UNIT),
    "erf": (_each(math.erf), _absolute_error, None),
    "erfc": (_each(math.erfc), _absolute_error, None),
}
RULES.update({name: partial(_monotone, *curve) for name, curve in _CURVES.items()})


def erf(x: Any) -> Any:
    """NumPy has none. It takes plain arrays too."""
    return RULES["erf"](x) if isinstance(x, Traced) else _each(math.erf)(x)


def erfc(x: Any) -> Any:
    return RULES["erfc"](x) if isinstance(x, Traced) else _each(math.erfc)(x)


def _wave(function: np.ufunc, operand: Any) -> Traced:
    """Vulkan's promise is absolute, and for one turn. Taking away the other turns rounds the angle."""
    (x,) = alike(operand, floats=True)
    value, turns = function(x.value), _by_width(8, 2) * unit() * np.abs(x.value)
    in_float32 = 4 * (x.radius + turns) * min(type_of("float32").unit / unit(), 1)
    radius = np.minimum(np.minimum(x.radius, 2) + turns, in_float32 + current().angle_limit)
    return step((x,), value, (value - radius, value + radius), np.asarray(_by_width(2**-11, 2**-7)))


def _power_error(base: Array, exponent: Array, y: Array) -> Array:
    """That of exp2(exponent * log2(base))."""
    logarithm = np.nan_to_num(np.log2(np.abs(base)), neginf=0)
    of_logarithm = np.abs(exponent * y) * _log_error(base, logarithm)
    return np.asarray(np.nan_to_num(of_logarithm + _exp_error(exponent * logarithm, y)))


@rule("power", "float_power")
def power(*operands: Any) -> Traced:
    a, b = alike(*operands)
    if not a.is_float:
        return on_integers(np.power, a, b)
    constant: float = operands[1] if type(operands[1]) in (int, float) else math.nan
    if constant == 2:
        return square(a)
    if constant in (1, 3, 4, 0.5, -0.5, -1, -2) and _by_width(False, True):  # no one calls pow for these
        factors = lift(np.sqrt(a) if constant % 1 else math.prod([a] * int(abs(constant) - 1), start=a))
        return factors if constant > 0 else 1 / factors
    value = a.value**b.value
    bases = (
        np.where(a.value >= 0, np.maximum(a.low, 0), a.low),
        np.where(a.value < 0, np.minimum(a.high, 0), a.high),
    )
    exponents = [np.where(a.value < 0, b.value, end) for end in (b.low, b.high)]
    low, high = hull(*(base**exponent for base in bases for exponent in exponents))
    if (astride := (a.low < 0) & (a.high > 0)).any():
        far = np.where(b.value > 0, np.maximum(-a.low, a.high) ** b.value, np.inf)
        low, high = np.where(astride, -far * (b.value % 2 == 1), low), np.where(astride, far, high)
    result = step((a, b), value, (low, high), _power_error(a.value, b.value, value))
    result.rounded &= a.rounded | b.rounded | (a.value != 2) | (b.value % 1 != 0)  # a power of two is exact
    return result


@rule("arctan2")
def _arctan2(*operands: Any) -> Traced:
    y, x = alike(*operands, floats=True)
    value = np.arctan2(y.value, x.value)
    low, high = hull(*(np.arctan2(a, b) for a in (y.low, y.high) for b in (x.low, x.high)))
    on_cut = (
        (y.low <= 0) & (y.high >= 0) & (x.low <= 0) & (y.rounded | x.rounded | current().excuses_undefined)
    )
    low, high = np.where(on_cut, -np.pi, low), np.where(on_cut, np.pi, high)
    result = step((y, x), value, (low, high), _arc_error(value, value))
    return discrete(value, result.low, result.high, on_cut & (x.high >= 0), result.dtype)


@rule("logaddexp")
def _logaddexp(*operands: Any) -> Any:
    a, b = alike(*operands, floats=True)
    value = np.logaddexp(a.value, b.value)
    ends = np.logaddexp(a.low, b.low), np.logaddexp(a.high, b.high)
    return step((a, b), value, ends, _log_error(value, value) + _absolute_error(value, value))


@rule("frexp")
def _frexp(x: Traced) -> tuple[Any, Traced]:
    size = lift(np.abs(x))
    exponent = discrete(*(np.frexp(part)[1] for part in (size.value, *size.ends)))
    return x * power(2.0, -exponent), exponent


RULES.update(
    sin=partial(_wave, np.sin),
    cos=partial(_wave, np.cos),
    tan=lambda x: np.sin(x) / np.cos(x),
    cosh=lambda x: _monotone(np.cosh, _exp_error, None, np.abs(x)),
    exp2=lambda x: power(2.0, x),
    ldexp=lambda x, exponent: x * power(2.0, lift(exponent)),
    hypot=lambda a, b: np.sqrt(a * a + b * b),
    deg2rad=lambda x: x * (math.pi / 180),
    radians=lambda x: x * (math.pi / 180),
    rad2deg=lambda x: x * (180 / math.pi),
    degrees=lambda x: x * (180 / math.pi),
    sinc=lambda x: where(x == 0, 1.0, np.sin(math.pi * x) / (math.pi * x)),
    expit=lambda x: 1 / (1 + np.exp(-x)),  # SciPy's
)

"""Activations in float64, and intervals carried through them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from vkrun.ir.plan import Array
from vkrun.numerics.activations import Activation
from vkrun.numerics.intervals import Expected, Rules, least_normal, ulp, unit

ULPS = 8
_erfc = np.vectorize(math.erfc, otypes=[np.float64])


def _sigmoid(x: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-x)))


def _elu(x: Array) -> Array:
    return np.where(x < 0, np.expm1(x), x)


def _gated(gate: Callable[[Array], Array]) -> Callable[[Array], Array]:
    """x * gate(x), with its limit at minus infinity."""
    return lambda x: np.where(x == -np.inf, 0, x * gate(x))


def _leaky(x: Array, slope: Array | float) -> Array:
    return np.where(x < 0, x * slope, x)


@dataclass(frozen=True)
class Curve:
    function: Callable[..., Array]
    turn: float | None = None  # where it may stop falling and start to rise
    rounds_once: bool = True  # at most: any other is within ULPS
    exponential: bool = False  # goes as exp(x) for x < 0, and takes on its error of 2|x| ULP
    gated: bool = False  # infinity times zero at minus infinity, so NaN is right there too
    cancels: bool = False  # the gate is a difference, so its error is absolute
    shifted: bool = False  # adds its last parameter, which may cancel, so that error is absolute too


CURVES = {
    "linear": Curve(lambda x: x),
    "relu": Curve(lambda x: np.maximum(x, 0)),
    "relu6": Curve(lambda x: np.clip(x, 0, 6)),
    "elu": Curve(_elu, rounds_once=False),
    "sigmoid": Curve(_sigmoid, rounds_once=False, exponential=True),
    "tanh": Curve(np.tanh, rounds_once=False),
    "gelu": Curve(
        _gated(lambda x: _erfc(-x / math.sqrt(2)) / 2),
        turn=-0.7517915246935645,
        rounds_once=False,
        gated=True,
        cancels=True,
    ),
    "silu": Curve(_gated(_sigmoid), turn=-1.278464542761074, rounds_once=False, exponential=True, gated=True),
    "hardswish": Curve(
        _gated(lambda x: np.clip(x + 3, 0, 6) / 6), turn=-1.5, rounds_once=False, gated=True, cancels=True
    ),
    "leaky_relu": Curve(_leaky, turn=0.0),
    "clip": Curve(np.clip),
    "scale": Curve(np.multiply),
    "prelu": Curve(_leaky, turn=0.0),
    "hardsigmoid": Curve(
        lambda x, slope, offset: np.clip(slope * x + offset, 0, 1), rounds_once=False, shifted=True
    ),
}
ODD = ("linear", "tanh", "scale")  # these keep a distribution symmetric about zero


def activate(
    x: Expected, activation: Activation, dtype: str, rules: Rules, alpha: Array | None = None
) -> Expected:
    """The interval of activation(x) when it is worked out in `dtype`, before its last rounding."""
    if activation.name == "linear":
        return x
    curve = CURVES[activation.name]
    parameters = activation.parameters if alpha is None else (alpha,)

    def at(point: Array) -> Expected:
        point = point.astype(np.float64, copy=False)
        value = Expected.exactly(curve.function(point, *parameters))
        if curve.shifted:
            value = value.widened(ULPS * unit(dtype) * abs(activation.parameters[-1]))
        return value if curve.rounds_once else value.widened(_slack(curve, point, value.want, dtype, rules))

    result = at(x.want)
    if x.low is not x.high:
        turns = [] if curve.turn is None else [np.clip(curve.turn, x.low, x.high)]
        for point in (x.low, x.high, *turns):
            other = at(point)
            result = result.including(other.low, other.high)
    nan = result.nan | x.nan | (curve.gated & (x.low == -np.inf))
    return Expected(result.want, result.low, result.high, nan)


def _slack(curve: Curve, x: Array, y: Array, dtype: str, rules: Rules) -> Array:
    below_zero = -np.clip(x, -128, 0)  # farther out, every curve is flat
    slack = (ULPS + 2 * below_zero * curve.exponential) * ulp(y, dtype)
    if curve.exponential:  # the gate may be flushed where its product with x would not be
        slack += (1 + below_zero) * 4 * least_normal(dtype)
    if curve.cancels:
        slack += ULPS * unit(dtype) * np.minimum(below_zero, 16)
    if rules.vulkan and not curve.exponential:  # as exp(x) - 1, or the built-in tanh, which cancel near zero
        slack += 2 * ULPS * unit(dtype)
    return np.asarray(slack)

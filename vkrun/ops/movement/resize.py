"""Resizing. Each position is an exact fraction, so that no rounding decides which neighbour is nearest."""

import math
from collections.abc import Mapping
from fractions import Fraction
from numbers import Real

import numpy as np

from vkrun.ir.attributes import Attributes, is_list, one_of, refuse
from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Array, Spec
from vkrun.ir.problem import ELEMENT_LIMIT, FLOATS, check_type
from vkrun.ir.shown import shown
from vkrun.ir.window import has_channels_first, spatial_rank
from vkrun.ops.movement.kinds import Movement
from vkrun.ops.routes import Route

COORDINATES = ("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric")
ROUNDINGS = ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
_HALF = Fraction(1, 2)


def make_resize(op: str, inputs: Mapping[str, Spec], attributes: Attributes) -> Movement:
    x, route = inputs["x"], Route.through(inputs["x"])
    rank = spatial_rank(x)
    mode = attributes.choice("mode", ("nearest", "linear"))
    if mode == "linear":
        check_type("x of a linear resize", x.dtype, FLOATS, ("inputs", "x"))
    coordinates, rounding = (
        attributes.choice("coordinates", COORDINATES),
        attributes.choice("rounding", ROUNDINGS),
    )
    sizes = None if attributes.get("size") is None else attributes.per_axis("size", rank, None)
    scales = _read_scales(attributes.get("scale"), rank)
    if not (sizes or scales):
        raise refuse("size", "resize needs the attribute 'size' or 'scale'")
    for place in range(rank):
        axis = place + 1 + has_channels_first(attributes, rank)
        old = x.shape[axis]
        if not old:
            raise ProblemError(f"x of shape {list(x.shape)} has no pixels to resize", ("inputs", "x"))
        new = sizes[place] if sizes else math.floor(old * scales[place])
        start, step = _line(coordinates, old, new, scales[place] if scales else Fraction(new, old))
        if start == 0 and step == 1 and new == old:
            continue
        if mode == "nearest" and rounding.startswith("round"):
            start += _HALF if rounding == "round_prefer_ceil" else -_HALF
        divisor = math.lcm(start.denominator, step.denominator)
        rounds_up = mode == "nearest" and rounding in ("ceil", "round_prefer_floor")
        whole = {"start": int(start * divisor) + (divisor - 1) * rounds_up, "step": int(step * divisor)}
        farthest = int(abs(start) + step * new)  # see scaled_position in walk.glsl
        if max(*map(abs, whole.values()), farthest, divisor * (4 + (farthest >> 19))) >= ELEMENT_LIMIT:
            raise ProblemError(
                f"resizing {old} positions to {new} by this scale is past the limit", ("attrs",)
            )
        route = route.changed(axis, extent=new, limit=old, divisor=divisor, **whole)
    return Movement(op, inputs, {"y": Spec(route.shape, x.dtype)}, {"y": route}, mode)


def line_of_samples(old: int, coordinates: str, size: int = 0, scale: float = 0) -> tuple[Array, float]:
    """Where each output lies along an axis of x, and the scale. Give the size or the scale."""
    ratio = _simplest_fraction(scale) if scale else Fraction(size, old)
    new = math.floor(old * ratio)
    start, step = _line(one_of("coordinates", coordinates, COORDINATES), old, new, ratio)
    return float(start) + float(step) * np.arange(new), float(ratio)


def _line(coordinates: str, old: int, new: int, scale: Fraction) -> tuple[Fraction, Fraction]:
    """Where the first output lies in x, and how far apart the outputs are."""
    if coordinates == "align_corners":
        return Fraction(0), Fraction(old - 1, new - 1) if new > 1 else Fraction(0)
    if coordinates == "asymmetric" or (coordinates == "pytorch_half_pixel" and new == 1):
        return Fraction(0), 1 / scale
    centring = (old - new / scale) / 2 if coordinates == "half_pixel_symmetric" else 0
    return centring + _HALF / scale - _HALF, 1 / scale


def _read_scales(given: object, rank: int) -> list[Fraction]:
    if given is None:
        return []
    values = given if is_list(given) else [given] * rank
    if len(values) != rank:
        raise refuse("scale", f"scale has {len(values)} values, but x has {rank} spatial axes")
    return [_simplest_fraction(value) for value in values]


def _simplest_fraction(value: object) -> Fraction:
    """Of those that float32 cannot tell from the value: 0.6 means 3/5."""
    if isinstance(value, bool) or not isinstance(value, Real) or value < 2**-24 or not value < 2**24:
        raise refuse("scale", f"a scale is a number from 2^-24 to 2^24, not {shown(value)}")
    fractions = (Fraction(float(value)).limit_denominator(2**bits) for bits in range(64))
    return next(each for each in fractions if np.float32(float(each)) == np.float32(float(value)))

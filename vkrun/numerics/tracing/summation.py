"""Sums, scans and matrix products, in any order. docs/verdicts.md derives the bound."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Array
from vkrun.numerics.tracing.arithmetic import count_terms, current, leeway, using
from vkrun.numerics.tracing.array import Traced, rule
from vkrun.numerics.tracing.steps import alike, discrete, step, unit

_SHORT = 16  # terms, up to which the worst case is no wider than the likely one
_SPELLED_OUT = 9  # terms, up to which a kernel may write a sum as a + b + c, in the type of its other steps
_PIECES = 8  # of a sum, whose totals show how far its partial sums stray
_HUGE = 1e100  # stands for an unknown error, since zero times infinity is NaN


def _summing_unit() -> float:
    return type_of(current().summing).unit


def _pieces(count: int) -> list[slice]:
    length = max(-(-count // _PIECES), _SHORT)
    return [slice(start, start + length) for start in range(0, max(count, 1), length)]


def _finite(values: Array) -> Array:
    return values if np.isfinite(values).all() else np.where(np.isfinite(values), values, 0)


def _peak(total: Array, magnitude: Array, pieces: Array, squares: Array) -> Array:
    """The size of the largest partial sum. Terms of mixed signs cancel as in a random walk."""
    return np.asarray(np.minimum((magnitude + np.abs(total)) / 2, pieces + 2 * np.sqrt(squares)))


def _peak_of(terms: Array) -> Array:
    pieces = sum(np.abs(terms[..., piece].sum(-1)) for piece in _pieces(terms.shape[-1]))
    return _peak(terms.sum(-1), np.abs(terms).sum(-1), np.asarray(pieces), np.square(terms).sum(-1))


def _in_step(terms: Array, peak: Array) -> Array:
    """How many roundings, along the last axis, may add up and not cancel. For varied terms it is about √n.

    A term is rounded to the partial sum's last place. So terms err alike if they are equal, or if they differ
    by less than that place: then their phases on its grid agree.
    """
    count = terms.shape[-1]
    if count <= _SHORT:
        return np.asarray(np.count_nonzero(terms, axis=-1))
    places = terms / np.maximum(2 * _summing_unit() * peak, 1e-300)[..., None]
    phases, counted = (2 * np.pi * (places - np.rint(places))).astype(np.float32), terms != 0
    agreeing = np.hypot((np.cos(phases) * counted).sum(-1), np.sin(phases).sum(-1))
    ordered, index = np.sort(terms.astype(np.float32), axis=-1), np.arange(count, dtype=np.int32)
    starts = np.maximum.accumulate(np.where(ordered != np.roll(ordered, 1, -1), index, 0), axis=-1)
    repeats = np.sqrt(((2 * (index - starts) + 1) * (ordered != 0)).sum(-1))  # of the runs' squared lengths
    return np.asarray(np.maximum(agreeing, repeats))


def _slack(length: int, count: Array, in_step: Array, peak: Array) -> Array:
    """Of a sum with `length` places, `count` of which hold a term."""
    roundings = np.minimum(count, np.sqrt(count) + 1.5 * in_step) + current().truncates * count / 4
    return np.asarray(roundings * max(_summing_unit(), unit() * (length <= _SPELLED_OUT)) * peak)


def _summed(
    operands: tuple[Traced, ...],
    value: Array,
    ends: tuple[Array, Array],
    slack: Array,
    peak: Array,
    magnitude: Array,
) -> Traced:
    arithmetic = current()
    row = type_of(arithmetic.summing)
    if row.itemsize == 2:  # the case has accepted a sum that can overflow
        slack = np.where(peak + slack > row.largest, np.inf, slack)
    # The step looks for infinities among its operands, whose shapes are not the result's.
    special = ~np.isfinite(value)
    unknown = special & (ends[0] < ends[1])
    low, high = np.where(unknown, -np.inf, value), np.where(unknown, np.inf, value)
    whole = Traced(value, low, high, special, operands[0].dtype)
    with using(replace(arithmetic, working=arithmetic.summing)):
        result = step((whole,), value, ends, slack, peak)
    if not any(each.rounded.any() or (each.value != np.rint(each.value)).any() for each in operands):
        result.rounded &= magnitude * row.unit >= 1  # whole numbers add up exactly
    return result


def _of_integers(add_up: Callable[[Array], Array], x: Traced) -> Traced:
    value = add_up(x.value)
    if not x.rounded.any():
        return discrete(value, value, value)
    low, high = add_up(x.low), add_up(x.high)
    return discrete(value, low, high, (low != add_up(x.low * 1.0)) | (high != add_up(x.high * 1.0)))


def total(x: Traced) -> Traced:
    """Along the last axis."""
    if not x.is_float:
        return _of_integers(lambda part: part.sum(-1), x)
    terms = _finite(x.value)
    peak = _peak_of(terms)
    count_terms(x.shape[-1])
    # Adding a term errs by no more than the term. So all those that are this small cost as much as one.
    felt = np.where(np.abs(terms) * x.shape[-1] < _summing_unit() * peak[..., None], 0, terms)
    count = np.count_nonzero(felt, axis=-1) + (felt != terms).any(-1)
    slack = _slack(x.shape[-1], count, _in_step(felt, peak), peak)
    result = _summed(
        (x,), x.value.sum(-1), (x.low.sum(-1), x.high.sum(-1)), slack, peak, np.abs(terms).sum(-1)
    )
    np.maximum(
        result.low, np.where((x.low >= 0).all(-1), x.low.max(-1, initial=0) / 2, -np.inf), out=result.low
    )
    return result


def running_total(x: Traced) -> Traced:
    """Along the last axis. A scan may take a prefix as a longer one less some terms, so all of them count."""
    if not x.is_float:
        return _of_integers(lambda part: part.cumsum(-1), x)
    terms = _finite(x.value)
    peak, magnitude = _peak_of(terms), np.abs(terms).cumsum(-1)
    so_far = np.minimum(magnitude, peak[..., None])
    slack = _slack(x.shape[-1], (terms != 0).cumsum(-1), _in_step(terms, peak)[..., None], so_far)
    ends = x.low.cumsum(-1), x.high.cumsum(-1)
    return _summed(
        (x,), x.value.cumsum(-1), ends, slack, np.broadcast_to(peak[..., None], x.shape), magnitude
    )


@rule("matmul")
def matmul(*operands: Any) -> Any:
    a, b = alike(*operands)
    if a.ndim == 1:
        return matmul(a[None], b)[(..., 0) if b.ndim == 1 else (..., 0, slice(None))]
    if b.ndim == 1:
        return matmul(a, b[:, None])[..., 0]
    if a.is_float:
        return _float_matmul(a, b)
    value = a.value @ b.value
    if not (a.rounded.any() or b.rounded.any()):
        return discrete(value, value, value)
    carried = _carried(*alike(a, b, floats=True))
    radius = np.minimum(carried, 2**30).astype(value.dtype)
    return discrete(
        value, value - radius, value + radius, (radius < carried) | (value - radius > value + radius)
    )


def _carried(a: Traced, b: Traced) -> Array:
    """What the operands' errors make of the product."""
    a_radius, b_radius = (np.nan_to_num(each.radius, posinf=_HUGE) for each in (a, b))
    radius = np.zeros(())
    if a_radius.any():
        radius = a_radius @ (np.abs(_finite(b.value)) + b_radius)
    if b_radius.any():
        radius = radius + np.abs(_finite(a.value)) @ b_radius
    is_known = max(a_radius.max(initial=0), b_radius.max(initial=0)) < _HUGE
    return radius if is_known else np.where(radius > _HUGE**0.5, np.inf, radius)


def _float_matmul(a: Traced, b: Traced) -> Traced:
    left, right = _finite(a.value), _finite(b.value)
    count_terms(left.shape[-1])
    finite, pieces = np.zeros(()), np.zeros(())
    for piece in _pieces(left.shape[-1]):
        part = left[..., piece] @ right[..., piece, :]
        finite, pieces = finite + part, pieces + np.abs(part)
    value = finite if left is a.value and right is b.value else a.value @ b.value
    magnitude, squares = np.abs(left) @ np.abs(right), np.square(left) @ np.square(right)
    peak = _peak(finite, magnitude, pieces, squares)

    # Adding a term errs by no more than the term, so the tail of a softmax costs only its own size.
    small = np.abs(left) * left.shape[-1] < _summing_unit() * np.abs(left).max(-1, keepdims=True, initial=0)
    small &= (left != 0) & (not current().truncates)  # cutting toward zero may cost a whole last place
    tails = np.abs(left * small) @ np.abs(right) if small.any() else 0
    felt = np.where(small, 0, left)

    def of_both(measure: Callable[[Array], Array]) -> tuple[Array, Array]:
        return measure(felt)[..., :, None], measure(np.ascontiguousarray(right.mT))[..., None, :]

    # Products vary if either factor does. But where they have one sign, the small ones are all lost alike.
    in_step = of_both(lambda terms: _in_step(terms, _peak_of(terms)))
    one_sign = np.abs(finite) / np.maximum(magnitude, 1e-300)
    alike_count = np.minimum(*in_step) + np.abs(np.subtract(*in_step)) * one_sign**2
    count = np.minimum(*of_both(lambda terms: np.count_nonzero(terms, axis=-1)))
    working = type_of(current().working)
    products = np.minimum(
        leeway(working.name) * magnitude, unit() * (6 * np.sqrt(squares) + 3 * np.abs(finite))
    )
    underflow = 2 * unit() * working.least_normal if working.name == "float16" else working.least_normal
    if working.name == "float16":  # an operand may be cast to a denormal, too
        underflow *= 1 + np.add(*of_both(lambda terms: np.abs(terms).max(-1, initial=0)))
    radius = _carried(a, b)
    low = np.where(radius == np.inf, -np.inf, value - radius)
    high = np.where(radius == np.inf, np.inf, value + radius)
    slack = (
        _slack(left.shape[-1], count, alike_count, peak)
        + products
        + 2 * tails
        + (count + small.sum(-1)[..., None]) * underflow
    )
    return _summed((a, b), value, (low, high), slack, peak, magnitude)

"""NumPy's reductions, scans and contractions, each brought to a few rules that work along the last axis."""

import math
import string
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Array
from vkrun.numerics.tracing.arithmetic import Untraceable, current, leeway
from vkrun.numerics.tracing.array import RULES, Traced, is_float, lift, rule
from vkrun.numerics.tracing.operators import where
from vkrun.numerics.tracing.steps import alike, discrete, unit
from vkrun.numerics.tracing.summation import matmul, running_total, total

Along = Callable[[Traced], Traced]  # the last axis


def reduced(along: Along, x: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Traced:
    x = lift(x)
    if dtype is not None and not (x.is_float and is_float(np.dtype(dtype))):
        x = x.astype(dtype)
    axes = normalize_axis_tuple(range(x.ndim) if axis is None else axis, x.ndim)
    kept = [size for index, size in enumerate(x.shape) if index not in axes]
    moved = np.moveaxis(x, axes, range(-len(axes), 0))
    result = along(moved.reshape(*kept, math.prod(x.shape[index] for index in axes)))
    result = result if dtype is None or result.is_float else result.astype(dtype)
    return result.map(lambda part: np.expand_dims(part, axes)) if keepdims else result


def scanned(along: Along, x: Any, axis: int | None = None, dtype: Any = None) -> Any:
    x = lift(x) if dtype is None or lift(x).is_float else lift(x).astype(dtype)
    result = along(x.ravel()) if axis is None else along(x.swapaxes(axis, -1)).swapaxes(axis, -1)
    return result if dtype is None or result.is_float else result.astype(dtype)


def _selected(select: Callable[..., Array], x: Traced) -> Traced:
    """For a function that never falls when an element rises, and rounds nothing."""
    low, high = (select(end, axis=-1) for end in x.ends)
    value, lowest, highest = (select(part, axis=-1) for part in x.parts[:3])
    return Traced.of(value, lowest, highest, low < high, x.dtype)


def _extreme(ufunc: np.ufunc, x: Any, axis: Any = None, *, initial: Any = None, **keywords: Any) -> Any:
    if "where" in keywords:
        x = where(keywords.pop("where"), x, initial)
    result = reduced(partial(_selected, ufunc.reduce), x, axis, **keywords)
    return result if initial is None else ufunc(result, initial)


def _product(multiply: Callable[..., Array], x: Traced) -> Traced:
    if not x.is_float:
        return lift(multiply(x.certain("multiplies integers that rounding may change"), axis=-1))
    value, size = multiply(x.value, axis=-1), np.abs(x.value)
    working = type_of(current().working)
    radius = multiply((size + x.radius) * (1 + unit()), axis=-1) * (1 + leeway(working.name)) - np.abs(value)
    # In some order, a partial product may leave the type's range.
    most, least = (
        multiply(np.maximum(size, 1), axis=-1),
        multiply(np.where(size, np.minimum(size, 1), 1), axis=-1),
    )
    radius = np.where(least < working.least_normal, radius + most * working.least_normal, radius)
    overflows = np.isfinite(value) & (most > working.largest) | np.isinf(value) & current().excuses_undefined
    return discrete(value, value - radius, value + radius, overflows, x.dtype)


def _mean(x: Traced) -> Traced:
    result: Traced = total(alike(x, floats=True)[0]) / x.shape[-1]
    return result


@rule("sum")
def _sum(x: Any, *arguments: Any, initial: Any = None, **keywords: Any) -> Any:
    x = where(keywords.pop("where"), x, 0) if "where" in keywords else x
    result = reduced(total, x, *arguments, **keywords)
    return result if initial is None else result + initial


@rule("var")
def _variance(
    x: Any, axis: Any = None, dtype: Any = None, *, ddof: int = 0, keepdims: bool = False
) -> Traced:
    def along(x: Traced) -> Traced:
        """An error in the mean shifts all deviations alike, which adds only its square."""
        mean = _mean(x)
        right = mean.value[..., None]
        deviations = x - Traced.of(right, right, right, True, mean.dtype)
        result: Traced = total(deviations**2) / (x.shape[-1] - ddof)
        result.high += mean.radius**2 * x.shape[-1] / max(x.shape[-1] - ddof, 1)
        result.rounded |= result.low < result.high
        return result

    return reduced(along, x, axis, dtype, keepdims=keepdims)


@rule("norm", "vector_norm")
def _norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    if ord not in (None, "fro") and (x.ndim > 1 if axis is None else np.ndim(axis)):
        raise Untraceable("it takes a matrix's norm")
    (size,) = alike(np.abs(x), floats=True)
    if ord in (None, "fro", 2):
        return np.sqrt((size * size).sum(axis, keepdims=keepdims))
    if ord in (np.inf, -np.inf):
        return (size.max if ord > 0 else size.min)(axis, keepdims=keepdims)
    return (
        size.sum(axis, keepdims=keepdims)
        if ord == 1
        else (size**ord).sum(axis, keepdims=keepdims) ** (1 / ord)
    )


@rule("average")
def _average(x: Any, axis: Any = None, weights: Any = None, *, keepdims: bool = False) -> Any:
    if weights is None:
        return np.mean(x, axis, keepdims=keepdims)
    x, weights = lift(x), lift(weights)
    if weights.shape != x.shape:
        weights = np.moveaxis(weights.reshape(-1, *[1] * (x.ndim - 1)), 0, axis)
    return (x * weights).sum(axis, keepdims=keepdims) / weights.sum(axis, keepdims=keepdims)


@rule("diff")
def _diff(x: Any, n: int = 1, axis: int = -1, prepend: Any = None) -> Any:
    if prepend is not None:
        start = prepend if np.ndim(prepend) else np.full_like(np.take(x, [0], axis), prepend)
        x = np.concatenate([start, x], axis)
    for _ in range(n):
        moved = np.moveaxis(x, axis, -1)
        x = np.moveaxis(moved[..., 1:] - moved[..., :-1], -1, axis)
    return x


@rule("tensordot")
def _tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    a, b = lift(a), lift(b)
    ours, theirs = (range(-axes, 0), range(axes)) if isinstance(axes, int) else map(np.atleast_1d, axes)
    count = len(ours)
    a, b = np.moveaxis(a, list(ours), range(-count, 0)), np.moveaxis(b, list(theirs), range(count))
    rows, terms, columns = a.shape[: a.ndim - count], math.prod(b.shape[:count]), b.shape[count:]
    product = matmul(a.reshape(math.prod(rows), terms), b.reshape(terms, math.prod(columns)))
    return product.reshape((*rows, *columns))


@rule("dot")
def _dot(a: Any, b: Any) -> Any:
    a, b = lift(a), lift(b)
    return _tensordot(a, b, (-1, max(b.ndim - 2, 0))) if a.ndim and b.ndim else a * b


@rule("einsum")
def _einsum(subscripts: str, *given: Any, optimize: Any = False, dtype: Any = None) -> Any:
    """Two operands at a time, each pair as a batch of matrix products."""
    operands = [lift(each) if dtype is None else lift(each).astype(dtype) for each in given]
    labels, wanted = _spelled_out(subscripts, [each.ndim for each in operands])
    x, ours = _diagonal(operands[0], labels[0])
    for number in range(1, len(operands)):
        y, theirs = _diagonal(operands[number], labels[number])
        x, ours = _contracted(x, ours, y, theirs, set(wanted).union(*labels[number + 1 :]))
    if summed := tuple(index for index, label in enumerate(ours) if label not in wanted):
        x, ours = x.sum(summed), "".join(label for label in ours if label in wanted)
    return x.transpose([ours.index(label) for label in wanted])


def _spelled_out(subscripts: str, ranks: list[int]) -> tuple[list[str], str]:
    """Each operand's labels and the result's, with no ellipsis."""
    left, arrow, wanted = subscripts.replace(" ", "").partition("->")
    terms = left.split(",")
    hidden = [rank - len(term.replace("...", "")) for term, rank in zip(terms, ranks, strict=True)]
    spare = "".join(letter for letter in string.ascii_letters if letter not in subscripts)[: max(hidden)]
    if not arrow:
        wanted = "..." + "".join(sorted(each for each in set(left) - set(".,") if left.count(each) == 1))
    labels = [
        term.replace("...", spare[len(spare) - count :]) for term, count in zip(terms, hidden, strict=True)
    ]
    return labels, wanted.replace("...", spare)


def _diagonal(x: Traced, labels: str) -> tuple[Any, str]:
    distinct = "".join(dict.fromkeys(labels))
    return x.map(lambda part: np.einsum(f"{labels}->{distinct}", part)), distinct


def _contracted(x: Traced, ours: str, y: Traced, theirs: str, needed: set[str]) -> tuple[Any, str]:
    shared = [label for label in ours if label in theirs]
    batch, inner = ([label for label in shared if (label in needed) == keep] for keep in (True, False))
    rows, columns = ([label for label in labels if label not in shared] for labels in (ours, theirs))

    def as_matrices(z: Traced, labels: str, first: list[str], second: list[str]) -> Any:
        sizes = dict(zip(labels, z.shape, strict=True))
        shape = [*(sizes[each] for each in batch), *(math.prod(sizes[e] for e in g) for g in (first, second))]
        return z.transpose([labels.index(label) for label in batch + first + second]).reshape(shape)

    left, right = as_matrices(x, ours, rows, inner), as_matrices(y, theirs, inner, columns)
    product = matmul(left, right) if inner else left * right
    sizes = [
        *(x.shape[ours.index(each)] for each in rows),
        *(y.shape[theirs.index(each)] for each in columns),
    ]
    return product.reshape((*product.shape[:-2], *sizes)), "".join(batch + rows + columns)


@rule("convolve")
def _convolve(a: Any, b: Any, mode: str = "full") -> Any:
    long, short = sorted((lift(a), lift(b)), key=len, reverse=True)
    reach = len(short) - 1
    padding = {"full": (reach, reach), "same": (reach - reach // 2, reach // 2), "valid": (0, 0)}[mode]
    return matmul(np.lib.stride_tricks.sliding_window_view(np.pad(long, padding), len(short)), short[::-1])


@rule("correlate")
def _correlate(a: Any, b: Any, mode: str = "valid") -> Any:
    if len(b) > len(a):
        return _correlate(b, a, mode)[::-1]
    return _convolve(a, b[::-1], mode)


def _log_sum_exp(x: Any) -> Any:
    top = x.max(-1)
    shift = where(np.isfinite(top), top, 0)
    return shift + np.log(total(lift(np.exp(x - shift[..., None]))))


@rule("add.reduceat")
def _segment_sums(x: Any, starts: Any, axis: int = 0) -> Any:
    x, starts = lift(x).swapaxes(axis, -1), lift(starts).certain("cuts where rounding may change").tolist()
    spans = zip(starts, [*starts[1:], x.shape[-1]], strict=True)
    return np.stack([total(x[..., start : max(end, start + 1)]) for start, end in spans], -1).swapaxes(
        axis, -1
    )


def _along_first(function: Any, x: Any, axis: Any = 0, **keywords: Any) -> Any:
    """A ufunc's methods have another default axis."""
    return function(x, axis, **{name: value for name, value in keywords.items() if value is not None})


RULES.update(
    dict.fromkeys(("max", "amax"), partial(_extreme, np.maximum)),
    **dict.fromkeys(("min", "amin"), partial(_extreme, np.minimum)),
    nanmax=partial(_extreme, np.fmax),
    nanmin=partial(_extreme, np.fmin),
    nansum=lambda x, *rest, **keywords: _sum(where(np.isnan(x), 0, x), *rest, **keywords),
    any=lambda x, *rest, **keywords: _extreme(np.maximum, x != 0, *rest, initial=False, **keywords),
    all=lambda x, *rest, **keywords: _extreme(np.minimum, x != 0, *rest, initial=True, **keywords),
    count_nonzero=lambda x, *rest, **keywords: _sum(x != 0, *rest, **keywords),
    ptp=lambda x, *rest, **keywords: x.max(*rest, **keywords) - x.min(*rest, **keywords),
    mean=partial(reduced, _mean),
    std=lambda *arguments, **keywords: np.sqrt(_variance(*arguments, **keywords)),
    prod=partial(reduced, partial(_product, np.prod)),
    cumsum=partial(scanned, running_total),
    cumprod=partial(scanned, partial(_product, np.cumprod)),
    polyval=lambda factors, x: reduce(lambda y, factor: y * x + factor, lift(factors), 0.0),
    inner=lambda a, b: _tensordot(a, b, (-1, -1)),
    vdot=lambda a, b: matmul(lift(a).ravel(), lift(b).ravel()),
    vecdot=lambda a, b, axis=-1: (a * b).sum(axis),
    outer=lambda a, b: lift(a).ravel()[:, None] * lift(b).ravel(),
    trace=lambda x, *rest, **keywords: np.diagonal(x, *rest, **keywords).sum(-1),
)
for _name, _function in {
    "add.reduce": _sum,
    "logaddexp.reduce": partial(reduced, _log_sum_exp),
    "multiply.reduce": RULES["prod"],
    "maximum.reduce": RULES["max"],
    "minimum.reduce": RULES["min"],
    "add.accumulate": RULES["cumsum"],
    "multiply.accumulate": RULES["cumprod"],
    "maximum.accumulate": partial(scanned, partial(_selected, np.maximum.accumulate)),
    "minimum.accumulate": partial(scanned, partial(_selected, np.minimum.accumulate)),
}.items():
    RULES[_name] = partial(_along_first, _function)

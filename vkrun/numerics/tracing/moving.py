"""Functions that only move elements: by shape, or by indices, which may themselves be uncertain."""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from vkrun.ir.plan import Array
from vkrun.numerics.tracing.arithmetic import Untraceable
from vkrun.numerics.tracing.array import RULES, Traced, lift, plain, rule
from vkrun.numerics.tracing.operators import where
from vkrun.numerics.tracing.steps import alike, astype
from vkrun.numerics.tracing.summation import total

_MOST_ELEMENTS = 2**24  # to look at, over all the values that uncertain indices may have
_SHAPES = "takes a shape from a value that rounding may change"


def _joined(results: list[Any], dtypes: list[Any]) -> Any:
    """From the results for each of the four parts, which may be lists of arrays."""
    if isinstance(results[0], list | tuple):
        pieces = zip(zip(*results, strict=True), itertools.cycle(dtypes))
        return type(results[0])(_joined(list(parts), [dtype]) for parts, dtype in pieces)
    return Traced(results[0], results[1], results[2], results[3], dtypes[0])


def _of_one(function: Callable[..., Any], x: Any, *rest: Any, **keywords: Any) -> Any:
    x, rest, keywords = lift(x), plain(rest, _SHAPES), plain(keywords, _SHAPES)
    return _joined([function(part, *rest, **keywords) for part in x.parts], [x.dtype])


def _of_list(function: Callable[..., Any], arrays: Any, *rest: Any, **keywords: Any) -> Any:
    arrays = alike(*map(lift, arrays))
    parts = zip(*(each.parts for each in arrays), strict=True)
    return _joined([function(list(part), *rest, **keywords) for part in parts], [arrays[0].dtype])


def _of_each(function: Callable[..., Any], *given: Any, **keywords: Any) -> Any:
    arrays = [lift(each) for each in given]
    parts = zip(*(each.parts for each in arrays), strict=True)
    return _joined([function(*part, **keywords) for part in parts], [each.dtype for each in arrays])


def _like(function: Callable[..., Any], x: Traced, *rest: Any, **keywords: Any) -> Traced:
    return lift(function(np.empty(x.shape, x.dtype), *rest, **keywords))


def _of_outline(function: Callable[..., Any], x: Traced, *rest: Any, **keywords: Any) -> Any:
    return function(np.broadcast_to(np.zeros((), x.dtype), x.shape), *rest, **keywords)


for _rule, _names in (
    (
        _of_one,
        "reshape ravel transpose swapaxes moveaxis rollaxis squeeze expand_dims broadcast_to copy flip",
    ),
    (_of_one, "fliplr flipud roll rot90 repeat tile split array_split hsplit vsplit diagonal diag triu tril"),
    (_of_one, "matrix_transpose resize delete"),
    (_of_list, "concatenate stack hstack vstack dstack column_stack"),
    (_of_each, "meshgrid broadcast_arrays atleast_1d atleast_2d atleast_3d"),
    (_like, "zeros_like ones_like"),
    (_of_outline, "shape ndim size iscomplexobj"),
):
    RULES.update({name: partial(_rule, getattr(np, name)) for name in _names.split()})
for _name in ("reshape", "transpose", "flatten", "copy"):
    RULES[f"ndarray.{_name}"] = partial(_of_one, getattr(np.ndarray, _name))
RULES.update(
    sliding_window_view=partial(_of_one, np.lib.stride_tricks.sliding_window_view),
    empty_like=RULES["zeros_like"],
    append=lambda x, more, axis=None: np.concatenate(
        [lift(each).ravel() if axis is None else each for each in (x, more)], axis or 0
    ),
    item=lambda x: x.reshape(()) if x.is_float else x.certain(_SHAPES).item(),
)


@rule("full_like")
def _full_like(x: Traced, fill_value: Any, dtype: Any = None, **keywords: Any) -> Traced:
    result = _like(np.zeros_like, x, dtype, **keywords)
    result[...] = fill_value
    return result


@rule("pad")
def _pad(x: Traced, pad_width: Any, mode: Any = "constant", constant_values: Any = 0) -> Any:
    if mode not in ("constant", "edge", "reflect", "symmetric", "wrap"):
        raise Untraceable(f"it pads with the mode {mode}")
    padded = _of_one(np.pad, x, pad_width, mode)
    if mode != "constant":
        return padded
    inside = np.pad(np.ones(x.shape, bool), plain(pad_width, _SHAPES))
    border = np.pad(np.zeros(x.shape, x.dtype), plain(pad_width, _SHAPES), constant_values=constant_values)
    return where(inside, padded, border)


def _keys(key: Any) -> tuple[Any, Iterator[Any] | None]:
    """The right key; and if it is uncertain, keys among which each element has each index that it may."""
    entries = [lift(each) if isinstance(each, list) and each else each for each in _entries(key)]
    loose = [index for index, each in enumerate(entries) if isinstance(each, Traced) and each.rounded.any()]
    right = tuple(each.value if isinstance(each, Traced) else each for each in entries)
    if not loose:
        return right, None
    if any(entries[index].dtype == bool for index in loose):
        raise Untraceable("it selects by a condition that rounding may change")
    widths = [int((entries[index].high * 1.0 - entries[index].low).max()) + 1 for index in loose]
    if math.prod(widths) * max(1024, *(entries[index].size for index in loose)) > _MOST_ELEMENTS:
        raise Untraceable("it indexes by values that rounding leaves wide open")

    def shifted(offsets: tuple[int, ...]) -> Any:
        other = list(right)
        for index, offset in zip(loose, offsets, strict=True):
            other[index] = np.minimum(entries[index].low + offset, entries[index].high)
        return tuple(other)

    return right, map(shifted, itertools.product(*map(range, widths)))


def _entries(key: Any) -> tuple[Any, ...]:
    return key if isinstance(key, tuple) else (key,)


@rule("getitem")
def _get(x: Traced, key: Any) -> Traced:
    right, others = _keys(key)
    result = x.map(lambda part: part[right])
    for other in others or ():
        low, high = np.fmin(result.low, x.low[other]), np.fmax(result.high, x.high[other])
        result = Traced.of(result.value, low, high, low < high, x.dtype)
    return result


def _places(x: Traced) -> Array:
    return np.arange(x.size).reshape(x.shape)


@rule("setitem")
def _set(x: Traced, key: Any, new: Any) -> None:
    new, x.origin = astype(new, x.dtype), ""
    if isinstance(key, Traced) and key.dtype == bool and not new.ndim:
        key, new = ..., where(key[(..., *[None] * (x.ndim - key.ndim))], new, x)
    right, others = _keys(key)
    before = x.copy() if others else x
    for part, new_part in zip(x.parts, new.parts, strict=True):
        part[right] = new_part
    if others is None:
        return
    # Each place that an element may or may not land in holds the old value or any such element.
    places, low, high = _places(x), x.low.flatten(), x.high.flatten()
    for other in others:
        moved = places[other] != places[right]
        for targets in (places[other][moved], places[right][moved]):
            for ufunc, end, old, fresh in (
                (np.fmin, low, before.low, new.low),
                (np.fmax, high, before.high, new.high),
            ):
                ufunc.at(end, targets, ufunc(old.flat[targets], np.broadcast_to(fresh, moved.shape)[moved]))
    x.low[...], x.high[...] = low.reshape(x.shape), high.reshape(x.shape)
    x.rounded |= x.low < x.high


def _scatter(ufunc: np.ufunc, x: Traced, key: Any, terms: Any) -> None:
    """Each place's terms are laid out in a row of their own, and reduced as usual."""
    if not isinstance(x, Traced):
        raise Untraceable("it writes into an array that was made outside it")
    (right, others), places = _keys(key), _places(x)
    targets, options = places[right].ravel(), [places[other].ravel() for other in others or ()]
    terms = np.broadcast_to(astype(terms, x.dtype), places[right].shape).ravel()
    if options:  # an element with an uncertain place may be in each of them, or not
        pairs = np.unique(
            np.stack([np.tile(np.arange(terms.size), len(options)), np.concatenate(options)]), axis=1
        )
        is_sure, is_right = np.bincount(pairs[0])[pairs[0]] == 1, targets[pairs[0]] == pairs[1]
        present = Traced.of(is_right, is_sure, True, ~is_sure, bool)
        targets = pairs[1]
        terms = where(present, terms[pairs[0]], 0 if ufunc is np.add else x.ravel()[targets])
    order = np.argsort(targets, kind="stable")
    hit, starts, counts = np.unique(targets[order], return_index=True, return_counts=True)
    for width in np.unique(np.frexp(counts)[1]):  # rows of about one length together, to save padding
        group = np.frexp(counts)[1] == width
        columns, index = np.arange(2**width), np.unravel_index(hit[group], x.shape)
        rows = terms[order[np.minimum(starts[group, None] + columns, len(order) - 1)]]
        old = x[index][:, None]
        rows = where(columns < counts[group, None], rows, 0 if ufunc is np.add else old)
        rows = np.concatenate([old, rows], axis=1)
        x[index] = total(lift(rows)) if ufunc is np.add else ufunc.reduce(rows, axis=1)


RULES.update({f"{ufunc.__name__}.at": partial(_scatter, ufunc) for ufunc in (np.add, np.maximum, np.minimum)})


@rule("bincount")
def _bincount(x: Any, weights: Any = None, minlength: int = 0) -> Traced:
    x = lift(x)
    counts = lift(np.zeros(len(np.bincount(x.value, minlength=minlength)), int if weights is None else float))
    _scatter(
        np.add, counts, np.clip(x.astype(np.int64), 0, len(counts) - 1), 1 if weights is None else weights
    )
    return counts


def _along(x: Traced, indices: Any, axis: int) -> tuple[Any, ...]:
    key: list[Any] = list(np.indices(x.shape, sparse=True))
    key[axis] = indices
    return tuple(key)


@rule("take")
def _take(x: Any, indices: Any, axis: int | None = None, mode: str = "raise") -> Traced:
    x, axis = (lift(x).ravel(), 0) if axis is None else (lift(x), axis % np.ndim(x))
    if mode != "raise":
        size = x.shape[axis]
        indices = np.clip(indices, 0, size - 1) if mode == "clip" else np.remainder(indices, size)
    return _get(x, (*[slice(None)] * axis, indices)).map(np.copy)


RULES.update(
    fill=lambda x, new: _set(x, ..., new),
    take_along_axis=lambda x, indices, axis=-1: _get(lift(x), _along(lift(x), indices, axis)),
    put_along_axis=lambda x, indices, values, axis: _set(x, _along(x, indices, axis), values),
)

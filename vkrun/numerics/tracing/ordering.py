"""Sorting and searching. Where two values lie within each other's error, either order is right."""

from functools import partial
from typing import Any

import numpy as np

from vkrun.numerics.tracing.array import RULES, Traced, lift, rule
from vkrun.numerics.tracing.reductions import reduced, scanned
from vkrun.numerics.tracing.steps import alike, discrete


def _place_of_extreme(is_greatest: bool, x: Traced) -> Traced:
    """Of exact values that are equal, the first wins."""
    winner = (np.argmax if is_greatest else np.argmin)(x.value, axis=-1, keepdims=True)
    low, high = x.ends
    near = high >= low.max(-1, keepdims=True) if is_greatest else low <= high.min(-1, keepdims=True)
    rivals = near & (x.rounded | np.take_along_axis(x.rounded, winner, -1))
    places = np.where(rivals, np.arange(x.shape[-1]), winner)
    return discrete(winner[..., 0], places.min(-1), places.max(-1))


def _sorted(x: Traced) -> Traced:
    low, high = map(np.sort, x.ends)
    return Traced.of(np.sort(x.value), np.sort(x.low), np.sort(x.high), low < high, x.dtype)


def _order(is_stable: bool, x: Traced) -> Traced:
    """Each place may hold any index of its run of values that cannot be told apart."""
    order = np.argsort(x.value, kind="stable")
    if not x.size:
        return lift(order)
    low, high, rounded = (np.take_along_axis(part, order, -1) for part in (*x.ends, x.rounded))
    before = np.maximum.accumulate(high, axis=-1)[..., :-1]
    after = np.fmin.accumulate(low[..., ::-1], axis=-1)[..., -2::-1]
    is_settled_tie = is_stable & ~rounded[..., :-1] & ~rounded[..., 1:] & (before == after)
    begins = np.ones(x.shape, bool)
    begins[..., 1:] = ~(before >= after) | is_settled_tie
    starts, runs = np.flatnonzero(begins), np.cumsum(begins).reshape(x.shape) - 1
    least, most = (ufunc.reduceat(order.ravel(), starts)[runs] for ufunc in (np.minimum, np.maximum))
    return discrete(order, least, most)


@rule("sort")
def _sort(x: Traced, axis: int | None = -1, kind: str | None = None, *, stable: bool = False) -> Any:
    return scanned(_sorted, x, axis)


@rule("ndarray.sort")
def _sort_in_place(x: Traced, *arguments: Any, **keywords: Any) -> None:
    x[...] = _sort(x, *arguments, **keywords)


@rule("argsort")
def _argsort(x: Traced, axis: int | None = -1, kind: str | None = None, *, stable: bool = False) -> Any:
    """NumPy promises an order of ties only if it is asked for one."""
    return scanned(partial(_order, bool(stable) or kind in ("stable", "mergesort")), x, axis)


@rule("median")
def _median(x: Traced, axis: Any = None, *, keepdims: bool = False) -> Traced:
    def along(x: Traced) -> Any:
        ordered, count = _sorted(*alike(x, floats=True)), x.shape[-1]
        middle = ordered[..., count // 2]
        middle = middle if count % 2 else (ordered[..., count // 2 - 1] + middle) / 2
        return np.where(np.isnan(ordered[..., -1]), np.nan, middle)

    return reduced(along, x, axis, keepdims=keepdims)


@rule("searchsorted")
def _searchsorted(edges: Any, x: Any, side: Any = "left") -> Traced:
    edges, x = lift(edges), lift(x)
    (lowest, highest), (low, high) = map(np.sort, edges.ends), x.ends
    pairs = (edges.value, x.value), (highest, low), (lowest, high)
    return discrete(*(np.searchsorted(ordered, sought, side) for ordered, sought in pairs))


@rule("interp")
def _interp(x: Any, knots: Any, values: Any) -> Any:
    knots, values = lift(knots), lift(values)
    x = np.clip(lift(x), knots[0], knots[-1])
    right = np.clip(_searchsorted(knots, x), 1, len(knots) - 1)
    share = (x - knots[right - 1]) / (knots[right] - knots[right - 1])
    return values[right - 1] + share * (values[right] - values[right - 1])


@rule("histogram")
def _histogram(x: Any, bins: Any = 10, range: Any = None) -> tuple[Any, Any]:
    x = lift(x).ravel()
    if not np.ndim(bins):
        least, most = (x.min(), x.max()) if range is None else range
        edges = lift(np.histogram_bin_edges(x.value, bins, range))
        slack = (lift(np.arange(bins + 1)) * ((most - least) / bins) + least) * 1.0
        edges = discrete(edges.value, slack.low, slack.high) if slack.rounded.any() else edges
        edges[0], edges[-1] = least, most
        bins = edges
    edges = lift(bins)
    count = len(edges) - 1
    # A shader finds the bin from the distance to the first edge, which rounds.
    near = _searchsorted(edges - edges[0], x - edges[0], "right")
    found = discrete(np.searchsorted(edges.value, x.value, "right"), near.low, near.high)
    places = np.clip(found - 1, 0, count - 1)
    counts = lift(np.zeros(count, np.int64))
    np.add.at(counts, places, ((x >= edges[0]) & (x <= edges[-1])).astype(np.int64))
    return counts, edges


RULES.update(
    argmax=partial(reduced, partial(_place_of_extreme, True)),
    argmin=partial(reduced, partial(_place_of_extreme, False)),
    partition=lambda x, kth, axis=-1: _sort(x, axis),
    argpartition=lambda x, kth, axis=-1: _argsort(x, axis),
)
RULES["ndarray.partition"] = lambda x, kth, axis=-1: _sort_in_place(x, axis)

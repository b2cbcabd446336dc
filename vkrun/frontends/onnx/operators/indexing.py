"""The operators that take indices. Each becomes a gather of rows."""

import math
from collections.abc import Sequence

import numpy as np

from vkrun.frontends.onnx.operators.site import Converter, Site, axes_within
from vkrun.ir.errors import ProblemError
from vkrun.ops.passes.moves import expanded, gathered, joined, sliced
from vkrun.ops.passes.values import Value, cast, constant, step, view


def counting(shape: Sequence[int], axis: int) -> Value:
    """The positions along one axis, shaped to broadcast."""
    return constant(np.arange(shape[axis], dtype=np.int32).reshape(-1, *[1] * (len(shape) - 1 - axis)))


def row_numbers(coordinates: Sequence[Value], sizes: Sequence[int]) -> Value:
    """The row-major offsets of int32 coordinates that are in range."""
    terms = [
        step("mul", each, stride) if (stride := math.prod(sizes[axis + 1 :])) != 1 else each
        for axis, each in enumerate(coordinates)
    ]
    total, *others = sorted(terms, key=lambda each: each.array is None)  # so that the constants fold
    for term in others:
        total = step("add", total, term)
    return total


def _checked(indices: Value, size: int) -> Value:
    if indices.array is not None and not ((indices.array >= -size) & (indices.array < size)).all():
        raise ProblemError(f"an index lies outside the {size} positions of its axis")
    return indices


def _from_start(indices: Value, size: int) -> Value:
    """A negative index counts from the end."""
    return cast(step("mod", _checked(indices, size), max(size, 1)), "int32")


def _rows_and_numbers(site: Site) -> tuple[Value, Value]:
    """The data as rows, and the row that each index names."""
    x, indices = site.value(), site.value(1)
    if site.kind.endswith("ND"):
        shared, shape = int(site.number("batch_dims", 0)), indices.shape[:-1]
        coordinates = [counting(shape, axis) for axis in range(shared)]
        for place in range(indices.shape[-1]):
            column = view(sliced(indices, {indices.rank - 1: slice(place, place + 1)}), shape)
            coordinates.append(_from_start(column, x.shape[shared + place]))
    else:
        axis = site.axis(0)
        coordinates = [counting(indices.shape, each) for each in range(x.rank)]
        coordinates[axis] = _from_start(indices, x.shape[axis])
    sizes, row = x.shape[: len(coordinates)], x.shape[len(coordinates) :]
    return view(x, (math.prod(sizes), *row)), row_numbers(coordinates, sizes)


def _gather(site: Site) -> Value:
    (x, indices), axis = site.values(), site.axis(0)
    return gathered(x, _checked(indices, x.shape[axis]), axis)


def _scatter(site: Site) -> Value:
    """Each row of the result is an old row or an update."""
    rows, numbers = _rows_and_numbers(site)
    if numbers.array is None:
        raise ProblemError("its input indices must be a constant, but depends on the values of an input")
    count, updates = rows.shape[0], view(site.value(2), (numbers.spec.size, *rows.shape[1:]))
    sources = np.arange(count, dtype=np.int32)
    sources[numbers.array.ravel()] = count + np.arange(numbers.spec.size)
    return view(gathered(joined([rows, updates], 0), constant(sources), 0), site.value().shape)


def _one_hot(site: Site) -> Value:
    indices, (depth,), values = site.value(), site.sizes("depth", 1) or [0], site.value(2)
    (axis,) = axes_within([int(site.number("axis", -1))], indices.rank + 1)
    shape = (*indices.shape[:axis], depth, *indices.shape[axis:])
    x = cast(view(indices, (*shape[:axis], 1, *shape[axis + 1 :])), "int64")
    positions = cast(counting(shape, axis), "int64")
    is_hot = step("logical_or", step("equal", x, positions), step("equal", x, step("sub", positions, depth)))
    off, on = (sliced(values, {0: slice(place, place + 1)}) for place in range(2))
    return expanded(step("where", is_hot, on, off), shape)


CONVERTERS: dict[str, Converter] = {
    "Gather": _gather,
    **dict.fromkeys(("GatherElements", "GatherND"), lambda site: gathered(*_rows_and_numbers(site), axis=0)),
    **dict.fromkeys(("ScatterElements", "ScatterND"), _scatter),
    "OneHot": _one_hot,
}

"""TopK, as a sorting network of gathers and selections."""

import math
from collections.abc import Iterator

import numpy as np

from vkrun.frontends.onnx.operators.indexing import counting, row_numbers
from vkrun.frontends.onnx.operators.site import Converter, Site
from vkrun.ir.dtypes import type_of
from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Array
from vkrun.ops.passes.moves import expanded, gathered, sliced
from vkrun.ops.passes.values import Value, cast, constant, step, view


def _rounds(size: int) -> Iterator[Array]:
    """Each position's partner in a bitonic sort, in the form where the lower of the two always wins.

    So the size need not be a power of two: a position whose partner lies past the end keeps its element.
    """
    positions = np.arange(size, dtype=np.int32)
    for level in range((size - 1).bit_length() if size else 0):
        for flipped in (2 ** (level + 1) - 1, *(2**bit for bit in reversed(range(level)))):
            yield np.where(positions ^ flipped < size, positions ^ flipped, positions)


def _order(keys: Value, axis: int, before: str) -> Value:
    """The indices that sort the keys by the comparison `before`. Equal keys keep their order."""
    positions = counting(keys.shape, axis)
    indices = expanded(positions, keys.shape)
    for partners in map(constant, _rounds(keys.shape[axis])):
        their_keys, theirs = gathered(keys, partners, axis), gathered(indices, partners, axis)
        tied, earlier = step("equal", their_keys, keys), step("less", theirs, indices)
        they_win = step("logical_or", step(before, their_keys, keys), step("logical_and", tied, earlier))
        swaps = step("logical_xor", they_win, step("greater", positions, view(partners, positions.shape)))
        keys, indices = step("where", swaps, their_keys, keys), step("where", swaps, theirs, indices)
    return indices


def _top(site: Site) -> list[Value]:
    site.ignore("sorted")
    x, axis, (count,) = site.value(), site.axis(-1), site.sizes("k", 1) or []
    if not 0 <= count <= x.shape[axis]:
        raise ProblemError(f"it asks for {count} of the {x.shape[axis]} elements of its axis")
    keys = step("where", step("isnan", x), math.inf, x) if type_of(x.dtype).is_float else x
    order = _order(keys, axis, "greater" if site.flag("largest", True) else "less")
    indices = sliced(order, {axis: slice(count)})
    coordinates = [indices if each == axis else counting(x.shape, each) for each in range(x.rank)]
    values = gathered(view(x, [x.spec.size]), row_numbers(coordinates, x.shape), 0)
    return [values, cast(indices, "int64")]


CONVERTERS: dict[str, Converter] = {"TopK": _top}

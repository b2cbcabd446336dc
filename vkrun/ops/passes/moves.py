"""Values that only move elements. None is made where nothing moves, and a constant moves at once."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from vkrun.ops.movement.problem import PARTS
from vkrun.ops.passes.values import Value, apply, constant, view


def joined(parts: Sequence[Value], axis: int) -> Value:
    parts = [part for part in parts if part.shape[axis]] or parts[:1]
    if len(parts) > len(PARTS):
        return joined([joined(parts[: len(PARTS)], axis), *parts[len(PARTS) :]], axis)
    if len(arrays := [part.array for part in parts if part.array is not None]) == len(parts):
        return constant(np.concatenate(arrays, axis))
    return parts[0] if len(parts) == 1 else apply("concat", dict(zip(PARTS, parts, strict=False)), axis=axis)


def sliced(x: Value, cuts: Mapping[int, slice]) -> Value:
    if x.array is not None:
        return constant(np.asarray(x.array[tuple(cuts.get(axis, slice(None)) for axis in range(x.rank))]))
    kept = {axis: range(x.shape[axis])[cut] for axis, cut in cuts.items()}
    kept = {axis: each for axis, each in kept.items() if each != range(x.shape[axis])}
    if not kept:
        return x
    starts = [each.start if each else 0 for each in kept.values()]
    stops = [0 if not each else each.stop if each.stop >= 0 else None for each in kept.values()]
    steps = [each.step for each in kept.values()]
    return apply("slice", {"x": x}, axes=list(kept), starts=starts, stops=stops, steps=steps)


def cuts_of(cut: Value) -> dict[int, slice]:
    """What `sliced` was given."""
    ends = (cut.attrs[name] for name in ("starts", "stops", "steps"))
    return dict(zip(cut.attrs["axes"], map(slice, *ends), strict=True))


def gathered(x: Value, indices: Value, axis: int) -> Value:
    """As numpy.take. Constant indices must be in range."""
    shape = x.shape[:axis] + indices.shape + x.shape[axis + 1 :]
    indices = view(indices, [indices.spec.size])  # so the rank stays, and a transpose can pass
    if indices.array is not None and indices.spec.size:
        positions = indices.array % x.shape[axis]
        if (np.diff(positions) == 1).all():
            return view(sliced(x, {axis: slice(int(positions[0]), int(positions[-1]) + 1)}), shape)
        indices = constant(positions.astype(np.int32))
    return view(apply("gather", {"x": x, "indices": indices}, axis=axis), shape)


def padded(x: Value, axis: int, ends: tuple[int, int], filler: float) -> Value:
    pads = [ends if each == axis else (0, 0) for each in range(x.rank)]
    return apply("pad", {"x": x}, pads=pads, mode="constant", value=filler)


def expanded(x: Value, shape: Sequence[int]) -> Value:
    shape = np.broadcast_shapes(x.shape, tuple(shape))
    if x.array is not None:
        return constant(np.broadcast_to(x.array, shape))
    return view(x, shape) if math.prod(shape) == x.spec.size else apply("expand", {"x": x}, shape=shape)

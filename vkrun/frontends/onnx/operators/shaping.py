"""The operators that reshape a tensor, or move its elements."""

import math
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from vkrun.frontends.onnx.operators.site import Converter, Site, axes_within
from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import ceil_div
from vkrun.ops.movement.problem import PARTS
from vkrun.ops.passes.values import Value, apply, channels_first, constant, step, transpose, view, with_rank


def joined(parts: Sequence[Value], axis: int) -> Value:
    parts = [part for part in parts if part.shape[axis]] or parts[:1]
    if len(parts) > len(PARTS):
        return joined([joined(parts[: len(PARTS)], axis), *parts[len(PARTS) :]], axis)
    return parts[0] if len(parts) == 1 else apply("concat", dict(zip(PARTS, parts, strict=False)), axis=axis)


def _sliced(x: Value, cuts: dict[int, slice]) -> Value:
    kept = {axis: range(x.shape[axis])[cut] for axis, cut in cuts.items()}
    kept = {axis: each for axis, each in kept.items() if each != range(x.shape[axis])}
    if not kept:
        return x
    starts, steps = (
        [each.start if each else 0 for each in kept.values()],
        [each.step for each in kept.values()],
    )
    stops = [0 if not each else each.stop if each.stop >= 0 else None for each in kept.values()]
    return apply("slice", {"x": x}, axes=list(kept), starts=starts, stops=stops, steps=steps)


def _reshape(site: Site) -> Value:
    x, shape, keeps_zeros = site.value(), site.sizes("shape", 1) or [], site.flag("allowzero")
    shape = [size if size or keeps_zeros else x.shape[axis] for axis, size in enumerate(shape)]
    rest = x.spec.size // (-math.prod(shape) or 1)
    return view(x, [rest if size == -1 else size for size in shape])


def _flatten(site: Site) -> Value:
    x, axis = site.value(), int(site.number("axis", 1))
    return view(x, (math.prod(x.shape[:axis]), math.prod(x.shape[axis:])))


def _squeeze(site: Site) -> Value:
    x, axes = site.value(), site.sizes("axes", 1)
    dropped = axes_within(axes, x.rank) if axes else [axis for axis, size in enumerate(x.shape) if size == 1]
    return view(x, [size for axis, size in enumerate(x.shape) if axis not in dropped])


def _unsqueeze(site: Site) -> Value:
    x, axes = site.value(), site.sizes("axes", 1) or []
    sizes, added = iter(x.shape), axes_within(axes, x.rank + len(axes))
    return view(x, [1 if axis in added else next(sizes) for axis in range(x.rank + len(axes))])


def _transpose(site: Site) -> Value:
    x = site.value()
    return transpose(x, axes_within(site.integers("perm"), x.rank) or range(x.rank)[::-1])


def _slice(site: Site) -> Value:
    x, starts, ends = site.value(), site.sizes("starts", 1) or [], site.sizes("ends", 2) or []
    axes = axes_within(site.sizes("axes", 3) or range(len(starts)), x.rank)
    steps = site.sizes("steps", 4) or [1] * len(starts)
    cuts = zip(axes, starts, ends, steps, strict=True)
    return _sliced(x, {axis: slice(max(start, -x.shape[axis]), end, by) for axis, start, end, by in cuts})


def _split(site: Site) -> list[Value]:
    x, axis, count = site.value(), site.axis(0), int(site.number("num_outputs", len(site.outputs)))
    sizes = site.sizes("split", 1)
    if sizes and sum(sizes) != x.shape[axis]:
        raise ProblemError(f"its parts {sizes} do not add up to {x.shape[axis]}")
    sizes = sizes or [ceil_div(x.shape[axis], count)] * count
    return [
        _sliced(x, {axis: slice(end - size, end)}) for size, end in zip(sizes, accumulate(sizes), strict=True)
    ]


def _gather(site: Site) -> Value:
    (x, indices), axis = site.values(), site.axis(0)
    shape, size = x.shape[:axis] + indices.shape + x.shape[axis + 1 :], x.shape[axis]
    if indices.array is not None and not ((indices.array >= -size) & (indices.array < size)).all():
        raise ProblemError(f"an index lies outside the {size} positions of axis {axis}")
    if indices.array is not None and indices.spec.size == 1:
        first = int(indices.array.item()) % size
        return view(_sliced(x, {axis: slice(first, first + 1)}), shape)
    return view(apply("gather", {"x": x, "indices": view(indices, [indices.spec.size])}, axis=axis), shape)


def _expanded(x: Value, shape: Sequence[int]) -> Value:
    shape = np.broadcast_shapes(x.shape, tuple(shape))
    return view(x, shape) if math.prod(shape) == x.spec.size else apply("expand", {"x": x}, shape=shape)


def _tile(site: Site) -> Value:
    x = site.value()
    for axis, times in enumerate(site.sizes("repeats", 1) or []):
        before, after = math.prod(x.shape[:axis]), math.prod(x.shape[axis:])
        shape = [size * times if other == axis else size for other, size in enumerate(x.shape)]
        x = view(_expanded(view(x, (before, 1, after)), (before, times, after)), shape)
    return x


def _pad(site: Site) -> Value:
    x, pads, filler = site.value(), site.sizes("pads", 1) or [], site.fixed(2, "constant_value")
    axes = axes_within(site.sizes("axes", 3) or range(x.rank), x.rank)
    pairs = dict(zip(axes, zip(pads[: len(axes)], pads[len(axes) :], strict=True), strict=True))
    value = filler.item() if filler is not None and filler.size else 0
    mode, every_axis = site.attributes.get("mode", "constant"), [pairs.get(a, (0, 0)) for a in range(x.rank)]
    return apply("pad", {"x": x}, pads=every_axis, mode=mode, value=value) if any(pads) else x


def _blocks(site: Site) -> Value:
    x, op = site.value(), "pixel_shuffle" if site.kind == "DepthToSpace" else "pixel_unshuffle"
    order = site.attributes.get("mode", "DCR").lower()
    return apply(op, {"x": x}, factor=site.number("blocksize", 0), order=order, layout=channels_first(x))


def _triangle(site: Site) -> Value:
    x, (diagonal,) = site.value(), site.sizes("k", 1) or [0]
    kept = (np.triu if site.flag("upper", True) else np.tril)(np.ones(x.shape[-2:], bool), diagonal)
    return step("where", constant(kept), x, 0)


def _resize(site: Site) -> Value:
    site.ignore("cubic_coeff_a", "extrapolation_value", inputs=[1])  # all are for modes that are refused
    x, scales, sizes = site.value(), site.fixed(2, "scales"), site.sizes("sizes", 3)
    axes = axes_within(site.integers("axes") or range(x.rank), x.rank)
    name, unchanged = ("size", x.shape) if sizes else ("scale", (1,) * x.rank)
    given = dict(zip(axes, sizes or np.ravel([] if scales is None else scales).tolist(), strict=True))
    wanted = [given.get(axis, usual) for axis, usual in enumerate(unchanged)]
    coordinates = site.attributes.get("coordinate_transformation_mode", "half_pixel")
    if coordinates == "align_corners" and not sizes and any(np.multiply(wanted, x.shape) % 1):
        raise ProblemError("runtimes disagree on align_corners where a scaled size is no whole number")
    changes = [new != old for new, old in zip(wanted, unchanged, strict=True)]
    if x.rank > 2 and not any(changes[:2]):
        image, spatial, layout = x, wanted[2:], channels_first(x)
    elif x.rank > 2 and not (changes[0] or changes[-1]):
        image, spatial, layout = x, wanted[1:-1], None
    else:
        image, spatial = with_rank(x, x.rank + 2), wanted
        layout = channels_first(image)
    mode, rounding = site.attributes.get("mode", "nearest"), site.attributes.get("nearest_mode")
    attrs = {name: spatial, "mode": mode, "coordinates": coordinates, "rounding": rounding, "layout": layout}
    y = apply("resize", {"x": image}, "y", **attrs)
    return view(y, y.shape[-x.rank :])


CONVERTERS: dict[str, Converter] = {
    "Reshape": _reshape,
    "Flatten": _flatten,
    "Squeeze": _squeeze,
    "Unsqueeze": _unsqueeze,
    "Transpose": _transpose,
    "Slice": _slice,
    "Split": _split,
    "Concat": lambda site: joined(site.values(), site.axis(0)),
    "Gather": _gather,
    "Expand": lambda site: _expanded(site.value(), site.sizes("shape", 1) or ()),
    "Tile": _tile,
    "Pad": _pad,
    "DepthToSpace": _blocks,
    "SpaceToDepth": _blocks,
    "Trilu": _triangle,
    "Resize": _resize,
}

"""The operators that reshape a tensor, or move its elements."""

import math
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from vkrun.frontends.onnx.operators.site import Converter, Site, axes_within
from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Spec, ceil_div
from vkrun.ops.passes.moves import expanded, joined, sliced
from vkrun.ops.passes.values import Value, apply, channels_first, constant, step, transpose, view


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
    return sliced(x, {axis: slice(max(start, -x.shape[axis]), end, by) for axis, start, end, by in cuts})


def _parts(x: Value, axis: int, sizes: Sequence[int]) -> list[Value]:
    ends = accumulate(sizes)
    return [sliced(x, {axis: slice(end - size, end)}) for size, end in zip(sizes, ends, strict=True)]


def _split(site: Site) -> list[Value]:
    x, axis, count = site.value(), site.axis(0), int(site.number("num_outputs", len(site.outputs)))
    sizes = site.sizes("split", 1)
    if sizes and sum(sizes) != x.shape[axis]:
        raise ProblemError(f"its parts {sizes} do not add up to {x.shape[axis]}")
    return _parts(x, axis, sizes or [ceil_div(x.shape[axis], count)] * count)


def _sequence(items: Sequence[Value]) -> Value:
    """Its length is fixed, so it exists only while the model is translated."""
    inputs = {str(place): each for place, each in enumerate(items)}
    return Value("sequence", Spec((len(items),), "a sequence"), inputs)


def _items(site: Site) -> list[Value]:
    if site.value().op != "sequence":
        raise ProblemError("vkrun takes only a sequence that the model itself builds")
    return list(site.value().inputs.values())


def _split_to_sequence(site: Site) -> Value:
    x, axis, given, keeps = site.value(), site.axis(0), site.fixed(1, "split"), site.flag("keepdims", True)
    each = 1 if given is None else int(given) if given.ndim == 0 else None
    parts = _parts(x, axis, [each] * ceil_div(x.shape[axis], each) if each else site.sizes("split", 1) or [])
    flat = x.shape[:axis] + x.shape[axis + 1 :]
    return _sequence([view(part, flat) for part in parts] if given is None and not keeps else parts)


def _insert(site: Site) -> Value:
    items = _items(site)
    items.insert((site.sizes("position", 2) or [len(items)])[0], site.value(1))
    return _sequence(items)


def _concat_sequence(site: Site) -> Value:
    items, stacks = _items(site), site.flag("new_axis")
    (axis,) = axes_within([int(site.number("axis", 0))], items[0].rank + stacks)
    return joined([view(x, x.shape[:axis] + (1,) * stacks + x.shape[axis:]) for x in items], axis)


def _empty_sequence(site: Site) -> Value:
    site.ignore("dtype")
    return _sequence([])


def _tile(site: Site) -> Value:
    x = site.value()
    for axis, times in enumerate(site.sizes("repeats", 1) or []):
        before, after = math.prod(x.shape[:axis]), math.prod(x.shape[axis:])
        shape = [size * times if other == axis else size for other, size in enumerate(x.shape)]
        x = view(expanded(view(x, (before, 1, after)), (before, times, after)), shape)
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


SEQUENCES: dict[str, Converter] = {
    "SequenceEmpty": _empty_sequence,
    "SequenceConstruct": lambda site: _sequence(site.values()),
    "SplitToSequence": _split_to_sequence,
    "SequenceInsert": _insert,
    "SequenceAt": lambda site: _items(site)[(site.sizes("position", 1) or [])[0]],
    "SequenceLength": lambda site: constant(np.asarray(len(_items(site)), np.int64)),
    "ConcatFromSequence": _concat_sequence,
}
CONVERTERS: dict[str, Converter] = {
    **SEQUENCES,
    "Reshape": _reshape,
    "Flatten": _flatten,
    "Squeeze": _squeeze,
    "Unsqueeze": _unsqueeze,
    "Transpose": _transpose,
    "Slice": _slice,
    "Split": _split,
    "Concat": lambda site: joined(site.values(), site.axis(0)),
    "Expand": lambda site: expanded(site.value(), site.sizes("shape", 1) or ()),
    "Tile": _tile,
    "Pad": _pad,
    "DepthToSpace": _blocks,
    "SpaceToDepth": _blocks,
    "Trilu": _triangle,
}

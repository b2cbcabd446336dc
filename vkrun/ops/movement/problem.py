"""Checking each op of the family, and turning it into routes."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import accumulate
from numbers import Number
from typing import Any

import numpy as np

from vkrun.ir.attributes import Attributes, is_list, refuse, whole_number
from vkrun.ir.dtypes import TYPES, type_of
from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Spec
from vkrun.ir.problem import FLOATS, Problem, check_type
from vkrun.ir.shown import shown
from vkrun.ir.window import AXIS_LETTERS, has_channels_first, spatial_rank
from vkrun.ops.axes import (
    Shape,
    as_list,
    broadcast,
    broadcast_strides,
    check_ranks,
    integers,
    read_axes,
    read_axis,
    required,
)
from vkrun.ops.family import Signature
from vkrun.ops.movement.kinds import Concat, Movement
from vkrun.ops.movement.resize import make_resize
from vkrun.ops.routes import Route, Walk

ANY_TYPE = (*FLOATS, *(name for name, row in TYPES.items() if row.is_integer), "bool", "complex64")
PARTS = tuple(f"x{number}" for number in range(64))
PAD_MODES = ("constant", "edge", "reflect", "wrap")
Inputs = Mapping[str, Spec]


def _movement(op: str, inputs: Inputs, route: Route, shape: Shape | None = None, **more: Any) -> Movement:
    y = Spec(route.shape if shape is None else shape, inputs["x"].dtype)
    return Movement(op, inputs, {"y": y}, {"y": route}, **more)


def _transpose(op: str, inputs: Inputs, attributes: Attributes) -> Movement:
    walks = Route.through(inputs["x"]).walks
    axes = read_axes("axes", attributes.get("axes", [*range(len(walks))][::-1]), len(walks))
    if len(axes) != len(walks):
        raise refuse("axes", f"axes must name each of the {len(walks)} axes of x, but is {list(axes)}")
    route, dtype = Route(tuple(walks[axis] for axis in axes)), inputs["x"].dtype
    allowed = FLOATS if dtype == "float32" else (dtype, "float32") if dtype in FLOATS else (dtype,)
    y = Spec(route.shape, attributes.dtype("out_dtype", allowed, f"of a transpose of {dtype}"))
    return Movement(op, inputs, {"y": y}, {"y": route})


def _slice(op: str, inputs: Inputs, attributes: Attributes) -> Movement:
    x, route = inputs["x"], Route.through(inputs["x"])
    given = {name: as_list(value) for name, value in attributes.given.items() if value is not None}
    count = max(map(len, given.values()), default=0)
    for name, values in given.items():
        if len(values) != count:
            raise refuse(name, f"{name} has {len(values)} values, but {count} axes are sliced")
    axes = read_axes("axes", given.get("axes", [*range(count)]), len(x.shape))
    for place, axis in enumerate(axes):
        ends: list[Any] = [
            given[name][place] if name in given else None for name in ("starts", "stops", "steps")
        ]
        try:
            kept = range(x.shape[axis])[slice(*ends)]
        except (TypeError, ValueError):
            message = (
                f"a slice takes whole numbers and a step that is not 0, but axis {axis} has {shown(ends)}"
            )
            raise ProblemError(message, ("attrs",)) from None
        stride = x.strides[axis] * (kept.step if len(kept) > 1 else 1)
        route = route.changed(axis, skipped=kept[0] if kept else 0, extent=len(kept), stride=stride)
    return _movement(op, inputs, route)


def _expand(op: str, inputs: Inputs, attributes: Attributes) -> Movement:
    x, asked = inputs["x"], integers("shape", attributes.get("shape"), least=0)
    shape = broadcast({"x": x.shape, "the result": asked}, ("attrs", "shape"))
    check_ranks({"y": Spec(shape, x.dtype)})
    return _movement(op, inputs, Route(tuple(map(Walk, shape, broadcast_strides(x.shape, len(shape))))))


def _pad(op: str, inputs: Inputs, attributes: Attributes) -> Movement:
    x, route, mode = inputs["x"], Route.through(inputs["x"]), attributes.choice("mode", PAD_MODES)
    given = required("pads", attributes.get("pads"))
    pairs = [integers("pads", pair) for pair in (given if is_list(given) else [given] * len(x.shape))]
    if len(pairs) != len(x.shape) or any(len(pair) not in (1, 2) for pair in pairs):
        raise refuse("pads", f"pads needs a number or a (before, after) pair for each of {len(x.shape)} axes")
    for axis, pair in enumerate(pairs):
        before, after = pair[0], pair[-1]
        left, added = x.shape[axis] + min(before, 0) + min(after, 0), max(before, 0) + max(after, 0)
        if left < 0 or (left == 0 < added and mode != "constant"):
            raise refuse(
                "pads", f"pads {list(pair)} leave nothing of the {x.shape[axis]} positions of axis {axis}"
            )
        mapped = {"limit": left, "start": -max(before, 0)} if added else {}
        route = route.changed(axis, skipped=-min(before, 0), extent=left + added, **mapped)
    return _movement(op, inputs, route, rule=mode, filler=_filler(attributes.get("value", 0), x.dtype))


def _filler(value: Any, dtype: str) -> Any:
    row = type_of(dtype)
    low, high = row.range
    if not isinstance(value, Number | np.bool_) or (isinstance(value, complex) and not row.is_complex):
        raise refuse("value", f"value must be a number of type {dtype}, not {shown(value)}")
    number: Any = value
    if (
        high < abs(number) < math.inf
        if row.is_inexact
        else not (low <= number <= high and number == int(number))
    ):
        raise refuse("value", f"value {shown(value)} does not fit {dtype}")
    return np.array(number).astype(dtype).item()


def _split(op: str, inputs: Inputs, attributes: Attributes) -> Movement:
    x, given = inputs["x"], required("sizes", attributes.get("sizes"))
    axis = read_axis("axis", attributes.get("axis", 0), len(x.shape))
    if not is_list(given):
        raise refuse("sizes", f"sizes lists the size of each part, and cannot be {shown(given)}")
    sizes = integers("sizes", given, least=0)
    if not sizes or sum(sizes) != x.shape[axis]:
        raise refuse(
            "sizes", f"sizes {list(sizes)} must add up to the {x.shape[axis]} positions of axis {axis}"
        )
    routes = {
        f"y{number}": Route.through(x).changed(axis, skipped=end - size, extent=size)
        for number, (size, end) in enumerate(zip(sizes, accumulate(sizes), strict=True))
    }
    return Movement(op, inputs, {name: Spec(route.shape, x.dtype) for name, route in routes.items()}, routes)


def _gather(op: str, inputs: Inputs, attributes: Attributes) -> Movement:
    x, indices = inputs["x"], inputs["indices"]
    axis = read_axis("axis", attributes.get("axis", 0), len(x.shape))
    route = Route.through(x).changed(axis, extent=indices.size, limit=x.shape[axis])
    return _movement(op, inputs, route, x.shape[:axis] + indices.shape + x.shape[axis + 1 :], rule="gather")


def _shuffle(op: str, inputs: Inputs, attributes: Attributes) -> Movement:
    """A deep tensor has each block's pixels among its channels, and a wide one has them in space."""
    x, factor = inputs["x"], whole_number("factor", required("factor", attributes.get("factor")), least=1)
    rank, widens = spatial_rank(x), op == "pixel_shuffle"
    first = has_channels_first(attributes, rank)
    channels, space = (x.shape[1], x.shape[2:]) if first else (x.shape[-1], x.shape[1:-1])
    if channels % factor**rank if widens else any(size % factor for size in space):
        what = (
            f"{factor**rank} to divide its {channels} channels"
            if widens
            else f"{factor} to divide {list(space)}"
        )
        raise refuse("factor", f"a factor of {factor} needs {what}")
    blocks, pixels = AXIS_LETTERS[rank], AXIS_LETTERS[rank].upper()
    sizes = {"n": x.shape[0], "c": channels // factor**rank if widens else channels}
    sizes |= dict.fromkeys(pixels, factor)
    sizes |= {letter: size if widens else size // factor for letter, size in zip(blocks, space, strict=True)}

    def laid_out(channel: str, spatial: list[str]) -> list[str]:
        return ["n", channel, *spatial] if first else ["n", *spatial, channel]

    by_channel = attributes.choice("order", ("crd", "dcr")) == "crd"
    deep = laid_out("c" + pixels if by_channel else pixels + "c", list(blocks))
    wide = laid_out("c", [block + pixel for block, pixel in zip(blocks, pixels, strict=True)])
    source, target = (deep, wide) if widens else (wide, deep)
    letters = "".join(source)
    walks = Route.through(replace(x, shape=tuple(sizes[letter] for letter in letters))).walks
    route = Route(tuple(walks[letters.index(letter)] for letter in "".join(target)))
    return _movement(op, inputs, route, tuple(math.prod(sizes[letter] for letter in axis) for axis in target))


def _concat(op: str, inputs: Inputs, attributes: Attributes) -> Concat:
    first = inputs["x0"]
    axis = read_axis("axis", attributes.get("axis", 0), len(first.shape))
    before, after = first.shape[:axis], first.shape[axis + 1 :]
    for name, spec in inputs.items():
        check_type(f"{name}, like x0 of concat,", spec.dtype, (first.dtype,), ("inputs", name))
        if (len(spec.shape), spec.shape[:axis], spec.shape[axis + 1 :]) != (len(first.shape), before, after):
            raise ProblemError(
                f"{name} of shape {list(spec.shape)} must match x0, {list(first.shape)}, but for axis {axis}",
                ("inputs", name),
            )
    shape = (*before, sum(spec.shape[axis] for spec in inputs.values()), *after)
    return Concat(op, inputs, {"y": Spec(shape, first.dtype)}, axis)


def _of_x(*attributes: str) -> Signature:
    return Signature(ANY_TYPE, ("x",), attributes)


_OPS: dict[str, tuple[Callable[[str, Inputs, Attributes], Problem], Signature]] = {
    "transpose": (_transpose, _of_x("axes", "out_dtype")),
    "slice": (_slice, _of_x("starts", "stops", "steps", "axes")),
    "expand": (_expand, _of_x("shape")),
    "pad": (_pad, _of_x("pads", "mode", "value")),
    "concat": (_concat, Signature(ANY_TYPE, PARTS[:1], ("axis",), PARTS[1:])),
    "split": (_split, _of_x("sizes", "axis")),
    "gather": (_gather, Signature(ANY_TYPE, ("x", "indices"), ("axis",), positions=("indices",))),
    "pixel_shuffle": (_shuffle, _of_x("factor", "layout", "order")),
    "pixel_unshuffle": (_shuffle, _of_x("factor", "layout", "order")),
    "resize": (make_resize, _of_x("size", "scale", "mode", "coordinates", "rounding", "layout")),
}
SIGNATURES = {op: signature for op, (_, signature) in _OPS.items()}


def make_movement(op: str, inputs: Inputs, attributes: Attributes, any_types: bool) -> Problem:
    check_ranks(inputs)
    for name, spec in inputs.items():
        if name == "indices":
            allowed = ("int32", "int64", *("uint32",) * any_types)
            check_type(f"{name} of {op}", spec.dtype, allowed, ("inputs", name))
        elif not any_types:
            check_type(f"{name} of {op}", spec.dtype, ANY_TYPE, ("inputs", name))
    return _OPS[op][0](op, inputs, attributes)

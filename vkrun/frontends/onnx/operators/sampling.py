"""The operators that read an image between its pixels."""

import math
from functools import reduce

import numpy as np

from vkrun.frontends.onnx.operators.indexing import counting, row_numbers
from vkrun.frontends.onnx.operators.site import Converter, Site, axes_within, like
from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Array
from vkrun.ops.movement.resize import line_of_samples
from vkrun.ops.passes.moves import gathered, sliced
from vkrun.ops.passes.values import (
    Value,
    apply,
    cast,
    channels_first,
    constant,
    step,
    transpose,
    view,
    with_rank,
)


def _resize(site: Site) -> Value:
    site.ignore("cubic_coeff_a", "extrapolation_value", "nearest_mode", inputs=[1])  # each is for one mode
    x, scales, sizes = site.value(), site.fixed(2, "scales"), site.sizes("sizes", 3)
    axes = axes_within(site.integers("axes") or range(x.rank), x.rank)
    name, unchanged = ("size", x.shape) if sizes else ("scale", (1,) * x.rank)
    given = dict(zip(axes, sizes or np.ravel([] if scales is None else scales).tolist(), strict=True))
    wanted = [given.get(axis, usual) for axis, usual in enumerate(unchanged)]
    coordinates = site.attributes.get("coordinate_transformation_mode", "half_pixel")
    if coordinates == "align_corners" and not sizes and any(np.multiply(wanted, x.shape) % 1):
        raise ProblemError("runtimes disagree on align_corners where a scaled size is no whole number")
    changes = [new != old for new, old in zip(wanted, unchanged, strict=True)]
    mode, rounding = site.attributes.get("mode", "nearest"), site.attributes.get("nearest_mode")
    if mode == "cubic" or (mode == "linear" and site.flag("antialias")):
        for axis in np.flatnonzero(changes).tolist():
            line = line_of_samples(x.shape[axis], coordinates, **{name: wanted[axis]})
            positions, weights = _taps(site, x.shape[axis], *line)
            taps = gathered(x, constant(positions), axis)
            x = _weighted_sum(
                taps, like(x, weights.reshape(*weights.shape, *[1] * (x.rank - 1 - axis))), axis + 1
            )
        return x
    if x.rank > 2 and not any(changes[:2]):
        image, spatial, layout = x, wanted[2:], channels_first(x)
    elif x.rank > 2 and not (changes[0] or changes[-1]):
        image, spatial, layout = x, wanted[1:-1], None
    else:
        image, spatial = with_rank(x, x.rank + 2), wanted
        layout = channels_first(image)
    attrs = {name: spatial, "mode": mode, "coordinates": coordinates, "rounding": rounding, "layout": layout}
    y = apply("resize", {"x": image}, "y", **attrs)
    return view(y, y.shape[-x.rank :])


def _taps(site: Site, size: int, centres: Array, scale: float) -> tuple[Array, Array]:
    """For each output along an axis: the positions that it reads, and their weights."""
    is_cubic, width = site.attributes["mode"] == "cubic", max(1 / scale, 1) if site.flag("antialias") else 1
    reach = math.ceil(width * (1 + is_cubic))
    positions = np.floor(centres).astype(np.int32)[:, None] + np.arange(1 - reach, 1 + reach, dtype=np.int32)
    d, a = np.abs(positions - centres[:, None]) / width, site.number("cubic_coeff_a", -0.75)
    near, far = ((a + 2) * d - a - 3) * d * d + 1, a * (d - 1) * (d - 2) ** 2
    weights = np.select([d < 1, d < 2], [near, far]) if is_cubic else np.maximum(1 - d, 0)
    inside = np.clip(positions, 0, size - 1)
    weights *= (inside == positions) | (not site.flag("exclude_outside"))
    return inside, weights / weights.sum(axis=1, keepdims=True)


def _weighted_sum(taps: Value, weights: Value, axis: int) -> Value:
    total = apply("sum", {"x": step("mul", taps, weights)}, axes=[axis], keepdims=True)
    return view(total, total.shape[:axis] + total.shape[axis + 1 :])


def _grid_sample(site: Site) -> Value:
    """Gathers the corners around each point, with their channels last."""
    (x, grid), aligns = site.values(), site.flag("align_corners")
    mode, padding = site.attributes.get("mode", "linear"), site.attributes.get("padding_mode", "zeros")
    if mode not in ("linear", "bilinear", "nearest") or padding not in ("zeros", "border"):
        raise ProblemError(f"vkrun lacks mode={mode!r} with padding_mode={padding!r}")
    batch, channels, *sizes = x.shape
    points = (batch, math.prod(grid.shape[1:-1]), 1)
    corners = np.indices([1 if mode == "nearest" else 2] * len(sizes), np.int32).reshape(len(sizes), -1)
    coordinates, weights = [counting(points, 0)], []
    for size, offsets, place in zip(sizes, map(constant, corners), range(len(sizes))[::-1], strict=True):
        given = cast(view(sliced(grid, {grid.rank - 1: slice(place, place + 1)}), points), "float32")
        at = step("add", step("mul", given, (size - aligns) / 2), (size - 1) / 2)
        at = step("clip", at, *((0, size - 1) if padding == "border" else (-2, size + 1)))
        at = step("round", at) if mode == "nearest" else at
        corner = step("add", cast(step("floor", at), "int32"), offsets)
        coordinates.append(inside := step("clip", corner, 0, size - 1))
        nearness = step("sub", 1.0, step("abs", step("sub", at, cast(corner, "float32"))))
        weights.append(step("where", step("equal", inside, corner), nearness, 0))
    rows = view(transpose(x, [0, *range(2, x.rank), 1]), (batch * math.prod(sizes), channels))
    taps = gathered(rows, row_numbers(coordinates, [batch, *sizes]), 0)
    weight = cast(reduce(lambda a, b: step("mul", a, b), weights), x.dtype)
    y = view(_weighted_sum(taps, view(weight, (*weight.shape, 1)), 2), (*grid.shape[:-1], channels))
    return transpose(y, [0, x.rank - 1, *range(1, x.rank - 1)])


CONVERTERS: dict[str, Converter] = {"Resize": _resize, "GridSample": _grid_sample}

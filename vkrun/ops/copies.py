"""The host's side of glsl/movement/copy.comp. A unit is an element, or a run of them that stays together."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from vkrun.compiler.builder import THREADS, Builder
from vkrun.compiler.kernel import widest_run
from vkrun.ir.plan import Spec
from vkrun.ops.axes import RANK_LIMIT
from vkrun.ops.routes import Route, Walk
from vkrun.spirv import library

PIECE = 16  # bytes
_MOST_LANES = 8


def sized_module(shader: str, unit: int) -> str:
    return f"movement_{shader}.{8 * min(unit, 4)}"


def walk_sizes(route: Route) -> dict[str, int]:
    """For walk.glsl."""
    walks = route.walks[::-1] or (Walk(1, 0),)
    sizes = {
        f"{name.upper()}_{axis}": value or 0
        for axis, walk in enumerate((*walks, *[Walk(1, 0)] * (RANK_LIMIT - len(walks))))
        for name, value in vars(walk).items()
    }
    mapped = sum(1 << axis for axis, walk in enumerate(walks) if not walk.is_plain)
    return sizes | {
        "RANK": len(walks),
        "COUNT": math.prod(route.shape),
        "FIRST": route.first,
        "MAPPED": mapped,
    }


def aligned_run(route: Route, axis: int, most: int) -> int:
    """How many neighbours along a dense axis can be read as one piece."""
    others = (walk.stride for place, walk in enumerate(route.walks) if place != axis)
    return widest_run(math.gcd(route.walks[axis].extent, route.first, *others), most)


def conversion(x: Spec, y: Spec) -> int:
    """See convert.glsl."""
    name = (
        "same_type" if x.dtype == y.dtype else f"to_{y.dtype}" if x.dtype == "float32" else f"from_{x.dtype}"
    )
    return library.code(sized_module("copy", 4), name)


def in_units(route: Route, x: Spec, y: Spec) -> tuple[Route, int]:
    """The route over the widest units, and their bytes."""
    route, itemsize = route.merged(), x.itemsize
    if x.dtype != y.dtype or not route.walks or not route.walks[-1].is_plain or route.walks[-1].stride != 1:
        return route, itemsize
    run = aligned_run(route, len(route.walks) - 1, PIECE // itemsize)
    outer = (replace(walk, stride=walk.stride // run) for walk in route.walks[:-1])
    return Route(
        (*outer, Walk(route.walks[-1].extent // run, 1)), route.first // run
    ).merged(), run * itemsize


def add_copy(
    builder: Builder,
    route: Route,
    slots: Mapping[str, str],
    threads: int = THREADS,
    in_pieces: bool = True,
    rule: str = "constant",
    filler: complex = 0,
) -> None:
    """`slots` names x and y, and for the rule "gather" the indices."""
    x, y = (builder.slots[slots[name]].spec for name in "xy")
    route, unit = in_units(route, x, y) if in_pieces else (route, x.itemsize)
    y_unit = unit // x.itemsize * y.itemsize
    lanes, module = (
        min(PIECE // y_unit, _MOST_LANES) if in_pieces else 1,
        sized_module("copy", min(unit, y_unit)),
    )
    index_bytes = builder.slots[slots["indices"]].spec.itemsize if "indices" in slots else 0
    bits = np.full(unit // x.itemsize, filler, x.dtype).tobytes().ljust(PIECE, b"\0")
    builder.dispatch(
        module,
        sum(divmod(math.prod(route.shape), lanes)),  # the whole pieces, then the tail's units
        walk_sizes(route) | {"RULE": library.code(module, rule), "INDEX_WORDS": index_bytes // 4},
        {**slots, "filler": np.frombuffer(bits, "<u4").tolist()},
        {"THREADS": threads, "LANES": lanes, "UNIT": unit, "CONVERSION": conversion(x, y)},
    )


def dense_copy(builder: Builder, slot: str, route: Route) -> str:
    """A slot with the route's elements in row-major order. That is the same one if they lie so already."""
    count = math.prod(route.shape)
    if route.merged() in (Route((Walk(count, 1),)), Route(())):
        return slot
    copy = builder.scratch(f"dense {slot}", count, builder.slots[slot].spec.dtype)
    add_copy(builder, route, {"x": slot, "y": copy})
    return copy

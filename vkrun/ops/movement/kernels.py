"""The kernels of glsl/movement. A unit is an element, or a run of them that stays together."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from vkrun.compiler.builder import THREADS, Builder, Numbers, module_name
from vkrun.compiler.kernel import Kernel, require, widest_run
from vkrun.ir.plan import Limits, ceil_div
from vkrun.ops.axes import RANK_LIMIT
from vkrun.ops.movement.routes import Concat, Movement, Route, Walk
from vkrun.spirv import library

_PIECE = 16  # bytes
_MOST_LANES = 8
_JOINED_AT_ONCE = 12  # whose addresses fit the least size of push constants
_LEAST_TILED_EXTENT = 12  # along a shorter axis, gathered units share their cache lines well enough


def _module(shader: str, unit: int) -> str:
    return f"movement_{shader}.{8 * min(unit, 4)}"


def _sizes(route: Route) -> dict[str, int]:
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


def _aligned_run(route: Route, axis: int, most: int) -> int:
    """How many neighbours along a dense axis can be read as one piece."""
    others = (walk.stride for place, walk in enumerate(route.walks) if place != axis)
    return widest_run(math.gcd(route.walks[axis].extent, route.first, *others), most)


def _in_units(route: Route, itemsize: int) -> tuple[Route, int]:
    """The route over the widest units, and their bytes."""
    route = route.merged()
    if not route.walks or not route.walks[-1].is_plain or route.walks[-1].stride != 1:
        return route, itemsize
    run = _aligned_run(route, len(route.walks) - 1, _PIECE // itemsize)
    outer = (replace(walk, stride=walk.stride // run) for walk in route.walks[:-1])
    return Route(
        (*outer, Walk(route.walks[-1].extent // run, 1)), route.first // run
    ).merged(), run * itemsize


def _copy(builder: Builder, problem: Movement, output: str, threads: int, tuned: bool) -> None:
    x, route, indices = problem.inputs["x"], problem.routes[output], problem.inputs.get("indices")
    route, unit = _in_units(route, x.itemsize) if tuned else (route, x.itemsize)
    lanes = min(_PIECE // unit, _MOST_LANES) if tuned else 1
    filler = np.full(unit // x.itemsize, problem.filler, x.dtype).tobytes().ljust(_PIECE, b"\0")
    module = _module("copy", unit)
    rule = {
        "RULE": library.code(module, problem.rule),
        "INDEX_WORDS": indices.itemsize // 4 if indices else 0,
    }
    builder.dispatch(
        module,
        sum(divmod(math.prod(route.shape), lanes)),  # the whole pieces, then the tail's units
        _sizes(route) | rule,
        {
            **{name: name for name in problem.inputs},
            "y": output,
            "filler": np.frombuffer(filler, "<u4").tolist(),
        },
        {"THREADS": threads, "LANES": lanes, "UNIT": unit},
    )


def _interpolate(builder: Builder, problem: Movement, threads: int, tuned: bool) -> None:
    x, route = problem.inputs["x"], problem.routes["y"].merged()
    in_pieces = tuned and route.walks and route.walks[-1].is_plain and route.walks[-1].stride == 1
    lanes = _aligned_run(route, len(route.walks) - 1, _PIECE // x.itemsize) if in_pieces else 1
    builder.dispatch(
        module_name("movement_linear", x.dtype),
        problem.outputs["y"].size // lanes,
        _sizes(route),
        {"x": "x", "y": "y"},
        {"THREADS": threads, "LANES": lanes},
    )


def _join(builder: Builder, problem: Concat, threads: int, tuned: bool) -> None:
    y = problem.outputs["y"]
    rows = math.prod(y.shape[: problem.axis])
    widths = {
        name: problem.inputs[name].nbytes // rows for name in problem.parts if problem.inputs[name].size
    }
    piece = widest_run(math.gcd(*widths.values()), _PIECE) if tuned else y.itemsize
    names, first_column, at_once = list(widths), 0, _JOINED_AT_ONCE if tuned else 1
    for start in range(0, len(names), at_once):
        joined = names[start : start + at_once]
        counts = [widths[name] // piece for name in joined] + [0] * (_JOINED_AT_ONCE - len(joined))
        sizes = {f"WIDTH_{place}": count for place, count in enumerate(counts)}
        sizes |= {"ROWS": rows, "COLUMNS": sum(counts), "FIRST_COLUMN": first_column}
        builder.dispatch(
            _module("join", piece),
            rows * sum(counts),
            sizes | {"Y_WIDTH": y.nbytes // rows // piece},
            {"y": "y", **{f"x{place}": name for place, name in enumerate(joined)}},
            {"THREADS": threads, "BYTES_EACH": piece},
        )
        first_column += sum(counts)


def _build(tuned: bool, builder: Builder, problem: Movement | Concat, schedule: Numbers) -> None:
    threads = schedule.get("THREADS", THREADS)
    if isinstance(problem, Concat):
        _join(builder, problem, threads, tuned)
    elif problem.rule == "linear":
        _interpolate(builder, problem, threads, tuned)
    else:
        for output, spec in problem.outputs.items():
            if spec.size:
                _copy(builder, problem, output, threads, tuned)


def _choose(_: Movement | Concat, limits: Limits) -> Numbers:
    return {"THREADS": min(256, limits.invocations, limits.local_size[0])}


def _transposition(problem: Movement) -> tuple[Route, int, int]:
    """The route in units, their bytes, and the axis along which x is dense."""
    route, unit = _in_units(problem.routes["y"], problem.inputs["x"].itemsize)
    dense = [axis for axis, walk in enumerate(route.walks[:-1]) if walk.stride == 1]
    require(dense and unit <= 4, "takes only what moves the innermost axis, in elements of up to 4 bytes")
    return route, unit, dense[0]


def _choose_tiles(problem: Movement, limits: Limits) -> Numbers:
    route, _, dense = _transposition(problem)
    shortest = min(route.shape[dense], route.shape[-1])
    is_large = shortest > 32 and limits.shared_bytes >= 4 * 64 * 65
    return {**_choose(problem, limits), "SIDE": 64 if is_large else 32}


def _suits_tiles(problem: Movement, limits: Limits) -> bool:
    walks = problem.routes["y"].merged().walks
    ends = [walk.extent for walk in walks if walk.stride == 1 or walk is walks[-1]]
    return min(ends, default=0) >= _LEAST_TILED_EXTENT and not limits.cpu


def _build_tiles(builder: Builder, problem: Movement, schedule: Numbers) -> None:
    route, unit, dense = _transposition(problem)
    last, most = len(route.walks) - 1, _PIECE // unit
    tiles = math.prod(
        ceil_div(extent, schedule["SIDE"]) if axis in (dense, last) else extent
        for axis, extent in enumerate(route.shape)
    )
    runs = {"X_LANES": _aligned_run(route, dense, most), "Y_LANES": widest_run(route.shape[-1], most)}
    runs = {name: 1 if run * unit == 2 else run for name, run in runs.items()}  # it would need 16-bit storage
    builder.dispatch(
        _module("tiles", unit),
        tiles * schedule["THREADS"],
        _sizes(route) | {"X_AXIS": last - dense},
        {"x": "x", "y": "y"},
        {**schedule, **runs, "UNIT": unit},
    )


KERNELS = (Kernel("vector", partial(_build, True), _choose), Kernel("naive", partial(_build, False)))
TILES = Kernel("tiles", _build_tiles, _choose_tiles, suits=_suits_tiles)

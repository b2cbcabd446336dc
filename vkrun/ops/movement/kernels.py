"""The kernels of glsl/movement."""

import math
from functools import partial

from vkrun.compiler.builder import THREADS, Builder, Numbers, module_name
from vkrun.compiler.kernel import Kernel, require, widest_run
from vkrun.ir.plan import Limits, ceil_div
from vkrun.ops.copies import PIECE, add_copy, aligned_run, conversion, in_units, sized_module, walk_sizes
from vkrun.ops.movement.kinds import Concat, Movement
from vkrun.ops.routes import Route

_JOINED_AT_ONCE = 12  # whose addresses fit the least size of push constants
_LEAST_TILED_EXTENT = 12  # along a shorter axis, gathered units share their cache lines well enough


def _interpolate(builder: Builder, problem: Movement, threads: int, tuned: bool) -> None:
    x, route = problem.inputs["x"], problem.routes["y"].merged()
    in_pieces = tuned and route.walks and route.walks[-1].is_plain and route.walks[-1].stride == 1
    lanes = aligned_run(route, len(route.walks) - 1, PIECE // x.itemsize) if in_pieces else 1
    builder.dispatch(
        module_name("movement_linear", x.dtype),
        problem.outputs["y"].size // lanes,
        walk_sizes(route),
        {"x": "x", "y": "y"},
        {"THREADS": threads, "LANES": lanes},
    )


def _join(builder: Builder, problem: Concat, threads: int, tuned: bool) -> None:
    y = problem.outputs["y"]
    rows = math.prod(y.shape[: problem.axis])
    widths = {
        name: problem.inputs[name].nbytes // rows for name in problem.parts if problem.inputs[name].size
    }
    piece = widest_run(math.gcd(*widths.values()), PIECE) if tuned else y.itemsize
    names, first_column, at_once = list(widths), 0, _JOINED_AT_ONCE if tuned else 1
    for start in range(0, len(names), at_once):
        joined = names[start : start + at_once]
        counts = [widths[name] // piece for name in joined] + [0] * (_JOINED_AT_ONCE - len(joined))
        sizes = {f"WIDTH_{place}": count for place, count in enumerate(counts)}
        sizes |= {"ROWS": rows, "COLUMNS": sum(counts), "FIRST_COLUMN": first_column}
        builder.dispatch(
            sized_module("join", piece),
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
                add_copy(
                    builder,
                    problem.routes[output],
                    {**{name: name for name in problem.inputs}, "y": output},
                    threads,
                    tuned,
                    problem.rule,
                    problem.filler,
                )


def _choose(_: Movement | Concat, limits: Limits) -> Numbers:
    return {"THREADS": min(256, limits.invocations, limits.local_size[0])}


def _transposition(problem: Movement) -> tuple[Route, int, int]:
    """The route in units, their bytes, and the axis along which x is dense."""
    route, unit = in_units(problem.routes["y"], problem.inputs["x"], problem.outputs["y"])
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
    x, y, last = problem.inputs["x"], problem.outputs["y"], len(route.walks) - 1
    y_unit = unit // x.itemsize * y.itemsize
    tiles = math.prod(
        ceil_div(extent, schedule["SIDE"]) if axis in (dense, last) else extent
        for axis, extent in enumerate(route.shape)
    )
    runs = {
        "X_LANES": aligned_run(route, dense, PIECE // unit),
        "Y_LANES": widest_run(route.shape[-1], PIECE // y_unit),
    }
    if unit == 1:  # two bytes at once would need 16-bit storage
        runs = {name: 1 if run == 2 else run for name, run in runs.items()}
    builder.dispatch(
        sized_module("tiles", min(unit, y_unit)),
        tiles * schedule["THREADS"],
        walk_sizes(route) | {"X_AXIS": last - dense},
        {"x": "x", "y": "y"},
        {**schedule, **runs, "UNIT": unit, "CONVERSION": conversion(x, y)},
    )


KERNELS = (Kernel("vector", partial(_build, True), _choose), Kernel("naive", partial(_build, False)))
TILES = Kernel("tiles", _build_tiles, _choose_tiles, suits=_suits_tiles)

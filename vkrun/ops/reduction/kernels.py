"""The kernels of reductions, softmaxes and norms: glsl/reduction."""

import math
from collections.abc import Collection
from itertools import groupby
from typing import NamedTuple

from vkrun.compiler.builder import THREADS, Builder, Numbers, module_name
from vkrun.compiler.fit import longest_loop
from vkrun.compiler.kernel import Kernel, combinations, require, widest_run
from vkrun.ir.plan import Limits, ceil_div
from vkrun.ops.axes import RANK_LIMIT
from vkrun.ops.reduction.problem import Reduction
from vkrun.spirv import library

_NAIVE_CHUNK = 1024
_CACHE_LINE, _SECTOR = 128, 32  # bytes
_BUSY_CORE = 512  # invocations
_LIGHT_LOADS = ((2, 1), (2, 2), (2, 4), (4, 4), (2, 8), (4, 8))  # lanes, and pieces held
_STANDARDIZING = ("layer_norm", "group_norm", "instance_norm")


class _View(NamedTuple):
    """x as [outer, length, inner]. A set is `fold` neighbouring columns, over the whole length."""

    outer: int
    length: int
    inner: int
    fold: int


class _Team(NamedTuple):
    """See team.glsl."""

    across: int
    down: int
    held: int  # pieces, by each invocation
    chunk: int  # rows
    abreast: int  # how many teams span the columns


def _runs(problem: Reduction) -> list[tuple[int, bool]]:
    """The sizes of x with like neighbours merged, and whether each is reduced."""
    axes = [(size, axis in problem.axes) for axis, size in enumerate(problem.shape) if size != 1]
    return [
        (math.prod(size for size, _ in run), reduced) for reduced, run in groupby(axes, lambda axis: axis[1])
    ]


def _view(problem: Reduction) -> _View:
    runs = _runs(problem)
    sizes = [1] * bool(runs and runs[0][1]) + [size for size, _ in runs]
    require(len(sizes) <= 4, "takes only sets that lie along one run of axes, or along one and the last")
    outer, length, groups, fold = (*sizes, 1, 1, 1, 1)[:4]
    return _View(outer, length, groups * fold, fold)


def _power_of_two_from(number: int) -> int:
    return 1 << (number - 1).bit_length()


def _lanes(problem: Reduction, view: _View) -> int:
    return widest_run(view.length if view.inner == 1 else view.inner, 16 // problem.inputs["x"].itemsize)


class _Steps:
    """Adds dispatches that all have the sizes and arguments of statistic.glsl."""

    def __init__(self, builder: Builder, problem: Reduction, length: int, fold: int, chunk: int) -> None:
        self._builder, self._problem = builder, problem
        operation = "standardize" if problem.op in _STANDARDIZING else problem.op
        self.splits = max(ceil_div(length, chunk), 1)
        self._sizes = {
            "OPERATION": library.code("reduction_naive.float32", operation),
            "SETS": problem.sets,
            "LENGTH": length,
            "FOLD": fold,
            "SPLITS": self.splits,
            "CHUNK": chunk,
            "LAST_WINS": int(problem.last),
            "INDEX_WORDS": problem.outputs["y"].itemsize // 4,
            **{f"{name.upper()}_BYTES": 0 for name in ("scale", "bias")},
            **{f"{name.upper()}_BYTES": spec.itemsize for name, spec in problem.inputs.items()},
            "CHANNELS": math.prod(problem.shape[axis] for axis in problem.channel_axes),
            "CHANNEL_RUN": math.prod(problem.shape[max(problem.channel_axes, default=0) + 1 :]),
        }
        self._arguments = {name: name for name in (*problem.inputs, "y")} | {"epsilon": problem.epsilon}
        self._parts = self.splits * fold

    def add(
        self, shader: str, invocations: int, sizes: Numbers, constants: Numbers, fixed: Collection[str] = ()
    ) -> None:
        self._builder.dispatch(
            module_name(f"reduction_{shader}", self._problem.inputs["x"].dtype),
            invocations,
            {**self._sizes, **sizes},
            self._arguments,
            constants,
            fixed=fixed,
            subgroup_size=constants.get("SUBGROUP"),
        )

    def reserve_partial(self) -> None:
        self._reserve("partial", self._problem.sets * self._parts)

    def finish(self, in_pieces: bool) -> None:
        """From the statistics of the parts to y."""
        problem = self._problem
        if problem.normalizes:
            self._reserve("factors", problem.sets)
        down = min(_power_of_two_from(ceil_div(self._parts, 2)), THREADS)
        self.add("merge", problem.sets * down, {"ACROSS": 1, "DOWN": down}, {})
        if problem.normalizes:
            view, count = _view(problem), problem.outputs["y"].size
            lanes = _lanes(problem, view) if in_pieces else 1
            sizes = {"COUNT": count, "LENGTH": view.length, "INNER": view.inner, "FOLD": view.fold}
            self.add("apply", count // lanes, sizes, {"LANES": lanes})

    def _reserve(self, name: str, pairs: int) -> None:
        self._arguments[name] = self._builder.scratch(name, 2 * pairs, "float32")


def _build_naive(builder: Builder, problem: Reduction, _: Numbers) -> None:
    steps, runs = _Steps(builder, problem, problem.members, 1, _NAIVE_CHUNK), _runs(problem)[::-1]
    sizes = {f"AXIS_{axis}": max(runs[axis][0], 1) if axis < len(runs) else 1 for axis in range(RANK_LIMIT)}
    sizes["REDUCED"] = sum(reduced << axis for axis, (_, reduced) in enumerate(runs))
    steps.reserve_partial()
    steps.add("naive", problem.sets * steps.splits, sizes, {})
    steps.finish(in_pieces=False)


def _choose(problem: Reduction, limits: Limits) -> Numbers:
    require(problem.members, "takes no empty input")
    view = _view(problem)
    require(
        ceil_div(problem.members, THREADS) <= longest_loop(limits, 2) * min(view.length, 32),
        "has too many parts",
    )
    threads, widest = min(256, limits.invocations, limits.local_size[0]), _lanes(problem, view)
    # A small problem takes as long as one invocation does, so each gets the least that splits no set.
    for lanes, held in [] if limits.cpu else _LIGHT_LOADS:
        lanes = widest if view.inner == 1 else min(lanes, widest)
        schedule = {"THREADS": threads, "LANES": lanes, "MOST_HELD": held}
        team = _team(problem, view, schedule)
        fits = problem.inputs["x"].size <= lanes * held * _BUSY_CORE * limits.cores
        if fits and team.chunk >= view.length:
            return schedule | {"THREADS": max(team.across * team.down, THREADS)}
    rows = view.length // widest if view.inner == 1 else view.length
    if view.inner > 1 and rows > 4 * threads and not problem.normalizes:  # its columns are split in any case
        return {"THREADS": THREADS, "LANES": widest, "MOST_HELD": 4}
    # Holding more spares a team its barriers, and a long set some of its parts.
    return {"THREADS": threads, "LANES": widest, "MOST_HELD": 4 if rows <= 4 * 32 else 8}


def _alternatives(problem: Reduction, _: Limits) -> list[dict[str, int]]:
    view = _view(problem)
    lanes = [each for each in (8, 4, 2) if each <= _lanes(problem, view)][: 1 if view.inner == 1 else 3] or [
        1
    ]
    return combinations(THREADS=(128, 256, 512), LANES=lanes, MOST_HELD=(1, 2, 4, 8))


def _team(problem: Reduction, view: _View, schedule: Numbers) -> _Team:
    lanes, threads = schedule["LANES"], schedule["THREADS"]
    piece_rows, columns = (lanes, 1) if view.inner == 1 else (1, view.inner // lanes)
    rows, piece = view.length // piece_rows, lanes * problem.inputs["x"].itemsize
    wanted_down = _power_of_two_from(ceil_div(rows, schedule["MOST_HELD"]))
    # A team spans a cache line, or as little as a sector if it then holds whole sets.
    fitting = threads // wanted_down
    across = min(fitting, _CACHE_LINE // piece) if fitting * piece >= _SECTOR else _CACHE_LINE // piece
    across = min(across, _power_of_two_from(columns), 32)
    down = min(wanted_down, threads // across)
    held = min(ceil_div(rows, down), schedule["MOST_HELD"])
    return _Team(across, down, held, held * down * piece_rows, ceil_div(columns, across))


def _build_teams(builder: Builder, problem: Reduction, schedule: Numbers) -> None:
    view, limits = _view(problem), builder.limits
    team = _team(problem, view, schedule)
    steps = _Steps(builder, problem, view.length, view.fold, team.chunk)
    if is_split := steps.splits * view.fold > 1:
        steps.reserve_partial()
    shuffles = (
        "VK_SUBGROUP_FEATURE_SHUFFLE_BIT" in limits.features and limits.subgroup_size in limits.subgroup_sizes
    )
    steps.add(
        "subgroups" if shuffles else "teams",
        view.outer * steps.splits * team.abreast * team.across * team.down,
        {
            "OUTER": view.outer,
            "INNER": view.inner,
            "ACROSS": team.across,
            "DOWN": team.down,
            "HELD": team.held,
        },
        {**schedule, "ONE_COLUMN": view.inner == 1}
        | ({"SUBGROUP": limits.subgroup_size} if shuffles else {}),
        fixed=("OPERATION",),
    )
    if is_split:
        steps.finish(in_pieces=True)


KERNELS = (
    Kernel(
        "teams",
        _build_teams,
        _choose,
        _alternatives,
    ),
    Kernel("naive", _build_naive),
)

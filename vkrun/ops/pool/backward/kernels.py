"""The kernels: glsl/pool/backward_vector.comp and backward_naive.comp."""

import math
from dataclasses import replace

from vkrun.compiler.builder import Builder, Numbers, module_name
from vkrun.compiler.fit import longest_loop
from vkrun.compiler.kernel import Kernel, combinations, require
from vkrun.ir.plan import Limits, ceil_div
from vkrun.ir.window import Axis
from vkrun.ops.pool.backward.problem import BackwardPool
from vkrun.ops.pool.kernels.operands import interleaved, lanes_in, sizes_of

_MOST_WASTED_WINDOWS = 8  # for each that may hold a cell
_INVOCATIONS_PER_CORE = 256  # with fewer, one cell to an invocation keeps the device busier


def _sizes(problem: BackwardPool) -> dict[str, int]:
    window = replace(problem.window, axes=_axes(problem)[-len(problem.window.axes) :])
    return sizes_of(replace(problem, window=window)) | {
        "AVERAGES": int(problem.op == "avg_pool_grad"),
        "KEEPS_LATEST": int(problem.op == "max_unpool"),
    }


def _axes(problem: BackwardPool) -> tuple[Axis, ...]:
    """Along an axis with one window any stride means the same, and this one leaves the fewest to try."""
    return tuple(
        replace(axis, stride=axis.extent) if axis.outputs == 1 else axis for axis in problem.window.axes_3d
    )


def _buffers(problem: BackwardPool) -> dict[str, str]:
    return {"x": problem.target, "y": problem.source} | (
        {"indices": "indices"} if "indices" in problem.inputs else {}
    )


def _module(problem: BackwardPool, kernel: str) -> str:
    return module_name(f"backward_pool_{kernel}", problem.inputs[problem.source].dtype)


def _reach(axis: Axis) -> int:
    """How many windows may hold one cell, were there no end to them."""
    return ceil_div(axis.extent, axis.stride)


def _candidates(problem: BackwardPool) -> int:
    return math.prod(min(_reach(axis), axis.outputs) for axis in _axes(problem))


def _build_naive(builder: Builder, problem: BackwardPool, _: Numbers) -> None:
    cells, buffers = problem.outputs[problem.target].size, _buffers(problem)
    stretches = list(builder.stretches(_candidates(problem)))
    if len(stretches) > 1:
        buffers["carry"] = builder.scratch("carry", cells, "int32")
    for stretch in stretches:
        builder.dispatch(_module(problem, "naive"), cells, {**_sizes(problem), **stretch}, buffers)


def _side(axis: Axis, overlapping: int) -> int:
    """Of a patch: whole strides, and several cells where windows overlap."""
    if axis.size == 1 or axis.stride > 4:
        return 1
    return axis.stride if axis.stride > 1 or axis.extent == 1 else overlapping


def _choose(problem: BackwardPool, limits: Limits) -> Numbers:
    windows = math.prod(map(_reach, _axes(problem)))
    require(
        windows <= max(_MOST_WASTED_WINDOWS * _candidates(problem), 64),
        "takes no windows that overlap far more than there are windows",
    )
    require(windows <= longest_loop(limits, 64), "takes no window this large on this device")
    _, height, width = _axes(problem)
    lanes = lanes_in(problem.forward, interleaved(problem), most=8)
    cells = problem.outputs[problem.target].size
    schedule = {"LANES": lanes, "ROWS": _side(height, 2 if lanes > 4 else 4), "COLUMNS": _side(width, 2)}
    if limits.cpu:  # each patch would be a pipeline to compile
        return schedule | {"ROWS": 2, "COLUMNS": 2}
    if cells // math.prod(schedule.values()) < limits.cores * _INVOCATIONS_PER_CORE:
        return schedule | {"ROWS": 1, "COLUMNS": 1}
    return schedule


def _alternatives(problem: BackwardPool, _: Limits) -> list[dict[str, int]]:
    lanes = sorted({lanes_in(problem.forward, interleaved(problem), most) for most in (4, 8)})
    patches = combinations(LANES=lanes, ROWS=(1, 2, 4, 8), COLUMNS=(1, 2, 4))
    return [patch for patch in patches if math.prod(patch.values()) <= 64]


def _build_vector(builder: Builder, problem: BackwardPool, schedule: Numbers) -> None:
    window = problem.window
    patches = math.prod(
        ceil_div(axis.before + axis.size, side) - axis.before // side
        for axis, side in zip(window.axes_3d, (1, schedule["ROWS"], schedule["COLUMNS"]), strict=True)
    )
    invocations = window.batch * patches * window.channels // schedule["LANES"]
    builder.dispatch(_module(problem, "vector"), invocations, _sizes(problem), _buffers(problem), schedule)


KERNELS = (Kernel("vector", _build_vector, _choose, _alternatives), Kernel("naive", _build_naive))

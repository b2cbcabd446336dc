"""The kernels of the broadcast binary operations."""

from itertools import groupby
from math import prod

from vkrun.compiler.builder import Builder, Numbers, module_name
from vkrun.compiler.kernel import Kernel, combinations
from vkrun.ir.plan import Limits
from vkrun.ops.binary.problem import RANK_LIMIT, Broadcast
from vkrun.spirv import library

Axes = list[tuple[int, bool, bool]]  # the innermost first: its size, and whether a and b vary along it


def _axes(problem: Broadcast) -> Axes:
    a, b = ((*reversed(problem.inputs[name].shape), *[1] * RANK_LIMIT) for name in "ab")
    sizes = reversed(problem.outputs["y"].shape)
    return [(size, a[axis] > 1, b[axis] > 1) for axis, size in enumerate(sizes) if size > 1]


def _merged(axes: Axes) -> Axes:
    """Neighbours that broadcast alike are one axis."""
    return [(prod(axis[0] for axis in run), a, b) for (a, b), run in groupby(axes, lambda axis: axis[1:])]


def _dispatch(builder: Builder, problem: Broadcast, shader: str, axes: Axes, constants: Numbers) -> None:
    y = problem.outputs["y"]
    axes = axes or [(1, False, False)]
    sizes = {f"AXIS_{number}": axes[number][0] if number < len(axes) else 1 for number in range(RANK_LIMIT)}
    sizes |= {
        "RANK": len(axes),
        "COUNT": y.size,
        "A_AXES": sum(a << number for number, (_, a, _) in enumerate(axes)),
        "B_AXES": sum(b << number for number, (_, _, b) in enumerate(axes)),
    }
    module = module_name(shader, problem.inputs["a"].dtype, y.dtype)
    builder.dispatch(
        module,
        sum(divmod(y.size, constants.get("LANES", 1))),  # the whole pieces, then the tail's elements
        sizes,
        {"a": "a", "b": "b", "y": "y"},
        {"OPERATION": library.code(module, problem.op), **constants},
    )


def _build_naive(builder: Builder, problem: Broadcast, _: Numbers) -> None:
    _dispatch(builder, problem, "binary_naive", _axes(problem), {})


def _build_vector(builder: Builder, problem: Broadcast, schedule: Numbers) -> None:
    lanes = 16 // problem.inputs["a"].itemsize
    _dispatch(builder, problem, "binary_vector", _merged(_axes(problem)), {**schedule, "LANES": lanes})


def _choose(_: Broadcast, limits: Limits) -> Numbers:
    return {"THREADS": min(256, limits.invocations, limits.local_size[0])}


KERNELS = (
    Kernel("vector", _build_vector, _choose, lambda *_: combinations(THREADS=(128, 256, 512, 1024))),
    Kernel("naive", _build_naive),
)

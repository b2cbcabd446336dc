"""A piece of channels to an invocation: glsl/pool/max_vector.comp and average_vector.comp."""

from vkrun.compiler.builder import Builder, Numbers
from vkrun.compiler.fit import longest_loop
from vkrun.compiler.kernel import Kernel, combinations, require
from vkrun.compiler.patches import count_patches, is_tame
from vkrun.ir.plan import Limits
from vkrun.ops.pool.kernels.operands import buffers_of, interleaved, lanes_in, module_of, sizes_of
from vkrun.ops.pool.problem import Pool

_ROWS = 4  # outputs to an invocation, where their windows overlap
_INVOCATIONS_PER_CORE = 1024  # with fewer, one output to an invocation keeps the device busier


def _choose(pool: Pool, limits: Limits) -> Numbers:
    window = pool.window
    require(window.taps <= longest_loop(limits, 4 * _ROWS), "takes no window this large on this device")
    if pool.op == "avg_pool":
        return {}
    height = window.axes_3d[1]
    # Without indices a tap costs so little that only a wide overlap repays the longer loop.
    least_taps = height.stride + 1 if "indices" in pool.outputs else 2 * height.stride
    overlapping = height.taps >= least_taps and height.outputs >= _ROWS and is_tame(height)
    invocations = pool.outputs["y"].size // lanes_in(pool, interleaved(pool))
    return {"ROWS": _ROWS if overlapping and invocations >= limits.cores * _INVOCATIONS_PER_CORE else 1}


def _alternatives(pool: Pool, _: Limits) -> list[dict[str, int]]:
    if pool.op == "avg_pool" or not is_tame(pool.window.axes_3d[1]):
        return combinations(THREADS=(64, 128, 256))
    return combinations(THREADS=(64, 128, 256), ROWS=(1, 2, 4, 8))


def _build(builder: Builder, pool: Pool, schedule: Numbers) -> None:
    window, lanes = pool.window, lanes_in(pool, interleaved(pool))
    invocations = window.batch * count_patches(window, schedule.get("ROWS", 1), 1) * window.channels // lanes
    constants = {**schedule, "LANES": lanes}
    builder.dispatch(module_of(pool, "vector"), invocations, sizes_of(pool), buffers_of(pool), constants)


KERNEL = Kernel("vector", _build, _choose, _alternatives)

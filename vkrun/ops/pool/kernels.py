"""The pooling kernels."""

from vkrun.core.plan import Limits
from vkrun.ops.pool.problem import Pool
from vkrun.planning.builder import Builder, Numbers, module_name, window_sizes
from vkrun.planning.fit import longest_loop
from vkrun.planning.kernel import Kernel, combinations, require, widest_run
from vkrun.planning.patches import count_patches, is_tame

_ROWS = 4  # outputs to an invocation, where their windows overlap
_INVOCATIONS_PER_CORE = 128  # with fewer, one output to an invocation keeps the device busier


def _sizes(problem: Pool) -> dict[str, int]:
    channels, pixels = problem.window.channels, problem.window.input_pixels
    image_step, channel_step, place_step = {
        "tensorflow": (pixels * channels * problem.include_batch_in_index, 1, channels),
        "onnx": (channels * pixels, pixels, 1),
    }.get(problem.index, (0, 0, 1))
    return window_sizes(problem.window) | {
        "SKIP_NAN": int(problem.nan == "skip"),
        "LAST_TIE": int(problem.ties == "last"),
        "COUNT_PADDING": int(problem.count_padding),
        "WITH_INDICES": int("indices" in problem.outputs),
        "INDEX_BY_TAP": int(problem.index == "window"),
        "IMAGE_STEP": image_step,
        "CHANNEL_STEP": channel_step,
        "PLACE_STEP": place_step,
    }


def _module(problem: Pool, kernel: str) -> str:
    return module_name(f"{problem.op.removesuffix('_with_argmax')}_{kernel}", problem.inputs["x"].dtype)


def _buffers(problem: Pool) -> dict[str, str]:
    return {name: name for name in (*problem.inputs, *problem.outputs)}


def _build_naive(builder: Builder, problem: Pool, _: Numbers) -> None:
    outputs, buffers = problem.outputs["y"].size, _buffers(problem)
    stretches = list(builder.stretches(problem.window.taps))
    if len(stretches) > 1:
        buffers["carry"] = builder.scratch("carry", outputs, "int32")
    for stretch in stretches:
        builder.dispatch(_module(problem, "naive"), outputs, {**_sizes(problem), **stretch}, buffers)


def _lanes(problem: Pool) -> int:
    if problem.window.channels_first:
        return 1
    itemsize = problem.inputs["x"].itemsize
    lanes = widest_run(problem.window.channels, 16 // itemsize)
    return lanes if lanes * itemsize >= 4 else 1  # a piece is one element, or whole words


def _choose(problem: Pool, limits: Limits) -> Numbers:
    window = problem.window
    require(window.taps <= longest_loop(limits, 4 * _ROWS), "takes no window this large on this device")
    if problem.op == "avg_pool":
        return {}
    height = window.axes_3d[1]
    overlapping = height.taps > height.stride and height.outputs >= _ROWS and is_tame(height)
    invocations = problem.outputs["y"].size // _lanes(problem)
    return {"ROWS": _ROWS if overlapping and invocations >= limits.cores * _INVOCATIONS_PER_CORE else 1}


def _alternatives(problem: Pool, _: Limits) -> list[dict[str, int]]:
    if problem.op == "avg_pool" or not is_tame(problem.window.axes_3d[1]):
        return combinations(THREADS=(64, 128, 256))
    return combinations(THREADS=(64, 128, 256), ROWS=(1, 2, 4, 8))


def _build_vector(builder: Builder, problem: Pool, schedule: Numbers) -> None:
    window, lanes = problem.window, _lanes(problem)
    invocations = window.batch * count_patches(window, schedule.get("ROWS", 1), 1) * window.channels // lanes
    constants = {**schedule, "LANES": lanes}
    builder.dispatch(_module(problem, "vector"), invocations, _sizes(problem), _buffers(problem), constants)


KERNELS = (Kernel("vector", _build_vector, _choose, _alternatives), Kernel("naive", _build_naive))

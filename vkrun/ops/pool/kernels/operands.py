"""What the pooling kernels share: the host's side of glsl/pool/pool.glsl and its neighbours."""

from vkrun.compiler.builder import module_name, window_sizes
from vkrun.compiler.kernel import widest_run
from vkrun.ops.pool.problem import Pool


def sizes_of(pool: Pool) -> dict[str, int]:
    channels, pixels = pool.window.channels, pool.window.input_pixels
    image_step, channel_step, place_step = {
        "tensorflow": (pixels * channels * pool.include_batch_in_index, 1, channels),
        "onnx": (channels * pixels, pixels, 1),
    }.get(pool.index, (0, 0, 1))
    return window_sizes(pool.window) | {
        "SKIP_NAN": int(pool.nan == "skip"),
        "LAST_TIE": int(pool.ties == "last"),
        "COUNT_PADDING": int(pool.count_padding),
        "WITH_INDICES": int("indices" in pool.outputs),
        "INDEX_BY_TAP": int(pool.index == "window"),
        "IMAGE_STEP": image_step,
        "CHANNEL_STEP": channel_step,
        "PLACE_STEP": place_step,
    }


def module_of(pool: Pool, kernel: str) -> str:
    return module_name(f"{pool.op.removesuffix('_with_argmax')}_{kernel}", pool.inputs["x"].dtype)


def buffers_of(pool: Pool) -> dict[str, str]:
    return {name: name for name in (*pool.inputs, *pool.outputs)}


def interleaved(pool: Pool) -> int:
    """The tuned kernels take a channels-first tensor as planes of one channel each."""
    return 1 if pool.window.channels_first else pool.window.channels


def planes(pool: Pool) -> int:
    return pool.window.batch * pool.window.channels // interleaved(pool)


def lanes_in(pool: Pool, count: int, most: int = 16) -> int:
    """The widest piece into which so many elements divide. It is one element, or whole words."""
    itemsize = pool.inputs["x"].itemsize
    lanes = widest_run(count, min(16 // itemsize, most))
    return lanes if lanes * itemsize >= 4 else 1

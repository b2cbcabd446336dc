"""A pool for PyTorch."""

from functools import partial
from typing import Any

from torch.nn import functional

from vkrun.compiler.kernel import require
from vkrun.ops.peers import TorchWork, require_known
from vkrun.ops.pool.problem import Pool
from vkrun.ops.torch_tensors import memory_formats, random_image, window_keywords

# The other styles of index, and the other rules for ties and NaN, are the same work.
ALIKE = ("nan", "ties", "index", "include_batch_in_index")


def ask(pool: Pool) -> TorchWork:
    require_known(pool, inputs=("x",), fields=("window", "count_padding", *ALIKE), acc_dtype="float32")
    window, keywords = pool.window, pool_keywords(pool)
    if pool.op != "avg_pool":
        keywords["return_indices"] = "indices" in pool.outputs
    function = getattr(functional, f"{pool.op.removesuffix('_with_argmax')}{len(window.axes)}d")
    x = random_image(window, pool.inputs["x"].dtype)
    return TorchWork(
        [partial(function, x.contiguous(memory_format=each), **keywords) for each in memory_formats(window)]
    )


def pool_keywords(pool: Pool) -> dict[str, Any]:
    axes = pool.window.axes
    keywords: dict[str, Any] = window_keywords(pool.window) | {
        "kernel_size": [axis.taps for axis in axes],
        "ceil_mode": any((a.outputs - 1) * a.stride + a.extent > a.size + 2 * a.before for a in axes),
    }
    if pool.op == "avg_pool":
        require(max(keywords.pop("dilation")) == 1, "has no dilated average")
        keywords["count_include_pad"] = pool.count_padding
    return keywords

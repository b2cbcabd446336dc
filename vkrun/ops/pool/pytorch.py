"""A pool for PyTorch."""

from functools import partial

from torch.nn import functional

from vkrun.ops.peers import TorchWork, require_known
from vkrun.ops.pool.problem import Pool
from vkrun.ops.torch_tensors import memory_formats, random_image, window_keywords
from vkrun.planning.kernel import require


def ask(pool: Pool) -> TorchWork:
    # The other styles of index, and the other rules for ties and NaN, are the same work.
    alike = ("nan", "ties", "index", "include_batch_in_index")
    require_known(pool, inputs=("x",), fields=("window", "count_padding", *alike))
    window, axes = pool.window, pool.window.axes
    keywords = window_keywords(window)
    keywords["ceil_mode"] = any(
        (a.outputs - 1) * a.stride + (a.taps - 1) * a.dilation >= a.size + 2 * a.before for a in axes
    )
    if pool.op == "avg_pool":
        require(max(keywords.pop("dilation")) == 1, "has no dilated average")
        function = partial(getattr(functional, f"avg_pool{len(axes)}d"), count_include_pad=pool.count_padding)
    else:
        function = partial(
            getattr(functional, f"max_pool{len(axes)}d"), return_indices="indices" in pool.outputs
        )
    x, taps = random_image(window, pool.inputs["x"].dtype), [axis.taps for axis in axes]
    return TorchWork(
        [
            partial(function, x.contiguous(memory_format=each), taps, **keywords)
            for each in memory_formats(window)
        ]
    )

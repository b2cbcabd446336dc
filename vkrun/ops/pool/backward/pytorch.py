"""Unpooling and the pool gradients for PyTorch."""

from dataclasses import replace
from functools import partial

import torch

from vkrun.ops.peers import TorchWork, Work, require_known
from vkrun.ops.pool.backward.problem import BackwardPool
from vkrun.ops.pool.pytorch import ALIKE, pool_keywords
from vkrun.ops.torch_tensors import memory_formats, random_image


def ask(problem: BackwardPool) -> TorchWork:
    require_known(problem, inputs=problem.inputs, fields=("window", "count_padding", *ALIKE))
    if len(problem.window.axes) == 1:  # PyTorch too runs these backwards as images of one row
        problem = replace(problem, window=replace(problem.window, axes=problem.window.axes_3d[1:]))
    x = random_image(problem.window, problem.inputs[problem.source].dtype)
    return TorchWork(
        [_work(problem, x.contiguous(memory_format=each)) for each in memory_formats(problem.window)]
    )


def _work(problem: BackwardPool, x: torch.Tensor) -> Work:
    """The forward pool's output stands in for dy, and gives real indices."""
    rank, keywords = len(problem.window.axes), pool_keywords(problem.forward)
    if problem.op == "avg_pool_grad":
        dy = getattr(torch.ops.aten, f"avg_pool{rank}d")(x, **keywords)
        return partial(
            getattr(torch.ops.aten, f"avg_pool{rank}d_backward"), dy, x, **keywords, divisor_override=None
        )
    dy, indices = getattr(torch.ops.aten, f"max_pool{rank}d_with_indices")(x, **keywords)
    if problem.op == "max_pool_grad":
        return partial(
            getattr(torch.ops.aten, f"max_pool{rank}d_with_indices_backward"),
            dy,
            x,
            **keywords,
            indices=indices,
        )
    window = {name: keywords[name] for name in ("stride", "padding")} if rank == 3 else {}
    return partial(getattr(torch.ops.aten, f"max_unpool{rank}d"), dy, indices, x.shape[2:], **window)

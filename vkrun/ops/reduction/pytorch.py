"""A reduction, a softmax or a norm, for PyTorch."""

from functools import partial
from typing import Any

import torch
from torch.nn import functional

from vkrun.compiler.kernel import require
from vkrun.ops.peers import TorchWork, require_known
from vkrun.ops.reduction.problem import Reduction
from vkrun.ops.torch_tensors import random_tensor

_OF_SEVERAL_AXES: dict[str, Any] = {
    "sum": torch.sum,
    "mean": torch.mean,
    "max": torch.amax,
    "min": torch.amin,
}


def ask(problem: Reduction) -> TorchWork:
    require_known(problem, ("x", "scale", "bias"), ("shape", "axes", "channel_axes", "epsilon"))
    op, axes, shape = problem.op, problem.axes, problem.shape
    x = random_tensor(problem.inputs["x"])
    scale, bias = (
        random_tensor(problem.inputs[name]).to(x.dtype) if name in problem.inputs else None
        for name in ("scale", "bias")
    )
    if op in ("group_norm", "instance_norm"):
        images, groups = (x, shape[1]) if axes == (2, 3) else (x.movedim(-1, 1), shape[2])
        norm = partial(functional.group_norm, num_groups=groups, weight=scale, bias=bias, eps=problem.epsilon)
        return TorchWork([partial(norm, each) for each in (images, images.contiguous())])
    if op in ("layer_norm", "rms_norm"):
        require(axes[-1] == len(shape) - 1, "normalizes only the last axes")
        parameters = (scale, bias) if op == "layer_norm" else (scale,)
        return TorchWork(
            [partial(getattr(functional, op), x, shape[axes[0] :], *parameters, problem.epsilon)]
        )
    require(len(axes) == 1 or (axes and op in _OF_SEVERAL_AXES), f"has no {op} over these axes")
    return TorchWork(
        [partial(_OF_SEVERAL_AXES.get(op) or getattr(torch, op), x, axes if axes[1:] else axes[0])]
    )

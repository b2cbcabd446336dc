"""The transposed conv and the conv gradients for PyTorch."""

from functools import partial

import torch
from torch.nn import functional

from vkrun.ir.plan import Spec
from vkrun.ops.conv.backward.problem import TransposedConv, WeightGradient
from vkrun.ops.conv.peers.plain import require_plain
from vkrun.ops.peers import TorchWork, Work
from vkrun.ops.torch_tensors import memory_formats, random_image, random_tensor, window_keywords


def ask(problem: TransposedConv | WeightGradient) -> TorchWork:
    forward = problem.forward
    require_plain(forward)
    window, dtype = forward.window, forward.inputs["x"].dtype
    x, y = random_image(window, dtype), random_image(window.swapped(forward.filters), dtype)
    w = random_tensor(
        Spec((forward.filters, forward.group_channels, *(axis.taps for axis in window.axes)), dtype)
    )
    ways = [
        _work(problem, *(tensor.contiguous(memory_format=each) for tensor in (x, w, y)))
        for each in memory_formats(window)
    ]
    return TorchWork(ways, heeds_tf32=dtype == "float32")


def _work(
    problem: TransposedConv | WeightGradient, x: torch.Tensor, w: torch.Tensor, y: torch.Tensor
) -> Work:
    """The tensors are named as the forward conv's."""
    axes = problem.forward.window.axes
    keywords = window_keywords(problem.window) | {"groups": problem.groups}
    if problem.op == "conv_transpose":
        bias = random_tensor(problem.inputs["bias"]) if "bias" in problem.inputs else None
        extra = [a.size + 2 * a.before - (a.outputs - 1) * a.stride - a.extent for a in axes]
        function = getattr(functional, f"conv_transpose{len(axes)}d")
        return partial(function, y, w, bias, output_padding=extra, **keywords)
    wanted = ["dx" in problem.outputs, "dw" in problem.outputs, False]
    plain = {"bias_sizes": None, "transposed": False, "output_padding": [0] * len(axes)}
    return partial(torch.ops.aten.convolution_backward, y, x, w, output_mask=wanted, **plain, **keywords)

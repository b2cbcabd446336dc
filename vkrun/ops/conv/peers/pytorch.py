"""A conv for PyTorch."""

from functools import partial

from torch.nn import functional

from vkrun.ir.plan import Spec
from vkrun.ops.conv.peers.plain import require_plain
from vkrun.ops.conv.problem import Conv
from vkrun.ops.peers import TorchWork
from vkrun.ops.torch_tensors import memory_formats, random_image, random_tensor, window_keywords


def ask(conv: Conv) -> TorchWork:
    require_plain(conv)
    window, dtype = conv.window, conv.inputs["x"].dtype
    bias = random_tensor(conv.inputs["bias"]) if "bias" in conv.inputs else None
    function = partial(
        getattr(functional, f"conv{len(window.axes)}d"),
        bias=bias,
        groups=conv.groups,
        **window_keywords(window),
    )
    x = random_image(window, dtype)
    w = random_tensor(Spec((conv.filters, conv.group_channels, *(axis.taps for axis in window.axes)), dtype))
    ways = [
        partial(function, x.contiguous(memory_format=each), w.contiguous(memory_format=each))
        for each in memory_formats(window)
    ]
    return TorchWork(ways, heeds_tf32=dtype == "float32")

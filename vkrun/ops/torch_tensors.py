"""Tensors and keywords for the PyTorch peer."""

from typing import Any

import torch

from vkrun.compiler.kernel import require
from vkrun.ir.plan import Spec
from vkrun.ir.window import Window


def random_tensor(spec: Spec) -> torch.Tensor:
    return (4 * torch.randn(spec.shape)).to(getattr(torch, spec.dtype))


def random_image(window: Window, dtype: str) -> torch.Tensor:
    """The window's input, channels first."""
    return random_tensor(Spec((window.batch, window.channels, *(axis.size for axis in window.axes)), dtype))


def memory_formats(window: Window) -> list[torch.memory_format]:
    last = {2: [torch.channels_last], 3: [torch.channels_last_3d]}.get(len(window.axes), [])
    return [torch.contiguous_format, *last]


def window_keywords(window: Window) -> dict[str, Any]:
    require(all(axis.before == axis.after for axis in window.axes), "pads only evenly")
    return {
        "stride": [axis.stride for axis in window.axes],
        "padding": [axis.before for axis in window.axes],
        "dilation": [axis.dilation for axis in window.axes],
    }

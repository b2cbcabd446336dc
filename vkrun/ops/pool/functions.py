"""The pool functions. An attribute left at None takes its default."""

from typing import Any

from numpy.typing import ArrayLike

from vkrun.api.execute import DeviceChoice, execute
from vkrun.core.window import Padding, PerAxis

__all__ = ["avg_pool", "max_pool", "max_pool_with_argmax"]


def max_pool(
    x: ArrayLike,
    window: PerAxis,
    *,
    stride: PerAxis | None = None,
    dilation: PerAxis = 1,
    padding: Padding = "valid",
    rounding: str = "floor",
    layout: str | None = None,
    nan: str = "propagate",
    kernel: str = "auto",
    device: DeviceChoice = None,
) -> Any:
    """The greatest value of each window. The stride defaults to the window."""
    attrs = (window, stride, dilation, padding, rounding, layout, nan)
    return execute("max_pool", (x,), attrs, kernel, device)[0]


def max_pool_with_argmax(
    x: ArrayLike,
    window: PerAxis,
    *,
    stride: PerAxis | None = None,
    dilation: PerAxis = 1,
    padding: Padding = "valid",
    rounding: str = "floor",
    layout: str | None = None,
    nan: str = "propagate",
    index: str = "tensorflow",
    include_batch_in_index: bool = False,
    ties: str = "first",
    kernel: str = "auto",
    device: DeviceChoice = None,
) -> tuple[Any, Any]:
    """The greatest value of each window, and its int32 index."""
    attrs = (window, stride, dilation, padding, rounding, layout, nan, index, include_batch_in_index, ties)
    y, indices = execute("max_pool_with_argmax", (x,), attrs, kernel, device)
    return y, indices


def avg_pool(
    x: ArrayLike,
    window: PerAxis,
    *,
    stride: PerAxis | None = None,
    dilation: PerAxis = 1,
    padding: Padding = "valid",
    rounding: str = "floor",
    layout: str | None = None,
    count_padding: bool = False,
    kernel: str = "auto",
    device: DeviceChoice = None,
) -> Any:
    """The mean of each window. The stride defaults to the window."""
    attrs = (window, stride, dilation, padding, rounding, layout, count_padding)
    return execute("avg_pool", (x,), attrs, kernel, device)[0]

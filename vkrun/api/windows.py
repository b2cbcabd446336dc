"""The op functions with a sliding window. An attribute left at None takes its default."""

from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from vkrun.api.execute import DeviceChoice, execute

__all__ = ["avg_pool", "conv", "max_pool", "max_pool_with_argmax"]

_PerAxis = int | Sequence[int]
_Padding = str | int | Sequence[int | Sequence[int]]
_Activation = str | Mapping[str, object] | None


def conv(
    x: ArrayLike,
    w: ArrayLike,
    bias: ArrayLike | None = None,
    alpha: ArrayLike | None = None,
    *,
    stride: _PerAxis = 1,
    dilation: _PerAxis = 1,
    padding: _Padding = "valid",
    groups: int = 1,
    layout: str | None = None,
    weight_layout: str | None = None,
    activation: _Activation = None,
    input_activation: _Activation = None,
    weight_activation: _Activation = None,
    acc_dtype: DTypeLike | None = None,
    out_dtype: DTypeLike | None = None,
    math: str = "strict",
    kernel: str = "auto",
    device: DeviceChoice = None,
) -> Any:
    """Convolve in 1 to 3 dimensions. By default x is channels last, and w is [filters, *window, channels].

    Gives a Tensor if any input is a Tensor, else an array.
    """
    attrs = (
        stride,
        dilation,
        padding,
        groups,
        layout,
        weight_layout,
        activation,
        input_activation,
        weight_activation,
        acc_dtype,
        out_dtype,
        math,
    )
    return execute("conv", (x, w, bias, alpha), attrs, kernel, device)[0]


def max_pool(
    x: ArrayLike,
    window: _PerAxis,
    *,
    stride: _PerAxis | None = None,
    dilation: _PerAxis = 1,
    padding: _Padding = "valid",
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
    window: _PerAxis,
    *,
    stride: _PerAxis | None = None,
    dilation: _PerAxis = 1,
    padding: _Padding = "valid",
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
    window: _PerAxis,
    *,
    stride: _PerAxis | None = None,
    dilation: _PerAxis = 1,
    padding: _Padding = "valid",
    rounding: str = "floor",
    layout: str | None = None,
    count_padding: bool = False,
    kernel: str = "auto",
    device: DeviceChoice = None,
) -> Any:
    """The mean of each window. The stride defaults to the window."""
    attrs = (window, stride, dilation, padding, rounding, layout, count_padding)
    return execute("avg_pool", (x,), attrs, kernel, device)[0]

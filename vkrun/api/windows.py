"""The op functions with a sliding window. An attribute left at None takes its default."""

from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from vkrun.api.execute import DeviceChoice, execute

__all__ = ["avg_pool", "conv", "max_pool", "max_pool_with_argmax"]

_PerAxis = int | Sequence[int]
_Padding = str | int | Sequence[int | Sequence[int]]
_Activation = str | Mapping[str, object] | None


def _call(op: str, arguments: dict[str, Any], *inputs: str) -> list[Any]:
    """What is neither an input, the kernel nor the device is an attribute."""
    operands = {name: arguments.pop(name) for name in inputs}
    kernel, device = arguments.pop("kernel"), arguments.pop("device")
    return execute(op, operands, arguments, kernel, device)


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
    return _call("conv", dict(locals()), "x", "w", "bias", "alpha")[0]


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
    return _call("max_pool", dict(locals()), "x")[0]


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
    y, indices = _call("max_pool_with_argmax", dict(locals()), "x")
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
    return _call("avg_pool", dict(locals()), "x")[0]

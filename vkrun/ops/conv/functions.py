"""The conv functions. An attribute left at None takes its default."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from vkrun.api.execute import DeviceChoice, execute
from vkrun.core.window import Padding, PerAxis

__all__ = ["conv"]

_Activation = str | Mapping[str, object] | None


def conv(
    x: ArrayLike,
    w: ArrayLike,
    bias: ArrayLike | None = None,
    alpha: ArrayLike | None = None,
    *,
    stride: PerAxis = 1,
    dilation: PerAxis = 1,
    padding: Padding = "valid",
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

"""The conv function. An attribute left at None takes its default."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, Unpack, overload

from numpy.typing import DTypeLike

from vkrun.frontends.python.arrays import Input
from vkrun.frontends.python.execute import DeviceChoice, execute
from vkrun.frontends.python.functions.keywords import WINDOW_HELP, Layout, Padding, WindowKeywords, documented
from vkrun.frontends.python.tensor import Tensor
from vkrun.ir.plan import Array
from vkrun.ir.window import PerAxis

__all__ = ["conv"]

WeightLayout = Literal["owi", "wio", "oiw", "ohwi", "hwio", "oihw", "odhwi", "dhwio", "oidhw"]
ActivationName = Literal[
    "linear", "relu", "relu6", "elu", "sigmoid", "hardsigmoid", "tanh", "gelu",
    "silu", "swish", "hardswish", "leaky_relu", "clip", "scale", "prelu",
]  # fmt: skip
Activation = ActivationName | Mapping[str, object] | None
Math = Literal["strict", "fast", "half"]


class SumKeywords(WindowKeywords, total=False):
    """Those of a conv and of its gradients."""

    stride: PerAxis
    groups: int
    weight_layout: WeightLayout | None
    acc_dtype: DTypeLike | None
    out_dtype: DTypeLike | None
    math: Math


class ConvKeywords(SumKeywords, total=False):
    activation: Activation
    input_activation: Activation
    weight_activation: Activation


ACTIVATION_HELP = """
    activation: Applied last: "relu", "relu6", "elu", "sigmoid", "hardsigmoid", "tanh", "gelu", "silu"
        (or "swish"), "hardswish", "leaky_relu", "clip", "scale" or "prelu". One with parameters is a
        dict, as {"name": "leaky_relu", "slope": 0.1}.
    input_activation, weight_activation: The same, applied to x and to w before they are multiplied.
"""
SUM_HELP = """
    stride: The step between windows: one number, or one for each spatial axis.
    groups: Divides the input and the output channels. A depthwise conv has one for each input channel.
    weight_layout: The axes of w: "ohwi" (the default under either layout), "hwio" (TensorFlow's) or
        "oihw" (PyTorch's). In 1D write w for hw, and in 3D dhw.
    acc_dtype: The type of the sums: float32, or int32 for int8. The naive kernel also takes float64.
    out_dtype: The type of the result. 16-bit floats may give float32, and int8 gives int32.
    math: "strict" sums the plain products. "fast" allows quicker ways for finite inputs, within a
        relative error of 1e-5. "half" rounds float32 operands to float16, as TF32 rounds them.
"""


@overload
def conv(
    x: Tensor,
    w: Input,
    bias: Input | None = ...,
    alpha: Input | None = ...,
    *,
    residual: Input | None = ...,
    **keywords: Unpack[ConvKeywords],
) -> Tensor: ...
@overload
def conv(
    x: Input,
    w: Tensor,
    bias: Input | None = ...,
    alpha: Input | None = ...,
    *,
    residual: Input | None = ...,
    **keywords: Unpack[ConvKeywords],
) -> Tensor: ...
@overload
def conv(
    x: Input,
    w: Input,
    bias: Input | None = ...,
    alpha: Input | None = ...,
    *,
    residual: Input | None = ...,
    **keywords: Unpack[ConvKeywords],
) -> Array: ...
@documented(SUM_HELP, WINDOW_HELP, ACTIVATION_HELP)
def conv(
    x: Input,
    w: Input,
    bias: Input | None = None,
    alpha: Input | None = None,
    *,
    residual: Input | None = None,
    stride: PerAxis = 1,
    dilation: PerAxis = 1,
    padding: Padding = "valid",
    groups: int = 1,
    layout: Layout | None = None,
    weight_layout: WeightLayout | None = None,
    activation: Activation = None,
    input_activation: Activation = None,
    weight_activation: Activation = None,
    acc_dtype: DTypeLike | None = None,
    out_dtype: DTypeLike | None = None,
    math: Math = "strict",
    kernel: str = "auto",
    device: DeviceChoice = None,
) -> Any:
    """Convolve x with w in one to three dimensions, add the bias and the residual, and apply the activation.

    >>> x, w = np.ones((1, 8, 8, 3), np.float32), np.ones((16, 3, 3, 3), np.float32)
    >>> vkrun.conv(x, w, stride=2, padding="same", activation="relu").shape
    (1, 4, 4, 16)

    For PyTorch's tensors, pass layout="nchw" and weight_layout="oihw". The weights are not flipped.

    Args:
        x: The images, by default [batch, *spatial, channels], in float32, float16, bfloat16 or int8.
        w: The weights, by default [filters, *window, channels / groups]. A Tensor is prepared only once.
        bias: One value for each filter.
        alpha: For "prelu": one slope, or one for each filter.
        residual: Added before the activation, as a skip connection is. It has the result's shape and type.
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
    return execute("conv", (x, w, bias, alpha, residual), attrs, kernel, device)[0]

"""The transposed conv and the conv gradients. Each takes the attributes of the conv that it reverses."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Unpack, overload

from numpy.typing import DTypeLike

from vkrun.frontends.python.arrays import Input
from vkrun.frontends.python.execute import DeviceChoice, execute
from vkrun.frontends.python.functions.conv import (
    ACTIVATION_HELP,
    SUM_HELP,
    Activation,
    ConvKeywords,
    Math,
    SumKeywords,
    WeightLayout,
)
from vkrun.frontends.python.functions.keywords import WINDOW_HELP, Layout, Padding, documented
from vkrun.frontends.python.tensor import Tensor
from vkrun.ir.plan import Array
from vkrun.ir.window import PerAxis

__all__ = ["conv_input_grad", "conv_transpose", "conv_weight_grad"]


class TransposeKeywords(ConvKeywords, total=False):
    output_padding: PerAxis


@overload
def conv_transpose(
    x: Tensor,
    w: Input,
    bias: Input | None = ...,
    alpha: Input | None = ...,
    **keywords: Unpack[TransposeKeywords],
) -> Tensor: ...
@overload
def conv_transpose(
    x: Input,
    w: Tensor,
    bias: Input | None = ...,
    alpha: Input | None = ...,
    **keywords: Unpack[TransposeKeywords],
) -> Tensor: ...
@overload
def conv_transpose(
    x: Input,
    w: Input,
    bias: Input | None = ...,
    alpha: Input | None = ...,
    **keywords: Unpack[TransposeKeywords],
) -> Array: ...
@documented(SUM_HELP, WINDOW_HELP, ACTIVATION_HELP)
def conv_transpose(
    x: Input,
    w: Input,
    bias: Input | None = None,
    alpha: Input | None = None,
    *,
    stride: PerAxis = 1,
    dilation: PerAxis = 1,
    padding: Padding = "valid",
    groups: int = 1,
    layout: Layout | None = None,
    weight_layout: WeightLayout | None = None,
    output_padding: PerAxis = 0,
    activation: Activation = None,
    input_activation: Activation = None,
    weight_activation: Activation = None,
    acc_dtype: DTypeLike | None = None,
    out_dtype: DTypeLike | None = None,
    math: Math = "strict",
    kernel: str = "auto",
    device: DeviceChoice = None,
) -> Any:
    """Spread each pixel of x over a window of the result, add the bias, and apply the activation.

    >>> x, w = np.ones((1, 4, 4, 16), np.float32), np.ones((16, 4, 4, 3), np.float32)
    >>> vkrun.conv_transpose(x, w, stride=2, padding=1).shape
    (1, 8, 8, 3)

    The attributes are those of the conv that it reverses, so the padding is cut from the result, and "same"
    multiplies each size by the stride. For PyTorch's tensors, pass layout="nchw" and weight_layout="oihw".

    Args:
        x: The images, by default [batch, *spatial, channels], in float32, float16 or bfloat16.
        w: The weights, by default [channels of x, *window, channels of the result / groups].
        bias: One value for each channel of the result.
        alpha: For "prelu": one slope, or one for each channel of the result.
        output_padding: Cells added to the end of each axis; fewer than the stride or the dilation.
    """
    window = (stride, dilation, padding, groups, layout, weight_layout)
    activations = (activation, input_activation, weight_activation)
    attrs = (*window, *activations, acc_dtype, out_dtype, math, output_padding)
    return execute("conv_transpose", (x, w, bias, alpha), attrs, kernel, device)[0]


@overload
def conv_input_grad(
    dy: Tensor, w: Input, input_shape: Sequence[int], **keywords: Unpack[SumKeywords]
) -> Tensor: ...
@overload
def conv_input_grad(
    dy: Input, w: Tensor, input_shape: Sequence[int], **keywords: Unpack[SumKeywords]
) -> Tensor: ...
@overload
def conv_input_grad(
    dy: Input, w: Input, input_shape: Sequence[int], **keywords: Unpack[SumKeywords]
) -> Array: ...
@documented(SUM_HELP, WINDOW_HELP)
def conv_input_grad(
    dy: Input,
    w: Input,
    input_shape: Sequence[int],
    *,
    stride: PerAxis = 1,
    dilation: PerAxis = 1,
    padding: Padding = "valid",
    groups: int = 1,
    layout: Layout | None = None,
    weight_layout: WeightLayout | None = None,
    acc_dtype: DTypeLike | None = None,
    out_dtype: DTypeLike | None = None,
    math: Math = "strict",
    kernel: str = "auto",
    device: DeviceChoice = None,
) -> Any:
    """Give the gradient of a conv with no activation by its input.

    >>> dy, w = np.ones((1, 4, 4, 16), np.float32), np.ones((16, 3, 3, 3), np.float32)
    >>> vkrun.conv_input_grad(dy, w, (1, 8, 8, 3), stride=2, padding="same").shape
    (1, 8, 8, 3)

    Args:
        dy: The gradient by the conv's output, in float32, float16 or bfloat16.
        w: The conv's weights.
        input_shape: The whole shape of the conv's input, which is that of the result.
    """
    attrs = (
        stride,
        dilation,
        padding,
        groups,
        layout,
        weight_layout,
        acc_dtype,
        out_dtype,
        math,
        input_shape,
    )
    return execute("conv_input_grad", (dy, w), attrs, kernel, device)[0]


@overload
def conv_weight_grad(x: Tensor, dy: Input, window: PerAxis, **keywords: Unpack[SumKeywords]) -> Tensor: ...
@overload
def conv_weight_grad(x: Input, dy: Tensor, window: PerAxis, **keywords: Unpack[SumKeywords]) -> Tensor: ...
@overload
def conv_weight_grad(x: Input, dy: Input, window: PerAxis, **keywords: Unpack[SumKeywords]) -> Array: ...
@documented(SUM_HELP, WINDOW_HELP)
def conv_weight_grad(
    x: Input,
    dy: Input,
    window: PerAxis,
    *,
    stride: PerAxis = 1,
    dilation: PerAxis = 1,
    padding: Padding = "valid",
    groups: int = 1,
    layout: Layout | None = None,
    weight_layout: WeightLayout | None = None,
    acc_dtype: DTypeLike | None = None,
    out_dtype: DTypeLike | None = None,
    math: Math = "strict",
    kernel: str = "auto",
    device: DeviceChoice = None,
) -> Any:
    """Give the gradient of a conv with no activation by its weights, with its axes as weight_layout says.

    >>> x, dy = np.ones((1, 8, 8, 3), np.float32), np.ones((1, 4, 4, 16), np.float32)
    >>> vkrun.conv_weight_grad(x, dy, window=3, stride=2, padding="same").shape
    (16, 3, 3, 3)

    Args:
        x: The conv's input, in float32, float16 or bfloat16.
        dy: The gradient by the conv's output.
        window: The number of the conv's taps: one number, or one for each spatial axis.
    """
    attrs = (stride, dilation, padding, groups, layout, weight_layout, acc_dtype, out_dtype, math, window)
    return execute("conv_weight_grad", (x, dy), attrs, kernel, device)[0]

"""The conv functions. Those that reverse a conv take its attributes."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, Unpack

from numpy.typing import DTypeLike

from vkrun.frontends.python.arrays import Input
from vkrun.frontends.python.functions.define import op_function
from vkrun.frontends.python.functions.reduction import SummingKeywords
from vkrun.frontends.python.functions.windows import PaddingKeywords, WindowKeywords
from vkrun.ir.window import PerAxis

__all__ = ["conv", "conv_input_grad", "conv_transpose", "conv_weight_grad", "expand_depthwise"]

ActivationName = Literal[
    "linear", "relu", "relu6", "elu", "sigmoid", "hardsigmoid", "tanh", "gelu",
    "silu", "swish", "hardswish", "leaky_relu", "clip", "scale", "prelu",
]  # fmt: skip
Activation = ActivationName | Mapping[str, object] | None


class SumKeywords(WindowKeywords, total=False):
    stride: Annotated[PerAxis, 1, "The step between windows: one number, or one for each spatial axis."]
    groups: Annotated[
        int, 1, "Divides the input and the output channels. A depthwise conv has one for each input channel."
    ]
    weight_layout: Annotated[
        Literal["owi", "wio", "oiw", "ohwi", "hwio", "oihw", "odhwi", "dhwio", "oidhw"] | None,
        None,
        """The axes of w: "ohwi" (the default under either layout), "hwio" (TensorFlow's) or "oihw" """
        "(PyTorch's). In 1D write w for hw, and in 3D dhw. With images channels first, it must be given "
        "where the shape fits both orders.",
    ]
    acc_dtype: Annotated[
        DTypeLike | None,
        None,
        "The type of the sums: float32, or int32 for int8. The naive kernel also takes float64.",
    ]
    out_dtype: Annotated[
        DTypeLike | None,
        None,
        "The type of the result. 16-bit floats may give float32, and int8 gives int32.",
    ]
    math: Annotated[
        Literal["strict", "fast", "half"],
        "strict",
        '"strict" sums the plain products. "fast" allows quicker ways for finite inputs, within a '
        'relative error of 1e-5. "half" rounds float32 operands to float16, as TF32 rounds them.',
    ]


class LayerKeywords(SumKeywords, total=False):
    activation: Annotated[
        Activation,
        None,
        'Applied last: "relu", "relu6", "elu", "sigmoid", "hardsigmoid", "tanh", "gelu", "silu" '
        '(or "swish"), "hardswish", "leaky_relu", "clip", "scale" or "prelu". One with parameters is a '
        'dict, as {"name": "leaky_relu", "slope": 0.1}.',
    ]
    input_activation: Annotated[Activation, None, "The same, applied to x before the products."]
    weight_activation: Annotated[Activation, None, "The same, applied to w before the products."]


class ConvKeywords(LayerKeywords, total=False):
    residual: Annotated[
        Input | None, None, "Added before the activation. It has the result's shape and type."
    ]


class ExpansionKeywords(PaddingKeywords, SummingKeywords, total=False):
    stride: Annotated[PerAxis, 1, "Of the depthwise conv: one number, or one for each spatial axis."]
    activation1: Annotated[Activation, None, 'After the 1x1 conv. Any that `conv` takes, but "prelu".']
    activation2: Annotated[Activation, None, "The same, after the depthwise conv."]


class TransposeKeywords(LayerKeywords, total=False):
    output_padding: Annotated[
        PerAxis, 0, "Cells added to the end of each axis; fewer than the stride or the dilation."
    ]


@op_function
def conv(
    x: Input,
    w: Input,
    bias: Input | None = None,
    alpha: Input | None = None,
    **keywords: Unpack[ConvKeywords],
) -> None:
    """Convolve x with w in one to three dimensions, add the bias, and apply the activation.

    >>> x, w = np.ones((1, 8, 8, 3), np.float32), np.ones((16, 3, 3, 3), np.float32)
    >>> vkrun.conv(x, w, stride=2, padding="same", activation="relu").shape
    (1, 4, 4, 16)

    For PyTorch's tensors, pass layout="nchw" and weight_layout="oihw". The weights are not flipped.

    Args:
        x: The images, by default [batch, *spatial, channels], in float32, float16, bfloat16 or int8.
        w: The weights, by default [filters, *window, channels / groups]. A Tensor is prepared only once.
        bias: One value for each filter.
        alpha: For "prelu": one slope, or one for each filter.
    """


@op_function
def conv_transpose(
    x: Input,
    w: Input,
    bias: Input | None = None,
    alpha: Input | None = None,
    **keywords: Unpack[TransposeKeywords],
) -> None:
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
    """


@op_function
def conv_input_grad(dy: Input, w: Input, input_shape: Sequence[int], **keywords: Unpack[SumKeywords]) -> None:
    """Give the gradient of a conv with no activation by its input.

    >>> dy, w = np.ones((1, 4, 4, 16), np.float32), np.ones((16, 3, 3, 3), np.float32)
    >>> vkrun.conv_input_grad(dy, w, (1, 8, 8, 3), stride=2, padding="same").shape
    (1, 8, 8, 3)

    Args:
        dy: The gradient by the conv's output, in float32, float16 or bfloat16.
        w: The conv's weights.
        input_shape: The whole shape of the conv's input, which is that of the result.
    """


@op_function
def conv_weight_grad(x: Input, dy: Input, window: PerAxis, **keywords: Unpack[SumKeywords]) -> None:
    """Give the gradient of a conv with no activation by its weights, with its axes as weight_layout says.

    >>> x, dy = np.ones((1, 8, 8, 3), np.float32), np.ones((1, 4, 4, 16), np.float32)
    >>> vkrun.conv_weight_grad(x, dy, window=3, stride=2, padding="same").shape
    (16, 3, 3, 3)

    Args:
        x: The conv's input, in float32, float16 or bfloat16.
        dy: The gradient by the conv's output.
        window: The number of the conv's taps: one number, or one for each spatial axis.
    """


@op_function
def expand_depthwise(
    x: Input,
    w1: Input,
    w2: Input,
    bias1: Input | None = None,
    bias2: Input | None = None,
    **keywords: Unpack[ExpansionKeywords],
) -> None:
    """Compute a 1x1 conv and then a depthwise conv of its result, as in an inverted residual block.

    >>> x = np.float32([1, -2, 3]).reshape(1, 1, 3, 1)
    >>> vkrun.expand_depthwise(x, [[2]], [[[1, 10]]], activation1="relu").ravel().tolist()
    [2.0, 60.0]

    Args:
        x: [batch, height, width, channels], of float32, float16 or bfloat16.
        w1: [hidden, channels].
        w2: [hidden, height, width], a window for each hidden channel.
        bias1, bias2: Both are [hidden], in the type of x or in float32.
    """

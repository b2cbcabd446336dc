"""The pool functions. Those that reverse a pool take all its keywords, so that they can be passed on."""

from collections.abc import Sequence
from typing import Annotated, Literal, Unpack

from numpy.typing import DTypeLike

from vkrun.frontends.python.arrays import Input
from vkrun.frontends.python.functions.define import op_function, op_function_of_two
from vkrun.frontends.python.functions.windows import WindowKeywords
from vkrun.ir.window import PerAxis

__all__ = ["avg_pool", "avg_pool_grad", "max_pool", "max_pool_grad", "max_pool_with_argmax", "max_unpool"]


class PoolKeywords(WindowKeywords, total=False):
    stride: Annotated[
        PerAxis | None, None, "The step between windows, given as the window is. The default is the window."
    ]
    rounding: Annotated[
        Literal["floor", "ceil", "round"],
        "floor",
        """How the number of outputs is rounded: "floor", "ceil" (PyTorch's ceil_mode) or "round".""",
    ]


class MaxKeywords(PoolKeywords, total=False):
    nan: Annotated[
        Literal["propagate", "skip"],
        "propagate",
        '"propagate" lets NaN beat any number. With "skip", the maximum is NaN only if all taps are.',
    ]


class ArgmaxKeywords(MaxKeywords, total=False):
    index: Annotated[
        Literal["tensorflow", "pytorch", "onnx", "window"],
        "tensorflow",
        'What an index counts: "tensorflow" the elements of one channels-last image, "pytorch" the pixels of '
        'one channel, "onnx" the elements of the whole channels-first batch, "window" the taps.',
    ]
    include_batch_in_index: Annotated[bool, False, 'With "tensorflow", count through the whole batch.']
    ties: Annotated[
        Literal["first", "last"],
        "first",
        """Whether the "first" or the "last" of equal values wins, in the window's row-major order.""",
    ]


class AverageKeywords(PoolKeywords, total=False):
    count_padding: Annotated[
        bool, False, "Whether padding counts in the divisor, as it does by default in PyTorch."
    ]


class SummedKeywords(AverageKeywords, total=False):
    acc_dtype: Annotated[DTypeLike | None, None, "The type of the sums. The built-in kernels take float32."]


@op_function
def max_pool(x: Input, window: PerAxis, **keywords: Unpack[MaxKeywords]) -> None:
    """Take the greatest value of each window, in one to three dimensions. Padding never wins.

    >>> vkrun.max_pool(np.float32([1, 5, 2, 3]).reshape(1, 4, 1), window=2).ravel().tolist()
    [5.0, 3.0]

    Args:
        x: The images, by default [batch, *spatial, channels], of floats, int32, int8, uint8 or bool.
        window: The number of taps: one number, or one for each spatial axis.
    """


@op_function_of_two
def max_pool_with_argmax(x: Input, window: PerAxis, **keywords: Unpack[ArgmaxKeywords]) -> None:
    """Take the greatest value of each window, and give it with its int32 index.

    >>> y, indices = vkrun.max_pool_with_argmax(np.float32([1, 5, 2, 3]).reshape(1, 4, 1), window=2)
    >>> indices.ravel().tolist()
    [1, 3]

    Args:
        x: The images, by default [batch, *spatial, channels], of floats, int32, int8, uint8 or bool.
        window: The number of taps: one number, or one for each spatial axis.
    """


@op_function
def avg_pool(x: Input, window: PerAxis, **keywords: Unpack[SummedKeywords]) -> None:
    """Take the mean of each window, in one to three dimensions.

    >>> vkrun.avg_pool(np.float32([1, 5, 2, 3]).reshape(1, 4, 1), window=2).ravel().tolist()
    [3.0, 2.5]

    Args:
        x: The images, by default [batch, *spatial, channels], in float32, float16 or bfloat16.
        window: The number of taps: one number, or one for each spatial axis.
    """


@op_function
def max_unpool(
    x: Input, indices: Input, window: PerAxis, input_shape: Sequence[int], **keywords: Unpack[ArgmaxKeywords]
) -> None:
    """Put each value at its index, and zero elsewhere. Of two at one index, the later window's stays.

    >>> x, indices = np.float32([5, 3]).reshape(1, 2, 1), np.int32([1, 3]).reshape(1, 2, 1)
    >>> vkrun.max_unpool(x, indices, window=2, input_shape=(1, 4, 1)).ravel().tolist()
    [0.0, 5.0, 0.0, 3.0]

    Args:
        x: The pooled images, in float32, float16 or bfloat16.
        indices: As max_pool_with_argmax gave them. One that lies outside its own window counts for nothing.
        window: That of the pool.
        input_shape: The whole shape of the pool's input, which is that of the result.
    """


@op_function
def max_pool_grad(
    dy: Input, indices: Input, window: PerAxis, input_shape: Sequence[int], **keywords: Unpack[ArgmaxKeywords]
) -> None:
    """Give the gradient of a max pool by its input: each cell adds the windows whose index it is.

    >>> dy, indices = np.float32([5, 3]).reshape(1, 2, 1), np.int32([1, 1]).reshape(1, 2, 1)
    >>> vkrun.max_pool_grad(dy, indices, window=2, input_shape=(1, 3, 1), stride=1).ravel().tolist()
    [0.0, 8.0, 0.0]

    Args:
        dy: The gradient by the pool's output, in float32, float16 or bfloat16.
        indices: As max_pool_with_argmax gave them. One that lies outside its own window counts for nothing.
        window: That of the pool.
        input_shape: The whole shape of the pool's input, which is that of the result.
    """


@op_function
def avg_pool_grad(
    dy: Input, window: PerAxis, input_shape: Sequence[int], **keywords: Unpack[AverageKeywords]
) -> None:
    """Give the gradient of an average pool by its input: each window's value, shared among its taps.

    >>> vkrun.avg_pool_grad(np.float32([6, 4]).reshape(1, 2, 1), 2, input_shape=(1, 4, 1)).ravel().tolist()
    [3.0, 3.0, 2.0, 2.0]

    Args:
        dy: The gradient by the pool's output, in float32, float16 or bfloat16.
        window: That of the pool.
        input_shape: The whole shape of the pool's input, which is that of the result.
    """

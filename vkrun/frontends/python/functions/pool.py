"""The pool functions. An attribute left at None takes its default."""

from __future__ import annotations

from typing import Any, Literal, Unpack, overload

from numpy.typing import DTypeLike

from vkrun.frontends.python.arrays import Input
from vkrun.frontends.python.execute import DeviceChoice, execute
from vkrun.frontends.python.functions.keywords import WINDOW_HELP, Layout, Padding, WindowKeywords, documented
from vkrun.frontends.python.tensor import Tensor
from vkrun.ir.plan import Array
from vkrun.ir.window import PerAxis

__all__ = ["avg_pool", "max_pool", "max_pool_with_argmax"]

Rounding = Literal["floor", "ceil", "round"]
NanRule = Literal["propagate", "skip"]
IndexStyle = Literal["tensorflow", "pytorch", "onnx", "window"]
Ties = Literal["first", "last"]


class PoolKeywords(WindowKeywords, total=False):
    stride: PerAxis | None
    rounding: Rounding


class MaxKeywords(PoolKeywords, total=False):
    nan: NanRule


class IndexKeywords(PoolKeywords, total=False):
    index: IndexStyle
    include_batch_in_index: bool


class ArgmaxKeywords(MaxKeywords, IndexKeywords, total=False):
    ties: Ties


class AverageKeywords(PoolKeywords, total=False):
    count_padding: bool


class _AveragePoolKeywords(AverageKeywords, total=False):
    acc_dtype: DTypeLike | None


POOL_HELP = """
    window: The number of taps: one number, or one for each spatial axis.
    stride: The step between windows, given in the same way. The default is the window.
    rounding: How the number of outputs is rounded: "floor", "ceil" (PyTorch's ceil_mode) or "round".
"""
INDEX_HELP = """
    index: What an index counts: "tensorflow" the elements of one channels-last image, "pytorch" the
        pixels of one channel, "onnx" the elements of the whole channels-first batch, "window" the taps.
    include_batch_in_index: With "tensorflow", count through the whole batch.
"""
AVERAGE_HELP = "count_padding: Whether padding counts in the divisor, as it does by default in PyTorch."
_NAN_HELP = 'nan: "propagate" lets NaN beat any number. With "skip", the result is NaN only if all taps are.'


@overload
def max_pool(x: Tensor, window: PerAxis, **keywords: Unpack[MaxKeywords]) -> Tensor: ...
@overload
def max_pool(x: Input, window: PerAxis, **keywords: Unpack[MaxKeywords]) -> Array: ...
@documented(POOL_HELP, WINDOW_HELP, _NAN_HELP)
def max_pool(
    x: Input,
    window: PerAxis,
    *,
    stride: PerAxis | None = None,
    dilation: PerAxis = 1,
    padding: Padding = "valid",
    rounding: Rounding = "floor",
    layout: Layout | None = None,
    nan: NanRule = "propagate",
    kernel: str = "auto",
    device: DeviceChoice = None,
) -> Any:
    """Take the greatest value of each window, in one to three dimensions. Padding never wins.

    >>> vkrun.max_pool(np.float32([1, 5, 2, 3]).reshape(1, 4, 1), window=2).ravel().tolist()
    [5.0, 3.0]

    Args:
        x: The images, by default [batch, *spatial, channels], of floats, int32, int8, uint8 or bool.
    """
    attrs = (window, stride, dilation, padding, rounding, layout, nan)
    return execute("max_pool", (x,), attrs, kernel, device)[0]


@overload
def max_pool_with_argmax(
    x: Tensor, window: PerAxis, **keywords: Unpack[ArgmaxKeywords]
) -> tuple[Tensor, Tensor]: ...
@overload
def max_pool_with_argmax(
    x: Input, window: PerAxis, **keywords: Unpack[ArgmaxKeywords]
) -> tuple[Array, Array]: ...
@documented(POOL_HELP, WINDOW_HELP, _NAN_HELP, INDEX_HELP)
def max_pool_with_argmax(
    x: Input,
    window: PerAxis,
    *,
    stride: PerAxis | None = None,
    dilation: PerAxis = 1,
    padding: Padding = "valid",
    rounding: Rounding = "floor",
    layout: Layout | None = None,
    nan: NanRule = "propagate",
    index: IndexStyle = "tensorflow",
    include_batch_in_index: bool = False,
    ties: Ties = "first",
    kernel: str = "auto",
    device: DeviceChoice = None,
) -> tuple[Any, Any]:
    """Take the greatest value of each window, and give it with its int32 index.

    >>> y, indices = vkrun.max_pool_with_argmax(np.float32([1, 5, 2, 3]).reshape(1, 4, 1), window=2)
    >>> indices.ravel().tolist()
    [1, 3]

    Args:
        x: The images, by default [batch, *spatial, channels], of floats, int32, int8, uint8 or bool.
        ties: Whether the "first" or the "last" of equal values wins, in the window's row-major order.
    """
    attrs = (window, stride, dilation, padding, rounding, layout, nan, index, include_batch_in_index, ties)
    y, indices = execute("max_pool_with_argmax", (x,), attrs, kernel, device)
    return y, indices


@overload
def avg_pool(x: Tensor, window: PerAxis, **keywords: Unpack[_AveragePoolKeywords]) -> Tensor: ...
@overload
def avg_pool(x: Input, window: PerAxis, **keywords: Unpack[_AveragePoolKeywords]) -> Array: ...
@documented(POOL_HELP, WINDOW_HELP, AVERAGE_HELP)
def avg_pool(
    x: Input,
    window: PerAxis,
    *,
    stride: PerAxis | None = None,
    dilation: PerAxis = 1,
    padding: Padding = "valid",
    rounding: Rounding = "floor",
    layout: Layout | None = None,
    count_padding: bool = False,
    acc_dtype: DTypeLike | None = None,
    kernel: str = "auto",
    device: DeviceChoice = None,
) -> Any:
    """Take the mean of each window, in one to three dimensions.

    >>> vkrun.avg_pool(np.float32([1, 5, 2, 3]).reshape(1, 4, 1), window=2).ravel().tolist()
    [3.0, 2.5]

    Args:
        x: The images, by default [batch, *spatial, channels], in float32, float16 or bfloat16.
        acc_dtype: The type of the sums. The built-in kernels take float32.
    """
    attrs = (window, stride, dilation, padding, rounding, layout, count_padding, acc_dtype)
    return execute("avg_pool", (x,), attrs, kernel, device)[0]

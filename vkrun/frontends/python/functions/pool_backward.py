"""Unpooling and the pool gradients. Each takes the attributes of the pool that it reverses."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Unpack, overload

from vkrun.frontends.python.arrays import Input
from vkrun.frontends.python.execute import DeviceChoice, execute
from vkrun.frontends.python.functions.keywords import WINDOW_HELP, Layout, Padding, documented
from vkrun.frontends.python.functions.pool import (
    AVERAGE_HELP,
    INDEX_HELP,
    POOL_HELP,
    ArgmaxKeywords,
    AverageKeywords,
    IndexStyle,
    NanRule,
    Rounding,
    Ties,
)
from vkrun.frontends.python.tensor import Tensor
from vkrun.ir.plan import Array
from vkrun.ir.window import PerAxis

__all__ = ["avg_pool_grad", "max_pool_grad", "max_unpool"]

Shape = Sequence[int]
_SHAPE_HELP = "input_shape: The whole shape of the pool's input, which is that of the result."
_INDICES_HELP = """
    indices: As max_pool_with_argmax gave them. One that lies outside its own window counts for nothing.
    nan, ties: They change nothing here, and are taken so that the pool's keywords can be passed on.
"""


@overload
def max_unpool(
    x: Tensor, indices: Input, window: PerAxis, input_shape: Shape, **keywords: Unpack[ArgmaxKeywords]
) -> Tensor: ...
@overload
def max_unpool(
    x: Input, indices: Tensor, window: PerAxis, input_shape: Shape, **keywords: Unpack[ArgmaxKeywords]
) -> Tensor: ...
@overload
def max_unpool(
    x: Input, indices: Input, window: PerAxis, input_shape: Shape, **keywords: Unpack[ArgmaxKeywords]
) -> Array: ...
@documented(_INDICES_HELP, _SHAPE_HELP, POOL_HELP, WINDOW_HELP, INDEX_HELP)
def max_unpool(
    x: Input,
    indices: Input,
    window: PerAxis,
    input_shape: Shape,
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
) -> Any:
    """Put each value at its index, and zero elsewhere. Of two at one index, the later window's stays.

    >>> x, indices = np.float32([5, 3]).reshape(1, 2, 1), np.int32([1, 3]).reshape(1, 2, 1)
    >>> vkrun.max_unpool(x, indices, window=2, input_shape=(1, 4, 1)).ravel().tolist()
    [0.0, 5.0, 0.0, 3.0]

    Args:
        x: The pooled images, in float32, float16 or bfloat16.
    """
    attrs = (window, stride, dilation, padding, rounding, layout, nan, index, include_batch_in_index, ties)
    return execute("max_unpool", (x, indices), (*attrs, input_shape), kernel, device)[0]


@overload
def max_pool_grad(
    dy: Tensor, indices: Input, window: PerAxis, input_shape: Shape, **keywords: Unpack[ArgmaxKeywords]
) -> Tensor: ...
@overload
def max_pool_grad(
    dy: Input, indices: Tensor, window: PerAxis, input_shape: Shape, **keywords: Unpack[ArgmaxKeywords]
) -> Tensor: ...
@overload
def max_pool_grad(
    dy: Input, indices: Input, window: PerAxis, input_shape: Shape, **keywords: Unpack[ArgmaxKeywords]
) -> Array: ...
@documented(_INDICES_HELP, _SHAPE_HELP, POOL_HELP, WINDOW_HELP, INDEX_HELP)
def max_pool_grad(
    dy: Input,
    indices: Input,
    window: PerAxis,
    input_shape: Shape,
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
) -> Any:
    """Give the gradient of a max pool by its input: each cell adds the windows whose index it is.

    >>> dy, indices = np.float32([5, 3]).reshape(1, 2, 1), np.int32([1, 1]).reshape(1, 2, 1)
    >>> vkrun.max_pool_grad(dy, indices, window=2, input_shape=(1, 3, 1), stride=1).ravel().tolist()
    [0.0, 8.0, 0.0]

    Args:
        dy: The gradient by the pool's output, in float32, float16 or bfloat16.
    """
    attrs = (window, stride, dilation, padding, rounding, layout, nan, index, include_batch_in_index, ties)
    return execute("max_pool_grad", (dy, indices), (*attrs, input_shape), kernel, device)[0]


@overload
def avg_pool_grad(
    dy: Tensor, window: PerAxis, input_shape: Shape, **keywords: Unpack[AverageKeywords]
) -> Tensor: ...
@overload
def avg_pool_grad(
    dy: Input, window: PerAxis, input_shape: Shape, **keywords: Unpack[AverageKeywords]
) -> Array: ...
@documented(_SHAPE_HELP, POOL_HELP, WINDOW_HELP, AVERAGE_HELP)
def avg_pool_grad(
    dy: Input,
    window: PerAxis,
    input_shape: Shape,
    *,
    stride: PerAxis | None = None,
    dilation: PerAxis = 1,
    padding: Padding = "valid",
    rounding: Rounding = "floor",
    layout: Layout | None = None,
    count_padding: bool = False,
    kernel: str = "auto",
    device: DeviceChoice = None,
) -> Any:
    """Give the gradient of an average pool by its input: each window's value, shared among its taps.

    >>> vkrun.avg_pool_grad(np.float32([6, 4]).reshape(1, 2, 1), 2, input_shape=(1, 4, 1)).ravel().tolist()
    [3.0, 3.0, 2.0, 2.0]

    Args:
        dy: The gradient by the pool's output, in float32, float16 or bfloat16.
    """
    attrs = (window, stride, dilation, padding, rounding, layout, count_padding, input_shape)
    return execute("avg_pool_grad", (dy,), attrs, kernel, device)[0]

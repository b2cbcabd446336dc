"""The reductions, softmaxes and norms. They take float32, float16 and bfloat16, and compute in float32."""

from typing import Annotated, Unpack

from numpy.typing import DTypeLike

from vkrun.frontends.python.arrays import Input
from vkrun.frontends.python.functions.define import Keywords, OpFunction, op_function
from vkrun.frontends.python.functions.movement import LayoutKeywords
from vkrun.frontends.python.tensor import Tensor
from vkrun.ir.plan import Array
from vkrun.ir.window import PerAxis


class TotalKeywords(Keywords, total=False):
    keepdims: Annotated[bool, False, "Whether the reduced axes stay, with size 1."]


class SummingKeywords(Keywords, total=False):
    acc_dtype: Annotated[DTypeLike | None, None, "The type of the sums. The built-in kernels take float32."]


class SumKeywords(TotalKeywords, SummingKeywords, total=False): ...


class SearchKeywords(TotalKeywords, total=False):
    last: Annotated[bool, False, "Whether the last of equal extremes is found, in place of the first."]
    out_dtype: Annotated[DTypeLike, "int32", "int32 or int64."]


class NormKeywords(SummingKeywords, total=False):
    epsilon: Annotated[float, 1e-5, "What is added to the mean square, under the root."]


class LayerKeywords(NormKeywords, total=False):
    axes: Annotated[PerAxis, -1, "The axis that is normalized, or several neighbouring ones."]


class GroupKeywords(NormKeywords, LayoutKeywords, total=False): ...


def _total(op: str, meaning: str) -> OpFunction[..., Tensor, Array]:
    def plain(x: Input, axes: PerAxis | None = None, **keywords: Unpack[TotalKeywords]) -> None: ...
    def summing(x: Input, axes: PerAxis | None = None, **keywords: Unpack[SumKeywords]) -> None: ...

    function = summing if op in ("sum", "mean") else plain
    function.__name__ = function.__qualname__ = op
    function.__doc__ = f"""{meaning}

    Args:
        x: Of float32, float16 or bfloat16. The result has the same type.
        axes: One axis or several. The default is all.
    """
    return op_function(function)


def _search(op: str, extreme: str) -> OpFunction[..., Tensor, Array]:
    def function(x: Input, axis: int | None = None, **keywords: Unpack[SearchKeywords]) -> None: ...

    function.__name__ = function.__qualname__ = op
    function.__doc__ = f"""Find the position of the {extreme} element along an axis. NaN beats any number.

    Args:
        x: Of float32, float16 or bfloat16.
        axis: The default counts through all elements, in row-major order.
    """
    return op_function(function)


sum = _total("sum", "Add the elements along some axes, in float32.")
mean = _total("mean", "Average the elements along some axes, in float32.")
prod = _total("prod", "Multiply the elements along some axes, in float32.")
max = _total("max", "Take the greatest element along some axes, or NaN if there is one.")
min = _total("min", "Take the least element along some axes, or NaN if there is one.")
argmax = _search("argmax", "greatest")
argmin = _search("argmin", "least")


@op_function
def softmax(x: Input, axis: int = -1, **keywords: Unpack[SummingKeywords]) -> None:
    """Compute exp(x) over its sum along an axis. Large values do not overflow.

    >>> vkrun.softmax([1000.0, -np.inf, 1000.0]).round(3).tolist()
    [0.5, 0.0, 0.5]

    Args:
        x: Of float32, float16 or bfloat16.
        axis: A negative one counts from the last.
    """


@op_function
def log_softmax(x: Input, axis: int = -1, **keywords: Unpack[SummingKeywords]) -> None:
    """Compute the logarithm of `softmax`, also where that is too small for a float.

    Args:
        x: Of float32, float16 or bfloat16.
        axis: A negative one counts from the last.
    """


@op_function
def layer_norm(
    x: Input, scale: Input | None = None, bias: Input | None = None, **keywords: Unpack[LayerKeywords]
) -> None:
    """Give the elements along some axes a mean of 0 and a variance of 1, then scale and shift them.

    >>> vkrun.layer_norm([[1.0, 3.0]], bias=[10, 20]).round(3).tolist()
    [[9.0, 21.0]]

    Args:
        x: Of float32, float16 or bfloat16.
        scale, bias: With the shape of those axes, in the type of x or in float32.
    """


@op_function
def rms_norm(x: Input, scale: Input | None = None, **keywords: Unpack[LayerKeywords]) -> None:
    """Divide the elements along some axes by their root mean square, then scale them.

    Args:
        x: Of float32, float16 or bfloat16.
        scale: With the shape of those axes, in the type of x or in float32.
    """


@op_function
def group_norm(
    x: Input,
    groups: int,
    scale: Input | None = None,
    bias: Input | None = None,
    **keywords: Unpack[GroupKeywords],
) -> None:
    """Give each group of channels of each image a mean of 0 and a variance of 1, then scale and shift them.

    Args:
        x: The images, by default [batch, *spatial, channels], in float32, float16 or bfloat16.
        groups: How many there are. It divides the channels.
        scale, bias: One value for each channel, in the type of x or in float32.
    """


@op_function
def instance_norm(
    x: Input, scale: Input | None = None, bias: Input | None = None, **keywords: Unpack[GroupKeywords]
) -> None:
    """Give each channel of each image a mean of 0 and a variance of 1, then scale and shift it.

    Args:
        x: The images, by default [batch, *spatial, channels], in float32, float16 or bfloat16.
        scale, bias: One value for each channel, in the type of x or in float32.
    """

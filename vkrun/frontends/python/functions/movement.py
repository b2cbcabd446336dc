"""The functions that move elements. Their input may have any type."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Unpack

from numpy.typing import DTypeLike

from vkrun.frontends.python.arrays import Input
from vkrun.frontends.python.execute import DeviceChoice, execute
from vkrun.frontends.python.functions.define import Keywords, op_function
from vkrun.ir.errors import ProblemError
from vkrun.ir.window import PerAxis
from vkrun.ops.movement.problem import PARTS

Ends = int | Sequence[int | None] | None


class TransposeKeywords(Keywords, total=False):
    out_dtype: Annotated[DTypeLike | None, None, "Also converts, from float32 to a 16-bit float or back."]


class LayoutKeywords(Keywords, total=False):
    layout: Annotated[
        Literal["nwc", "ncw", "nhwc", "nchw", "ndhwc", "ncdhw"] | None,
        None,
        "Channels last, which is the default, or first. The letters are those of a conv's layout.",
    ]


class ShuffleKeywords(LayoutKeywords, total=False):
    order: Annotated[
        Literal["crd", "dcr"],
        "crd",
        """With "crd", as in PyTorch, the pixels of a block are neighbouring channels. With "dcr", """
        "as in TensorFlow, each pixel's channels are.",
    ]


class ResizeKeywords(LayoutKeywords, total=False):
    scale: Annotated[
        float | Sequence[float] | None,
        None,
        "The factor: one number, or one for each spatial axis. Beside `size`, it only places the outputs.",
    ]
    mode: Annotated[Literal["nearest", "linear"], "nearest", '"nearest", or for floats "linear".']
    coordinates: Annotated[
        Literal["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"],
        "half_pixel",
        "Where an output lies in x, as ONNX's coordinate_transformation_mode has it.",
    ]
    rounding: Annotated[
        Literal["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"],
        "round_prefer_floor",
        """Which neighbour is nearest. PyTorch's "nearest" is "floor" with "asymmetric" coordinates.""",
    ]


@op_function
def transpose(x: Input, axes: Sequence[int] | None = None, **keywords: Unpack[TransposeKeywords]) -> None:
    """Reorder the axes, as NumPy does.

    >>> vkrun.transpose([[1, 2], [3, 4]]).tolist()
    [[1, 3], [2, 4]]

    Args:
        x: Of any type.
        axes: For each axis of the result, the axis of x. The default reverses them.
    """


@op_function
def slice(
    x: Input,
    starts: Ends = None,
    stops: Ends = None,
    steps: Ends = None,
    axes: PerAxis | None = None,
    **keywords: Unpack[Keywords],
) -> None:
    """Take start:stop:step along some axes, by Python's rules.

    >>> vkrun.slice([[1, 2, 3], [4, 5, 6]], starts=[-1], steps=[-2], axes=[1]).tolist()
    [[3, 1], [6, 4]]

    Args:
        x: Of any type.
        starts, stops, steps: A number or None for each axis that is sliced.
        axes: Which those are. The default is the first ones.
    """


@op_function
def expand(x: Input, shape: Sequence[int], **keywords: Unpack[Keywords]) -> None:
    """Repeat x along its axes of size 1, and along new leading ones.

    >>> vkrun.expand([1, 2], (2, 1)).tolist()
    [[1, 2], [1, 2]]

    Args:
        x: Of any type.
        shape: The result has the shape to which this and that of x broadcast.
    """


@op_function
def pad(
    x: Input,
    pads: int | Sequence[int | Sequence[int]],
    mode: Literal["constant", "edge", "reflect", "wrap"] = "constant",
    value: complex = 0,
    **keywords: Unpack[Keywords],
) -> None:
    """Add positions at both ends of each axis.

    >>> vkrun.pad([1, 2, 3], [(2, 1)], "reflect").tolist()
    [3, 2, 1, 2, 3, 2]

    Args:
        x: Of any type.
        pads: One number, or for each axis a number or a (before, after) pair. A negative one crops.
        mode: As in NumPy: "constant", "edge", "reflect" or "wrap".
        value: For "constant".
    """


def concat(
    parts: Sequence[Input], axis: int = 0, *, kernel: str = "auto", device: DeviceChoice = None
) -> Any:
    """Join tensors along an axis. If any is a Tensor, so is the result.

    >>> vkrun.concat([np.int8([[1], [2]]), np.int8([[3, 4], [5, 6]])], axis=1).tolist()
    [[1, 3, 4], [2, 5, 6]]

    Args:
        parts: A list of any length. All have one type, and one shape but for the axis.
        axis: A negative one counts from the last.
        kernel, device: As for every function.
    """
    if not isinstance(parts, list | tuple) or not parts:
        raise ProblemError("concat takes a list of one or more tensors")
    operands: list[Any] = list(parts)
    while True:
        joined, operands = operands[: len(PARTS)], operands[len(PARTS) :]
        (y,) = execute("concat", joined + [None] * (len(PARTS) - len(joined)), (axis,), kernel, device)
        if not operands:
            return y
        operands.insert(0, y)


def split(
    x: Input, sizes: Sequence[int], axis: int = 0, *, kernel: str = "auto", device: DeviceChoice = None
) -> tuple[Any, ...]:
    """Cut x along an axis. If it is a Tensor, so are the parts.

    >>> [part.tolist() for part in vkrun.split([1, 2, 3], [1, 2])]
    [[1], [2, 3]]

    Args:
        x: Of any type.
        sizes: Of each part along the axis. They add up to the whole.
        axis: A negative one counts from the last.
        kernel, device: As for every function.
    """
    return tuple(execute("split", [x], (sizes, axis), kernel, device))


@op_function
def gather(x: Input, indices: Input, axis: int = 0, **keywords: Unpack[Keywords]) -> None:
    """Take the given positions along an axis, as numpy.take does. The axes of `indices` take its place.

    >>> vkrun.gather([[1, 2], [3, 4]], [-1, 0, 7]).tolist()
    [[3, 4], [1, 2], [0, 0]]

    Args:
        x: Of any type.
        indices: Of int32 or int64. A negative one counts from the end, and one out of range gives zeros.
        axis: A negative one counts from the last.
    """


@op_function
def pixel_shuffle(x: Input, factor: int, **keywords: Unpack[ShuffleKeywords]) -> None:
    """Turn channels into blocks of pixels. It is also known as depth to space.

    >>> vkrun.pixel_shuffle(np.int32([1, 2, 3, 4]).reshape(1, 1, 1, 4), 2)[0, :, :, 0].tolist()
    [[1, 2], [3, 4]]

    Args:
        x: The images, by default [batch, *spatial, channels], of any type.
        factor: The side of a block.
    """


@op_function
def pixel_unshuffle(x: Input, factor: int, **keywords: Unpack[ShuffleKeywords]) -> None:
    """Turn blocks of pixels into channels, which undoes `pixel_shuffle`.

    Args:
        x: The images, by default [batch, *spatial, channels], of any type.
        factor: The side of a block.
    """


@op_function
def resize(x: Input, size: PerAxis | None = None, **keywords: Unpack[ResizeKeywords]) -> None:
    """Resample images of one to three dimensions.

    >>> vkrun.resize(np.float32([0, 4]).reshape(1, 2, 1), scale=2, mode="linear").ravel().tolist()
    [0.0, 1.0, 3.0, 4.0]

    Args:
        x: The images, by default [batch, *spatial, channels].
        size: Of the result: one number, or one for each spatial axis. The default is x's times `scale`,
            rounded down.
    """

"""What the op functions share in their signatures and their help."""

from collections.abc import Callable, Sequence
from inspect import cleandoc
from textwrap import indent
from typing import Literal, TypedDict, TypeVar

from vkrun.frontends.python.execute import DeviceChoice
from vkrun.ir.window import PerAxis

Layout = Literal["nwc", "ncw", "nhwc", "nchw", "ndhwc", "ncdhw"]
Padding = Literal["valid", "same", "same_lower"] | int | Sequence[int | Sequence[int]]


class Keywords(TypedDict, total=False):
    kernel: str
    device: DeviceChoice


class WindowKeywords(Keywords, total=False):
    dilation: PerAxis
    padding: Padding
    layout: Layout | None


WINDOW_HELP = """
    dilation: The step between a window's taps: one number, or one for each spatial axis.
    padding: "valid" (none), "same" or "same_lower" (an odd cell goes after, or before), one number,
        a number for each axis, or a (before, after) pair for each axis.
    layout: Channels last (the default: "nwc", "nhwc", "ndhwc") or first ("ncw", "nchw", "ncdhw").
"""
_KEYWORDS_HELP = """
    kernel: "auto" picks the best kernel, and a name forces one. "naive" always exists.
    device: A Device, an index or a part of a name. The default is the device of the Tensors given,
        or else the variable VKRUN_DEVICE, or else the best.
"""
_RESULT_HELP = """
    An input is a Tensor, an array, a list, a number, or anything that has DLPack and is on the host.
    If any input is a Tensor, the work is queued and the result is a Tensor; otherwise it is an array.
    A bad shape, type or attribute raises vkrun.Error.
"""
F = TypeVar("F", bound=Callable[..., object])


def documented(*shared_arguments: str) -> Callable[[F], F]:
    """Continue the list of arguments with which the function's docstring ends."""

    def complete(function: F) -> F:
        arguments = "\n".join(indent(cleandoc(text), "    ") for text in (*shared_arguments, _KEYWORDS_HELP))
        function.__doc__ = f"{cleandoc(function.__doc__ or '')}\n{arguments}\n\n{cleandoc(_RESULT_HELP)}"
        return function

    return complete

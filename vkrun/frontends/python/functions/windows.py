"""The keywords that convs and pools share."""

from collections.abc import Sequence
from typing import Annotated, Literal

from vkrun.frontends.python.functions.define import Keywords
from vkrun.ir.window import PerAxis


class PaddingKeywords(Keywords, total=False):
    padding: Annotated[
        Literal["valid", "same", "same_lower"] | int | Sequence[int | Sequence[int]],
        "valid",
        '"valid" (none), "same" or "same_lower" (an odd cell goes after, or before), one number, '
        "a number for each axis, or a (before, after) pair for each axis.",
    ]


class WindowKeywords(PaddingKeywords, total=False):
    dilation: Annotated[
        PerAxis, 1, "The step between a window's taps: one number, or one for each spatial axis."
    ]
    layout: Annotated[
        Literal["nwc", "ncw", "nhwc", "nchw", "ndhwc", "ncdhw"] | None,
        None,
        'Channels last (the default: "nwc", "nhwc", "ndhwc") or first ("ncw", "nchw", "ncdhw").',
    ]

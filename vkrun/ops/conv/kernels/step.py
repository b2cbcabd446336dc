"""A conv that is one step of another op's Plan. Every conv kernel builds it as it would a plain one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from vkrun.ir.window import Axis
from vkrun.ops.conv.problem import Conv

Triple = tuple[int, int, int]  # depth, height and width


@dataclass(frozen=True)
class WeightView:
    """Where a weight lies in its tensor, in elements. Any stride may be negative."""

    group: int
    filter: int  # within the group, and within the phase
    channel: int  # within the group
    taps: Triple
    phases: Triple = (0, 0, 0)
    first: int = 0

    @classmethod
    def of(cls, conv: Conv) -> Self:
        strides = dict(zip(conv.weight_layout, conv.inputs["w"].strides, strict=True))
        taps = strides.get("d", 0), strides.get("h", 0), strides["w"]
        return cls(conv.group_filters * strides["o"], strides["o"], strides["i"], taps)


@dataclass(frozen=True)
class Scatter:
    """Output position p of phase f goes to p * stride + start + f of a y of that size, if it is inside.

    A group's filters are then [phase, row-major][channel of y], and bias and alpha go by the channel of y.
    """

    size: Triple
    stride: Triple
    start: Triple  # may be negative
    phases: Triple = (1, 1, 1)


@dataclass(frozen=True)
class ConvStep(Conv):
    slots: Mapping[str, str] = field(
        default_factory=dict
    )  # the Plan's names for x, w and y, where they differ
    view: WeightView | None = None  # None: w is as `weight_layout` says
    scatter: Scatter | None = None
    weights_change: bool = False  # so they are packed in every run

    def __hash__(self) -> int:
        return hash(repr(self))  # its maps have none

    @property
    def is_pointwise(self) -> bool:
        """Whether each pixel of y is made from the same pixel of x alone."""
        axes = self.window.axes
        return not self.scatter and all(axis == Axis(size=axis.size, outputs=axis.size) for axis in axes)

    @classmethod
    def of(cls, conv: Conv) -> Self:
        return conv if isinstance(conv, cls) else cls(**vars(conv))

"""The sliding window behind conv and the pools."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from vkrun.ir.attributes import Attributes, is_list, one_of, refuse, whole_number
from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Spec, ceil_div
from vkrun.ir.problem import ELEMENT_LIMIT

PerAxis = int | Sequence[int]
Padding = str | int | Sequence[int | Sequence[int]]

AXIS_LETTERS = {1: "w", 2: "hw", 3: "dhw"}
PADDINGS = ("valid", "same", "same_lower")


@dataclass(frozen=True)
class Axis:
    """The window along one spatial axis. Tap t of output o reads o * stride - before + t * dilation."""

    size: int = 1
    taps: int = 1
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0
    outputs: int = 1

    @property
    def extent(self) -> int:
        """How many cells a window spans."""
        return (self.taps - 1) * self.dilation + 1


@dataclass(frozen=True)
class Window:
    batch: int
    channels: int  # of x
    channels_first: bool
    axes: tuple[Axis, ...]

    @property
    def taps(self) -> int:
        return math.prod(axis.taps for axis in self.axes)

    @property
    def input_pixels(self) -> int:
        """Of one image."""
        return math.prod(axis.size for axis in self.axes)

    @property
    def output_pixels(self) -> int:
        """Of one image."""
        return math.prod(axis.outputs for axis in self.axes)

    @property
    def axes_3d(self) -> tuple[Axis, ...]:
        """Depth, height and width, with an axis of size 1 for each that x lacks."""
        return (Axis(),) * (3 - len(self.axes)) + self.axes

    @property
    def letters(self) -> str:
        """Of the spatial axes, as "hw"."""
        return AXIS_LETTERS[len(self.axes)]

    @property
    def layout(self) -> str:
        return f"nc{self.letters}" if self.channels_first else f"n{self.letters}c"

    @property
    def named_sizes(self) -> dict[str, int]:
        """Users' shaders get their sizes by these names too, so the names are public."""
        sizes = {"N": self.batch, "C": self.channels}
        for name, axis in zip("DHW", self.axes_3d, strict=True):
            sizes |= {
                name: axis.size,
                f"O{name}": axis.outputs,
                f"K{name}": axis.taps,
                f"STRIDE_{name}": axis.stride,
                f"DILATION_{name}": axis.dilation,
                f"PAD_{name}": axis.before,
                f"PAD_END_{name}": axis.after,
            }
        return sizes

    @property
    def input_shape(self) -> tuple[int, ...]:
        return self._shape([axis.size for axis in self.axes], self.channels)

    def output_shape(self, channels: int) -> tuple[int, ...]:
        return self._shape([axis.outputs for axis in self.axes], channels)

    def swapped(self, channels: int) -> Self:
        """The same taps between the same cells, with the outputs called the input, and the reverse."""
        axes = tuple(replace(axis, size=axis.outputs, outputs=axis.size) for axis in self.axes)
        return replace(self, channels=channels, axes=axes)

    def _shape(self, spatial: Sequence[int], channels: int) -> tuple[int, ...]:
        return (self.batch, channels, *spatial) if self.channels_first else (self.batch, *spatial, channels)


def spatial_rank(x: Spec, name: str = "x") -> int:
    if not 3 <= len(x.shape) <= 5:
        raise ProblemError(
            f"{name} needs a batch axis, 1 to 3 spatial axes and a channel axis, "
            f"but has shape {list(x.shape)}",
            ("inputs", name),
        )
    return len(x.shape) - 2


def has_channels_first(attributes: Attributes, rank: int) -> bool:
    letters = AXIS_LETTERS[rank]
    return attributes.choice("layout", (f"n{letters}c", f"nc{letters}")).startswith("nc")


def slide(
    x: Spec, attributes: Attributes, taps: Sequence[int], default_stride: object = 1, rounding: str = "floor"
) -> Window:
    """Slide a window of so many taps over x, as layout, stride, dilation and padding say."""
    rank = spatial_rank(x)
    if math.prod(taps) >= ELEMENT_LIMIT:
        raise refuse("window", f"the window {list(taps)} is past the limit: it has fewer than 2^31 taps")
    first = has_channels_first(attributes, rank)
    axes = zip(
        x.shape[2:] if first else x.shape[1:-1],
        taps,
        attributes.per_axis("stride", rank, default_stride),
        attributes.per_axis("dilation", rank, 1),
        read_paddings(attributes, rank),
        strict=True,
    )
    return Window(x.shape[0], x.shape[1 if first else -1], first, tuple(_axis(*a, rounding) for a in axes))


def read_paddings(attributes: Attributes, rank: int) -> list[str | tuple[int, int]]:
    """For each axis, `same`, `same_lower`, or the cells before and after."""
    padding = attributes.get("padding", "valid")
    if isinstance(padding, str):
        word = one_of("padding", padding, PADDINGS)
        return [(0, 0) if word == "valid" else word] * rank
    per_axis = padding if is_list(padding) else [padding] * rank
    if len(per_axis) != rank:
        raise refuse(
            "padding",
            f"padding has {len(per_axis)} values, but x has {rank} spatial axes; "
            "write uneven padding as [[before, after], ...]",
        )
    pairs = [entry if is_list(entry) else (entry, entry) for entry in per_axis]
    if any(len(pair) != 2 for pair in pairs):
        raise refuse("padding", f"padding takes [before, after] for each axis, not {padding!r}")
    return [(whole_number("padding", pair[0], 0), whole_number("padding", pair[1], 0)) for pair in pairs]


def share_padding(word: str, total: int) -> tuple[int, int]:
    """Before and after. An odd cell goes last under `same`, and first under `same_lower`."""
    total = max(total, 0)
    before = total // 2 if word == "same" else ceil_div(total, 2)
    return before, total - before


def _axis(
    size: int, taps: int, stride: int, dilation: int, padding: str | tuple[int, int], rounding: str
) -> Axis:
    extent = (taps - 1) * dilation + 1
    if isinstance(padding, str):
        outputs = ceil_div(size, stride)
        before, after = share_padding(padding, (outputs - 1) * stride + extent - size)
    else:
        before, after = padding
        room = size + before + after - extent
        slack = {"floor": 0, "ceil": stride - 1, "round": stride // 2}[rounding]
        outputs = (room + slack) // stride + 1
        if outputs > room // stride + 1 and (outputs - 1) * stride >= before + size:
            outputs -= 1
        if outputs < 1 and size > 0:
            raise ProblemError(
                f"the window spans {extent} cells, more than the {before + size + after} of the padded input",
                ("inputs", "x"),
            )
    if max(before + size + after, (outputs - 1) * stride + extent) >= ELEMENT_LIMIT:
        raise refuse("padding", "the padded input is past the limit: an axis has fewer than 2^31 cells")
    return Axis(size, taps, stride, dilation, before, after, max(outputs, 0))

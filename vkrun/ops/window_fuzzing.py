"""Random sliding windows, for the families that have one."""

import math
from collections.abc import Sequence
from dataclasses import replace

from vkrun.ir.window import AXIS_LETTERS, Axis, Window
from vkrun.numerics.chooser import Chooser, Document, Resizer


def draw_taps(chooser: Chooser, rank: int) -> list[int]:
    counts = [1, 2, 2, 3, 3, 3, 4, 5, *{1: [7, 9, 33, 70], 2: [7, 9], 3: []}[rank]]
    return [chooser.pick(counts) for _ in range(3)][-rank:]


def draw_window(
    chooser: Chooser, taps: Sequence[int], channels: int, plain: bool = False, pooling: bool = False
) -> tuple[list[int], Document]:
    """The shape of x and the window's attributes. Outputs are drawn, since tiles are laid over those."""
    rank = len(taps)
    strided, dilated = (chooser.rarely(False, [True], one_in, used=not plain) for one_in in (2, 4))
    strides = [chooser.pick((1, 2, 2, 3, 4), strided) for _ in range(3)][-rank:]
    dilations = [chooser.pick((1, 2, 3, 6), dilated) for _ in range(3)][-rank:]
    chooser.spend(math.isqrt(math.prod(strides)))
    word = chooser.pick([None, "even", "even", "uneven", "same", "same_lower"])
    sizes, pairs = [], []
    for left in range(rank, rank - 3, -1):  # from the last axis
        axis = max(left - 1, 0)
        extent = (taps[axis] - 1) * dilations[axis] + 1
        margins = range(min(extent + (0 if pooling else 2), 8))
        before, after = (chooser.pick(margins, used=word in ("even", "uneven")) for _ in range(2))
        pairs.append([before, after if word == "uneven" else before])
        outputs = chooser.size(1.3 / max(left, 1.3), used=left > 0)
        span = (outputs - 1) * strides[axis] + chooser.pick(range(strides[axis]))
        sizes.append(max(span + (1 if word in ("same", "same_lower") else extent - sum(pairs[-1])), 1))
    sizes, pairs = sizes[:rank][::-1], pairs[:rank][::-1]
    batch = chooser.rarely(chooser.pick([1, 2, 3, 5][: 2 + chooser.left // 4]), [0], one_in=100)
    first = chooser.rarely(False, [True], one_in=3)
    paddings = {"even": per_axis([before for before, _ in pairs]) or None, "uneven": pairs}
    return [batch, channels, *sizes] if first else [batch, *sizes, channels], {
        "stride": None if strides == (list(taps) if pooling else [1] * rank) else per_axis(strides),
        "dilation": per_axis(dilations) if max(dilations) > 1 else None,
        "padding": paddings.get(word or "", word),
        "layout": f"nc{AXIS_LETTERS[rank]}" if first else None,
    }


def per_axis(values: Sequence[int]) -> int | list[int]:
    return values[0] if len(set(values)) == 1 else list(values)


def resize_axes(resizer: Resizer, window: Window) -> list[Axis]:
    """With other taps, strides, dilations and paddings. Their sizes are drawn by `resize_input`."""
    resizer.choose_far(("K", "STRIDE", "DILATION"))
    return [_resize_axis(resizer, *pair) for pair in zip(window.letters.upper(), window.axes, strict=True)]


def resize_input(resizer: Resizer, window: Window, axes: Sequence[Axis], channels: int) -> list[int]:
    """The shape of x, for the new `axes`."""
    sizes = [
        resizer.size_or(letter, axis.size, 1 / (len(window.axes) - number))
        for number, (letter, axis) in enumerate(zip(window.letters.upper(), window.axes, strict=True))
    ]
    if resizer.far in ("K", "DILATION"):  # or hardly any such window would fit
        sizes = [
            size + axis.extent - 1 if size < axis.extent and resizer.is_free(letter) else size
            for size, letter, axis in zip(sizes, window.letters.upper(), axes, strict=True)
        ]
    batch = resizer.pick_or("N", window.batch, (1, 2, 3))
    return [batch, channels, *sizes] if window.channels_first else [batch, *sizes, channels]


def with_axes(attrs: Document, window: Window, axes: Sequence[Axis]) -> Document:
    """The attributes of `window`, changed as little as gives it these axes."""
    attrs = attrs | {"stride": per_axis([axis.stride for axis in axes])}
    if "dilation" in attrs or any(axis.dilation > 1 for axis in axes):
        attrs["dilation"] = per_axis([axis.dilation for axis in axes])
    pairs = [[axis.before, axis.after] for axis in axes]
    if pairs != [[axis.before, axis.after] for axis in window.axes]:
        attrs["padding"] = pairs
    return attrs


def _resize_axis(resizer: Resizer, letter: str, axis: Axis) -> Axis:
    taps = resizer.spend(resizer.pick_far(f"K{letter}", axis.taps, (1, 2, 3, 4, 5)))
    before = resizer.pick_or(f"PAD_{letter}", axis.before, range(taps))
    # A shader that is told only of the padding before takes it to be the same after.
    after = before if axis.before == axis.after else axis.after
    return replace(
        axis,
        taps=taps,
        stride=resizer.pick_far(f"STRIDE_{letter}", axis.stride, (1, 2, 3)),
        dilation=resizer.pick_far(f"DILATION_{letter}", axis.dilation, (1, 2, 3)),
        before=before,
        after=resizer.pick_or(f"PAD_END_{letter}", after, range(taps)),
    )

"""The sliding window, as a gather: the one helper behind the conv and pool references."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from vkrun.ir.plan import Array, ceil_div
from vkrun.ir.window import Axis, Window

_CACHED = 2**18  # gathered elements that stay in the cache
_MOST = 2**24
_LONG = 1024  # taps for each channel, from which they lie side by side in memory
_BLAS_ROWS = 256  # fewer would read the weights more often than is worth it


@dataclass(frozen=True)
class Patches:
    """The windows of some output pixels. Pixels are counted through the whole batch."""

    rows: slice
    pixels: Array  # [row, tap]: the input pixel that the tap reads
    inside: Array  # [row, tap]: false in the padding, where `pixels` means nothing

    def gather(self, x: Array, padding: float) -> Array:
        """[row, tap, channel], from x as [pixel, channel]."""
        if not x.size:
            return np.full((*self.pixels.shape, x.shape[1]), padding, x.dtype)
        values = x.take(self.pixels, axis=0, mode="clip")
        if self.pixels.shape[1] > _LONG * x.shape[1]:  # NumPy is slow along a short innermost axis
            values = np.ascontiguousarray(values.swapaxes(1, 2)).swapaxes(1, 2)
        values[~self.inside] = padding
        return values


def as_rows(array: Array, window: Window) -> Array:
    """x or y as [pixel, channel]."""
    last = np.moveaxis(array, 1, -1) if window.channels_first else array
    return np.ascontiguousarray(last).reshape(math.prod(last.shape[:-1]), last.shape[-1])


def from_rows(rows: Array, window: Window) -> Array:
    """[output pixel, channel] in the problem's layout."""
    last = rows.reshape(window.batch, *(axis.outputs for axis in window.axes), rows.shape[-1])
    return np.moveaxis(last, -1, 1) if window.channels_first else last


def slide(window: Window, every_tap: bool = True) -> Iterator[Patches]:
    """All windows, a bounded number at a time, with their taps in row-major order.

    Without `every_tap`, taps in the padding may be left out, so a vast window over a small input is cheap.
    """
    taps = [a.taps if every_tap else min(a.taps, ceil_div(a.size, a.dilation)) for a in window.axes]
    per_row = max(math.prod(taps) * window.channels, math.prod(taps), 1)
    step = max(_CACHED // per_row, min(_BLAS_ROWS, _MOST // per_row), 1)
    total = window.batch * window.output_pixels
    for start in range(0, total, step):
        rows = np.arange(start, min(start + step, total))
        image, *places = np.unravel_index(rows, (window.batch, *(axis.outputs for axis in window.axes)))
        pixels, inside = image[:, None], np.ones((len(rows), 1), bool)
        for axis, place, count in zip(window.axes, places, taps, strict=True):
            cells, valid = _cells(axis, place, count)
            pixels = (pixels[:, :, None] * axis.size + cells[:, None, :]).reshape(len(rows), -1)
            inside = (inside[:, :, None] & valid[:, None, :]).reshape(len(rows), -1)
        yield Patches(slice(start, start + len(rows)), pixels, inside)


def _cells(axis: Axis, outputs: Array, count: int) -> tuple[Array, Array]:
    """`count` taps of each window, which cover all that touch the input; and which of them do."""
    start = outputs * axis.stride - axis.before
    first = np.minimum(np.maximum(-(start // axis.dilation), 0), axis.taps - count)
    cells = start[:, None] + (first[:, None] + np.arange(count)) * axis.dilation
    return cells, (cells >= 0) & (cells < axis.size)

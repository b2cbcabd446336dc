"""The plain sums of a conv, by BLAS. Every bound on a conv is made of a few of these."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from vkrun.ir.plan import Array, Spec
from vkrun.ir.window import Axis
from vkrun.numerics.sliding import slide
from vkrun.ops.conv.problem import Conv, plain_conv
from vkrun.ops.family import RunNaive

# x as [pixel, channel] and w as [filter, tap, channel of the group] give [output pixel, filter].
Correlate = Callable[[Conv, Array, Array], Array]


def as_filters(conv: Conv, w: Array) -> Array:
    """w as [filter, tap, channel of the group]."""
    layout = conv.weight_layout
    ordered = np.moveaxis(w, (layout.index("o"), layout.index("i")), (0, -1))
    return ordered.reshape(conv.filters, conv.window.taps, conv.group_channels)


def correlate(conv: Conv, x: Array, w: Array) -> Array:
    """Sum in the operands' type."""
    window, groups = conv.window, conv.groups
    dtype = np.result_type(x, w)
    y = np.zeros((window.batch * window.output_pixels, conv.filters), dtype)
    if not (y.size and x.size):
        return y
    # [group, tap and channel, filter of the group]
    weights = w.astype(dtype, copy=False).reshape(groups, conv.group_filters, -1).transpose(0, 2, 1)
    if conv.group_channels == 1 < groups:
        by_tap = np.ascontiguousarray(weights.transpose(2, 1, 0))
        for patches in slide(window):
            values = patches.gather(x, 0).astype(dtype, copy=False)
            for number, taps in enumerate(by_tap):
                y[patches.rows, number :: conv.group_filters] = np.einsum("rtg,tg->rg", values, taps)
        return y
    for patches in slide(window):
        values = patches.gather(x, 0).reshape(-1, window.taps, groups, conv.group_channels)
        by_group = np.ascontiguousarray(values.transpose(2, 0, 1, 3), dtype).reshape(groups, len(values), -1)
        y[patches.rows] = (by_group @ weights).transpose(1, 0, 2).reshape(len(values), -1)
    return y


def correlate_largest(conv: Conv, x: Array, w: Array, reach: int) -> Array:
    """As if each tap held its channel's largest w, and largest x up to `reach` taps outside the window."""
    largest, rows = x, conv.window.batch * conv.window.output_pixels
    for number, axis in enumerate(conv.window.axes):  # a maximum can be taken one axis at a time
        axes = (
            *(Axis(size=done.outputs, outputs=done.outputs) for done in conv.window.axes[:number]),
            replace(axis, taps=axis.taps + 2 * reach, before=axis.before + reach * axis.dilation),
            *(Axis(size=later.size, outputs=later.size) for later in conv.window.axes[number + 1 :]),
        )
        window = replace(conv.window, axes=axes)
        source, largest = largest, np.zeros((window.batch * window.output_pixels, x.shape[1]))
        for patches in slide(window, every_tap=False):
            largest[patches.rows] = patches.gather(source, 0).max(axis=1, initial=0)
    by_group = largest.reshape(rows, conv.groups, conv.group_channels).transpose(1, 0, 2)
    weights = w.max(axis=1).reshape(conv.groups, conv.group_filters, conv.group_channels)
    sums = (by_group @ weights.transpose(0, 2, 1)).transpose(1, 0, 2).reshape(rows, conv.filters)
    return np.asarray(sums * conv.window.taps)


def correlate_naive(run: RunNaive, conv: Conv, x: Array, w: Array) -> Array:
    """The plain sums alone: no bias or activation, and channels last."""
    window = replace(conv.window, channels_first=False)
    dtype, sum_dtype = ("int8", "int32") if conv.acc_dtype == "int32" else ("float32", "float32")
    # Scaling by a power of two is exact, and keeps squares within float32.
    x_scale, w_scale = (1.0 if dtype == "int8" else _scale(array) for array in (x, w))
    x_shape = (window.batch, *(axis.size for axis in window.axes), window.channels)
    w_shape = (conv.filters, *(axis.taps for axis in window.axes), conv.group_channels)
    inputs = {
        "x": (x / x_scale).astype(dtype).reshape(x_shape),
        "w": (w / w_scale).astype(dtype).reshape(w_shape),
    }
    specs = {name: Spec.of(array) for name, array in inputs.items()}
    plain = plain_conv(specs, {"y": Spec(window.output_shape(conv.filters), sum_dtype)}, window, conv.groups)
    y = run(plain, inputs)["y"].reshape(window.batch * window.output_pixels, conv.filters)
    return np.asarray(np.multiply(y, x_scale * w_scale, dtype=np.float64))


def _scale(values: Array) -> float:
    peak = max(float(values.max(initial=0)), -float(values.min(initial=0)))
    return float(2.0 ** (np.frexp(peak)[1] - 1))

"""The host's side of glsl/common/patches.glsl."""

from vkrun.ir.plan import ceil_div
from vkrun.ir.window import Axis, Window


def patches_along(axis: Axis, outputs: int) -> int:
    if outputs == 1:
        return axis.outputs
    return ceil_div(axis.outputs, outputs * axis.dilation) * min(axis.dilation, axis.outputs)


def count_patches(window: Window, rows: int, columns: int) -> int:
    """In one image."""
    depth, height, width = window.axes_3d
    return depth.outputs * patches_along(height, rows) * patches_along(width, columns)


def spacing_on_canvas(width: Axis) -> int:
    """In strides, for images that lie side by side and share the padding between them."""
    span = (width.outputs - 1) * width.stride + width.extent
    own = max(min(width.size + width.before, span), span - width.before)
    return max(ceil_div(own, width.stride), width.outputs)


def is_tame(axis: Axis) -> bool:
    """Whether the positions in a patch, which may hang far over the output's end, stay within 32 bits."""
    return axis.stride * axis.dilation < 2**16

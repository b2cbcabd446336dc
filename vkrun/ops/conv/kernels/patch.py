"""Convolution on the matrix units, with its inputs kept in shared memory: glsl/conv/patch.comp."""

import math
from dataclasses import replace

from vkrun.compiler.builder import Builder, Numbers
from vkrun.compiler.fragments import require_mma
from vkrun.compiler.kernel import Kernel, require
from vkrun.compiler.patches import is_tame
from vkrun.ir.plan import Limits, Spread
from vkrun.ir.window import Axis
from vkrun.ops.conv.kernels import winograd
from vkrun.ops.conv.kernels.direct import is_thin
from vkrun.ops.conv.kernels.operands import (
    ALWAYS_FIXED,
    Operands,
    is_activated,
    operand_type,
    require_plain_sums,
    reserve_packed,
    stage_input,
)
from vkrun.ops.conv.kernels.patch_layout import PatchLayout
from vkrun.ops.conv.kernels.patch_model import best_layouts
from vkrun.ops.conv.kernels.schedules import SUBGROUP
from vkrun.ops.conv.kernels.step import ConvStep, WeightView
from vkrun.ops.conv.problem import Conv

_MOST_PLANE_TAPS = 81  # the shader unrolls them
_WEIGHTS_IN_PIECE = 8


def flattened(conv: Conv) -> ConvStep:
    """A plain 1x1 conv as one over a single row, whose pixels take less arithmetic to find."""
    step, window = ConvStep.of(conv), conv.window
    if not step.is_pointwise:
        return step
    window = replace(window, channels_first=window.channels_first and window.input_pixels > 1)
    batch = window.batch if window.channels_first else 1
    pixels = window.batch * window.input_pixels // batch
    row = replace(window, batch=batch, axes=(Axis(size=pixels, outputs=pixels),))
    return replace(step, window=row, view=step.view or WeightView.of(conv))


def _ranked(conv: Conv, limits: Limits) -> PatchLayout:
    dtype = operand_type(conv)
    require(dtype, "takes only float16, bfloat16, and float32 with `math: half` or `math: fast`")
    require_mma(dtype or "", limits)
    require_plain_sums(conv)
    _, height, width = conv.window.axes_3d
    require(
        height.taps * width.taps <= _MOST_PLANE_TAPS and is_tame(height) and is_tame(width),
        "takes no window this large",
    )
    ranked = best_layouts(flattened(conv), limits)
    require(ranked.parts.size, "has no room in shared memory for a window this wide")
    return ranked


def _choose(conv: Conv, limits: Limits) -> Numbers:
    return _ranked(conv, limits)[0].schedule


def _alternatives(conv: Conv, limits: Limits) -> list[dict[str, int]]:
    return _ranked(conv, limits).schedules


def pack_in_order(
    builder: Builder, operands: Operands, weights: int, order: Numbers, suffix: str = ""
) -> str:
    """Prepare so many weights by the constants of patch_order.glsl, and give their slot."""
    conv = operands.conv
    packing = reserve_packed(builder, operands, weights, operand_type(conv) or "")
    builder.dispatch(
        f"conv_patch_weights.{conv.inputs['w'].dtype}{suffix}",
        weights // _WEIGHTS_IN_PIECE,
        packing.sizes,
        packing.arguments,
        order,
        fixed=("WEIGHT_ACTIVATION",),  # eight copies of every kind take long to compile
        prepares=operands.prepares,
    )
    return str(packing.arguments["y"])


def _build(builder: Builder, conv: Conv, schedule: Numbers) -> None:
    operands = Operands.of(flattened(conv))
    layout = PatchLayout.of(operands.conv, schedule)
    require(layout.is_possible, "the patch kernel has no such schedule for this conv")
    suffix = f"_{conv.math}" if conv.inputs["x"].dtype == "float32" else ""
    if is_activated(conv):
        operands = stage_input(builder, operands)
    operands = operands.sized(PADDED_FILTERS=int(layout.padded_filters), STRIP_SPACING=layout.strip_spacing)
    operands = operands.using(
        w=pack_in_order(builder, operands, int(layout.packed_weights), layout.weight_constants, suffix)
    )
    builder.dispatch(
        operands.module("conv_patch" if layout.sides else "conv_patch_direct") + suffix,
        int(layout.workgroups * layout.threads),
        operands.sizes,
        operands.arguments,
        layout.constants,
        fixed=(*ALWAYS_FIXED, "CHANNELS_FIRST"),
        subgroup_size=SUBGROUP,
    )
    if suffix == "_fast":
        # Two terms hold an input to 2^-17, or 128 u, beside the errors of the sum itself.
        builder.spread = Spread(reach=0, growth=1 + 66 / math.sqrt(conv.products))


def _suits(conv: Conv, _: Limits) -> bool:
    """Thin groups fill too little of a fragment. Five products for one are worth it only in dense layers."""
    if conv.math == "fast" and conv.inputs["x"].dtype == "float32":
        return not is_thin(conv) and not winograd.beats_matrix_units(conv)
    return conv.groups == 1 or min(conv.group_channels, conv.group_filters) >= 8


KERNEL = Kernel("patch", _build, _choose, _alternatives, _suits)

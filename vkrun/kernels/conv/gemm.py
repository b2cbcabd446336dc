"""The host's side of glsl/conv/implicit_gemm.glsl."""

from collections.abc import Callable
from dataclasses import dataclass

from vkrun.kernels.builder import Builder, Numbers
from vkrun.kernels.conv.operands import ALWAYS_FIXED, Operands, scratch, stage_input, sum_type
from vkrun.kernels.fit import longest_loop
from vkrun.kernels.kernel import widest_run
from vkrun.ops.conv import Conv
from vkrun.plan import ceil_div, round_up

_MASK_BITS = 32


@dataclass(frozen=True)
class Gemm:
    """One implicit GEMM: its shader, and how its work is cut up."""

    shader: str
    constants: Numbers  # THREADS, TILE_FILTERS and the shader's own
    tile_pixels: int
    step: int  # products in one round of its loop
    lanes: int
    splits: int
    pack: Callable[[Builder, Operands], str]
    chunk: int = 32
    group_channels: int | None = None  # to pad x to
    subgroup_size: int | None = None


def pixels(conv: Conv) -> int:
    return conv.window.batch * conv.window.output_pixels


def add_gemm(builder: Builder, operands: Operands, gemm: Gemm) -> None:
    conv, tile_filters = operands.conv, gemm.constants["TILE_FILTERS"]
    operands = stage_input(builder, operands, gemm.group_channels)
    channels = operands.sizes["GROUP_CHANNELS"]
    steps = ceil_div(conv.window.taps * channels, gemm.step)
    split_steps = min(ceil_div(steps, gemm.splits), longest_loop(builder.limits, gemm.step))
    splits = ceil_div(steps, split_steps)
    operands = operands.sized(
        CHUNK=gemm.chunk if channels % gemm.chunk == 0 else channels,
        PADDED_PRODUCTS=steps * gemm.step,
        PADDED_FILTERS=round_up(conv.group_filters, tile_filters),
        SPLITS=splits,
        SPLIT_PRODUCTS=split_steps * gemm.step,
        PADDED=int(any(axis.before or axis.after for axis in conv.window.axes)),
    )
    operands = operands.using(w=gemm.pack(builder, operands))

    runs = pixels(conv) * conv.groups * ceil_div(conv.group_filters, gemm.lanes)
    if splits > 1:
        partial = scratch(builder, "partial sums", splits * runs * gemm.lanes, sum_type(conv))
        operands = operands.using(partial=partial)
    tiles = (
        ceil_div(pixels(conv), gemm.tile_pixels) * conv.groups * ceil_div(conv.group_filters, tile_filters)
    )
    run = widest_run(channels, gemm.lanes)
    builder.dispatch(
        operands.module(gemm.shader),
        tiles * splits * gemm.constants["THREADS"],
        operands.sizes,
        operands.arguments,
        {
            **gemm.constants,
            "LANES": gemm.lanes,
            "RUN": run if run >= 4 else 1,
            "MASKED": sum(axis.taps for axis in conv.window.axes_3d) <= _MASK_BITS,
        },
        fixed=ALWAYS_FIXED,
        subgroup_size=gemm.subgroup_size,
    )
    if splits > 1:
        builder.dispatch(
            operands.module("conv_finish"), runs, operands.sizes, operands.arguments, {"LANES": gemm.lanes}
        )

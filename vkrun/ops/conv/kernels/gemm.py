"""The host's side of glsl/conv/implicit_gemm.glsl."""

from collections.abc import Callable
from dataclasses import dataclass

from vkrun.compiler.builder import Builder, Numbers
from vkrun.compiler.fit import longest_loop
from vkrun.compiler.gemm import GemmShape
from vkrun.compiler.kernel import widest_run
from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Role, ceil_div, round_up
from vkrun.ops.conv.kernels.operands import (
    ALWAYS_FIXED,
    Operands,
    is_activated,
    is_transposed,
    pack_weights,
    stage_input,
    sum_type,
)
from vkrun.ops.conv.problem import Conv

_CACHE_LINE_BYTES = 128
_TAP_BITS = 31  # see columns.glsl
_STEPS_AHEAD = 3  # how far past the last product a kernel may look into the table


@dataclass(frozen=True)
class Gemm:
    """One implicit GEMM: its shader, and how its work is cut up."""

    shader: str
    constants: Numbers  # THREADS, TILE_FILTERS and the shader's own
    tile_pixels: int
    step: int  # products in one round of its loop
    splits: int = 1
    lanes: int = 4
    pack: Callable[[Builder, Operands, int], str] = pack_weights
    group_channels: int | None = None  # to pad x to
    input_type: str | None = None  # to convert x to
    subgroup_size: int | None = None
    reads_channels_first: bool = False  # else such an x is staged


def pixels(conv: Conv) -> int:
    return conv.window.batch * conv.window.output_pixels


def shape_of(conv: Conv) -> GemmShape:
    return GemmShape(pixels(conv), conv.group_filters, conv.products, conv.groups)


def add_gemm(builder: Builder, operands: Operands, gemm: Gemm) -> None:
    conv, tile_filters = operands.conv, gemm.constants["TILE_FILTERS"]
    in_place = gemm.reads_channels_first and is_transposed(conv) and not is_activated(conv)
    if not in_place:
        operands = stage_input(builder, operands, gemm.group_channels, gemm.input_type)
    channels = operands.sizes["GROUP_CHANNELS"]
    steps = ceil_div(conv.window.taps * channels, gemm.step)
    split_steps = min(ceil_div(steps, gemm.splits), longest_loop(builder.limits, gemm.step))
    splits = ceil_div(steps, split_steps)
    chunk = _CACHE_LINE_BYTES // type_of(operands.x_type).itemsize
    operands = operands.sized(
        CHUNK=chunk if channels % chunk == 0 else channels,
        PACKED_GROUPS=conv.groups,
        PADDED_PRODUCTS=steps * gemm.step,
        PADDED_FILTERS=round_up(conv.group_filters, tile_filters),
        SPLITS=splits,
        SPLIT_PRODUCTS=split_steps * gemm.step,
        PADDED=int(any(axis.before or axis.after for axis in conv.window.axes)),
    )
    operands = operands.using(w=gemm.pack(builder, operands, tile_filters))

    runs = pixels(conv) * conv.groups * ceil_div(conv.group_filters, gemm.lanes)
    if splits > 1:
        partial = builder.scratch("partial sums", splits * runs * gemm.lanes, sum_type(conv))
        operands = operands.using(partial=partial)
    tiles = shape_of(conv).count_tiles(gemm.tile_pixels, tile_filters)
    run = widest_run(channels, gemm.lanes) if channels % 4 == 0 and not in_place else 1
    # A specialized pipeline finds the columns of a 1x1 window with no table.
    trivial = builder.specialize and conv.window.taps == 1
    listed = not trivial and sum(axis.taps for axis in conv.window.axes_3d) <= _TAP_BITS
    if listed:
        entries = (steps + _STEPS_AHEAD) * gemm.step // run
        table = builder.scratch("column table", 2 * entries, "int32", Role.PREPARED)
        sizes = operands.sized(RUN=run, ENTRIES=entries).sizes
        builder.dispatch(
            "conv_list_columns.int32",
            entries,
            sizes,
            operands.using(y=table).arguments,
            {"X_CHANNELS_FIRST": in_place},
            prepares=True,
        )
        operands = operands.using(column_table=table)
    builder.dispatch(
        operands.module(gemm.shader),
        tiles * splits * gemm.constants["THREADS"],
        operands.sizes,
        operands.arguments,
        {
            **gemm.constants,
            "LANES": gemm.lanes,
            "RUN": run,
            "LISTED": listed,
            "X_CHANNELS_FIRST": in_place,
        },
        fixed=ALWAYS_FIXED,
        subgroup_size=gemm.subgroup_size,
    )
    if splits > 1:
        builder.dispatch(
            operands.module("conv_finish"),
            runs,
            operands.sizes,
            operands.arguments,
            {"LANES": gemm.lanes},
        )

"""Implicit GEMM on cooperative matrices: glsl/conv/matrix.comp."""

from functools import partial

from vkrun.compiler.builder import Builder, Numbers, module_name
from vkrun.compiler.fragments import FULL_SIDE, fragment_constants, fragment_for
from vkrun.compiler.kernel import Kernel, require
from vkrun.compiler.tiles import Tile, Tiles
from vkrun.ir.plan import Limits, MatrixShape, round_up
from vkrun.ops.conv.kernels.gemm import Gemm, add_gemm, shape_of
from vkrun.ops.conv.kernels.operands import (
    Operands,
    count_packed,
    operand_type,
    require_plain_sums,
    reserve_packed,
)
from vkrun.ops.conv.problem import Conv

_32X32 = Tile(32, 32, 16, 16, step=64, resident=8, rate=593, latency=5.0, prefetch=True)
_64X32 = Tile(64, 32, 16, 32, step=64, resident=4, rate=789, latency=6.8, prefetch=True)
_128X32 = Tile(128, 32, 32, 32, step=32, resident=4, rate=750, latency=7.0)
_32X64 = Tile(32, 64, 32, 16, step=64, resident=7, rate=851, latency=5.0, prefetch=True)
_64X64 = Tile(64, 64, 32, 32, step=64, resident=4, rate=1112, latency=5.4, prefetch=True)
_128X64 = Tile(128, 64, 64, 32, step=32, resident=3, rate=1081, latency=9.3)
_32X128 = Tile(32, 128, 32, 32, step=64, resident=4, rate=1280, latency=5.4, prefetch=True)
_64X128 = Tile(64, 128, 64, 32, step=64, resident=3, rate=1570, latency=7.9)
_128X128 = Tile(128, 128, 128, 32, step=64, resident=2, rate=1646, latency=7.4, prefetch=True)
TILES = Tiles(
    (_32X32, _64X32, _128X32), (_32X64, _64X64, _128X64), (_32X128, _64X128, _128X128), overhead=143
)


def _fragment(conv: Conv, limits: Limits) -> MatrixShape:
    dtype = operand_type(conv)
    is_split = conv.inputs["x"].dtype == "float32" and conv.math == "fast"  # into several bfloat16 terms
    require(dtype and not is_split, "takes only float16, bfloat16, and float32 with `math: half`")
    return fragment_for(dtype or "", limits)


def schedule_of(tile: Tile, splits: int, shape: MatrixShape) -> Numbers:
    sides = {"PIXELS": shape.rows, "FILTERS": shape.columns, "STEP": shape.depth, "SPLITS": FULL_SIDE}
    sizes = {
        name: size * sides[name.rpartition("_")[2]] // FULL_SIDE
        for name, size in tile.schedule(splits).items()
    }
    return sizes | {"PREFETCH": tile.prefetch}


def _choose(conv: Conv, limits: Limits) -> Numbers:
    fragment = _fragment(conv, limits)
    require_plain_sums(conv)
    return schedule_of(*TILES.choose(shape_of(conv), limits), fragment)


def _alternatives(conv: Conv, limits: Limits) -> list[Numbers]:
    fragment = _fragment(conv, limits)
    return [schedule_of(tile, splits, fragment) for tile, splits in TILES.options(shape_of(conv), limits)]


def _pack(shape: Numbers, dtype: str, builder: Builder, operands: Operands, tile_filters: int) -> str:
    subgroup, depth, elements = shape["SUBGROUP"], shape["FRAGMENT_DEPTH"], count_packed(operands)
    packing = reserve_packed(builder, operands, elements, dtype)
    builder.dispatch(
        module_name("conv_pack_fragments", operands.conv.inputs["w"].dtype, dtype),
        elements // (shape["FRAGMENT_COLUMNS"] * depth) * subgroup,
        packing.sized(TILE_FILTERS=tile_filters, BLOCK_PRODUCTS=depth).sizes,
        packing.arguments,
        {**shape, "THREADS": subgroup},
        subgroup_size=subgroup,
        prepares=operands.prepares,
    )
    return str(packing.arguments["y"])


def _build(builder: Builder, conv: Conv, schedule: Numbers) -> None:
    fragment, subgroup = _fragment(conv, builder.limits), builder.limits.subgroup_size
    constants = dict(schedule)
    splits, tile_pixels = constants.pop("SPLITS"), schedule["TILE_PIXELS"]
    subgroups = tile_pixels // schedule["OWN_PIXELS"] * schedule["TILE_FILTERS"] // schedule["OWN_FILTERS"]
    require(
        tile_pixels * schedule["STEP"] // 8 >= subgroups * subgroup,  # each invocation fetches whole pieces
        f"the matrix kernel has no tile for fragments of {fragment.rows} rows in subgroups of {subgroup}",
    )
    dtype = fragment.operand_type
    in_fragment_order = builder.limits.mma_order and dtype == "float16"
    shape = fragment_constants(fragment, builder.limits) | {"IN_FRAGMENT_ORDER": in_fragment_order}
    gemm = Gemm(
        "conv_matrix",
        constants | shape | {"THREADS": subgroups * subgroup},
        tile_pixels,
        step=schedule["STEP"],
        splits=splits,
        lanes=8,
        pack=partial(_pack, shape, dtype),
        group_channels=round_up(conv.group_channels, 4),  # gathering single values would starve the units
        input_type=dtype,
        subgroup_size=subgroup,
    )
    add_gemm(builder, Operands.of(conv), gemm)


KERNEL = Kernel("matrix", _build, _choose, _alternatives, suits=lambda _, limits: not limits.cpu)

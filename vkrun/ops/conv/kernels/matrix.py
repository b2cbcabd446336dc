"""Implicit GEMM on cooperative matrices: glsl/conv/matrix.comp."""

from functools import partial

from vkrun.core.plan import Limits, MatrixShape, round_up
from vkrun.ops.conv.kernels.gemm import Gemm, add_gemm, shape_of
from vkrun.ops.conv.kernels.operands import (
    Operands,
    count_packed,
    operand_type,
    require_plain_sums,
    reserve_packed,
)
from vkrun.ops.conv.problem import Conv
from vkrun.planning.builder import Builder, Numbers, module_name
from vkrun.planning.kernel import Kernel, require
from vkrun.planning.tiles import Tile, Tiles

_FULL_FRAGMENT = 16  # a device with smaller fragments gets tiles that are smaller in step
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


def _fragment(limits: Limits) -> MatrixShape:
    """The largest that the tiles scale to."""
    shapes = [
        shape
        for shape in limits.matrix_shapes
        if (shape.operand_type, shape.sum_type) == ("float16", "float32")
        and {shape.rows, shape.columns, shape.depth} <= {8, _FULL_FRAGMENT}
    ]
    require(shapes, "needs VK_KHR_cooperative_matrix with float16 matrices, which the device lacks")
    return max(shapes, key=lambda shape: shape.rows * shape.columns * shape.depth)


def schedule_of(tile: Tile, splits: int, limits: Limits) -> Numbers:
    shape = _fragment(limits)
    sides = {"PIXELS": shape.rows, "FILTERS": shape.columns, "STEP": shape.depth, "SPLITS": _FULL_FRAGMENT}
    sizes = {
        name: size * sides[name.rpartition("_")[2]] // _FULL_FRAGMENT
        for name, size in tile.schedule(splits).items()
    }
    return sizes | {"PREFETCH": tile.prefetch}


def _choose(conv: Conv, limits: Limits) -> Numbers:
    require(operand_type(conv) == "float16", "takes only float16, and float32 with `math: half`")
    require_plain_sums(conv)
    return schedule_of(*TILES.choose(shape_of(conv), limits), limits)


def _alternatives(conv: Conv, limits: Limits) -> list[Numbers]:
    return [schedule_of(tile, splits, limits) for tile, splits in TILES.options(shape_of(conv), limits)]


def _pack(shape: Numbers, builder: Builder, operands: Operands, tile_filters: int) -> str:
    subgroup, depth, elements = shape["SUBGROUP"], shape["FRAGMENT_DEPTH"], count_packed(operands)
    packing = reserve_packed(builder, operands, elements, "float16")
    builder.dispatch(
        module_name("conv_pack_fragments", operands.conv.inputs["w"].dtype, "float16"),
        elements // (shape["FRAGMENT_COLUMNS"] * depth) * subgroup,
        packing.sized(TILE_FILTERS=tile_filters, BLOCK_PRODUCTS=depth).sizes,
        packing.arguments,
        {**shape, "THREADS": subgroup},
        subgroup_size=subgroup,
        prepares=operands.prepares,
    )
    return str(packing.arguments["y"])


def _build(builder: Builder, conv: Conv, schedule: Numbers) -> None:
    fragment, subgroup = _fragment(builder.limits), builder.limits.subgroup_size
    constants = dict(schedule)
    splits, tile_pixels = constants.pop("SPLITS"), schedule["TILE_PIXELS"]
    subgroups = tile_pixels // schedule["OWN_PIXELS"] * schedule["TILE_FILTERS"] // schedule["OWN_FILTERS"]
    require(
        tile_pixels * schedule["STEP"] // 8 >= subgroups * subgroup,  # each invocation fetches whole pieces
        f"the matrix kernel has no tile for fragments of {fragment.rows} rows in subgroups of {subgroup}",
    )
    shape = {
        "FRAGMENT_ROWS": fragment.rows,
        "FRAGMENT_COLUMNS": fragment.columns,
        "FRAGMENT_DEPTH": fragment.depth,
        "SUBGROUP": subgroup,
        "DEALT": builder.limits.mma_order,
    }
    gemm = Gemm(
        "conv_matrix",
        constants | shape | {"THREADS": subgroups * subgroup},
        tile_pixels,
        step=schedule["STEP"],
        splits=splits,
        lanes=8,
        pack=partial(_pack, shape),
        group_channels=round_up(conv.group_channels, 4),  # gathering single values would starve the units
        input_type="float16",
        subgroup_size=subgroup,
    )
    add_gemm(builder, Operands.of(conv), gemm)


KERNEL = Kernel("matrix", _build, _choose, _alternatives, suits=lambda _, limits: not limits.cpu)

"""Implicit GEMM in tiles of shared memory: glsl/conv/tiled.comp."""

from vkrun.compiler.builder import Builder, Numbers
from vkrun.compiler.kernel import Kernel
from vkrun.compiler.tiles import Tile, Tiles
from vkrun.ir.plan import Limits
from vkrun.ops.conv.kernels.gemm import Gemm, add_gemm, shape_of
from vkrun.ops.conv.kernels.operands import Operands, require_plain_sums
from vkrun.ops.conv.problem import Conv

# Each has at most 128 invocations and fits 16 KiB, like every device.
_32X64 = Tile(32, 64, 4, 4, step=16, resident=5, rate=138, latency=12)
_64X32 = Tile(64, 32, 4, 4, step=16, resident=5, rate=129, latency=15)
_128X32 = Tile(128, 32, 8, 4, step=8, resident=4, rate=142, latency=32)
_128X64 = Tile(128, 64, 8, 8, step=8, resident=3, rate=185, latency=38)
_64X128 = Tile(64, 128, 8, 8, step=8, resident=3, rate=189, latency=37)
_128X48 = Tile(128, 48, 4, 12, step=8, resident=4, rate=168, latency=32)
_128X80 = Tile(128, 80, 4, 20, step=8, resident=3, rate=176, latency=45)
_128X96 = Tile(128, 96, 8, 12, step=8, resident=3, rate=186, latency=50)
TILES = Tiles(
    (_64X32, _128X32),
    (_32X64, _128X64),
    (_32X64, _128X64, _64X128),
    overhead=22,
    odd=(_128X48, _128X80, _128X96),
)
# With 128 registers, 8x8 outputs to an invocation spill.
_SMALL_TILES = Tiles((_64X32, _128X32), (_32X64, _128X32), (_32X64, _128X32), overhead=22)


def choose(conv: Conv, limits: Limits) -> Numbers:
    require_plain_sums(conv)
    tiles = TILES if limits.registers > 128 else _SMALL_TILES
    return Tile.schedule(*tiles.choose(shape_of(conv), limits))


def alternatives(conv: Conv, limits: Limits) -> list[Numbers]:
    return [tile.schedule(splits) for tile, splits in TILES.options(shape_of(conv), limits)]


def describe(schedule: Numbers) -> Gemm:
    constants = dict(schedule)
    splits, tile_pixels = constants.pop("SPLITS"), schedule["TILE_PIXELS"]
    staged = constants.pop("STAGED", False)
    threads = tile_pixels // schedule["OWN_PIXELS"] * schedule["TILE_FILTERS"] // schedule["OWN_FILTERS"]
    return Gemm(
        "conv_tiled",
        constants | {"THREADS": threads},
        tile_pixels,
        schedule["STEP"],
        splits,
        reads_channels_first=not staged,
    )


def _build(builder: Builder, conv: Conv, schedule: Numbers) -> None:
    operands, window = Operands.of(conv), conv.window
    in_planes = window.channels_first and window.output_pixels > 1 and not operands.conv.scatter
    in_pieces = window.output_pixels % 4 == 0
    stores = {
        "ALONG_PIXELS": in_planes and in_pieces,
        "INTERLEAVED": in_planes and not in_pieces and schedule["SPLITS"] == 1,
    }
    add_gemm(builder, operands, describe({**schedule, **stores}))


KERNEL = Kernel("tiled", _build, choose, alternatives)

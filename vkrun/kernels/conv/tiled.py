"""Implicit GEMM in tiles of shared memory: glsl/conv/tiled.comp."""

from vkrun.kernels.builder import Builder, Numbers
from vkrun.kernels.conv.gemm import Gemm, add_gemm
from vkrun.kernels.conv.operands import Operands, pack_weights, require_plain_sums, sum_type
from vkrun.kernels.kernel import Kernel
from vkrun.ops.conv import Conv
from vkrun.plan import Limits


def choose(conv: Conv, limits: Limits) -> Numbers:
    require_plain_sums(conv)
    return {"TILE_PIXELS": 64, "TILE_FILTERS": 32, "OWN_PIXELS": 4, "OWN_FILTERS": 4, "STEP": 16, "SPLITS": 1}


def describe(conv: Conv, schedule: Numbers) -> Gemm:
    constants = dict(schedule)
    splits, chunk = constants.pop("SPLITS"), constants.pop("CHUNK", 32)
    tile_pixels, tile_filters = schedule["TILE_PIXELS"], schedule["TILE_FILTERS"]
    constants["THREADS"] = tile_pixels // schedule["OWN_PIXELS"] * tile_filters // schedule["OWN_FILTERS"]

    def pack(builder: Builder, operands: Operands) -> str:
        return pack_weights(builder, operands, sum_type(conv), tile_filters)

    return Gemm("conv_tiled", constants, tile_pixels, schedule["STEP"], 4, splits, pack, chunk)


def _build(builder: Builder, conv: Conv, schedule: Numbers) -> None:
    add_gemm(builder, Operands.of(conv), describe(conv, schedule))


KERNEL = Kernel("tiled", _build, choose)

"""Implicit GEMM on cooperative matrices: glsl/conv/matrix.comp."""

from vkrun.kernels.builder import Builder, Numbers
from vkrun.kernels.conv.gemm import Gemm, add_gemm
from vkrun.kernels.conv.operands import Operands, pack_weights, require_plain_sums, scratch
from vkrun.kernels.kernel import Kernel, require
from vkrun.ops.conv import Conv
from vkrun.plan import Limits, Role, round_up


def _choose(conv: Conv, limits: Limits) -> Numbers:
    require(conv.inputs["x"].dtype == "float16", "takes only float16")
    require(limits.fragment, "needs VK_KHR_cooperative_matrix, which the device lacks")
    require_plain_sums(conv)
    side = 2 * (limits.fragment or 0)
    return {
        "TILE_PIXELS": 2 * side,
        "TILE_FILTERS": 2 * side,
        "OWN_PIXELS": side,
        "OWN_FILTERS": side,
        "STEP": 32,
        "SPLITS": 1,
        "WEIGHT_PATH": 3,
    }


def _build(builder: Builder, conv: Conv, schedule: Numbers) -> None:
    fragment, subgroup = builder.limits.fragment, builder.limits.subgroup_size
    assert fragment
    constants = dict(schedule)
    splits, chunk, align = constants.pop("SPLITS"), constants.pop("CHUNK", 64), constants.pop("ALIGN", 1)
    tile_pixels, tile_filters = schedule["TILE_PIXELS"], schedule["TILE_FILTERS"]
    subgroups = tile_pixels // schedule["OWN_PIXELS"] * tile_filters // schedule["OWN_FILTERS"]
    shape = {"FRAGMENT": fragment, "SUBGROUP": subgroup}
    constants |= {**shape, "THREADS": subgroups * subgroup}

    def pack(builder: Builder, operands: Operands) -> str:
        if schedule["WEIGHT_PATH"] == 0:
            return pack_weights(builder, operands, "float16", tile_filters, schedule["STEP"])
        packed = pack_weights(builder, operands, "float16", fragment, fragment)
        if schedule["WEIGHT_PATH"] == 1:
            return packed
        elements = builder.slots[packed].spec.size
        dealt = scratch(builder, "dealt weights", elements, "float16", Role.PREPARED)
        fragments = elements // fragment**2
        builder.dispatch(
            "conv_deal_weights.float16",
            fragments * subgroup,
            {"FRAGMENTS": fragments},
            {"w": packed, "y": dealt},
            {**shape, "THREADS": subgroup},
            subgroup_size=subgroup,
        )
        return dealt

    gemm = Gemm(
        "conv_matrix",
        constants,
        tile_pixels,
        schedule["STEP"],
        8,
        splits,
        pack,
        chunk,
        round_up(conv.group_channels, align),
        subgroup,
    )
    add_gemm(builder, Operands.of(conv), gemm)


KERNEL = Kernel("matrix", _build, _choose, suits=lambda _, limits: not limits.cpu)

"""Implicit GEMM for drivers that run on the processor: glsl/conv/cpu.comp."""

from vkrun.compiler.builder import Builder, Numbers
from vkrun.compiler.kernel import Kernel, combinations, require
from vkrun.ir.plan import Limits
from vkrun.ops.conv.kernels.gemm import Gemm, add_gemm
from vkrun.ops.conv.kernels.operands import Operands, require_plain_sums
from vkrun.ops.conv.problem import Conv


def choose(conv: Conv, limits: Limits) -> Numbers:
    require(limits.cpu, "is for devices that are processors")
    require_plain_sums(conv)
    return {
        "THREADS": limits.subgroup_size,
        "OWN_PIXELS": 1,
        "TILE_FILTERS": 32 if conv.group_filters > 16 else 8,
    }


def alternatives(_: Conv, __: Limits) -> list[dict[str, int]]:
    return combinations(THREADS=(8, 32), OWN_PIXELS=(1, 2, 4), TILE_FILTERS=(8, 16, 32, 64))


def describe(schedule: Numbers) -> Gemm:
    return Gemm("conv_cpu", schedule, schedule["THREADS"] * schedule["OWN_PIXELS"], step=4)


def _build(builder: Builder, conv: Conv, schedule: Numbers) -> None:
    add_gemm(builder, Operands.of(conv), describe(schedule))


KERNEL = Kernel("cpu", _build, choose, alternatives)

"""The kernels of each kind of problem, in the order in which `auto` considers them."""

from vkrun.ops.conv.backward.kernels import (
    naive,
    transposed,
    weights_direct,
    weights_gemm,
    weights_taps,
    widened,
)
from vkrun.ops.conv.kernels import KERNELS

TRANSPOSED = (widened.KERNEL, *map(transposed.by_phases, KERNELS[:-1]), naive.TRANSPOSED)
WEIGHT_GRADIENT = (weights_direct.KERNEL, *weights_taps.KERNELS, *weights_gemm.KERNELS, naive.WEIGHT_GRADIENT)

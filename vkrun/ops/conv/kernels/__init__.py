"""The convolution kernels, in the order in which `auto` considers them."""

from vkrun.ops.conv.kernels import (
    cpu,
    depthwise,
    direct,
    matrix,
    naive,
    patch,
    planes,
    pointwise,
    tiled,
    winograd,
)

KERNELS = (
    pointwise.KERNEL,
    patch.KERNEL,
    planes.KERNEL,
    depthwise.KERNEL,
    direct.KERNEL,
    winograd.KERNEL,
    matrix.KERNEL,
    cpu.KERNEL,
    tiled.KERNEL,
    naive.KERNEL,
)

"""The convolution kernels, in the order in which `auto` considers them."""

from vkrun.ops.conv.kernels import cpu, direct, matrix, naive, patch, tiled, winograd

KERNELS = (
    direct.KERNEL,
    winograd.KERNEL,
    patch.KERNEL,
    matrix.KERNEL,
    cpu.KERNEL,
    tiled.KERNEL,
    naive.KERNEL,
)

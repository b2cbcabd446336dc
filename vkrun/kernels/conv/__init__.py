"""The convolution kernels, in the order in which `auto` considers them."""

from vkrun.kernels.conv import cpu, direct, matrix, naive, tiled, winograd

KERNELS = (direct.KERNEL, winograd.KERNEL, matrix.KERNEL, cpu.KERNEL, tiled.KERNEL, naive.KERNEL)

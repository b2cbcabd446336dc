"""The pooling kernels, in the order in which `auto` considers them."""

from vkrun.ops.pool.kernels import naive, reduce, vector

KERNELS = (reduce.KERNEL, vector.KERNEL, naive.KERNEL)

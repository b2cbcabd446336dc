"""Vulkan compute kernels for convolution, pooling and binary operations."""

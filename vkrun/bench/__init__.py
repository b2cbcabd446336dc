"""Timing, tuning, and the peers that the kernels are timed against."""

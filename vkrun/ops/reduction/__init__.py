"""Reductions over axes, and the softmaxes and norms that rest on one."""

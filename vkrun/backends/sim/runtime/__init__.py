"""The run-time library of compiled shaders: the scheduler, the shadow memory and the checks.

It is written in the subset of Python that jit/subset.py compiles, and Python never calls it directly.
"""

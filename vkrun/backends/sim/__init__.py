"""A SPIR-V interpreter with shadow memory. It executes a Plan, and finds the faults that a device may hide.

`instructions/` only executes, and tells `checks/` what it does.
"""

"""A simulator with shadow memory. It executes a Plan, and finds the faults that a device may hide.

`translate/` turns a pipeline into machine code with its checks inline, by means of `jit/`. That code calls
`runtime/`, which schedules the invocations and records events. diagnosis.py puts those into words.
"""

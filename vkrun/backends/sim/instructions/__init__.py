"""The instructions, in a table for each group. Control flow is the interpreter's."""

from vkrun.backends.sim.instructions import (
    arithmetic,
    atomics,
    barriers,
    bits,
    composites,
    functions,
    images,
    matrices,
    pointers,
    products,
    subgroups,
)
from vkrun.backends.sim.machine import Handler

_GROUPS = (
    arithmetic,
    atomics,
    barriers,
    bits,
    composites,
    functions,
    images,
    matrices,
    pointers,
    products,
    subgroups,
)
HANDLERS: dict[str, Handler] = {name: handler for group in _GROUPS for name, handler in group.TABLE.items()}

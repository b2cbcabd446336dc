"""The code of each instruction, by its name."""

from vkrun.backends.sim.translate.context import Handler
from vkrun.backends.sim.translate.instructions import (
    arithmetic,
    atomics,
    barriers,
    bits,
    composites,
    constants,
    descriptors,
    functions,
    images,
    matrices,
    pointers,
    products,
    subgroups,
)

_MODULES = (
    *(arithmetic, atomics, barriers, bits, composites, constants, descriptors),
    *(functions, images, matrices, pointers, products, subgroups),
)
HANDLERS: dict[str, Handler] = {name: each for module in _MODULES for name, each in module.TABLE.items()}

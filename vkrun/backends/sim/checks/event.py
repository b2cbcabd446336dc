"""An access to memory, as the checks see it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from typing import Protocol

import numpy as np

from vkrun.backends.sim.code import Instruction, Site
from vkrun.backends.sim.lanes import Mask
from vkrun.backends.sim.memory import Memory
from vkrun.backends.sim.values import NO_ORIGIN, Scalar
from vkrun.ir.plan import Array


class Use(Enum):
    """As a verb, now and before."""

    READ = "reads", "read"
    WRITE = "writes", "wrote"
    ATOMIC_READ = "atomically reads", "atomically read"
    ATOMIC_WRITE = "atomically changes", "atomically changed"

    @property
    def writes(self) -> bool:
        return self in (Use.WRITE, Use.ATOMIC_WRITE)


class Name(Protocol):
    def at(self, lane: int) -> str:
        """What that lane reaches, as `tile[3]`."""

    def exceeded(self, lane: int) -> int | None:
        """The length of the array that the lane's index leaves."""


@dataclass(slots=True, eq=False)
class Access:
    """Its arrays have a row for each scalar, and a column for each active lane."""

    instruction: Instruction
    use: Use
    memory: Memory
    dtype: np.dtype
    mask: Mask
    name: Callable[[], Name]
    offsets: Array  # in bytes
    cells: Array = field(init=False)  # in scalars; 0 where it is not inside
    inside: Array | None = None  # None: all of it is
    stray_origin: Scalar = NO_ORIGIN  # of what is read outside

    @property
    def site(self) -> Site:
        return self.instruction.site

    def kept(self, rows: Array) -> Array:
        return rows if self.inside is None else np.broadcast_to(rows, self.inside.shape)[self.inside]

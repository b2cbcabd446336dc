"""Which earlier accesses come before a lane's next one, by the barriers and atomics between them.

A stamp is the time of an access, then the number of its invocation. Times count accesses, and invocations
are numbered through the whole dispatch, batch after batch.
"""

from collections import defaultdict
from enum import IntEnum

import numpy as np

from vkrun.core.plan import Array
from vkrun.sim.lanes import Batch, Mask, name_invocation
from vkrun.sim.memory import Space

TIME_SHIFT = 32
INVOCATION = (1 << TIME_SHIFT) - 1


class Reach(IntEnum):
    INVOCATION = 0
    SUBGROUP = 1
    WORKGROUP = 2
    DEVICE = 3


class Ordering:
    """For one dispatch."""

    def __init__(self) -> None:
        self.now = 0
        self.first = 0  # the number of the batch's first invocation
        self._workgroups = np.zeros(0, np.int64)  # all so far
        self._released = np.zeros(0, np.int64)  # for each of them, up to when its accesses are published

    def begin(self, batch: Batch) -> None:
        self.batch, count = batch, len(batch.workgroups)
        self.first = len(self._workgroups) * batch.stride
        self._workgroups = np.concatenate([self._workgroups, batch.workgroups])
        self._released = np.concatenate([self._released, np.zeros(count, np.int64)])
        self._acquired = np.zeros(count, np.int64)
        # For each workgroup, its last memory barrier; for each lane, up to when its fellows are behind it.
        self._fenced: dict[tuple[Space, Reach], Array] = defaultdict(lambda: np.zeros(count, np.int64))
        self._met: dict[tuple[Space, Reach], Array] = {}

    def stamp(self, lanes: Array) -> Array:
        self.now += 1
        return lanes + ((self.now << TIME_SHIFT) + self.first)

    def name(self, stamp: int) -> str:
        workgroup, local_index = divmod(stamp & INVOCATION, self.batch.stride)
        return name_invocation(self._workgroups[workgroup], local_index, self.batch)

    def fence(self, mask: Mask, spaces: list[Space], reach: Reach) -> None:
        """A memory barrier. It orders nothing until a control barrier or an atomic follows."""
        workgroups = self._any(mask, self.batch.stride)
        for space in spaces:
            for within in range(Reach.SUBGROUP, reach + 1):
                self._fenced[space, Reach(within)][workgroups] = self.now

    def meet(self, mask: Mask, reach: Reach) -> None:
        """A control barrier."""
        size = self._size(reach)
        present = np.repeat(self._any(mask, size), size)
        for (space, within), fenced in list(self._fenced.items()):
            if within <= reach:
                times = np.repeat(fenced, self.batch.stride)
                self._met[space, within] = np.where(present, times, self._met.get((space, within), 0))

    def all_met(self, space: Space) -> bool:
        """Whether no access so far can race with a later one of the same workgroup."""
        return bool(np.min(self._met.get((space, Reach.WORKGROUP), -1)) == self.now)

    def synchronize(self, mask: Mask, publishes: bool) -> None:
        """An atomic. After a memory barrier it hands a workgroup's accesses to those that use one later."""
        workgroups = self._any(mask, self.batch.stride)
        self._acquired[workgroups] = self.now
        if publishes:
            fenced = np.maximum(*(self._fenced[space, Reach.DEVICE] for space in (Space.BUFFER, Space.IMAGE)))
            self._released[-len(workgroups) :][workgroups] = fenced[workgroups]

    def unordered(self, earlier: Array, lanes: Array, space: Space) -> Array:
        """Which of the stamps are of accesses that may happen at the same time as those of the lanes."""
        others, own = earlier & INVOCATION, lanes + self.first
        open_: Array = (others != own) & (earlier != 0)
        if not open_.any():
            return open_
        times = earlier >> TIME_SHIFT
        for reach in (Reach.WORKGROUP, Reach.SUBGROUP):
            if (space, reach) in self._met:
                size = self._size(reach)
                open_ &= (others // size != own // size) | (times > self._met[space, reach][lanes])
        if space is not Space.SHARED and self._acquired.any():
            theirs = others // self.batch.stride
            handed = np.minimum(self._released[theirs], self._acquired[self.batch.workgroup_of[lanes]])
            open_ &= (theirs == own // self.batch.stride) | (times > handed)
        return open_

    def _size(self, reach: Reach) -> int:
        return self.batch.subgroup_size if reach is Reach.SUBGROUP else self.batch.stride

    def _any(self, mask: Mask, size: int) -> Array:
        return np.asarray(mask.flags.reshape(-1, size).any(axis=1))

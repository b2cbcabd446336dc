"""Which earlier accesses come before a lane's next one, by the barriers and atomics between them.

A stamp is the time of an access, then the number of its invocation. Times count accesses, and invocations
are numbered through the whole dispatch, batch after batch.
"""

import itertools
from collections.abc import Callable
from enum import IntEnum

import numpy as np

from vkrun.backends.sim.checks.handovers import Releases
from vkrun.backends.sim.lanes import Batch, Mask, name_invocation
from vkrun.backends.sim.memory import Space
from vkrun.ir.plan import Array

TIME_SHIFT = 32
INVOCATION = (1 << TIME_SHIFT) - 1
_NEVER = (1 << 63) - 1  # as a turn


class Reach(IntEnum):
    INVOCATION = 0
    SUBGROUP = 1
    WORKGROUP = 2
    DEVICE = 3


_WIDER_THAN_ONE = (Reach.SUBGROUP, Reach.WORKGROUP, Reach.DEVICE)
# SPIR-V's other scopes span the device.
NARROW_SCOPES = {2: Reach.WORKGROUP, 3: Reach.SUBGROUP, 4: Reach.INVOCATION}


class Ordering:
    """For one dispatch."""

    def __init__(self) -> None:
        self.now = 0
        self.first = 0  # the number of the batch's first invocation
        self._workgroups = np.zeros(0, np.int64)  # all so far
        self._releases: dict[tuple[Space, Reach], Releases] = {}
        self._asking_times: list[int] = []  # of the atomics whose results are used

    def begin(self, batch: Batch, turn_order: slice) -> None:
        self.batch, self._places = batch, batch.lanes[turn_order]
        self.first = len(self._workgroups) * batch.stride
        self._workgroups = np.concatenate([self._workgroups, batch.workgroups])
        self._releases = {key: each for key, each in self._releases.items() if key[1] is Reach.DEVICE}
        # For each lane: its last memory barrier, and the last of those that a control barrier followed.
        self._fenced: dict[tuple[Space, Reach], Array] = {}
        self._met: dict[tuple[Space, Reach], Array] = {}
        # For each lane, the turn of the last atomic from which it can have learnt of others within the reach.
        self._acquired: dict[Reach, Array] = {}

    def stamp(self, lanes: Array) -> Array:
        self.now += 1
        return lanes + ((self.now << TIME_SHIFT) + self.first)

    def name(self, stamp: int) -> str:
        workgroup, local_index = divmod(stamp & INVOCATION, self.batch.stride)
        return name_invocation(self._workgroups[workgroup], local_index, self.batch)

    def fence(self, flags: Array, spaces: list[Space], reach: Reach) -> None:
        """A memory barrier in those lanes. It orders nothing until a control barrier or an atomic follows."""
        for key in itertools.product(spaces, _WIDER_THAN_ONE[:reach]):
            self._fenced[key] = np.where(flags, self.now, self._fenced.get(key, 0))

    def meet(self, mask: Mask, spaces: list[Space], memory_reach: Reach, reach: Reach) -> None:
        """A control barrier, with the memory barrier that it brings."""
        present = self._spread(np.any, mask.flags, reach)
        self.fence(present, spaces, memory_reach)
        for (space, within), fenced in self._fenced.items():
            if within <= min(reach, Reach.WORKGROUP):
                self._met[space, within] = np.where(present, fenced, self._met.get((space, within), 0))

    def all_met(self, space: Space) -> bool:
        """Whether no access so far can race with a later one of the same workgroup."""
        return bool(np.min(self._met.get((space, Reach.WORKGROUP), -1)) == self.now)

    def acquire(self, mask: Mask) -> None:
        """An atomic whose result is used. Its lane may tell its subgroup, or by a barrier its workgroup."""
        self._asking_times.append(self.now)
        turns = np.where(mask.flags, _turns(self.now, self._places), 0)
        for reach, told in ((Reach.WORKGROUP, Reach.SUBGROUP), (Reach.DEVICE, Reach.WORKGROUP)):
            latest = self._spread(np.max, turns, told)
            self._acquired[reach] = np.maximum(latest, self._acquired.get(reach, 0))

    def release(self, mask: Mask) -> None:
        """An atomic that writes. It publishes what its lane has fenced, and its fellows by a barrier."""
        turns = np.where(mask.flags, _turns(self.now, self._places), _NEVER)
        for (space, reach), fenced in self._fenced.items():
            if reach is Reach.SUBGROUP or (space, reach) == (Space.SHARED, Reach.DEVICE):
                continue
            first = 0 if reach is Reach.DEVICE else self.first
            releases = self._releases.setdefault((space, reach), Releases(first))
            fenced_turns = np.where(self._spread(np.any, fenced, Reach.WORKGROUP), turns, _NEVER)
            for within in (Reach.WORKGROUP, Reach.SUBGROUP, Reach.INVOCATION):
                times = fenced if within is Reach.INVOCATION else self._met.get((space, within))
                earliest = self._spread(np.min, fenced_turns, within)
                if times is not None and (lanes := np.flatnonzero(earliest < _NEVER)).size:
                    releases.publish(lanes + self.first, times[lanes], earliest[lanes])

    def unordered(self, earlier: Array, lanes: Array, space: Space) -> Array:
        """Which of the stamps are of accesses that may happen at the same time as those of the lanes."""
        others, own = earlier & INVOCATION, lanes + self.first
        open_: Array = (others != own) & (earlier != 0)
        if not open_.any():
            return open_
        times = earlier >> TIME_SHIFT
        for reach in (Reach.WORKGROUP, Reach.SUBGROUP):
            if (met := self._met.get((space, reach))) is not None:
                is_later = times > met.take(others - self.first, mode="clip")
                open_ &= is_later | self.apart(earlier, lanes, reach)
        if self._acquired and open_.any():
            open_ &= ~np.where(
                self.apart(earlier, lanes, Reach.WORKGROUP),
                self._handed(earlier, lanes, space, Reach.DEVICE),
                self._handed(earlier, lanes, space, Reach.WORKGROUP),
            )
        return open_

    def apart(self, earlier: Array, lanes: Array, reach: Reach) -> Array:
        """Which of the stamps are from another subgroup or workgroup than the lanes."""
        size = self._size(reach)
        return np.asarray((earlier & INVOCATION) // size != (lanes + self.first) // size)

    def hands_over(self, space: Space) -> bool:
        """Whether any lane can have been handed accesses of another workgroup."""
        return bool(self._acquired) and (space, Reach.DEVICE) in self._releases

    def _handed(self, earlier: Array, lanes: Array, space: Space, reach: Reach) -> Array:
        """What was published before the lanes' turns, and the atomics at which others had theirs by then."""
        times, others, turns = earlier >> TIME_SHIFT, earlier & INVOCATION, self._acquired[reach][lanes]
        places = self._places.take(others - self.first, mode="clip")
        handed: Array = np.isin(times, self._asking_times) & (_turns(times, places) < turns)
        if releases := self._releases.get((space, reach)):
            handed |= times <= np.minimum(releases.before(others, turns), turns >> TIME_SHIFT)
        return handed

    def _size(self, reach: Reach) -> int:
        return (1, self.batch.subgroup_size, self.batch.stride, self.batch.stride)[reach]

    def _spread(self, reduction: Callable[..., Array], values: Array, reach: Reach) -> Array:
        """For each lane, the reduction over its subgroup or workgroup."""
        size = self._size(reach)
        return np.repeat(reduction(values.reshape(-1, size), axis=1), size)


def _turns(times: Array | int, places: Array) -> Array:
    """In the order of all atomics: by time, and then by a lane's place among those that run one together."""
    return np.asarray((times << TIME_SHIFT) + places)

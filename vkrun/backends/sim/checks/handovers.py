"""Accesses that one invocation hands to another: a memory barrier and an atomic, then the other's atomic.

Which cell the atomics are on is not followed. That may miss a race, but a chain of handovers always counts.
"""

import numpy as np

from vkrun.ir.plan import Array


class Releases:
    """For each invocation from `first` on, the time up to which it has published its accesses."""

    def __init__(self, first: int) -> None:
        self._first = first
        self._latest, self._turns, self._previous = np.zeros((3, 1), np.int64)

    def publish(self, invocations: Array, times: Array, turns: Array) -> None:
        """The invocations ascend. `turns` are the places of the atomics in the order of all atomics."""
        at = invocations - self._first
        if at[-1] + 1 >= len(self._latest):
            self._latest, self._turns, self._previous = (
                np.pad(table, (0, at[-1] + 1)) for table in (self._latest, self._turns, self._previous)
            )
        fresh = times > self._latest[at]
        at = at[fresh]
        self._previous[at] = self._latest[at]
        self._latest[at], self._turns[at] = times[fresh], turns[fresh]

    def before(self, invocations: Array, turns: Array) -> Array:
        """What they had published by those turns."""
        at = np.clip(invocations - self._first, -1, len(self._latest) - 1)  # the last entry stays empty
        return np.asarray(np.where(self._turns[at] < turns, self._latest[at], self._previous[at]))

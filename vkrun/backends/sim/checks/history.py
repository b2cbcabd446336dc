"""Who last touched each cell of one memory."""

import numpy as np

from vkrun.backends.sim.checks.event import Use
from vkrun.backends.sim.checks.ordering import INVOCATION, Ordering
from vkrun.backends.sim.memory import Memory
from vkrun.ir.plan import Array

_MOST_WAITING_CELLS = 1 << 21
_ACCESS_CELLS = 1024  # what entering an access costs, however small it is


class History:
    """A cell is as wide as the narrowest access so far, and keeps the stamp of its last write.

    Of the accesses that may happen together, such as reads, it keeps those of the lowest and the highest
    invocation. If any of them is in another subgroup or workgroup than a writer, one of these two is.
    """

    def __init__(self, memory: Memory, ordering: Ordering, itemsize: int) -> None:
        self._memory, self._ordering, self._cell_size = memory, ordering, itemsize
        self._tables: dict[Use, list[Array]] = {}
        self.uses: set[Use] = set()  # that may yet be part of a race
        # Most reads never meet a write, so they enter the tables only when one comes.
        self._waiting: dict[Use, list[tuple[Array, int, Array]]] = {use: [] for use in Use}
        self._waiting_cells = 0

    def narrow_to(self, itemsize: int) -> None:
        if itemsize < self._cell_size:
            for tables in self._tables.values():
                tables[:] = [np.repeat(table, self._cell_size // itemsize) for table in tables]
            self._cell_size = itemsize

    def split(self, cells: Array, itemsize: int) -> Array:
        """From scalars to cells, with an axis in front for the parts of each."""
        parts = itemsize // self._cell_size
        return cells[None] if parts == 1 else np.add.outer(np.arange(parts), cells * parts)

    def tables(self, use: Use) -> list[Array]:
        if use not in self._tables:
            count = self._memory.bytes.size // self._cell_size
            self._tables[use] = [np.zeros(count, np.int64) for _ in range(1 if use is Use.WRITE else 2)]
        while self._waiting[use]:
            self._enter(self._tables[use], *self._waiting[use].pop(0))
        return self._tables[use]

    def remember(self, use: Use, cells: Array, itemsize: int, stamps: Array) -> None:
        self.uses.add(use)
        self._waiting[use].append((cells, itemsize, stamps))
        self._waiting_cells += cells.size + _ACCESS_CELLS
        if self._waiting_cells > _MOST_WAITING_CELLS:
            for each in self.uses:
                self.tables(each)
            self._waiting_cells = 0

    def settle(self) -> None:
        """All accesses so far come before all later ones."""
        self.uses.clear()
        self._waiting_cells = 0
        for waiting in self._waiting.values():
            waiting.clear()

    def _enter(self, tables: list[Array], cells: Array, itemsize: int, stamps: Array) -> None:
        lowest, highest = tables
        cells, stamps = (
            self.split(cells, itemsize).reshape(-1, len(stamps)).T,
            stamps[:, None],
        )  # lane by lane
        invocations = stamps & INVOCATION
        lanes = invocations - self._ordering.first
        for table, beats, order in ((lowest, np.less, -1), (highest, np.greater, 1)):
            kept = table[cells]
            wins = beats(invocations, kept & INVOCATION) | (kept == 0)
            if not wins.all() and lanes.flat[0] >= 0:  # the barriers of an earlier batch no longer matter
                wins |= ~self._ordering.unordered(kept, lanes, self._memory.space)
            table[cells[wins][::order]] = np.broadcast_to(stamps, cells.shape)[wins][::order]

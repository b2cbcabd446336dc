"""Which reads of shared memory cannot race, because nothing writes the variable between the same barriers.

A *phase* is the code that can run after one barrier, or from the start, before the next barrier.
In a tiled kernel, nearly all reads lie in phases that write nothing, and need no stamps.
"""

import operator
from collections import defaultdict
from dataclasses import dataclass
from functools import reduce

from vkrun.backends.sim.jit.builder import Block
from vkrun.backends.sim.runtime.access import UNRIVALLED
from vkrun.backends.sim.translate.values import ANY_MEMORY


@dataclass(frozen=True)
class _Read:
    block: Block
    line: int
    variable: int
    access: int


class Phases:
    """A variable is its id, or ANY_MEMORY if others may lie on it."""

    def __init__(self) -> None:
        self._starts: list[Block] = []
        self._reads: list[_Read] = []
        self._writes: list[tuple[Block, int]] = []

    def begin(self, block: Block) -> None:
        """It follows a barrier that orders shared memory."""
        self._starts.append(block)

    def note_read(self, block: Block, variable: int, access: int) -> None:
        """The last line of the block is its call."""
        self._reads.append(_Read(block, len(block.lines) - 1, variable, access))

    def note_write(self, block: Block, variable: int) -> None:
        self._writes.append((block, variable))

    def excuse_reads(self, entry: Block) -> None:
        phases = self._of_blocks(entry) if self._reads else defaultdict(int)
        writing: dict[int, int] = defaultdict(int)  # by variable
        for block, variable in self._writes:
            writing[variable] |= phases[block]
        anywhere = reduce(operator.or_, writing.values(), 0)
        for read in self._reads:
            rivals = anywhere if read.variable == ANY_MEMORY else writing[read.variable] | writing[ANY_MEMORY]
            if not phases[read.block] & rivals:
                call, _, faults = read.block.lines[read.line].rpartition(f" {read.access},")
                read.block.lines[read.line] = f"{call} {read.access | UNRIVALLED},{faults}"

    def _of_blocks(self, entry: Block) -> dict[Block, int]:
        """For each block, a bit for each phase that it lies in."""
        starts = {block: 1 << number for number, block in enumerate([entry, *self._starts])}
        phases, waiting = defaultdict(int, starts), list(starts)
        while waiting:
            block = waiting.pop()
            for following in block.successors:
                if following not in starts and phases[block] & ~phases[following]:
                    phases[following] |= phases[block]
                    waiting.append(following)
        return phases

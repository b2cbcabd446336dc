"""Loops that never end, and the end of the budget."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from vkrun.backends.sim.checks.exits import Deciders, deciders_of
from vkrun.backends.sim.code import Instruction, Unmodelled
from vkrun.backends.sim.flow import Block
from vkrun.backends.sim.machine import Machine
from vkrun.backends.sim.values import Pointer, Value, data_of, scalars_in
from vkrun.backends.sim.variables import Cell, cells_in
from vkrun.ir.findings import Severity

_INTERVAL = 128  # passes, between two looks at a loop's state
_MOST_PASSES = 1 << 18  # and one more for each byte of the Plan's tensors


class Stopped(Exception):
    """The run cannot go on."""


class Endless(Stopped):
    pass


class OutOfBudget(Stopped):
    def __init__(self, header: Block, passes: int) -> None:
        super().__init__(
            f"the sanitizer's time ran out in pass {passes:,} of this loop, so nothing after it was checked. "
            "If the loop is meant to be that long, use a smaller case or --sanitize always"
        )
        self.site = _merge(header).site


@dataclass
class _Progress:
    passes: int = 0
    lanes: int = 0  # at the last look
    state: list[Value] = field(default_factory=list)


class Loops:
    def __init__(self, machine: Machine, phis: Mapping[int, Cell]) -> None:
        self._machine, self._phis = machine, phis
        self._progress: dict[Block, _Progress] = {}
        self._most_passes = _MOST_PASSES + sum(memory.size for memory in machine.slots.memories.values())

    def begin_pass(self, blocks: list[Block], position: int, again: bool) -> None:
        header, machine = blocks[position], self._machine
        if not again:
            self._progress[header] = _Progress()
        progress = self._progress[header]
        progress.passes += 1
        machine.loop_passes += machine.active.flags
        if progress.passes % 8 == 1 and machine.budget.exhausted:
            longest = max(self._progress, key=lambda block: self._progress[block].passes)
            raise OutOfBudget(longest, self._progress[longest].passes)
        if progress.passes % _INTERVAL:
            return
        if progress.passes > self._most_passes:
            self._stop(header, f"has made {progress.passes:,} passes of this loop, with no end in sight")
        deciders = deciders_of(machine.code, tuple(blocks[position : header.span.stop]))
        if not deciders.known:
            return
        state = self._state(deciders)
        if progress.lanes == machine.active.count and self._same(progress.state, state):
            if not all(map(self._reads_an_input, deciders.reads)):
                raise Unmodelled(_merge(header), "where it waits for another invocation to write")
            self._stop(header, "never leaves this loop: nothing that decides its end changes")
        progress.lanes, progress.state = machine.active.count, state

    def _state(self, deciders: Deciders) -> list[Value]:
        values, active = self._machine.values, self._machine.active
        places = [self._phis.get(each) or values[each] for each in deciders.variables]
        held = (
            *(cell.load(active) for cell in cells_in(places)),
            *(values[read.result] for read in deciders.reads),
        )
        return [data_of(scalar) for scalar in scalars_in(held)]

    def _same(self, before: list[Value], now: list[Value]) -> bool:
        lanes = self._machine.active
        return len(before) == len(now) and all(
            a is b or (isinstance(a, np.ndarray | np.generic) and not lanes.where(a != b))
            for a, b in zip(before, now, strict=True)
        )

    def _reads_an_input(self, read: Instruction) -> bool:
        source = self._machine.values[read.operands[0]]
        return type(source) is Pointer and source.memory is not None and source.memory.constant

    def _stop(self, header: Block, what: str) -> None:
        machine = self._machine
        sentence = f"{machine.batch.name(machine.active.first)} {what}"
        machine.checks.report.add("undefined", Severity.ERROR, (_merge(header).site,), sentence)
        raise Endless("a loop does not end")


def _merge(header: Block) -> Instruction:
    return header.merge or header.terminator

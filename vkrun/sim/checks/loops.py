"""Loops that never end, and the end of the budget."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from vkrun.core.findings import Severity
from vkrun.sim.code import Code, Instruction, Site
from vkrun.sim.flow import Block
from vkrun.sim.lanes import Mask
from vkrun.sim.layout import Storage
from vkrun.sim.values import Value, data_of, scalars_in
from vkrun.sim.variables import Cell, cells_in

if TYPE_CHECKING:
    from vkrun.sim.machine import Machine

_FIRST_SUSPICION = 128  # passes; the state is compared again at each doubling
_MOST_PASSES = 1 << 18  # and one more for each byte of the Plan's tensors
_CONSTANT_STORAGE = (Storage.PUSH_CONSTANT, Storage.INPUT, Storage.UNIFORM)


class Stopped(Exception):
    """The run cannot go on."""


class Endless(Stopped):
    pass


class OutOfBudget(Stopped):
    def __init__(self, site: Site, passes: int) -> None:
        super().__init__(
            f"the sanitizer ran out of time in pass {passes:,} of this loop, before any workgroup ended, so "
            "nothing after it was checked. Use a smaller case, or --sanitize always"
        )
        self.site = site


@dataclass
class _Progress:
    passes: int = 0
    mask: Mask | None = None
    state: list[Value] | None = None


class Loops:
    def __init__(self, machine: "Machine", phis: Mapping[int, Cell]) -> None:
        self._machine, self._phis = machine, phis
        self._progress: dict[Block, _Progress] = {}
        self._most_passes = _MOST_PASSES + sum(memory.size for memory in machine.slots.memories.values())

    def begin_pass(self, blocks: list[Block], position: int, again: bool) -> None:
        header, machine = blocks[position], self._machine
        if not again:
            self._progress[header] = _Progress()
        progress = self._progress[header]
        progress.passes = passes = progress.passes + 1
        if passes & 7 == 1 and machine.budget.exhausted:
            busiest = max(self._progress, key=lambda block: self._progress[block].passes)
            raise OutOfBudget(_site(busiest), self._progress[busiest].passes)
        if passes < _FIRST_SUSPICION:
            return
        if passes > self._most_passes:
            self._stop(header, f"has made {passes:,} passes of this loop, which shows no sign of ending")
        deciders = (
            _deciders(machine.code, tuple(blocks[position : header.span.stop])) if passes & 127 == 0 else None
        )
        if deciders is not None:
            state = self._state(deciders)
            if progress.mask and progress.mask <= machine.active and self._same(progress.state, state):
                self._stop(
                    header, "never leaves this loop: all that decides its end is as it was 128 passes ago"
                )
            progress.mask, progress.state = machine.active, state

    def _state(self, deciders: frozenset[int]) -> list[Value]:
        machine = self._machine
        places = [
            self._phis[each] if each in self._phis else machine.values[each] for each in sorted(deciders)
        ]
        loaded = [cell.load(machine.active) for cell in cells_in(places)]
        return [data_of(scalar) for value in loaded for scalar in scalars_in(value)]

    def _same(self, before: list[Value] | None, now: list[Value]) -> bool:
        lanes = self._machine.active
        pairs = zip(before or [], now, strict=True)
        return all(
            a is b or (isinstance(a, np.ndarray | np.generic) and not lanes.where(a != b)) for a, b in pairs
        )

    def _stop(self, header: Block, what: str) -> None:
        machine = self._machine
        sentence = f"{machine.batch.name(machine.active.first)} {what}"
        machine.checks.report.add("undefined", Severity.ERROR, (_site(header),), sentence.__str__)
        raise Endless("a loop does not end")


def _site(header: Block) -> Site:
    return (header.merge or header.terminator).site


@lru_cache(256)
def _deciders(code: Code, loop: tuple[Block, ...]) -> frozenset[int] | None:
    """The variables and phis on which leaving a loop depends; None if it may depend on anything else."""
    labels, start = {block.label for block in loop}, loop[0].span.start
    homes = {each: at for at, block in enumerate(loop, start) for each in block.instructions}
    deciders, seen, waiting = set[int](), set[int](), list[int]()

    def depend_on_reaching(position: int) -> None:
        """On the branches around that block, and on those that jump out from before it."""
        for at, block in enumerate(loop[: position - start + 1], start):
            jumps = any(
                not set(loop[inner - start].targets)
                <= {each.label for each in loop[at - start : block.span.stop - start + 1]}
                for inner in block.span
            )
            if len(block.targets) > 1 and (position in block.span or jumps or not block.span):
                waiting.append(block.terminator.operands[0])

    for at, block in enumerate(loop, start):
        if not block.targets or not labels.issuperset(block.targets):
            depend_on_reaching(at)
    while waiting:
        result = waiting.pop()
        instruction = code.definitions.get(result)
        if result in seen or instruction not in homes or _always_true(code, instruction):
            continue
        seen.add(result)
        waiting += instruction.operands
        if instruction.name == "OpPhi":
            if homes[instruction] == start:
                deciders.add(result)
            for at, block in enumerate(loop, start):
                if block.label in instruction.operands[1::2]:
                    depend_on_reaching(at)
        elif instruction.name.startswith(
            ("OpAtomic", "OpImage", "OpGroup", "OpFunctionCall", "OpCooperative")
        ):
            return None
        elif instruction.name == "OpLoad":
            variable = code.definitions[code.root(instruction.operands[0])]
            storage = code.definitions[variable.type_id].operands[0]
            if storage in _CONSTANT_STORAGE:
                continue
            if variable.name == "OpLoad" or storage not in (Storage.FUNCTION, Storage.PRIVATE):
                return None
            deciders.add(variable.result)
            for other, at in homes.items():
                pointers = {code.root(each) for each in other.operands if each in code.definitions}
                if other.name == "OpStore" and variable.result in pointers:
                    waiting += other.operands
                    depend_on_reaching(at)
                elif other.name == "OpFunctionCall" and (
                    variable.result in pointers or storage == Storage.PRIVATE
                ):
                    return None
    return frozenset(deciders)


def _always_true(code: Code, instruction: Instruction) -> bool:
    return instruction.name == "OpUGreaterThanEqual" and code.literal(instruction.operands[1]) == 0

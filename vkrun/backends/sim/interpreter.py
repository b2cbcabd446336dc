"""Control flow. The earliest block that any lane waits at runs next, for all the lanes that wait there."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial

from vkrun.backends.sim.checks.loops import Loops, Stopped
from vkrun.backends.sim.code import Instruction, Unmodelled, modelling
from vkrun.backends.sim.flow import Block, ordered_blocks, switch_cases
from vkrun.backends.sim.instructions import HANDLERS
from vkrun.backends.sim.lanes import Mask
from vkrun.backends.sim.machine import Machine, Step
from vkrun.backends.sim.relaxed import narrowing
from vkrun.backends.sim.values import Scalar, Suspect, Value
from vkrun.backends.sim.variables import Cell
from vkrun.ir.findings import Severity

Departures = Iterable[tuple[int, Mask]]  # each target's label, with the lanes that go there


@dataclass(eq=False)
class Compiled:
    steps: dict[Step, Instruction]
    leave: Callable[[Mask], Departures]
    phis: dict[int, list[tuple[Cell, int]]]  # by target: what each of its phis takes from this block
    runs: int = 0  # by all invocations together


@dataclass(eq=False)
class Routine:
    """A function, whose blocks are compiled when a lane first reaches them."""

    blocks: list[Block]
    positions: dict[int, int]  # by label
    compiled: dict[int, Compiled] = field(default_factory=dict)  # by position
    returned: Cell = field(default_factory=Cell)


class Interpreter:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self.routines: dict[int, Routine] = {}
        self._phis: dict[int, Cell] = defaultdict(Cell)
        self._outliving: dict[int, Cell] = defaultdict(Cell)  # the results that outlive their loop
        self._loops = Loops(machine, self._phis)

    def run_batch(self) -> None:
        for cell in (*self._phis.values(), *self._outliving.values()):
            cell.mask = None
        self._call(self._machine.code.entry)

    def routine(self, function: int) -> Routine:
        if function not in self.routines:
            code = self._machine.code
            blocks = ordered_blocks(code, code.functions[function])
            self.routines[function] = Routine(blocks, {block.label: at for at, block in enumerate(blocks)})
        return self.routines[function]

    def _call(self, function: int, *arguments: Value) -> Value:
        machine, routine = self._machine, self.routine(function)
        for parameter, argument in zip(machine.code.functions[function].parameters, arguments, strict=True):
            machine.values[parameter] = argument
        callers, routine.returned.mask = machine.active, None
        waiting, previous, executed = {0: callers}, -1, 0
        while waiting:
            position = min(waiting)
            active = machine.active = waiting.pop(position)
            block = routine.compiled.get(position) or self.compile(routine, position)
            if routine.blocks[position].heads_loop:
                machine.budget.charge_instructions(executed, machine.batch.width)
                executed = 0
                self._loops.begin_pass(routine.blocks, position, again=previous >= position)
            try:
                for step in block.steps:
                    step()
            except Exception:  # entering a context for each step would be slow
                with modelling(block.steps[step]):
                    raise
            block.runs += active.count
            previous, executed = position, executed + len(block.steps) + 2
            for label, lanes in block.leave(active):
                if lanes.count:
                    for cell, value in block.phis[label]:
                        cell.store(machine.values[value], lanes)
                    target = routine.positions[label]
                    waiting[target] = waiting[target] | lanes if target in waiting else lanes
        machine.budget.charge_instructions(executed, machine.batch.width)
        machine.active = callers
        return routine.returned.load(callers)

    def compile(self, routine: Routine, position: int) -> Compiled:
        block, steps = routine.blocks[position], {}
        for result in block.recalls:
            steps[self._recall(self._outliving[result], result)] = block.terminator
        for instruction in block.instructions:
            steps[self._step(instruction)] = instruction
            if self._machine.liberties.relaxed and self._machine.code.is_relaxed(instruction):
                steps[narrowing(self._machine, instruction)] = instruction
            if instruction.result in block.keeps:
                steps[partial(self._keep, self._outliving[instruction.result], instruction.result)] = (
                    instruction
                )
        phis = {
            label: [
                (self._phis[each.result], each.operands[2 * each.operands[1::2].index(block.label)])
                for each in routine.blocks[routine.positions[label]].instructions
                if each.name == "OpPhi"
            ]
            for label in block.targets
        }
        compiled = routine.compiled[position] = Compiled(steps, self._terminator(routine, block), phis)
        return compiled

    def _step(self, instruction: Instruction) -> Step:
        if instruction.name == "OpPhi":
            return self._recall(self._phis[instruction.result], instruction.result)
        if instruction.name == "OpFunctionCall":
            function, *arguments = instruction.operands
            return self._machine.assign(instruction, partial(self._call, function), arguments)
        return compile_instruction(self._machine, instruction)

    def _keep(self, cell: Cell, result: int) -> None:
        cell.store(self._machine.values[result], self._machine.active)

    def _recall(self, cell: Cell, result: int) -> Step:
        machine = self._machine

        def recall() -> None:
            machine.values[result] = cell.load(machine.active)

        return recall

    def _terminator(self, routine: Routine, block: Block) -> Callable[[Mask], Departures]:
        machine, terminator, targets = self._machine, block.terminator, block.targets

        def decider(active: Mask) -> Scalar:
            value = machine.values[terminator.operands[0]]
            if type(value) is not Suspect:
                return value
            machine.checks.doubts.use(value, active, terminator.site, "decides a branch")
            return value.data

        def branch(active: Mask) -> Departures:
            taking = active.where(decider(active))
            if taking is active or not taking.count:
                return ((targets[taking is not active], active),)
            return (targets[0], taking), (targets[1], active - taking)

        def switch(active: Mask) -> Departures:
            selector = decider(active)
            bits = selector.view(f"u{selector.itemsize}")
            for literal, label in cases:
                if lanes := active.where(bits == literal % (1 << 8 * bits.itemsize)):
                    yield label, lanes
                    active -= lanes
            yield targets[0], active

        def give_back(active: Mask) -> Departures:
            for value in terminator.operands:
                routine.returned.store(machine.values[value], active)
            return ()

        def unreachable(active: Mask) -> Departures:
            sentence = f"{machine.batch.name(active.first)} reaches code that is declared unreachable"
            machine.checks.report.add("undefined", Severity.ERROR, (terminator.site,), sentence)
            raise Stopped(sentence)

        cases = switch_cases(machine.code, terminator) if terminator.name == "OpSwitch" else []
        ways: dict[str, Callable[[Mask], Departures]] = {
            "OpBranch": lambda active: ((targets[0], active),),
            "OpBranchConditional": branch,
            "OpSwitch": switch,
            "OpReturn": give_back,
            "OpReturnValue": give_back,
            "OpUnreachable": unreachable,
        }
        if terminator.name not in ways:
            raise Unmodelled(terminator)
        return ways[terminator.name]


def compile_instruction(machine: Machine, instruction: Instruction) -> Step:
    if instruction.name not in HANDLERS:
        raise Unmodelled(instruction)
    with modelling(instruction):
        return HANDLERS[instruction.name](machine, instruction)

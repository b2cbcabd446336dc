"""The state on which instructions work: the results, the lanes that are active, and the checks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from vkrun.backends.sim.budget import Budget
from vkrun.backends.sim.checks import Checks
from vkrun.backends.sim.code import Code, Instruction
from vkrun.backends.sim.lanes import Batch, Mask
from vkrun.backends.sim.layout import Type, Types
from vkrun.backends.sim.memory import Slots
from vkrun.backends.sim.values import Choice, Value, blend, data_of
from vkrun.ir.plan import Limits

Step = Callable[[], None]
Handler = Callable[["Machine", Instruction], Step]  # makes the step that executes an instruction


@dataclass(frozen=True)
class Liberties:
    """What a device is free to do, and the simulator does only when it is asked to."""

    backwards: bool = False  # run workgroups, and give lanes their turns at an atomic, from last to first
    relaxed: bool = False  # compute `mediump` values in 16 bits


@dataclass(frozen=True)
class Run:
    """What the dispatches of one execution of a Plan share."""

    limits: Limits
    slots: Slots
    checks: Checks
    budget: Budget
    liberties: Liberties


class Machine:
    """For one dispatch."""

    def __init__(self, code: Code, batch: Batch, run: Run) -> None:
        self.code = code
        self.limits, self.slots, self.checks, self.budget = run.limits, run.slots, run.checks, run.budget
        self.liberties = run.liberties
        self.turn_order = slice(None, None, -1 if run.liberties.backwards else 1)
        self.batch, self.active = batch, batch.everyone
        self.loop_passes = np.zeros(batch.width, np.int64)  # of each lane
        self.values: list[Value] = [None] * code.id_bound
        self.types = Types(code, self.integer, batch.subgroup_size)
        self.pointees: dict[int, Type] = {}  # of access chains, which know a matrix's layout

    def integer(self, constant: int) -> int:
        return int(data_of(self.values[constant]))

    def type_of(self, result: int) -> Type:
        return self.types[self.code.definitions[result].type_id]

    def pointee(self, pointer: int) -> Type:
        pointee: Type = self.pointees.get(pointer) or self.type_of(pointer).element
        return pointee

    def assign(
        self, instruction: Instruction, function: Callable[..., Value], operands: Sequence[int] | None = None
    ) -> Step:
        """The step that sets an instruction's result to a function of its operands' values."""
        values, result = self.values, instruction.result
        operands = instruction.operands if operands is None else operands
        if len(operands) == 2:
            first, second = operands

            def step() -> None:
                values[result] = function(values[first], values[second])
        else:

            def step() -> None:
                values[result] = function(*[values[operand] for operand in operands])

        return step

    def for_each(self, choice: Value, action: Callable[[Any], Value]) -> Value:
        """Act on each option of a Choice in the lanes that chose it, and blend what comes of that."""
        if type(choice) is not Choice:
            return action(choice)
        active, results = self.active, list[tuple[Mask, Value]]()
        for lanes, option in choice.options:
            self.active = lanes & active
            if self.active:
                results.append((self.active, action(option)))
        self.active = active
        self.budget.charge_instructions(8 * len(results), self.batch.width)
        return reduce(lambda rest, each: blend(each[0], each[1], rest), results[1:], results[0][1])

"""An elementwise program: a nested list such as [mul, a, [sigmoid, a]], checked and laid out as steps."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

import numpy as np

from vkrun.ir.attributes import Attributes, is_list, one_of, refuse
from vkrun.ir.dtypes import TYPES, type_of
from vkrun.ir.errors import ProblemError, either
from vkrun.ir.plan import Spec
from vkrun.ir.problem import Problem, check_type
from vkrun.ir.shown import shown
from vkrun.ops.axes import broadcast, check_ranks, required
from vkrun.ops.elementwise.steps import ALL, STEPS
from vkrun.ops.family import Signature

INPUTS = tuple("abcdef")
MOST_NUMBERS, MOST_STEPS = 8, 16
FIRST_RESULT = len(INPUTS) + MOST_NUMBERS  # the registers hold the inputs, the numbers, and then the results


class _Choice(Signature):
    def own_type(self, name: str, first_type: str) -> str | None:
        return "bool" if name == "condition" else None


SIGNATURES = {
    "elementwise": Signature(ALL, INPUTS[:1], ("program",), INPUTS[1:]),
    **{
        name: Signature(step.types, ("x",), tuple(step.parameters))
        for name, step in STEPS.items()
        if step.operands == 1
    },
    "cast": Signature(ALL, ("x",), ("to",)),
    "where": _Choice(ALL, ("a", "b", "condition")),
}


@dataclass(frozen=True)
class Instruction:
    step: str
    operands: tuple[int, ...]  # registers
    operand_type: str
    result_type: str


@dataclass(frozen=True)
class Elementwise(Problem):
    program: Any  # nested tuples, in which a, b, c, ... stand for the inputs in the order of the signature
    numbers: tuple[tuple[float, str], ...]  # each with the type that it takes
    instructions: tuple[Instruction, ...]  # the last gives y

    @property
    def places(self) -> list[str]:
        """The input in each of the first registers."""
        return [name for name in SIGNATURES[self.op].all_inputs if name in self.inputs]


def make_elementwise(
    op: str, inputs: Mapping[str, Spec], attributes: Attributes, any_types: bool
) -> Elementwise:
    check_ranks(inputs)
    signature = SIGNATURES[op]
    for name, spec in inputs.items():
        allowed = ("bool",) if name == "condition" else signature.types
        wider = ("float64",) if any_types and "float32" in allowed else ()
        check_type(f"{name} of {op}", spec.dtype, allowed + wider, ("inputs", name))
    shape = broadcast({name: spec.shape for name, spec in inputs.items()})
    names = [name for name in signature.all_inputs if name in inputs]
    letters = names if op == "elementwise" else INPUTS
    key = signature.attributes[0] if signature.attributes else None
    layout = _Layout(key, {letter: inputs[name].dtype for letter, name in zip(letters, names, strict=False)})
    program = _program_of(op, attributes)
    if not is_list(program):  # an input by itself
        program = ("cast", program, layout.input_types[one_of("program", program, letters)])
    _, dtype = layout.add(program, depth=1)
    return Elementwise(
        op,
        inputs,
        {"y": Spec(shape, dtype)},
        _frozen(program),
        tuple(layout.numbers),
        tuple(layout.instructions),
    )


def _program_of(op: str, attributes: Attributes) -> object:
    if op == "elementwise":
        return required("program", attributes.get("program"))
    if op == "where":
        return op, "c", "a", "b"
    if op == "cast":
        required("to", attributes.get("to"))
        return op, "a", attributes.dtype("to", ALL, "of cast")
    for name in STEPS[op].parameters:
        if not isinstance(value := attributes.get(name, 0), Real):
            raise refuse(name, f"{name} of {op} must be a number, not {shown(value)}")
    return op, "a", *map(attributes.get, STEPS[op].parameters)


def _frozen(program: object) -> object:
    return tuple(map(_frozen, program)) if is_list(program) else program


@dataclass
class _Layout:
    """Gives each distinct number and step a register."""

    key: str | None  # the attribute that an error points to
    input_types: Mapping[str, str]
    numbers: list[tuple[float, str]] = field(default_factory=list)
    instructions: list[Instruction] = field(default_factory=list)

    def add(self, node: object, depth: int) -> tuple[int, str]:
        """The register and the type of an input or a step."""
        if isinstance(node, str) and node in self.input_types:
            return list(self.input_types).index(node), self.input_types[node]
        if not is_list(node) or not len(node):
            raise self._error(
                f"{shown(node)} is no input, number or step; the inputs are {list(self.input_types)}"
            )
        if depth > MOST_STEPS:
            raise self._error(f"a program has at most {MOST_STEPS} steps")
        name = one_of("program", node[0], tuple(STEPS))
        instruction = self._instruction(name, node[1:], depth)
        if instruction not in self.instructions:
            self.instructions.append(instruction)
        if len(self.instructions) > MOST_STEPS:
            raise self._error(f"a program has at most {MOST_STEPS} steps")
        return FIRST_RESULT + self.instructions.index(instruction), instruction.result_type

    def _instruction(self, name: str, operands: Sequence[object], depth: int) -> Instruction:
        step = STEPS[name]
        least = step.operands + (name == "cast")
        if not least <= len(operands) <= least + len(step.parameters):
            more = f", and then {', '.join(step.parameters)}" if step.parameters else ""
            raise self._error(f"{name} takes {least} operands{more}, but has {len(operands)}")
        if name == "cast":
            target = Attributes({"program": operands[1]}).dtype("program", ALL, "casts to a type that")
            registers, dtype = self._alike(name, operands[:1], depth)
            return Instruction(name, registers, dtype, target)
        if name == "where":
            condition, condition_type = self._alike(name, operands[:1], depth)
            if condition_type != "bool":
                raise self._error(f"the condition of where must be bool, not {condition_type}")
            registers, dtype = self._alike(name, operands[1:], depth)
            return Instruction(name, condition + registers, dtype, dtype)
        registers, dtype = self._alike(
            name, [*operands, *[None] * (least + len(step.parameters) - len(operands))], depth
        )
        return Instruction(name, registers, dtype, "bool" if step.gives_bool else dtype)

    def _alike(self, name: str, operands: Sequence[object], depth: int) -> tuple[tuple[int, ...], str]:
        """Operands of one type, which the numbers among them take. Floats of several types are float32."""
        step = STEPS[name]
        defaults = dict(enumerate(step.parameters.items(), step.operands))
        placed = {
            place: self.add(node, depth + 1)
            for place, node in enumerate(operands)
            if not (isinstance(node, Real | np.bool_) or (node is None and place in defaults))
        }
        types = {dtype for _, dtype in placed.values()} or {_type_of_numbers(operands)}
        if len(types) > 1 and not all(TYPES[dtype].is_float for dtype in types):
            raise self._error(f"the operands of {name} must have one type, not {' and '.join(sorted(types))}")
        dtype = types.pop() if len(types) == 1 else "float64" if "float64" in types else "float32"
        if dtype.replace("float64", "float32") not in step.types:
            raise self._error(f"{name} takes {either(step.types)}, not {dtype}")
        registers = (
            placed[place][0]
            if place in placed
            else self._number(name, _default(*defaults[place], dtype) if node is None else node, dtype)
            for place, node in enumerate(operands)
        )
        return tuple(registers), dtype

    def _number(self, name: str, value: Any, dtype: str) -> int:
        row = type_of(dtype)
        row = row.summed_in if row.is_float else row
        low, high = row.range
        if row.is_float and not high < abs(value) < math.inf:
            number = float(np.dtype(row.name).type(value)), row.name
        elif not row.is_float and low <= value <= high and value == int(value):
            number = int(value), row.name
        else:
            raise self._error(f"the number {shown(value)} in {name} does not fit {row.name}")
        known = list(map(repr, self.numbers))  # which tells the two zeros apart, and finds a NaN
        if repr(number) not in known:
            self.numbers.append(number)
        if len(self.numbers) > MOST_NUMBERS:
            raise self._error(f"a program has at most {MOST_NUMBERS} different numbers")
        return len(INPUTS) + [*known, repr(number)].index(repr(number))

    def _error(self, message: str) -> ProblemError:
        return refuse(self.key, message) if self.key else ProblemError(message, ("inputs",))


def _type_of_numbers(numbers: Sequence[object]) -> str:
    if all(isinstance(number, bool | np.bool_) for number in numbers):
        return "bool"
    return "int32" if all(isinstance(number, Integral) for number in numbers) else "float32"


def _default(parameter: str, value: float | None, dtype: str) -> float:
    if value is not None:
        return value
    low, high = (-math.inf, math.inf) if type_of(dtype).is_float else type_of(dtype).range
    return low if parameter == "min" else high

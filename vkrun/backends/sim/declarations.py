"""A module's types and constants, as one dispatch specializes them."""

from dataclasses import replace

import numpy as np

from vkrun.backends.sim.code import OPCODE_NAMES, Instruction, modelling
from vkrun.backends.sim.interpreter import compile_instruction
from vkrun.backends.sim.machine import Machine
from vkrun.backends.sim.values import Value
from vkrun.spirv.binary import Decoration

_LITERALS = ("OpConstant", "OpConstantTrue", "OpConstantFalse", "OpConstantNull")


def declare(machine: Machine, constants: dict[int, bytes]) -> list[Instruction]:
    """Returns the global variables, which are not yet given any memory."""
    for instruction in machine.code.declarations:
        with modelling(instruction):
            _declare(machine, instruction, constants)
    return [each for each in machine.code.declarations if each.name == "OpVariable"]


def _declare(machine: Machine, instruction: Instruction, constants: dict[int, bytes]) -> None:
    name = instruction.name.replace("OpSpec", "Op")
    if name.startswith("OpType"):
        machine.types.declare(instruction)
    elif name in _LITERALS:
        number = machine.code.binary.decorations[instruction.result].get(Decoration.SPEC_ID, -1)
        machine.values[instruction.result] = _literal(machine, instruction, constants.get(number))
    elif name == "OpConstantOp":
        opcode, operands = instruction.operands[0], instruction.operands[1:]
        compile_instruction(machine, replace(instruction, name=OPCODE_NAMES[opcode], operands=operands))()
    elif name != "OpVariable":
        name = name.replace("OpConstantComposite", "OpCompositeConstruct")
        compile_instruction(machine, replace(instruction, name=name))()


def _literal(machine: Machine, instruction: Instruction, given: bytes | None) -> Value:
    declared = machine.types[instruction.type_id]
    if instruction.name == "OpConstantNull":
        return declared.zero
    if not instruction.operands:
        return np.bool_(instruction.name.endswith("True") if given is None else any(given))
    bits = np.array(instruction.operands, np.uint32).tobytes() if given is None else given
    return np.frombuffer(bits, declared.dtype, 1)[0]

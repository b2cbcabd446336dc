"""Building composites, taking them apart, and selecting."""

import operator
from functools import reduce

import numpy as np

from vkrun.backends.sim.checks.undefined import mark_undefined
from vkrun.backends.sim.code import Instruction
from vkrun.backends.sim.layout import Form
from vkrun.backends.sim.machine import Handler, Machine, Step
from vkrun.backends.sim.values import Scalar, Suspect, Value, blend, data_of, each_scalar, inherit, scalars_in

_NO_COMPONENT = 0xFFFFFFFF


def _construct(machine: Machine, instruction: Instruction) -> Step:
    built = machine.types[instruction.type_id]
    if built.fragment or "Replicate" in instruction.name:
        return machine.assign(instruction, lambda value: (value,) * len(built.parts))
    if built.form is Form.SEQUENCE and built.element.form is Form.SCALAR:  # vectors join into a longer one
        return machine.assign(instruction, lambda *parts: tuple(scalars_in(parts)))
    return machine.assign(instruction, lambda *parts: parts)


def _extract(machine: Machine, instruction: Instruction) -> Step:
    whole, *path = instruction.operands
    return machine.assign(instruction, lambda value: reduce(operator.getitem, path, value), [whole])


def _inserted(part: Value, whole: Value, path: tuple[int, ...]) -> Value:
    if not path:
        return part
    return (*whole[: path[0]], _inserted(part, whole[path[0]], path[1:]), *whole[path[0] + 1 :])


def _insert(machine: Machine, instruction: Instruction) -> Step:
    operands, path = instruction.operands[:2], instruction.operands[2:]
    return machine.assign(instruction, lambda part, whole: _inserted(part, whole, path), operands)


def _unset(machine: Machine, instruction: Instruction, zero: Scalar) -> Suspect:
    return machine.checks.uninitialized.in_variable(zero, instruction.site, "a value")


def _undefined(machine: Machine, instruction: Instruction) -> Step:
    """What an optimizer leaves of a variable that was never set."""
    zero = machine.types[instruction.type_id].zero
    value = each_scalar(
        lambda each: _unset(machine, instruction, each) if hasattr(each, "dtype") else each, zero
    )
    return machine.assign(instruction, lambda: value)


def _shuffle(machine: Machine, instruction: Instruction) -> Step:
    picks = instruction.operands[2:]
    zero = machine.types[instruction.type_id].element.zero
    unset = _unset(machine, instruction, zero) if _NO_COMPONENT in picks else None

    def shuffle(a: Value, b: Value) -> Value:
        both = a + b
        return tuple(unset if pick == _NO_COMPONENT else both[pick] for pick in picks)

    return machine.assign(instruction, shuffle, instruction.operands[:2])


def select(machine: Machine, condition: Scalar, chosen: Value, other: Value) -> Value:
    """The value that is dropped takes its doubt with it."""
    flags = data_of(condition)
    if flags.ndim == 0:
        result = chosen if flags else other
    elif isinstance(chosen, np.ndarray | np.generic) and type(other) is not Suspect:
        result = np.where(flags, chosen, other)
    else:
        result = blend(machine.batch.where(flags), chosen, other)
    return inherit(result, [condition])


def _select(machine: Machine, instruction: Instruction) -> Step:
    def apply(condition: Value, chosen: Value, other: Value) -> Value:
        if type(condition) is tuple:
            return tuple(map(apply, condition, chosen, other))
        return select(machine, condition, chosen, other)

    return machine.assign(instruction, apply)


def _by_index(machine: Machine, instruction: Instruction) -> Step:
    """A component of a vector is read, or replaced."""

    def apply(vector: Value, *rest: Scalar) -> Value:
        *replacement, index = rest
        number = data_of(index)
        if replacement:
            result = tuple(
                select(machine, number == n, replacement[0], part) for n, part in enumerate(vector)
            )
        else:
            result = reduce(
                lambda kept, n: select(machine, number == n, vector[n], kept), range(len(vector)), vector[0]
            )
        outside = machine.active.where((number < 0) | (number >= len(vector)))
        action = f"takes component {{0}} of a vector of {len(vector)}"
        result = mark_undefined(machine.checks.doubts, instruction.site, outside, result, action, [number])
        return inherit(result, [index])

    return machine.assign(instruction, apply)


def _copy(machine: Machine, instruction: Instruction) -> Step:
    return machine.assign(instruction, lambda value: value, instruction.operands[:1])


TABLE: dict[str, Handler] = {
    **dict.fromkeys(("OpCompositeConstruct", "OpCompositeConstructReplicateEXT"), _construct),
    "OpCompositeExtract": _extract,
    "OpCompositeInsert": _insert,
    "OpVectorShuffle": _shuffle,
    **dict.fromkeys(("OpVectorExtractDynamic", "OpVectorInsertDynamic"), _by_index),
    "OpSelect": _select,
    "OpUndef": _undefined,
    **dict.fromkeys(("OpCopyObject", "OpCopyLogical", "OpExpectKHR"), _copy),
    "OpAssumeTrueKHR": lambda machine, instruction: lambda: None,
}

"""From a NumPy function to an instruction on scalars, vectors and matrices, which passes doubt on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from vkrun.backends.sim.checks.undefined import mark_undefined
from vkrun.backends.sim.code import Instruction
from vkrun.backends.sim.machine import Handler, Machine, Step
from vkrun.backends.sim.values import (
    Scalar,
    Suspect,
    Value,
    as_suspect,
    bits_type,
    data_of,
    doubted,
    each_scalar,
    first_origin,
    inherit,
    move_bits,
    scalars_in,
)

Function = Callable[..., Scalar]


@dataclass(frozen=True)
class Operation:
    function: Function
    # Integer operands all take the first one's width, and this sign; for "either", the first one's.
    reads: Literal["int", "uint", "either"] | None = None
    # Where the result is undefined, and what the invocation then does, as "divides {0} by zero".
    undefined: tuple[Function, str] | None = None
    # Doubt spoils the whole result, but for so many first operands whose bits are only moved,
    moves: int = 0
    # or unless this gives the result's doubt, from the bits and the doubt of each operand in turn.
    doubt: Function | None = None

    def __call__(self, machine: Machine, instruction: Instruction) -> Step:
        dtypes = [machine.type_of(operand).dtype for operand in instruction.operands]
        result_type = machine.types[instruction.type_id]
        apply = self.on_scalars(machine, instruction, dtypes, result_type.dtype)
        return machine.assign(instruction, across(apply) if result_type.is_composite else apply)

    def on_scalars(
        self, machine: Machine, instruction: Instruction, dtypes: Sequence[np.dtype], result_dtype: np.dtype
    ) -> Function:
        common = (
            dtypes[0] if self.reads in (None, "either") else np.dtype(f"{self.reads}{8 * dtypes[0].itemsize}")
        )
        casts = self.reads is not None and any(dtype != common for dtype in dtypes)
        function, undefined = self.function, self.undefined

        def cast(operands: Sequence[Scalar]) -> Sequence[Scalar]:
            return [operand.astype(common) for operand in operands] if casts else operands

        def compute(*operands: Scalar) -> Scalar:
            result = function(*cast(operands)) if casts else function(*operands)
            return result if result.dtype is result_dtype else result.astype(result_dtype)

        def apply(*operands: Scalar) -> Scalar:
            if Suspect in map(type, operands):
                result = self._with_doubt(compute, operands)
                operands = tuple(map(data_of, operands))
            else:
                result = compute(*operands)
            if undefined is not None:
                read = cast(operands)
                if lanes := machine.active.where(undefined[0](*read)):
                    return mark_undefined(
                        machine.checks.doubts, instruction.site, lanes, result, undefined[1], read
                    )
            return result

        def apply_to_two(a: Scalar, b: Scalar) -> Scalar:  # most instructions go this short way
            return apply(a, b) if type(a) is Suspect or type(b) is Suspect else function(a, b)

        if len(dtypes) == 2 and not casts and undefined is None:
            sample = function(*(dtype.type(1) for dtype in dtypes))
            return apply_to_two if sample.dtype == result_dtype else apply
        return apply

    def _with_doubt(self, compute: Function, operands: Sequence[Scalar]) -> Scalar:
        if self.doubt is None:
            moved, rest = operands[: self.moves], operands[self.moves :]
            return inherit(move_bits(lambda *first: compute(*first, *map(data_of, rest)), *moved), rest)
        suspects = [as_suspect(operand) for operand in operands]
        result = compute(*(each.data for each in suspects))
        bits = bits_type(result.dtype)
        doubt = self.doubt(*(part for each in suspects for part in (each.data.astype(bits), each.doubt)))
        return doubted(result, doubt, first_origin(suspects))


def across(function: Function) -> Function:
    """For composites. A scalar among the operands goes with every component."""

    def apply(*operands: Value) -> Value:
        first = operands[0]
        rows = zip(*[each if type(each) is tuple else (each,) * len(first) for each in operands], strict=True)
        inner = apply if type(first[0]) is tuple else function
        return tuple([inner(*row) for row in rows])

    return apply


def mixing(function: Function) -> Handler:
    """An instruction in which every part of the result may depend on every part of the operands."""

    def apply(*operands: Value) -> Value:
        return inherit(function(*each_scalar(data_of, operands)), scalars_in(operands))

    return lambda machine, instruction: machine.assign(instruction, apply)


def in_two_parts(*operations: Operation) -> Handler:
    """An instruction that gives a struct, as of a sum and its carry."""

    def handler(machine: Machine, instruction: Instruction) -> Step:
        members = machine.code.definitions[instruction.type_id].operands
        first, second = (
            operation(machine, replace(instruction, type_id=member))
            for operation, member in zip(operations, members, strict=True)
        )
        values, result = machine.values, instruction.result

        def step() -> None:
            first()
            kept = values[result]
            second()
            values[result] = kept, values[result]

        return step

    return handler

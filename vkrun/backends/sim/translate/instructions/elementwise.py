"""From a function of numbers to an instruction on scalars, vectors and matrices, which passes poison on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from vkrun.backends.sim.jit.builder import Value
from vkrun.backends.sim.translate.context import Context, Handler
from vkrun.backends.sim.translate.types import Number
from vkrun.backends.sim.translate.values import (
    Result,
    Scalar,
    across,
    each_scalar,
    inherit,
    mask_of,
    move_bits,
    partly,
    scalars_in,
)
from vkrun.spirv.code import Instruction

Function = Callable[..., Value]


@dataclass(frozen=True)
class Operation:
    """The function gets floats that it can compute with. Its result is rounded or resized to the type."""

    function: Function
    # Where the result is undefined, and what the invocation then does, as "divides {0} by zero".
    undefined: tuple[Function, str] | None = None
    signed: bool = False
    # Poison spoils the whole result, but for so many first operands whose bits are only moved,
    moves: int = 0
    # or unless this gives the mask of the result from the operands.
    masking: Callable[..., Value | None] | None = None

    def __call__(self, t: Context, instruction: Instruction) -> Result:
        numbers = [t.type_of(operand).number for operand in instruction.operands]
        apply = partial(self.apply, t, numbers, t.types[instruction.type_id].number)
        return across(apply, *t.operands(instruction))

    def apply(self, t: Context, numbers: Sequence[Number], result: Number, *operands: Scalar) -> Scalar:
        pairs = zip(operands, numbers, strict=True)
        data = [t.decoded(each.data, number) if number.is_real else each.data for each, number in pairs]

        def compute(*first: Value) -> Value:
            value = self.function(*first, *data[len(first) :])
            return t.encoded(value, result) if result.is_real else value.resize(result.held_as, self.signed)

        scalar: Scalar
        if not any(each.origin for each in operands):
            scalar = Scalar(compute())
        elif self.masking and (mask := self.masking(*operands)):
            scalar = partly(compute(), mask, operands)
        else:
            scalar = inherit(move_bits(compute, *operands[: self.moves]), operands[self.moves :])
        if self.undefined:
            scalar = t.undefined(scalar, self.undefined[0](*data), self.undefined[1], data, self.signed)
        return scalar


def by_bits(function: Function) -> Callable[..., Value]:
    """A masking from a function of the bits and the mask of each operand in turn."""
    return lambda *operands: function(*(part for each in operands for part in (each.data, mask_of(each))))


def combine(
    t: Context, function: Callable[..., Result], numbers: Sequence[Number], *operands: Result
) -> Result:
    """Of floats, where every part of the result may depend on every part of the operands.

    `numbers` has the type of each operand, and then that of the result.
    """
    pairs = zip(operands, numbers, strict=False)
    data = [
        each_scalar(partial(lambda number, part: t.decoded(part.data, number), n), each) for each, n in pairs
    ]
    result = each_scalar(lambda real: Scalar(t.encoded(real, numbers[-1])), function(*data))
    return inherit(result, scalars_in(operands))


def mixing(function: Callable[..., Result]) -> Handler:
    def handler(t: Context, instruction: Instruction) -> Result:
        numbers = [t.type_of(each).number for each in (*instruction.operands, instruction.result)]
        return combine(t, function, numbers, *t.operands(instruction))

    return handler


def in_two_parts(*operations: Operation) -> Handler:
    """An instruction that gives a struct, as of a sum and its carry."""

    def handler(t: Context, instruction: Instruction) -> Result:
        members = zip(operations, t.code.definitions[instruction.type_id].operands, strict=True)
        return tuple(operation(t, replace(instruction, type_id=member)) for operation, member in members)

    return handler

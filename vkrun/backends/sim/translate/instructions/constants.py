"""Constants, as one pipeline specializes them, and values that nothing defines."""

from dataclasses import replace

from vkrun.backends.sim.jit.builder import LONG, POINTER, REALS, Value
from vkrun.backends.sim.sites import Unmodelled
from vkrun.backends.sim.translate.context import Context, Handler
from vkrun.backends.sim.translate.interface import NeedsTracking
from vkrun.backends.sim.translate.types import Form, Number, Type
from vkrun.backends.sim.translate.values import ANY_MEMORY, Pointer, Result, Scalar, poisoned
from vkrun.spirv.binary import Decoration
from vkrun.spirv.code import OPCODE_NAMES, Instruction

MOST_LEAVES = 1 << 16  # of a value


def from_bits(t: Context, number: Number, bits: int) -> Scalar:
    if number.held_as not in REALS:
        return Scalar(t.builder.constant(number.held_as, bits))
    pattern = t.builder.constant(f"i{number.width}", bits)
    return Scalar(Value(t.builder, number.held_as, f"bitcast ({pattern} to {number.held_as})"))


def zero_of(t: Context, leaf: Type) -> Result:
    """A null pointer leads to an empty memory, and a null handle to an empty image."""
    if leaf.form is Form.SCALAR and leaf.number.held_as != POINTER:
        return from_bits(t, leaf.number, 0)
    with t.builder.at(t.prologue):
        if leaf.form is Form.SCALAR:
            return Scalar(t.builder.pointer(t.fixed("launch", "no_texture")))
        nowhere = t.builder.load(LONG, t.fixed("launch", "slots"))
    return Pointer(nowhere, t.long(0), t.long(0), t.types[leaf.pointee] if leaf.pointee else leaf, ANY_MEMORY)


def check_size(t: Context, held: Type) -> None:
    if held.leaf_count > MOST_LEAVES:
        raise Unmodelled(t.instruction, f"of a value with {held.leaf_count:,} numbers")


def _null(t: Context, instruction: Instruction) -> Result:
    declared = t.types[instruction.type_id]
    check_size(t, declared)
    return declared.assemble(zero_of(t, leaf) for _, leaf in declared.leaves)


def _undefined(t: Context, instruction: Instruction) -> Result:
    """What an optimizer leaves of a variable that was never set."""
    return unset(t, _null(t, instruction))


def unset(t: Context, result: Result) -> Result:
    if not t.tracks:
        raise NeedsTracking
    return poisoned(result, t.unset_origin("a value"))


def _literal(t: Context, instruction: Instruction) -> Scalar:
    given = dict(t.pipeline.constants).get(t.decorations[instruction.result].get(Decoration.SPEC_ID, -1))
    if not instruction.operands:
        bits = int(instruction.name.endswith("True") if given is None else any(given))
    elif given is None:
        bits = sum(word << 32 * n for n, word in enumerate(instruction.operands))
    else:
        bits = int.from_bytes(given, "little")
    return from_bits(t, t.types[instruction.type_id].number, bits)


def _operation(t: Context, instruction: Instruction) -> Result:
    opcode, operands = instruction.operands[0], instruction.operands[1:]
    return t.translate(replace(instruction, name=OPCODE_NAMES[opcode], operands=operands))


def _composite(t: Context, instruction: Instruction) -> Result:
    name = instruction.name.replace("Spec", "").replace("ConstantComposite", "CompositeConstruct")
    return t.translate(replace(instruction, name=name))


TABLE: dict[str, Handler] = {
    **{f"Op{spec}Constant{kind}": _literal for spec in ("", "Spec") for kind in ("", "True", "False")},
    **{
        f"Op{spec}ConstantComposite{kind}": _composite
        for spec in ("", "Spec")
        for kind in ("", "ReplicateEXT")
    },
    "OpSpecConstantOp": _operation,
    "OpConstantNull": _null,
    "OpUndef": _undefined,
}

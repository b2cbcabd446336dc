"""Logic, shifts, bit fields and packing. These follow poison bit by bit."""

import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce

from vkrun.backends.sim.jit.builder import BOOL, FLOAT, INT, LONG, Value
from vkrun.backends.sim.translate.context import Context, Handler
from vkrun.backends.sim.translate.instructions.elementwise import Operation, by_bits
from vkrun.backends.sim.translate.types import Form, Number, integer, real
from vkrun.backends.sim.translate.values import (
    Pointer,
    Result,
    Scalar,
    components,
    inherit,
    move_bits,
    viewed,
)
from vkrun.spirv.code import Instruction

AND = Operation(operator.and_, masking=by_bits(lambda a, ma, b, mb: (ma & mb) | (ma & b) | (mb & a)))
OR = Operation(operator.or_, masking=by_bits(lambda a, ma, b, mb: (ma & mb) | (ma & ~b) | (mb & ~a)))
XOR = Operation(operator.xor, masking=by_bits(lambda a, ma, b, mb: ma | mb))
_NOT = Operation(operator.invert, masking=by_bits(lambda a, ma: ma))
_HALF = real(16)


def _shift(operation: str) -> Operation:
    def shift(a: Value, count: Value) -> Value:
        return a.apply(operation, count.resize(a.type) & a.width - 1)

    too_far = (lambda a, count: count.resize(LONG).compare("uge", a.width), "shifts {0} by {1} bits")
    return Operation(shift, too_far, signed=operation == "ashr", moves=1)


def _leaves_word(base: Value, *rest: Value) -> Value:
    offset, count = (each.resize(LONG) for each in rest[-2:])
    return offset.compare("ugt", base.width) | count.compare("ugt", base.width - offset)


def _extraction(operation: str) -> Operation:
    def extract(base: Value, offset: Value, count: Value) -> Value:
        rest, last = base.width - count.resize(base.type), base.width - 1
        field = (base << (rest - offset.resize(base.type) & last)).apply(operation, rest & last)
        return count.equals(0).choose(0, field)

    return Operation(extract, (_leaves_word, "extracts {2} bits at bit {1}"), moves=1)


def _insert(base: Value, field: Value, offset: Value, count: Value) -> Value:
    offset, last = offset.resize(base.type) & base.width - 1, base.width - 1
    ones = count.equals(0).choose(0, base.like(-1) >> (base.width - count.resize(base.type) & last))
    return base & ~(ones << offset) | (field & ones) << offset


def highest_bit(a: Value) -> Value:
    return a.width - 1 - a.intrinsic("ctlz", a.builder.constant(BOOL, 0))


def regroup(parts: Sequence[Scalar], number: Number) -> tuple[Scalar, ...]:
    """The same bits as scalars of another type, the lowest first."""
    old, new = parts[0].data.width, f"i{number.width}"

    def join(*pieces: Value) -> Value:
        return reduce(operator.or_, (piece.resize(new) << old * n for n, piece in enumerate(pieces)))

    def cut(shift: int, whole: Value) -> Value:
        return (whole >> shift).resize(new)

    if old < number.width:
        count = number.width // old
        parts = [move_bits(join, *parts[at : at + count]) for at in range(0, len(parts), count)]
    elif old > number.width:
        parts = [
            move_bits(partial(cut, shift), part) for part in parts for shift in range(0, old, number.width)
        ]
    return tuple(viewed(part, number.held_as) for part in parts)


def _bitcast(t: Context, instruction: Instruction) -> Result:
    target, value = t.types[instruction.type_id], t.value(instruction.operands[0])
    if target.form is Form.POINTER:
        held = t.types[target.pointee] if target.pointee else value.held
        return Pointer(value.memory, value.offset, value.faults, held, value.root, value.coherent)
    parts = regroup(components(value), target.number)
    return parts if target.is_composite else parts[0]


def _pack(encode: Callable[[Context, Value], Value], t: Context, instruction: Instruction) -> Scalar:
    parts = [inherit(Scalar(encode(t, each.data)), [each]) for each in t.value(instruction.operands[0])]
    return regroup(parts, integer(32))[0]


def _unpack(
    width: int, decode: Callable[[Context, Value], Value], t: Context, instruction: Instruction
) -> Result:
    parts = regroup(t.operands(instruction), integer(width))
    return tuple(inherit(Scalar(decode(t, each.data).resize(FLOAT)), [each]) for each in parts)


def _normalized(shape: str, width: int, signed: bool) -> dict[str, Handler]:
    scale = (1 << width - signed) - 1

    def encode(t: Context, value: Value) -> Value:
        clamped = value.intrinsic("maxnum", -float(signed)).intrinsic("minnum", 1)
        return (clamped * scale).intrinsic("rint").cast("fptosi", INT).resize(f"i{width}")

    def decode(t: Context, bits: Value) -> Value:
        return (bits.cast("sitofp" if signed else "uitofp", FLOAT) / scale).intrinsic("maxnum", -1)

    return {f"Pack{shape}": partial(_pack, encode), f"Unpack{shape}": partial(_unpack, width, decode)}


def _of_all_components(operation: Operation, t: Context, instruction: Instruction) -> Result:
    flag = integer(1)
    return reduce(partial(operation.apply, t, [flag, flag], flag), t.value(instruction.operands[0]))


TABLE: dict[str, Handler] = {
    **dict.fromkeys(("OpLogicalAnd", "OpBitwiseAnd"), AND),
    **dict.fromkeys(("OpLogicalOr", "OpBitwiseOr"), OR),
    **dict.fromkeys(("OpLogicalNotEqual", "OpBitwiseXor"), XOR),
    **dict.fromkeys(("OpLogicalNot", "OpNot"), _NOT),
    "OpLogicalEqual": Operation(Value.equals),
    "OpAll": partial(_of_all_components, AND),
    "OpAny": partial(_of_all_components, OR),
    "OpShiftLeftLogical": _shift("shl"),
    "OpShiftRightLogical": _shift("lshr"),
    "OpShiftRightArithmetic": _shift("ashr"),
    "OpBitFieldUExtract": _extraction("lshr"),
    "OpBitFieldSExtract": _extraction("ashr"),
    "OpBitFieldInsert": Operation(_insert, (_leaves_word, "inserts {3} bits at bit {2}"), moves=2),
    "OpBitReverse": Operation(lambda a: a.intrinsic("bitreverse"), moves=1),
    "OpBitCount": Operation(lambda a: a.intrinsic("ctpop")),
    "FindILsb": Operation(lambda a: highest_bit(a & -a), signed=True),
    "FindUMsb": Operation(highest_bit, signed=True),
    "FindSMsb": Operation(lambda a: highest_bit(a.compare("slt", 0).choose(~a, a)), signed=True),
    **dict.fromkeys(("OpBitcast", "PackDouble2x32", "UnpackDouble2x32"), _bitcast),
    **dict.fromkeys(("OpConvertPtrToU", "OpConvertUToPtr"), Operation(lambda a: a, moves=1)),
    # AMD and lavapipe round toward zero here.
    "PackHalf2x16": partial(_pack, lambda t, value: t.encoded(value, _HALF, not t.pipeline.packs_to_nearest)),
    "UnpackHalf2x16": partial(_unpack, 16, lambda t, bits: t.decoded(bits, _HALF)),
    **_normalized("Unorm4x8", 8, False),
    **_normalized("Snorm4x8", 8, True),
    **_normalized("Unorm2x16", 16, False),
    **_normalized("Snorm2x16", 16, True),
}

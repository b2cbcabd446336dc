"""Logic, shifts, bit fields and packing. These follow doubt bit by bit."""

import operator
from collections.abc import Sequence
from functools import partial, reduce

import numpy as np

from vkrun.backends.sim.code import Instruction
from vkrun.backends.sim.instructions.elementwise import Function, Operation
from vkrun.backends.sim.layout import ADDRESS, Form
from vkrun.backends.sim.machine import Handler, Machine, Step
from vkrun.backends.sim.values import (
    Pointer,
    Scalar,
    Suspect,
    Value,
    bits_type,
    components,
    data_of,
    inherit,
    move_bits,
)

_AND = Operation(operator.and_, "either", doubt=lambda a, da, b, db: (da & db) | (da & b) | (db & a))
_OR = Operation(operator.or_, "either", doubt=lambda a, da, b, db: (da & db) | (da & ~b) | (db & ~a))
_XOR = Operation(operator.xor, "either", doubt=lambda a, da, b, db: da | db)
_NOT = Operation(operator.invert, doubt=lambda a, da: da)
_TOO_FAR = (lambda a, count: (count < 0) | (count >= 8 * a.itemsize), "shifts {0} by {1} bits")


def _leaves_word(base: Scalar, *rest: Scalar) -> Scalar:
    offset, count = (each.astype(np.int64) for each in rest[-2:])
    return (offset < 0) | (count < 0) | (offset + count > 8 * base.itemsize)


def _extract(base: Scalar, offset: Scalar, count: Scalar) -> Scalar:
    width = 8 * base.itemsize
    return (base << width - offset - count >> width - count) * (count != 0)


def _insert(base: Scalar, field: Scalar, offset: Scalar, count: Scalar) -> Scalar:
    mask = (base.dtype.type(1) << count) - 1 << offset
    return base & ~mask | field << offset & mask


def _reverse(a: Scalar) -> Scalar:
    width = 8 * a.itemsize
    return reduce(operator.or_, ((a >> bit & 1) << width - 1 - bit for bit in range(width)))


def _highest(a: Scalar) -> Scalar:
    return np.frexp(a.astype(np.float64))[1] - 1


def regroup(parts: Sequence[Scalar], dtype: np.dtype) -> tuple[Scalar, ...]:
    """The same bits as scalars of another type, the lowest first."""
    source = data_of(parts[0]).dtype
    if source.itemsize == dtype.itemsize:
        return tuple(move_bits(lambda part: part.view(dtype), part) for part in parts)
    old, new = bits_type(source), bits_type(dtype)

    def join(*pieces: Scalar) -> Scalar:
        shifted = (piece.view(old).astype(new) << 8 * old.itemsize * n for n, piece in enumerate(pieces))
        return reduce(operator.or_, shifted).view(dtype)

    def cut(shift: int, whole: Scalar) -> Scalar:
        return (whole.view(old) >> shift).astype(new).view(dtype)

    if count := new.itemsize // old.itemsize:
        return tuple(move_bits(join, *parts[at : at + count]) for at in range(0, len(parts), count))
    shifts = range(0, 8 * old.itemsize, 8 * new.itemsize)
    return tuple(move_bits(partial(cut, shift), part) for part in parts for shift in shifts)


def _bitcast(machine: Machine, instruction: Instruction) -> Step:
    target = machine.types[instruction.type_id]

    def cast(value: Value) -> Value:
        if type(value) is Pointer and target.form is Form.POINTER:
            return value
        parts = regroup(components(value.offset if type(value) is Pointer else value), target.dtype)
        if target.form is not Form.POINTER:
            return parts if target.is_composite else parts[0]
        return address_from(machine, instruction, parts[0])

    return machine.assign(instruction, cast)


def address_from(machine: Machine, instruction: Instruction, number: Scalar) -> Pointer:
    if type(number) is not Suspect:
        return Pointer(None, number.astype(ADDRESS))
    machine.checks.doubts.use(number, machine.active, instruction.site, "makes an address")
    return Pointer(None, number.data.astype(ADDRESS), void=number.doubt != 0)


def _packing(encode: Function) -> Handler:
    def pack(vector: Value) -> Scalar:
        return regroup([inherit(encode(data_of(part)), [part]) for part in vector], np.dtype(np.uint32))[0]

    return lambda machine, instruction: machine.assign(instruction, pack)


def _unpacking(dtype: str, decode: Function) -> Handler:
    def unpack(word: Scalar) -> Value:
        parts = regroup([word], np.dtype(dtype))
        return tuple(inherit(decode(data_of(part).astype(np.float32)), [part]) for part in parts)

    return lambda machine, instruction: machine.assign(instruction, unpack)


def _pack_halves(machine: Machine, instruction: Instruction) -> Step:
    def encode(value: Scalar) -> Scalar:
        half = value.astype(np.float16)
        if machine.limits.packs_to_nearest:
            return half
        return half.view(np.uint16) - (abs(half) > abs(value))  # toward zero, as AMD and lavapipe do

    return _packing(encode)(machine, instruction)


def _normalized(shape: str, dtype: str, least: int, scale: int) -> dict[str, Handler]:
    return {
        f"Pack{shape}": _packing(lambda value: np.rint(np.clip(value, least, 1) * scale).astype(dtype)),
        f"Unpack{shape}": _unpacking(dtype, lambda value: np.maximum(value / scale, -1)),
    }


def _of_all_components(operation: Operation) -> Handler:
    def handler(machine: Machine, instruction: Instruction) -> Step:
        boolean = np.dtype(bool)
        combine = operation.on_scalars(machine, instruction, [boolean, boolean], boolean)
        return machine.assign(instruction, partial(reduce, combine))

    return handler


TABLE: dict[str, Handler] = {
    "OpLogicalAnd": _AND,
    "OpLogicalOr": _OR,
    "OpLogicalNot": _NOT,
    "OpLogicalEqual": Operation(operator.eq),
    "OpLogicalNotEqual": Operation(operator.ne),
    "OpAll": _of_all_components(_AND),
    "OpAny": _of_all_components(_OR),
    "OpBitwiseAnd": _AND,
    "OpBitwiseOr": _OR,
    "OpBitwiseXor": _XOR,
    "OpNot": _NOT,
    "OpShiftLeftLogical": Operation(operator.lshift, "uint", _TOO_FAR, moves=1),
    "OpShiftRightLogical": Operation(operator.rshift, "uint", _TOO_FAR, moves=1),
    "OpShiftRightArithmetic": Operation(operator.rshift, "int", _TOO_FAR, moves=1),
    "OpBitFieldUExtract": Operation(
        _extract, "uint", (_leaves_word, "extracts {2} bits at bit {1}"), moves=1
    ),
    "OpBitFieldSExtract": Operation(_extract, "int", (_leaves_word, "extracts {2} bits at bit {1}"), moves=1),
    "OpBitFieldInsert": Operation(_insert, "uint", (_leaves_word, "inserts {3} bits at bit {2}"), moves=2),
    "OpBitReverse": Operation(_reverse, "uint", moves=1),
    "OpBitCount": Operation(np.bitwise_count, "uint"),
    "FindILsb": Operation(lambda a: _highest(a & -a), "uint"),
    "FindUMsb": Operation(_highest, "uint"),
    "FindSMsb": Operation(lambda a: _highest(np.where(a < 0, ~a, a)), "int"),
    **dict.fromkeys(("OpBitcast", "OpConvertPtrToU", "PackDouble2x32", "UnpackDouble2x32"), _bitcast),
    "OpConvertUToPtr": lambda machine, each: machine.assign(each, partial(address_from, machine, each)),
    "PackHalf2x16": _pack_halves,
    "UnpackHalf2x16": _unpacking("float16", lambda value: value),
    **_normalized("Unorm4x8", "uint8", 0, 255),
    **_normalized("Snorm4x8", "int8", -1, 127),
    **_normalized("Unorm2x16", "uint16", 0, 65535),
    **_normalized("Snorm2x16", "int16", -1, 32767),
}

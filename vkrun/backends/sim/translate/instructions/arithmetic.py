"""Arithmetic, comparisons and conversions."""

import operator
from collections.abc import Callable
from functools import partial

from vkrun.backends.sim.jit.builder import DOUBLE, FLOAT, Value
from vkrun.backends.sim.translate.context import Context, Handler
from vkrun.backends.sim.translate.instructions.elementwise import Function, Operation, in_two_parts
from vkrun.backends.sim.translate.types import real
from vkrun.backends.sim.translate.values import Result, Scalar, each_scalar, inherit, mask_of
from vkrun.spirv.binary import Decoration
from vkrun.spirv.code import Instruction

_BY_ZERO = (lambda a, b: b.equals(0), "divides {0} by {1}")
_OF_NEGATIVE = (lambda a, b: a.compare("slt", 0) | b.compare("sle", 0), "takes {0} % {1}")
_MOD_ZERO = (lambda a, b: b.equals(0), "takes mod({0}, {1})")
_ORDERS = {"LessThan": "lt", "LessThanEqual": "le", "GreaterThan": "gt", "GreaterThanEqual": "ge"}
_TOWARD_ZERO = 1  # a rounding mode


def library(name: str) -> Function:
    """A function of the C library, on doubles."""
    return lambda *reals: reals[0].builder.call(name, DOUBLE, [each.resize(DOUBLE) for each in reals])


def _comparison(predicate: str) -> Operation:
    return Operation(lambda a, b: a.compare(predicate, b))


def _carried(a: Scalar, b: Scalar) -> Value | None:
    """Poison climbs to the higher bits of a sum or a product, never to the lower."""
    if not (a.mask or b.mask):
        return None
    mask = mask_of(a) | mask_of(b)
    return mask | -mask


def _overflows(a: Value, b: Value) -> Value:
    return b.equals(0) | (b.equals(-1) & a.equals(1 << a.width - 1))


def _dividing(operation: str, is_unsafe: Function) -> Function:
    return lambda a, b: a.apply(operation, is_unsafe(a, b).choose(1, b))


def _with_sign_of_divisor(remainder: Function) -> Function:
    def modulo(a: Value, b: Value) -> Value:
        rest, less = remainder(a, b), "olt" if a.type in (FLOAT, DOUBLE) else "slt"
        is_opposite = rest.differs(0) & (rest.compare(less, 0) ^ b.compare(less, 0))
        return is_opposite.choose(rest + b.resize(rest.type), rest)

    return modulo


def _high_half(signed: bool) -> Operation:
    def high(a: Value, b: Value) -> Value:
        wide = f"i{2 * a.width}"
        return a.resize(wide, signed) * b.resize(wide, signed) >> a.width

    return Operation(high)


def _sum(operation: Callable[[Value], Value]) -> Handler:
    """Toward zero, even a term that a double loses must pull the sum down."""

    def exact(a: Value, b: Value) -> Value:
        b = operation(b)
        total = a + b
        part = total - a
        lost = (a - (total - part)) + (b - part)
        return (lost * total).compare("olt", 0).choose(total * (1 - 2.0**-52), total)

    def handler(t: Context, instruction: Instruction) -> Result:
        usual = operator.add if instruction.name == "OpFAdd" else operator.sub
        return Operation(exact if t.rounds_to_zero(t.types[instruction.type_id].number) else usual)(
            t, instruction
        )

    return handler


def _to_integer(signed: bool, t: Context, instruction: Instruction) -> Result:
    number = t.types[instruction.type_id].number
    least = -(2.0 ** (number.width - 1)) if signed else 0.0

    def misfits(a: Value) -> Value:
        is_low = a.compare("ule", least - 1) if least - 1 != least else a.compare("ult", least)
        return is_low | a.compare("uge", least + 2.0**number.width)

    def convert(a: Value) -> Value:
        name = f"llvm.fpto{'s' if signed else 'u'}i.sat.{number.held_as}.f{a.width}"
        return a.builder.call(name, number.held_as, [a])

    phrase = f"converts {{0}} to {'' if signed else 'u'}int{number.width}"
    return Operation(convert, (lambda a: misfits(a.resize(DOUBLE)), phrase))(t, instruction)


def _to_real(cast: str, t: Context, instruction: Instruction) -> Result:
    number = t.types[instruction.type_id].number
    type_ = FLOAT if number.held_as == FLOAT and not t.rounds_to_zero(number) else DOUBLE
    return Operation(lambda a: a.cast(cast, type_))(t, instruction)


def _convert_real(t: Context, instruction: Instruction) -> Result:
    source, target = t.type_of(instruction.operands[0]).number, t.types[instruction.type_id].number
    mode = t.decorations[instruction.result].get(Decoration.ROUNDING_MODE)

    def convert(scalar: Scalar) -> Result:
        data = t.encoded(
            t.decoded(scalar.data, source), target, None if mode is None else mode == _TOWARD_ZERO
        )
        return inherit(Scalar(data), [scalar])

    return each_scalar(convert, t.value(instruction.operands[0]))


def _quantize(t: Context, instruction: Instruction) -> Result:
    def quantize(a: Value) -> Value:
        rounded = t.decoded(t.encoded(a, real(16), False), real(16))
        return abs(rounded).compare("olt", 2.0**-14).choose(rounded * 0.0, rounded)

    return Operation(quantize)(t, instruction)


ADD = Operation(operator.add, masking=_carried)
SUBTRACT = Operation(operator.sub, masking=_carried)
_MULTIPLY = Operation(operator.mul, masking=_carried)
_REMAINDER = _dividing("srem", _overflows)

TABLE: dict[str, Handler] = {
    "OpIAdd": ADD,
    "OpISub": SUBTRACT,
    "OpIMul": _MULTIPLY,
    "OpSNegate": Operation(operator.neg),
    "OpUDiv": Operation(_dividing("udiv", _BY_ZERO[0]), _BY_ZERO),
    "OpUMod": Operation(_dividing("urem", _BY_ZERO[0]), _BY_ZERO),
    "OpSDiv": Operation(_dividing("sdiv", _overflows), (_overflows, _BY_ZERO[1]), signed=True),
    "OpSRem": Operation(_REMAINDER, _OF_NEGATIVE, signed=True),
    "OpSMod": Operation(_with_sign_of_divisor(_REMAINDER), _OF_NEGATIVE, signed=True),
    "OpIAddCarry": in_two_parts(ADD, Operation(lambda a, b: (a + b).compare("ult", a))),
    "OpISubBorrow": in_two_parts(SUBTRACT, _comparison("ult")),
    "OpUMulExtended": in_two_parts(_MULTIPLY, _high_half(False)),
    "OpSMulExtended": in_two_parts(_MULTIPLY, _high_half(True)),
    "OpFAdd": _sum(lambda b: b),
    "OpFSub": _sum(operator.neg),
    **dict.fromkeys(("OpFMul", "OpVectorTimesScalar", "OpMatrixTimesScalar"), Operation(operator.mul)),
    "OpFDiv": Operation(operator.truediv),
    "OpFNegate": Operation(operator.neg),
    "OpFRem": Operation(library("fmod"), _MOD_ZERO),
    "OpFMod": Operation(_with_sign_of_divisor(library("fmod")), _MOD_ZERO),
    "OpIEqual": _comparison("eq"),
    "OpINotEqual": _comparison("ne"),
    **{
        f"Op{sign}{name}": _comparison(sign.lower() + order)
        for sign in "US"
        for name, order in _ORDERS.items()
    },
    **{
        f"OpF{kind}{name}": _comparison(kind[0].lower() + order)
        for kind in ("Ord", "Unord")
        for name, order in (_ORDERS | {"Equal": "eq", "NotEqual": "ne"}).items()
    },
    "OpIsNan": Operation(lambda a: a.compare("uno", a)),
    "OpIsInf": Operation(lambda a: abs(a).equals(float("inf"))),
    "OpUConvert": Operation(lambda a: a, moves=1),
    "OpSConvert": Operation(lambda a: a, signed=True, moves=1),
    "OpFConvert": _convert_real,
    "OpConvertUToF": partial(_to_real, "uitofp"),
    "OpConvertSToF": partial(_to_real, "sitofp"),
    "OpConvertFToU": partial(_to_integer, False),
    "OpConvertFToS": partial(_to_integer, True),
    "OpQuantizeToF16": _quantize,
}

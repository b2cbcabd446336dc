"""Arithmetic, comparisons and conversions."""

import operator

import numpy as np

from vkrun.backends.sim.code import Instruction
from vkrun.backends.sim.instructions.elementwise import Function, Operation, in_two_parts
from vkrun.backends.sim.machine import Handler, Machine, Step
from vkrun.backends.sim.values import Scalar

_BY_ZERO = (lambda a, b: b == 0, "divides {0} by {1}")
_OF_NEGATIVE = (lambda a, b: (a < 0) | (b <= 0), "takes {0} % {1}")
_ORDERS = {
    "LessThan": operator.lt,
    "LessThanEqual": operator.le,
    "GreaterThan": operator.gt,
    "GreaterThanEqual": operator.ge,
}


def _same(a: Scalar) -> Scalar:
    return a


def _carried(a: Scalar, a_doubt: Scalar, b: Scalar, b_doubt: Scalar) -> Scalar:
    """Doubt climbs to the higher bits of a sum or a product, never to the lower."""
    return (a_doubt | b_doubt) | -(a_doubt | b_doubt)


def _overflows(a: Scalar, b: Scalar) -> Scalar:
    return (b == 0) | ((b == -1) & (a == -(1 << 8 * a.itemsize - 1)))


def _unordered(comparison: Function) -> Function:
    return lambda a, b: comparison(a, b) | (a != a) | (b != b)


def _to_integer(sign: str) -> Handler:
    def handler(machine: Machine, instruction: Instruction) -> Step:
        width = 8 * machine.types[instruction.type_id].dtype.itemsize
        dtype, least = np.dtype(f"{sign}{width}"), -(2.0 ** (width - 1)) if sign == "int" else 0.0

        def misfits(a: Scalar) -> Scalar:
            whole = np.trunc(a.astype(np.float64))
            return ~((whole >= least) & (whole < least + 2.0**width))

        undefined = misfits, f"converts {{0}} to {dtype}"
        return Operation(lambda a: a.astype(np.float64).astype(dtype), undefined=undefined)(
            machine, instruction
        )

    return handler


def _high_half(a: Scalar, b: Scalar) -> Scalar:
    product = np.asarray(a).astype(object) * np.asarray(b).astype(object)
    return np.asarray(product >> 8 * a.itemsize, a.dtype)


_ADD = Operation(operator.add, "either", doubt=_carried)
_SUBTRACT = Operation(operator.sub, "either", doubt=_carried)
_MULTIPLY = Operation(operator.mul, "either", doubt=_carried)

TABLE: dict[str, Handler] = {
    "OpIAdd": _ADD,
    "OpISub": _SUBTRACT,
    "OpIMul": _MULTIPLY,
    "OpSNegate": Operation(operator.neg),
    "OpUDiv": Operation(operator.floordiv, "uint", _BY_ZERO),
    "OpUMod": Operation(lambda a, b: a - a // b * b, "uint", _BY_ZERO),
    "OpSDiv": Operation(lambda a, b: (a - np.fmod(a, b)) // b, "int", (_overflows, _BY_ZERO[1])),
    "OpSRem": Operation(np.fmod, "int", _OF_NEGATIVE),
    "OpSMod": Operation(operator.mod, "int", _OF_NEGATIVE),
    "OpIAddCarry": in_two_parts(_ADD, Operation(lambda a, b: a + b < a, "uint")),
    "OpISubBorrow": in_two_parts(_SUBTRACT, Operation(operator.lt, "uint")),
    "OpUMulExtended": in_two_parts(_MULTIPLY, Operation(_high_half, "uint")),
    "OpSMulExtended": in_two_parts(_MULTIPLY, Operation(_high_half, "int")),
    "OpFAdd": Operation(operator.add),
    "OpFSub": Operation(operator.sub),
    **dict.fromkeys(("OpFMul", "OpVectorTimesScalar", "OpMatrixTimesScalar"), Operation(operator.mul)),
    "OpFDiv": Operation(operator.truediv),
    "OpFNegate": Operation(operator.neg),
    # GLSL and Vulkan define these by a formula, which gives NaN for a divisor of zero.
    "OpFRem": Operation(np.fmod),
    "OpFMod": Operation(np.mod),
    "OpIEqual": Operation(operator.eq, "either"),
    "OpINotEqual": Operation(operator.ne, "either"),
    **{f"OpU{name}": Operation(order, "uint") for name, order in _ORDERS.items()},
    **{f"OpS{name}": Operation(order, "int") for name, order in _ORDERS.items()},
    **{f"OpFOrd{name}": Operation(order) for name, order in _ORDERS.items()},
    **{f"OpFUnord{name}": Operation(_unordered(order)) for name, order in _ORDERS.items()},
    "OpFOrdEqual": Operation(operator.eq),
    "OpFOrdNotEqual": Operation(lambda a, b: (a < b) | (a > b)),
    "OpFUnordEqual": Operation(_unordered(operator.eq)),
    "OpFUnordNotEqual": Operation(operator.ne),
    "OpIsNan": Operation(np.isnan),
    "OpIsInf": Operation(np.isinf),
    "OpUConvert": Operation(_same, "uint", moves=1),
    "OpSConvert": Operation(_same, "int", moves=1),
    "OpFConvert": Operation(_same),
    "OpConvertUToF": Operation(_same, "uint"),
    "OpConvertSToF": Operation(_same, "int"),
    "OpConvertFToU": _to_integer("uint"),
    "OpConvertFToS": _to_integer("int"),
    "OpQuantizeToF16": Operation(lambda a: a.astype(np.float16)),
}

"""The functions of GLSL.std.450 that work component by component."""

import math
from dataclasses import replace

import numpy as np

from vkrun.backends.sim.code import Instruction
from vkrun.backends.sim.instructions.elementwise import Operation, in_two_parts
from vkrun.backends.sim.instructions.pointers import storer
from vkrun.backends.sim.machine import Handler, Machine, Step
from vkrun.backends.sim.values import Scalar
from vkrun.ir.dtypes import type_of

_INVERTED = (lambda x, least, most: least > most, "clamps between {1} and {2}")


def _fused(a: Scalar, b: Scalar, c: Scalar) -> Scalar:
    return a.astype(np.float64) * b + c


def _clamp(x: Scalar, least: Scalar, most: Scalar) -> Scalar:
    return np.fmin(np.fmax(x, least), most)


def _smooth_step(start: Scalar, end: Scalar, x: Scalar) -> Scalar:
    t = np.clip((x - start) / (end - start), 0, 1)
    return t * t * (3 - 2 * t)


def _with_output(first: Operation, second: Operation) -> Handler:
    """The second part of the result goes through a pointer."""

    def handler(machine: Machine, instruction: Instruction) -> Step:
        value, pointer = instruction.operands
        own = replace(instruction, operands=(value,))
        held = machine.code.definitions[machine.code.definitions[pointer].type_id].operands[1]
        other, store = second(machine, replace(own, type_id=held)), storer(machine, instruction, pointer)
        result = first(machine, own)

        def step() -> None:
            other()
            store(machine.values[own.result])
            result()

        return step

    return handler


_MODF = Operation(lambda x: np.modf(x)[0]), Operation(np.trunc)
_FREXP = Operation(lambda x: np.frexp(x)[0]), Operation(lambda x: np.frexp(x)[1])

TABLE: dict[str, Handler] = {
    **dict.fromkeys(("Round", "RoundEven"), Operation(np.rint)),
    "Trunc": Operation(np.trunc),
    "Floor": Operation(np.floor),
    "Ceil": Operation(np.ceil),
    "Fract": Operation(lambda x: x - np.floor(x)),
    "FAbs": Operation(abs),
    "SAbs": Operation(abs, "int"),
    "FSign": Operation(np.sign),
    "SSign": Operation(np.sign, "int"),
    "Radians": Operation(lambda x: x * (math.pi / 180)),
    "Degrees": Operation(lambda x: x * (180 / math.pi)),
    "Sin": Operation(np.sin),
    "Cos": Operation(np.cos),
    "Tan": Operation(np.tan),
    "Asin": Operation(np.arcsin, undefined=(lambda x: abs(x) > 1, "takes asin({0})")),
    "Acos": Operation(np.arccos, undefined=(lambda x: abs(x) > 1, "takes acos({0})")),
    "Atan": Operation(np.arctan),
    "Atan2": Operation(np.arctan2, undefined=(lambda y, x: (y == 0) & (x == 0), "takes atan({0}, {1})")),
    "Sinh": Operation(np.sinh),
    "Cosh": Operation(np.cosh),
    "Tanh": Operation(np.tanh),
    "Asinh": Operation(np.arcsinh),
    "Acosh": Operation(np.arccosh, undefined=(lambda x: x < 1, "takes acosh({0})")),
    "Atanh": Operation(np.arctanh, undefined=(lambda x: abs(x) >= 1, "takes atanh({0})")),
    "Pow": Operation(
        np.power, undefined=(lambda x, y: (x < 0) | ((x == 0) & (y <= 0)), "takes pow({0}, {1})")
    ),
    "Exp": Operation(np.exp),
    "Exp2": Operation(np.exp2),
    "Log": Operation(np.log, undefined=(lambda x: x <= 0, "takes log({0})")),
    "Log2": Operation(np.log2, undefined=(lambda x: x <= 0, "takes log2({0})")),
    "Sqrt": Operation(np.sqrt, undefined=(lambda x: x < 0, "takes sqrt({0})")),
    "InverseSqrt": Operation(
        lambda x: 1 / np.sqrt(x), undefined=(lambda x: x <= 0, "takes inversesqrt({0})")
    ),
    **dict.fromkeys(("FMin", "NMin"), Operation(np.fmin)),
    **dict.fromkeys(("FMax", "NMax"), Operation(np.fmax)),
    **dict.fromkeys(("FClamp", "NClamp"), Operation(_clamp, undefined=_INVERTED)),
    "UMin": Operation(np.minimum, "uint"),
    "SMin": Operation(np.minimum, "int"),
    "UMax": Operation(np.maximum, "uint"),
    "SMax": Operation(np.maximum, "int"),
    "UClamp": Operation(_clamp, "uint", _INVERTED),
    "SClamp": Operation(_clamp, "int", _INVERTED),
    "FMix": Operation(lambda x, y, share: x * (1 - share) + y * share),
    "Step": Operation(lambda edge, x: ~(x < edge)),
    "SmoothStep": Operation(
        _smooth_step, undefined=(lambda a, b, x: a >= b, "takes smoothstep({0}, {1}, {2})")
    ),
    **dict.fromkeys(("Fma", "OpFmaKHR"), Operation(_fused)),
    "Ldexp": Operation(
        lambda x, exponent: np.ldexp(x, exponent.astype(np.int32)),
        undefined=(lambda x, exponent: exponent > type_of(x.dtype).exponents[1], "takes ldexp({0}, {1})"),
    ),
    "ModfStruct": in_two_parts(*_MODF),
    "FrexpStruct": in_two_parts(*_FREXP),
    "Modf": _with_output(*_MODF),
    "Frexp": _with_output(*_FREXP),
}

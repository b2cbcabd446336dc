"""The functions of GLSL.std.450 that work component by component."""

import math
from dataclasses import replace

from vkrun.backends.sim.jit.builder import DOUBLE, INT, LONG, Value
from vkrun.backends.sim.runtime.floats import EXPONENT_SHIFT
from vkrun.backends.sim.translate.context import Context, Handler
from vkrun.backends.sim.translate.instructions.arithmetic import library
from vkrun.backends.sim.translate.instructions.elementwise import Function, Operation, in_two_parts
from vkrun.backends.sim.translate.instructions.pointers import store
from vkrun.backends.sim.translate.values import Result
from vkrun.spirv.code import Instruction

_FARTHEST_EXPONENT = 4000  # past which any double overflows or vanishes


def _intrinsic(name: str) -> Operation:
    return Operation(lambda first, *others: first.intrinsic(name, *others))


def _partial_function(name: str, is_outside: Function) -> Operation:
    return Operation(library(name), (is_outside, f"takes {name}({{0}})"))


def extreme(predicate: str) -> Function:
    """The smaller or the larger of two. Of a float and NaN, it is the float."""

    def choose(a: Value, b: Value) -> Value:
        wins = b.compare(predicate, a)
        return (wins | a.compare("uno", a) if predicate[0] == "o" else wins).choose(b, a)

    return choose


def _clamp(kind: str, also_undefined: Function | None = None) -> Operation:
    def is_undefined(x: Value, least: Value, most: Value) -> Value:
        is_inverted = least.compare(f"{kind}gt", most)
        return is_inverted | also_undefined(x, least, most) if also_undefined else is_inverted

    def clamp(x: Value, least: Value, most: Value) -> Value:
        return extreme(f"{kind}lt")(extreme(f"{kind}gt")(x, least), most)

    return Operation(clamp, (is_undefined, "clamps {0} between {1} and {2}"), signed=kind == "s")


def _one_is_nan(a: Value, b: Value) -> Value:
    return a.compare("uno", a) ^ b.compare("uno", b)


def _sign(x: Value, kind: str) -> Value:
    return x.compare(f"{kind}gt", 0).choose(x.like(1), x.compare(f"{kind}lt", 0).choose(-1, x))


def _smooth_step(start: Value, end: Value, x: Value) -> Value:
    share = ((x - start) / (end - start)).intrinsic("maxnum", 0).intrinsic("minnum", 1)
    return share * share * (3 - share * 2)


def _ldexp(t: Context, instruction: Instruction) -> Result:
    form = t.types[instruction.type_id].number.form
    largest = 1 << (form >> EXPONENT_SHIFT & 15 or 11) - 1

    def scale(x: Value, exponent: Value) -> Value:
        exponent = exponent.resize(LONG, signed=True).intrinsic("smax", -_FARTHEST_EXPONENT)
        exponent = exponent.intrinsic("smin", _FARTHEST_EXPONENT).resize(INT)
        return x.builder.call("ldexp", DOUBLE, [x.resize(DOUBLE), exponent])

    too_large = (
        lambda x, exponent: exponent.resize(LONG, True).compare("sgt", largest),
        "takes ldexp({0}, {1})",
    )
    return Operation(scale, too_large, signed=True)(t, instruction)


def _frexp(x: Value) -> tuple[Value, Value]:
    place = x.builder.reserve(4)
    return x.builder.call("frexp", DOUBLE, [x.resize(DOUBLE), place]), x.builder.load(INT, place)


def _fraction(x: Value) -> Value:
    return abs(x).equals(math.inf).choose(0, x - x.intrinsic("trunc")).intrinsic("copysign", x)


def _with_output(first: Operation, second: Operation) -> Handler:
    """The second part of the result goes through a pointer."""

    def handler(t: Context, instruction: Instruction) -> Result:
        value, pointer = instruction.operands
        own, held = replace(instruction, operands=(value,)), t.type_of(pointer).pointee
        store(t, pointer, t.types[held], second(t, replace(own, type_id=held)))
        return first(t, own)

    return handler


_MODF = Operation(_fraction), _intrinsic("trunc")
_FREXP = Operation(lambda x: _frexp(x)[0]), Operation(lambda x: _frexp(x)[1], signed=True)
_TOTAL = ("Sin", "Cos", "Tan", "Atan", "Sinh", "Cosh", "Tanh", "Asinh", "Exp", "Exp2")

TABLE: dict[str, Handler] = {
    **dict.fromkeys(("Round", "RoundEven"), _intrinsic("rint")),
    **{name: _intrinsic(name.lower()) for name in ("Trunc", "Floor", "Ceil")},
    "Fract": Operation(lambda x: x - x.intrinsic("floor")),
    **dict.fromkeys(("FAbs", "SAbs"), Operation(abs)),
    "FSign": Operation(lambda x: _sign(x, "o")),
    "SSign": Operation(lambda x: _sign(x, "s")),
    "Radians": Operation(lambda x: x * (math.pi / 180)),
    "Degrees": Operation(lambda x: x * (180 / math.pi)),
    **{name: Operation(library(name.lower())) for name in _TOTAL},
    "Asin": _partial_function("asin", lambda x: abs(x).compare("ogt", 1)),
    "Acos": _partial_function("acos", lambda x: abs(x).compare("ogt", 1)),
    "Acosh": _partial_function("acosh", lambda x: x.compare("olt", 1)),
    "Atanh": _partial_function("atanh", lambda x: abs(x).compare("oge", 1)),
    "Log": _partial_function("log", lambda x: x.compare("ole", 0)),
    "Log2": _partial_function("log2", lambda x: x.compare("ole", 0)),
    "Atan2": Operation(library("atan2"), (lambda y, x: y.equals(0) & x.equals(0), "takes atan({0}, {1})")),
    "Pow": Operation(
        library("pow"),
        (lambda x, y: x.compare("olt", 0) | (x.equals(0) & y.compare("ole", 0)), "takes pow({0}, {1})"),
    ),
    "Sqrt": Operation(lambda x: x.intrinsic("sqrt"), (lambda x: x.compare("olt", 0), "takes sqrt({0})")),
    "InverseSqrt": Operation(
        lambda x: x.like(1) / x.intrinsic("sqrt"), (lambda x: x.compare("ole", 0), "takes inversesqrt({0})")
    ),
    "FMin": Operation(extreme("olt"), (_one_is_nan, "takes min({0}, {1})")),
    "FMax": Operation(extreme("ogt"), (_one_is_nan, "takes max({0}, {1})")),
    "FClamp": _clamp("o", lambda x, least, most: x.compare("uno", least) | most.compare("uno", most)),
    **{f"{name}Min": Operation(extreme(f"{kind}lt")) for name, kind in zip("NUS", "ous", strict=True)},
    **{f"{name}Max": Operation(extreme(f"{kind}gt")) for name, kind in zip("NUS", "ous", strict=True)},
    **{f"{name}Clamp": _clamp(kind) for name, kind in zip("NUS", "ous", strict=True)},
    "FMix": Operation(lambda x, y, share: x * (1 - share) + y * share),
    "Step": Operation(lambda edge, x: x.compare("olt", edge).choose(x.like(0), 1)),
    "SmoothStep": Operation(
        _smooth_step, (lambda a, b, x: a.compare("oge", b), "takes smoothstep({0}, {1}, {2})")
    ),
    **dict.fromkeys(("Fma", "OpFmaKHR"), _intrinsic("fma")),
    "Ldexp": _ldexp,
    "ModfStruct": in_two_parts(*_MODF),
    "FrexpStruct": in_two_parts(*_FREXP),
    "Modf": _with_output(*_MODF),
    "Frexp": _with_output(*_FREXP),
}

"""Dot products, small matrices and geometry. A matrix is a tuple of columns."""

import operator
from collections.abc import Callable
from functools import partial, reduce

from vkrun.backends.sim.jit.builder import Value
from vkrun.backends.sim.translate.context import Context, Handler
from vkrun.backends.sim.translate.instructions.bits import regroup
from vkrun.backends.sim.translate.instructions.elementwise import combine, mixing
from vkrun.backends.sim.translate.types import integer
from vkrun.backends.sim.translate.values import (
    Result,
    Scalar,
    across,
    components,
    each_scalar,
    inherit,
    scalars_in,
)
from vkrun.spirv.code import Instruction


def _dot(a: Result, b: Result) -> Value:
    total: Value = reduce(operator.add, map(operator.mul, components(a), components(b)))
    return total


def _transpose(matrix: Result) -> Result:
    return tuple(zip(*matrix, strict=True))


def _of_dots(function: Callable[..., Result]) -> Handler:
    """Each number of the result is a dot product, and poison only by its own terms."""

    def handler(t: Context, instruction: Instruction) -> Result:
        dot = partial(combine, t, _dot, [t.types[instruction.type_id].number] * 3)
        return function(dot, *t.operands(instruction))

    return handler


def _times_vector(dot: Callable[..., Result], matrix: Result, vector: Result) -> Result:
    return tuple(dot(row, vector) for row in _transpose(matrix))


def _length(a: Result) -> Value:
    return _dot(a, a).intrinsic("sqrt")


def _normalize(a: Result) -> Result:
    return across(operator.truediv, a, _length(a))


def _cross(a: Result, b: Result) -> Result:
    return tuple(a[n - 2] * b[n - 1] - a[n - 1] * b[n - 2] for n in range(3))


def _face_forward(normal: Result, incident: Result, reference: Result) -> Result:
    faces = _dot(reference, incident).compare("olt", 0)
    return each_scalar(lambda part: faces.choose(part, -part), normal)


def _reflect(incident: Result, normal: Result) -> Result:
    twice = _dot(normal, incident) * 2
    return across(lambda i, n: i - twice * n, incident, normal)


def _refract(incident: Result, normal: Result, ratio: Value) -> Result:
    cosine = _dot(normal, incident)
    ratio = ratio.resize(cosine.type)
    square = 1 - ratio * ratio * (1 - cosine * cosine)
    bend, is_reflected = ratio * cosine + square.intrinsic("sqrt"), square.compare("olt", 0)
    return across(lambda i, n: is_reflected.choose(0, ratio * i - bend * n), incident, normal)


def _minor(matrix: Result, column: int, row: int) -> Value:
    rest = tuple(each[:row] + each[row + 1 :] for each in matrix[:column] + matrix[column + 1 :])
    return -_determinant(rest) if (column + row) % 2 else _determinant(rest)


def _determinant(matrix: Result) -> Value:
    if len(matrix) > 4:
        raise ValueError("a matrix has at most four columns")
    terms = (each[0] * _minor(matrix, n, 0) for n, each in enumerate(matrix))
    determinant: Value = matrix[0][0] if len(matrix) == 1 else reduce(operator.add, terms)
    return determinant


def _inverse(matrix: Result) -> Result:
    sides, determinant = range(len(matrix)), _determinant(matrix)
    return tuple(tuple(_minor(matrix, row, column) / determinant for row in sides) for column in sides)


def _integer_dot(signs: tuple[bool, bool], saturates: bool, t: Context, instruction: Instruction) -> Result:
    number, wide = t.types[instruction.type_id].number, "i128"
    a, b, *start = map(t.value, instruction.operands[: 2 + saturates])

    def widened(value: Result, signed: bool) -> tuple[Value, ...]:
        parts = value if isinstance(value, tuple) else regroup([value], integer(8))  # four bytes in a word
        return tuple(part.data.resize(wide if saturates else number.held_as, signed) for part in parts)

    total = _dot(widened(a, signs[0]), widened(b, signs[1]))
    if start:
        least = -(1 << number.width - 1) if signs[0] else 0
        total = (total + start[0].data.resize(wide, signs[0])).intrinsic("smax", least)
        total = total.intrinsic("smin", least + (1 << number.width) - 1)
    return inherit(Scalar(total.resize(number.held_as)), scalars_in((a, b, *start)))


TABLE: dict[str, Handler] = {
    "OpDot": mixing(_dot),
    "OpTranspose": lambda t, instruction: _transpose(*t.operands(instruction)),
    "OpVectorTimesMatrix": _of_dots(lambda dot, vector, matrix: tuple(dot(vector, each) for each in matrix)),
    "OpMatrixTimesVector": _of_dots(_times_vector),
    "OpMatrixTimesMatrix": _of_dots(lambda dot, a, b: tuple(_times_vector(dot, a, each) for each in b)),
    "OpOuterProduct": _of_dots(lambda dot, a, b: tuple(tuple(dot(x, y) for x in a) for y in b)),
    "Determinant": mixing(_determinant),
    "MatrixInverse": mixing(_inverse),
    "Length": mixing(_length),
    "Distance": mixing(lambda a, b: _length(across(operator.sub, a, b))),
    "Normalize": mixing(_normalize),
    "Cross": mixing(_cross),
    "FaceForward": mixing(_face_forward),
    "Reflect": mixing(_reflect),
    "Refract": mixing(_refract),
    **{
        f"Op{name}Dot{'AccSat' * saturates}": partial(_integer_dot, signs, saturates)
        for name, signs in {"S": (True, True), "U": (False, False), "SU": (True, False)}.items()
        for saturates in (False, True)
    },
}

"""Dot products, small matrices and geometry. A matrix is a tuple of columns."""

import operator
from functools import reduce

import numpy as np

from vkrun.backends.sim.code import Instruction
from vkrun.backends.sim.instructions.bits import regroup
from vkrun.backends.sim.instructions.elementwise import Function, mixing
from vkrun.backends.sim.machine import Handler, Machine, Step
from vkrun.backends.sim.values import Scalar, Value, components, data_of, each_scalar, inherit, scalars_in
from vkrun.ir.plan import Array


def _dot(a: Value, b: Value) -> Scalar:
    products = map(operator.mul, *(map(data_of, components(each)) for each in (a, b)))
    return inherit(reduce(operator.add, products), scalars_in((a, b)))


def _transpose(matrix: Value) -> Value:
    return tuple(zip(*matrix, strict=True))


def _vector_times_matrix(vector: Value, matrix: Value) -> Value:
    return tuple(_dot(vector, column) for column in matrix)


def _matrix_times_vector(matrix: Value, vector: Value) -> Value:
    return _vector_times_matrix(vector, _transpose(matrix))


def _combine(scale: Scalar, a: Value, other_scale: Scalar, b: Value) -> Value:
    parts = tuple(scale * x + other_scale * y for x, y in zip(components(a), components(b), strict=True))
    return parts if type(a) is tuple else parts[0]


def _length(a: Value) -> Scalar:
    return np.sqrt(_dot(a, a))


def _cross(a: Value, b: Value) -> Value:
    return tuple(a[n - 2] * b[n - 1] - a[n - 1] * b[n - 2] for n in range(3))


def _face_forward(normal: Value, incident: Value, reference: Value) -> Value:
    return each_scalar(lambda part: np.where(_dot(reference, incident) < 0, part, -part), normal)


def _refract(incident: Value, normal: Value, ratio: Scalar) -> Value:
    cosine = _dot(normal, incident)
    square = 1 - ratio * ratio * (1 - cosine * cosine)
    bent = _combine(ratio, incident, -(ratio * cosine + np.sqrt(square)), normal)
    return each_scalar(lambda part: np.where(square < 0, 0, part), bent)


def _minor(matrix: Value, column: int, row: int) -> Scalar:
    rest = tuple(each[:row] + each[row + 1 :] for each in matrix[:column] + matrix[column + 1 :])
    return _determinant(rest) * (-1) ** (column + row)


def _determinant(matrix: Value) -> Scalar:
    if len(matrix) == 1:
        return matrix[0][0]
    return reduce(operator.add, (each[0] * _minor(matrix, n, 0) for n, each in enumerate(matrix)))


def _inverse(matrix: Value) -> Value:
    sides, determinant = range(len(matrix)), _determinant(matrix)
    return tuple(tuple(_minor(matrix, row, column) / determinant for row in sides) for column in sides)


def _plain(function: Function) -> Handler:
    return lambda machine, instruction: machine.assign(instruction, function)


def _integer_dot(first_sign: str, second_sign: str, saturates: bool) -> Handler:
    def widened(value: Value, sign: str) -> list[Array]:
        width = 8 * data_of(value[0]).itemsize if type(value) is tuple else 8  # else four bytes in a word
        parts = regroup(components(value), np.dtype(f"{sign}{width}"))
        return [data_of(part).astype(np.int64) for part in parts]

    def handler(machine: Machine, instruction: Instruction) -> Step:
        dtype = machine.types[instruction.type_id].dtype
        width = 8 * dtype.itemsize
        least = -(1 << width - 1) if first_sign == "int" else 0

        def dot(a: Value, b: Value, *start: Scalar) -> Scalar:
            total = reduce(operator.add, map(operator.mul, widened(a, first_sign), widened(b, second_sign)))
            if start:
                total = total + data_of(start[0]).astype(f"{first_sign}{width}").astype(np.int64)
                total = np.clip(total, least, min(least + (1 << width), 1 << 63) - 1)
            return inherit(total.astype(dtype), scalars_in((a, b, *start)))

        return machine.assign(instruction, dot, instruction.operands[: 3 if saturates else 2])

    return handler


TABLE: dict[str, Handler] = {
    "OpDot": _plain(_dot),
    "OpTranspose": _plain(_transpose),
    "OpVectorTimesMatrix": _plain(_vector_times_matrix),
    "OpMatrixTimesVector": _plain(_matrix_times_vector),
    "OpMatrixTimesMatrix": _plain(lambda a, b: tuple(_matrix_times_vector(a, column) for column in b)),
    "OpOuterProduct": _plain(lambda a, b: tuple(tuple(_dot(x, y) for x in a) for y in b)),
    "Determinant": mixing(_determinant),
    "MatrixInverse": mixing(_inverse),
    "Length": mixing(_length),
    "Distance": mixing(lambda a, b: _length(_combine(1, a, -1, b))),
    "Normalize": mixing(lambda a: each_scalar(lambda part: part / _length(a), a)),
    "Cross": mixing(_cross),
    "FaceForward": mixing(_face_forward),
    "Reflect": mixing(lambda incident, normal: _combine(1, incident, -2 * _dot(normal, incident), normal)),
    "Refract": mixing(_refract),
    **{
        f"Op{name}Dot{'AccSat' * saturates}": _integer_dot(*signs, saturates)
        for name, signs in {"S": ("int", "int"), "U": ("uint", "uint"), "SU": ("int", "uint")}.items()
        for saturates in (False, True)
    },
}

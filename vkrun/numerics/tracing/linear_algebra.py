"""Small systems of equations. A stable method solves a nearby system, so its error is that of the change."""

from typing import Any

import numpy as np

from vkrun.ir.plan import Array
from vkrun.numerics.tracing.arithmetic import Untraceable, current, leeway
from vkrun.numerics.tracing.array import Traced, lift, rule
from vkrun.numerics.tracing.steps import alike, discrete

_BY_COFACTORS = 4  # rows, up to which a shader uses cofactors, as GLSL's inverse and determinant do


@rule("cross")
def _cross(a: Any, b: Any, axis: int = -1) -> Any:
    a, b = (lift(each).moveaxis(axis, -1) for each in (a, b))
    if (a.shape[-1], b.shape[-1]) != (3, 3):
        raise Untraceable("it takes a cross product in two dimensions")
    ahead, behind = [1, 2, 0], [2, 0, 1]
    return np.moveaxis(a[..., ahead] * b[..., behind] - a[..., behind] * b[..., ahead], -1, axis)


def _cofactor(a: Any, row: int, column: int) -> Any:
    return (-1) ** (row + column) * _determinant(np.delete(np.delete(a, row, -2), column, -1))


@rule("det")
def _determinant(a: Any) -> Any:
    if (count := a.shape[-1]) > _BY_COFACTORS:
        raise Untraceable("it takes the determinant of a large matrix")
    if count < 2:
        return a[..., 0, 0] * 1.0 if count else lift(np.ones(a.shape[:-2]))
    return sum(a[..., 0, column] * _cofactor(a, 0, column) for column in range(count))


@rule("inv")
def _inverse(a: Any) -> Any:
    count = a.shape[-1]
    if count > _BY_COFACTORS:
        return _solve(a, np.eye(count))
    rows = [np.stack([_cofactor(a, column, row) for column in range(count)], -1) for row in range(count)]
    return np.stack(rows, -2) / _determinant(a)[..., None, None]


@rule("solve")
def _solve(*operands: Any) -> Any:
    a, b = alike(*operands, floats=True)
    if b.ndim == 1:
        return _solve(a, b[:, None])[..., 0]
    if a.shape[-1] <= _BY_COFACTORS:
        return _inverse(a) @ b
    value, inverse = np.linalg.solve(a.value, b.value), np.abs(np.linalg.inv(a.value))
    # Elimination mixes the rows, so each element may change by a share of its column's largest.
    change = a.radius + leeway(current().working) * np.abs(a.value).max(-2, keepdims=True)
    return _near(a, value, inverse @ (change @ np.abs(value) + b.radius), inverse @ change)


@rule("cholesky")
def _cholesky(operand: Any, *, upper: bool = False) -> Any:
    (a,) = alike(operand, floats=True)
    if upper:
        return _cholesky(a.mT).mT
    value = np.linalg.cholesky(a.value)
    size, inverse = np.abs(value), np.abs(np.linalg.inv(value))
    relative = inverse @ (a.radius + leeway(current().working) * size @ size.mT) @ inverse.mT
    return _near(a, value, size @ np.tril(relative), relative)


def _near(a: Traced, value: Array, radius: Array, relative: Array) -> Traced:
    """`radius` is of the first order. Where the `relative` change nears 1, the matrix may be singular."""
    room = 1 - relative.sum(-1).max(-1)[..., None, None]
    return discrete(value, value - radius / room, value + radius / room, ~(room > 0.5), a.dtype)

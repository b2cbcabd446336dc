"""Numbers as a case file or a .npy file holds them, converted to a tensor's type only if they fit."""

import reprlib

import numpy as np

from vkrun.ir.dtypes import TYPES, type_of
from vkrun.ir.errors import ProblemError, unknown
from vkrun.ir.plan import Array

Number = bool | int | float | complex


def read_dtype(name: str) -> str:
    word = name.strip().lower()
    if word not in TYPES:
        raise ProblemError(unknown("dtype", name, TYPES), ("dtype",))
    return word


def read_number(value: object) -> Number:
    if isinstance(value, Number):
        return value
    if isinstance(value, str):
        try:
            number = complex(value.replace(" ", ""))
            if "j" in value.lower():
                return number
            return int(value) if value.strip().lstrip("+-").isdigit() else float(value)
        except ValueError:
            pass
    raise ProblemError(f"{reprlib.repr(value)} is not a number")


def read_data(data: object, dtype: str) -> Array:
    """A number, lists of numbers nested to any depth, or an array."""
    if isinstance(data, np.ndarray):
        return convert(data, dtype)
    shape: list[int] = []
    level = [data]
    while level and isinstance(level[0], list):
        rows = [row for row in level if isinstance(row, list) and len(row) == len(level[0])]
        if len(rows) < len(level):
            raise ProblemError(f"the lists on axis {len(shape)} differ in length")
        shape.append(len(level[0]))
        level = [item for row in rows for item in row]
    numbers = [read_number(item) for item in level]
    if not type_of(dtype).is_inexact:  # exactly, where a mixed list would pass through float64
        return np.array([_integer(number, dtype) for number in numbers], dtype).reshape(shape)
    for number in numbers:
        if isinstance(number, bool) or (isinstance(number, int) and number.bit_length() > 1023):
            raise _misfit(number, dtype)
    wide = complex if any(isinstance(number, complex) for number in numbers) else float
    return convert(np.array(numbers, wide), dtype).reshape(shape)


def convert(array: Array, dtype: str) -> Array:
    """Floats may round. Nothing may overflow, or lose a fraction or an imaginary part."""
    target = type_of(dtype)
    if np.can_cast(array.dtype, dtype):
        return np.array(array, dtype, order="C")
    source = array if target.is_complex else array.real
    with np.errstate(all="ignore"):
        result = np.array(source, dtype, order="C")
    wrong = np.isfinite(source) & ~np.isfinite(result) if target.is_inexact else result != source
    if type_of(array).is_complex and not target.is_complex:
        wrong |= array.imag != 0
    if wrong.any():
        raise _misfit(array[wrong].flat[0].item(), dtype)
    return result


def _integer(number: Number, dtype: str) -> int:
    low, high = type_of(dtype).range
    mistyped = isinstance(number, bool) and dtype != "bool"
    if isinstance(number, complex) or mistyped or not low <= number <= high or number != int(number):
        raise _misfit(number, dtype)
    return int(number)


def _misfit(number: Number, dtype: str) -> ProblemError:
    return ProblemError(f"the value {reprlib.repr(number)} does not fit {dtype}")

"""Numbers as a case file or a .npy file holds them, converted to a tensor's type only if they fit."""

import reprlib

import numpy as np

from vkrun.errors import ProblemError, unknown
from vkrun.plan import Array

Number = bool | int | float | complex

DTYPES = (
    *("float16", "float32", "float64", "complex64", "complex128", "bool"),
    *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)),
)


def read_dtype(name: str) -> str:
    word = name.strip().lower()
    if word not in DTYPES:
        raise ProblemError(unknown("dtype", name, DTYPES), ("dtype",))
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
    """A number, or lists of numbers nested to any depth."""
    shape: list[int] = []
    level = [data]
    while level and isinstance(level[0], list):
        rows = [row for row in level if isinstance(row, list) and len(row) == len(level[0])]
        if len(rows) < len(level):
            raise ProblemError(f"the lists on axis {len(shape)} differ in length")
        shape.append(len(level[0]))
        level = [item for row in rows for item in row]
    numbers = [read_number(item) for item in level]
    if np.dtype(dtype).kind in "iub":  # exactly, where a mixed list would pass through float64
        return np.array([_integer(number, dtype) for number in numbers], dtype).reshape(shape)
    for number in numbers:
        if isinstance(number, bool) or (isinstance(number, int) and number.bit_length() > 1023):
            raise _misfit(number, dtype)
    wide = complex if any(isinstance(number, complex) for number in numbers) else float
    return convert(np.array(numbers, wide), dtype).reshape(shape)


def convert(array: Array, dtype: str) -> Array:
    """Floats may round. Nothing may overflow, or lose a fraction or an imaginary part."""
    target = np.dtype(dtype)
    if np.can_cast(array.dtype, target):
        return np.array(array, target, order="C")
    source = array if target.kind == "c" else array.real
    with np.errstate(all="ignore"):
        result = np.array(source, target, order="C")
    wrong = np.isfinite(source) & ~np.isfinite(result) if target.kind in "fc" else result != source
    if array.dtype.kind == "c" and target.kind != "c":
        wrong |= array.imag != 0
    if wrong.any():
        raise _misfit(array[wrong].flat[0].item(), dtype)
    return result


def _integer(number: Number, dtype: str) -> int:
    low, high = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    mistyped = isinstance(number, bool) and dtype != "bool"
    if isinstance(number, complex) or mistyped or not low <= number <= high or number != int(number):
        raise _misfit(number, dtype)
    return int(number)


def _misfit(number: Number, dtype: str) -> ProblemError:
    return ProblemError(f"the value {reprlib.repr(number)} does not fit {dtype}")

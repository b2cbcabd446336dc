"""Users' values as arrays of a type that the kernels take."""

import numpy as np

from vkrun.core.dtypes import TYPES, Category, type_of
from vkrun.core.errors import ProblemError
from vkrun.core.plan import Array

_PYTHON_VALUES = (bool, int, float, complex, list, tuple)
_DEFAULT_TYPES = {Category.BOOL: "bool", Category.FLOAT: "float32", Category.COMPLEX: "complex64"}


def is_untyped(value: object) -> bool:
    """Python's numbers and lists have no type of their own. NumPy's float64 scalar is such a number."""
    return isinstance(value, _PYTHON_VALUES)


def to_array(name: str, value: object, dtype: str | None = None) -> Array:
    """An untyped value takes `dtype`, and must fit it."""
    try:
        array = np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise ProblemError(f"{name} is not an array: {error}") from None
    if array.dtype.name not in TYPES:
        raise ProblemError(f"{name} must hold numbers that fit 64 bits, not {value!r:.60}")
    if not is_untyped(value):
        return array
    target = type_of(dtype or _DEFAULT_TYPES.get(type_of(array).category, "int32"))
    if not type_of(array).is_complex or target.is_complex:
        with np.errstate(all="ignore"):
            converted = array.astype(target.name)
        rounded = target.is_inexact and np.array_equal(np.isfinite(converted), np.isfinite(array))
        if rounded or np.array_equal(converted, array):
            return converted
    raise ProblemError(f"{name}, {value!r:.60}, does not fit {target.name}")

"""Users' values as arrays of a type that the kernels take."""

import numpy as np

from vkrun.errors import ProblemError
from vkrun.plan import Array

_PYTHON_VALUES = (bool, int, float, complex, list, tuple)
_DEFAULT_TYPES = {"b": "bool", "i": "int32", "u": "int32", "f": "float32", "c": "complex64"}


def is_untyped(value: object) -> bool:
    """Python's numbers and lists have no type of their own. NumPy's float64 scalar is such a number."""
    return isinstance(value, _PYTHON_VALUES)


def to_array(name: str, value: object, dtype: str | None = None) -> Array:
    """An untyped value takes `dtype`, and must fit it."""
    try:
        array = np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise ProblemError(f"{name} is not an array: {error}") from None
    if array.dtype.kind not in _DEFAULT_TYPES:
        raise ProblemError(f"{name} must hold numbers that fit 64 bits, not {value!r:.60}")
    if not is_untyped(value):
        return array
    target = np.dtype(dtype or _DEFAULT_TYPES[array.dtype.kind])
    if array.dtype.kind != "c" or target.kind == "c":
        with np.errstate(all="ignore"):
            converted = array.astype(target)
        rounded = target.kind in "fc" and np.array_equal(np.isfinite(converted), np.isfinite(array))
        if rounded or np.array_equal(converted, array):
            return converted
    raise ProblemError(f"{name}, {value!r:.60}, does not fit {target.name}")

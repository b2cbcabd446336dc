"""Users' values as arrays of a type that the kernels take."""

import sys

import numpy as np
from numpy.typing import ArrayLike

from vkrun.frontends.python.dlpack import SupportsDLPack, import_array, is_on_host
from vkrun.ir.dtypes import TYPES, Category, type_of
from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Array
from vkrun.ir.shown import shown

Input = ArrayLike | SupportsDLPack

_PYTHON_VALUES = (bool, int, float, complex, list, tuple)
_DEFAULT_TYPES = {Category.BOOL: "bool", Category.FLOAT: "float32", Category.COMPLEX: "complex64"}


def is_untyped(value: object) -> bool:
    """Python's numbers and lists have no type of their own. NumPy's float64 scalar is such a number."""
    return isinstance(value, _PYTHON_VALUES)


def to_array(name: str, value: object, dtype: str | None = None) -> Array:
    """An untyped value takes `dtype`, and must fit it."""
    if (
        getattr(value, "requires_grad", False)
        and (torch := sys.modules.get("torch"))
        and torch.is_grad_enabled()
    ):
        raise ProblemError(
            f"{name} requires a gradient, which vkrun would drop: "
            "pass its .detach(), or work under torch.no_grad()"
        )
    try:
        array = _on_host(value)
    except (TypeError, ValueError, RuntimeError, BufferError) as error:
        raise ProblemError(f"{name} is not an array: {error}") from None
    if array.dtype.name not in TYPES:
        raise ProblemError(f"{name} must hold numbers that fit 64 bits, not {shown(value)}")
    if not is_untyped(value):
        return array
    target = type_of(dtype or _DEFAULT_TYPES.get(type_of(array).category, "int32"))
    if not type_of(array).is_complex or target.is_complex:
        with np.errstate(all="ignore"):
            converted = array.astype(target.name)
        rounded = target.is_inexact and np.array_equal(np.isfinite(converted), np.isfinite(array))
        if rounded or np.array_equal(converted, array):
            return converted
    raise ProblemError(f"{name}, {shown(value)}, does not fit {target.name}")


def _on_host(value: object) -> Array:
    if not isinstance(value, np.ndarray) and not is_untyped(value) and isinstance(value, SupportsDLPack):
        if is_on_host(value):
            return import_array(value)
        if not hasattr(value, "__array__"):
            raise ValueError("it is on another device, so copy it to the host first")
    return np.asarray(value)

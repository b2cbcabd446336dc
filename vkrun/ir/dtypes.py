"""The table of element types. Whatever classifies a type asks here: NumPy takes bfloat16 for raw bytes."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

import ml_dtypes
import numpy as np


class Category(StrEnum):
    FLOAT = "float"
    COMPLEX = "complex"
    SIGNED = "signed"
    UNSIGNED = "unsigned"
    BOOL = "bool"


@dataclass(frozen=True)
class DType:
    name: str  # NumPy's
    category: Category
    glsl: str
    features: tuple[str, ...] = ()  # that a shader needs to load and store it

    @cached_property
    def itemsize(self) -> int:
        return np.dtype(self.name).itemsize

    @property
    def is_float(self) -> bool:
        return self.category is Category.FLOAT

    @property
    def is_complex(self) -> bool:
        return self.category is Category.COMPLEX

    @property
    def is_inexact(self) -> bool:
        return self.category in (Category.FLOAT, Category.COMPLEX)

    @property
    def is_integer(self) -> bool:
        return self.category in (Category.SIGNED, Category.UNSIGNED)

    @property
    def is_bool(self) -> bool:
        return self.category is Category.BOOL

    @property
    def part(self) -> "DType":
        """The type of a complex number's two parts. Any other type is its own."""
        return TYPES[f"float{4 * self.itemsize}"] if self.is_complex else self

    @property
    def stored_as(self) -> "DType":
        """In a shader's buffer."""
        return TYPES["uint8"] if self.is_bool else self

    @property
    def summed_in(self) -> "DType":
        """Narrow numbers are widened to 32 bits for arithmetic."""
        if self.itemsize >= 4 or self.is_bool:
            return self
        return TYPES["float32" if self.is_float else "int32"]

    @cached_property
    def range(self) -> tuple[Any, Any]:
        """The least and the greatest finite value."""
        if self.is_inexact:
            return float(self._float_info.min), float(self._float_info.max)
        return (0, 1) if self.is_bool else (np.iinfo(self.name).min, np.iinfo(self.name).max)

    @property
    def largest(self) -> float:
        return float(self.range[1])

    @cached_property
    def digits(self) -> int:
        """The precision of a float, in bits."""
        return int(self._float_info.nmant) + 1

    @cached_property
    def unit(self) -> float:
        """The unit roundoff u of a float: half the gap between 1 and the next number."""
        return 2.0**-self.digits

    @cached_property
    def least_normal(self) -> float:
        return float(self._float_info.smallest_normal)

    @cached_property
    def exponents(self) -> tuple[int, int]:
        """The powers of two of a float's least denormal, and of its first overflow."""
        info = self._float_info
        return int(info.minexp - info.nmant), int(info.maxexp)

    @property
    def poison_word(self) -> int:
        """What fills an output until it is written: for floats a NaN at every width that no sum gives."""
        return 0x7FF97FF9 if self.is_inexact else 0xA5A5A5A5

    @property
    def poison(self) -> np.ndarray[Any, Any]:
        return np.full(4, self.poison_word, np.uint32).view(self.name)[:1].reshape(())

    @cached_property
    def _float_info(self) -> Any:
        return ml_dtypes.finfo(self.part.name)  # type: ignore[no-untyped-call]


_BYTES, _SHORTS = ("storageBuffer8BitAccess",), ("storageBuffer16BitAccess",)
TYPES = {
    row.name: row
    for row in (
        DType("float16", Category.FLOAT, "float16_t", _SHORTS),
        DType("bfloat16", Category.FLOAT, "bfloat16_t", _SHORTS),
        DType("float32", Category.FLOAT, "float"),
        DType("float64", Category.FLOAT, "double", ("shaderFloat64",)),
        DType("complex64", Category.COMPLEX, "vec2"),
        DType("complex128", Category.COMPLEX, "dvec2", ("shaderFloat64",)),
        DType("bool", Category.BOOL, "uint8_t", _BYTES),
        DType("int8", Category.SIGNED, "int8_t", _BYTES),
        DType("int16", Category.SIGNED, "int16_t", _SHORTS),
        DType("int32", Category.SIGNED, "int"),
        DType("int64", Category.SIGNED, "int64_t", ("shaderInt64",)),
        DType("uint8", Category.UNSIGNED, "uint8_t", _BYTES),
        DType("uint16", Category.UNSIGNED, "uint16_t", _SHORTS),
        DType("uint32", Category.UNSIGNED, "uint"),
        DType("uint64", Category.UNSIGNED, "uint64_t", ("shaderInt64",)),
    )
}
_BY_DTYPE = {np.dtype(name).newbyteorder(order): row for name, row in TYPES.items() for order in ("<", ">")}


def type_of(subject: str | np.dtype[Any] | np.ndarray[Any, Any] | np.generic) -> DType:
    """The row of a type's name, of a NumPy type, or of an array's elements."""
    if isinstance(subject, str):
        return TYPES[subject]
    return _BY_DTYPE[subject if isinstance(subject, np.dtype) else subject.dtype]

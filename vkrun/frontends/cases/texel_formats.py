"""A normalized or packed format as a `pack`: the case has the floats that the shader sees."""

from dataclasses import dataclass, replace

import numpy as np

from vkrun.ir.dtypes import Category, type_of
from vkrun.ir.errors import ProblemError
from vkrun.ir.formats import Format, find_format
from vkrun.ir.plan import Array, Spec
from vkrun.numerics.intervals import Expected


@dataclass(frozen=True)
class TexelFormat:
    """The channels are the last axis, which a format of one channel may leave out."""

    text: str
    format: Format

    @classmethod
    def find(cls, text: str) -> "TexelFormat | None":
        found = find_format(text.strip())
        return cls(text, found) if found else None

    def __str__(self) -> str:
        return self.text

    def check(self, spec: Spec, is_input: bool, has_expect: bool) -> None:
        channels, is_float = len(self.format.fields), self.format.category is Category.FLOAT
        if self.format.is_plain:
            raise ProblemError(
                f"{self} holds plain numbers and needs no pack: give dtype: {self.format.dtype}"
            )
        if spec.dtype != "float32" if is_float else not type_of(spec.dtype).is_integer:
            raise ProblemError(
                f"{self} stands for {'float32 values' if is_float else 'integers'}, not {spec.dtype}"
            )
        if channels > 1 and spec.shape[-1:] != (channels,):
            raise ProblemError(f"{self} needs a last axis of {channels}, but the shape is {list(spec.shape)}")

    def pack(self, plain: Array) -> Array:
        stored = self.format.encode(self._texels(plain))
        return stored.reshape(plain.shape) if stored.size == plain.size else stored

    def unpack(self, packed: Array, shape: tuple[int, ...]) -> Array:
        return self.format.decode(packed.reshape(-1, self.format.count)).reshape(shape)

    def after_store(self, expected: Expected) -> Expected:
        """A store clamps a value, and Vulkan lets it round to either neighbour that the format holds."""
        if self.format.category is not Category.FLOAT:
            return expected
        low, _ = self.format.neighbours(self._texels(expected.low))
        _, high = self.format.neighbours(self._texels(expected.high))
        shape = expected.want.shape
        return replace(
            expected,
            want=self.unpack(self.pack(expected.want), shape),
            low=low.reshape(shape),
            high=high.reshape(shape),
            signed=False,
        )

    def _texels(self, values: Array) -> Array:
        return np.asarray(values)[..., None] if len(self.format.fields) == 1 else values

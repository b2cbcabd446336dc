"""The formats of texels: how the bits of an image or a texel buffer stand for numbers."""

import re
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from vkrun.ir.dtypes import Category, type_of
from vkrun.ir.plan import Array, Slot

_PLAIN = {Category.FLOAT: "SFLOAT", Category.SIGNED: "SINT", Category.UNSIGNED: "UINT"}
_HALF_EXPONENT_BITS, _HALF_BITS = 5, 15  # of a float16 with no sign


@dataclass(frozen=True)
class Format:
    name: str  # Vulkan's, less VK_FORMAT_
    numeric: str  # UNORM, SNORM, SRGB, UINT, SINT, SFLOAT or UFLOAT
    dtype: str  # a texel is stored as `count` elements of this type
    count: int
    fields: tuple[tuple[int, int], ...]  # the first bit and the bits of red, green, blue and alpha

    @classmethod
    def named(cls, name: str) -> "Format":
        layout, numeric, *packed = name.split("_")
        channels = [(letter, int(bits)) for letter, bits in re.findall(r"([RGBA])(\d+)", layout)]
        if packed:  # such a name starts from the highest bit
            channels.reverse()
        starts = accumulate((bits for _, bits in channels), initial=0)
        fields = {letter: (start, bits) for (letter, bits), start in zip(channels, starts, strict=False)}
        kind = "float" if numeric == "SFLOAT" else "int" if numeric in ("SINT", "SNORM") else "uint"
        dtype = f"uint{packed[0].removeprefix('PACK')}" if packed else f"{kind}{channels[0][1]}"
        ordered = tuple(fields[letter] for letter in "RGBA" if letter in fields)
        return cls(name, numeric, dtype, 1 if packed else len(channels), ordered)

    @property
    def category(self) -> Category:
        """Of what a shader reads."""
        return {"UINT": Category.UNSIGNED, "SINT": Category.SIGNED}.get(self.numeric, Category.FLOAT)

    @property
    def is_plain(self) -> bool:
        """Whether a shader reads the very numbers that are stored."""
        return self.name == _plain_name(self.dtype, self.count)

    def decode(self, stored: Array) -> Array:
        """From [..., count] to the values of [..., channels] that a shader reads."""
        width = 8 * stored.itemsize
        channels = []
        for number, (start, bits) in enumerate(self.fields):
            field = stored[..., start // width]
            if bits < width:
                field = field >> start & (1 << bits) - 1
            channels.append(self._value(field, bits, number))
        return np.stack(channels, axis=-1)

    def encode(self, values: Array) -> Array:
        """The other way, to the nearest that the format holds."""
        stored = np.zeros((*values.shape[:-1], self.count), self.dtype)
        width = 8 * stored.itemsize
        for number, (start, bits) in enumerate(self.fields):
            field = self._field(values[..., number], bits, number).astype(self.dtype)
            if bits < width:
                field = stored[..., 0] | (field & (1 << bits) - 1) << start
            stored[..., start // width] = field
        return stored

    def neighbours(self, values: Array) -> tuple[Array, Array]:
        """The nearest values of [..., channels] that the format holds, below and above."""
        below, above = [], []
        for number, (_, bits) in enumerate(self.fields):
            value = values[..., number]
            least, most = self._field(np.array([-np.inf, np.inf]), bits, number)
            field = self._field(value, bits, number)
            before, nearest, after = (
                self._value(np.clip(field + step, least, most).astype(np.int64), bits, number)
                for step in (-1, 0, 1)
            )
            below.append(np.where(nearest > value, before, nearest))
            above.append(np.where(nearest < value, after, nearest))
        return np.stack(below, axis=-1), np.stack(above, axis=-1)

    def _value(self, field: Array, bits: int, channel: int) -> Array:
        if self.numeric == "UFLOAT":
            return (field << _HALF_BITS - bits).astype(np.uint16).view(np.float16).astype(np.float32)
        if self.numeric in _PLAIN.values():
            return field
        value = np.maximum(field / self._steps(bits), -1)
        if self._is_gamma_encoded(channel):
            value = np.where(value <= 0.04045, value / 12.92, ((value + 0.055) / 1.055) ** 2.4)
        return np.asarray(value, np.float32)

    def _field(self, value: Array, bits: int, channel: int) -> Array:
        if self.numeric in _PLAIN.values():
            return value
        if self.numeric == "UFLOAT":
            return _small_float(value, bits - _HALF_EXPONENT_BITS)
        value = np.clip(np.nan_to_num(value.astype(np.float64)), -(self.numeric == "SNORM"), 1)
        if self._is_gamma_encoded(channel):
            value = np.where(value <= 0.0031308, value * 12.92, 1.055 * value ** (1 / 2.4) - 0.055)
        return np.asarray(np.rint(value * self._steps(bits)))

    def _steps(self, bits: int) -> int:
        return (1 << bits - (self.numeric == "SNORM")) - 1

    def _is_gamma_encoded(self, channel: int) -> bool:
        return self.numeric == "SRGB" and channel < 3


def _small_float(value: Array, fraction_bits: int) -> Array:
    """The bits of a float with five of exponent and no sign."""
    infinity = 31 << fraction_bits
    finite = np.clip(np.nan_to_num(value.astype(np.float64)), 0, 2.0**16)
    exponent = np.frexp(np.maximum(finite, 2.0**-14))[1] - 1
    bits = np.rint(np.ldexp(finite, fraction_bits - exponent)) + (exponent + 14 << fraction_bits)
    special = [np.isnan(value), value == np.inf]
    return np.select(special, [infinity + 1, infinity], np.minimum(bits, infinity - 1))


def _plain_name(dtype: str, channels: int) -> str:
    element = type_of(dtype).stored_as
    layout = "".join(f"{letter}{8 * element.itemsize}" for letter in "RGBA"[:channels])
    return f"{layout}_{_PLAIN[element.category]}"


_NUMERICS = {
    8: ("UNORM", "SNORM", "SRGB", "UINT", "SINT"),
    16: ("UNORM", "SNORM", "UINT", "SINT", "SFLOAT"),
    32: ("UINT", "SINT", "SFLOAT"),
}
_NAMES = (
    *(
        f"{''.join(f'{letter}{bits}' for letter in letters)}_{numeric}"
        for bits, numerics in _NUMERICS.items()
        for letters in ("R", "RG", "RGBA", *["BGRA"] * (bits == 8))
        for numeric in numerics
    ),
    *(f"{layout}_{n}_PACK32" for layout in ("A2B10G10R10", "A2R10G10B10") for n in ("UNORM", "UINT")),
    *(f"{layout}_UNORM_PACK16" for layout in ("R5G6B5", "B5G6R5", "A1R5G5B5", "R4G4B4A4", "B4G4R4A4")),
    "B10G11R11_UFLOAT_PACK32",
)
FORMATS = {name: Format.named(name) for name in _NAMES}
_NUMERIC_IN_GLSL = {"": "_UNORM", "_SNORM": "_SNORM", "F": "_SFLOAT", "I": "_SINT", "UI": "_UINT"}
_PACKED_IN_GLSL = {
    "rgb10_a2": "A2B10G10R10_UNORM_PACK32",
    "rgb10_a2ui": "A2B10G10R10_UINT_PACK32",
    "r11f_g11f_b10f": "B10G11R11_UFLOAT_PACK32",
}


def find_format(name: str) -> Format | None:
    """By Vulkan's name, or by GLSL's."""
    name = _PACKED_IN_GLSL.get(name.lower(), name).upper().removeprefix("VK_FORMAT_")
    if glsl := re.fullmatch(r"(R|RG|RGBA)(8|16|32)(|_SNORM|F|I|UI)", name):
        name = "".join(letter + glsl[2] for letter in glsl[1]) + _NUMERIC_IN_GLSL[glsl[3]]
    return FORMATS.get(name)


def format_of(slot: Slot) -> Format:
    """Of a slot that holds texels."""
    return Format.named(slot.format or _plain_name(slot.spec.dtype, slot.spec.shape[-1]))

"""Between the stored bits of a channel and what a shader sees: an integer, or the bits of a double."""

from vkrun.backends.sim.jit.primitives import bits_of, nearest, power, real_of
from vkrun.backends.sim.runtime.floats import EXPONENT_SHIFT, HALF, SINGLE, decode, encode

NUMERICS = ("UINT", "SINT", "SFLOAT", "UFLOAT", "UNORM", "SNORM", "SRGB")
UINT, SINT, SFLOAT, UFLOAT, UNORM, SNORM, SRGB = range(len(NUMERICS))


def decode_channel(field: int, bits: int, numeric: int) -> int:
    signed = field << 64 - bits >> 64 - bits
    if numeric <= SINT:
        return signed if numeric == SINT else field
    if numeric <= UFLOAT:
        return bits_of(decode(field, _form(bits)))
    if numeric == SNORM:
        return bits_of(max(float(signed) / float((1 << bits - 1) - 1), -1.0))
    value = float(field) / float((1 << bits) - 1)
    if numeric == SRGB:
        value = value / 12.92 if value <= 0.04045 else power((value + 0.055) / 1.055, 2.4)
    return bits_of(value)


def encode_channel(word: int, bits: int, numeric: int) -> int:
    value = real_of(word)
    if numeric <= SINT:
        return word
    if numeric <= UFLOAT:
        return encode(0.0 if numeric == UFLOAT and value <= 0.0 else value, _form(bits))
    value = 0.0 if value != value else min(max(value, -1.0 if numeric == SNORM else 0.0), 1.0)
    if numeric == SRGB:
        value = value * 12.92 if value <= 0.0031308 else 1.055 * power(value, 1.0 / 2.4) - 0.055
    return int(nearest(value * float((1 << bits - (numeric == SNORM)) - 1)))


def _form(bits: int) -> int:
    """A float of fewer than 16 bits has five of exponent, and no sign."""
    return SINGLE if bits == 32 else HALF if bits == 16 else 5 << EXPONENT_SHIFT | bits - 5

"""Floats that are narrower than a double, as bits. A *form* has the widths of mantissa and exponent."""

from vkrun.backends.sim.jit.primitives import bits_of, inline, real_of

EXPONENT_SHIFT = 8
FINITE = 1 << 16  # a format that has no infinity, and one NaN
TOWARD_ZERO = 1 << 17
HALF, SINGLE = 5 << EXPONENT_SHIFT | 10, 8 << EXPONENT_SHIFT | 23
_INFINITY = 0x7FF << 52


@inline
def decode(bits: int, form: int) -> float:
    mantissa, exponent = form & 63, form >> EXPONENT_SHIFT & 15
    magnitude, sign = bits & (1 << exponent + mantissa) - 1, (bits >> exponent + mantissa & 1) << 63
    bias = (1 << exponent - 1) - 1
    if magnitude > _largest(form):
        return real_of(sign | _INFINITY | magnitude << 52 - mantissa)
    if magnitude >> mantissa:
        return real_of(sign | (magnitude << 52 - mantissa) + (1023 - bias << 52))
    return real_of(sign | bits_of(float(magnitude) * real_of(1024 - bias - mantissa << 52)))


@inline
def encode(real: float, form: int) -> int:
    mantissa, width = form & 63, form >> EXPONENT_SHIFT & 15
    magnitude, sign = bits_of(real) & (1 << 63) - 1, (bits_of(real) < 0) << width + mantissa
    largest = _largest(form)
    if magnitude >= _INFINITY:
        return sign | largest + 1 | (magnitude > _INFINITY) << mantissa - 1
    exponent = (magnitude >> 52) - 1024 + (1 << width - 1)
    significand, dropped = magnitude & (1 << 52) - 1 | 1 << 52, min(52 - mantissa + max(1 - exponent, 0), 62)
    if not form & TOWARD_ZERO:
        significand += (1 << dropped - 1) - 1 + (significand >> dropped & 1)
    rounded = (max(exponent, 1) - 1 << mantissa) + (significand >> dropped)
    return sign | min(rounded, largest if form & TOWARD_ZERO else largest + 1)


def _largest(form: int) -> int:
    mantissa, exponent = form & 63, form >> EXPONENT_SHIFT & 15
    return (1 << exponent + mantissa) - (2 if form & FINITE else (1 << mantissa) + 1)

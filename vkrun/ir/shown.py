"""A user's value, short enough for a message."""

import reprlib

_LONGEST_BITS = 128


class _Brief(reprlib.Repr):
    def repr_int(self, x: int, level: int) -> str:
        """Python refuses to print a number of some thousand digits."""
        return f"a number of {x.bit_length():,} bits" if x.bit_length() > _LONGEST_BITS else repr(x)


shown = _Brief().repr

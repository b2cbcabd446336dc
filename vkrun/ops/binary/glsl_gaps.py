"""The operands for which GLSL's built-ins promise nothing. A shader must handle them by other means."""

from collections.abc import Iterator

import numpy as np

from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Array

_DIVISIONS = ("div", "floor_div", "mod")


def explain(op: str, a: Array, b: Array) -> str | None:
    """Given the operands of the wrong elements."""
    if type_of(a).is_complex or type_of(b).is_complex:
        return None
    gaps = _float_gaps if type_of(a).is_float or type_of(b).is_float else _integer_gaps
    lines = [
        f"GLSL leaves {gap}, as in {count:,} of the wrong elements; handle that in the shader"
        for gap, applies in gaps(op, a, b)
        if (count := np.count_nonzero(applies))
    ]
    return "\n".join(lines) or None


def promised_exponents(op: str, dtype: str) -> tuple[int, int]:
    """Between these powers of two, no operands fall into a gap for their size alone."""
    least, most = type_of(dtype).exponents
    if op == "mod":  # a / b must not overflow
        return 1 - most // 2, most // 2 - 1
    return least, most - 2 if op in (*_DIVISIONS, "atan2") else most


def _float_gaps(op: str, a: Array, b: Array) -> Iterator[tuple[str, Array]]:
    row = type_of(a if type_of(a).is_float else b)
    a, b = a.astype(np.float64), b.astype(np.float64)
    finite = np.isfinite(a) & np.isfinite(b)
    if op == "pow":
        yield "pow(a, b) undefined for a < 0", a < 0
        yield "pow(a, b) undefined for a = 0 and b <= 0", (a == 0) & (b <= 0)
        yield "pow(a, b) undefined for NaN and infinity", ~finite
    if op == "atan2":
        yield "atan(a, b) undefined for a = b = 0", (a == 0) & (b == 0)
        yield "atan(a, b) undefined for NaN and infinity", ~finite
    if op in ("maximum", "minimum"):
        yield f"{op[:3]}(a, b) undefined for NaN", np.isnan(a) | np.isnan(b)
    if op in _DIVISIONS:
        yield "a / b undefined for b = 0", b == 0
        is_extreme = (np.abs(b) < row.least_normal) | (np.abs(b) > 1 / row.least_normal)
        yield "the precision of a / b undefined for so large or small a b", is_extreme & (b != 0)
    if op == "mod":
        yield "mod(a, b) undefined where a / b overflows", (b != 0) & (np.abs(a) > np.abs(b) * row.largest)


def _integer_gaps(op: str, a: Array, b: Array) -> Iterator[tuple[str, Array]]:
    if op in _DIVISIONS:
        yield "an integer division by zero undefined", b == 0
        yield "the least integer divided by -1 undefined", (a == type_of(a).range[0]) & (b == -1)
    if op == "mod":
        yield "a % b undefined for a negative operand", (a < 0) | (b < 0)

"""The fills that take numbers, as `negative(1e-3, 1e6)`. With them a few words replay any fuzzed tensor."""

import math
import re
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from vkrun.ir.dtypes import DType, type_of
from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Array, Spec
from vkrun.numerics.intervals import ulp

SIGNS = {"magnitudes": (1, -1), "positive": (1,), "negative": (-1,)}
NEAR, BETWEEN = "near", "between"
_CALL = re.compile(rf"({'|'.join([*SIGNS, NEAR, BETWEEN])})\s*\((.*)\)")


@dataclass(frozen=True)
class RangedFill:
    kind: str
    numbers: tuple[float, ...]  # the least and the greatest magnitude or value; for `near`, the one value

    def __str__(self) -> str:
        digits = 20 if self.kind == BETWEEN else 4
        return f"{self.kind}({', '.join(f'{number:.{digits}g}' for number in self.numbers)})"

    def __call__(self, spec: Spec, rng: Generator) -> Array:
        """Flat. What the type cannot hold is moved to the nearest value that it can."""
        row = type_of(spec.dtype)
        draw = {NEAR: self._near, BETWEEN: self._between}.get(self.kind, self._spread)
        parts = [_fitted(draw(spec.size, row, rng), row) for _ in range(1 + row.is_complex)]
        return parts[0] + 1j * parts[1] if row.is_complex else parts[0]

    def _spread(self, count: int, row: DType, rng: Generator) -> Array:
        """Each power of two is as likely as the next, and the greatest magnitude itself comes up too."""
        least, most = (min(number, max(row.largest, -float(row.range[0]))) for number in self.numbers)
        sizes = np.exp2(rng.uniform(math.log2(least), math.log2(most), count))
        signs = rng.choice(SIGNS[self.kind], count)
        return np.asarray(signs * np.where(rng.random(count) < 1 / 32, most, sizes))

    def _between(self, count: int, row: DType, rng: Generator) -> Array:
        """Evenly, and with both ends if there is room for them."""
        low, high = self.numbers
        shares = rng.random(count)
        if count > 1:
            shares[rng.choice(count, 2, replace=False)] = 0, 1
        if row.is_inexact:
            return np.asarray(low * (1 - shares) + high * shares)
        low, high = math.ceil(low), math.floor(high)
        return np.asarray(np.minimum(np.floor(low + shares * (high + 1.0 - low)), float(high)))

    def _near(self, count: int, row: DType, rng: Generator) -> Array:
        """Neighbours in the type, of which no two are equal unless there are many."""
        value = np.array(self.numbers[0])
        spread = min(count + 2, 2 ** min(row.digits - 4, 10) if row.is_inexact else 16)
        steps = rng.permutation(count + 2)[:count] % spread - spread // 2
        return np.asarray(value + steps * (ulp(value, row.part.name) if row.is_inexact else 1))


def read_ranged_fill(fill: object) -> RangedFill | None:
    """None for any other fill."""
    if not (isinstance(fill, str) and (call := _CALL.fullmatch(fill.strip().lower()))):
        return None
    try:
        numbers = tuple(map(float, call[2].split(",")))
    except ValueError:
        numbers = ()
    if call[1] == NEAR:
        if len(numbers) != 1 or not math.isfinite(numbers[0]):
            raise ProblemError(f"the fill {fill} needs one finite number, as in near(1.5)")
    elif call[1] == BETWEEN:
        if len(numbers) != 2 or not -math.inf < numbers[0] <= numbers[1] < math.inf:
            raise ProblemError(f"the fill {fill} needs a least and a greatest number, as in between(0, 49)")
    elif len(numbers) != 2 or not 0 < numbers[0] <= numbers[1] < math.inf:
        raise ProblemError(
            f"the fill {fill} needs a least and a greatest magnitude above 0, as in {call[1]}(1e-3, 1e6)"
        )
    return RangedFill(call[1], numbers)


def _fitted(values: Array, row: DType) -> Array:
    least, most = row.range
    if row.is_inexact:
        return np.asarray(np.clip(values, least, most))
    whole = np.maximum(np.rint(values), least)
    # float64 rounds the greatest 64-bit integer up and out of range, so that one is put in afterwards.
    return np.where(
        whole >= most, np.array(most, row.name), np.where(whole >= most, 0, whole).astype(row.name)
    )

"""Shrinking the values of a small failing problem, once its sizes are as small as random data allows."""

import bisect
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

import numpy as np

from vkrun.check.verdict.expectation import shortest_decimal
from vkrun.check.verdict.regimes import Regimes
from vkrun.check.verdict.samples import Sampler
from vkrun.frontends.cases.case import Case
from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Array
from vkrun.numerics.chooser import Document
from vkrun.numerics.intervals import Arithmetic

MOST_ELEMENTS = 4096  # in the inputs of a problem whose values are shrunk
MOST_WRITTEN = 64  # values that are not all one, in the case that is reported
_SIMPLEST = (1, 0, -1, 2, -2)  # 1 comes first: among zeros, any kernel that writes zeros is right
_SMALLER_TRIED = 12

Values = Mapping[str, Array]


class ValueShrinker:
    """`fails` runs a document. `best` is the simplest that has failed so far and is short enough to read."""

    def __init__(self, document: Document, fails: Callable[[Document], bool]) -> None:
        self.best = self._document = self._generated = document
        self._fails = fails
        self._values: Values = {}

    def shrink(self, case: Case, smaller: Iterable[tuple[Document, Case]]) -> None:
        """`smaller` has problems that passed on random data, and may yet fail on the values that matter."""
        if sum(source.spec.size for source in case.inputs.values()) > MOST_ELEMENTS:
            return
        sampler = Sampler(case, 0)
        usual = sampler.usual(exact_pass=case.problem is not None)
        further = (
            sampler.again(number, exact=number % 2 == 0) for number in range(16 * bool(sampler.generated))
        )
        regimes = Regimes(sampler, Arithmetic())
        varied = chain(
            regimes.within_fills(),
            map(regimes.sample, regimes.choices()),
            (make() for make in regimes.further()),
        )
        if not any(self._try(sample.inputs) for sample in chain(usual, varied, further)):
            return
        for name, array in self._values.items():
            self._set_to_one(name, 0, array.size)
        for document, other in islice(smaller, _SMALLER_TRIED):
            if any(self._try(values, document) for values in self._crops(other)):
                break
        before: Values = {}
        while before is not self._values and _count_to_write(self._values) <= MOST_WRITTEN:
            before = self._values
            for name, array in before.items():
                for place in np.flatnonzero(array != 1):
                    self._simplify(name, int(place))
            self._move_sign_forward()

    def _try(self, values: Values, document: Document | None = None) -> bool:
        document = document or self._document
        inputs = {name: _with_values(tensor, values[name]) for name, tensor in document["inputs"].items()}
        if not self._fails(written := document | {"inputs": inputs}):
            return False
        self._document, self._values = document, values
        # Where the values make no difference, the generated ones are the better test of a mended shader.
        is_worth_writing = 0 < _count_to_write(values) <= MOST_WRITTEN
        is_plain = not any("fill" in tensor for tensor in self._generated["inputs"].values())
        self.best = (
            written if is_worth_writing or not (is_plain or _count_to_write(values)) else self._generated
        )
        return True

    def _try_setting(self, name: str, places: int | slice, value: Any) -> bool:
        changed = self._values[name].copy()
        changed.flat[places] = value
        return np.array_equal(changed, self._values[name]) or self._try({**self._values, name: changed})

    def _set_to_one(self, name: str, start: int, end: int) -> None:
        """As much of that stretch as may be."""
        if not self._try_setting(name, slice(start, end), 1) and end - start > 1:
            self._set_to_one(name, start, (start + end) // 2)
            self._set_to_one(name, (start + end) // 2, end)

    def _crops(self, smaller: Case) -> Iterator[Values]:
        """Each input cut down from its first value that matters, and then up to its last."""
        for from_first in (True, False):
            cropped = {}
            for name, array in self._values.items():
                shape, matter = smaller.inputs[name].spec.shape, np.argwhere(array != 1)
                if len(shape) != array.ndim or any(np.greater(shape, array.shape)):
                    return
                corner = np.zeros(array.ndim, int)
                if len(matter):
                    corner = (
                        matter.min(axis=0) if from_first else matter.max(axis=0) + 1 - np.array(shape, int)
                    )
                starts = np.clip(corner, 0, np.subtract(array.shape, shape)).astype(int)
                cropped[name] = np.asarray(array[tuple(map(slice, starts, starts + shape))])
            yield cropped

    def _simplify(self, name: str, place: int) -> None:
        row, value = type_of(self._values[name]), self._values[name].flat[place].item()
        for simple in (number for number in _SIMPLEST if row.range[0] <= number <= row.range[1]):
            if self._try_setting(name, place, simple):
                return
        if row.is_complex or not math.isfinite(value):
            return
        # Faults tend to set in at some magnitude, so search for the round number that is nearest to 1.
        ladder = _round_numbers(value)
        found = bisect.bisect_left(ladder, True, key=lambda number: self._try_setting(name, place, number))
        for digits in range(1, 7) if found == len(ladder) else ():
            rounded = float(f"{value:.{digits}g}")
            if row.range[0] <= rounded <= row.range[1] and self._try_setting(name, place, rounded):
                return

    def _move_sign_forward(self) -> None:
        """From 1 // -2 to -1 // 2, which no change of a single value leads to."""
        arrays = list(self._values.values())
        if len(arrays) > 1 and all(type_of(array).range[0] < 0 for array in arrays):
            first, last = (np.count_nonzero(np.real(array) < 0) for array in (arrays[0], arrays[-1]))
            if not first and 0 < last == arrays[-1].size:
                self._try({name: np.asarray(-array) for name, array in self._values.items()})


def _round_numbers(value: float) -> list[float]:
    """Those of one digit and of its sign, from 1 toward the value."""
    sizes = (float(f"{digit}e{power}") for power in range(-45, 39) for digit in range(1, 10))
    between = [size for size in sizes if min(1, abs(value)) <= size <= max(1, abs(value))]
    return [math.copysign(size, value) for size in (between if abs(value) > 1 else between[::-1])]


def _count_to_write(values: Values) -> int:
    return sum(array.size for array in values.values() if (array != 1).any())


def _with_values(tensor: Document, values: Array) -> Document:
    numbers = [_as_written(number) for number in values.flat]
    kept = {key: value for key, value in tensor.items() if key not in ("fill", "data")}
    is_uniform = len(numbers) > 1 and len(set(map(repr, numbers))) == 1
    return kept | ({"fill": numbers[0]} if is_uniform else {"data": numbers})


def _as_written(number: np.generic) -> Any:
    row = type_of(number)
    if row.is_complex:
        return str(number)
    if not row.is_float:
        return number.item()
    decimal = float(shortest_decimal(number))
    return (
        int(decimal) if decimal.is_integer() and abs(decimal) < 1e7 and repr(decimal) != "-0.0" else decimal
    )

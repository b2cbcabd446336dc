"""Numbers among indices that a Python reference takes for "no index", such as a label of -100."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache

import numpy as np

from vkrun.check.verdict.answers import Reference
from vkrun.frontends.cases.case import Case
from vkrun.frontends.cases.running import as_read
from vkrun.ir.dtypes import type_of
from vkrun.ir.errors import ShaderError
from vkrun.ir.plan import Array

_CUSTOMARY = (-1, -100, 255)


def with_sentinel(indices: Array, number: int) -> Array:
    """In every third place, from the second on."""
    changed = indices.copy()
    changed.flat[1::3] = number
    return changed


def sentinels(case: Case, inputs: Mapping[str, Array], name: str, count: int) -> Iterator[int]:
    """Of an input that is otherwise kept to the numbers under `count`.

    NumPy takes -1 for the last place, which a shader need not. So a number counts only if the reference
    treats it unlike its neighbours, or takes all negative numbers.
    """
    least, most = map(int, type_of(inputs[name]).range)

    @cache
    def answer(number: int) -> list[bytes] | None:
        changed = {**inputs, name: with_sentinel(inputs[name], number)}
        with suppress(ShaderError), np.errstate(all="ignore"):
            return [each.tobytes() for each in Reference(case).plain(as_read(case, changed)).values()]
        return None

    def is_ordinary(number: int) -> bool:
        if 0 <= number < count or not least <= number <= most:
            return True
        return answer(number) is None or (-count <= number < 0 and answer(number) == answer(number + count))

    for number in dict.fromkeys((*_CUSTOMARY, most)):
        if is_ordinary(number):
            continue
        if (is_ordinary(number - 1) and is_ordinary(number + 1)) or (number == -1 and not is_ordinary(least)):
            yield number

"""Which answers of a PyTorch reference came of exact steps alone, so that its ties and halves are binding."""

import math
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from functools import cached_property
from hashlib import blake2b
from typing import Any

import numpy as np

from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Array
from vkrun.numerics.jitter import Step, torch_steps

# PyTorch's functions by name, with any underscores stripped. Each of the first kind documents its ties.
_CHOOSING = frozenset(
    "abs neg sign round floor ceil trunc clamp clip relu min max amin amax argmin argmax minimum maximum "  # noqa: SIM905
    "where gt ge lt le eq ne getitem gather transpose permute t flip".split()
)
_SORTING = frozenset({"sort", "argsort"})
_CASTING = frozenset({"to", "type", "int", "long", "short", "char", "byte"})
_ARITHMETIC = frozenset({"add", "radd", "sub", "rsub", "mul", "rmul"})
_DIVIDING = frozenset({"div", "truediv"})
_KNOWN = _CHOOSING | _SORTING | _CASTING | _ARITHMETIC | _DIVIDING


class Exactness:
    """`digits` are those that the shader surely has.

    Arrays are known by their values, which follows them through views and widening casts, and to NumPy.
    """

    def __init__(self, inputs: Iterable[Array], digits: int) -> None:
        self._inputs, self._digits, self._has_steps = inputs, digits, False

    @cached_property
    def _exact(self) -> set[bytes]:
        return set(map(_fingerprint, self._inputs))

    def __contains__(self, array: Array) -> bool:
        return self._has_steps and _fingerprint(array) in self._exact

    def applied_in(self, namespaces: Iterable[dict[str, Any]]) -> AbstractContextManager[Any]:
        return torch_steps(self._note)

    def _note(self, step: Step) -> Any:
        operands, self._has_steps = [*step.arguments, *step.named.values()], True
        if step.name in _KNOWN and not any(step.result is each for each in operands):  # not in place
            results = list(_arrays(step.result))
            if self._cannot_round(step, operands, results) and all(
                each in self for each in _arrays(operands)
            ):
                self._exact.update(map(_fingerprint, results))
            elif step.name in _ARITHMETIC | _DIVIDING:  # x / 3 * 3 may come back to x, but not in a shader
                self._exact.difference_update(map(_fingerprint, results))
        return step.result

    def _cannot_round(self, step: Step, operands: list[Any], results: list[Array]) -> bool:
        numbers = [each for each in operands if isinstance(each, int | float)]
        if step.name in _SORTING:
            return bool(step.named.get("stable"))
        if step.name in _CASTING:
            return not any(type_of(each).is_float for each in results)
        if step.name in _DIVIDING:  # Vulkan's division is not exact, but for a power of two
            by_two = bool(numbers) and numbers[0] is operands[-1] and abs(math.frexp(numbers[0])[0]) == 0.5
            return by_two and all(map(self._fits, results))
        if step.name in _ARITHMETIC:
            return all(map(self._fits, (*numbers, *results)))
        return "decimals" not in step.named and all(map(self._fits, numbers))

    def _fits(self, values: Any) -> bool:
        scaled = np.ldexp(np.frexp(np.asarray(values, np.float64))[0], self._digits)
        return bool((scaled == np.rint(scaled)).all())


def _arrays(thing: Any) -> Iterator[Array]:
    if isinstance(thing, list | tuple):
        for each in thing:
            yield from _arrays(each)
    elif isinstance(thing, np.ndarray | np.generic):
        yield np.asarray(thing)
    elif hasattr(thing, "numpy"):  # a tensor
        yield (thing.double() if thing.is_floating_point() else thing).numpy(force=True)


def _fingerprint(array: Array) -> bytes:
    wide = np.ravel(array).astype(np.complex128 if np.iscomplexobj(array) else np.float64)
    return blake2b((wide + 0.0).tobytes()).digest()  # the sum drops the sign of a zero

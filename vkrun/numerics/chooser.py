"""The choices behind a random problem.

So that problems shrink well, the first choice is always the simplest, and every problem of an op makes the
same choices in the same order, needed or not: changing one then leaves the meaning of the rest.
"""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, TypeVar

from vkrun.ir.errors import ProblemError
from vkrun.ir.expressions import evaluate, names_in

T = TypeVar("T")
Number = TypeVar("Number", int, float)
Document = dict[str, Any]  # a case, or a part of one, as a case file would hold it
Pick = Callable[[int], int]  # a random index below that count

# Every small size, and then those at and beside the widths of vectors, subgroups and tiles.
_EDGES = (24, 32, 48, 64, 96, 128, 192, 256, 512, 1024, 4096)
SIZES = sorted({*range(1, 21), *(edge + step for edge in _EDGES for step in (-1, 0, 1, 4, 8))})
_LARGE_SIZES = [2**power + step for power in range(13, 18) for step in (-1, 0, 1, 64)]
FAR_BUDGET = 2**18  # elements: well past what 16 bits can count


class Chooser:
    """Draws sizes whose product stays within a budget."""

    def __init__(self, pick: Pick, budgets: Sequence[int]) -> None:
        self._pick = pick
        self.left = self.pick(budgets)

    def pick(self, choices: Sequence[T], used: bool = True) -> T:
        """A draw that is not used gives the first choice."""
        index = self._pick(len(choices))
        return choices[index if used else 0]

    def rarely(self, usual: T, others: Sequence[T], one_in: int = 3, used: bool = True) -> T:
        return self.pick([usual] * (len(others) * (one_in - 1)) + list(others), used)

    def size(self, share: float = 1, multiple: int = 1, used: bool = True) -> int:
        """At most the budget left to the power of `share`; rounded down to a multiple, unless that is 0."""
        most = self.left**share
        size = self.pick([size for size in SIZES if size <= most], used)
        return self.spend(size - size % multiple or size)

    def spend(self, size: int) -> int:
        self.left = max(self.left // max(size, 1), 1)
        return size


@dataclass(frozen=True)
class Freedom:
    """How the named sizes of a problem (N, KH, PAD_W, ...) may vary."""

    free: frozenset[str] | None = None  # None: all of them
    conditions: tuple[str, ...] = ()  # expressions that must hold
    fixed: Mapping[str, int] = field(default_factory=dict)  # that follow from others, yet must stay
    ranges: Mapping[str, tuple[int, int]] = field(default_factory=dict)  # the lowest and the highest
    landmarks: tuple[int, ...] = ()  # sizes that the shader has built in

    @cached_property
    def near_landmarks(self) -> list[int]:
        return sorted({size + step for size in self.landmarks for step in (-1, 0, 1)})

    def allows(self, sizes: Mapping[str, int]) -> bool:
        """A condition counts once all its sizes are given."""
        ready = ((text, names) for text, names in self._reads if all(name in sizes for name in names))
        return all(_holds(text, tuple((name, sizes[name]) for name in names)) for text, names in ready)

    @cached_property
    def _reads(self) -> list[tuple[str, list[str]]]:
        return [(text, sorted(names_in(text))) for text in self.conditions]


@lru_cache(2**14)
def _holds(condition: str, sizes: tuple[tuple[str, int], ...]) -> bool:
    with suppress(ProblemError):
        return bool(evaluate(condition, dict(sizes)))
    return False


class Resizer(Chooser):
    """Draws anew the named sizes that are free, and keeps the rest. On the last budget it reaches far."""

    def __init__(self, pick: Pick, budgets: Sequence[int], freedom: Freedom) -> None:
        super().__init__(pick, budgets)
        self._freedom = freedom
        self.reaches = self.left == budgets[-1]
        self.far = ""
        self._drawn: dict[str, int] = {}

    def is_free(self, *names: str) -> bool:
        return self._freedom.free is None or not self._freedom.free.isdisjoint(names)

    def size_or(self, name: str, current: int, share: float, unit: int = 1) -> int:
        """A multiple of `unit`."""
        if self.is_free(name):
            return self.size_of({name: unit}, share) * unit
        return self.spend(self._keep(name, current))

    def size_of(self, units: Mapping[str, int], share: float) -> int:
        """One size, of which each named size is a multiple. Past the budget if none within it is allowed."""
        spans = [
            (self._freedom.ranges[name], unit) for name, unit in units.items() if name in self._freedom.ranges
        ]
        asked = {size // unit for span, unit in spans for size in whole_numbers_within(*span)}
        sizes = sorted({*SIZES, *_LARGE_SIZES, *asked, *self._freedom.near_landmarks})
        allowed = [s for s in sizes if self._is_allowed({name: s * unit for name, unit in units.items()})]
        most = self.left ** self.pick([share, 1], used=self.reaches)
        if spans:  # the user's range goes before the budget
            most = math.inf if self.reaches else max(most, 1024)
        choices = [s for s in allowed if s <= most] or allowed[:1] or [1]
        if self.reaches:
            large = [s for s in choices if 2 * s + 64 >= choices[-1]]
            choices = sorted([*choices, *large * (len(choices) // len(large))])
        size = self.pick(favouring_ends(choices) if spans or self.reaches else choices)
        self._drawn |= {name: size * unit for name, unit in units.items()}
        return self.spend(size)

    def pick_or(self, name: str, current: int, choices: Collection[int]) -> int:
        if self.is_free(name):
            if name in self._freedom.ranges:
                choices = whole_numbers_within(*self._freedom.ranges[name])
            allowed = [choice for choice in sorted({*choices, current}) if self._is_allowed({name: choice})]
            equal = [size for size in self._drawn.values() if self._is_allowed({name: size})]
            current = self.pick(allowed or equal[:1] or [current])
        return self._keep(name, current)

    def pick_far(self, name: str, current: int, choices: Collection[int]) -> int:
        """If the name begins with `far`, sizes near the landmarks join the choices."""
        goes_far = self.far and name.startswith(self.far)
        far = (
            [size for size in self._freedom.near_landmarks if size <= max(self.left, 64)] if goes_far else []
        )
        return self.pick_or(name, current, [*choices, *far])

    def choose_far(self, prefixes: Sequence[str]) -> None:
        """In one problem of three. One kind of size at a time, or the problem would be too large to run."""
        self.far = self.rarely("", prefixes) if self._freedom.landmarks else ""

    def _keep(self, name: str, size: int) -> int:
        self._drawn[name] = size
        return size

    def _is_allowed(self, sizes: Mapping[str, int]) -> bool:
        ranges = self._freedom.ranges
        in_range = all(
            ranges[name][0] <= size <= ranges[name][1] for name, size in sizes.items() if name in ranges
        )
        return in_range and self._freedom.allows({**self._drawn, **sizes})


def whole_numbers_within(low: int, high: int) -> list[int]:
    """Both ends and their neighbours, some evenly between, and the usual sizes. Those near zero are first."""
    usual = (sign * size for size in (0, *SIZES, *_LARGE_SIZES) for sign in (1, -1))
    between = (low + (high - low) * step // 16 for step in range(17))
    return sorted(
        {n for n in (*usual, *between, low + 1, high - 1) if low <= n <= high}, key=lambda n: (abs(n), -n)
    )


def favouring_ends(choices: Sequence[Number]) -> list[Number]:
    """In the same order, with the least and the greatest repeated: faults sit there."""
    ends = min(choices), max(choices)
    return [choice for choice in choices for _ in range(1 + (choice in ends) * len(choices) // 5)]

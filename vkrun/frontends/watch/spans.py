"""Sets of bytes."""

from collections.abc import Callable

import numpy as np

from vkrun.ir.plan import Array

_FAR = 1 << 62


class Spans:
    """Kept as the sorted offsets at which a run of bytes starts and ends. It never changes."""

    __slots__ = ("edges", "start", "stop")

    def __init__(self, edges: Array) -> None:
        self.edges = edges.astype(np.int64, copy=False)
        self.start, self.stop = (int(edges[0]), int(edges[-1])) if edges.size else (0, 0)

    @classmethod
    def of(cls, start: int, size: int) -> "Spans":
        edges = min(start, _FAR), min(start + size, _FAR)
        return cls(np.array(edges if edges[0] < edges[1] else ()))

    @classmethod
    def rows(cls, starts: Array, size: int) -> "Spans":
        """`starts` ascend, at least `size` apart."""
        edges, counts = np.unique(np.concatenate([starts.ravel(), starts.ravel() + size]), return_counts=True)
        return cls(edges[counts % 2 == 1])

    @classmethod
    def where(cls, flags: Array) -> "Spans":
        return cls(np.flatnonzero(np.diff(flags, prepend=False, append=False)))

    def flags(self, start: int, size: int) -> Array:
        """A bool for each of those bytes."""
        lengths = np.diff(np.clip(self.edges - start, 0, size), prepend=0, append=size).astype(np.intp)
        return np.repeat(np.arange(lengths.size) % 2 == 1, lengths)

    @property
    def size(self) -> int:
        return int(self.edges[1::2].sum() - self.edges[::2].sum())

    def shifted(self, by: int) -> "Spans":
        return Spans(self.edges + by)

    def meets(self, other: "Spans") -> bool:
        if self.stop <= other.start or other.stop <= self.start:
            return False
        return self.edges.size == other.edges.size == 2 or bool(self & other)

    def covers(self, other: "Spans") -> bool:
        if self.edges.size == 2:
            return not other or self.start <= other.start <= other.stop <= self.stop
        after = self.edges.searchsorted(other.start, "right")
        return bool(after % 2 and self.edges[after] >= other.stop) or not other - self

    def __or__(self, other: "Spans") -> "Spans":
        return self if self.covers(other) else self._combine(other, np.logical_or)

    def __and__(self, other: "Spans") -> "Spans":
        return self._combine(other, np.logical_and)

    def __sub__(self, other: "Spans") -> "Spans":
        return self._combine(other, np.greater)

    def __bool__(self) -> bool:
        return self.stop > self.start

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Spans) and self.edges.tobytes() == other.edges.tobytes()

    def __hash__(self) -> int:
        return hash((self.start, self.stop, self.edges.size))

    def _combine(self, other: "Spans", keep: Callable[[Array, Array], Array]) -> "Spans":
        points = np.sort(np.concatenate([self.edges, other.edges]))
        inside = keep(*(each.edges.searchsorted(points, "right") & 1 for each in (self, other)))
        changes = inside.copy()
        changes[1:] ^= inside[:-1]
        return Spans(points[changes])


NOTHING = Spans.of(0, 0)
EVERYTHING = Spans.of(0, _FAR)

"""Where each element of a copy comes from."""

from dataclasses import dataclass, replace
from typing import Self

from vkrun.ir.plan import Spec


@dataclass(frozen=True)
class Walk:
    """One axis of an output. Its position i is (i * step + start) / divisor along an axis of x."""

    extent: int
    stride: int  # of x, in elements
    limit: int | None = None  # how many positions x has. None: position i is simply i, and always inside
    start: int = 0
    step: int = 1
    divisor: int = 1

    @property
    def is_plain(self) -> bool:
        return self.limit is None


@dataclass(frozen=True)
class Route:
    walks: tuple[Walk, ...]  # the outermost first
    first: int = 0  # the offset in x of position 0

    @classmethod
    def through(cls, x: Spec) -> Self:
        return cls(tuple(map(Walk, x.shape, x.strides)))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(walk.extent for walk in self.walks)

    def changed(self, axis: int, skipped: int = 0, **fields: int) -> Self:
        """With other fields on one axis, which begins so many positions later."""
        walk = self.walks[axis]
        walks = (*self.walks[:axis], replace(walk, **fields), *self.walks[axis + 1 :])
        return replace(self, walks=walks, first=self.first + skipped * walk.stride)

    def merged(self) -> Self:
        """The same elements along as few axes as can be."""
        walks: list[Walk] = []
        for walk in self.walks:
            if (
                walks
                and walk.is_plain
                and walks[-1].is_plain
                and walks[-1].stride == walk.extent * walk.stride
            ):
                walks[-1] = Walk(walks[-1].extent * walk.extent, walk.stride)
            elif walk.extent != 1 or not walk.is_plain:
                walks.append(walk)
        return replace(self, walks=tuple(walks))

"""Where each element of an output comes from. Most of this family's ops differ in nothing else."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from vkrun.ir.plan import Spec
from vkrun.ir.problem import Problem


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


@dataclass(frozen=True)
class Movement(Problem):
    routes: Mapping[str, Route]  # by output
    # For the walks that are not plain: a mode of `pad` or of `resize`, or "gather".
    rule: str = "constant"
    filler: complex = 0  # for a position outside x


@dataclass(frozen=True)
class Concat(Problem):
    axis: int

    @property
    def parts(self) -> list[str]:
        """The inputs, in order."""
        return sorted(self.inputs, key=lambda name: int(name[1:]))

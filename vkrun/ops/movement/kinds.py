"""The two kinds of problem. All ops but concat differ only in their routes."""

from collections.abc import Mapping
from dataclasses import dataclass

from vkrun.ir.problem import Problem
from vkrun.ops.routes import Route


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

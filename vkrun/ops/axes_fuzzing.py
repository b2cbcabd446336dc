"""Random shapes, for the families whose ops take tensors of any rank."""

from abc import ABC
from collections.abc import Mapping, Sequence

from vkrun.ir.problem import P
from vkrun.numerics.chooser import Chooser, Document, Freedom, Pick
from vkrun.ops.axes import RANK_LIMIT
from vkrun.ops.family import Fuzzing

_RANKS = (0, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4, *range(5, RANK_LIMIT + 1))


class AxesFuzzing(Fuzzing[P], ABC):
    def resize(
        self, problem: P, attrs: Document, pick: Pick, freedom: Freedom
    ) -> tuple[Mapping[str, Sequence[int]], Document]:
        """These ops name no sizes. For a user's shader, the fuzzer varies the axes that it is told."""
        return {name: spec.shape for name, spec in problem.inputs.items()}, attrs


def draw_shape(
    chooser: Chooser, least_rank: int = 0, most_rank: int = RANK_LIMIT, empty: bool = True
) -> list[int]:
    rank = chooser.pick([rank for rank in _RANKS if least_rank <= rank <= most_rank])
    lefts = range(rank, rank - RANK_LIMIT, -1)  # from the last axis, where vectors lie
    sizes = [chooser.size(2 / max(left, 2), used=left > 0) for left in lefts]
    sizes = [chooser.rarely(size, [0], one_in=60, used=empty) for size in sizes][:rank]
    return sizes if chooser.rarely(False, [True]) else sizes[::-1]


def draw_stretched(chooser: Chooser, shape: Sequence[int]) -> list[int]:
    """A shape that broadcasts to this one."""
    kept = [chooser.pick([True, True, False]) for _ in range(RANK_LIMIT)]
    dropped = chooser.rarely(0, range(len(shape) + 1))
    return [size if keeps else 1 for size, keeps in zip(shape, kept, strict=False)][dropped:]


def draw_axis(chooser: Chooser, rank: int) -> int:
    return chooser.pick([-1, *range(rank), *range(-rank, 0)])

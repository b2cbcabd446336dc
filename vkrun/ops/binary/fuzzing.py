"""Random shapes that broadcast."""

from collections.abc import Sequence

from vkrun.numerics.chooser import Chooser
from vkrun.ops.binary.problem import RANK_LIMIT


def broadcast_pair(chooser: Chooser, ranks: Sequence[int] | None = None) -> dict[str, list[int]]:
    if ranks is None:
        rank = chooser.pick([0, 1, 1, 2, 2, 2, 3, 3, 4, 4, *range(5, RANK_LIMIT + 1)])
        lower = chooser.pick(range(rank + 1))
        ranks = chooser.pick([(rank, rank), (rank, rank), (rank, lower), (lower, rank)])
    shapes: list[list[int]] = [[], []]
    for axis in range(RANK_LIMIT):  # from the last, where vectors lie
        left = max(ranks) - axis
        size = chooser.rarely(chooser.size(2 / max(left, 2), used=left > 0), [0], one_in=60)
        stretched = chooser.pick([None, None, 0, 1])
        for operand, shape in enumerate(shapes):
            if axis < ranks[operand]:
                shape.insert(0, 1 if stretched == operand else size)
    return dict(zip("ab", shapes, strict=True))

"""An invocation's own variables: trees of lists, with a Cell for each scalar."""

from collections.abc import Iterator
from typing import Any

from vkrun.backends.sim.lanes import Mask
from vkrun.backends.sim.layout import Type
from vkrun.backends.sim.values import Value, blend

Place = Any  # a Cell, or a list of places


class Cell:
    """The last store is kept apart from the earlier ones.

    Lanes mostly load what they stored together, so the two are seldom blended, and a loop's counter stays
    one number for all lanes even where some have left.
    """

    __slots__ = ("earlier", "mask", "value", "written")
    value: Value
    mask: Mask | None  # the lanes in which `value` holds
    earlier: Value
    written: Mask

    def __init__(self) -> None:
        self.mask = None

    def store(self, value: Value, mask: Mask) -> None:
        last = self.mask
        if last is None:
            self.earlier, self.written = None, mask
        elif last is not mask:
            if not last <= mask:
                self.earlier = self._whole(last)
            if not mask <= self.written:
                self.written |= mask
        self.value, self.mask = value, mask

    def load(self, mask: Mask) -> Value:
        """None if no lane has stored."""
        if self.mask is None:
            return None
        if not mask <= self.mask:
            self.value, self.mask, self.earlier = self._whole(self.mask), self.written, None
        return self.value

    def unwritten(self, mask: Mask) -> Mask:
        if self.mask is None:
            return mask
        return mask.batch.nobody if mask <= self.written else mask - self.written

    def _whole(self, last: Mask) -> Value:
        return self.value if self.earlier is None else blend(last, self.value, self.earlier)


def allocate(held: Type) -> Place:
    return [allocate(part) for part in held.parts] if held.is_composite else Cell()


def cells_in(place: Place) -> Iterator[Cell]:
    if type(place) is Cell:
        yield place
    else:
        for part in place:
            yield from cells_in(part)


def store_into(place: Place, value: Value, mask: Mask) -> None:
    if type(place) is Cell:
        place.store(value, mask)
    else:
        for part, part_value in zip(place, value, strict=True):
            store_into(part, part_value, mask)

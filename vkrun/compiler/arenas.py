"""Sharing memory between slots whose lives do not overlap."""

from collections.abc import Mapping
from itertools import count
from typing import NamedTuple

from vkrun.ir.plan import ALIGNMENT, Place, round_up


class Life(NamedTuple):
    """The first and the last phase in which a slot is in use."""

    first: int
    last: int

    def overlaps(self, other: "Life") -> bool:
        return self.first <= other.last and other.first <= self.last


def arrange(sizes: Mapping[str, int], lives: Mapping[str, Life], most_bytes: int) -> dict[str, Place]:
    """The largest slot is placed first, and each at the lowest offset that is free for all its life."""
    places: dict[str, Place] = {}
    for name in sorted(sizes, key=lambda name: -sizes[name]):
        taken = sorted(
            (place, sizes[other]) for other, place in places.items() if lives[other].overlaps(lives[name])
        )
        for arena in count():
            offset = 0
            for place, size in taken:
                if place.arena == arena and place.offset < offset + sizes[name]:
                    offset = max(offset, round_up(place.offset + size, ALIGNMENT))
            if not offset or offset + sizes[name] <= most_bytes:
                places[name] = Place(arena, offset)
                break
    return places

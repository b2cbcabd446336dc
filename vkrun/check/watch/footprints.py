"""The bytes that a dispatch touches, as far as they are known.

A simulated dispatch has its own. Another has those of the simulated ones that had the same push constants and
shapes, if these all agree. Otherwise, or if its grid is indirect, it could touch anything that it can reach.
"""

from collections.abc import Hashable, Iterable
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from vkrun.check.watch.trial import Trial
from vkrun.frontends.watch import masks
from vkrun.frontends.watch.capture import Capture
from vkrun.frontends.watch.commands import GRID_BYTES, Access, Launch
from vkrun.frontends.watch.pipelines import Pipeline
from vkrun.frontends.watch.regions import Region, Touched, Window, bound_windows, pointers_in, regions_of
from vkrun.frontends.watch.resources import Buffer


class Guess(NamedTuple):
    likely: list[Access]
    possible: list[Access]


class Footprints:
    def __init__(self, capture: Capture) -> None:
        self._capture = capture
        self._samples: dict[Hashable, tuple[list[Touched], list[Region]] | None] = {}  # None: they disagree
        self._reached: dict[Pipeline, set[Buffer]] = {}  # through addresses inside buffers
        self._guesses: dict[Launch, Guess] = {}

    def measured(self, trial: Trial) -> list[Access]:
        launch, regions = trial.replica.launch, list(trial.replica.regions.values())
        touched = [trial.touched.get(name, Touched()) for name in trial.replica.regions]
        self._reached.setdefault(launch.pipeline, set()).update(trial.replica.reached_from_buffers)
        accesses = _accesses(launch, regions, touched)
        if not trial.is_complete:
            return accesses + _possible(window for region in regions for window in region.windows)
        key = _likeness(launch, regions_of(bound_windows(launch, self._capture)))
        known = self._samples.setdefault(key, (touched, regions))
        if known and known[0] != touched:
            self._samples[key] = None
        self._guesses.clear()
        return accesses

    def guessed(self, launch: Launch, addressable: Iterable[Buffer]) -> Guess:
        if launch not in self._guesses:
            self._guesses[launch] = self._guess(launch, addressable)
        return self._guesses[launch]

    def _guess(self, launch: Launch, addressable: Iterable[Buffer]) -> Guess:
        windows, has_addresses = bound_windows(launch, self._capture), launch.pipeline.has_addresses
        regions = regions_of(windows)
        if has_addresses:
            pointers = pointers_in(np.frombuffer(launch.push, np.uint8), 4, addressable).values()
            reached = {buffer for buffer, _ in pointers} | self._reached.get(launch.pipeline, set())
            windows += [
                Window(each, each.bytes())
                for each in sorted(reached, key=attrgetter("id"))
                if not each.is_gone
            ]
        possible = _possible(windows)
        if not launch.indirect and (known := self._samples.get(_likeness(launch, regions))):
            likely = _accesses(launch, known[1] if has_addresses else regions, known[0])
            return Guess([_as_borrowed(each, windows) for each in likely], possible)
        return Guess(_accesses(launch, [], []) + possible, possible)


def _as_borrowed(access: Access, windows: list[Window]) -> Access:
    """A uniform block may hold an offset, as push constants do, and so move a part of a window."""
    has_uniforms = any(each.read_kind == masks.UNIFORM_READ for each in windows)
    is_whole = any(each.resource is access.resource and each.spans == access.spans for each in windows)
    return access._replace(certain=is_whole or not has_uniforms)


def _likeness(launch: Launch, regions: list[Region]) -> Hashable:
    """Equal for dispatches that touch the same bytes of their regions, unless the data decides that."""
    layout = tuple(
        (number, window.spans.start - region.start, window.spans.stop - region.start)
        for number, region in enumerate(regions)
        for window in region.windows
    )
    places = tuple(launch.descriptors) if launch.pipeline.has_addresses else ()
    return launch.pipeline, launch.base, launch.groups, launch.push, layout, places


def _accesses(launch: Launch, regions: list[Region], touched: list[Touched]) -> list[Access]:
    """`touched` counts from the start of each region."""
    accesses = [
        access
        for region, each in zip(regions, touched, strict=True)
        for window in region.windows
        for access in window.accesses(each.shifted(region.start), certain=True)
    ]
    if launch.indirect:
        buffer, offset = launch.indirect
        grid = buffer.bytes(offset, GRID_BYTES)
        accesses.append(Access(buffer, grid, masks.INDIRECT_READ, masks.DRAW_INDIRECT))
    return accesses


def _possible(windows: Iterable[Window]) -> list[Access]:
    return [
        access
        for window in windows
        for access in window.accesses(Touched(window.spans, window.spans), certain=False)
    ]

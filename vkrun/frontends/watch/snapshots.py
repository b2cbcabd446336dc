"""What the layer copied out around one dispatch."""

import numpy as np

from vkrun.frontends.watch.resources import Image, Resource, Space
from vkrun.frontends.watch.spans import NOTHING, Spans
from vkrun.frontends.watch.timeline import Timeline
from vkrun.ir.plan import Array

# What --poison fills new memory with: a NaN in float32, and in each half.
POISON = 0x7FD37FE5


class Snapshot:
    def __init__(self, timeline: Timeline, is_whole: bool, blob: int, is_poisoned: bool) -> None:
        self._is_poisoned = is_poisoned
        self.capture = capture = timeline.capture
        self.is_whole = is_whole  # else the dispatch never ended
        self._parts: list[tuple[Resource, int, int, int, int]] = []
        self._untouched: dict[Space, Spans] = {}
        for name, (id_, *numbers) in capture.records(blob):
            resource = timeline.resources[id_]
            if name == "untouched":
                self._untouched[resource.space] = self._untouched.get(resource.space, NOTHING) | Spans.of(
                    *numbers
                )
            else:
                offset, view, before, after = numbers
                self._parts.append((resource, offset, view, before, after))

    def contents(self, space: Space, start: int, stop: int, after: bool = False) -> Array | None:
        """None unless it has all of those bytes."""
        data, missing = np.zeros(stop - start, np.uint8), Spans.of(start, stop - start)
        # After the dispatch, a part that was not copied again counts only where no other says better.
        for resource, offset, view, first, last in sorted(self._parts, key=lambda part: not part[4]):
            if resource.space is not space or not missing.meets(resource.bytes(offset)):
                continue
            part = self.capture.chunks(last if after and last else first)
            if isinstance(resource, Image):
                spans = resource.subresources(*self.capture.numbers(view)[2:6])
            else:
                spans = resource.bytes(offset, part.size)
            for low, high in (spans & missing).edges.reshape(-1, 2):
                at = (spans & Spans.of(0, low)).size
                data[low - start : high - start] = part[at : at + high - low]
            missing -= spans
        return None if missing else data

    def unwritten(self, space: Space, start: int, data: Array) -> Spans:
        """Of the bytes that `data` holds, those that nothing has written."""
        spans = Spans.of(start, data.size) - space.written
        # The host may write a page between the submission and the dispatch, but then hardly with zeros.
        fresh = spans & self._untouched.get(space, NOTHING)
        is_fresh = fresh and not data[fresh.flags(start, data.size)].any()
        spans -= space.mapped - fresh if is_fresh else space.mapped
        if (
            self._is_poisoned
        ):  # it survives copies, and shows where a dispatch that was not simulated wrote nothing
            words = data[-start % 4 :]
            poisoned = Spans.where(words[: words.size // 4 * 4].view("<u4") == POISON)
            spans |= Spans(4 * poisoned.edges + start + -start % 4)
        return spans

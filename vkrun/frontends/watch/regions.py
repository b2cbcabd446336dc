"""The memory that a dispatch can reach, as the regions that become the slots of its Plan."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from vkrun.frontends.watch import masks
from vkrun.frontends.watch.capture import Capture
from vkrun.frontends.watch.commands import Access, Descriptor, Launch
from vkrun.frontends.watch.resources import Buffer, Image, Resource
from vkrun.frontends.watch.spans import NOTHING, Spans
from vkrun.ir.plan import Array

# By VkDescriptorType: from the combined image sampler to the uniform texel buffer, and the uniform buffers.
_READS = {**dict.fromkeys((1, 2, 4), masks.SAMPLED_READ), **dict.fromkeys((6, 8), masks.UNIFORM_READ)}


class Touched(NamedTuple):
    read: Spans = NOTHING
    written: Spans = NOTHING
    atomic: Spans = NOTHING  # of those, the bytes that only atomics touched

    def shifted(self, by: int) -> "Touched":
        return Touched(*(each.shifted(by) for each in self))


class Window(NamedTuple):
    """What one descriptor covers, or one level of an image, or a buffer that an address leads to."""

    resource: Resource
    spans: Spans
    descriptor: Descriptor | None = None
    level: int = 0  # counted from the view's first
    may_read: bool = True
    may_write: bool = True

    @property
    def read_kind(self) -> int:
        return _READS.get(self.descriptor.type, masks.STORAGE_READ) if self.descriptor else masks.STORAGE_READ

    def accesses(self, touched: Touched, certain: bool) -> Iterator[Access]:
        for kind, spans, may in (
            (self.read_kind, touched.read, self.may_read),
            (masks.STORAGE_WRITE, touched.written, self.may_write),
        ):
            if may and spans.meets(self.spans):
                inside = spans if self.spans.covers(spans) else spans & self.spans
                parts = (inside - touched.atomic, inside & touched.atomic) if touched.atomic else (inside,)
                for atomic, part in enumerate(parts):
                    if part:
                        yield Access(self.resource, part, kind, masks.COMPUTE, certain, bool(atomic))


@dataclass(eq=False)
class Region:
    """Windows that overlap."""

    start: int
    stop: int
    windows: list[Window] = field(default_factory=list)

    @property
    def resource(self) -> Resource:
        return self.windows[0].resource


def bound_windows(launch: Launch, capture: Capture) -> list[Window]:
    windows = []
    for each in launch.descriptors:
        variables, resource = launch.pipeline.variables[each.set, each.binding], each.resource
        may_write = any("write" in variable.access and variable.written for variable in variables)
        may_read = any("read" in variable.access for variable in variables)
        if isinstance(resource, Image):
            first, levels, layer, layers = capture.numbers(each.view)[2:6]
            levels = 1 if each.type not in _READS else levels  # a storage image has only its first
            spans = [resource.subresources(first + level, 1, layer, layers) for level in range(levels)]
        else:
            spans = [resource.bytes(each.offset, each.size)] if resource else []
        windows += [
            Window(resource, span, each, level, may_read, may_write)
            for level, span in enumerate(spans)
            if resource and span
        ]
    return windows


def regions_of(windows: Iterable[Window]) -> list[Region]:
    """In the order of their first windows."""
    regions: list[Region] = []
    for window in windows:
        space, spans = window.resource.space, window.spans
        met = [
            r for r in regions if r.resource.space is space and r.start < spans.stop and spans.start < r.stop
        ]
        if not met:
            regions.append(Region(spans.start, spans.stop, [window]))
            continue
        first, *others = met
        first.start = min(spans.start, *(each.start for each in met))
        first.stop = max(spans.stop, *(each.stop for each in met))
        first.windows += [*(each for other in others for each in other.windows), window]
        regions = [each for each in regions if each not in others]
    return regions


def pointers_in(data: Array, step: int, buffers: Iterable[Buffer]) -> dict[int, tuple[Buffer, int]]:
    """By its place in the bytes, each word that is the address of a byte in one of the buffers."""
    if data.size < 8 or not (buffers := sorted(buffers, key=lambda buffer: buffer.size)):
        return {}
    words = np.ndarray(((data.size - 8) // step + 1,), "<u8", data, strides=(step,))
    least, most = min(each.address for each in buffers), max(each.address + each.size for each in buffers)
    places = np.flatnonzero((words >= least) & (words < most))
    found = {}
    for buffer in buffers:  # of aliased ones, the largest wins
        offsets = words[places] - np.uint64(buffer.address)
        for place, offset in zip(places[offsets < buffer.size], offsets[offsets < buffer.size], strict=True):
            found[int(place) * step] = buffer, int(offset)
    return dict(sorted(found.items()))

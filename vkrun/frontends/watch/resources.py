"""A program's memory, buffers and images, as they stand at one moment of its run."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from vkrun.frontends.watch.spans import EVERYTHING, NOTHING, Spans
from vkrun.ir.plan import Grid


@dataclass(eq=False)
class Space:
    """Where bytes lie: an allocation, which aliased buffers share, or the texels of one image."""

    written: Spans = NOTHING
    mapped: Spans = NOTHING  # the host may have written these


@dataclass(eq=False)
class Resource:
    """Memory, and what is bound to it. Until then a buffer has a space of its own, as a sparse one keeps."""

    id: int
    name: str  # its debug name, if it has one
    size: int = 0
    space: Space = field(default_factory=lambda: Space(EVERYTHING))
    start: int = 0  # in the space
    memory: "Resource | None" = None
    destroyed: bool = False

    def __str__(self) -> str:
        noun = "memory" if type(self) is Resource else type(self).__name__.lower()
        return f'{noun} "{self.name}"' if self.name else f"{noun} #{self.id}"

    @property
    def is_gone(self) -> bool:
        return self.destroyed or bool(self.memory and self.memory.destroyed)

    def bytes(self, offset: int = 0, size: int = 1 << 64) -> Spans:
        """In its space, cut off at its end."""
        return Spans.of(self.start + offset, min(size, self.size - offset))


@dataclass(eq=False)
class Buffer(Resource):
    address: int = 0


class Chroma(NamedTuple):
    """The planes after the first, in a format that has several. Each plane counts as a level."""

    x_shift: int
    y_shift: int
    texel_bytes: int


@dataclass(eq=False)
class Image(Resource):
    """Its bytes are numbered by level, layer, depth, height and width, whatever the driver does."""

    extent: Grid = (1, 1, 1)
    levels: int = 1
    layers: int = 1
    texel_bytes: int = 1
    chroma: Chroma | None = None

    def __post_init__(self) -> None:
        self.size = self._level_start(self.levels)

    def texel_bytes_at(self, level: int) -> int:
        return self.chroma.texel_bytes if self.chroma and level else self.texel_bytes

    def extent_at(self, level: int) -> Grid:
        if self.chroma and level:
            return self.extent[0] >> self.chroma.x_shift, self.extent[1] >> self.chroma.y_shift, 1
        width, height, depth = (max(side >> level, 1) for side in self.extent)
        return width, height, depth

    def subresources(self, level: int, levels: int, layer: int, layers: int) -> Spans:
        spans, layers = NOTHING, min(layers, self.layers - layer)
        for each in range(level, min(level + levels, self.levels)):
            size = self._layer_bytes(each)
            spans |= Spans.of(self._level_start(each) + layer * size, layers * size)
        return spans

    def count_texels(self, spans: Spans) -> int:
        levels = (spans & self.subresources(level, 1, 0, self.layers) for level in range(self.levels))
        return sum(each.size // self.texel_bytes_at(level) for level, each in enumerate(levels))

    def box(self, level: int, layer: int, layers: int, corner: Grid, extent: Grid) -> Spans:
        width, height, depth = self.extent_at(level)
        (x, y, z), layers = corner, min(layers, self.layers - layer)
        if layers > 1 and depth == 1:  # a copy to or from a volume counts these layers as its depth
            extent = extent[0], extent[1], 1
        planes = np.arange(layer, layer + layers)[:, None] * depth + np.arange(z, min(z + extent[2], depth))
        rows = planes[..., None] * height + np.arange(y, min(y + extent[1], height))
        starts = self._level_start(level) + (rows * width + min(x, width)) * self.texel_bytes_at(level)
        return Spans.rows(starts, max(min(extent[0], width - x), 0) * self.texel_bytes_at(level))

    def _layer_bytes(self, level: int) -> int:
        width, height, depth = self.extent_at(level)
        return width * height * depth * self.texel_bytes_at(level)

    def _level_start(self, level: int) -> int:
        return self.layers * sum(map(self._layer_bytes, range(level)))

"""Choosing the tile and the split of an implicit GEMM, by a model of its time.

The model's constants are a least-squares fit to an H100's times over layers of many sizes. Only their
ratios matter, and the device enters through its count of cores.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from vkrun.compiler.gemm import GemmShape
from vkrun.ir.plan import Limits, ceil_div, round_up

_SPLITS = (1, 2, 3, 4, 6, 8, 12, 18, 24, 36, 64, 128, 256)
_LEAST_SPLIT_PRODUCTS = 64
_MOST_WORKGROUPS_PER_CORE = 8  # more splits than fill these only add work
_FINISH_NS = 2300
_FINISH_NS_PER_SUM = 0.2  # on one core
_FINISH_NS_PER_SPLIT = 30


@dataclass(frozen=True)
class Tile:
    pixels: int
    filters: int
    own_pixels: int
    own_filters: int
    step: int
    resident: int  # workgroups on one core at a time
    rate: float  # multiply-adds a nanosecond, of a core that is full
    latency: float  # nanoseconds a product, of a workgroup that runs alone
    prefetch: bool = False

    def schedule(self, splits: int) -> dict[str, int]:
        return {
            "TILE_PIXELS": self.pixels,
            "TILE_FILTERS": self.filters,
            "OWN_PIXELS": self.own_pixels,
            "OWN_FILTERS": self.own_filters,
            "STEP": self.step,
            "SPLITS": splits,
        }


@dataclass(frozen=True)
class Tiles:
    """A kernel's tiles. A layer chooses among three, so that all its sizes share few pipelines."""

    narrow: Sequence[Tile]  # for filters that tiles of 64 would mostly waste
    medium: Sequence[Tile]  # the same for 128
    wide: Sequence[Tile]
    overhead: int  # a workgroup's start and end, as a number of products
    odd: Sequence[Tile] = ()  # one of these replaces the largest tile where it wastes less

    @property
    def all(self) -> list[Tile]:
        return list(dict.fromkeys((*self.narrow, *self.medium, *self.wide, *self.odd)))

    def choose(self, shape: GemmShape, limits: Limits) -> tuple[Tile, int]:
        filters = shape.columns
        if round_up(filters, 64) >= 1.25 * round_up(filters, 32):
            tiles = self.narrow
        else:
            tiles = self.medium if round_up(filters, 128) >= 1.25 * round_up(filters, 64) else self.wide
        best = max((tiles[-1], *self.odd), key=lambda tile: tile.rate / round_up(filters, tile.filters))
        tiles = (*tiles[:-1], best)
        return min(_options(shape, limits, tiles), key=lambda option: self._time(shape, limits, *option))

    def options(self, shape: GemmShape, limits: Limits) -> Iterator[tuple[Tile, int]]:
        return _options(shape, limits, self.all)

    def _time(self, shape: GemmShape, limits: Limits, tile: Tile, splits: int) -> float:
        products = round_up(ceil_div(shape.depth, splits), tile.step) + self.overhead
        per_core = ceil_div(shape.count_tiles(tile.pixels, tile.filters) * splits, limits.cores)
        busy = per_core * tile.pixels * tile.filters / tile.rate
        waiting = ceil_div(per_core, tile.resident) * tile.latency
        finish = _FINISH_NS + splits * (
            _FINISH_NS_PER_SPLIT + _FINISH_NS_PER_SUM * shape.outputs / limits.cores
        )
        return products * math.hypot(busy, waiting) + (finish if splits > 1 else 0)


def _options(shape: GemmShape, limits: Limits, tiles: Sequence[Tile]) -> Iterator[tuple[Tile, int]]:
    for tile in tiles:
        most = min(
            shape.depth // _LEAST_SPLIT_PRODUCTS,
            _MOST_WORKGROUPS_PER_CORE * limits.cores // shape.count_tiles(tile.pixels, tile.filters),
        )
        yield from ((tile, splits) for splits in _SPLITS if splits <= max(most, 1))

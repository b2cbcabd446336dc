"""The tiles of the weight gradient, and a model of their time that chooses one and splits the sum.

The rates are an H100's. Only their ratios matter, and a device enters through its limits.
"""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass

from vkrun.compiler.fragments import FULL_SIDE
from vkrun.compiler.gemm import GemmShape
from vkrun.ir.plan import Limits, MatrixShape, ceil_div, round_up

START_NS = 2000  # of a round of workgroups
PART_NS = 0.25  # to write one partial sum and read it again, on one core
_BYTES_PER_NS = 26  # from memory, to one core
_VALUE_NS = 0.02  # what each fetch of an operand adds, also where another tile has brought it into the cache


@dataclass(frozen=True)
class Tile:
    filters: int
    columns: int
    own_filters: int  # of an invocation, or on matrix units of a subgroup
    own_columns: int
    step: int
    resident: int  # workgroups that keep one core busy
    rate: float  # multiply-adds a nanosecond, of such a core
    sides: int = 1  # of shared memory
    fetches_early: bool = False  # before the barrier, which helps most tiles that wait for memory


@dataclass(frozen=True)
class Multiplier:
    name: str
    tiles: Sequence[Tile]  # the smallest last
    lanes: int
    on_matrix_units: bool = False

    def team(self, limits: Limits) -> int:
        """How many invocations own some sums together."""
        return limits.subgroup_size if self.on_matrix_units else 1

    def schedule(self, tile: Tile, splits: int, fragment: MatrixShape | None) -> dict[str, int]:
        rows, columns, depth = astuple(fragment)[:3] if fragment else (FULL_SIDE,) * 3
        return {
            "TILE_FILTERS": tile.filters * rows // FULL_SIDE,
            "TILE_COLUMNS": tile.columns * columns // FULL_SIDE,
            "OWN_FILTERS": tile.own_filters * rows // FULL_SIDE,
            "OWN_COLUMNS": tile.own_columns * columns // FULL_SIDE,
            "STEP": tile.step * depth // FULL_SIDE,
            "SIDES": tile.sides,
            "FETCHES_EARLY": int(tile.fetches_early),
            "SPLITS": splits,
        }

    def options(self, shape: GemmShape, limits: Limits) -> Iterator[tuple[Tile, int]]:
        """Each tile that fits, with the splits that fill the device a whole number of times."""
        # A processor has few registers, and compiles slowly.
        for tile in (
            self.tiles[-1:] if limits.cpu else (each for each in self.tiles if self._fits(each, limits))
        ):
            tiles, most = shape.count_tiles(tile.filters, tile.columns), ceil_div(shape.depth, 2 * tile.step)
            for each_core in (1, 2, 3, 4, 6, 8):
                yield tile, min(max(limits.cores * each_core // tiles, 1), most)

    def _fits(self, tile: Tile, limits: Limits) -> bool:
        own_sums = tile.own_filters * tile.own_columns // self.team(limits)
        values = tile.filters + tile.columns
        row_bytes = 2 * values + 32 if self.on_matrix_units else 4 * values
        return (
            tile.sides * tile.step * row_bytes <= limits.shared_bytes
            and tile.filters * tile.columns // own_sums <= min(limits.invocations, limits.local_size[0])
            and 1.5 * own_sums <= limits.registers
        )


TILED = Multiplier(
    "tiled",
    (
        Tile(128, 128, 8, 16, step=8, resident=2, rate=190, sides=2),
        Tile(64, 224, 4, 28, step=8, resident=2, rate=168, sides=2),
        Tile(64, 192, 8, 12, step=8, resident=2, rate=184, sides=2),
        Tile(128, 64, 8, 8, step=8, resident=3, rate=160, sides=2),
        Tile(64, 128, 8, 8, step=8, resident=3, rate=160, sides=2),
        Tile(32, 96, 4, 12, step=8, resident=6, rate=148, sides=2),
        Tile(32, 64, 4, 4, step=16, resident=4, rate=130, sides=2),
    ),
    lanes=4,
)
MATRIX = Multiplier(
    "matrix",
    (
        Tile(128, 288, 64, 48, step=48, resident=1, rate=1330),
        Tile(128, 192, 64, 48, step=64, resident=1, rate=1260),
        Tile(128, 128, 64, 64, step=32, resident=2, rate=1335, fetches_early=True),
        Tile(128, 128, 64, 32, step=32, resident=1, rate=1100, sides=2),
        Tile(128, 64, 32, 32, step=96, resident=1, rate=800, fetches_early=True),
        Tile(64, 128, 32, 32, step=96, resident=1, rate=800, fetches_early=True),
        Tile(64, 256, 64, 64, step=32, resident=2, rate=1050, fetches_early=True),
        Tile(64, 192, 64, 48, step=32, resident=2, rate=1020, fetches_early=True),
        Tile(32, 288, 32, 48, step=32, resident=2, rate=600, fetches_early=True),
        Tile(64, 64, 32, 32, step=64, resident=2, rate=645, fetches_early=True),
        Tile(64, 64, 32, 32, step=32, resident=4, rate=650, fetches_early=True),
    ),
    lanes=8,
    on_matrix_units=True,
)


def nanoseconds(shape: GemmShape, operand_bytes: int, limits: Limits, tile: Tile, splits: int) -> float:
    each_core = ceil_div(shape.count_tiles(tile.filters, tile.columns) * splits, limits.cores)
    rounds, pixels = ceil_div(each_core, tile.resident), round_up(ceil_div(shape.depth, splits), tile.step)
    # A core that is not full runs its workgroups faster, but not in proportion.
    busy, sums = (each_core + rounds * tile.resident) / 2, tile.filters * tile.columns
    multiplying = busy * sums * pixels / tile.rate
    fetched = each_core * pixels * (tile.filters + tile.columns)
    reading = operand_bytes / limits.cores / _BYTES_PER_NS + fetched * _VALUE_NS
    return rounds * START_NS + max(multiplying, reading) + each_core * sums * PART_NS

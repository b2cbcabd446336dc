"""The weight gradient as a product of matrices: glsl/weight_gradient/tiled.comp and matrix.comp."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from vkrun.core.plan import Limits, MatrixShape, ceil_div, round_up
from vkrun.ops.conv.backward.kernels.weights import add_parts, reserve_parts, sizes_of, stage
from vkrun.ops.conv.backward.problem import WeightGradient
from vkrun.ops.conv.kernels.operands import require_plain_sums
from vkrun.planning.builder import Builder, Numbers, module_name
from vkrun.planning.fit import longest_loop
from vkrun.planning.gemm import GemmShape
from vkrun.planning.kernel import Kernel, require, widest_run

_BUNDLE_WIDTH = 32  # filters or channels, up to which small groups are multiplied as one
_FULL_FRAGMENT = 16  # a device with smaller fragments gets tiles that are smaller in step
_ROW_THREADS = 8  # fetch a cache line together
_START_NS = 2000  # of a round of workgroups
_PART_NS = 0.25  # to write one partial sum and read it again, on one core


@dataclass(frozen=True)
class Tile:
    filters: int
    columns: int
    own_filters: int
    own_columns: int
    step: int
    resident: int  # workgroups that keep one core busy
    rate: float  # multiply-adds a nanosecond, of such a core
    sides: int = 1  # of shared memory

    @property
    def owners(self) -> int:
        """Invocations, or on matrix units subgroups."""
        return self.filters // self.own_filters * self.columns // self.own_columns


@dataclass(frozen=True)
class Multiplier:
    name: str
    tiles: Sequence[Tile]
    lanes: int
    on_matrix_units: bool = False

    def operand_type(self, gradient: WeightGradient) -> str:
        dtype = gradient.inputs["x"].dtype
        return "float16" if self.on_matrix_units and (dtype, gradient.math) == ("float32", "half") else dtype

    def schedule(self, tile: Tile, splits: int, limits: Limits) -> dict[str, int]:
        side = limits.fragment if self.on_matrix_units and limits.fragment else _FULL_FRAGMENT
        sizes = {
            "TILE_FILTERS": tile.filters,
            "TILE_COLUMNS": tile.columns,
            "OWN_FILTERS": tile.own_filters,
            "OWN_COLUMNS": tile.own_columns,
            "STEP": tile.step,
        }
        return {name: size * side // _FULL_FRAGMENT for name, size in sizes.items()} | {
            "SIDES": tile.sides,
            "SPLITS": splits,
        }


_TILED = Multiplier(
    "tiled",
    (
        Tile(128, 128, 8, 16, step=8, resident=2, rate=185, sides=2),
        Tile(64, 192, 8, 12, step=8, resident=2, rate=184, sides=2),
        Tile(128, 64, 8, 8, step=8, resident=3, rate=158, sides=2),
        Tile(64, 128, 8, 8, step=8, resident=3, rate=158, sides=2),
        Tile(32, 96, 4, 12, step=8, resident=6, rate=148, sides=2),
        Tile(32, 64, 4, 4, step=16, resident=4, rate=130, sides=2),
    ),
    lanes=4,
)
_MATRIX = Multiplier(
    "matrix",
    (
        Tile(128, 192, 64, 48, step=32, resident=1, rate=1200, sides=2),
        Tile(128, 128, 64, 64, step=32, resident=2, rate=1200),
        Tile(64, 192, 64, 48, step=32, resident=2, rate=1000),
        Tile(64, 256, 64, 64, step=32, resident=2, rate=1000),
        Tile(256, 64, 64, 64, step=32, resident=2, rate=1000),
        Tile(32, 320, 32, 80, step=32, resident=2, rate=500),
        Tile(64, 64, 32, 32, step=32, resident=4, rate=500),
    ),
    lanes=8,
    on_matrix_units=True,
)
MULTIPLIERS = (_MATRIX, _TILED)


def _bundle_groups(gradient: WeightGradient) -> int:
    """Only the products within a group are kept, but a tile is then no longer mostly empty."""
    most = _BUNDLE_WIDTH // max(gradient.group_channels, gradient.group_filters)
    return max(count for count in range(1, max(most, 1) + 1) if gradient.groups % count == 0)


def _shape(multiplier: Multiplier, gradient: WeightGradient) -> GemmShape:
    bundled = _bundle_groups(gradient)
    channels = round_up(bundled * gradient.group_channels, 4)
    filters = round_up(bundled * gradient.group_filters, multiplier.lanes)
    return GemmShape(filters, gradient.window.taps * channels, gradient.pixels, gradient.groups // bundled)


def _fits(multiplier: Multiplier, tile: Tile, limits: Limits) -> bool:
    threads, sums = tile.owners, tile.own_filters * tile.own_columns
    shared = tile.sides * tile.step * (tile.filters + tile.columns) * 4
    if multiplier.on_matrix_units:
        threads, sums = threads * limits.subgroup_size, sums // limits.subgroup_size
        shared = tile.sides * tile.step * (tile.filters + tile.columns + 16) * 2
    return limits.cpu or (
        shared <= limits.shared_bytes and threads <= limits.invocations and 1.5 * sums <= limits.registers
    )


def _options(multiplier: Multiplier, shape: GemmShape, limits: Limits) -> Iterator[tuple[Tile, int]]:
    """Each tile, with the splits that fill the device a whole number of times."""
    for tile in multiplier.tiles:
        if _fits(multiplier, tile, limits):
            tiles, most = shape.count_tiles(tile.filters, tile.columns), ceil_div(shape.depth, 2 * tile.step)
            for each_core in (1, 2, 3, 4, 6, 8):
                yield tile, min(max(limits.cores * each_core // tiles, 1), most)


def _nanoseconds(shape: GemmShape, limits: Limits, tile: Tile, splits: int) -> float:
    each_core = ceil_div(shape.count_tiles(tile.filters, tile.columns) * splits, limits.cores)
    rounds, pixels = ceil_div(each_core, tile.resident), round_up(ceil_div(shape.depth, splits), tile.step)
    # A core that is not full runs its workgroups faster, but not in proportion.
    busy = (each_core + rounds * tile.resident) / 2
    return rounds * _START_NS + tile.filters * tile.columns * (
        busy * pixels / tile.rate + each_core * _PART_NS
    )


def _choose(multiplier: Multiplier, gradient: WeightGradient, limits: Limits) -> Numbers:
    require_plain_sums(gradient)
    if multiplier.on_matrix_units:
        dtype, side = multiplier.operand_type(gradient), limits.fragment or 0
        require(dtype != "float32", "takes float32 only with `math: half`")
        require(
            MatrixShape(side, side, side, dtype, "float32") in limits.matrix_shapes,
            f"needs VK_KHR_cooperative_matrix for {dtype}, which the device lacks",
        )
    shape = _shape(multiplier, gradient)
    options = list(_options(multiplier, shape, limits))
    require(options, "has no tile that fits this device")
    return multiplier.schedule(*min(options, key=lambda option: _nanoseconds(shape, limits, *option)), limits)


def _alternatives(multiplier: Multiplier, gradient: WeightGradient, limits: Limits) -> list[Numbers]:
    options = dict.fromkeys(_options(multiplier, _shape(multiplier, gradient), limits))
    return [multiplier.schedule(tile, splits, limits) for tile, splits in options]


def _constants(multiplier: Multiplier, schedule: Numbers, limits: Limits) -> dict[str, int]:
    constants = {name: value for name, value in schedule.items() if name != "SPLITS"}
    threads = (
        schedule["TILE_FILTERS"]
        // schedule["OWN_FILTERS"]
        * schedule["TILE_COLUMNS"]
        // schedule["OWN_COLUMNS"]
    )
    if multiplier.on_matrix_units:
        threads *= limits.subgroup_size
        constants["FRAGMENT"] = limits.fragment or 0
    row_threads = max(
        threads // schedule["STEP"], min(_ROW_THREADS, schedule["TILE_FILTERS"] // multiplier.lanes)
    )
    return {"THREADS": threads, "ROW_THREADS": row_threads, "LANES": multiplier.lanes} | constants


def _build(multiplier: Multiplier, builder: Builder, gradient: WeightGradient, schedule: Numbers) -> None:
    window, limits, step = gradient.window, builder.limits, schedule["STEP"]
    shape, dtype = _shape(multiplier, gradient), multiplier.operand_type(gradient)
    channels = shape.columns // window.taps
    split_steps = min(ceil_div(shape.depth, step * schedule["SPLITS"]), longest_loop(limits, step))
    sizes = sizes_of(gradient) | {
        "BUNDLES": shape.groups,
        "BUNDLE_GROUPS": gradient.groups // shape.groups,
        "BUNDLE_CHANNELS": channels,
        "BUNDLE_FILTERS": shape.rows,
        "PADDED_FILTERS": round_up(shape.rows, schedule["TILE_FILTERS"]),
        "PADDED_COLUMNS": round_up(shape.columns, schedule["TILE_COLUMNS"]),
        "SPLITS": ceil_div(shape.depth, split_steps * step),
        "SPLIT_PIXELS": split_steps * step,
        "PADDED": int(any(axis.before or axis.after for axis in window.axes)),
        "POINTWISE": int(
            all(axis.taps == axis.stride == 1 and axis.size == axis.outputs for axis in window.axes)
        ),
    }
    buffers = {
        "x": stage(builder, "x", window, shape.groups, channels, dtype),
        "dy": stage(builder, "dy", window.swapped(gradient.filters), shape.groups, shape.rows, dtype),
        "partial": reserve_parts(builder, sizes),
    }
    constants = _constants(multiplier, schedule, limits) | {"RUN": widest_run(channels, multiplier.lanes)}
    workgroups = shape.count_tiles(schedule["TILE_FILTERS"], schedule["TILE_COLUMNS"]) * sizes["SPLITS"]
    builder.dispatch(
        module_name(f"weight_gradient_{multiplier.name}", dtype),
        workgroups * constants["THREADS"],
        sizes,
        buffers,
        constants,
        subgroup_size=limits.subgroup_size if multiplier.on_matrix_units else None,
    )
    add_parts(builder, gradient, sizes, buffers["partial"])


def _kernel(multiplier: Multiplier) -> Kernel[WeightGradient]:
    return Kernel(
        multiplier.name,
        partial(_build, multiplier),
        partial(_choose, multiplier),
        partial(_alternatives, multiplier),
        suits=lambda _, limits: not (multiplier.on_matrix_units and limits.cpu),
    )


KERNELS = tuple(map(_kernel, MULTIPLIERS))

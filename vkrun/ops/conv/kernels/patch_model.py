"""Which schedules of the patch kernel are worth a look, and a model of their time.

scripts/fit_models.py fits the model's costs to an H200's times. The device enters through its count of cores.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product

import numpy as np

from vkrun.compiler.patches import patches_along
from vkrun.ir.plan import Limits
from vkrun.ops.conv.kernels.operands import activation_instructions
from vkrun.ops.conv.kernels.patch_layout import FRAGMENT, SUBGROUP, Each, PatchLayout, ceil_div, round_up
from vkrun.ops.conv.kernels.step import ConvStep

_SHORTLIST = 32
_MOST_WASTE = 1.15  # of rows, filters or channels
# Through Vulkan, a core's workgroups together get no more shared memory than one of them may ask for.
_CORE_REGISTERS, _CORE_SHARED_BYTES, _CORE_THREADS = 65536, 49152, 2048
_QUARTERS = 4  # of a core, each with its own registers and matrix unit
_LINE_BYTES = 128
_MANY_PRODUCTS = 2e9
_CACHE_BYTES = 30e6  # of x and y that stay in the L2 cache
# Subgroups along the filters, along the columns, and along the sum.
_TEAMS = [
    team
    for team in product((1, 2, 3, 4, 5, 8), (1, 2, 4), (1, 2, 4, 8))
    if 4 <= team[0] * team[1] * team[2] <= 8
]
_TEAMS += [(2, 1, 1), (3, 1, 1), (6, 1, 1), (7, 1, 1), (5, 1, 2), (1, 1, 16)]
_TEAMS += [(6, 2, 1), (12, 1, 1), (3, 4, 1), (6, 1, 2), (3, 2, 2), (4, 3, 1)]  # three subgroups to a quarter


@dataclass(frozen=True)
class Costs:
    """In clocks. A fragment is 256 values."""

    # Of a core's pipes, which all its workgroups share:
    product: float = 2.81  # of two fragments
    uneven: float = 0.758  # how much it counts that subgroups do not divide among the quarters
    load: float = 2.75  # a fragment into registers
    fill: float = 1.47  # a fragment from x into shared memory
    line: float = 0.505  # a cache line that a load or a store touches
    narrow_load: float = 1.44  # of single channels
    exchange: float = 25.8  # a fragment of sums through shared memory
    instruction: float = 0.0146
    activating: float = 0.104  # an instruction of the activation
    cache_byte: float = 0.0094
    sharing: float = 0.181  # how often a core's workgroups find each other's weights in its own cache
    # Of the device, for each workgroup when all cores are busy:
    residual: float = 1.57  # a byte of it, against one of y
    tensor_byte: float = 0.0335  # of x or y, in the L2 cache
    ragged: float = 1.32  # a stretch of a channels-first y, which starts and ends within a sector
    memory_byte: float = 0.0217
    split_line: float = 0.79  # how much it counts that a step takes only a part of a line of x
    overlap: float = 1.71  # how fully the pipes overlap
    # Of one subgroup, which nothing but other workgroups can hide:
    start: float = 919.0
    own_product: float = 2.09
    own_load: float = 0.73
    own_access: float = 13.3
    own_activating: float = 2.98
    own_residual: float = 7.53
    own_exchange: float = 32.5
    locating: float = 20.2  # a cell
    step: float = 99.6
    round: float = 173.0  # of writing a channels-first y
    cache_wait: float = 297.0
    memory_wait: float = 26.4
    weight_wait: float = 130.0
    exposed: float = 0.231  # the share of a workgroup's own use of the pipes that adds to its waiting
    sharpness: float = 1.32  # how fully the pipes and the waiting overlap
    crowding: float = 0.000343  # the slowing for each register past 200


COSTS = Costs()
# The model cannot see how well the driver's compiler arranges a loop. So each of a schedule's proportions
# also counts with a small exponent, for each trait of the loop. `traits` lists both.
EXPONENTS = np.array([
    [0.0, -0.098, -0.063, 0.044, -0.011, -0.076, -0.045, 0.071, 0.04, 0.03, 0.128, 0.033],
    [-0.018, 0.002, -0.044, -0.011, -0.008, -0.085, 0.062, 0.007, 0.007, 0.049, 0.033, 0.005],
    [0.0, 0.035, 0.001, -0.054, 0.002, 0.028, -0.089, 0.002, -0.056, -0.014, 0.014, 0.027],
    [0.036, 0.011, 0.058, -0.02, -0.039, 0.016, -0.081, 0.093, -0.1, 0.09, -0.029, 0.047],
    [0.032, -0.102, -0.004, 0.042, 0.075, 0.032, -0.019, -0.084, -0.046, -0.003, 0.024, -0.002],
    [0.008, -0.024, 0.014, 0.014, -0.017, -0.05, -0.048, 0.029, -0.026, -0.006, -0.013, -0.04],
    [-0.069, 0.134, -0.007, 0.073, 0.096, 0.082, -0.113, 0.075, 0.067, 0.021, 0.057, 0.035],
    [-0.045, -0.164, -0.023, -0.1, -0.001, -0.122, -0.017, 0.023, -0.022, 0.012, 0.046, -0.043],
    [-0.023, 0.039, -0.004, -0.025, 0.006, 0.015, 0.011, 0.015, 0.032, 0.069, 0.031, 0.006],
])  # fmt: skip


def registers(layout: PatchLayout) -> Each:
    """Under a single step, no inputs are on their way while there are sums."""
    sums = layout.own_rows * layout.own_columns * layout.own_filters // 32 * layout.terms[0]
    weights = (layout.ahead + 1) * layout.stage_taps * layout.own_filters // 4
    fetched = layout.loads + 4 * (layout.cell_run // 4 + 1) * layout.fetches
    in_a_loop, at_once = sums + weights + fetched + 24, np.maximum(sums + weights * 3 // 4, fetched) + 16
    return np.where(layout.steps > 1, in_a_loop, at_once) + layout.own_columns // 8


def _resident_by_registers(layout: PatchLayout) -> Each:
    each_quarter = _CORE_REGISTERS // _QUARTERS // (SUBGROUP * round_up(registers(layout), 8))
    return np.minimum(each_quarter * _QUARTERS * SUBGROUP, _CORE_THREADS) // layout.threads


def _has_long_epilogue(conv: ConvStep) -> bool:
    return "residual" in conv.inputs or activation_instructions(conv) > 8


def _blocks(conv: ConvStep) -> list[tuple[int, int, int]]:
    """The rows, columns and filters of a subgroup."""
    _, height, _ = conv.window.axes_3d
    if height.taps > height.stride:
        counts = [
            n for n in (8, 7, 6, 5, 4, 3) if n * patches_along(height, n) <= _MOST_WASTE * height.outputs
        ]
        areas = [(n, 16) for n in (*counts[:2], *counts[2:][-2:], 2, 1)] + [
            (n, 32) for n in (*counts[-1:], 2) if n <= 4
        ]
    else:
        areas = [(1, columns) for columns in (16, 32, 48, 64, 80, 96, 128, 144)]
    if conv.scatter and conv.group_filters <= FRAGMENT:  # a taller block has taken up to twice as long
        areas = [area for area in areas if area[0] <= 4]
    return [
        (*area, filters)
        for area in areas
        for filters in (16, 32, 48, 64)
        if area[0] * area[1] * filters <= (4096 if area[0] > 1 else 4608)
        # 48 filters go out two at a time. With that many stores, a longer epilogue has cost up to 40%.
        and not (filters == 48 and area[0] * area[1] > 48 and _has_long_epilogue(conv))
    ]


def layouts(conv: ConvStep, limits: Limits) -> PatchLayout:
    one_tap = conv.window.axes_3d[1].taps == 1
    blocks, teams = np.array(_blocks(conv)), np.array(_TEAMS)
    counts = np.array((1, 2, 3, 4, 5, 6, 8) if one_tap else (1, 2, 3, 4))
    block, team, count, is_deep = np.indices((len(blocks), len(teams), len(counts), 1 + one_tap)).reshape(
        4, -1
    )
    (rows, columns, filters), (across, along, parts), slices = blocks[block].T, teams[team].T, counts[count]
    by_group = (conv.groups > 1) & (parts > 1) & (conv.group_channels <= slices * FRAGMENT)
    ahead = np.where(rows * columns * filters <= 1024, 2, 1)
    if one_tap:
        ahead = np.where(is_deep, np.minimum(slices * conv.window.axes_3d[2].taps, 3), 1)
    every = PatchLayout(
        conv,
        own_rows=rows,
        own_columns=columns,
        own_filters=filters,
        tile_columns=columns * along,
        tile_filters=filters * across,
        own_slices=slices,
        parts=parts,
        part_is_group=by_group,
        ahead=ahead,
        sides=np.full_like(rows, 2),
    )
    channels = round_up(conv.group_channels, slices * FRAGMENT * every.sum_parts)
    tight = every[
        (every.padded_filters < _MOST_WASTE * conv.group_filters + FRAGMENT)
        & (channels < _MOST_WASTE * conv.group_channels + FRAGMENT)
        & ((ahead > 1) | (is_deep == 0))
    ]
    resident = _resident_by_registers(tight)
    tight = replace(tight, sides=np.where(_CORE_SHARED_BYTES // tight.shared_bytes < resident, 1, 2))
    fits = (
        (tight.shared_bytes <= limits.shared_bytes) & (registers(tight) <= limits.registers) & (resident > 0)
    )
    return tight[tight.is_possible & fits]


class _Counts:
    """What one subgroup does: products and loads of fragments, and accesses to x and y."""

    def __init__(self, layout: PatchLayout) -> None:
        taps, tap_columns = layout.axes[1].taps, layout.steps * layout.step_columns
        spans, self.fragments = layout.own_columns // FRAGMENT, layout.own_filters // FRAGMENT
        passes = layout.terms[0] * layout.terms[1] // 6 * 4 + 1
        self.sums = layout.own_rows * spans * self.fragments
        self.products = tap_columns * taps * self.sums * passes
        self.weights = tap_columns * taps * self.fragments * layout.terms[1]
        self.inputs = tap_columns * spans * ((layout.own_rows - 1) * layout.row_stride + taps) * passes
        self.stages = tap_columns * layout.terms[1] * ceil_div(taps, layout.stage_taps)
        self.fetches = layout.steps * layout.fetches * (4 if layout.run == 1 else 1)
        self.stores = 8 * self.sums / layout.lanes / layout.sum_parts
        self.exchanges = self.sums * (1 if layout.y_channels_first else 1 - 1 / layout.sum_parts)
        self.residuals = self.stores * ("residual" in layout.conv.inputs)
        self.activating = 8 * self.sums / layout.sum_parts * activation_instructions(layout.conv)
        self.instructions = (
            2 * (self.products + self.inputs + self.weights)
            + 8 * (self.fetches + self.stores)
            + 30 * layout.loads
            + 60 * spans
            + 100
        )


def _is_large(conv: ConvStep) -> bool:
    return conv.inputs["x"].nbytes + conv.outputs["y"].nbytes > _CACHE_BYTES


def _busy(layout: PatchLayout, counts: _Counts, together: Each, cores: int, costs: Costs) -> Each:
    """A workgroup's use of the pipes, where a core has so many at once."""
    conv, subgroups = layout.conv, layout.subgroups
    x, y = conv.inputs["x"], conv.outputs["y"]
    y_passes = 1 + costs.residual * ("residual" in conv.inputs)
    cells, cell_values = layout.steps * layout.cells, layout.slices * layout.slice
    outputs = 256 * counts.sums * subgroups / layout.sum_parts
    imbalance = round_up(together * subgroups, _QUARTERS) / (together * subgroups)
    if layout.run == 1:
        reading = costs.narrow_load * counts.fetches * subgroups
    else:
        reading = costs.line * cells * ceil_div(cell_values * x.itemsize, _LINE_BYTES)
    store_lines = SUBGROUP / layout.pixel_lanes if layout.y_channels_first else 4
    own_accesses = (
        costs.load * (counts.weights + counts.inputs)
        + costs.line * (counts.stores + counts.residuals) * store_lines
        + costs.exchange * counts.exchanges
    )
    step_bytes = cell_values * x.itemsize
    x_waste = (
        np.where(layout.steps * (layout.run > 1) > 1, round_up(step_bytes, _LINE_BYTES) / step_bytes, 1)
        ** costs.split_line
    )
    tensor_bytes = cells * cell_values * x.itemsize + outputs * y.itemsize * y_passes
    weight_bytes = 512 * counts.weights * subgroups * layout.own_columns / layout.tile_columns
    is_ragged = layout.y_channels_first and conv.window.output_pixels % FRAGMENT > 0
    return _overlapped(
        costs.product * counts.products * subgroups * imbalance**costs.uneven,
        own_accesses * subgroups + costs.fill * cells * cell_values / 256 + reading,
        (costs.instruction * counts.instructions + costs.activating * counts.activating) * subgroups,
        costs.cache_byte * (tensor_bytes + weight_bytes / together**costs.sharing),
        (costs.tensor_byte * tensor_bytes + costs.ragged * is_ragged * outputs / layout.own_columns)
        * np.minimum(layout.workgroups / cores, 1),
        costs.memory_byte * (x.nbytes * x_waste + y.nbytes * y_passes) * _is_large(conv) / layout.workgroups,
        sharpness=costs.overlap,
    )


def _alone(layout: PatchLayout, counts: _Counts, costs: Costs) -> Each:
    """A subgroup's time if it never waited for a pipe."""
    work = (
        costs.own_product * counts.products
        + costs.own_load * (counts.inputs + counts.weights)
        + costs.step * layout.steps * (3 - layout.sides)
    )
    wait = (costs.cache_wait + costs.memory_wait * _is_large(layout.conv)) * layout.steps
    return (
        costs.start
        + costs.locating * layout.loads
        + costs.own_activating * counts.activating
        + costs.own_residual * counts.residuals
        + costs.own_access * (counts.fetches + counts.stores)
        + _overlapped(work, wait, costs.weight_wait * counts.stages / (layout.ahead + 0.5))
        + costs.own_exchange
        * (layout.sum_parts - 1)
        * round_up(counts.sums / layout.sum_parts, counts.fragments)
        + costs.round * 2 * counts.fragments * layout.y_channels_first
    )


def estimate(layout: PatchLayout, cores: int, costs: Costs = COSTS) -> Each:
    """Clocks."""
    resident = np.clip(_CORE_SHARED_BYTES // layout.shared_bytes, 1, _resident_by_registers(layout))
    per_core, counts = ceil_div(layout.workgroups, cores), _Counts(layout)
    busy = _busy(layout, counts, np.minimum(resident, per_core), cores, costs)
    alone = _alone(layout, counts, costs) + costs.exposed * busy
    waves, rest = divmod(per_core, resident)

    def wave(workgroups: Each) -> Each:
        return _overlapped(workgroups * busy, alone, sharpness=costs.sharpness)

    crowding = 1 + costs.crowding * np.maximum(registers(layout) - 200, 0)
    return (waves * wave(resident) + wave(rest) * (rest > 0)) * crowding


def traits(layout: PatchLayout) -> Each:
    """The logarithms of the proportions, as [trait][proportion][schedule], and 0 where a trait is absent."""
    proportions = (
        *(layout.own_rows, layout.own_columns / FRAGMENT, layout.own_filters / FRAGMENT),
        *(layout.own_slices, layout.parts, layout.sides, layout.ahead),
        *(layout.tile_columns / layout.own_columns, layout.tile_filters / layout.own_filters),
        *(layout.lanes, 1 + (layout.own_slices & (layout.own_slices - 1) > 0), 1 + (layout.subgroups > 8)),
    )
    loops, one_tap = layout.steps > 1, layout.axes[1].taps == 1
    present = [(loops == many) & (one_tap == one) for many in (True, False) for one in (True, False)]
    present += [layout.conv.window.channels_first, layout.conv.inputs["x"].itemsize == 4]
    present += [_is_large(layout.conv), layout.conv.outputs["y"].size * layout.conv.products > _MANY_PRODUCTS]
    present += [_has_long_epilogue(layout.conv)]
    return np.stack([np.log(np.broadcast_arrays(*proportions)) * each for each in present])


def corrected(layout: PatchLayout, cores: int, costs: Costs = COSTS, exponents: Each = EXPONENTS) -> Each:
    """The logarithm of the clocks, by which schedules are ranked."""
    return np.log(estimate(layout, cores, costs)) + np.tensordot(exponents, traits(layout))


@lru_cache(256)  # a conv is planned more than once
def best_layouts(conv: ConvStep, limits: Limits) -> PatchLayout:
    """The best first. The exponents hold only among good schedules, which are what they were fitted to."""
    every = layouts(conv, limits)
    good = every[np.argsort(estimate(every, limits.cores), kind="stable")[:_SHORTLIST]]
    return _further_ahead(good[np.argsort(corrected(good, limits.cores), kind="stable")])


def _further_ahead(layout: PatchLayout) -> PatchLayout:
    """A second stage of weights on its way gains a few percent in these blocks, and loses in others."""
    conv = layout.conv
    if conv.window.channels_first or conv.inputs["x"].itemsize > 2:
        return layout
    has_room = (layout.own_filters == FRAGMENT) | (layout.own_rows == 8) & (layout.own_slices == 1)
    is_tall_loop = (layout.own_rows > 1) & (layout.row_stride == 1) & (layout.steps > 1)
    return replace(layout, ahead=np.where(has_room & is_tall_loop, 2, layout.ahead))


def _overlapped(*times: Each, sharpness: float = 2.5) -> Each:
    """A little more than the longest."""
    return sum(time**sharpness for time in times) ** (1 / sharpness)

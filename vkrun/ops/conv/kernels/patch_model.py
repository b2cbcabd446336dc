"""Which schedules of the patch kernel are worth a look, and a model of their time.

scripts/fit_models.py fits the model's costs to an H200's times. The device enters through its count of cores.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product

import numpy as np

from vkrun.compiler.patches import patches_along
from vkrun.ir.plan import Limits
from vkrun.ops.conv.kernels.operands import activation_instructions, is_past_cache
from vkrun.ops.conv.kernels.patch_layout import PatchLayout, may_load_directly
from vkrun.ops.conv.kernels.schedules import (
    CORE_SHARED_BYTES,
    FRAGMENT,
    SUBGROUP,
    Each,
    allowed_registers,
    ceil_div,
    imbalance,
    in_waves,
    overlapped,
    resident,
    resident_by_registers,
    round_up,
)
from vkrun.ops.conv.kernels.step import ConvStep

_MOST_WASTE = 1.15  # of rows, filters or channels
_LINE_BYTES = 128
_MANY_PRODUCTS = 2e9
_STRIDED_REGISTERS = 240  # past this, a block of strided rows has often taken a fifth longer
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
    direct_load: float = 3.17  # the same, of inputs straight from x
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
    direct_wait: float = 99.0  # for two slices of inputs straight from x
    direct_access: float = 17.5
    direct_start: float = 1130.0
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
    [0.0, -0.062, -0.046, 0.114, -0.03, -0.017, -0.031, 0.018, 0.028, -0.027, -0.053, -0.007],
])  # fmt: skip


def registers(layout: PatchLayout) -> Each:
    """Under a single step, no inputs are on their way while there are sums."""
    sums = layout.own_rows * layout.own_columns * layout.own_filters // 32 * layout.terms[0]
    weights = (layout.ahead + 1) * layout.stage_taps * layout.own_filters // 4
    fetched = np.where(layout.sides > 0, layout.loads + 4 * layout.fetches, layout.own_columns)
    in_a_loop, at_once = sums + weights + fetched + 24, np.maximum(sums + weights * 3 // 4, fetched) + 16
    return np.where(layout.steps > 1, in_a_loop, at_once) + layout.own_columns // 8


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


def _loops(conv: ConvStep) -> list[tuple[int, bool, bool]]:
    """The slices of a step, whether weights are asked for far ahead, and whether the inputs are direct."""
    _, height, width = conv.window.axes_3d
    if height.taps > 1:
        return [(slices, False, False) for slices in (1, 2, 3, 4)]
    tries_direct = may_load_directly(conv) and not is_past_cache(conv)
    return [
        (slices, is_deep, is_direct)
        for slices, is_deep, is_direct in product((1, 2, 3, 4, 5, 6, 8), (False, True), (False, True))
        if not (is_deep and slices * width.taps == 1)
        and (not is_direct or (tries_direct and is_deep and slices % 2 == 0))
    ]


def layouts(conv: ConvStep, limits: Limits) -> PatchLayout:
    _, height, width = conv.window.axes_3d
    blocks, teams, loops = np.array(_blocks(conv)), np.array(_TEAMS), np.array(_loops(conv))
    # What wastes too much is dropped by pairs, before the thousands of combinations are made.
    padded = round_up(conv.group_filters, np.outer(blocks[:, 2], teams[:, 0]))
    by_group = (conv.groups > 1) & (teams[:, 2:] > 1) & (conv.group_channels <= loops[:, 0] * FRAGMENT)
    step_channels = np.where(by_group, 1, teams[:, 2:]) * loops[:, 0] * FRAGMENT
    channels = round_up(conv.group_channels, step_channels)
    is_short_direct = (loops[:, 2] == 1) & (loops[:, 0] == 2) & (channels > step_channels)
    block, team, loop = np.nonzero(
        (padded < _MOST_WASTE * conv.group_filters + FRAGMENT)[..., None]
        & (channels < _MOST_WASTE * conv.group_channels + FRAGMENT)
        & ~is_short_direct
    )
    (rows, columns, filters), (across, along, parts) = blocks[block].T, teams[team].T
    slices, is_deep, is_direct = loops[loop].T
    ahead = np.where(rows * columns * filters <= 1024, 2, 1)
    if height.taps == 1:
        ahead = np.where(is_deep, np.minimum(slices * width.taps, 3), 1)
    tight = PatchLayout(
        conv,
        own_rows=rows,
        own_columns=columns,
        own_filters=filters,
        tile_columns=columns * along,
        tile_filters=filters * across,
        own_slices=slices,
        parts=parts,
        part_is_group=by_group[team, loop],
        ahead=ahead,
        sides=np.where(is_direct, 0, 2),
    )
    needed, is_possible = registers(tight), tight.is_possible  # neither depends on a second side
    most = resident_by_registers(needed, tight.threads)
    is_cramped = CORE_SHARED_BYTES // tight.shared_bytes < most
    tight = replace(tight, sides=np.where(is_cramped, tight.sides // 2, tight.sides))
    return tight[
        is_possible
        & (tight.shared_bytes <= limits.shared_bytes)
        & (needed <= allowed_registers(tight.sides, limits))
        & ((needed <= _STRIDED_REGISTERS) | (tight.row_stride == 1))
        & (most > 0)
    ]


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
        self.shared_steps = layout.steps * (layout.sides > 0)
        self.direct_inputs = self.inputs * (layout.sides == 0)
        self.fetches = self.shared_steps * layout.fetches * (4 if layout.run == 1 else 1)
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


def _busy(layout: PatchLayout, counts: _Counts, together: Each, cores: int, costs: Costs) -> Each:
    """A workgroup's use of the pipes, where a core has so many at once."""
    conv, subgroups = layout.conv, layout.subgroups
    x, y = conv.inputs["x"], conv.outputs["y"]
    y_passes = 1 + costs.residual * ("residual" in conv.inputs)
    cells, cell_values = layout.steps * layout.cells, layout.slices * layout.slice
    shared_cells = counts.shared_steps * layout.cells
    outputs = 256 * counts.sums * subgroups / layout.sum_parts
    if layout.run == 1:
        reading = costs.narrow_load * counts.fetches * subgroups
    else:
        reading = costs.line * shared_cells * ceil_div(cell_values * x.itemsize, _LINE_BYTES)
    store_lines = SUBGROUP / layout.pixel_lanes if layout.y_channels_first else 4
    own_accesses = (
        costs.load * (counts.weights + counts.inputs - counts.direct_inputs)
        + costs.direct_load * counts.direct_inputs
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
    return overlapped(
        costs.product * counts.products * subgroups * imbalance(together * subgroups) ** costs.uneven,
        own_accesses * subgroups + costs.fill * shared_cells * cell_values / 256 + reading,
        (costs.instruction * counts.instructions + costs.activating * counts.activating) * subgroups,
        costs.cache_byte * (tensor_bytes + weight_bytes / together**costs.sharing),
        (costs.tensor_byte * tensor_bytes + costs.ragged * is_ragged * outputs / layout.own_columns)
        * np.minimum(layout.workgroups / cores, 1),
        costs.memory_byte
        * (x.nbytes * x_waste + y.nbytes * y_passes)
        * is_past_cache(conv)
        / layout.workgroups,
        sharpness=costs.overlap,
    )


def _alone(layout: PatchLayout, counts: _Counts, costs: Costs) -> Each:
    """A subgroup's time if it never waited for a pipe."""
    work = (
        costs.own_product * counts.products
        + costs.own_load * (counts.inputs + counts.weights)
        + costs.step * counts.shared_steps * (3 - layout.sides)
        + costs.direct_access * counts.direct_inputs
    )
    wait = (costs.cache_wait + costs.memory_wait * is_past_cache(layout.conv)) * counts.shared_steps
    wait = wait + costs.direct_wait * counts.stages / 2 * (layout.sides == 0)
    return (
        np.where(layout.sides > 0, costs.start + costs.locating * layout.loads, costs.direct_start)
        + costs.own_activating * counts.activating
        + costs.own_residual * counts.residuals
        + costs.own_access * (counts.fetches + counts.stores)
        + overlapped(work, wait, costs.weight_wait * counts.stages / (layout.ahead + 0.5))
        + costs.own_exchange
        * (layout.sum_parts - 1)
        * round_up(counts.sums / layout.sum_parts, counts.fragments)
        + costs.round * 2 * counts.fragments * layout.y_channels_first
    )


def estimate(layout: PatchLayout, cores: int, costs: Costs = COSTS) -> Each:
    """Clocks."""
    needed = registers(layout)
    at_once = resident(needed, layout.threads, layout.shared_bytes)
    per_core, counts = ceil_div(layout.workgroups, cores), _Counts(layout)
    busy = _busy(layout, counts, np.minimum(at_once, per_core), cores, costs)
    alone = _alone(layout, counts, costs) + costs.exposed * busy
    crowding = 1 + costs.crowding * np.maximum(needed - 200, 0)
    return in_waves(per_core, at_once, busy, alone, costs.sharpness) * crowding


def traits(layout: PatchLayout) -> Each:
    """The logarithms of the proportions, as [trait][proportion][schedule], and 0 where a trait is absent."""
    proportions = (
        *(layout.own_rows, layout.own_columns / FRAGMENT, layout.own_filters / FRAGMENT),
        *(layout.own_slices, layout.parts, 2 - (layout.sides == 1), layout.ahead),
        *(layout.tile_columns / layout.own_columns, layout.tile_filters / layout.own_filters),
        *(layout.lanes, 1 + (layout.own_slices & (layout.own_slices - 1) > 0), 1 + (layout.subgroups > 8)),
    )
    loops, one_tap = layout.steps > 1, layout.axes[1].taps == 1
    present = [(loops == many) & (one_tap == one) for many in (True, False) for one in (True, False)]
    present += [layout.conv.window.channels_first, layout.conv.inputs["x"].itemsize == 4]
    present += [
        is_past_cache(layout.conv),
        layout.conv.outputs["y"].size * layout.conv.products > _MANY_PRODUCTS,
    ]
    present += [_has_long_epilogue(layout.conv), layout.sides == 0]
    return np.stack([np.log(np.broadcast_arrays(*proportions)) * each for each in present])


def corrected(layout: PatchLayout, cores: int, costs: Costs = COSTS, exponents: Each = EXPONENTS) -> Each:
    """The logarithm of the clocks, by which schedules are ranked."""
    return np.log(estimate(layout, cores, costs)) + np.tensordot(exponents, traits(layout))


@lru_cache(256)  # a conv is planned more than once
def best_layouts(conv: ConvStep, limits: Limits) -> PatchLayout:
    """The best first. The exponents hold only among good schedules, which are what they were fitted to."""
    every = layouts(conv, limits)
    good = every.best_by(estimate(every, limits.cores))
    return _further_ahead(good.best_by(corrected(good, limits.cores)))


def _further_ahead(layout: PatchLayout) -> PatchLayout:
    """A second stage of weights on its way gains a few percent in these blocks, and loses in others."""
    conv = layout.conv
    if conv.window.channels_first or conv.inputs["x"].itemsize > 2:
        return layout
    has_room = (layout.own_filters == FRAGMENT) | (layout.own_rows == 8) & (layout.own_slices == 1)
    is_tall_loop = (layout.own_rows > 1) & (layout.row_stride == 1) & (layout.steps > 1)
    return replace(layout, ahead=np.where(has_room & is_tall_loop, 2, layout.ahead))

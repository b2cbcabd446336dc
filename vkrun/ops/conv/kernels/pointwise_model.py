"""Which schedules of the pointwise kernel are worth a look, and a model of their time.

scripts/fit_models.py fits the model's costs to an H200's times. The device enters through its count of cores.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product

import numpy as np

from vkrun.ir.plan import Limits
from vkrun.ops.conv.kernels.operands import activation_instructions, is_past_cache
from vkrun.ops.conv.kernels.pointwise_layout import RUN, PointwiseLayout
from vkrun.ops.conv.kernels.schedules import (
    FRAGMENT,
    SUBGROUP,
    Each,
    allowed_registers,
    ceil_div,
    imbalance,
    in_waves,
    most_registers,
    overlapped,
    resident,
    resident_by_registers,
    round_up,
)
from vkrun.ops.conv.kernels.step import ConvStep

_MOST_WASTE = 1.2  # of filters or channels
_MOST_LOADS = 4
_SECTOR = 16  # pixels: the least that the caches move
# The columns and filters of a subgroup.
_BLOCKS = [block for block in product(range(16, 129, 8), range(16, 97, 16)) if math.prod(block) <= 4608]
# Subgroups along the filters, along the columns, and along the sum.
_TEAMS = [
    team
    for team in product(range(1, 9), range(1, 5), range(1, 9))
    if math.prod(team) in (2, 3, 4, 6, 7, 8, 12)
]
# The slices of a step, how many are on their way, and the sides. Eight direct ones took up to 40% longer.
_LOOPS = [(*depth, sides) for depth in ((1, 1), (2, 1), (3, 2), (4, 3)) for sides in (0, 2)] + [(8, 3, 2)]


@dataclass(frozen=True)
class Costs:
    """In clocks. A fragment is 256 values."""

    # Of a core's pipes, which all its workgroups share:
    product: float = 3.76  # of two fragments
    uneven: float = 0.505  # how much it counts that subgroups do not divide among the quarters
    weight: float = 5.62  # a fragment into registers
    direct_input: float = 8.99  # the same, from x
    shared_input: float = 3.61  # the same, from shared memory
    fill: float = 9.72  # a fragment from x into shared memory
    line: float = 0.917  # a stretch of a channel of x
    sheet: float = 23.6  # a fragment of sums through shared memory
    store: float = 2.25
    activating: float = 0.115  # an instruction of the activation
    # Of the device, for each workgroup when all cores are busy:
    x_byte: float = 0.00979
    y_byte: float = 0.0397
    ragged_x: float = 187.0  # bytes that a stretch costs more, if it starts and ends within a sector
    ragged_y: float = 106.0
    end: float = 124.0  # bytes that an incomplete run costs
    memory_byte: float = 0.0592
    overlap: float = 3.41  # how fully the pipes overlap
    # Of one subgroup, which nothing but other workgroups can hide:
    start: float = 1160.0
    own_product: float = 2.48
    own_load: float = 33.2
    own_turn: float = 5.14
    own_part: float = 4.93  # reading it, in each turn
    own_activating: float = 1.1
    step: float = 170.0
    round: float = 60.9
    ends: float = 252.0  # in each round
    weight_wait: float = 159.0
    input_wait: float = 92.0
    exposed: float = 0.204  # the share of a workgroup's own use of the pipes that adds to its waiting
    sharpness: float = 1.54  # how fully the pipes and the waiting overlap
    crowding: float = 0.614  # the slowing as the registers near their limit


COSTS = Costs()
# As in patch_model.py, each of a schedule's proportions also counts with an exponent for each trait.
EXPONENTS = np.array([
    [-0.032, -0.055, -0.053, -0.055, -0.019, -0.036, 0.008, 0.083, 0.032, 0.007, 0.025, 0.049],
    [-0.007, 0.031, -0.03, -0.004, 0.028, 0.019, 0.0, 0.043, 0.032, -0.01, 0.002, -0.013],
    [-0.069, 0.034, -0.018, 0.013, 0.057, 0.013, 0.001, 0.01, -0.004, -0.041, 0.005, 0.01],
    [-0.008, 0.015, -0.015, 0.049, 0.013, -0.028, 0.001, 0.003, 0.009, 0.009, -0.001, -0.017],
    [-0.091, -0.04, -0.011, -0.02, -0.023, -0.055, 0.034, 0.062, -0.019, -0.002, 0.028, -0.007],
    [0.053, -0.083, -0.075, -0.089, -0.106, 0.067, 0.008, 0.0, 0.016, 0.0, 0.005, 0.0],
])  # fmt: skip


def registers(layout: PointwiseLayout) -> Each:
    sums = layout.own_columns * layout.own_filters // SUBGROUP
    operands = (layout.ahead + 1) * (layout.own_filters + layout.own_columns * (layout.sides == 0)) // 4
    return sums + operands + layout.loads * (9 + 4 * layout.x_skews) * (layout.steps > 1) + 40


def layouts(conv: ConvStep, limits: Limits) -> PointwiseLayout:
    free = math.gcd(conv.window.input_pixels, _SECTOR)
    alignments = {_SECTOR} if free == _SECTOR else {min(free, RUN), RUN, _SECTOR}
    blocks, teams = np.array(_BLOCKS), np.array(_TEAMS)
    loops = np.array([(*loop, alignment) for loop in _LOOPS for alignment in alignments])
    # What wastes too much is dropped by pairs, before the thousands of combinations are made.
    most_filters = _MOST_WASTE * conv.group_filters + FRAGMENT
    padded = round_up(conv.group_filters, np.outer(blocks[:, 1], teams[:, 0]))
    channels = round_up(conv.group_channels, np.outer(teams[:, 2], loops[:, 0]) * FRAGMENT)
    block, team, loop = np.nonzero(
        (padded < most_filters)[..., None] & (channels < _MOST_WASTE * conv.group_channels + 2 * FRAGMENT)
    )
    (columns, filters), (across, along, parts) = blocks[block].T, teams[team].T
    slices, ahead, sides, alignment = loops[loop].T
    every = PointwiseLayout(
        conv,
        own_columns=columns,
        own_filters=filters,
        tile_columns=columns * along,
        tile_filters=filters * across,
        own_slices=slices,
        parts=parts,
        ahead=ahead,
        sides=sides,
        alignment=np.minimum(alignment, np.gcd(columns * along, _SECTOR)) if free == _SECTOR else alignment,
        round_lines=np.full_like(sides, 8),
    )
    tight = every[(every.padded_filters < most_filters) & every.is_possible]  # a skew of y pads further
    most = resident_by_registers(registers(tight), tight.threads)
    share = limits.shared_bytes // np.minimum(most, ceil_div(tight.workgroups, limits.cores)).clip(1)
    # Each workgroup keeps to its share of the core's shared memory, if fewer sides or lines let it.
    tight = replace(tight, sides=np.where(tight.input_bytes > share, tight.sides // 2, tight.sides))
    has_room = 16 * tight.line_bytes <= np.maximum(share, tight.input_bytes)
    tight = replace(tight, round_lines=np.where(has_room, 16, 8))
    fits = (tight.shared_bytes <= limits.shared_bytes) & (
        registers(tight) <= allowed_registers(tight.sides, limits)
    )
    return tight[fits & (most > 0) & (tight.loads <= _MOST_LOADS)]


class _Counts:
    """What one subgroup does."""

    def __init__(self, layout: PointwiseLayout) -> None:
        self.slices = layout.steps * layout.own_slices
        self.weights = self.slices * layout.own_filters / FRAGMENT
        self.inputs = self.slices * layout.own_columns / FRAGMENT
        self.sums = layout.own_columns * layout.own_filters / FRAGMENT**2
        self.products = self.slices * self.sums
        self.rounds = layout.own_filters // layout.round_lines
        team = layout.threads * layout.own_filters // layout.tile_filters
        runs = layout.tile_columns // layout.lanes
        width = np.where(runs <= team, runs, SUBGROUP)
        self.turns = self.rounds * ceil_div(runs, width) * ceil_div(layout.round_lines, team // width)
        self.activating = self.turns * layout.lanes * activation_instructions(layout.conv)


def _busy(layout: PointwiseLayout, counts: _Counts, together: Each, cores: int, costs: Costs) -> Each:
    """A workgroup's use of the pipes, where a core has so many at once."""
    conv, subgroups, channels = layout.conv, layout.subgroups, layout.steps * layout.step_channels
    is_shared, images = layout.sides > 0, layout.tile_columns / layout.image_columns
    is_ragged = (layout.pixels % _SECTOR > 0) | (layout.tile_columns % _SECTOR > 0)
    own_accesses = (
        costs.weight * counts.weights
        + np.where(is_shared, costs.shared_input, costs.direct_input) * counts.inputs
        + costs.sheet * counts.sums
        + costs.store * counts.turns
    )
    filling = channels * (costs.fill * is_shared * layout.runs * RUN / FRAGMENT**2 + costs.line * is_ragged)
    x_bytes = channels * (2 * RUN * layout.runs + costs.ragged_x * is_ragged * (1 + images))
    stretches = (layout.alignment < _SECTOR) * (1 + layout.tile_columns / SUBGROUP / layout.lanes)
    ends = 2 * images * layout.cuts_runs
    y_bytes = layout.tile_filters * (2 * layout.tile_columns + costs.ragged_y * stretches + costs.end * ends)
    tensor_bytes = conv.inputs["x"].nbytes + conv.outputs["y"].nbytes
    return overlapped(
        costs.product * counts.products * subgroups * imbalance(together * subgroups) ** costs.uneven,
        (own_accesses + costs.activating * counts.activating) * subgroups + filling,
        (costs.x_byte * x_bytes + costs.y_byte * y_bytes) * np.minimum(layout.workgroups / cores, 1),
        costs.memory_byte * tensor_bytes * is_past_cache(conv) / layout.workgroups,
        sharpness=costs.overlap,
    )


def _alone(layout: PointwiseLayout, counts: _Counts, costs: Costs) -> Each:
    """A subgroup's time if it never waited for a pipe."""
    shared_steps = layout.steps * (layout.sides > 0)
    sharing = costs.step * (3 - layout.sides) + costs.own_load * layout.loads
    return (
        costs.start
        + overlapped(
            costs.own_product * counts.products + sharing * shared_steps,
            costs.weight_wait * counts.slices / (layout.ahead + 0.5),
            costs.input_wait * shared_steps,
        )
        + (costs.round + costs.ends * layout.cuts_runs) * counts.rounds
        + (costs.own_turn + costs.own_part * layout.parts * layout.lanes) * counts.turns
        + costs.own_activating * counts.activating
    )


def estimate(layout: PointwiseLayout, cores: int, costs: Costs = COSTS) -> Each:
    """Clocks."""
    at_once = resident(registers(layout), layout.threads, layout.shared_bytes)
    per_core, counts = ceil_div(layout.workgroups, cores), _Counts(layout)
    busy = _busy(layout, counts, np.minimum(at_once, per_core), cores, costs)
    alone = _alone(layout, counts, costs) + costs.exposed * busy
    crowding = 1 + costs.crowding * np.maximum(registers(layout) / most_registers(layout.threads) - 0.85, 0)
    return in_waves(per_core, at_once, busy, alone, costs.sharpness) * crowding


def traits(layout: PointwiseLayout) -> Each:
    """The logarithms of the proportions, as [trait][proportion][schedule], and 0 where a trait is absent."""
    proportions = (
        *(layout.own_columns / FRAGMENT, layout.own_filters / FRAGMENT, layout.own_slices, layout.parts),
        *(layout.tile_columns / layout.own_columns, layout.tile_filters / layout.own_filters),
        *(1 + (layout.sides == 0), 1 + (layout.sides == 1), layout.lanes, layout.skew_classes),
        *(1 + (layout.subgroups > 8), 1 + (layout.own_columns % FRAGMENT > 0)),
    )
    conv = layout.conv
    present = [True, layout.x_skews, conv.group_filters > conv.group_channels, is_past_cache(conv)]
    present += [conv.outputs["y"].size * conv.products > 5e8, layout.sides == 0]
    return np.stack([np.log(np.broadcast_arrays(*proportions)) * each for each in present])


def corrected(layout: PointwiseLayout, cores: int, costs: Costs = COSTS, exponents: Each = EXPONENTS) -> Each:
    """The logarithm of the clocks, by which schedules are ranked."""
    return np.log(estimate(layout, cores, costs)) + np.tensordot(exponents, traits(layout))


@lru_cache(256)  # a conv is planned more than once
def best_layouts(conv: ConvStep, limits: Limits) -> PointwiseLayout:
    """The best first. The exponents hold only among good schedules, which are what they were fitted to."""
    every = layouts(conv, limits)
    good = every.best_by(estimate(every, limits.cores))
    return good.best_by(corrected(good, limits.cores))

"""Which schedules of the patch kernel are worth a look, and a model of their time.

scripts/fit_models.py fits the model's costs to an H100's times. The device enters through its count of cores.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

from vkrun.compiler.patches import patches_along
from vkrun.ir.plan import Limits, ceil_div, round_up
from vkrun.ops.conv.kernels.patch_layout import FRAGMENT, PatchLayout
from vkrun.ops.conv.kernels.step import ConvStep

_MOST_WASTE = 1.15  # of rows, filters or channels
# Through Vulkan, a core's workgroups together get no more shared memory than one of them may ask for.
_CORE_REGISTERS, _CORE_SHARED_BYTES, _CORE_THREADS = 65536, 49152, 2048
_CACHE_BYTES = 30e6  # of x and y that stay in the L2 cache
# Subgroups along the filters, along the columns, and along the sum.
_TEAMS = [
    team
    for team in product((1, 2, 3, 4, 5, 8), (1, 2, 4), (1, 2, 4, 8))
    if 4 <= team[0] * team[1] * team[2] <= 8
]
_TEAMS += [(2, 1, 1), (3, 1, 1), (1, 1, 16)]


@dataclass(frozen=True)
class Costs:
    """In clocks. A fragment is 256 values."""

    # Of a core's pipes, which all its workgroups share:
    product: float = 2.88  # of two fragments
    load: float = 3.0  # a fragment into registers
    fill: float = 9.4  # a fragment from x into shared memory
    line: float = 1.03  # a cache line that a load or a store touches
    exchange: float = 57.3  # a fragment of sums between parts
    instruction: float = 0.0828
    cache_byte: float = 0.0131
    memory_byte: float = 0.0748
    # Of one subgroup, which nothing but other workgroups can hide:
    start: float = 182.0
    own_product: float = 4.19
    own_load: float = 1.58
    own_access: float = 27.3
    step: float = 107.0
    cache_wait: float = 294.0
    memory_wait: float = 158.0
    weight_wait: float = 252.0
    exposed: float = 0.245  # the share of a workgroup's own use of the pipes that adds to its waiting
    sharpness: float = 1.5  # how fully the pipes and the waiting overlap
    crowding: float = 0.00132  # the slowing for each register past 200


COSTS = Costs()


def registers(layout: PatchLayout) -> int:
    sums = layout.own_rows * layout.own_columns * layout.own_filters // 32 * layout.terms[0]
    weights = (layout.ahead + 1) * layout.stage_taps * layout.own_filters // 4
    return sums + weights + 5 * layout.loads + layout.own_columns // 8 + 36


def _resident_by_registers(layout: PatchLayout) -> int:
    return min(_CORE_REGISTERS // round_up(registers(layout), 8), _CORE_THREADS) // layout.threads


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
        areas = [(1, columns) for columns in (16, 32, 48, 64, 96, 128)]
    return [
        (*area, filters)
        for area in areas
        for filters in (16, 32, 48, 64)
        if area[0] * area[1] * filters <= 4096
    ]


def layouts(conv: ConvStep, limits: Limits) -> Iterator[PatchLayout]:
    one_tap = conv.window.axes_3d[1].taps == 1
    for (rows, columns, filters), (across, along, parts) in product(_blocks(conv), _TEAMS):
        if round_up(conv.group_filters, filters * across) >= _MOST_WASTE * conv.group_filters + FRAGMENT:
            continue
        for slices in (1, 2, 4, 8) if one_tap else (1, 2, 4):
            by_group = conv.groups > 1 < parts and conv.group_channels <= slices * FRAGMENT
            channels = round_up(conv.group_channels, slices * FRAGMENT * (1 if by_group else parts))
            if channels >= _MOST_WASTE * conv.group_channels + FRAGMENT:
                break
            layout = PatchLayout(
                conv,
                own_rows=rows,
                own_columns=columns,
                own_filters=filters,
                tile_columns=columns * along,
                tile_filters=filters * across,
                own_slices=slices,
                parts=parts,
                part_is_group=by_group,
                ahead=3 if one_tap else 2 if rows * columns * filters <= 1024 else 1,
            )
            if not layout.is_possible:
                continue
            if _CORE_SHARED_BYTES // layout.shared_bytes < _resident_by_registers(layout):
                layout = replace(layout, sides=1)
            if layout.shared_bytes > limits.shared_bytes or registers(layout) > limits.registers:
                break
            if _resident_by_registers(layout):
                yield layout


def estimate(layout: PatchLayout, cores: int, costs: Costs = COSTS) -> float:
    """Clocks."""
    conv, taps, subgroups = layout.conv, layout.axes[1].taps, layout.subgroups
    x, y = conv.inputs["x"], conv.outputs["y"]
    is_large = x.nbytes + y.nbytes > _CACHE_BYTES
    spans, fragments = layout.own_columns // FRAGMENT, layout.own_filters // FRAGMENT
    # Of one subgroup:
    tap_columns, passes = layout.steps * layout.step_columns, layout.terms[0] * layout.terms[1] // 6 * 4 + 1
    products = tap_columns * taps * layout.own_rows * spans * fragments * passes
    weights = tap_columns * taps * fragments * layout.terms[1]
    inputs = tap_columns * spans * ((layout.own_rows - 1) * layout.row_stride + taps) * passes
    fetches = layout.steps * layout.loads * (4 if layout.run == 1 else 1)
    stores = 8 * layout.own_rows * spans * fragments / layout.lanes / layout.sum_parts
    # Of the workgroup:
    cells = layout.steps * layout.cells
    fill = cells * layout.slices * layout.slice / 256
    outputs = layout.own_rows * spans * fragments * subgroups / layout.sum_parts
    lines = (fetches * subgroups * 2 if layout.run == 1 else cells) + stores * subgroups * (
        8 if conv.window.channels_first else 4
    )
    cached = 512 * weights * subgroups * layout.own_columns / layout.tile_columns + 256 * (
        fill * x.itemsize + outputs * y.itemsize
    )
    pipes = (
        costs.product * products * subgroups,
        costs.load * (weights + inputs) * subgroups
        + costs.fill * fill
        + costs.line * lines
        + costs.exchange * outputs * (layout.sum_parts - 1),
        costs.instruction
        * subgroups
        * (2 * (products + inputs + weights) + 8 * (fetches + stores) + 30 * layout.loads + 60 * spans + 100),
        costs.cache_byte * cached,
        costs.memory_byte * (x.nbytes + y.nbytes) * is_large / layout.workgroups,
    )
    stages = tap_columns * layout.terms[1] * ceil_div(taps, layout.stage_taps)
    wait = costs.cache_wait + costs.memory_wait * is_large
    work = (
        costs.own_product * products
        + costs.own_load * (inputs + weights)
        + costs.step * layout.steps * (3 - layout.sides)
    )
    alone = (
        costs.start
        + costs.own_access * (fetches + stores)
        + _overlapped(work, wait * layout.steps, costs.weight_wait * stages / (layout.ahead + 0.5))
    )

    need = registers(layout)
    resident = min(_resident_by_registers(layout), _CORE_SHARED_BYTES // layout.shared_bytes) or 1
    per_core, busy = ceil_div(layout.workgroups, cores), _overlapped(*pipes)
    waves, rest = divmod(per_core, resident)

    def wave(workgroups: int) -> float:
        return _overlapped(workgroups * busy, alone + costs.exposed * busy, sharpness=costs.sharpness)

    return (waves * wave(resident) + (wave(rest) if rest else 0)) * (1 + costs.crowding * max(need - 200, 0))


def _overlapped(*times: float, sharpness: float = 2.5) -> float:
    """A little more than the longest."""
    return float(sum(time**sharpness for time in times) ** (1 / sharpness))

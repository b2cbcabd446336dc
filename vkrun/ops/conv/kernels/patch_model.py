"""Which schedules of the patch kernel are worth a look, and a model of their time."""

import math
from collections.abc import Iterator
from itertools import product

from vkrun.core.plan import Limits, ceil_div
from vkrun.ops.conv.kernels.patch_layout import FRAGMENT, PatchLayout
from vkrun.ops.conv.kernels.step import ConvStep
from vkrun.planning.patches import patches_along

_MOST_REGISTERS = 255


def registers(layout: PatchLayout) -> int:
    sums = layout.own_rows * layout.own_columns * layout.own_filters // 32 * layout.terms[0]
    weights = (layout.ahead + 1) * layout.stage_taps * layout.own_filters // 4
    return sums + weights + 5 * layout.loads + layout.own_columns // 8 + 28


def layouts(conv: ConvStep, limits: Limits) -> Iterator[PatchLayout]:
    _, height, _ = conv.window.axes_3d
    if height.taps > height.stride:
        blocks = [
            (r, 16) for r in (1, 2, 3, 4, 5, 6, 7, 8) if r * patches_along(height, r) <= 1.15 * height.outputs
        ]
        blocks += [(r, 32) for r, _ in blocks if r <= 4] + [(1, 64)]
    else:
        blocks = [(1, 16), (1, 32), (1, 64), (1, 128)]
    for (rows, columns), filters, across, along, parts, slices, by_group, ahead in product(
        blocks,
        (16, 32, 48, 64, 80),
        (1, 2, 3, 4, 5, 8),
        (1, 2, 4, 8),
        (1, 2, 4, 8, 16),
        (1, 2, 4),
        (False, True),
        (1, 2, 3),
    ):
        if not 2 <= across * along * parts <= 16 or (by_group and (parts == 1 or conv.groups == 1)):
            continue
        layout = PatchLayout(
            conv, rows, columns, filters, columns * along, filters * across, slices, parts, by_group, ahead
        )
        if layout.padded_filters > 1.15 * conv.group_filters + 15:
            continue
        if layout.steps * layout.sum_parts * slices * layout.slice > layout.axes[0].taps * (
            1.15 * conv.group_channels + layout.slice - 1
        ):
            continue
        need = registers(layout)
        if (
            layout.is_possible
            and layout.shared_bytes <= limits.shared_bytes
            and need <= _MOST_REGISTERS
            and need * layout.threads <= 65536
        ):
            yield layout


def estimate(layout: PatchLayout, limits: Limits) -> float:
    """Microseconds."""
    taps = layout.axes[1].taps
    resident = max(
        1,
        min(
            65536 // (registers(layout) * layout.threads),
            220_000 // (layout.shared_bytes + 1024),
            2048 // layout.threads,
            32,
        ),
    )
    per_core = ceil_div(layout.workgroups, limits.cores)
    columns = layout.steps * layout.step_columns
    spans, fragments = layout.own_columns // FRAGMENT, layout.own_filters // FRAGMENT
    products = columns * taps * layout.own_rows * spans * fragments * (5 if layout.terms[0] > 1 else 1)
    weights = columns * taps * fragments * layout.terms[1]
    inputs = (
        columns
        * spans
        * ((layout.own_rows - 1) * layout.row_stride + taps)
        * (5 if layout.terms[0] > 1 else 1)
    )
    fill = layout.steps * layout.cells * layout.slices * layout.slice / 256
    outputs = layout.own_rows * layout.tile_columns * layout.tile_filters / 256
    itemsize = layout.conv.inputs["x"].itemsize
    matrix = 3.05 * products * layout.subgroups
    shared = 4 * (
        (weights + inputs) * layout.subgroups + fill * (1 + itemsize / 2) + outputs * (2 * layout.sum_parts)
    )
    cache = 14 * (
        weights * layout.subgroups * layout.own_columns / layout.tile_columns
        + (fill + outputs) * itemsize / 2
    )
    stages = columns * layout.terms[1] * ceil_div(taps, layout.stage_taps)
    alone = 1500 + max(
        13 * products + 100 * layout.steps, 500 * layout.steps, 350 * stages / (layout.ahead + 0.5)
    )
    busy = per_core * (matrix**3 + shared**3 + cache**3) ** (1 / 3)
    return 2.3 + math.hypot(busy, ceil_div(per_core, resident) * alone) / 1755

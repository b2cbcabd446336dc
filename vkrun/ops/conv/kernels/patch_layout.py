"""How a schedule of the patch kernel lays a conv over workgroups, shared memory and registers."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vkrun.compiler.builder import Numbers
from vkrun.compiler.kernel import widest_run
from vkrun.compiler.patches import count_patches, spacing_on_canvas
from vkrun.ir.problem import ELEMENT_LIMIT
from vkrun.ir.window import Axis
from vkrun.ops.conv.kernels.operands import is_activated, is_transposed
from vkrun.ops.conv.kernels.schedules import (
    FRAGMENT,
    IN_EIGHTS,
    QUAD_BYTES,
    SUBGROUP,
    Each,
    Layout,
    ceil_div,
    round_up,
)
from vkrun.ops.conv.kernels.step import ConvStep

_BANK_QUADS = 16  # one sweep over all banks of shared memory


def _widest_run(count: Each, most: Each) -> Each:
    return np.minimum(count & -count, most)


def may_load_directly(conv: ConvStep) -> bool:
    """Whether a subgroup can take its inputs straight from x, as it does where `sides` is 0."""
    has_pieces = conv.inputs["x"].itemsize == 2 and conv.group_channels % 8 == 0
    return conv.is_pointwise and not conv.window.channels_first and has_pieces


@dataclass(frozen=True, eq=False)
class PatchLayout(Layout):
    """The names are those of glsl/conv/patch.comp and its includes, in lower case."""

    own_rows: Each
    own_columns: Each
    own_filters: Each
    tile_columns: Each
    tile_filters: Each
    own_slices: Each
    parts: Each
    part_is_group: Each
    ahead: Each
    sides: Each

    @cached_property
    def axes(self) -> tuple[Axis, ...]:
        return self.conv.window.axes_3d

    @cached_property
    def terms(self) -> tuple[int, int]:
        """Of an input, and of a weight."""
        return (2, 3) if self.conv.math == "fast" and self.conv.inputs["x"].dtype == "float32" else (1, 1)

    @cached_property
    def slice(self) -> int:
        """Thin channels share a fragment with the next taps, where a row has any."""
        thinner = [size for size in (4, 8) if size >= self.conv.group_channels and self.axes[2].taps > 1]
        return thinner[0] if thinner else FRAGMENT

    @cached_property
    def sum_parts(self) -> Each:
        return np.where(self.part_is_group, 1, self.parts)

    @cached_property
    def subgroups(self) -> Each:
        return self.parts * (self.tile_columns // self.own_columns) * (self.tile_filters // self.own_filters)

    @cached_property
    def threads(self) -> Each:
        return self.subgroups * SUBGROUP

    @cached_property
    def padded_filters(self) -> Each:
        return round_up(self.conv.group_filters, self.tile_filters)

    @cached_property
    def workgroups(self) -> Each:
        by_rows = [
            count_patches(self.conv.window, rows + 1, 1) for rows in range(np.max(self.own_rows, initial=1))
        ]
        columns = self.conv.window.batch * np.array(by_rows)[self.own_rows - 1]
        groups = self.conv.groups * self.sum_parts // self.parts
        return ceil_div(columns, self.tile_columns) * groups * self.padded_filters // self.tile_filters

    @cached_property
    def steps(self) -> Each:
        step_channels = self.sum_parts * self.own_slices * self.slice
        return self.axes[0].taps * ceil_div(self.conv.group_channels, step_channels)

    @cached_property
    def step_columns(self) -> Each:
        """The columns of taps in a subgroup's step. Each has a fragment for every row of the window."""
        return self.own_slices * ceil_div(self.axes[2].taps * self.slice, FRAGMENT)

    @cached_property
    def packed_weights(self) -> Each:
        fragments = self.sum_parts * self.steps * self.step_columns * self.terms[1] * self.axes[1].taps
        return self.conv.groups * self.padded_filters * fragments * FRAGMENT

    @cached_property
    def row_stride(self) -> Each:
        return np.where(self.own_rows > 1, self.axes[1].stride, 1)

    @cached_property
    def stage_taps(self) -> Each:
        return ceil_div(self.axes[1].taps, self.row_stride)

    @cached_property
    def column_stride(self) -> int:
        return self.axes[2].stride if self.axes[2].taps > 1 else 1

    @cached_property
    def phases(self) -> int:
        """Strided cells of a whole slice would fall into the same banks, so each phase is kept together."""
        return self.column_stride if self.slice == FRAGMENT else 1

    @cached_property
    def strip_spacing(self) -> int:
        width = self.axes[2]
        return width.outputs if width.taps == 1 else spacing_on_canvas(width)

    @cached_property
    def phase_cells(self) -> Each:
        outputs = self.axes[2].outputs
        crossings = (self.tile_columns - 1 + outputs - np.gcd(self.tile_columns, outputs)) // outputs
        places = self.tile_columns + crossings * (self.strip_spacing - outputs)
        return ceil_div((places - 1) * self.column_stride + self.axes[2].extent, self.phases)

    @cached_property
    def cells(self) -> Each:
        return ((self.own_rows - 1) * self.row_stride + self.axes[1].taps) * self.phases * self.phase_cells

    @cached_property
    def slices(self) -> Each:
        return self.parts * self.own_slices

    @cached_property
    def has_quad_planes(self) -> bool:
        """From a channels-first x, neighbours write neighbouring cells, which then lie side by side."""
        return self.x_channels_first and self.slice == FRAGMENT

    @cached_property
    def slice_quads(self) -> Each:
        """Staggered, so that the quads or slices of a cell lie in different banks."""
        if self.has_quad_planes:
            return 4 * (round_up(self.cells - 4, 8) + 4)
        stagger = (
            np.maximum(_BANK_QUADS // _widest_run(self.slices, _BANK_QUADS), self.slice // 4) % _BANK_QUADS
        )
        return round_up(self.cells * self.slice // 4 - stagger, _BANK_QUADS) + stagger

    @cached_property
    def shared_bytes(self) -> Each:
        quads = np.minimum(self.steps, self.sides) * self.terms[0] * self.slices * self.slice_quads
        if self.y_channels_first:
            sums = self.subgroups * 8 * (self.own_rows * self.own_columns + 8)
        else:
            sums = (self.sum_parts - 1) * self.own_rows * self.tile_columns * self.tile_filters
        return np.maximum(np.maximum(quads, 1) * QUAD_BYTES, sums * 4)

    @cached_property
    def x_channels_first(self) -> bool:
        return is_transposed(self.conv) and not is_activated(self.conv)

    @cached_property
    def run(self) -> int:
        run = widest_run(self.conv.group_channels, min(16 // self.conv.inputs["x"].itemsize, self.slice))
        return 1 if self.x_channels_first or run < 4 else run

    @cached_property
    def y_channels_first(self) -> bool:
        return self.conv.window.channels_first and not self.conv.scatter

    @cached_property
    def pixel_run(self) -> Each:
        if not self.y_channels_first:
            return 1
        return _widest_run(
            np.where(self.own_rows == 1, self.conv.window.output_pixels, self.axes[2].outputs), 4
        )

    @cached_property
    def pixel_lanes(self) -> Each:
        runs = 2 ** np.ceil(np.log2(self.own_columns // self.pixel_run)).astype(int)
        return np.minimum(runs, SUBGROUP) * self.y_channels_first

    @cached_property
    def cell_pieces(self) -> Each:
        """How many a cell has in a step. From a channels-first x, a piece is four loads."""
        return self.slices * self.slice // max(self.run, 4)

    @cached_property
    def cell_fetchers(self) -> Each:
        """From a channels-first x, the fewer there are, the longer a stretch of a channel one load takes."""
        most = _widest_run(self.cell_pieces, self.threads & -self.threads)
        if not self.x_channels_first:
            return most
        choices = 2 ** np.arange(7)
        counts = np.minimum.outer(most, choices)
        stretches = np.expand_dims(self.threads, -1) // counts
        costs = round_up(np.expand_dims(self.cells, -1), stretches) * (1 + 8 / stretches)
        return np.minimum(most, choices[costs.argmin(-1)])

    @cached_property
    def loads(self) -> Each:
        """Of cells, by one invocation in a step."""
        return ceil_div(self.cells * self.cell_fetchers, self.threads)

    @cached_property
    def fetches(self) -> Each:
        """Of pieces."""
        return self.loads * self.cell_pieces // self.cell_fetchers

    @cached_property
    def filter_run(self) -> Each:
        if self.conv.window.channels_first:
            return 1
        scatter = self.conv.scatter
        channels = self.conv.group_filters // (math.prod(scatter.phases) if scatter else 1)
        most = _widest_run(self.own_filters // 8, 16 // self.conv.inputs["x"].itemsize)
        return _widest_run(channels, most)

    @cached_property
    def lanes(self) -> Each:
        return np.maximum(self.pixel_run, self.filter_run)

    @cached_property
    def weights_first(self) -> Each:
        """Loads return in order, so weights wait for the inputs before them. Elsewhere it gained nothing."""
        has_wide_steps = (self.sides == 2) & (self.own_filters > FRAGMENT) & (self.row_stride == 1)
        return (self.own_rows > 1) & ((self.steps == 1) | has_wide_steps & (self.ahead == 1))

    @cached_property
    def is_possible(self) -> Each:
        """As far as the shader is concerned. The device has its own limits."""
        strips = self.conv.window.batch * self.axes[0].outputs * self.axes[1].outputs
        whole_groups = (self.conv.groups % self.parts == 0) & (
            self.conv.group_channels == self.own_slices * self.slice
        )
        return (
            (self.loads * self.axes[0].taps <= 32)  # a word has a bit for each
            & (strips * self.strip_spacing * self.column_stride < ELEMENT_LIMIT)  # the canvas's length
            & (self.sum_parts & (self.sum_parts - 1) == 0)  # they divide a channels-first y's lines
            & (whole_groups | (self.part_is_group == 0))
            & ((self.sides > 0) | (self.own_slices % 2 == 0) & may_load_directly(self.conv))
        )

    @cached_property
    def weight_constants(self) -> Numbers:
        """Of patch_order.glsl."""
        constants = {
            "TAPS_H": self.axes[1].taps,
            "TAPS_W": self.axes[2].taps,
            "SLICE": self.slice,
            "OWN_SLICES": self.own_slices,
            "PARTS": self.parts,
            "PART_IS_GROUP": self.part_is_group,
            "OWN_FILTERS": self.own_filters,
            "FILTER_RUN": self.filter_run,
            "CHANNEL_ORDER": IN_EIGHTS * (self.sides == 0),
        }
        return {name: int(value) for name, value in constants.items()}

    @cached_property
    def constants(self) -> Numbers:
        constants = {
            **self.schedule,
            **self.weight_constants,
            "THREADS": self.threads,
            "WEIGHTS_FIRST": self.weights_first,
            "TAPS_D": self.axes[0].taps,
            "ROW_STRIDE": self.row_stride,
            "COLUMN_STRIDE": self.column_stride,
            "COLUMN_DILATION": self.axes[2].dilation if self.axes[2].taps > 1 else 1,
            "X_CHANNELS_FIRST": self.x_channels_first,
            "PHASES": self.phases,
            "PHASE_CELLS": self.phase_cells,
            "SLICE_QUADS": self.slice_quads,
            "RUN": self.run,
            "CELL_FETCHERS": self.cell_fetchers,
            "CELL_QUADS": 1 if self.has_quad_planes else self.slice // 4,
            "QUAD_SPACING": self.slice_quads // 4 if self.has_quad_planes else 1,
            "PIXEL_LANES": self.pixel_lanes,
            "LANES": self.lanes,
            "SHARED_QUADS": self.shared_bytes // QUAD_BYTES,
        }
        return {name: int(value) for name, value in constants.items()}

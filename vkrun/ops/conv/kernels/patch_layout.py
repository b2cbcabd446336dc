"""How a schedule of the patch kernel lays a conv over workgroups, shared memory and registers."""

import math
from dataclasses import dataclass
from functools import cached_property

from vkrun.compiler.builder import Numbers
from vkrun.compiler.kernel import widest_run
from vkrun.compiler.patches import count_patches
from vkrun.ir.plan import ceil_div, round_up
from vkrun.ir.problem import ELEMENT_LIMIT
from vkrun.ir.window import Axis
from vkrun.ops.conv.kernels.operands import is_activated, is_transposed
from vkrun.ops.conv.kernels.step import ConvStep

SUBGROUP = 32
FRAGMENT = 16
_QUAD_BYTES = 8
_BANK_QUADS = 16  # one sweep over all banks of shared memory


@dataclass(frozen=True)
class PatchLayout:
    """The names are those of glsl/conv/patch.comp and its includes, in lower case."""

    conv: ConvStep
    own_rows: int
    own_columns: int
    own_filters: int
    tile_columns: int
    tile_filters: int
    own_slices: int = 1
    parts: int = 1
    part_is_group: bool = False
    ahead: int = 1
    sides: int = 2

    @property
    def schedule(self) -> dict[str, int]:
        return {name.upper(): int(getattr(self, name)) for name in self.__match_args__[1:]}

    @cached_property
    def axes(self) -> tuple[Axis, ...]:
        return self.conv.window.axes_3d

    @property
    def terms(self) -> tuple[int, int]:
        """Of an input, and of a weight."""
        return (2, 3) if self.conv.math == "fast" and self.conv.inputs["x"].dtype == "float32" else (1, 1)

    @property
    def slice(self) -> int:
        """Thin channels share a fragment with the next taps, where a row has any."""
        thinner = [size for size in (4, 8) if size >= self.conv.group_channels and self.axes[2].taps > 1]
        return thinner[0] if thinner else FRAGMENT

    @property
    def sum_parts(self) -> int:
        return 1 if self.part_is_group else self.parts

    @property
    def subgroups(self) -> int:
        return self.parts * (self.tile_columns // self.own_columns) * (self.tile_filters // self.own_filters)

    @property
    def threads(self) -> int:
        return self.subgroups * SUBGROUP

    @property
    def padded_filters(self) -> int:
        return round_up(self.conv.group_filters, self.tile_filters)

    @cached_property
    def workgroups(self) -> int:
        columns = self.conv.window.batch * count_patches(self.conv.window, self.own_rows, 1)
        groups = self.conv.groups * self.sum_parts // self.parts
        return ceil_div(columns, self.tile_columns) * groups * self.padded_filters // self.tile_filters

    @cached_property
    def steps(self) -> int:
        step_channels = self.sum_parts * self.own_slices * self.slice
        return self.axes[0].taps * ceil_div(self.conv.group_channels, step_channels)

    @property
    def step_columns(self) -> int:
        """The columns of taps in a subgroup's step. Each has a fragment for every row of the window."""
        return self.own_slices * ceil_div(self.axes[2].taps * self.slice, FRAGMENT)

    @property
    def packed_weights(self) -> int:
        fragments = self.sum_parts * self.steps * self.step_columns * self.terms[1] * self.axes[1].taps
        return self.conv.groups * self.padded_filters * fragments * FRAGMENT

    @property
    def row_stride(self) -> int:
        return self.axes[1].stride if self.own_rows > 1 else 1

    @property
    def stage_taps(self) -> int:
        return ceil_div(self.axes[1].taps, self.row_stride)

    @property
    def column_stride(self) -> int:
        return self.axes[2].stride if self.axes[2].taps > 1 else 1

    @property
    def phases(self) -> int:
        """Strided cells of a whole slice would fall into the same banks, so each phase is kept together."""
        return self.column_stride if self.slice == FRAGMENT else 1

    @cached_property
    def strip_spacing(self) -> int:
        """Two strips share the padding between them."""
        width = self.axes[2]
        if width.taps == 1:
            return width.outputs
        span = (width.outputs - 1) * width.stride + self._extent
        return max(
            ceil_div(max(min(width.size + width.before, span), span - width.before), width.stride),
            width.outputs,
        )

    @cached_property
    def phase_cells(self) -> int:
        outputs = self.axes[2].outputs
        crossings = (self.tile_columns - 1 + outputs - math.gcd(self.tile_columns, outputs)) // outputs
        places = self.tile_columns + crossings * (self.strip_spacing - outputs)
        return ceil_div((places - 1) * self.column_stride + self._extent, self.phases)

    @cached_property
    def cells(self) -> int:
        return ((self.own_rows - 1) * self.row_stride + self.axes[1].taps) * self.phases * self.phase_cells

    @property
    def slices(self) -> int:
        return self.parts * self.own_slices

    @cached_property
    def slice_quads(self) -> int:
        """Staggered, so that the slices of neighbouring cells are written to different banks."""
        stagger = max(_BANK_QUADS // self.slices, self.slice // 4) % _BANK_QUADS
        return round_up(self.cells * self.slice // 4 - stagger, _BANK_QUADS) + stagger

    @cached_property
    def shared_bytes(self) -> int:
        inputs = min(self.steps, self.sides) * self.terms[0] * self.slices * self.slice_quads * _QUAD_BYTES
        return max(inputs, (self.sum_parts - 1) * self.own_rows * self.tile_columns * self.tile_filters * 4)

    @property
    def x_channels_first(self) -> bool:
        return is_transposed(self.conv) and not is_activated(self.conv)

    @cached_property
    def run(self) -> int:
        run = widest_run(self.conv.group_channels, min(16 // self.conv.inputs["x"].itemsize, self.slice))
        return 1 if self.x_channels_first or run < 4 else run

    @cached_property
    def cell_run(self) -> int:
        """Under a plain 1x1 window, the canvas is x itself."""
        plain = all(
            axis.taps == axis.stride == 1 and axis.size == axis.outputs and not axis.before
            for axis in self.axes
        )
        paired = self.conv.inputs["x"].itemsize == 2 and self.conv.window.input_pixels % 2 == 0
        return 2 if self.x_channels_first and plain and paired else 1

    @cached_property
    def pixel_run(self) -> int:
        window = self.conv.window
        if not window.channels_first or self.conv.scatter:
            return 1
        neighbours = window.output_pixels if self.own_rows == 1 else self.axes[2].outputs
        return widest_run(neighbours, 8 // self.conv.outputs["y"].itemsize)

    @property
    def cell_fetchers(self) -> int:
        return self.slices * self.slice // max(self.run, 4)

    @cached_property
    def loads(self) -> int:
        return ceil_div(self.cells * self.cell_fetchers, self.threads * self.cell_run)

    @property
    def filter_run(self) -> int:
        if self.conv.window.channels_first:
            return 1
        scatter = self.conv.scatter
        channels = self.conv.group_filters // (math.prod(scatter.phases) if scatter else 1)
        most = widest_run(self.own_filters // 8, 16 // self.conv.inputs["x"].itemsize)
        return widest_run(channels, most)

    @property
    def lanes(self) -> int:
        return max(self.pixel_run, self.filter_run)

    @property
    def is_possible(self) -> bool:
        """As far as the shader is concerned. The device has its own limits."""
        strips = self.conv.window.batch * self.axes[0].outputs * self.axes[1].outputs
        whole_groups = (
            self.conv.groups % self.parts == 0 and self.conv.group_channels == self.own_slices * self.slice
        )
        return (
            self.threads % self.cell_fetchers == 0
            and self.loads * self.axes[0].taps <= 32  # a word has a bit for each
            and strips * self.strip_spacing * self.column_stride < ELEMENT_LIMIT  # the canvas's length
            and (whole_groups or not self.part_is_group)
        )

    @property
    def weight_constants(self) -> Numbers:
        """Of patch_order.glsl."""
        return {
            "TAPS_H": self.axes[1].taps,
            "TAPS_W": self.axes[2].taps,
            "SLICE": self.slice,
            "OWN_SLICES": self.own_slices,
            "PARTS": self.parts,
            "PART_IS_GROUP": self.part_is_group,
            "OWN_FILTERS": self.own_filters,
            "FILTER_RUN": self.filter_run,
        }

    @property
    def constants(self) -> Numbers:
        return {
            **self.schedule,
            **self.weight_constants,
            "THREADS": self.threads,
            "TAPS_D": self.axes[0].taps,
            "ROW_STRIDE": self.row_stride,
            "COLUMN_STRIDE": self.column_stride,
            "COLUMN_DILATION": self.axes[2].dilation if self.axes[2].taps > 1 else 1,
            "X_CHANNELS_FIRST": self.x_channels_first,
            "PHASES": self.phases,
            "PHASE_CELLS": self.phase_cells,
            "SLICE_QUADS": self.slice_quads,
            "RUN": self.run,
            "CELL_RUN": self.cell_run,
            "PIXEL_RUN": self.pixel_run,
            "LANES": self.lanes,
            "SHARED_QUADS": self.shared_bytes // _QUAD_BYTES,
        }

    @property
    def _extent(self) -> int:
        return (self.axes[2].taps - 1) * self.axes[2].dilation + 1

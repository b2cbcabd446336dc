"""The schedules of the two kernels of glsl/weight_gradient/taps.glsl, and a model of their time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import ClassVar, Self

from vkrun.compiler.builder import Numbers
from vkrun.compiler.fragments import MMA_SIDE, MMA_SUBGROUP
from vkrun.compiler.kernel import require, widest_run
from vkrun.compiler.patches import patches_along
from vkrun.ir.plan import Limits, ceil_div, round_up
from vkrun.ir.window import Axis
from vkrun.ops.conv.backward.kernels.weights import bundled_groups
from vkrun.ops.conv.backward.kernels.weights_tiles import PART_NS, START_NS
from vkrun.ops.conv.backward.problem import WeightGradient

_SUBGROUPS = 8  # of a workgroup, which has a core to itself
_SHEET_QUADS = _SUBGROUPS * 9 * MMA_SUBGROUP
# On one core of an H100: a product of two fragments, and a load by a subgroup of the strips kernel.
_PRODUCT_NS, _LOAD_NS = 2.6, 1.1
# In the bands kernel: a product, and 16 bytes from memory into shared memory.
_BAND_PRODUCT_NS, _PIECE_NS = 2.0, 0.37


@dataclass(frozen=True)
class Strips:
    """The names are those of the shader, in lower case."""

    name: ClassVar[str] = "strips"
    run: ClassVar[int] = 4  # channels or filters in the widest load
    gradient: WeightGradient
    own_filters: int
    tile_filters: int
    tile_channels: int
    rows: int
    splits: int = 1

    @classmethod
    def options(cls, gradient: WeightGradient, limits: Limits) -> Iterator[Self]:
        teams = ((1, 1), (2, 1), (1, 2), (2, 2), (4, 1), (2, 4))
        for filters, (down, across), rows in product((32, 16), teams, range(8, 0, -1)):
            yield cls(gradient, filters, filters * down, MMA_SIDE * across, rows)

    @property
    def schedule(self) -> dict[str, int]:
        return {name.upper(): getattr(self, name) for name in self.__match_args__[1:]}

    @cached_property
    def axes(self) -> tuple[Axis, ...]:
        return self.gradient.window.axes_3d

    @cached_property
    def bundle_groups(self) -> int:
        return bundled_groups(self.gradient, MMA_SIDE)

    @property
    def bundles(self) -> int:
        return self.gradient.groups // self.bundle_groups

    @property
    def channels(self) -> int:
        """Of a bundle, as staged."""
        return round_up(self.bundle_groups * self.gradient.group_channels, self.run)

    @property
    def filters(self) -> int:
        return round_up(self.bundle_groups * self.gradient.group_filters, self.run)

    @property
    def parts(self) -> int:
        return _SUBGROUPS // (self.tile_filters // self.own_filters * self.tile_channels // MMA_SIDE)

    @property
    def tiles(self) -> int:
        plane = ceil_div(self.filters, self.tile_filters) * ceil_div(self.channels, self.tile_channels)
        return self.axes[0].taps * self.bundles * plane

    @property
    def turns(self) -> int:
        """That one workgroup would take for a whole tile."""
        return ceil_div(self._strips(MMA_SIDE), self.parts)

    def _strips(self, columns: int) -> int:
        depth, height, width = self.axes
        in_row = ceil_div(self.gradient.window.batch * width.outputs, columns)
        return depth.outputs * patches_along(height, self.rows) * in_row

    @property
    def least_rows(self) -> int:
        height = self.axes[1]
        if self.rows == 1:
            return 1
        before_last = (height.outputs - 1) // (self.rows * height.dilation) * self.rows
        return max(height.outputs // min(height.dilation, height.outputs) - before_last, 0)

    @property
    def column_run(self) -> int:
        width = self.axes[2]
        return widest_run(width.outputs, 4) if width.dilation == 1 else 1

    @property
    def writes_dw(self) -> bool:
        """Whether its sums are the weights as they lie, so that no dispatch need follow."""
        gradient = self.gradient
        unpadded = (self.filters, self.channels) == (gradient.group_filters, gradient.group_channels)
        plain = gradient.weight_layout.endswith("i") and gradient.outputs["dw"].itemsize == 2
        return self.splits == self.bundle_groups == 1 and unpadded and plain

    @property
    def constants(self) -> Numbers:
        return {name: value for name, value in self.schedule.items() if name != "SPLITS"} | {
            "THREADS": _SUBGROUPS * MMA_SUBGROUP,
            "PARTS": self.parts,
            "LEAST_ROWS": self.least_rows,
            "WRITES_DW": self.writes_dw,
            **self._own_constants(),
        }

    def _own_constants(self) -> Numbers:
        # 12 cells a row leave no registers for a second row on its way.
        return {"COLUMN_RUN": self.column_run, "AHEAD": 1 if self.column_run == 1 else 2}

    def _turn_nanoseconds(self) -> float:
        products = self.rows * 9 * self.own_filters // MMA_SIDE
        loads = (self.rows + 2) * (4 + 8 // self.column_run) + 4 * self.rows
        return _SUBGROUPS * (products * _PRODUCT_NS + loads * _LOAD_NS)

    def nanoseconds(self, limits: Limits) -> float:
        summing = ceil_div(self.turns, self.splits) * self._turn_nanoseconds()
        adding = 0 if self.writes_dw else 9 * self.tile_filters * self.tile_channels * PART_NS
        rounds = ceil_div(self.tiles * self.splits, limits.cores)
        return rounds * (START_NS + summing + adding) - START_NS * self.writes_dw


class Bands(Strips):
    """It multiplies faster, but its wider tiles leave more partial sums."""

    name, run = "bands", 8

    @classmethod
    def options(cls, gradient: WeightGradient, limits: Limits) -> Iterator[Self]:
        width = gradient.window.axes[-1]
        require(width.before == width.after == width.dilation, "takes only a padding that keeps the width")
        for channels, rows in product((64, 32), range(8, 0, -1)):
            if 16 * (layout := cls(gradient, 32, 64, channels, rows)).pieces <= limits.shared_bytes:
                yield layout

    @property
    def turns(self) -> int:
        return self._strips(MMA_SIDE * self.parts)

    @property
    def top_row(self) -> int:
        height = self.axes[1]
        keeps_height = height.before == height.after == height.dilation
        return int(keeps_height and self.rows > 1 and self.rows * height.dilation >= height.size)

    @property
    def pieces(self) -> int:
        """Of a band in shared memory."""
        width, input_rows = MMA_SIDE * self.parts, self.rows + 2 - 2 * self.top_row
        x_column, dy_column = input_rows * self.tile_channels // 8, self.rows * self.tile_filters // 8
        return (width + 2) * (x_column + 1) + width * (dy_column + 1)

    def _own_constants(self) -> Numbers:
        return {"TOP_ROW": self.top_row, "SHARED_QUADS": max(self.pieces, _SHEET_QUADS)}

    def _turn_nanoseconds(self) -> float:
        products = _SUBGROUPS * (9 * self.rows - 6 * self.top_row) * self.own_filters // MMA_SIDE
        return products * _BAND_PRODUCT_NS + self.pieces * _PIECE_NS

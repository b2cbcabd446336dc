"""The weight gradient with all taps of a 3x3 window in registers: glsl/weight_gradient/strips.comp."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

from vkrun.compiler.builder import Builder, Numbers, module_name
from vkrun.compiler.fragments import MMA_SIDE, MMA_SUBGROUP, require_mma
from vkrun.compiler.kernel import Kernel, require, widest_run
from vkrun.compiler.patches import is_tame, patches_along
from vkrun.ir.errors import UnsupportedError
from vkrun.ir.plan import Limits, ceil_div, round_up
from vkrun.ir.window import Axis
from vkrun.ops.conv.backward.kernels import weights_gemm
from vkrun.ops.conv.backward.kernels.weights import add_parts, bundled_groups, reserve_parts, sizes_of, stage
from vkrun.ops.conv.backward.kernels.weights_tiles import MATRIX, PART_NS, START_NS
from vkrun.ops.conv.backward.problem import WeightGradient
from vkrun.ops.conv.kernels.operands import operand_type, require_plain_sums

_SUBGROUPS = 8  # of a workgroup, which has a core to itself
_MOST_ELEMENTS = 2**29  # offsets in bytes are signed, and reach into the padding
# On one core of an H100: a product of two fragments, and a load by a subgroup.
_PRODUCT_NS, _LOAD_NS = 2.6, 1.1


@dataclass(frozen=True)
class StripLayout:
    """The names are those of the shader, in lower case."""

    gradient: WeightGradient
    own_filters: int
    tile_filters: int
    tile_channels: int
    rows: int
    splits: int = 1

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
        return round_up(self.bundle_groups * self.gradient.group_channels, 4)

    @property
    def filters(self) -> int:
        return round_up(self.bundle_groups * self.gradient.group_filters, 4)

    @property
    def parts(self) -> int:
        return _SUBGROUPS // (self.tile_filters // self.own_filters * self.tile_channels // MMA_SIDE)

    @property
    def tiles(self) -> int:
        plane = ceil_div(self.filters, self.tile_filters) * ceil_div(self.channels, self.tile_channels)
        return self.axes[0].taps * self.bundles * plane

    @property
    def strips(self) -> int:
        depth, height, width = self.axes
        in_row = ceil_div(self.gradient.window.batch * width.outputs, MMA_SIDE)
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
            "COLUMN_RUN": self.column_run,
            "AHEAD": 1 if self.column_run == 1 else 2,  # 12 cells a row leave no registers for a second
            "WRITES_DW": self.writes_dw,
        }

    def nanoseconds(self, limits: Limits) -> float:
        products = self.rows * 9 * self.own_filters // MMA_SIDE
        loads = (self.rows + 2) * (4 + 8 // self.column_run) + 4 * self.rows
        turns = ceil_div(self.strips, self.splits * self.parts)
        summing = turns * _SUBGROUPS * (products * _PRODUCT_NS + loads * _LOAD_NS)
        adding = 0 if self.writes_dw else 9 * self.tile_filters * self.tile_channels * PART_NS
        rounds = ceil_div(self.tiles * self.splits, limits.cores)
        return rounds * (START_NS + summing + adding) - START_NS * self.writes_dw


def _ranked(gradient: WeightGradient, limits: Limits) -> list[StripLayout]:
    require(
        gradient.inputs["x"].itemsize == 2 or gradient.math == "half", "takes float32 only with `math: half`"
    )
    require_mma(operand_type(gradient) or "", limits)
    require_plain_sums(gradient)
    plane = gradient.window.axes_3d[1:]
    require(
        all(axis.taps == 3 and axis.stride == 1 and is_tame(axis) for axis in plane),
        "takes only 3x3 windows, at stride 1",
    )
    found = []
    for filters, (down, across), rows in product(
        (32, 16), ((1, 1), (2, 1), (1, 2), (2, 2), (4, 1), (2, 4)), range(8, 0, -1)
    ):
        layout = StripLayout(gradient, filters, filters * down, MMA_SIDE * across, rows)
        splits = min(limits.cores // layout.tiles, layout.strips // layout.parts)
        found.append(replace(layout, splits=max(splits, 1)))
    padded = gradient.window.batch * math.prod(axis.before + axis.size + axis.after for axis in layout.axes)
    require(
        padded * layout.bundles * max(layout.channels, layout.filters) < _MOST_ELEMENTS,
        "takes no tensor this large",
    )
    return sorted(found, key=lambda layout: layout.nanoseconds(limits))


def _suits(gradient: WeightGradient, limits: Limits) -> bool:
    """It multiplies more slowly than the matrix kernel, but leaves far fewer partial sums."""
    try:
        own = _ranked(gradient, limits)[0].nanoseconds(limits)
        return own < weights_gemm.least_nanoseconds(MATRIX, gradient, limits)
    except UnsupportedError:
        return False


def _build(builder: Builder, gradient: WeightGradient, schedule: Numbers) -> None:
    layout = StripLayout(gradient, **{name.lower(): value for name, value in schedule.items()})
    window, dtype = gradient.window, operand_type(gradient) or ""
    sizes = sizes_of(gradient) | {
        "BUNDLES": layout.bundles,
        "BUNDLE_GROUPS": layout.bundle_groups,
        "BUNDLE_CHANNELS": layout.channels,
        "BUNDLE_FILTERS": layout.filters,
        "PADDED_FILTERS": layout.filters,
        "PADDED_COLUMNS": window.taps * layout.channels,
        "SPLITS": layout.splits,
    }
    buffers = {
        "x": stage(builder, "x", window, layout.bundles, layout.channels, dtype),
        "dy": stage(builder, "dy", window.swapped(gradient.filters), layout.bundles, layout.filters, dtype),
    }
    buffers |= {"dw": "dw"} if layout.writes_dw else {"partial": reserve_parts(builder, sizes)}
    builder.dispatch(
        module_name("weight_gradient_strips", dtype),
        layout.tiles * layout.splits * layout.constants["THREADS"],
        sizes,
        buffers,
        layout.constants,
        subgroup_size=MMA_SUBGROUP,
    )
    if not layout.writes_dw:
        add_parts(builder, gradient, sizes, buffers["partial"])


KERNEL = Kernel(
    "strips",
    _build,
    choose=lambda gradient, limits: _ranked(gradient, limits)[0].schedule,
    alternatives=lambda gradient, limits: [layout.schedule for layout in _ranked(gradient, limits)[:24]],
    suits=_suits,
)

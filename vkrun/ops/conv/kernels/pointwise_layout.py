"""How a schedule of the pointwise kernel lays a conv over workgroups and shared memory."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vkrun.compiler.builder import Numbers
from vkrun.ir.problem import ELEMENT_LIMIT
from vkrun.ops.conv.kernels.schedules import (
    EVERY_FOURTH,
    FRAGMENT,
    QUAD_BYTES,
    SUBGROUP,
    Each,
    Layout,
    ceil_div,
    round_up,
)

RUN = 4  # pixels in one load of x


@dataclass(frozen=True, eq=False)
class PointwiseLayout(Layout):
    """The names are those of glsl/conv/pointwise.comp and its includes, in lower case."""

    own_columns: Each
    own_filters: Each
    tile_columns: Each
    tile_filters: Each
    own_slices: Each
    parts: Each
    ahead: Each
    sides: Each
    alignment: Each
    round_lines: Each

    @cached_property
    def pixels(self) -> int:
        return self.conv.window.input_pixels

    @cached_property
    def x_skews(self) -> bool:
        return self.pixels % RUN > 0

    @cached_property
    def skew_classes(self) -> Each:
        return self.alignment // np.gcd(self.alignment, self.pixels)

    @cached_property
    def lanes(self) -> Each:
        return np.minimum(self.alignment, RUN)

    @cached_property
    def cuts_runs(self) -> Each:
        """Whether an image of y may end within the lanes of one store."""
        return self.pixels % self.lanes > 0

    @cached_property
    def image_columns(self) -> Each:
        run = np.maximum(self.alignment, RUN)
        return round_up(self.pixels + run - np.gcd(run, self.pixels), run)

    @cached_property
    def subgroups(self) -> Each:
        return self.parts * (self.tile_columns // self.own_columns) * (self.tile_filters // self.own_filters)

    @cached_property
    def threads(self) -> Each:
        return self.subgroups * SUBGROUP

    @cached_property
    def padded_filters(self) -> Each:
        whole_classes = round_up(self.conv.group_filters, self.skew_classes * self.own_filters)
        return round_up(whole_classes, self.tile_filters)

    @cached_property
    def workgroups(self) -> Each:
        column_tiles = ceil_div(self.conv.window.batch * self.image_columns, self.tile_columns)
        return column_tiles * self.conv.groups * self.padded_filters // self.tile_filters

    @cached_property
    def step_channels(self) -> Each:
        return self.parts * self.own_slices * FRAGMENT

    @cached_property
    def steps(self) -> Each:
        return ceil_div(self.conv.group_channels, self.step_channels)

    @cached_property
    def packed_weights(self) -> Each:
        return self.conv.groups * self.padded_filters * self.steps * self.step_channels

    @cached_property
    def runs(self) -> Each:
        """Of a channel, that a workgroup loads."""
        most_skew = self.alignment - self.alignment // self.skew_classes
        return ceil_div(most_skew, RUN) + self.tile_columns // RUN + self.x_skews

    @cached_property
    def loads(self) -> Each:
        """Of squares for shared memory, by one invocation in a step."""
        return ceil_div(self.runs * self.step_channels // RUN, self.threads) * (self.sides > 0)

    @cached_property
    def input_bytes(self) -> Each:
        row_quads = (self.runs + self.x_skews) | 1
        return np.minimum(self.steps, self.sides) * self.step_channels * row_quads * QUAD_BYTES

    @cached_property
    def line_bytes(self) -> Each:
        """Of one line in every sheet."""
        return self.tile_filters // self.own_filters * self.parts * (self.tile_columns + 4) * 4

    @cached_property
    def shared_bytes(self) -> Each:
        return np.maximum(self.input_bytes, self.round_lines * self.line_bytes)

    @cached_property
    def is_possible(self) -> Each:
        """As far as the shader is concerned. The device has its own limits."""
        may_load_directly = (
            (self.own_columns % (2 * FRAGMENT) == 0) & (self.skew_classes == 1) & (not self.x_skews)
        )
        return (
            ((self.sides > 0) | may_load_directly)
            & (self.conv.filters % self.skew_classes == 0)  # a filter has one skew in all images
            & (self.conv.window.batch * self.image_columns < ELEMENT_LIMIT)
            & (self.tile_columns % self.alignment == 0)
            & (self.own_filters % self.round_lines == 0)
        )

    @cached_property
    def weight_constants(self) -> Numbers:
        """Of patch_order.glsl."""
        own = {name: self.schedule[name] for name in ("OWN_SLICES", "PARTS", "OWN_FILTERS")}
        plain = {"TAPS_H": 1, "TAPS_W": 1, "FILTER_RUN": 1, "CHANNEL_ORDER": EVERY_FOURTH}
        return own | plain | {"SKEW_CLASSES": int(self.skew_classes)}

    @cached_property
    def constants(self) -> Numbers:
        return {
            **self.schedule,
            **self.weight_constants,
            "THREADS": int(self.threads),
            "LANES": int(self.lanes),
            "CUTS_RUNS": bool(self.cuts_runs),
            "X_SKEWS": self.x_skews,
            "SHARED_QUADS": int(self.shared_bytes) // QUAD_BYTES,
        }

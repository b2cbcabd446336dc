"""The weight gradient with all taps of a 3x3 window in registers: glsl/weight_gradient/taps.glsl."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import partial

from vkrun.compiler.builder import Builder, Numbers, module_name
from vkrun.compiler.fragments import MMA_SUBGROUP, require_mma
from vkrun.compiler.kernel import Kernel, require
from vkrun.compiler.patches import is_tame
from vkrun.ir.errors import UnsupportedError
from vkrun.ir.plan import Limits
from vkrun.ops.conv.backward.kernels import weights_gemm
from vkrun.ops.conv.backward.kernels.weights import add_parts, reserve_parts, sizes_of, stage
from vkrun.ops.conv.backward.kernels.weights_taps_layout import Bands, Strips
from vkrun.ops.conv.backward.kernels.weights_tiles import MATRIX
from vkrun.ops.conv.backward.problem import WeightGradient
from vkrun.ops.conv.kernels.operands import operand_type, require_plain_sums

_MOST_ELEMENTS = 2**29  # offsets in bytes are signed, and reach into the padding
_KINDS = (Bands, Strips)


def _ranked(kind: type[Strips], gradient: WeightGradient, limits: Limits) -> list[Strips]:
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
    found = [
        replace(layout, splits=max(min(limits.cores // layout.tiles, layout.turns), 1))
        for layout in kind.options(gradient, limits)
    ]
    require(found, "has no room in shared memory")
    layout = found[0]
    padded = gradient.window.batch * math.prod(axis.before + axis.size + axis.after for axis in layout.axes)
    require(
        padded * layout.bundles * max(layout.channels, layout.filters) < _MOST_ELEMENTS,
        "takes no tensor this large",
    )
    return sorted(found, key=lambda layout: layout.nanoseconds(limits))


def _suits(kind: type[Strips], gradient: WeightGradient, limits: Limits) -> bool:
    times = {}
    for each in _KINDS:
        with suppress(UnsupportedError):
            times[each] = _ranked(each, gradient, limits)[0].nanoseconds(limits)
    return kind in times and times[kind] == min(
        weights_gemm.least_nanoseconds(MATRIX, gradient, limits), *times.values()
    )


def _build(kind: type[Strips], builder: Builder, gradient: WeightGradient, schedule: Numbers) -> None:
    layout = kind(gradient, **{name.lower(): value for name, value in schedule.items()})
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
        module_name(f"weight_gradient_{kind.name}", dtype),
        layout.tiles * layout.splits * layout.constants["THREADS"],
        sizes,
        buffers,
        layout.constants,
        subgroup_size=MMA_SUBGROUP,
    )
    if not layout.writes_dw:
        add_parts(builder, gradient, sizes, buffers["partial"])


def _kernel(kind: type[Strips]) -> Kernel[WeightGradient]:
    return Kernel(
        kind.name,
        partial(_build, kind),
        choose=lambda gradient, limits: _ranked(kind, gradient, limits)[0].schedule,
        alternatives=lambda gradient, limits: [
            each.schedule for each in _ranked(kind, gradient, limits)[:24]
        ],
        suits=partial(_suits, kind),
    )


KERNELS = tuple(map(_kernel, _KINDS))

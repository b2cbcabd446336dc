"""The weight gradient as a product of matrices: glsl/weight_gradient/tiled.comp and matrix.comp."""

from functools import partial
from operator import itemgetter

from vkrun.compiler.builder import Builder, Numbers, module_name
from vkrun.compiler.fit import longest_loop
from vkrun.compiler.fragments import fragment_constants, fragment_for
from vkrun.compiler.gemm import GemmShape
from vkrun.compiler.kernel import Kernel, require, widest_run
from vkrun.ir.plan import Limits, MatrixShape, ceil_div, round_up
from vkrun.ops.conv.backward.kernels.weights import add_parts, bundled_groups, reserve_parts, sizes_of, stage
from vkrun.ops.conv.backward.kernels.weights_tiles import MATRIX, TILED, Multiplier, Tile, nanoseconds
from vkrun.ops.conv.backward.problem import WeightGradient
from vkrun.ops.conv.kernels.operands import require_plain_sums

_BUNDLE_WIDTH = 32  # filters or channels, up to which small groups are multiplied as one
_ROW_THREADS = 8  # fetch a cache line together
_LEAST_RUN = 4  # channels of x in one load


def _operand_type(multiplier: Multiplier, gradient: WeightGradient) -> str:
    dtype = gradient.inputs["x"].dtype
    return (
        "float16" if multiplier.on_matrix_units and (dtype, gradient.math) == ("float32", "half") else dtype
    )


def _fragment(multiplier: Multiplier, gradient: WeightGradient, limits: Limits) -> MatrixShape | None:
    if not multiplier.on_matrix_units:
        return None
    dtype = _operand_type(multiplier, gradient)
    require(dtype != "float32", "takes float32 only with `math: half`")
    return fragment_for(dtype, limits)


def _shape(multiplier: Multiplier, gradient: WeightGradient) -> GemmShape:
    bundled = bundled_groups(gradient, _BUNDLE_WIDTH)
    channels = round_up(bundled * gradient.group_channels, _LEAST_RUN)
    filters = round_up(bundled * gradient.group_filters, multiplier.lanes)
    return GemmShape(filters, gradient.window.taps * channels, gradient.pixels, gradient.groups // bundled)


def _fastest(multiplier: Multiplier, gradient: WeightGradient, limits: Limits) -> tuple[float, Tile, int]:
    """The nanoseconds, the tile and the splits."""
    shape, operand_bytes = _shape(multiplier, gradient), sum(spec.nbytes for spec in gradient.inputs.values())
    timed = [
        (nanoseconds(shape, operand_bytes, limits, *option), *option)
        for option in multiplier.options(shape, limits)
    ]
    require(timed, "has no tile that fits this device")
    return min(timed, key=itemgetter(0))


def least_nanoseconds(multiplier: Multiplier, gradient: WeightGradient, limits: Limits) -> float:
    return _fastest(multiplier, gradient, limits)[0]


def _choose(multiplier: Multiplier, gradient: WeightGradient, limits: Limits) -> Numbers:
    require_plain_sums(gradient)
    fragment = _fragment(multiplier, gradient, limits)
    _, tile, splits = _fastest(multiplier, gradient, limits)
    return multiplier.schedule(tile, splits, fragment)


def _alternatives(multiplier: Multiplier, gradient: WeightGradient, limits: Limits) -> list[Numbers]:
    fragment = _fragment(multiplier, gradient, limits)
    options = dict.fromkeys(multiplier.options(_shape(multiplier, gradient), limits))
    return [multiplier.schedule(tile, splits, fragment) for tile, splits in options]


def _constants(multiplier: Multiplier, schedule: Numbers, limits: Limits) -> dict[str, int]:
    filters, step = schedule["TILE_FILTERS"], schedule["STEP"]
    owners = filters * schedule["TILE_COLUMNS"] // (schedule["OWN_FILTERS"] * schedule["OWN_COLUMNS"])
    threads = owners * multiplier.team(limits)
    row_threads = max(threads // step, min(_ROW_THREADS, filters // multiplier.lanes))
    require(
        threads % row_threads == 0 and step * row_threads % threads == 0,
        f"the {multiplier.name} kernel cannot divide {step} pixels among {threads} invocations",
    )
    constants = {name: value for name, value in schedule.items() if name != "SPLITS"}
    return constants | {"THREADS": threads, "ROW_THREADS": row_threads, "LANES": multiplier.lanes}


def _build(multiplier: Multiplier, builder: Builder, gradient: WeightGradient, schedule: Numbers) -> None:
    window, limits, step = gradient.window, builder.limits, schedule["STEP"]
    shape, dtype = _shape(multiplier, gradient), _operand_type(multiplier, gradient)
    channels = shape.columns // window.taps
    split_steps = min(ceil_div(shape.depth, step * schedule["SPLITS"]), longest_loop(limits, step))
    sizes = sizes_of(gradient) | {
        "BUNDLES": shape.groups,
        "BUNDLE_GROUPS": gradient.groups // shape.groups,
        "BUNDLE_CHANNELS": channels,
        "BUNDLE_FILTERS": shape.rows,
        "PADDED_FILTERS": round_up(shape.rows, schedule["TILE_FILTERS"]),
        "PADDED_COLUMNS": round_up(shape.columns, schedule["TILE_COLUMNS"]),
        "SPLITS": ceil_div(shape.depth, split_steps * step),
        "SPLIT_PIXELS": split_steps * step,
        "PADDED": int(any(axis.before or axis.after for axis in window.axes)),
        "POINTWISE": int(
            all(axis.taps == axis.stride == 1 and axis.size == axis.outputs for axis in window.axes)
        ),
    }
    buffers = {
        "x": stage(builder, "x", window, shape.groups, channels, dtype),
        "dy": stage(builder, "dy", window.swapped(gradient.filters), shape.groups, shape.rows, dtype),
        "partial": reserve_parts(builder, sizes),
    }
    constants = _constants(multiplier, schedule, limits) | {"RUN": widest_run(channels, multiplier.lanes)}
    if fragment := _fragment(multiplier, gradient, limits):
        constants |= fragment_constants(fragment, limits)
    workgroups = shape.count_tiles(schedule["TILE_FILTERS"], schedule["TILE_COLUMNS"]) * sizes["SPLITS"]
    builder.dispatch(
        module_name(f"weight_gradient_{multiplier.name}", dtype),
        workgroups * constants["THREADS"],
        sizes,
        buffers,
        constants,
        subgroup_size=limits.subgroup_size if multiplier.on_matrix_units else None,
    )
    add_parts(builder, gradient, sizes, buffers["partial"])


def _kernel(multiplier: Multiplier) -> Kernel[WeightGradient]:
    return Kernel(
        multiplier.name,
        partial(_build, multiplier),
        partial(_choose, multiplier),
        partial(_alternatives, multiplier),
        suits=lambda _, limits: not (multiplier.on_matrix_units and limits.cpu),
    )


KERNELS = (_kernel(MATRIX), _kernel(TILED))

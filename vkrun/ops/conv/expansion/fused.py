"""Both convs in one dispatch, with the hidden tensor in registers: glsl/conv/expansion.comp."""

from vkrun.compiler.builder import Builder, Numbers, module_name, window_sizes
from vkrun.compiler.fragments import MMA_SUBGROUP, require_mma
from vkrun.compiler.kernel import Kernel, require
from vkrun.compiler.patches import spacing_on_canvas
from vkrun.ir.errors import UnsupportedError
from vkrun.ir.plan import Limits
from vkrun.ops.conv.expansion.problem import Expansion
from vkrun.ops.conv.expansion.strips import Strips, best_strips, microseconds_in_turn
from vkrun.spirv import library

_MOST_TAPS, _MOST_STRIDE = 7, 2  # along an axis
_MOST_BYTES = 2**31  # offsets in bytes have 32 bits
_CHANNELS_IN_LOAD = 8


def _ranked(problem: Expansion, limits: Limits) -> list[Strips]:
    x, second = problem.inputs["x"], problem.second
    require(x.itemsize == 2, "takes only float16 and bfloat16")
    require_mma(x.dtype, limits)
    require(x.size, "takes no empty input")
    require(
        x.shape[-1] % _CHANNELS_IN_LOAD == second.filters % 2 == 0,
        f"takes only channels that are a multiple of {_CHANNELS_IN_LOAD}, and an even number of hidden ones",
    )
    require(
        all(axis.taps <= _MOST_TAPS and axis.stride <= _MOST_STRIDE for axis in second.window.axes),
        f"takes up to {_MOST_TAPS} taps and a stride of up to {_MOST_STRIDE} along each axis",
    )
    largest = max(spec.nbytes for spec in (*problem.inputs.values(), *problem.outputs.values()))
    require(largest < _MOST_BYTES, "takes no tensor this large")
    found = best_strips(problem, limits)
    require(found, "has too few registers for so many channels and taps")
    return found


def gains(problem: Expansion, limits: Limits) -> bool:
    """Whether it takes the problem, and is faster than the two convs."""
    try:
        return _ranked(problem, limits)[0].microseconds(limits) < microseconds_in_turn(problem, limits)
    except UnsupportedError:
        return False


def _build(builder: Builder, problem: Expansion, schedule: Numbers) -> None:
    strips = Strips(problem, **{name.lower(): value for name, value in schedule.items()})
    (height, width), module = strips.axes, module_name("conv_expansion", problem.inputs["x"].dtype)
    sizes = window_sizes(problem.second.window)
    sizes |= {
        "ROWS": strips.rows,
        "X_CHANNELS": problem.first.window.channels,
        "SPACING": spacing_on_canvas(width),
    }
    arguments: dict[str, object] = {name: name for name in (*problem.inputs, "y")}
    for number, conv in enumerate((problem.first, problem.second), 1):
        sizes[f"ACTIVATION{number}"] = library.code(module, conv.activation.name)
        sizes[f"BIAS{number}_BYTES"] = conv.inputs["bias"].itemsize if "bias" in conv.inputs else 0
        arguments[f"parameters{number}"] = conv.activation.pair
    constants = {
        **{name: schedule[name] for name in ("SPANS", "LANES", "AHEAD")},
        "SLICES": strips.slices,
        "TAPS_H": height.taps,
        "TAPS_W": width.taps,
        "ROW_STRIDE": height.stride,
        "COLUMN_STRIDE": width.stride,
    }
    builder.dispatch(
        module,
        strips.subgroups * MMA_SUBGROUP,
        sizes,
        arguments,
        constants,
        fixed=("ACTIVATION1", "ACTIVATION2"),
        subgroup_size=MMA_SUBGROUP,
    )


KERNEL = Kernel(
    "fused",
    _build,
    choose=lambda problem, limits: _ranked(problem, limits)[0].schedule,
    alternatives=lambda problem, limits: [each.schedule for each in _ranked(problem, limits)],
)

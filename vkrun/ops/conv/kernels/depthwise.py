"""Depthwise convolution of a 16-bit plane under a small window: glsl/conv/depthwise.comp."""

from vkrun.compiler.builder import Builder, Numbers
from vkrun.compiler.kernel import Kernel, combinations, require
from vkrun.compiler.patches import count_patches, is_tame
from vkrun.ir.plan import Limits
from vkrun.ir.window import Axis
from vkrun.ops.conv.kernels.direct import MOST_UNROLLED_TAPS, is_depthwise
from vkrun.ops.conv.kernels.operands import (
    ALWAYS_FIXED,
    Operands,
    operand_type,
    pack_side_by_side,
    require_plain_sums,
    stage_input,
)
from vkrun.ops.conv.kernels.step import ConvStep
from vkrun.ops.conv.problem import Conv

_MOST_IMAGE_BYTES = 2**30  # offsets in bytes are signed, and reach into the padding
_OTHER_REGISTERS = 80  # for addresses and unpacked values. With fewer, Apple's compiler spills
_INVOCATIONS_PER_CORE = 32  # for each output of a patch. With fewer, a smaller patch is done sooner
_TALL_IMAGE = 48  # rows, from which a 3x3 window gains by a taller patch
_MOST_WASTE = 1.1  # of outputs past the image's edge


def _schedule(rows: int, columns: int) -> Numbers:
    return {"LANES": 2, "ROWS": rows, "COLUMNS": columns}


def _fits(conv: Conv, schedule: Numbers, limits: Limits) -> bool:
    """All inputs and weights are held at once, two to a register."""
    _, height, width = conv.window.axes_3d
    rows, columns = schedule["ROWS"], schedule["COLUMNS"]
    cells = ((rows - 1) * height.stride + height.taps) * ((columns - 1) * width.stride + width.taps)
    held = (cells + conv.window.taps + 2 * rows * columns) * schedule["LANES"] // 2
    return conv.filters % schedule["LANES"] == 0 and held <= limits.registers - _OTHER_REGISTERS


def _invocations(conv: Conv, schedule: Numbers) -> int:
    patches = count_patches(conv.window, schedule["ROWS"], schedule["COLUMNS"])
    return conv.window.batch * patches * conv.filters // schedule["LANES"]


def _outputs(schedule: Numbers) -> int:
    return schedule["ROWS"] * schedule["COLUMNS"]


def _choose(conv: Conv, limits: Limits) -> Numbers:
    require_plain_sums(conv)
    window, x = conv.window, conv.inputs["x"]
    depth, height, width = window.axes_3d
    require(is_depthwise(conv) and depth == Axis(), "takes only depthwise convs of a plane")
    require(operand_type(conv) == x.dtype == conv.outputs["y"].dtype, "takes only float16 and bfloat16")
    require(not (window.channels_first or ConvStep.of(conv).scatter), "takes only channels-last tensors")
    require(conv.filters % 2 == 0, "takes only an even number of channels")
    padded = (height.before + height.size + height.after) * (width.before + width.size + width.after)
    require(padded * conv.filters * x.itemsize < _MOST_IMAGE_BYTES, "takes no image this large")
    require(
        window.taps <= MOST_UNROLLED_TAPS
        and is_tame(height)
        and is_tame(width)
        and _fits(conv, _schedule(1, 1), limits),
        "takes no window this large",
    )
    is_tall = height.stride == 1 and (height.taps > 5 or (height.taps <= 3 and height.outputs >= _TALL_IMAGE))
    block, row = _schedule(4 if is_tall else 2, 2), _schedule(1, 7)
    block_work, row_work = (_invocations(conv, each) * _outputs(each) for each in (block, row))
    largest = row if width.stride == 1 and block_work > _MOST_WASTE * row_work else block
    for schedule in largest, _schedule(2, 2):
        is_busy = _invocations(conv, schedule) >= limits.cores * _INVOCATIONS_PER_CORE * _outputs(schedule)
        if is_busy and _fits(conv, schedule, limits):
            return schedule
    return _schedule(1, 2 if _fits(conv, _schedule(1, 2), limits) else 1)


def _alternatives(conv: Conv, limits: Limits) -> list[Numbers]:
    every = combinations(LANES=(2, 4), ROWS=(1, 2, 4, 7), COLUMNS=(1, 2, 4, 7))
    return [each for each in every if _outputs(each) <= 8 and _fits(conv, each, limits)]


def _build(builder: Builder, conv: Conv, schedule: Numbers) -> None:
    _, height, width = conv.window.axes_3d
    staged = stage_input(builder, Operands.of(conv))
    operands = pack_side_by_side(builder, staged, conv.filters, conv.inputs["x"].dtype)
    builder.dispatch(
        operands.module("conv_depthwise"),
        _invocations(conv, schedule),
        operands.sizes,
        operands.arguments,
        {
            **schedule,
            "TAPS_H": height.taps,
            "TAPS_W": width.taps,
            "ROW_STRIDE": height.stride if schedule["ROWS"] > 1 else 1,
            "COLUMN_STRIDE": width.stride if schedule["COLUMNS"] > 1 else 1,
        },
        fixed=ALWAYS_FIXED,
    )


KERNEL = Kernel("depthwise", _build, _choose, _alternatives, suits=lambda _, limits: not limits.cpu)

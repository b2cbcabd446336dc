"""A channels-first 1x1 conv on the matrix units: glsl/conv/pointwise.comp."""

from vkrun.compiler.builder import Builder, Numbers
from vkrun.compiler.fragments import require_mma
from vkrun.compiler.kernel import Kernel, require
from vkrun.ir.plan import Limits
from vkrun.ops.conv.kernels import patch
from vkrun.ops.conv.kernels.operands import ALWAYS_FIXED, Operands, is_activated, require_plain_sums
from vkrun.ops.conv.kernels.pointwise_layout import RUN, PointwiseLayout
from vkrun.ops.conv.kernels.pointwise_model import best_layouts
from vkrun.ops.conv.kernels.schedules import SUBGROUP
from vkrun.ops.conv.problem import Conv


def _ranked(conv: Conv, limits: Limits) -> PointwiseLayout:
    x, step = conv.inputs["x"], patch.flattened(conv)
    require(x.dtype in ("float16", "bfloat16"), "takes only float16 and bfloat16")
    require_mma(x.dtype, limits)
    require_plain_sums(conv)
    require(
        step.is_pointwise and step.window.channels_first and not is_activated(conv),
        "takes only channels-first 1x1 convs with no stride, padding or activation of x",
    )
    require(x.size // step.window.batch % RUN == 0, f"needs a multiple of {RUN} elements in each image of x")
    ranked = best_layouts(step, limits)
    require(ranked.parts.size, "has no schedule that fits the device")
    return ranked


def _choose(conv: Conv, limits: Limits) -> Numbers:
    return _ranked(conv, limits)[0].schedule


def _alternatives(conv: Conv, limits: Limits) -> list[dict[str, int]]:
    return _ranked(conv, limits).schedules


def _build(builder: Builder, conv: Conv, schedule: Numbers) -> None:
    operands = Operands.of(patch.flattened(conv))
    layout = PointwiseLayout.of(operands.conv, schedule)
    require(layout.is_possible, "the pointwise kernel has no such schedule for this conv")
    operands = operands.sized(
        PADDED_FILTERS=int(layout.padded_filters), IMAGE_COLUMNS=int(layout.image_columns)
    )
    packed = patch.pack_in_order(builder, operands, int(layout.packed_weights), layout.weight_constants)
    builder.dispatch(
        operands.module("conv_pointwise"),
        int(layout.workgroups * layout.threads),
        operands.sizes,
        operands.using(w=packed).arguments,
        layout.constants,
        fixed=ALWAYS_FIXED,
        subgroup_size=SUBGROUP,
    )


KERNEL = Kernel("pointwise", _build, _choose, _alternatives, patch.KERNEL.suits)

"""`math: fast` for 3x3 windows: glsl/conv/winograd.glsl.

Between the transforms, the products at the 36 points are a conv of 36 groups, with a window only in depth.
"""

from types import ModuleType

from vkrun.compiler.builder import Builder, Numbers
from vkrun.compiler.kernel import Kernel, require
from vkrun.compiler.patches import is_tame, patches_along
from vkrun.ir.plan import Limits, Role, Spec, Spread
from vkrun.ir.window import Axis, Window
from vkrun.ops.conv.kernels import cpu, tiled
from vkrun.ops.conv.kernels.gemm import add_gemm, pixels
from vkrun.ops.conv.kernels.operands import ALWAYS_FIXED, Operands, require_plain_sums, stage_input
from vkrun.ops.conv.kernels.step import ConvStep
from vkrun.ops.conv.problem import Conv, plain_conv

_POINTS = 36
_PATCH = 4
_SPREAD = Spread(reach=3, growth=16.0)


def _pointwise(conv: Conv) -> Conv:
    depth, height, width = conv.window.axes_3d
    patches = patches_along(height, _PATCH) * patches_along(width, _PATCH)
    batch, channels, filters = conv.window.batch, conv.window.channels, _POINTS * conv.filters
    window = Window(batch, _POINTS * channels, False, (depth, Axis(size=patches, outputs=patches)))
    inputs = {
        "x": Spec((batch, depth.size, patches, window.channels), "float32"),
        "w": Spec((filters, depth.taps, 1, channels), "float32"),
    }
    outputs = {"y": Spec(window.output_shape(filters), "float32")}
    return plain_conv(inputs, outputs, window, groups=_POINTS)


def _multiplier(limits: Limits) -> ModuleType:
    return cpu if limits.cpu else tiled


def _fits(conv: Conv) -> bool:
    plane = conv.window.axes_3d[1:]
    return conv.groups == 1 and all(axis.taps == 3 and axis.stride == 1 and is_tame(axis) for axis in plane)


def beats_matrix_units(conv: Conv) -> bool:
    """Whether long sums repay the transforms, in many patches that the outputs fill well."""
    patched = _PATCH**2 * pixels(_pointwise(conv))
    return (
        _fits(conv)
        and conv.products >= 1500
        and conv.filters >= 128
        and 1000 <= patched <= 1.4 * pixels(conv)
    )


def _choose(conv: Conv, limits: Limits) -> Numbers:
    require(
        conv.math == "fast" and conv.inputs["x"].dtype == "float32", "takes only float32 with `math: fast`"
    )
    require(_fits(conv), "takes only 3x3 windows, at stride 1 and in one group")
    require_plain_sums(conv)
    schedule: Numbers = _multiplier(limits).choose(_pointwise(conv), limits)
    return schedule


def _alternatives(conv: Conv, limits: Limits) -> list[Numbers]:
    return list(_multiplier(limits).alternatives(_pointwise(conv), limits))


def _suits(conv: Conv, limits: Limits) -> bool:
    """With few channels the transforms cost more than they save, and with few patches, the larger weights."""
    patches = pixels(_pointwise(conv))
    return min(conv.window.channels, conv.filters) >= 16 and patches >= (4 if limits.cpu else 48)


def _build(builder: Builder, conv: Conv, schedule: Numbers) -> None:
    pointwise = _pointwise(conv)
    role = Role.SCRATCH if ConvStep.of(conv).weights_change else Role.PREPARED
    x, w, y = pointwise.inputs["x"], pointwise.inputs["w"], pointwise.outputs["y"]
    inputs = builder.scratch("transformed input", x.size, "float32")
    weights = builder.scratch("transformed weights", w.size, "float32", role)
    products = builder.scratch("products", y.size, "float32")

    operands = stage_input(builder, Operands.of(conv))
    builder.dispatch(
        "conv_winograd_weights.float32",
        w.size // _POINTS,
        operands.sizes,
        operands.using(y=weights).arguments,
        prepares=operands.prepares,
    )
    planes = operands.sized(N=x.shape[0] * x.shape[1], D=1, OD=1, KD=1, PAD_D=0, DILATION_D=1)
    builder.dispatch(
        "conv_winograd_inputs.float32", x.size // _POINTS, planes.sizes, planes.using(y=inputs).arguments
    )
    slots = {"x": inputs, "w": weights, "y": products}
    products_step = ConvStep(**vars(pointwise), slots=slots, weights_change=not operands.prepares)
    gemm = _multiplier(builder.limits).describe(schedule)
    add_gemm(builder, Operands.of(products_step), gemm)
    builder.dispatch(
        "conv_winograd_outputs.float32",
        y.size // _POINTS,
        operands.sizes,
        operands.using(x=products).arguments,
        fixed=ALWAYS_FIXED,
    )
    builder.spread = _SPREAD


KERNEL = Kernel("winograd", _build, _choose, _alternatives, _suits)

"""The reference on the device: glsl/conv/naive.comp."""

from vkrun.compiler.builder import Builder, Numbers
from vkrun.compiler.kernel import Kernel
from vkrun.ops.conv.kernels.operands import Operands
from vkrun.ops.conv.problem import Conv


def _build(builder: Builder, conv: Conv, _: Numbers) -> None:
    operands, outputs = Operands.of(conv), conv.outputs["y"].size
    module = operands.module("conv_naive") + ("_sum64" if conv.acc_dtype == "float64" else "")
    stretches = list(builder.stretches(conv.products))
    if len(stretches) > 1:
        operands = operands.using(partial=builder.scratch("partial sums", outputs, conv.acc_dtype))
    for stretch in stretches:
        builder.dispatch(module, outputs, operands.sized(**stretch).sizes, operands.arguments)


KERNEL = Kernel("naive", _build)

"""The references on the device: glsl/transposed/naive.comp and glsl/weight_gradient/naive.comp."""

from collections.abc import Mapping

from vkrun.compiler.builder import Builder, Numbers, module_name
from vkrun.compiler.kernel import Kernel
from vkrun.ops.conv.backward.kernels.transposed import as_step
from vkrun.ops.conv.backward.kernels.weights import BUFFERS, sizes_of
from vkrun.ops.conv.backward.problem import TransposedConv, WeightGradient
from vkrun.ops.conv.kernels.operands import Operands
from vkrun.ops.conv.problem import Conv


def _build_transposed(builder: Builder, problem: TransposedConv, _: Numbers) -> None:
    operands = Operands.of(as_step(problem))
    _sum(builder, problem, "transposed_naive", problem.products, operands.sizes, operands.arguments)


def _build_weight_gradient(builder: Builder, gradient: WeightGradient, _: Numbers) -> None:
    _sum(builder, gradient, "weight_gradient_naive", gradient.pixels, sizes_of(gradient), BUFFERS)


def _sum(
    builder: Builder, problem: Conv, shader: str, terms: int, sizes: Numbers, arguments: Mapping[str, object]
) -> None:
    (output,) = problem.outputs.values()
    dtype = problem.inputs["dy" if "dy" in problem.inputs else "x"].dtype
    module = module_name(shader, dtype, output.dtype) + ("_sum64" if problem.acc_dtype == "float64" else "")
    stretches = list(builder.stretches(terms))
    if len(stretches) > 1:
        arguments = {**arguments, "partial": builder.scratch("partial sums", output.size, problem.acc_dtype)}
    for stretch in stretches:
        builder.dispatch(module, output.size, {**sizes, **stretch}, arguments)


TRANSPOSED = Kernel("naive", _build_transposed)
WEIGHT_GRADIENT = Kernel("naive", _build_weight_gradient)

"""The kernels of expand_depthwise. Where the fused one declines, the two convs run in turn."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial

from vkrun.compiler.builder import Builder, Numbers
from vkrun.compiler.kernel import Kernel, best_first
from vkrun.ir.errors import UnsupportedError
from vkrun.ir.plan import Limits
from vkrun.ir.problem import recast
from vkrun.ops.conv import kernels as conv_kernels
from vkrun.ops.conv.expansion import fused
from vkrun.ops.conv.expansion.problem import FIRST_NAMES, SECOND_NAMES, Expansion
from vkrun.ops.conv.kernels.step import ConvStep
from vkrun.ops.conv.problem import Conv


def _accepting(
    kernels: Sequence[Kernel[Conv]], conv: Conv, limits: Limits
) -> Iterator[tuple[Kernel[Conv], Numbers]]:
    """The best first, each with its schedule. The naive one takes every conv."""
    for kernel in best_first(kernels, conv, limits):
        with suppress(UnsupportedError):
            yield kernel, kernel.choose(conv, limits)


def _build_in_turn(kernels: Sequence[Kernel[Conv]], builder: Builder, problem: Expansion, _: Numbers) -> None:
    between = problem.first.outputs["y"]
    hidden = builder.scratch("hidden", between.size, between.dtype)

    def add(conv: Conv, slots: Mapping[str, str]) -> None:
        step = recast(conv, ConvStep, slots=slots, weights_change=True)
        kernel, schedule = next(_accepting(kernels, step, builder.limits))
        kernel.build(builder, step, schedule)

    if between.size:
        add(problem.first, {**FIRST_NAMES, "y": hidden})
    add(problem.second, {**SECOND_NAMES, "x": hidden})


KERNELS = (
    fused.KERNEL,
    Kernel("pair", partial(_build_in_turn, conv_kernels.KERNELS)),
    Kernel("naive", partial(_build_in_turn, conv_kernels.KERNELS[-1:])),
)

"""A transposed conv with few filters, as one conv whose fragments hold the filters of all phases.

Phases are merged only if they have as many taps, so zeros first fill the window out to whole strides.
"""

import math
from dataclasses import replace

from vkrun.compiler.builder import Builder, Numbers
from vkrun.compiler.kernel import Kernel, require, widest_run
from vkrun.compiler.pacing import LONGEST_STRETCH
from vkrun.ir.plan import Limits, Role, Spec, round_up
from vkrun.numerics.activations import Activation
from vkrun.ops.conv.backward.kernels.transposed import as_step, merged_step
from vkrun.ops.conv.backward.problem import TransposedConv
from vkrun.ops.conv.kernels import patch
from vkrun.ops.conv.kernels.operands import Operands
from vkrun.ops.conv.kernels.schedules import FRAGMENT
from vkrun.ops.conv.kernels.step import ConvStep

_LEAST_BYTES = 2**23


def _merged_filters(transposed: TransposedConv) -> int:
    return transposed.group_filters * math.prod(axis.stride for axis in transposed.window.axes)


def _step(transposed: TransposedConv) -> ConvStep:
    window, w = transposed.window, transposed.inputs["w"]
    require(
        w.itemsize == 2 == transposed.outputs[transposed.target].itemsize,
        "takes and gives only 16-bit floats",
    )
    require(
        all(axis.dilation == 1 and axis.stride <= min(axis.taps, axis.outputs) for axis in window.axes)
        and any(axis.taps % axis.stride for axis in window.axes),
        "takes only a plain window that is longer than its stride, and no multiple of it",
    )
    require(_merged_filters(transposed) <= 2 * FRAGMENT, "takes only few filters")
    require(transposed.products <= LONGEST_STRETCH, "takes no sum this long")
    axes = tuple(replace(axis, taps=round_up(axis.taps, axis.stride)) for axis in window.axes)
    shape = (window.channels, *(axis.taps for axis in axes), transposed.group_filters)
    return merged_step(
        replace(
            transposed,
            window=replace(window, axes=axes),
            inputs={**transposed.inputs, "w": Spec(shape, w.dtype)},
            weight_layout=f"o{window.letters}i",
            weight_activation=Activation(),
        )
    )


def _build(builder: Builder, transposed: TransposedConv, schedule: Numbers) -> None:
    step, operands = _step(transposed), Operands.of(as_step(transposed))
    w, y = step.inputs["w"], transposed.outputs[transposed.target]
    slot = builder.scratch(
        "widened weights", w.size, w.dtype, Role.PREPARED if operands.prepares else Role.SCRATCH
    )
    builder.dispatch(
        operands.module("transposed_widen"),
        w.size,
        operands.sizes,
        operands.using(y=slot).arguments,
        prepares=operands.prepares,
    )
    patch.KERNEL.build(builder, replace(step, slots={**step.slots, "w": slot}), schedule)
    lanes = widest_run(y.size, 8)
    builder.dispatch(
        operands.module("transposed_repair"),
        y.size // lanes,
        operands.sizes,
        operands.arguments,
        {"LANES": lanes},
    )


def _suits(transposed: TransposedConv, _: Limits) -> bool:
    """Reading x once for all phases must repay two more dispatches."""
    is_large = transposed.inputs[transposed.source].nbytes >= _LEAST_BYTES
    return is_large and _merged_filters(transposed) <= FRAGMENT <= transposed.group_channels


KERNEL = Kernel(
    "widened",
    _build,
    choose=lambda transposed, limits: patch.KERNEL.choose(_step(transposed), limits),
    alternatives=lambda transposed, limits: patch.KERNEL.alternatives(_step(transposed), limits),
    suits=_suits,
)

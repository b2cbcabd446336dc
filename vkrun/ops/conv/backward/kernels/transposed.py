"""A transposed conv on the forward kernels: one conv of stride 1 for each set of phases with as many taps."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby, product, zip_longest
from operator import mul

from vkrun.compiler.builder import Builder, Numbers
from vkrun.compiler.kernel import Kernel, require, widest_run
from vkrun.ir.errors import UnsupportedError
from vkrun.ir.plan import Limits, Spec
from vkrun.ir.problem import recast
from vkrun.ir.window import Axis
from vkrun.ops.conv.backward.phases import AxisPhase, axis_phases
from vkrun.ops.conv.backward.problem import TransposedConv
from vkrun.ops.conv.kernels.operands import Operands
from vkrun.ops.conv.kernels.step import ConvStep, Scatter, Triple, WeightView
from vkrun.ops.conv.problem import Conv

_MOST_STEPS = 64
_MOST_STRIDE = 4096


@dataclass(frozen=True)
class _Run:
    """Neighbouring phases of one axis that read the same inputs, and so can be filters of one conv."""

    forward: Axis
    taps: range  # of the first phase. Each next one has the next taps, and writes the next outputs
    start: int  # the first phase's first output, which may lie before y
    phases: int


def _runs(axis: Axis, merged: bool) -> list[_Run]:
    reached = sorted((phase for phase in axis_phases(axis) if phase.taps), key=lambda phase: phase.taps[-1])
    if not merged or axis.dilation > 1:
        return [_run(axis, [phase]) for phase in reached]
    neighbours = groupby(enumerate(reached), lambda pair: (len(pair[1].taps), pair[1].taps[-1] - pair[0]))
    return [_run(axis, [phase for _, phase in pairs]) for _, pairs in neighbours]


def _run(axis: Axis, phases: list[AxisPhase]) -> _Run:
    """Its outputs cover those of every phase, and start where the padding is not negative."""
    first = phases[0]
    before = max(0, *(phase.forward.before for phase in phases))
    outputs = max(phase.forward.outputs + before - phase.forward.before for phase in phases)
    after = max(outputs + first.forward.extent - 1 - before - axis.size, 0)
    forward = replace(first.forward, before=before, after=after, outputs=outputs)
    return _Run(
        forward, first.taps, first.first_output - (before - first.forward.before) * axis.stride, len(phases)
    )


def as_step(transposed: TransposedConv) -> ConvStep:
    """With the names and the view of w that the forward shaders expect, but the transposed window."""
    inputs = {"x" if name == transposed.source else name: spec for name, spec in transposed.inputs.items()}
    strides = dict(zip(transposed.weight_layout, inputs["w"].strides, strict=True))
    return recast(
        transposed,
        ConvStep,
        inputs=inputs,
        outputs={"y": transposed.outputs[transposed.target]},
        slots={"x": transposed.source, "y": transposed.target},
        view=WeightView(
            group=transposed.group_channels * strides["o"],
            filter=strides["i"],
            channel=strides["o"],
            taps=(strides.get("d", 0), strides.get("h", 0), strides["w"]),
        ),
        weights_change=transposed.op == "conv_input_grad",
    )


def _triple(values: Iterable[int]) -> Triple:
    depth, height, width = values
    return depth, height, width


def _step(whole: ConvStep, runs: tuple[_Run, ...]) -> ConvStep:
    assert whole.view
    axes, strides = whole.window.axes_3d, whole.view.taps
    window = replace(whole.window, axes=tuple(run.forward for run in runs)[-len(whole.window.axes) :])
    filters = whole.filters * math.prod(run.phases for run in runs)
    scatter = Scatter(
        size=_triple(axis.outputs for axis in axes),
        stride=_triple(axis.stride for axis in axes),
        start=_triple(run.start for run in runs),
        phases=_triple(run.phases for run in runs),
    )
    tap_steps = (run.taps.step if len(run.taps) > 1 else 0 for run in runs)
    view = replace(
        whole.view,
        taps=_triple(map(mul, tap_steps, strides)),
        phases=strides,
        first=sum(map(mul, (run.taps[0] for run in runs), strides)),
    )
    return replace(
        whole,
        window=window,
        filters=filters,
        outputs={"y": Spec(window.output_shape(filters), whole.outputs["y"].dtype)},
        view=view,
        scatter=scatter if max(scatter.stride) > 1 or any(scatter.start) else None,
    )


def _steps(transposed: TransposedConv, merged: bool) -> list[ConvStep]:
    """The longest sums first."""
    require(
        all(min(axis.stride, axis.outputs) <= _MOST_STRIDE for axis in transposed.window.axes),
        "takes no stride this large",
    )
    by_axis = [_runs(axis, merged) for axis in transposed.window.axes_3d]
    count = math.prod(map(len, by_axis))
    require(count, "takes no conv whose taps all miss the output")
    require(count <= _MOST_STEPS, f"takes no more than {_MOST_STEPS} phases")
    whole = as_step(transposed)
    return sorted((_step(whole, runs) for runs in product(*by_axis)), key=lambda step: -step.products)


def merged_step(transposed: TransposedConv) -> ConvStep:
    step, *others = _steps(transposed, merged=True)
    require(not others, "takes only phases that can be one conv")
    return step


def _scheduled(
    kernel: Kernel[Conv], transposed: TransposedConv, limits: Limits
) -> list[tuple[ConvStep, Numbers]]:
    with suppress(UnsupportedError):
        return [(step, kernel.choose(step, limits)) for step in _steps(transposed, merged=True)]
    return [(step, kernel.choose(step, limits)) for step in _steps(transposed, merged=False)]


def _fill(builder: Builder, transposed: TransposedConv) -> None:
    operands, y = Operands.of(as_step(transposed)), transposed.outputs[transposed.target]
    lanes = 1 if transposed.window.channels_first else widest_run(transposed.filters, 16 // y.itemsize)
    builder.dispatch(
        operands.module("transposed_fill"),
        y.size // lanes,
        operands.sizes,
        operands.arguments,
        {"LANES": lanes},
    )


def _build(kernel: Kernel[Conv], builder: Builder, transposed: TransposedConv, schedule: Numbers) -> None:
    """The schedule is that of the first step, and the others follow the kernel's rule."""
    if not all(phase.taps for axis in transposed.window.axes for phase in axis_phases(axis)):
        _fill(builder, transposed)
    (first, _), *others = _scheduled(kernel, transposed, builder.limits)
    chains = []
    for step, its_schedule in [(first, schedule), *others]:
        start = len(builder.steps)
        kernel.build(builder, step, its_schedule)
        chains.append(builder.steps[start:])
        del builder.steps[start:]
    # The phases write different outputs, so their first dispatches run together, then their second ones.
    for together in zip_longest(*chains):
        builder.steps += [
            replace(each, barrier=number == 0) for number, each in enumerate(filter(None, together))
        ]


def _suits(kernel: Kernel[Conv], transposed: TransposedConv, limits: Limits) -> bool:
    with suppress(UnsupportedError):
        return kernel.suits(_steps(transposed, merged=True)[0], limits)
    return False


def by_phases(kernel: Kernel[Conv]) -> Kernel[TransposedConv]:
    return Kernel(
        kernel.name,
        partial(_build, kernel),
        choose=lambda transposed, limits: _scheduled(kernel, transposed, limits)[0][1],
        alternatives=lambda transposed, limits: kernel.alternatives(
            _scheduled(kernel, transposed, limits)[0][0], limits
        ),
        suits=partial(_suits, kernel),
    )

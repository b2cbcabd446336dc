"""The references. Each poses its sums as forward convs, and so inherits their bounds."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from vkrun.ir.plan import Array, Spec
from vkrun.ir.problem import recast
from vkrun.ir.window import Axis, Window
from vkrun.numerics.intervals import Expected, Rules
from vkrun.ops.conv.backward.phases import Phase, phases
from vkrun.ops.conv.backward.problem import TransposedConv, WeightGradient
from vkrun.ops.conv.problem import Conv

ExpectConv = Callable[[Conv, Mapping[str, Array], Rules], dict[str, Expected]]


def expect_transposed(
    transposed: TransposedConv, inputs: Mapping[str, Array], rules: Rules, expect_conv: ExpectConv
) -> Expected:
    window, shape = transposed.window, transposed.outputs[transposed.target].shape
    w, rules = _as_forward_weights(transposed, inputs["w"]), _renamed(rules, x=transposed.source, w="w")
    addends = {name: inputs[name] for name in ("bias", "alpha") if name in inputs}
    whole = Expected(np.empty(shape), np.empty(shape), np.empty(shape), np.empty(shape, bool))
    infinite = np.zeros(shape, bool)
    for phase in phases(transposed):
        operands = {"x": inputs[transposed.source], "w": _weights_of(phase, w), **addends}
        part = expect_conv(phase.conv, operands, rules)["y"]
        cells = [
            slice(own.first_output, None, axis.stride)
            for own, axis in zip(phase.axes, window.axes, strict=True)
        ]
        place = (slice(None),) * (2 if window.channels_first else 1) + tuple(cells)
        for target, source in zip(whole.arrays, part.arrays, strict=True):
            target[place] = source
        if part.infinite is not None:
            infinite[place] = part.infinite
            whole = replace(whole, infinite=infinite)
        if part.norm_limit is not None:
            whole = replace(whole, norm_limit=float(np.hypot(whole.norm_limit or 0, part.norm_limit)))
    return whole


def expect_weight_gradient(
    gradient: WeightGradient, inputs: Mapping[str, Array], rules: Rules, expect_conv: ExpectConv
) -> Expected:
    conv, letters = as_forward(gradient), gradient.window.letters
    x, dy = (np.einsum(f"{gradient.window.layout}->n{letters}c", inputs[name]) for name in ("x", "dy"))
    by_group = x.reshape(*x.shape[:-1], gradient.groups, gradient.group_channels)
    operands = {
        "x": np.einsum(f"n{letters}gc->c{letters}gn", by_group).reshape(conv.inputs["x"].shape),
        "w": np.swapaxes(dy, 0, -1),
    }
    if not gradient.pixels:
        operands = {name: np.zeros(spec.shape, spec.dtype) for name, spec in conv.inputs.items()}
    expected = expect_conv(conv, operands, _renamed(rules, x="x", w="dy"))["y"]
    return expected.map(lambda array: np.einsum(f"i{letters}o->{gradient.weight_layout}", array))


def as_forward(gradient: WeightGradient) -> Conv:
    """The conv that slides dy over x: images and channels change places, as do stride and dilation."""
    axes = tuple(
        Axis(axis.size, max(axis.outputs, 1), axis.dilation, axis.stride, axis.before, axis.after, axis.taps)
        for axis in gradient.window.axes
    )
    images = gradient.window.batch
    window = Window(gradient.group_channels, gradient.groups * images, False, axes)
    return recast(
        gradient,
        Conv,
        op="conv",
        inputs={
            "x": Spec(window.input_shape, gradient.inputs["x"].dtype),
            "w": Spec((gradient.filters, *(axis.taps for axis in axes), images), gradient.inputs["dy"].dtype),
        },
        outputs={"y": Spec(window.output_shape(gradient.filters), gradient.outputs["dw"].dtype)},
        window=window,
        weight_layout=f"o{window.letters}i",
    )


def _as_forward_weights(transposed: TransposedConv, w: Array) -> Array:
    """w as [filters, *window, channels of the group]."""
    letters, groups = transposed.window.letters, transposed.groups
    ordered = np.einsum(f"{transposed.weight_layout}->o{letters}i", w)
    by_group = ordered.reshape(groups, transposed.group_channels, *ordered.shape[1:])
    turned = np.swapaxes(by_group, 1, -1)
    return np.asarray(turned.reshape(transposed.filters, *turned.shape[2:]))


def _weights_of(phase: Phase, w: Array) -> Array:
    if not phase.has_taps:
        return np.zeros(phase.conv.inputs["w"].shape, w.dtype)
    for number, axis in enumerate(phase.axes, 1):
        w = w.take(axis.taps, number)
    return w


def _renamed(rules: Rules, **origins: str) -> Rules:
    """For a forward conv whose inputs are made from these."""
    return replace(rules, zero_mean=frozenset(new for new, old in origins.items() if old in rules.zero_mean))

"""Recognising RMS, layer and group norms that are spelled out, with their scale and bias."""

import numpy as np

from vkrun.ir.plan import Array
from vkrun.ir.window import AXIS_LETTERS
from vkrun.ops.passes.values import Value, apply, changed, constant, view


def norm(value: Value) -> Value | None:
    if value.op == "view" and value.x.op == "group_norm":
        return _ungrouped(value.x, value.shape)
    match value.step:
        case ("mul" | "add" as name, Value(op="group_norm", users=1) as plain, Value() as operand):
            return _with_channels(plain, name, operand.array) if value.spec == plain.spec else None
        case ("div", Value() as x, Value(step=("sqrt", spread))):
            return _normalized(x, spread)
        case ("mul", Value() as a, Value(array=None) as b):
            return _normalized(a, _under_root(b)) or _normalized(b, _under_root(a))
        case ("mul", Value(op="layer_norm" | "rms_norm") as plain, factor) if len(plain.inputs) == 1:
            return _with(plain, "scale", factor, value)
        case ("add", Value(op="layer_norm") as scaled, addend) if "bias" not in scaled.inputs:
            return _with(scaled, "bias", addend, value)
    return None


def _ungrouped(plain: Value, shape: tuple[int, ...]) -> Value | None:
    """PyTorch writes a group norm as an instance norm, on a view that has one channel for each group."""
    x, groups, affine = plain.x, plain.attrs["groups"], _affine(plain)
    if x.op != "view" or not 3 <= len(shape) <= 5 or affine is None or plain.users > 1:
        return None
    if x.shape[:2] != (shape[0], groups) or shape[1] % groups:
        return None
    spread = {name: constant(np.repeat(array, shape[1] // groups)) for name, array in affine.items()}
    return changed(plain, {"x": view(x, shape), **spread}, layout=f"nc{AXIS_LETTERS[len(shape) - 2]}")


def _with_channels(plain: Value, name: str, array: Array | None) -> Value | None:
    """A group norm that is then multiplied by, or added to, a constant for each channel."""
    channels, affine = (1, plain.shape[1], *[1] * (plain.rank - 2)), _affine(plain)
    if array is None or affine is None or np.broadcast_shapes(array.shape, channels) != channels:
        return None
    values = np.broadcast_to(array, channels).ravel()
    new = (
        {own: old * values for own, old in affine.items()}
        if name == "mul"
        else {"bias": affine["bias"] + values}
    )
    return changed(plain, {own: constant(each) for own, each in new.items()})


def _affine(plain: Value) -> dict[str, Array] | None:
    """A norm's scale and bias, if it has both as constants."""
    arrays = {name: each.array for name, each in plain.inputs.items() if each.array is not None}
    return arrays if arrays.keys() == {"scale", "bias"} else None


def _under_root(value: Value) -> Value | None:
    """The v of 1 / sqrt(v)."""
    match value.step:
        case ("reciprocal", Value(step=("sqrt", Value() as v))) | (
            "div",
            1,
            Value(step=("sqrt", Value() as v)),
        ):
            return v
        case ("pow", Value() as v, -0.5):
            return v
    return None


def _normalized(x: Value, spread: Value | None) -> Value | None:
    """For x / sqrt(spread)."""
    match spread and spread.step:
        case ("add", Value(op="mean", x=Value(step=("mul", a, b))) as mean, float(epsilon)) if a is b:
            axes = sorted(mean.attrs["axes"])
            if not (a is x or a.step == x.step != ()) or epsilon < 0 or axes[-1] - axes[0] >= len(axes):
                return None
            match x.step:
                case ("sub", raw, Value(op="mean") as centre) if (
                    centre.x is raw and centre.attrs == mean.attrs
                ):
                    return apply("layer_norm", {"x": raw}, axes=axes, epsilon=epsilon)
            return apply("rms_norm", {"x": x}, axes=axes, epsilon=epsilon)
    return None


def _with(plain: Value, name: str, operand: object, whole: Value) -> Value | None:
    """If the operand is a constant that varies along the normalized axes alone."""
    if not isinstance(operand, Value) or operand.array is None or plain.users > 1 or whole.spec != plain.spec:
        return None
    axes = plain.attrs["axes"]
    shape = [size if axis in axes else 1 for axis, size in enumerate(plain.shape)]
    if np.broadcast_shapes(operand.shape, tuple(shape)) != tuple(shape):
        return None
    values = np.broadcast_to(operand.array, shape).reshape([shape[axis] for axis in axes])
    return changed(plain, {name: constant(values)})

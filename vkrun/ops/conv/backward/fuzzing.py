"""Random problems: each is a random forward conv, turned round."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from vkrun.ir.attributes import Attributes
from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Spec
from vkrun.numerics.chooser import Chooser, Document, Freedom, Pick
from vkrun.ops.conv.backward.problem import LINEAR_ATTRIBUTES, TransposedConv
from vkrun.ops.conv.fuzzing import SHAPING, draw_conv, resize_conv
from vkrun.ops.conv.problem import Conv, make_conv
from vkrun.ops.window_fuzzing import per_axis

Shapes = Mapping[str, Sequence[int]]


def draw(op: str, dtype: str, chooser: Chooser) -> tuple[Document, Document]:
    inputs, attrs = draw_conv(chooser, dtype)
    shapes, attrs = _turned(op, {name: tensor["shape"] for name, tensor in inputs.items()}, attrs)
    return {name: inputs.get(name, {}) | {"shape": shape} for name, shape in shapes.items()}, attrs


def resize(op: str, forward: Conv, attrs: Document, pick: Pick, freedom: Freedom) -> tuple[Shapes, Document]:
    return _turned(op, *resize_conv(forward, attrs, pick, freedom))


def resize_transposed(
    transposed: TransposedConv, attrs: Document, pick: Pick, freedom: Freedom
) -> tuple[Shapes, Document]:
    shapes, attrs = resize_conv(transposed, attrs, pick, freedom)
    w, groups = dict(zip(transposed.weight_layout, shapes["w"], strict=True)), attrs.get("groups") or 1
    w |= {"o": w["i"] * groups, "i": w["o"] // groups}
    return {**shapes, "w": list(w.values())}, attrs


def _turned(op: str, shapes: Shapes, attrs: Document) -> tuple[Shapes, Document]:
    """The problem that reverses the forward conv of these shapes."""
    x, w = shapes["x"], shapes["w"]
    y, taps, left_over, channels = x, [1], [0], 0  # where there is no such conv, any problem will do
    with suppress(ProblemError):
        specs = {"x": Spec(tuple(x), "float32"), "w": Spec(tuple(w), "float32")}
        conv = make_conv("conv", specs, Attributes({name: attrs.get(name) for name in SHAPING}), False)
        axes, channels = conv.window.axes, conv.window.channels
        y, taps = list(conv.outputs["y"].shape), [axis.taps for axis in axes]
        left_over = [(axis.before + axis.size + axis.after - axis.extent) % axis.stride for axis in axes]
    linear = {name: value for name, value in attrs.items() if name in LINEAR_ATTRIBUTES}
    if op == "conv_input_grad":
        return {"dy": y, "w": w}, linear | {"input_shape": list(x)}
    if op == "conv_weight_grad":
        return {"x": x, "dy": y}, linear | {"window": per_axis(taps)}
    addends = {
        name: [channels] if name == "bias" or list(shape) not in ([], [1]) else shape
        for name, shape in shapes.items()
        if name in ("bias", "alpha")
    }
    return {"x": y, "w": w, **addends}, attrs | {"output_padding": per_axis(left_over) or None}

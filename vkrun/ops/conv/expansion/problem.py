"""y = activation2(depthwise(activation1(x @ w1.T + bias1), w2) + bias2), as two convs compute it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from vkrun.ir.attributes import Attributes
from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Spec
from vkrun.ir.problem import FLOATS, Problem
from vkrun.numerics.activations import read_activation
from vkrun.ops.axes import check_float_operands, check_shapes, read_sum_type
from vkrun.ops.conv.problem import Conv, make_conv
from vkrun.ops.family import Signature

OP = "expand_depthwise"
BIASES = ("bias1", "bias2")
ATTRIBUTES = ("stride", "padding", "activation1", "activation2", "acc_dtype")
SIGNATURE = Signature(FLOATS, ("x", "w1", "w2"), ATTRIBUTES, BIASES, addends=BIASES)
# For the inputs of each conv, their names here.
FIRST_NAMES, SECOND_NAMES = {"x": "x", "w": "w1", "bias": "bias1"}, {"w": "w2", "bias": "bias2"}
_AXES = {"x": "batch, height, width, channels", "w1": "hidden, channels", "w2": "hidden, height, width"}


@dataclass(frozen=True)
class Expansion(Problem):
    first: Conv
    second: Conv


def make_expansion(op: str, inputs: Mapping[str, Spec], attributes: Attributes, any_types: bool) -> Expansion:
    check_float_operands(op, inputs, "x", any_types, dict.fromkeys(BIASES, ("float32",)))
    _check_inputs(inputs)
    x, w1, w2 = (inputs[name] for name in SIGNATURE.inputs)
    (hidden, channels), sums = w1.shape, read_sum_type(op, attributes, any_types)

    def conv(number: int, source: Spec, w: Spec, **attrs: object) -> Conv:
        bias = {"bias": inputs[name]} if (name := f"bias{number}") in inputs else {}
        plain = make_conv("conv", {"x": source, "w": w, **bias}, Attributes(attrs), True)
        activation = read_activation(attributes, f"activation{number}", integer=False)
        return replace(plain, activation=activation, acc_dtype=sums)

    first = conv(1, x, Spec((hidden, 1, 1, channels), w1.dtype))
    window = {name: attributes.get(name) for name in ("stride", "padding")}
    second = conv(2, first.outputs["y"], Spec((*w2.shape, 1), w2.dtype), groups=hidden, **window)
    return Expansion(op, inputs, second.outputs, first, second)


def _check_inputs(inputs: Mapping[str, Spec]) -> None:
    for name, axes in _AXES.items():
        if len(shape := inputs[name].shape) != axes.count(",") + 1:
            raise ProblemError(f"{name} must be [{axes}], but has shape {list(shape)}", ("inputs", name))
    if not inputs["w2"].size:
        raise ProblemError(f"w2 of shape {list(inputs['w2'].shape)} is empty", ("inputs", "w2"))
    hidden = inputs["w2"].shape[0]
    check_shapes(inputs, {"w1": (hidden, inputs["x"].shape[-1]), **dict.fromkeys(BIASES, (hidden,))})

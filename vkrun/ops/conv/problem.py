"""Convolution in one to three dimensions."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from vkrun.ir.attributes import Attributes, refuse, whole_number
from vkrun.ir.dtypes import type_of
from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Spec
from vkrun.ir.problem import check_type
from vkrun.ir.window import AXIS_LETTERS, Window, slide, spatial_rank
from vkrun.numerics.activations import Activation, read_activation
from vkrun.ops.window_family import WindowProblem

TYPES = ("float32", "float16", "bfloat16", "int8")
ATTRIBUTES = (
    *("stride", "dilation", "padding", "groups", "layout", "weight_layout"),
    *("activation", "input_activation", "weight_activation", "acc_dtype", "out_dtype", "math"),
)
# By the type of x; the first is the default.
_OUTPUT_TYPES = {
    "float32": ("float32",),
    "float16": ("float16", "float32"),
    "bfloat16": ("bfloat16", "float32"),
    "int8": ("int32",),
}
_FLOAT_SUMS = ("float32", "float64")


@dataclass(frozen=True)
class Conv(WindowProblem):
    filters: int  # output channels
    groups: int
    weight_layout: str  # a letter for each axis of w, as "ohwi"
    activation: Activation
    input_activation: Activation
    weight_activation: Activation
    acc_dtype: str
    math: str

    @property
    def group_channels(self) -> int:
        return self.window.channels // self.groups

    @property
    def group_filters(self) -> int:
        return self.filters // self.groups

    @property
    def products(self) -> int:
        """How many are summed into one output."""
        return self.window.taps * self.group_channels


def make_conv(op: str, inputs: Mapping[str, Spec], attributes: Attributes, any_types: bool) -> Conv:
    try:
        return _make_conv(op, inputs, attributes, any_types)
    except ProblemError as error:
        # Weights are channels last by default under either layout, which surprises those who know PyTorch.
        layout = f"oi{AXIS_LETTERS.get(len(inputs['x'].shape) - 2)}"
        hint = ""
        with suppress(ProblemError):
            other = _make_conv(
                op, inputs, Attributes({**attributes.given, "weight_layout": layout}), any_types
            )
            if other.window.channels_first and attributes.get("weight_layout") is None:
                hint = f"; if w is channels first too, as in PyTorch and ONNX, set weight_layout to {layout}"
        raise ProblemError(f"{error}{hint}", error.where) from None


def _make_conv(op: str, inputs: Mapping[str, Spec], attributes: Attributes, any_types: bool) -> Conv:
    x, w = inputs["x"], inputs["w"]
    letters = AXIS_LETTERS[spatial_rank(x)]
    if len(w.shape) != len(x.shape):
        raise ProblemError(f"w has {len(w.shape)} axes, but x has {len(x.shape)}", ("inputs", "w"))
    weight_layout = attributes.choice("weight_layout", (f"o{letters}i", f"{letters}io", f"oi{letters}"))
    sizes = dict(zip(weight_layout, w.shape, strict=True))
    taps = [sizes[letter] for letter in letters]
    if 0 in taps:
        raise ProblemError(f"w of shape {list(w.shape)} has an empty window", ("inputs", "w"))
    window = slide(x, attributes, taps)

    filters, groups = sizes["o"], whole_number("groups", attributes.get("groups", 1), least=1)
    if window.channels % groups or filters % groups:
        raise refuse(
            "groups", f"{groups} groups do not divide {window.channels} input and {filters} output channels"
        )
    if sizes["i"] * groups != window.channels:
        raise ProblemError(
            f"w of shape {list(w.shape)} ({weight_layout}) takes {sizes['i']} channels in each of "
            f"{groups} groups, but x of shape {list(x.shape)} has {window.channels} channels",
            ("inputs", "w"),
        )

    acc_dtype, out_dtype = _shader_types(x, attributes) if any_types else _kernel_types(inputs, attributes)
    activation, input_activation, weight_activation = (
        read_activation(attributes, key, integer=acc_dtype == "int32")
        for key in ("activation", "input_activation", "weight_activation")
    )
    _check_bias_and_alpha(inputs, filters, activation)
    y = Spec(window.output_shape(filters), out_dtype)
    if "residual" in inputs:
        _check_residual(inputs["residual"], y, any_types)
    return Conv(
        op,
        inputs,
        {"y": y},
        window,
        filters=filters,
        groups=groups,
        weight_layout=weight_layout,
        activation=activation,
        input_activation=input_activation,
        weight_activation=weight_activation,
        acc_dtype=acc_dtype,
        math=attributes.choice("math", ("strict", "fast", "half")),
    )


def plain_conv(inputs: Mapping[str, Spec], outputs: Mapping[str, Spec], window: Window, groups: int) -> Conv:
    """Sums alone, with w as [filters, *window, channels]: a step of a larger computation."""
    return Conv(
        "conv",
        inputs,
        outputs,
        window,
        filters=inputs["w"].shape[0],
        groups=groups,
        weight_layout=f"o{window.letters}i",
        activation=Activation(),
        input_activation=Activation(),
        weight_activation=Activation(),
        acc_dtype=type_of(inputs["x"].dtype).summed_in.name,
        math="strict",
    )


def _kernel_types(inputs: Mapping[str, Spec], attributes: Attributes) -> tuple[str, str]:
    """The accumulator's and the output's type, among those of the built-in kernels."""
    dtype = inputs["x"].dtype
    check_type("x of conv", dtype, TYPES, ("inputs", "x"))
    subject = f"of a conv on {dtype}"
    for name, spec in inputs.items():
        allowed = (dtype,) if name in ("x", "w") else _OUTPUT_TYPES[dtype]
        check_type(f"{name} {subject}", spec.dtype, allowed, ("inputs", name))
    return (
        attributes.dtype("acc_dtype", _FLOAT_SUMS if type_of(dtype).is_float else ("int32",), subject),
        attributes.dtype("out_dtype", _OUTPUT_TYPES[dtype], subject),
    )


def _shader_types(x: Spec, attributes: Attributes) -> tuple[str, str]:
    """The same for a user's shader, which may mix types as it likes."""
    subject = f"of a conv on {x.dtype}"
    if type_of(x.dtype).is_integer:
        return attributes.dtype("acc_dtype", ("int32",), subject), attributes.dtype(
            "out_dtype", ("int32",), subject
        )
    floats = (*_FLOAT_SUMS, "float16", "bfloat16")
    check_type("x of conv", x.dtype, floats, ("inputs", "x"))
    return (
        attributes.dtype("acc_dtype", floats, subject),
        attributes.dtype("out_dtype", tuple(dict.fromkeys((x.dtype, *floats))), subject),
    )


def _check_residual(residual: Spec, y: Spec, any_types: bool) -> None:
    where = ("inputs", "residual")
    if residual.shape != y.shape:
        raise ProblemError(
            f"residual must have y's shape, {list(y.shape)}, not {list(residual.shape)}", where
        )
    if residual.dtype != y.dtype and not any_types:
        raise ProblemError(f"residual must have y's type, {y.dtype}, not {residual.dtype}", where)


def _check_bias_and_alpha(inputs: Mapping[str, Spec], filters: int, activation: Activation) -> None:
    bias, alpha = inputs.get("bias"), inputs.get("alpha")
    if bias and bias.shape != (filters,):
        raise ProblemError(
            f"bias must have shape [{filters}], one value per output channel, not {list(bias.shape)}",
            ("inputs", "bias"),
        )
    if activation.name == "prelu" and not alpha:
        raise refuse("activation", "prelu needs the input 'alpha'")
    if alpha and activation.name != "prelu":
        raise ProblemError("alpha is given, but the activation is not prelu", ("inputs", "alpha"))
    if alpha and alpha.shape not in ((), (1,), (filters,)):
        raise ProblemError(
            f"alpha must hold one slope, or one for each of {filters} output channels, "
            f"but has shape {list(alpha.shape)}",
            ("inputs", "alpha"),
        )

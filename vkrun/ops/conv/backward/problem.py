"""The problems. Each is checked as a forward conv first, so that types and attributes mean the same."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from vkrun.ir.attributes import Attributes, is_list, refuse, whole_number
from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Spec
from vkrun.ir.problem import ELEMENT_LIMIT, FLOATS, check_type, recast
from vkrun.ir.window import AXIS_LETTERS, Axis, has_channels_first, read_paddings, share_padding, spatial_rank
from vkrun.ops.conv.problem import ATTRIBUTES, Conv, make_conv
from vkrun.ops.forward_input import blaming_input_shape, check_shape, read_input_shape

LINEAR_ATTRIBUTES = tuple(name for name in ATTRIBUTES if not name.endswith("activation"))
_WINDOW_ATTRIBUTES = ("stride", "dilation", "padding")


@dataclass(frozen=True)
class TransposedConv(Conv):
    """conv_transpose, or conv_input_grad. Its sizes are named as the data flows, from `source` to `target`.

    Tap t of input i lands on output i * stride - before + t * dilation. In w, `o` counts the source's
    channels, and `i` the filters of one group.
    """

    @property
    def source(self) -> str:
        return "x" if "x" in self.inputs else "dy"

    @property
    def target(self) -> str:
        return next(iter(self.outputs))

    @property
    def forward(self) -> Conv:
        """The conv that it reverses."""
        others = {name: spec for name, spec in self.inputs.items() if name != self.source}
        return recast(
            self,
            Conv,
            inputs={"x": self.outputs[self.target], **others},
            outputs={"y": self.inputs[self.source]},
            window=self.window.swapped(self.filters),
            filters=self.window.channels,
        )


@dataclass(frozen=True)
class WeightGradient(Conv):
    """Its sizes are those of the forward conv."""

    @property
    def pixels(self) -> int:
        """Of dy, through the whole batch: the length of each sum."""
        return self.window.batch * self.window.output_pixels

    @property
    def forward(self) -> Conv:
        inputs = {"x": self.inputs["x"], "w": self.outputs["dw"]}
        return recast(self, Conv, inputs=inputs, outputs={"y": self.inputs["dy"]})


def make_transposed(
    op: str, inputs: Mapping[str, Spec], attributes: Attributes, any_types: bool
) -> TransposedConv:
    x, w = inputs["x"], inputs["w"]
    _check_types(op, inputs, ("x", "w"), any_types)
    rank, groups = spatial_rank(x), _groups(attributes)
    layout = _weight_layout(attributes, rank)
    if len(w.shape) != len(x.shape):
        raise ProblemError(f"w has {len(w.shape)} axes, but x has {len(x.shape)}", ("inputs", "w"))
    sizes = dict(zip(layout, w.shape, strict=True))
    channels = x.shape[1 if has_channels_first(attributes, rank) else -1]
    check_shape(
        inputs,
        "w",
        _weight_shape(layout, sizes | {"o": channels}),
        f"{layout} weights with x's channels as o",
    )
    if channels % groups:
        raise refuse("groups", f"{groups} groups do not divide the {channels} channels of x")

    # A conv that keeps the size of x has the same channels, types, bias and activations.
    turned = Spec(_weight_shape(layout, sizes | {"o": sizes["i"] * groups, "i": channels // groups}), w.dtype)
    keeping = {name: value for name, value in attributes.given.items() if name not in _WINDOW_ATTRIBUTES}
    conv = make_conv("conv", {**inputs, "w": turned}, Attributes(keeping | {"padding": "same"}), any_types)
    axes = zip(
        conv.window.axes,
        attributes.per_axis("stride", rank, 1),
        attributes.per_axis("dilation", rank, 1),
        read_paddings(attributes, rank),
        _output_paddings(attributes, rank),
        strict=True,
    )
    window = replace(
        conv.window,
        axes=tuple(
            _spread(replace(axis, stride=stride, dilation=dilation), padding, extra)
            for axis, stride, dilation, padding, extra in axes
        ),
    )
    y = replace(conv.outputs["y"], shape=window.output_shape(conv.filters))
    return recast(conv, TransposedConv, op=op, inputs=inputs, outputs={"y": y}, window=window)


def make_input_gradient(
    op: str, inputs: Mapping[str, Spec], attributes: Attributes, any_types: bool
) -> TransposedConv:
    _check_types(op, inputs, ("dy", "w"), any_types)
    x = read_input_shape(inputs, "dy", attributes)
    with blaming_input_shape():
        conv = make_conv("conv", {"x": x, "w": inputs["w"]}, attributes, any_types)
    check_shape(inputs, "dy", conv.outputs["y"].shape, f"the conv of an x of {list(x.shape)}")
    return recast(
        conv,
        TransposedConv,
        op=op,
        inputs=inputs,
        outputs={"dx": replace(conv.outputs["y"], shape=x.shape)},
        window=conv.window.swapped(conv.filters),
        filters=conv.window.channels,
    )


def make_weight_gradient(
    op: str, inputs: Mapping[str, Spec], attributes: Attributes, any_types: bool
) -> WeightGradient:
    x, dy = inputs["x"], inputs["dy"]
    _check_types(op, inputs, ("x", "dy"), any_types)
    rank = spatial_rank(x)
    if len(dy.shape) != len(x.shape):
        raise ProblemError(f"dy has {len(dy.shape)} axes, but x has {len(x.shape)}", ("inputs", "dy"))
    channel_axis = 1 if has_channels_first(attributes, rank) else -1
    sizes = dict(zip(AXIS_LETTERS[rank], attributes.per_axis("window", rank, None), strict=True))
    sizes |= {"o": dy.shape[channel_axis], "i": x.shape[channel_axis] // _groups(attributes)}
    w = Spec(_weight_shape(_weight_layout(attributes, rank), sizes), dy.dtype)
    conv = make_conv("conv", {"x": x, "w": w}, attributes, any_types)
    check_shape(inputs, "dy", conv.outputs["y"].shape, "the conv of x")
    dw = replace(conv.outputs["y"], shape=w.shape)
    return recast(conv, WeightGradient, op=op, inputs=inputs, outputs={"dw": dw})


def _check_types(op: str, inputs: Mapping[str, Spec], names: tuple[str, str], any_types: bool) -> None:
    first, second = names
    dtype = inputs[first].dtype
    check_type(f"{first} of {op}", dtype, (*FLOATS, "float64") if any_types else FLOATS, ("inputs", first))
    if not any_types:
        check_type(f"{second}, like {first} of {op},", inputs[second].dtype, (dtype,), ("inputs", second))


def _groups(attributes: Attributes) -> int:
    return whole_number("groups", attributes.get("groups", 1), least=1)


def _weight_layout(attributes: Attributes, rank: int) -> str:
    letters = AXIS_LETTERS[rank]
    return attributes.choice("weight_layout", (f"o{letters}i", f"{letters}io", f"oi{letters}"))


def _weight_shape(layout: str, sizes: Mapping[str, int]) -> tuple[int, ...]:
    return tuple(sizes[letter] for letter in layout)


def _output_paddings(attributes: Attributes, rank: int) -> tuple[int, ...]:
    given = attributes.get("output_padding", 0)
    values = given if is_list(given) else [given] * rank
    if len(values) != rank:
        raise refuse(
            "output_padding", f"output_padding has {len(values)} values, but x has {rank} spatial axes"
        )
    return tuple(whole_number("output_padding", value, least=0) for value in values)


def _spread(axis: Axis, padding: str | tuple[int, int], output_padding: int) -> Axis:
    """The axis with its paddings and its count of outputs."""
    if output_padding >= max(axis.stride, axis.dilation):
        raise refuse(
            "output_padding",
            f"output_padding {output_padding} must be less than the stride, {axis.stride}, "
            f"or the dilation, {axis.dilation}",
        )
    whole = (axis.size - 1) * axis.stride + axis.extent + output_padding
    if max(whole, axis.size * axis.stride) >= ELEMENT_LIMIT:
        raise refuse("stride", "the padded output is past the limit: an axis has fewer than 2^31 cells")
    if isinstance(padding, str):
        outputs = axis.size * axis.stride
        before, after = share_padding(padding, whole - outputs)
    else:
        before, after = padding
        outputs = whole - before - after if axis.size else 0
        if axis.size and outputs < 1:
            raise refuse("padding", f"padding of {before} and {after} leaves none of the {whole} outputs")
    return replace(axis, before=before, after=after, outputs=outputs)

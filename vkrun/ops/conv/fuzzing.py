"""Random convs."""

from collections.abc import Sequence

from vkrun.ir.attributes import Attributes
from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Spec
from vkrun.ir.window import AXIS_LETTERS
from vkrun.numerics.activations import ACTIVATIONS, INTEGER_ACTIVATIONS
from vkrun.numerics.chooser import Chooser, Document, Freedom, Pick, Resizer
from vkrun.numerics.intervals import is_narrow
from vkrun.ops.conv.problem import Conv, make_conv
from vkrun.ops.window_fuzzing import draw_taps, draw_window, resize_axes, resize_input, with_axes

# The attributes that decide the shape of y.
SHAPING = ("stride", "dilation", "padding", "groups", "layout", "weight_layout")
_TAPS = {"pointwise": 1, "three": 3, "dense": 3}
_PARAMETERS = {
    "slope": (0.1, 0, -0.5, 3),
    "factor": (2, 0.3, -1, 0),
    "min": (-1, -0.3, 0),
    "max": (1, 0, 2.7),
    "offset": (0.5, 0, -1.5),
}


def draw_conv(chooser: Chooser, dtype: str) -> tuple[Document, Document]:
    rank = chooser.pick([1, 2, 2, 3])
    # Tuned kernels take only some shapes, which free drawing would seldom hit.
    style = chooser.pick(["any", "any", "grouped", "depthwise", "pointwise", "three", "dense", "dense"])
    taps = [chooser.spend(_TAPS.get(style, count)) for count in draw_taps(chooser, rank)]
    multiple, depthwise = chooser.pick([1, 1, 4, 8, 16], used=chooser.left > 2**10), style == "depthwise"
    groups = chooser.spend(chooser.pick([1, 2, 3, 4, 8], used=style == "grouped"))
    channels = chooser.rarely(chooser.size(0.45, multiple), [0], one_in=100)
    filters = chooser.rarely(chooser.size(0.55, multiple, used=not depthwise), [0], one_in=100)
    if style == "dense":
        channels, filters = (max(size - size % multiple, 16) for size in (channels, filters))
    filters = chooser.rarely(filters, [1, 2, 3, 4], one_in=8, used=not depthwise)
    filters *= chooser.spend(chooser.rarely(1, [2, 3], used=depthwise))
    if depthwise:
        groups, channels = max(channels, 1), 1
    plain = style in ("three", "dense")
    x_shape, attrs = draw_window(chooser, taps, groups * channels, plain=plain)

    letters, halves = AXIS_LETTERS[rank], is_narrow(dtype)
    half = "half" if dtype == "float32" else None
    layout = chooser.rarely(None, [f"{letters}io", f"oi{letters}"])
    sizes = {"o": groups * filters, "i": channels, **dict(zip(letters, taps, strict=True))}
    attrs |= {
        "groups": groups if groups > 1 else None,
        "weight_layout": layout,
        "activation": draw_activation(chooser, dtype, one_in=2, of_output=True),
        "input_activation": draw_activation(chooser, dtype, one_in=8),
        "weight_activation": draw_activation(chooser, dtype, one_in=8),
        "out_dtype": chooser.rarely(None, ["float32"], used=halves),
        "acc_dtype": chooser.rarely(None, ["float64"], one_in=20, used=dtype != "int8"),
        "math": chooser.pick([None, "fast", "fast" if plain else None, half, half]),
    }
    extra = {"dtype": "float32"} if chooser.rarely(False, [True], used=halves) else {}
    shapes = {
        "bias": chooser.pick([None, [sizes["o"]]]),
        "alpha": chooser.pick([[], [1], [sizes["o"]], [sizes["o"]]]),
    }
    if attrs["activation"] != "prelu":
        del shapes["alpha"]
    inputs: Document = {
        "x": {"shape": x_shape},
        "w": {"shape": [sizes[key] for key in layout or f"o{letters}i"]},
        **{name: {"shape": shape, **extra} for name, shape in shapes.items() if shape is not None},
    }
    if chooser.rarely(False, [True], one_in=4):
        y_shape = _output_shape(x_shape, inputs["w"]["shape"], attrs)
        inputs["residual"] = {"shape": y_shape} | (
            {"dtype": attrs["out_dtype"]} if attrs["out_dtype"] else {}
        )
    return inputs, attrs


def _output_shape(x: Sequence[int], w: Sequence[int], attrs: Document) -> list[int]:
    """Where there is no such conv, any shape will do."""
    specs = {"x": Spec(tuple(x), "float32"), "w": Spec(tuple(w), "float32")}
    try:
        conv = make_conv("conv", specs, Attributes({name: attrs.get(name) for name in SHAPING}), False)
    except ProblemError:
        return list(x)
    return list(conv.outputs["y"].shape)


def draw_activation(
    chooser: Chooser, dtype: str, one_in: int, of_output: bool = False
) -> str | Document | None:
    names = INTEGER_ACTIVATIONS if dtype == "int8" else ACTIVATIONS
    name = chooser.rarely(None, [name for name in names if of_output or name != "prelu"], one_in)
    parameters = {key: chooser.pick(values) for key, values in _PARAMETERS.items()}
    if name is None or not ACTIVATIONS[name]:
        return name
    return {"name": name, **{key: parameters[key] for key in ACTIVATIONS[name]}}


def resize_conv(
    conv: Conv, attrs: Document, pick: Pick, freedom: Freedom
) -> tuple[dict[str, list[int]], Document]:
    resizer, window = Resizer(pick, (2**6, 2**9, 2**12, 2**17, 2**21), freedom), conv.window
    axes = resize_axes(resizer, window)
    groups, channels, filters = _resize_channels(resizer, conv)
    attrs = with_axes(attrs, window, axes)
    if "groups" in attrs or groups > 1:
        attrs["groups"] = groups
    w = {"o": filters, "i": channels // groups} | {
        key: a.taps for key, a in zip(window.letters, axes, strict=True)
    }
    one_slope = "alpha" in conv.inputs and conv.inputs["alpha"].size == 1
    shapes = {
        "x": resize_input(resizer, window, axes, channels),
        "w": [w[key] for key in conv.weight_layout],
        "bias": [filters],
        "alpha": list(conv.inputs["alpha"].shape) if one_slope else [filters],
    }
    if "residual" in conv.inputs:
        shapes["residual"] = _output_shape(shapes["x"], shapes["w"], attrs)
    return shapes, attrs


def _resize_channels(resizer: Resizer, conv: Conv) -> tuple[int, int, int]:
    """Groups, channels and filters."""
    channels, filters = conv.window.channels, conv.filters
    if conv.groups == channels > 1:  # depthwise stays so
        units = {"G": 1, "C": 1, "K": conv.group_filters}
        groups = resizer.size_of(units, 0.5) if resizer.is_free(*units) else channels
        return groups, groups, groups * conv.group_filters
    groups = resizer.pick_or("G", conv.groups, (1, 2, 3, 4))
    return groups, resizer.size_or("C", channels, 0.35, groups), resizer.size_or("K", filters, 0.4, groups)

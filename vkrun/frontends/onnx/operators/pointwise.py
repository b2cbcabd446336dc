"""The operators that work element by element."""

import math
from functools import partial, reduce

import numpy as np

from vkrun.frontends.onnx.model import numpy_type
from vkrun.frontends.onnx.operators.site import Converter, Site, like
from vkrun.ir.dtypes import TYPES
from vkrun.ir.errors import ProblemError
from vkrun.ops.elementwise.steps import ALL
from vkrun.ops.passes.values import Value, cast, constant, step, view

BINARY = {
    **{"Add": "add", "Sum": "add", "Sub": "sub", "Mul": "mul", "Div": "div", "Mod": "mod", "Pow": "pow"},
    **{"Max": "maximum", "Min": "minimum", "PRelu": "prelu", "Equal": "equal"},
    **{"Greater": "greater", "GreaterOrEqual": "greater_equal", "Less": "less", "LessOrEqual": "less_equal"},
    **{"And": "logical_and", "Or": "logical_or", "Xor": "logical_xor"},
}
_AS_NAMED = (
    "Abs Neg Sign Round Floor Ceil Reciprocal Sqrt Exp Log Sin Cos Tan Sinh Cosh Tanh Asin Acos Atan Asinh "
    "Acosh Atanh Erf IsNaN Relu Sigmoid HardSwish Softplus Softsign Mish Where"
)
_STEPS = {
    **{kind: kind.lower() for kind in _AS_NAMED.split()},
    **{f"Bitwise{word}": f"bitwise_{word.lower()}" for word in ("And", "Or", "Xor", "Not")},
    **BINARY,
    "Not": "logical_not",
}
# The step, and the attributes that are its further operands, with their defaults.
_WITH_ATTRIBUTES: dict[str, tuple[str, dict[str, float]]] = {
    "Elu": ("elu", {"alpha": 1.0}),
    "Celu": ("celu", {"alpha": 1.0}),
    "Selu": ("selu", {"alpha": 1.67326319217681884765625, "gamma": 1.05070102214813232421875}),
    "LeakyRelu": ("leaky_relu", {"alpha": 0.01}),
    "HardSigmoid": ("hardsigmoid", {"alpha": 0.2, "beta": 0.5}),
}


def _one_step(site: Site) -> Value:
    name, defaults = _WITH_ATTRIBUTES.get(site.kind) or (_STEPS[site.kind], {})
    return step(name, *site.values(), *(site.number(*each) for each in defaults.items()))


def _of_many(site: Site) -> Value:
    values = site.values()
    total = reduce(partial(step, _STEPS.get(site.kind, "add")), values)
    return step("div", total, float(len(values))) if site.kind == "Mean" else total


def _pow(site: Site) -> Value:
    base, exponent = site.values()
    if exponent.array is not None and exponent.rank <= base.rank and exponent.array.ravel().tolist() == [2]:
        return step("mul", base, base)
    return step("pow", base, cast(exponent, base.dtype))


def _clip(site: Site) -> Value:
    ends = (site.optional(place) or site.attributes.get(name) for place, name in ((1, "min"), (2, "max")))
    return step("clip", site.value(), *ends)


def _gelu(site: Site) -> Value:
    return step("gelu_tanh" if site.attributes.get("approximate") == "tanh" else "gelu", site.value())


def _swish(site: Site) -> Value:
    x, alpha = site.value(), site.number("alpha", 1.0)
    return step("silu", x) if alpha == 1 else step("mul", x, step("sigmoid", step("mul", x, alpha)))


def _thresholded(site: Site) -> Value:
    x = site.value()
    return step("where", step("greater", x, site.number("alpha", 1.0)), x, 0)


def _shrink(site: Site) -> Value:
    x, bias, limit = site.value(), site.number("bias", 0.0), site.number("lambd", 0.5)
    above = step("where", step("greater", x, limit), step("sub", x, bias), 0)
    return step("where", step("less", x, -limit), step("add", x, bias), above)


def _is_infinite(site: Site) -> Value:
    x, below, above = site.value(), site.flag("detect_negative", True), site.flag("detect_positive", True)
    if below == above:
        return step("isinf", x) if above else constant(np.zeros(x.shape, bool))
    return step("equal", x, math.inf if above else -math.inf)


def _cast(site: Site) -> Value:
    site.ignore("saturate", "round_mode")  # they are for 8-bit floats
    like_another = site.kind == "CastLike"
    dtype = site.value(1).dtype if like_another else numpy_type(int(site.number("to", 0))).name
    if dtype not in ALL:
        raise ProblemError(f"no op takes {dtype}")
    return cast(site.value(), dtype)


def _dropout(site: Site) -> list[Value]:
    site.ignore("seed", "ratio")
    ratio, trains = site.fixed(1, "ratio"), site.fixed(2, "training_mode")
    if trains is not None and trains.any() and (ratio is None or ratio.any()):
        raise ProblemError("it is in training mode")
    return [site.value(), constant(np.broadcast_to(True, site.value().shape))]


def _batch_norm(site: Site) -> Value:
    site.ignore("momentum")
    x, epsilon = site.value(), site.number("epsilon", 1e-5)
    names = enumerate(("scale", "B", "input_mean", "input_var"), 1)
    scale, bias, mean, variance = (np.asarray(site.fixed(*each), np.float64) for each in names)
    factor, along_channels = scale / np.sqrt(variance + epsilon), (-1, *[1] * (x.rank - 2))
    scaled = step("mul", x, like(x, factor.reshape(along_channels)))
    return step("add", scaled, like(x, (bias - mean * factor).reshape(along_channels)))


def _scale_and_zero(site: Site) -> tuple[Value, Value | None]:
    """Of a quantization, shaped to broadcast."""
    x, scale, zero = site.value(), site.value(1), site.optional(2)
    site.ignore("axis", "saturate")
    if site.number("block_size", 0):
        raise ProblemError("vkrun lacks quantization by blocks")
    shape = (-1, *[1] * (x.rank - 1 - site.axis(1))) if scale.spec.size > 1 else ()
    shape = tuple(scale.spec.size if size < 0 else size for size in shape)
    return view(scale, shape), zero and view(zero, shape)


def _dequantize(site: Site) -> Value:
    scale, zero = _scale_and_zero(site)
    x = cast(site.value(), "float32")
    centred = step("sub", x, cast(zero, "float32")) if zero else x
    return cast(step("mul", centred, cast(scale, "float32")), scale.dtype)


def _quantize(site: Site) -> Value:
    scale, zero = _scale_and_zero(site)
    dtype = zero.dtype if zero else "uint8"
    if dtype not in TYPES or not TYPES[dtype].is_integer:
        raise ProblemError(f"it quantizes to {dtype}")
    steps = cast(step("round", step("div", site.value(), scale)), "float32")
    shifted = step("add", steps, cast(zero, "float32")) if zero else steps
    return cast(step("clip", shifted, *TYPES[dtype].range), dtype)


CONVERTERS: dict[str, Converter] = {
    **dict.fromkeys([*_STEPS, *_WITH_ATTRIBUTES], _one_step),
    **dict.fromkeys(("Sum", "Mean", "Max", "Min"), _of_many),
    **dict.fromkeys(("Cast", "CastLike"), _cast),
    "Clip": _clip,
    "Mod": lambda site: step("fmod" if site.flag("fmod") else "mod", *site.values()),
    "Identity": Site.value,
    "Pow": _pow,
    "Gelu": _gelu,
    "Swish": _swish,
    "ThresholdedRelu": _thresholded,
    "Shrink": _shrink,
    "IsInf": _is_infinite,
    "Dropout": _dropout,
    "BatchNormalization": _batch_norm,
    "DequantizeLinear": _dequantize,
    "QuantizeLinear": _quantize,
}

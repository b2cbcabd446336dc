"""Reductions, softmaxes and norms."""

from collections.abc import Callable, Sequence

import numpy as np

from vkrun.frontends.onnx.operators.site import Converter, Site, axes_within
from vkrun.ir.dtypes import type_of
from vkrun.ops.passes.values import Value, apply, cast, channels_first, constant, step, view

Axes = Sequence[int]


def _over(op: str, x: Value, axes: Axes) -> Value:
    return apply(op, {"x": x}, axes=sorted(axes), keepdims=True) if axes else x


def _squares(x: Value, axes: Axes) -> Value:
    return _over("sum", step("mul", x, x), axes)


def _log_sum_exp(x: Value, axes: Axes) -> Value:
    top = _over("max", x, axes)
    top = step("where", step("isinf", top), 0, top)
    return step("add", step("log", _over("sum", step("exp", step("sub", x, top)), axes)), top)


_COMPOSED: dict[str, Callable[[Value, Axes], Value]] = {
    "ReduceL1": lambda x, axes: _over("sum", step("abs", x), axes),
    "ReduceL2": lambda x, axes: step("sqrt", _squares(x, axes)),
    "ReduceSumSquare": _squares,
    "ReduceLogSum": lambda x, axes: step("log", _over("sum", x, axes)),
    "ReduceLogSumExp": _log_sum_exp,
}


def _as_asked(site: Site, result: Value, axes: Axes) -> Value:
    keeps = site.flag("keepdims", True)
    return view(result, [size for axis, size in enumerate(result.shape) if keeps or axis not in axes])


def _reduce(site: Site) -> Value:
    x = site.value()
    if_empty = () if site.flag("noop_with_empty_axes") else range(x.rank)
    axes = axes_within(site.sizes("axes", 1) or if_empty, x.rank)
    if site.kind in _COMPOSED:
        wide = cast(x, "float32") if type_of(x.dtype).is_float else x  # the sum may overflow where y does not
        return _as_asked(site, cast(_COMPOSED[site.kind](wide, axes), x.dtype), axes)
    return _as_asked(site, _over(site.kind.removeprefix("Reduce").lower(), x, axes), axes)


def _search(site: Site) -> Value:
    axis, last = site.axis(0), site.flag("select_last_index")
    found = apply(
        site.kind.lower(), {"x": site.value()}, axis=axis, keepdims=True, last=last, out_dtype="int64"
    )
    return _as_asked(site, found, [axis])


def _softmax(site: Site) -> Value:
    x, axis = site.value(), site.axis(-1)
    if x.op == "view" and axis == x.rank - 1 and x.x.shape[-1:] == x.shape[-1:]:  # as old opsets convert
        return view(apply("softmax", {"x": x.x}, axis=x.x.rank - 1), x.shape)
    return apply("softmax", {"x": x}, axis=axis)


def _hardmax(site: Site) -> Value:
    x, axis = site.value(), site.axis(-1)
    positions = np.arange(x.shape[axis], dtype=np.int32).reshape(-1, *[1] * (x.rank - 1 - axis))
    return cast(
        step("equal", apply("argmax", {"x": x}, axis=axis, keepdims=True), constant(positions)), x.dtype
    )


def _unit_length(site: Site) -> Value:
    x = site.value()
    length = _COMPOSED["ReduceL1" if site.number("p", 2) == 1 else "ReduceL2"](x, [site.axis(-1)])
    return step("where", step("equal", length, 0), 0, step("div", x, length))


def _layer_norm(site: Site) -> list[Value]:
    site.ignore("stash_type")  # the sums are in float32
    x, epsilon = site.value(), site.number("epsilon", 1e-5)
    op, axes = "rms_norm" if site.kind.startswith("RMS") else "layer_norm", list(range(site.axis(-1), x.rank))
    y = step("mul", cast(apply(op, {"x": x}, axes=axes, epsilon=epsilon), site.value(1).dtype), site.value(1))
    y = step("add", y, bias) if (bias := site.optional(2)) else y
    if len(site.outputs) == 1:
        return [y]
    mean = _over("mean", wide := cast(x, "float32"), axes)
    centred = step("sub", wide, mean)
    return [y, mean, step("rsqrt", step("add", _over("mean", step("mul", centred, centred), axes), epsilon))]


def _group_norm(site: Site) -> Value:
    site.ignore("stash_type")
    x, scale, bias = site.values()
    groups = int(site.number("num_groups", x.shape[1]))
    if scale.array is not None and bias.array is not None:  # before opset 21, they have one value a group
        scale, bias = (
            constant(np.repeat(each, x.shape[1] // each.size)) for each in (scale.array, bias.array)
        )
    inputs, epsilon = {"x": x, "scale": scale, "bias": bias}, site.number("epsilon", 1e-5)
    return apply("group_norm", inputs, groups=groups, epsilon=epsilon, layout=channels_first(x))


CONVERTERS: dict[str, Converter] = {
    **dict.fromkeys(
        [*_COMPOSED, *(f"Reduce{word}" for word in ("Sum", "Mean", "Prod", "Max", "Min"))], _reduce
    ),
    **dict.fromkeys(("ArgMax", "ArgMin"), _search),
    **dict.fromkeys(("LayerNormalization", "RMSNormalization"), _layer_norm),
    **dict.fromkeys(("GroupNormalization", "InstanceNormalization"), _group_norm),
    "Softmax": _softmax,
    "LogSoftmax": lambda site: apply("log_softmax", {"x": site.value()}, axis=site.axis(-1)),
    "Hardmax": _hardmax,
    "LpNormalization": _unit_length,
}

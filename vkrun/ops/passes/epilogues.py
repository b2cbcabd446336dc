"""Taking into a conv or a matmul the steps around it: it computes activation(sum + bias + residual)."""

import math
from typing import Any

import numpy as np

from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Array
from vkrun.ops.passes.activations import as_attribute
from vkrun.ops.passes.values import Value, apply, changed, constant, stored, view
from vkrun.ops.registry import signature_of

_LAYERS = ("conv", "conv_transpose", "matmul")


def own_padding(conv: Value) -> Value | None:
    """A conv pads with zeros by itself."""
    if conv.op != "conv" or "padding" in conv.attrs or conv.x.op != "pad":
        return None
    batch, *spatial = (pad := conv.x).attrs["pads"]
    channels = spatial.pop(0 if conv.attrs["layout"] else -1)
    if (
        pad.attrs["mode"] != "constant"
        or pad.attrs["value"]
        or any((*batch, *channels))
        or np.min(spatial) < 0
    ):
        return None
    return changed(conv, {"x": pad.x}, padding=spatial)


def epilogue(value: Value) -> Value | None:
    """Convs must be channels last by now."""
    name, *operands = value.step or (None,)
    for first, *others in (operands, operands[::-1])[: 1 + (name == "add")] if name else ():
        if not isinstance(first, Value) or first.spec != value.spec or first.users > 1 or first in others:
            continue
        layer = first.x if first.op == "view" and first.x.users == 1 else first
        if layer.op in _LAYERS and "activation" not in layer.attrs:
            try:
                if fused := _fused(layer, name, others, value):
                    return view(fused, value.shape)
            except ProblemError:  # the layer has no such epilogue
                continue
    return None


def widening_layer(value: Value) -> Value | None:
    """A conv stores float32 by itself, as at the end of a float16 network. A matmul becomes one for that."""
    match value.step:
        case ("cast", Value(users=1) as result, "float32"):
            layer = stored(result)
        case _:
            return None
    if layer.op not in _LAYERS or layer.users > 1 or layer.inputs.keys() & {"residual", "alpha"}:
        return None
    if layer.op != "matmul":
        return view(changed(layer, {}, out_dtype="float32"), value.shape)
    a, b = layer.inputs["a"], layer.inputs["b"]
    if b.array is None or b.rank != 2 or layer.attrs.keys() & {"transpose_a", "transpose_b"}:
        return None
    rows = view(a, (1, 1, math.prod(a.shape[:-1]), a.shape[-1]))
    inputs = {"x": rows, "w": view(b, (1, 1, *b.shape)), "bias": layer.inputs.get("bias")}
    return view(apply("conv", inputs, **layer.attrs, weight_layout="hwio", out_dtype="float32"), value.shape)


def _fused(layer: Value, name: str, others: list[Any], whole: Value) -> Value | None:
    channels = _per_channel(others[0], layer, whole) if len(others) == 1 else None
    if channels is not None and name in ("add", "sub"):
        return changed(layer, {"bias": _as_bias(_bias(layer) + (channels if name == "add" else -channels))})
    if channels is not None and name in ("mul", "div"):
        with np.errstate(all="ignore"):
            return _scaled(layer, channels if name == "mul" else 1 / channels)
    if channels is not None and name == "prelu":
        return changed(layer, {"alpha": constant(channels.astype(layer.dtype))}, activation=name)
    if name == "add" and isinstance(others[0], Value) and others[0].spec == whole.spec:
        return (
            None if "residual" in layer.inputs else changed(layer, {"residual": view(others[0], layer.shape)})
        )
    return changed(layer, {}, activation=as_attribute(name, others))


def _per_channel(operand: Any, layer: Value, whole: Value) -> Array | None:
    """The float64 values of a number, or of a constant that varies only with the layer's last axis."""
    array = operand.array if isinstance(operand, Value) else operand
    if (
        array is None
        or isinstance(array, str)
        or layer.inputs.get("bias", constant(np.zeros(1))).array is None
    ):
        return None
    values, channels = np.asarray(array, np.float64), layer.shape[-1]
    if values.size == 1 or (values.size == values.shape[-1] == channels == whole.shape[-1]):
        return np.broadcast_to(values.ravel(), channels)
    return None


def _bias(layer: Value) -> Array:
    return np.asarray(layer.inputs["bias"].array if "bias" in layer.inputs else 0, np.float64)


def _as_bias(bias: Array) -> Value:
    return constant(bias.astype(np.float32))


def _scaled(layer: Value, factors: Array) -> Value | None:
    """With its weights and bias multiplied, as for a batch norm."""
    name = signature_of(layer.op).weights or ""
    weights = layer.inputs[name].array
    if weights is None or "residual" in layer.inputs or not weights.size:
        return None
    if layer.op == "conv_transpose":  # [channels of x, channels of y / groups, *window]
        groups = layer.attrs.get("groups", 1)
        spread = np.repeat(factors.reshape(groups, -1), len(weights) // groups, axis=0)
    else:
        spread = factors[:, None] if layer.attrs.get("transpose_b") else factors
    if layer.op != "matmul":
        spread = spread.reshape(spread.shape + (1,) * (weights.ndim - spread.ndim))
    scaled = (weights.astype(np.float32) * spread.astype(np.float32)).astype(weights.dtype, copy=False)
    if not np.isfinite(scaled).all():
        return None
    bias = {"bias": _as_bias(_bias(layer) * factors)} if "bias" in layer.inputs else {}
    return changed(layer, {name: constant(scaled), **bias})

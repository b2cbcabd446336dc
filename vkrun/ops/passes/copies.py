"""Doing without slices and concats, mostly by cutting or joining the weights of the layers around them.

The layers must be channels last, and have their epilogues.
"""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from vkrun.ir.plan import Array
from vkrun.ops.passes.moves import cuts_of, gathered, joined, sliced
from vkrun.ops.passes.rewrite import rewritten, walk
from vkrun.ops.passes.values import Value, apply, changed, constant, step, stored, view, with_rank

# The inputs that have values for each channel of the output, and along which axis.
_BY_FILTER = {"conv": {"w": 0, "bias": 0, "alpha": 0}, "matmul": {"b": 1, "bias": 0}}


def shuffle(value: Value) -> Value | None:
    """Slices of one tensor that are joined again are one gather, as in a roll or a rotary embedding."""
    if value.op != "concat":
        return None
    axis, wholes, signs = value.attrs["axis"], set(), []
    positions: list[int] = []
    for part in value.inputs.values():
        cut = part.inputs["a"] if part.step[:1] == ("neg",) else part
        cuts = cuts_of(cut) if cut.op == "slice" else {}
        wholes.add(whole := cut.x if cuts.keys() == {axis} else cut)
        positions += range(whole.shape[axis])[cuts[axis] if whole is not cut else slice(None)]
        signs += [1 if cut is part else -1] * part.shape[axis]
    if len(wholes) > 1 or whole.array is not None:
        return None
    moved = gathered(whole, constant(np.array(positions)), axis)
    factors = np.reshape(signs, (-1, *[1] * (value.rank - 1 - axis))).astype(value.dtype)
    return step("mul", moved, constant(factors)) if -1 in signs else moved


def add_before_concat(value: Value) -> Value | None:
    """A constant goes to the parts if only one varies, whose layer may then add it: a ViT's positions."""
    match value.step:
        case ("add", Value(op="concat", users=1) as whole, Value(array=np.ndarray()) as addend):
            axis, parts, addend = whole.attrs["axis"], whole.inputs.values(), with_rank(addend, value.rank)
            if sum(part.array is None for part in parts) > 1 or whole.spec != value.spec:
                return None
            ends = np.cumsum([part.shape[axis] for part in parts]).tolist()
            if addend.shape[axis] != ends[-1]:
                return None
            shares = (sliced(addend, {axis: slice(*pair)}) for pair in zip([0, *ends], ends, strict=False))
            return joined([step("add", *pair) for pair in zip(parts, shares, strict=True)], axis)
    return None


def split_layers(outputs: Sequence[Value]) -> list[Value]:
    """A layer of which only slices of the channels are used becomes one layer for each slice."""
    readers: dict[Value, list[Value | None]] = defaultdict(list)
    for output in outputs:
        readers[stored(output)].append(None)
    for value in walk(outputs):
        for each in value.inputs.values() if value.op != "view" else ():
            readers[stored(each)].append(value)
    chosen: set[Value] = set()
    for layer, users in readers.items():
        cuts = [cut for cut in users if cut and is_plain(layer) and _channels(cut) is not None]
        if len(cuts) < len(users) or sum(cut.spec.size for cut in cuts) > layer.spec.size:
            continue
        # Each further layer reads the data again, where the slices would read and write the result.
        data = next(iter(layer.inputs.values()))
        if (len(cuts) - 1) * data.spec.size <= 2 * layer.spec.size and layer.spec.size > layer.shape[-1]:
            chosen.update(cuts)
    return rewritten(outputs, _own_layer, only=chosen)


def _own_layer(cut: Value) -> Value | None:
    layer, channels = stored(cut.x), _channels(cut)
    if channels is None or not is_plain(layer):
        return None
    picked = {
        name: constant(np.take(array, channels, axis))
        for name, axis in _BY_FILTER[layer.op].items()
        if name in layer.inputs and (array := layer.inputs[name].array) is not None and array.shape[axis] > 1
    }
    return view(changed(layer, picked), cut.shape)


def _channels(cut: Value) -> Array | None:
    """Those that a slice keeps of a tensor's last axis, if it cuts nothing else. A view may lie between."""
    if cut.op != "slice" or not cut.spec.size:
        return None
    count, shape = stored(cut.x).shape[-1], cut.x.shape
    first = next((axis for axis in range(len(shape)) if math.prod(shape[axis:]) == count), len(shape))
    if min(cuts := cuts_of(cut)) < first:
        return None
    numbers = constant(np.arange(count).reshape((1,) * first + shape[first:]))
    return np.ravel(np.asarray(sliced(numbers, cuts).array))


def conv_by_parts(conv: Value) -> Value | None:
    """A conv of two joined tensors is a conv of each, the first being the residual of the second.

    With more parts, that would take more dispatches than the concat does.
    """
    if conv.op != "conv" or not is_plain(conv) or (whole := conv.x).op != "concat" or whole.users > 1:
        return None
    if len(whole.inputs) != 2 or whole.attrs["axis"] != whole.rank - 1 or conv.spec.size >= whole.spec.size:
        return None
    (first, second), weights = whole.inputs.values(), conv.inputs["w"]
    if first.array is not None or second.array is not None:
        return None
    inputs = {"x": first, "w": sliced(weights, {1: slice(first.shape[-1])})}
    partial = apply(
        "conv", inputs, **{name: each for name, each in conv.attrs.items() if name != "activation"}
    )
    return changed(
        conv, {"x": second, "w": sliced(weights, {1: slice(first.shape[-1], None)}), "residual": partial}
    )


def one_projection(value: Value) -> Value | None:
    """The linear layers that give an attention its q, k and v become one, whose result it reads in place."""
    if value.op != "attention" or value.attrs.get("layout") != "blhd":
        return None
    parts = [value.inputs[name] for name in "qkv"]
    layers, (batch, length, heads, depth) = [stored(part) for part in parts], parts[0].shape
    if not all(
        part.shape == parts[0].shape
        and part.users == layer.users == 1
        and layer.op == "matmul"
        and is_plain(layer)
        and layer.inputs["a"] is layers[0].inputs["a"]
        and (layer.attrs, layer.shape[-1]) == (layers[0].attrs, heads * depth)
        for part, layer in zip(parts, layers, strict=True)
    ):
        return None
    inputs = {"b": joined([layer.inputs["b"] for layer in layers], 1)}
    if biases := [layer.inputs["bias"] for layer in layers if "bias" in layer.inputs]:
        zeros = constant(np.zeros(heads * depth, biases[0].dtype))
        inputs["bias"] = joined([layer.inputs.get("bias", zeros) for layer in layers], 0)
    projection = changed(layers[0], inputs)
    projection.origins = tuple(dict.fromkeys(name for layer in layers for name in layer.origins))
    packed = view(projection, (batch, length, 3, heads, depth))
    return apply("attention", {"q": packed, "mask": value.inputs.get("mask")}, **value.attrs)


def is_plain(layer: Value) -> bool:
    """A dense layer with constant weights and no residual."""
    if layer.op not in _BY_FILTER or "groups" in layer.attrs or "residual" in layer.inputs:
        return False
    _, weights, *others = layer.inputs.values()
    is_dense = weights.rank == 2 if layer.op == "matmul" else not layer.attrs["layout"]
    return is_dense and all(each.array is not None for each in (weights, *others))

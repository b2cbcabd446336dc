"""ONNX operators in vkrun's terms. Tensors keep the order that they have in the model's memory."""

import math
from collections.abc import Callable

import numpy as np

from vkrun.frontends.layers import Layer, LeftOutError, padding_of, per_axis
from vkrun.frontends.onnx.node import Node
from vkrun.ir.plan import Spec
from vkrun.ir.window import AXIS_LETTERS, spatial_rank

BINARY = {
    **{"Add": "add", "Sum": "add", "Sub": "sub", "Mul": "mul", "Div": "div", "Mod": "mod", "Pow": "pow"},
    **{"Max": "maximum", "Min": "minimum", "PRelu": "prelu", "Equal": "equal"},
    **{"Greater": "greater", "GreaterOrEqual": "greater_equal", "Less": "less", "LessOrEqual": "less_equal"},
    **{"And": "logical_and", "Or": "logical_or", "Xor": "logical_xor"},
}
_AUTO_PADDINGS = {"SAME_UPPER": "same", "SAME_LOWER": "same_lower", "VALID": "valid"}


def _binary(node: Node) -> Layer:
    if len(node.inputs) != 2:
        raise LeftOutError(f"it has {len(node.inputs)} inputs, not two")
    if node.attributes.get("fmod"):
        raise LeftOutError("fmod takes the sign of the dividend, and vkrun's mod that of the divisor")
    shapes = [node.spec(0).shape, node.second_shape()]
    a, b = (
        node.data(place, shape)
        if len(shape) == max(map(len, shapes))
        else Spec(shape, node.spec(place).dtype)
        for place, shape in enumerate(shapes)
    )
    return Layer(BINARY[node.kind], {"a": a, "b": b}, weights=node.weights(a=0, b=1))


def _conv(node: Node) -> Layer:
    inputs = {"x": node.data(), "w": node.spec(1)}
    if node.input(2):
        inputs["bias"] = node.spec(2)
    rank = spatial_rank(inputs["x"])
    is_transposed = node.kind == "ConvTranspose"
    attrs = {
        "layout": f"nc{AXIS_LETTERS[rank]}",
        "weight_layout": f"oi{AXIS_LETTERS[rank]}",
        **per_axis("stride", node.integers("strides", rank, 1), 1),
        **per_axis("dilation", node.integers("dilations", rank, 1), 1),
        **(_transposed_padding if is_transposed else _padding)(node, rank),
        **per_axis("groups", [node.number("group", 1)], 1),
    }
    return Layer("conv_transpose" if is_transposed else "conv", inputs, attrs, node.weights(x=0, w=1, bias=2))


def _transposed_padding(node: Node, rank: int) -> dict[str, object]:
    """Where a node states the size of its output, the padding is what the whole output has too much."""
    pads, extra = node.integers("pads", 2 * rank), node.integers("output_padding", rank)
    automatic, stated = node.attributes.get("auto_pad"), node.integers("output_shape")[-rank:]
    sizes, taps = node.spec(0).shape[2:], node.spec(1).shape[2:]
    if len(taps) != rank or len(stated) not in (0, rank):
        raise LeftOutError("its weights or its output_shape do not have the axes of its input")
    strides, dilations = node.integers("strides", rank, 1), node.integers("dilations", rank, 1)
    for axis in range(rank) if stated or automatic in ("SAME_UPPER", "SAME_LOWER") else ():
        whole = (sizes[axis] - 1) * strides[axis] + (taps[axis] - 1) * dilations[axis] + 1 + extra[axis]
        excess = whole - stated[axis] if stated else max(whole - sizes[axis] * strides[axis], 0)
        extra[axis], excess = extra[axis] + max(-excess, 0), max(excess, 0)
        pads[axis] = excess // 2 if automatic == "SAME_UPPER" else excess - excess // 2
        pads[rank + axis] = excess - pads[axis]
    return {**padding_of(pads[:rank], pads[rank:]), **per_axis("output_padding", extra, 0)}


def _product(node: Node) -> Layer:
    """Each row of the data is one pixel of a 1x1 conv."""
    a, b = node.spec(0), node.spec(1)
    if not node.is_constant(1) and node.is_constant(0) and node.kind == "MatMul":
        return _product_from_left(node)
    if not node.is_constant(1) or len(b.shape) not in (1, 2) or not a.shape:
        raise LeftOutError("a product is a conv only if one side is a constant matrix")
    if node.attributes.get("transA"):
        raise LeftOutError("its data is transposed (transA)")
    rows, columns = (*b.shape, 1)[:2]
    by_filter = bool(node.attributes.get("transB"))
    inputs = {
        "x": node.data(0, (math.prod(a.shape[:-1]), 1, 1, a.shape[-1])),
        "w": Spec((rows, 1, 1, columns) if by_filter else (1, 1, rows, columns), b.dtype),
    }
    weights = node.weights(w=1, bias=2)
    if node.input(2):
        filters, bias = rows if by_filter else columns, node.spec(2)
        if bias.size != 1 and bias.shape not in ((filters,), (1, filters)):
            raise LeftOutError("its C differs from row to row, so it is no bias")
        inputs["bias"] = Spec((filters,), bias.dtype)
        if "bias" in weights:
            weights["bias"] = np.resize(weights["bias"], filters)
    factors = {"w": node.number("alpha", 1), "bias": node.number("beta", 1)}
    weights = {name: (array * factors[name]).astype(array.dtype) for name, array in weights.items()}
    return Layer("conv", inputs, {} if by_filter else {"weight_layout": "hwio"}, weights)


def _product_from_left(node: Node) -> Layer:
    """Each column of the data is one pixel."""
    w, x = node.spec(0), node.spec(1)
    if len(w.shape) != 2 or len(x.shape) < 2:
        raise LeftOutError("a product is a conv only if one side is a constant matrix")
    inputs = {
        "x": node.data(1, (math.prod(x.shape[:-2]), x.shape[-2], 1, x.shape[-1])),
        "w": Spec((*w.shape, 1, 1), w.dtype),
    }
    return Layer("conv", inputs, {"layout": "nchw", "weight_layout": "oihw"}, node.weights(w=0))


def _pool(node: Node) -> Layer:
    inputs, weights = {"x": node.data()}, node.weights(x=0)
    attrs = {
        **_pool_window(node),
        **({"rounding": "ceil"} if node.attributes.get("ceil_mode") else {}),
        **({"count_padding": True} if node.attributes.get("count_include_pad") else {}),
    }
    if node.kind == "AveragePool":
        return Layer("avg_pool", inputs, attrs, weights)
    if not any(value.name for value in node.outputs[1:]):
        return Layer("max_pool", inputs, attrs, weights)
    if node.attributes.get("storage_order"):
        raise LeftOutError("its indices are column-major")
    return Layer("max_pool_with_argmax", inputs, {**attrs, "index": "onnx"}, weights)


def _unpool(node: Node) -> Layer:
    x, rank = node.data(), spatial_rank(node.spec(0))
    stated = node.graph.array(node.input(2))
    sizes = (node.graph.spec(node.outputs[0]).shape if stated is None else stated.ravel().tolist())[2:]
    pads = node.integers("pads", 2 * rank)
    taps, strides = node.integers("kernel_shape", rank, 1), node.integers("strides", rank, 1)
    # A stated shape that the last window overhangs came from a pool with ceil_mode.
    overhangs = any(
        (x.shape[2 + axis] - 1) * strides[axis] + taps[axis] > pads[axis] + size + pads[rank + axis]
        for axis, size in enumerate(sizes[:rank])
    )
    attrs = {
        **_pool_window(node),
        **({"rounding": "ceil"} if overhangs else {}),
        "index": "onnx",
        "input_shape": [*x.shape[:2], *sizes],
    }
    weights = node.weights(x=0, indices=1) if node.graph.batch_factor == 1 else {}
    return Layer("max_unpool", {"x": x, "indices": Spec(x.shape, "int32")}, attrs, weights)


def _pool_window(node: Node) -> dict[str, object]:
    rank = spatial_rank(node.spec(0))
    return {
        "layout": f"nc{AXIS_LETTERS[rank]}",
        **per_axis("window", node.integers("kernel_shape")),
        **per_axis("stride", node.integers("strides", rank, 1)),  # 1 in ONNX, but the window in vkrun
        **per_axis("dilation", node.integers("dilations", rank, 1), 1),
        **_padding(node, rank),
    }


def _global_pool(node: Node) -> Layer:
    x = node.data()
    attrs = {"layout": f"nc{AXIS_LETTERS[spatial_rank(x)]}", **per_axis("window", x.shape[2:])}
    return Layer("max_pool" if "Max" in node.kind else "avg_pool", {"x": x}, attrs, node.weights(x=0))


def _reduction(node: Node) -> Layer:
    """PyTorch exports a global pool as a reduction over the spatial axes."""
    given = node.graph.array(node.input(1))
    axes = node.integers("axes") if given is None else given.ravel().tolist()
    rank = len(node.spec(0).shape)
    if not axes or {axis + rank * (axis < 0) for axis in axes} != set(range(2, rank)):
        raise LeftOutError("it is a pool only over all the spatial axes")
    return _global_pool(node)


def _padding(node: Node, rank: int) -> dict[str, object]:
    if word := _AUTO_PADDINGS.get(str(node.attributes.get("auto_pad"))):
        return {"padding": word}
    pads = node.integers("pads", 2 * rank)
    return padding_of(pads[:rank], pads[rank:])


READERS: dict[str, Callable[[Node], Layer]] = {
    **dict.fromkeys(BINARY, _binary),
    **dict.fromkeys(("Conv", "ConvTranspose"), _conv),
    **dict.fromkeys(("Gemm", "MatMul"), _product),
    **dict.fromkeys(("MaxPool", "AveragePool"), _pool),
    **dict.fromkeys(("GlobalMaxPool", "GlobalAveragePool"), _global_pool),
    **dict.fromkeys(("ReduceMax", "ReduceMean"), _reduction),
    "MaxUnpool": _unpool,
}

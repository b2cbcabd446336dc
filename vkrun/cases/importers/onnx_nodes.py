"""ONNX operators in vkrun's terms. Tensors keep ONNX's layout: channels first."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import onnx

from vkrun.cases.importers.layers import Layer, Layers, LeftOutError, per_axis
from vkrun.cases.importers.onnx_graph import Graph
from vkrun.core.errors import ProblemError
from vkrun.core.plan import Spec
from vkrun.core.window import AXIS_LETTERS, spatial_rank

_BINARY = {
    **{"Add": "add", "Sum": "add", "Sub": "sub", "Mul": "mul", "Div": "div", "Mod": "mod", "Pow": "pow"},
    **{"Max": "maximum", "Min": "minimum", "PRelu": "prelu", "Equal": "equal"},
    **{"Greater": "greater", "GreaterOrEqual": "greater_equal", "Less": "less", "LessOrEqual": "less_equal"},
    **{"And": "logical_and", "Or": "logical_or", "Xor": "logical_xor"},
}
_AUTO_PADDINGS = {b"SAME_UPPER": "same", b"SAME_LOWER": "same_lower", b"VALID": "valid"}


@dataclass(frozen=True)
class Node:
    kind: str
    inputs: list[str]  # "" for an optional one that is absent
    outputs: list[str]
    attributes: Mapping[str, Any]
    graph: Graph

    def specs(self, *names: str) -> dict[str, Spec]:
        """Of the first inputs, under vkrun's names for them."""
        if not self.inputs or not self.inputs[0]:
            raise LeftOutError("it has no input")
        return {
            name: self.graph.spec(given) for name, given in zip(names, self.inputs, strict=False) if given
        }


def read_layers(graph: Graph, weights: bool) -> Layers:
    layers = Layers(graph.source)
    for number, node in enumerate(graph.nodes):
        try:
            layer = _layer(node, graph)
            if weights:
                given = zip(layer.inputs, node.input, strict=False)
                values = {name: graph.value(tensor) for name, tensor in given if tensor in graph.constants}
                layer = replace(layer, weights=values)
            layers.add(re.sub(r"[/\s]+", ".", node.name).strip(".") or f"{node.op_type}-{number}", layer)
        except ProblemError as error:
            layers.left_out.append((f"{node.name or f'node {number}'} ({node.op_type})", str(error)))
    return layers


def _layer(node: onnx.NodeProto, graph: Graph) -> Layer:
    if node.domain not in ("", "ai.onnx"):
        raise LeftOutError(f"it is of the domain {node.domain}, not standard ONNX")
    if any(attribute.HasField("g") for attribute in node.attribute):
        raise LeftOutError("subgraphs are not searched for layers")
    if node.op_type not in _READERS:
        raise LeftOutError("not a conv, pool or binary operation that vkrun has")
    attributes = {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}
    return _READERS[node.op_type](Node(node.op_type, list(node.input), list(node.output), attributes, graph))


def _binary(node: Node) -> Layer:
    if len(node.inputs) != 2:
        raise LeftOutError(f"it has {len(node.inputs)} inputs, not two")
    if node.attributes.get("fmod"):
        raise LeftOutError("fmod takes the sign of the dividend, and vkrun's mod that of the divisor")
    if "axis" in node.attributes:
        raise LeftOutError("it broadcasts from an axis, as before opset 7")
    return Layer(_BINARY[node.kind], node.specs("a", "b"))


def _conv(node: Node) -> Layer:
    if node.kind == "ConvInteger" and any(node.inputs[2:]):
        raise LeftOutError("vkrun's integer conv takes no zero points")
    inputs = node.specs("x", "w", "bias")
    axes = AXIS_LETTERS[spatial_rank(inputs["x"])]
    attrs = {
        "layout": f"nc{axes}",
        "weight_layout": f"oi{axes}",
        **per_axis("stride", _integers(node, "strides"), 1),
        **_dilation_and_padding(node),
        **per_axis("groups", [node.attributes.get("group", 1)], 1),
    }
    return Layer("conv", inputs, attrs)


def _pool(node: Node) -> Layer:
    inputs = node.specs("x")
    attrs = {
        "layout": f"nc{AXIS_LETTERS[spatial_rank(inputs['x'])]}",
        **per_axis("window", _integers(node, "kernel_shape")),
        **per_axis("stride", _integers(node, "strides") or [1]),  # 1 in ONNX, but the window in vkrun
        **_dilation_and_padding(node),
        **({"rounding": "ceil"} if node.attributes.get("ceil_mode") else {}),
        **({"count_padding": True} if node.attributes.get("count_include_pad") else {}),
    }
    if node.kind == "AveragePool":
        return Layer("avg_pool", inputs, attrs)
    if not any(node.outputs[1:]):
        return Layer("max_pool", inputs, attrs)
    if node.attributes.get("storage_order"):
        raise LeftOutError("its indices are column-major")
    return Layer("max_pool_with_argmax", inputs, {**attrs, "index": "onnx"})


def _global_pool(node: Node) -> Layer:
    inputs = node.specs("x")
    x = inputs["x"]
    attrs = {"layout": f"nc{AXIS_LETTERS[spatial_rank(x)]}", **per_axis("window", x.shape[2:])}
    return Layer("max_pool" if "Max" in node.kind else "avg_pool", inputs, attrs)


def _reduction(node: Node) -> Layer:
    """PyTorch exports a global pool as a reduction over the spatial axes."""
    axes = _integers(node, "axes")
    if node.inputs[1:] and node.inputs[1] in node.graph.constants:
        axes = node.graph.value(node.inputs[1]).ravel().tolist()
    rank = len(node.specs("x")["x"].shape)
    if not axes or {axis + rank * (axis < 0) for axis in axes} != set(range(2, rank)):
        raise LeftOutError("it is a pool only over all the spatial axes")
    return _global_pool(node)


def _dilation_and_padding(node: Node) -> dict[str, object]:
    dilation = per_axis("dilation", _integers(node, "dilations"), 1)
    automatic = node.attributes.get("auto_pad")
    if isinstance(automatic, bytes) and automatic in _AUTO_PADDINGS:
        return {**dilation, "padding": _AUTO_PADDINGS[automatic]}
    pads = _integers(node, "pads")
    before, after = pads[: len(pads) // 2], pads[len(pads) // 2 :]
    if len(before) != len(after):
        raise LeftOutError(f"pads has an odd number of values: {pads}")
    paddings = before if before == after else [list(pair) for pair in zip(before, after, strict=True)]
    return {**dilation, **per_axis("padding", paddings, 0)}


def _integers(node: Node, name: str) -> list[int]:
    values = node.attributes.get(name, [])
    if not isinstance(values, list) or not all(isinstance(value, int) for value in values):
        raise LeftOutError(f"{name} is not a list of integers")
    return values


_READERS: dict[str, Callable[[Node], Layer]] = {
    **dict.fromkeys(_BINARY, _binary),
    **dict.fromkeys(("Conv", "ConvInteger"), _conv),
    **dict.fromkeys(("MaxPool", "AveragePool"), _pool),
    **dict.fromkeys(("GlobalMaxPool", "GlobalAveragePool"), _global_pool),
    **dict.fromkeys(("ReduceMax", "ReduceMean"), _reduction),
}

"""The layers of an ONNX model."""

import re

import onnx_ir as ir

from vkrun.frontends.layers import Layer, Layers, LeftOutError, Omission, Request
from vkrun.frontends.onnx import quantized as onnx_quantized
from vkrun.frontends.onnx.activations import fuse_activation
from vkrun.frontends.onnx.graph import Graph, has_subgraph
from vkrun.frontends.onnx.inference import OPSET, read_graph
from vkrun.frontends.onnx.layers import BINARY, READERS
from vkrun.frontends.onnx.node import Node
from vkrun.ir.errors import ProblemError
from vkrun.ops.registry import signature_of


def read_model(request: Request) -> Layers:
    graph = read_graph(request)
    layers = Layers(request, "node")
    if any(onnx_quantized.is_quantization(node.op_type) for node in graph.nodes):
        layers.notes[onnx_quantized.NOTE] = None
    if not graph.is_converted and any(node.attributes.get_int("ceil_mode") for node in graph.nodes):
        note = (
            f"ONNX cannot convert the model to opset {OPSET}, so a size after a ceil_mode pool may be too big"
        )
        layers.notes[note] = None
    fused: set[ir.Node] = set()
    for node in graph.nodes:
        if node in fused or _is_no_work(node, graph):
            continue
        try:
            layer, activation = _read_node(node, graph)
            layers.add(re.sub(r"[/\s]+", ".", node.name or "").strip(".") or node.op_type, layer)
            fused |= activation
        except ProblemError as error:
            reason = str(error).partition("; convert it")[0]  # which is advice for the Python API
            layers.left_out.append(Omission(node.name or "", reason, node.op_type))
    return layers


def _is_no_work(node: ir.Node, graph: Graph) -> bool:
    """A runtime computes once what depends on no input, such as a weight that is scaled or transposed."""
    is_layer = node.op_type in READERS and node.op_type not in (*BINARY, "ReduceMean", "ReduceMax", "MatMul")
    return node.op_type == "Identity" or (graph.variable.isdisjoint(node.outputs) and not is_layer)


def _read_node(written: ir.Node, graph: Graph) -> tuple[Layer, set[ir.Node]]:
    """The layer, and the other nodes that it takes in."""
    if written.domain:
        raise LeftOutError(f"it is of the domain {written.domain}, not standard ONNX")
    if has_subgraph(written):
        raise LeftOutError("subgraphs are not searched for layers")
    node = Node.of(written, graph)
    if layer := onnx_quantized.read_quantized(node):
        return layer, set()
    if node.kind not in READERS:
        raise LeftOutError("not a conv, pool or binary operation that vkrun has")
    layer = READERS[node.kind](node)
    if graph.request.fuse and "activation" in signature_of(layer.op).attributes:
        return fuse_activation(layer, node)
    return layer, set()

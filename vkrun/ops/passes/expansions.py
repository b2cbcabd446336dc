"""The one pass that knows the device: a 1x1 conv and the depthwise conv after it become one op.

Elsewhere they stay two, each with its own choice of kernels, its packed weights and its tuning.
"""

from collections import Counter
from contextlib import suppress
from dataclasses import replace

from vkrun.ir.errors import Error
from vkrun.ir.graph import Graph, GraphBuilder, Node
from vkrun.ir.plan import Limits, Spec
from vkrun.ops.conv.expansion import fused
from vkrun.ops.conv.expansion.problem import BIASES, FIRST_NAMES, OP, SECOND_NAMES, Expansion
from vkrun.ops.conv.kernels.direct import is_depthwise
from vkrun.ops.conv.problem import Conv
from vkrun.ops.operation import Operation
from vkrun.ops.registry import make_problem


def with_expansions(graph: Graph, limits: Limits) -> Graph:
    """Its inputs, constants and outputs stay as they are."""
    readers = Counter([*graph.outputs, *(name for node in graph.nodes for name in node.inputs.values())])
    makers = {name: node for node in graph.nodes for name in node.outputs.values() if readers[name] == 1}
    builder = GraphBuilder(dict(graph.tensors), [], dict(graph.constants))
    for node in graph.nodes:
        before = makers.get(node.inputs.get("x", ""))
        if before and (problem := _joined(before, node)) and fused.gains(problem, limits):
            names = {FIRST_NAMES[own]: name for own, name in before.inputs.items()}
            names |= {SECOND_NAMES[own]: name for own, name in node.inputs.items() if own != "x"}
            inputs = {own: builder.view(name, problem.inputs[own].shape) for own, name in names.items()}
            builder.nodes.remove(before)
            builder.nodes.append(
                Node(f"{before.name}, {node.name}", Operation(problem), inputs, node.outputs)
            )
        else:
            builder.nodes.append(node)
    return builder.graph(graph.outputs)


def _joined(before: Node, after: Node) -> Expansion | None:
    first, second = (
        each.work.problem if isinstance(each.work, Operation) else None for each in (before, after)
    )
    if type(first) is not Conv or type(second) is not Conv or not is_depthwise(second):
        return None
    x, axes = first.inputs["x"], second.window.axes
    inputs = {
        "x": x,
        "w1": Spec((first.filters, first.window.channels), x.dtype),
        "w2": Spec((second.filters, *(axis.taps for axis in axes)), x.dtype),
    }
    for name, conv in zip(BIASES, (first, second), strict=True):
        if "bias" in conv.inputs:
            inputs[name] = conv.inputs["bias"]
    attrs = {
        "stride": [axis.stride for axis in axes],
        "padding": [[axis.before, axis.after] for axis in axes],
    }
    with suppress(Error):
        plain = make_problem(OP, inputs, attrs)
        assert isinstance(plain, Expansion)
        if (one := _standing_for(first, plain.first)) and (other := _standing_for(second, plain.second)):
            return replace(plain, first=one, second=other)
    return None


def _standing_for(conv: Conv, plain: Conv) -> Conv | None:
    """The plain one with the conv's activation, if they differ in nothing else that counts."""
    own = replace(plain, activation=conv.activation)
    if not conv.weight_layout.startswith("o") or conv.inputs.keys() != own.inputs.keys():
        return None
    return own if replace(conv, inputs=own.inputs, weight_layout=own.weight_layout) == own else None

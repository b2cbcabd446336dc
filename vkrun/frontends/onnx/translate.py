"""From an ONNX graph to Values, for inputs of known shapes.

Whatever depends only on constants and on shapes is computed here, by ONNX's reference implementation. All
else must become vkrun's ops: nothing falls back to the host.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from fractions import Fraction
from pathlib import Path

import numpy as np
import onnx
import onnx_ir as ir

from vkrun.frontends.layers import Request
from vkrun.frontends.onnx.graph import Graph, has_subgraph, static_shape
from vkrun.frontends.onnx.operators import pointwise, products, shaping, statistics
from vkrun.frontends.onnx.operators.site import Attributes, Site
from vkrun.host.text import one_line
from vkrun.ir.errors import ProblemError, UnsupportedError
from vkrun.ir.plan import Array, Spec
from vkrun.ops.passes.rewrite import name_new
from vkrun.ops.passes.values import Value, constant

CONVERTERS = pointwise.CONVERTERS | products.CONVERTERS | shaping.CONVERTERS | statistics.CONVERTERS
_ALWAYS_CONVERTED = ("Identity", "Reshape", "Unsqueeze", "Squeeze", "Transpose")  # they fold by themselves
_RANDOM = ("Random", "Bernoulli", "Multinomial", "Dropout")
_MOST_NAMES = 3


class Unknown(Enum):
    """What a tensor is after a node that was refused, or while the inputs' sizes are open."""

    FIXED = auto()
    VARYING = auto()


Known = Value | Unknown


@dataclass(frozen=True)
class _Facts(Graph):
    known: dict[ir.Value, Known] = field(default_factory=dict)

    def of(self, value: ir.Value) -> Known:
        if value not in self.known:
            if (array := Graph.array(self, value)) is None:
                raise ValueError(f"nothing gives the tensor {value.name!r} before it is used")
            self.known[value] = constant(array)
        return self.known[value]

    def spec(self, value: ir.Value) -> Spec:
        known = self.of(value)
        assert isinstance(known, Value)
        return known.spec


def translate(model: ir.Model, source: Path, inputs: Mapping[ir.Value, Known]) -> list[Known]:
    """The outputs. Raises UnsupportedError, with every node that vkrun lacks."""
    opset = model.opset_imports.get("", 0)
    facts = _Facts(Request(source), [], opset, True, [], Fraction(1), set(), dict(inputs))
    refused: dict[str, list[str]] = {}

    def run(graph: ir.Graph) -> list[Known]:
        needed = _needed(graph)
        for node in filter(needed.__contains__, graph):
            operands = [None if value is None else facts.of(value) for value in node.inputs]
            results: Sequence[Known]
            try:
                results = (
                    run(branch) if (branch := _taken(node, operands)) else _results(node, operands, facts)
                )
            except ProblemError as error:
                kind = f"{node.domain}.{node.op_type}" if node.domain else node.op_type
                refused.setdefault(f"{kind}: {error}".partition("; convert it")[0], []).append(
                    node.name or ""
                )
                results = list(map(_as_stated, node.outputs))
            for value, result in zip(node.outputs, results, strict=False):
                facts.known[value] = result
                if isinstance(result, Value):
                    name_new(result, (node.name or node.op_type,))
        return list(map(facts.of, graph.outputs))

    outputs = run(model.graph)
    if refused:
        lines = [one_line(f"{reason} ({_some(names)})") for reason, names in refused.items()]
        raise UnsupportedError("\n  ".join([f"{source} has nodes that vkrun cannot run:", *lines]))
    return outputs


def _needed(graph: ir.Graph) -> set[ir.Node]:
    """The nodes on which an output depends. A subgraph may read any tensor."""
    nodes: set[ir.Node] = set()
    for node in reversed(graph):
        uses = (use.node for value in node.outputs for use in value.uses())
        if any(each.is_graph_output() for each in node.outputs) or any(
            n in nodes or n.graph is not graph for n in uses
        ):
            nodes.add(node)
    return nodes


def _taken(node: ir.Node, operands: Sequence[Known | None]) -> ir.Graph | None:
    """The branch of an If whose condition is fixed."""
    if node.op_type == "If" and isinstance(condition := operands[0], Value) and condition.array is not None:
        return node.attributes["then_branch" if condition.array.any() else "else_branch"].as_graph()
    return None


def _results(node: ir.Node, operands: Sequence[Known | None], facts: _Facts) -> Sequence[Known]:
    kind, given = node.op_type, [each for each in operands if each]
    if node.domain:
        raise ProblemError("it is not standard ONNX")
    if kind == "If" and operands[0] is Unknown.FIXED:
        return [Unknown.VARYING] * len(node.outputs)
    varies = any(
        each is Unknown.VARYING or (isinstance(each, Value) and each.array is None) for each in given
    )
    varies = (varies and kind not in ("Shape", "Size")) or has_subgraph(node) or kind.startswith(_RANDOM)
    if varies and kind not in CONVERTERS:
        raise ProblemError("vkrun has no such operation")
    values = [each for each in operands if not isinstance(each, Unknown)]
    if len(values) < len(operands):
        return [Unknown.VARYING if varies else Unknown.FIXED] * len(node.outputs)
    return (
        _converted(node, values, facts)
        if varies or kind in _ALWAYS_CONVERTED
        else _folded(node, values, facts)
    )


def _converted(node: ir.Node, operands: Sequence[Value | None], facts: _Facts) -> Sequence[Value]:
    attributes = Attributes(node)
    site = Site(node.op_type, list(node.inputs), list(node.outputs), attributes, facts, operands)
    results = CONVERTERS[node.op_type](site)
    results = [results] if isinstance(results, Value) else results
    schema = onnx.defs.get_schema(node.op_type, facts.written_opset) if attributes.unread else None
    for name, value in attributes.unread.items():
        default = schema.attributes[name].default_value if schema and name in schema.attributes else None
        if not (default and default.name and ir.serde.deserialize_attribute(default).value == value):
            raise ProblemError(f"vkrun lacks {name}={value!r}")
    for place, operand in enumerate(operands):
        if operand and place not in site.read:
            raise ProblemError(f"vkrun lacks its input {place + 1}")
    for place, output in enumerate(node.outputs[len(results) :], len(results)):
        if output.uses() or output.is_graph_output():
            raise ProblemError(f"vkrun lacks its output {place + 1}")
    return results


def _folded(node: ir.Node, operands: Sequence[Value | None], facts: _Facts) -> list[Value]:
    if node.op_type == "Constant" and "value" in node.attributes:
        return [constant(node.attributes["value"].as_tensor().numpy())]
    from onnx.reference import ReferenceEvaluator  # slow to import

    def values_of(operand: Value) -> Array:  # only the shape of one that varies is read
        return (
            np.broadcast_to(np.zeros((), operand.dtype), operand.shape)
            if operand.array is None
            else operand.array
        )

    feeds = {
        str(value.name): values_of(each)
        for value, each in zip(node.inputs, operands, strict=True)
        if value and each
    }
    try:
        results = ReferenceEvaluator(ir.serde.serialize_node(node), {"": facts.written_opset}).run(
            None, feeds
        )
    except Exception as error:  # each operator has errors of its own
        raise ProblemError(f"ONNX cannot compute it from its constants: {error.__cause__ or error}") from None
    if not all(isinstance(each, np.ndarray | np.generic) for each in results):
        raise ProblemError("it gives something other than a tensor")
    return [constant(np.asarray(each)) for each in results]


def _as_stated(value: ir.Value) -> Known:
    """The result of a refused node. With its shape from the file, the nodes after it can be judged too."""
    shape = static_shape(value)
    if shape is None or not isinstance(value.type, ir.TensorType):
        return Unknown.VARYING
    return Value("input", Spec(shape, value.type.dtype.numpy().name))


def _some(names: Sequence[str]) -> str:
    rest = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + (f" and {rest:,} more" if rest > 0 else "")

"""The activation that follows a conv, written as one node or as a formula of several."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import onnx_ir as ir

from vkrun.frontends.layers import Layer
from vkrun.frontends.onnx.graph import Graph
from vkrun.frontends.onnx.node import Node
from vkrun.ir.plan import Spec

# As _Formula spells them: the operands of a sum or a product are sorted, and numbers have six digits.
_FORMULAS = {
    "Relu(x)": "relu",
    "Clip(x, 0, inf)": "relu",
    "Clip(x, 0, 6)": "relu6",
    "Elu(x, 1)": "elu",
    "Sigmoid(x)": "sigmoid",
    "Tanh(x)": "tanh",
    "Gelu(x, none)": "gelu",
    "Mul(0.5, Add(1, Erf(Div(x, 1.41421))), x)": "gelu",
    "Mul(0.5, Add(1, Erf(Div(x, 1.41406))), x)": "gelu",  # in float16
    "Mul(0.5, Add(1, Erf(Mul(0.707107, x))), x)": "gelu",
    "Swish(x, 1)": "silu",
    "Mul(Sigmoid(x), x)": "silu",
    "HardSigmoid(x, 0.166667, 0.5)": "hardsigmoid",
    "Div(Clip(Add(3, x), 0, 6), 6)": "hardsigmoid",
    "HardSwish(x)": "hardswish",
    "Mul(HardSigmoid(x, 0.166667, 0.5), x)": "hardswish",
    "Mul(Div(Clip(Add(3, x), 0, 6), 6), x)": "hardswish",
    "Div(Mul(Clip(Add(3, x), 0, 6), x), 6)": "hardswish",
}
_MOST_STEPS = 5
_ATTRIBUTES: dict[str, dict[str, float | str]] = {  # with their defaults
    "Elu": {"alpha": 1.0},
    "Gelu": {"approximate": "none"},
    "Swish": {"alpha": 1.0},
    "HardSigmoid": {"alpha": 0.2, "beta": 0.5},
    "LeakyRelu": {"alpha": 0.01},
}
_WITH_PARAMETERS = {
    "HardSigmoid": ("hardsigmoid", "slope", "offset"),
    "LeakyRelu": ("leaky_relu", "slope"),
    "Clip": ("clip", "min", "max"),
}


def fuse_activation(layer: Layer, node: Node) -> tuple[Layer, set[ir.Node]]:
    """The layer with the activation that alone uses the node's result, and that activation's nodes."""
    source = node.outputs[0]
    for last in _followers(source):
        formula = _Formula(source, node.graph)
        if (name := _FORMULAS.get(formula.spell(last.outputs[0]))) and formula.is_closed(last):
            return _with_activation(layer, name), formula.nodes
    users = source.consumers()
    if len(users) == 1 and users[0].inputs[0] is source and not source.is_graph_output():
        user = Node.of(users[0], node.graph)
        if user.kind == "PRelu" and (fused := _with_prelu(layer, user, _channel_axis(layer, node))):
            return fused, set(users)
        if user.kind in _WITH_PARAMETERS and _is_fixed(values := _parameters(user)):
            name, *keys = _WITH_PARAMETERS[user.kind]
            # The shortest decimal that gives the same float32, as the model's author wrote it.
            given = {key: float(str(np.float32(value))) for key, value in zip(keys, values, strict=True)}
            finite = {key: value for key, value in given.items() if math.isfinite(value)}
            if given.get("min", 0) <= given.get("max", 0):
                return _with_activation(layer, {"name": name, **finite}), set(users)
    return layer, set()


def _followers(value: ir.Value) -> Iterator[ir.Node]:
    """The nodes at which a formula of this value may end."""
    nodes = list(value.consumers())
    for _ in range(_MOST_STEPS):
        nodes = [node for node in nodes if node.outputs]
        yield from nodes
        nodes = list(dict.fromkeys(user for node in nodes for user in node.outputs[0].consumers()))


@dataclass
class _Formula:
    source: ir.Value
    graph: Graph
    nodes: set[ir.Node] = field(default_factory=set)

    def spell(self, value: ir.Value | None) -> str:
        """The value in terms of the source, x. A question mark stands for anything else."""
        if value is self.source:
            return "x"
        if (number := self.graph.scalar(value)) is not None:
            return f"{number:.6g}"
        if not value or not (producer := value.producer()) or len(self.nodes) >= _MOST_STEPS:
            return "?"
        node = Node.of(producer, self.graph)
        return f"{node.kind}({', '.join(self._operands(producer, node))})"

    def _operands(self, producer: ir.Node, node: Node) -> list[str]:
        self.nodes.add(producer)
        operands = []
        for value in node.inputs[:1] if node.kind == "Clip" else node.inputs:
            inner = value.producer() if value and value is not self.source else None
            if inner and inner not in self.nodes and node.kind == inner.op_type == "Mul":
                is_short = len(self.nodes) < _MOST_STEPS
                operands += self._operands(inner, Node.of(inner, self.graph)) if is_short else ["?"]
            else:
                operands.append(self.spell(value))
        operands += [
            f"{value:.6g}" if isinstance(value, float) else str(value) for value in _parameters(node)
        ]
        return sorted(operands) if node.kind in ("Add", "Mul") else operands

    def is_closed(self, last: ir.Node) -> bool:
        """Nothing else needs the source or a step on the way."""
        inner = [self.source, *(node.outputs[0] for node in self.nodes - {last})]
        return all(
            self.nodes.issuperset(value.consumers()) and not value.is_graph_output() for value in inner
        )


def _parameters(node: Node) -> list[float | str | None]:
    """None stands for a bound that is no constant."""
    if node.kind != "Clip":
        return [node.attributes.get(name, value) for name, value in _ATTRIBUTES.get(node.kind, {}).items()]
    return [
        node.graph.scalar(bound) if (bound := node.input(place)) else node.attributes.get(name, default)
        for place, name, default in ((1, "min", -math.inf), (2, "max", math.inf))
    ]


def _is_fixed(parameters: list[float | str | None]) -> bool:
    return all(isinstance(value, float) and not math.isnan(value) for value in parameters)


def _with_activation(layer: Layer, activation: object) -> Layer:
    return replace(layer, attrs={**layer.attrs, "activation": activation})


def _channel_axis(layer: Layer, node: Node) -> int:
    """Of the node's result."""
    if node.kind in ("Gemm", "MatMul"):
        return -2 if "layout" in layer.attrs else -1
    return 1


def _with_prelu(layer: Layer, prelu: Node, channel_axis: int) -> Layer | None:
    """A conv takes one slope, or one for each channel."""
    shape, rank = prelu.second_shape(), len(prelu.spec(0).shape)
    varying = [axis for axis, size in enumerate(shape, start=rank - len(shape)) if size != 1]
    if not rank or varying not in ([], [channel_axis % rank]):
        return None
    alpha = Spec((math.prod(shape),), prelu.spec(1).dtype)
    weights = {**layer.weights, **prelu.weights(alpha=1)}
    return replace(_with_activation(layer, "prelu"), inputs={**layer.inputs, "alpha": alpha}, weights=weights)

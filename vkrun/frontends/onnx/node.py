"""One node of an ONNX graph: its operands and attributes, checked as they are read."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import onnx_ir as ir

from vkrun.frontends.layers import LeftOutError
from vkrun.frontends.onnx.graph import BROADCAST_OPSET, Graph
from vkrun.ir.plan import Array, Spec


@dataclass(frozen=True)
class Node:
    kind: str
    inputs: list[ir.Value | None]  # None for an optional one that is absent
    outputs: list[ir.Value]
    attributes: Mapping[str, Any]
    graph: Graph

    @classmethod
    def of(cls, node: ir.Node, graph: Graph) -> "Node":
        attributes = {name: attribute.value for name, attribute in node.attributes.items()}
        kind = f"{node.domain}.{node.op_type}" if node.domain else node.op_type
        return cls(kind, list(node.inputs), list(node.outputs), attributes, graph)

    def input(self, place: int) -> ir.Value | None:
        return self.inputs[place] if place < len(self.inputs) else None

    def spec(self, place: int) -> Spec:
        if (value := self.input(place)) is None:
            raise LeftOutError("it lacks an input")
        return self.graph.spec(value)

    def is_constant(self, place: int) -> bool:
        return self.input(place) not in self.graph.variable

    def data(self, place: int = 0, shape: tuple[int, ...] | None = None) -> Spec:
        """An input, maybe reshaped, with its first axis grown to the batch size that was asked for."""
        spec = self.spec(place)
        shape = spec.shape if shape is None else shape
        if shape and not self.is_constant(place) and (size := shape[0] * self.graph.batch_factor) % 1 == 0:
            shape = (int(size), *shape[1:])
        return Spec(shape, spec.dtype)

    def weights(self, **places: int) -> dict[str, Array]:
        """The values of those inputs that are constants, if they were asked for."""
        wanted = places if self.graph.request.weights else {}
        arrays = {name: self.graph.array(self.input(place)) for name, place in wanted.items()}
        return {name: array for name, array in arrays.items() if array is not None}

    def integers(self, name: str, count: int | None = None, default: int = 0) -> list[int]:
        values = self.attributes.get(name) or [default] * (count or 0)
        if not isinstance(values, list | tuple) or not all(isinstance(value, int) for value in values):
            raise LeftOutError(f"{name} is not a list of integers")
        if count is not None and len(values) != count:
            raise LeftOutError(f"{name} has {len(values)} values, not {count}")
        return list(values)

    def number(self, name: str, default: float) -> float:
        if not isinstance(value := self.attributes.get(name, default), int | float):
            raise LeftOutError(f"{name} is not a number")
        return value

    def second_shape(self) -> tuple[int, ...]:
        """As NumPy needs it. In old opsets an operand starts at an axis, and a slope at axis 1."""
        shape, rank = self.spec(1).shape, len(self.spec(0).shape)
        is_slope = self.kind == "PRelu" and len(shape) == 1
        if self.graph.written_opset >= BROADCAST_OPSET or not (is_slope or "axis" in self.attributes):
            return shape
        axis = int(self.number("axis", 1))
        return (*shape, *[1] * (rank - axis - rank * (axis < 0) - len(shape)))

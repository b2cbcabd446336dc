"""A Graph is what every front end builds: named tensors, and the nodes between them. It knows no device."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol, Self, runtime_checkable

from vkrun.ir.plan import Array, Limits, Plan, Spec


class Work(Protocol):
    """What a node does: a built-in operation, or a user's shader. Its tensors have names of its own."""

    @property
    def inputs(self) -> Mapping[str, Spec]: ...

    @property
    def outputs(self) -> Mapping[str, Spec]: ...

    @property
    def weights(self) -> str | None:
        """The input on which its Plan's preparation depends."""

    def lower(self, limits: Limits, specialize: bool) -> Plan: ...


@runtime_checkable
class Copying(Protocol):
    @property
    def parts(self) -> Mapping[str, tuple[str, int]]:
        """If the work only copies whole blocks: the tensor that holds each, and its offset in bytes."""


@dataclass(frozen=True)
class Node:
    name: str
    work: Work | None  # None: a view, whose y is the bytes of its x in another shape
    inputs: Mapping[str, str]  # for each of the work's names, the Graph's
    outputs: Mapping[str, str]


@dataclass(frozen=True)
class Graph:
    """Each tensor is written once, by a node that stands before all that read it."""

    tensors: Mapping[str, Spec]
    nodes: tuple[Node, ...]
    outputs: tuple[str, ...]
    # The inputs that are the same in every run. None stands for values that the caller holds.
    constants: Mapping[str, Array | None] = field(default_factory=dict)

    @classmethod
    def of(cls, work: Work) -> Self:
        """One node, whose tensors keep their names."""
        node = Node("", work, {name: name for name in work.inputs}, {name: name for name in work.outputs})
        constants = {work.weights: None} if work.weights else {}
        return cls({**work.inputs, **work.outputs}, (node,), tuple(work.outputs), constants)

    @cached_property
    def storage(self) -> dict[str, str]:
        """For each tensor, the one that has its bytes. That is the name of its slot in the Plan."""
        owners = {name: name for name in self.tensors}
        for node in self.nodes:
            if node.work is None:
                owners[node.outputs["y"]] = owners[node.inputs["x"]]
        return owners


@dataclass
class GraphBuilder:
    """Each method gives the names of the tensors that it adds."""

    tensors: dict[str, Spec] = field(default_factory=dict)
    nodes: list[Node] = field(default_factory=list)
    constants: dict[str, Array | None] = field(default_factory=dict)

    def tensor(self, name: str, spec: Spec) -> str:
        while name in self.tensors:
            name += f"#{len(self.tensors)}"
        self.tensors[name] = spec
        return name

    def constant(self, name: str, spec: Spec, values: Array | None) -> str:
        name = self.tensor(name, spec)
        self.constants[name] = values
        return name

    def view(self, source: str, shape: tuple[int, ...]) -> str:
        if self.tensors[source].shape == shape:
            return source
        name = self.tensor(source, Spec(shape, self.tensors[source].dtype))
        self.nodes.append(Node(name, None, {"x": source}, {"y": name}))
        return name

    def node(self, name: str, work: Work, inputs: Mapping[str, str]) -> list[str]:
        """An input may be in another shape than the work takes."""
        inputs = {own: self.view(tensor, work.inputs[own].shape) for own, tensor in inputs.items()}
        outputs = {own: self.tensor(f"{name}.{own}", spec) for own, spec in work.outputs.items()}
        self.nodes.append(Node(name, work, inputs, outputs))
        return list(outputs.values())

    def graph(self, outputs: Sequence[str]) -> Graph:
        return Graph(self.tensors, tuple(self.nodes), tuple(outputs), self.constants)

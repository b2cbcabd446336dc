"""A slice or a concat costs no copy if each of its parts can simply lie inside the whole."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from vkrun.ir.graph import Copying, Graph
from vkrun.ir.plan import ALIGNMENT, Binding, Dispatch


class Part(NamedTuple):
    whole: str  # the slot that it lies in
    offset: int
    size: int

    def overlaps(self, other: "Part") -> bool:
        ends = self.offset + self.size, other.offset + other.size
        return self.whole == other.whole and max(self.offset, other.offset) < min(ends)


def nest(graph: Graph) -> tuple[Graph, dict[str, Part]]:
    """The Graph less the nodes that need not copy, and the tensors that lie inside others for that."""
    storage, nodes = graph.storage, []
    made = {name for node in graph.nodes if node.work for name in node.outputs.values()}
    movable = made - {storage[name] for name in graph.outputs}
    inside: dict[str, tuple[str, int]] = {}
    for node in graph.nodes:
        names = {own: storage[name] for own, name in {**node.inputs, **node.outputs}.items()}
        own: Mapping[str, tuple[str, int]] = node.work.parts if isinstance(node.work, Copying) else {}
        parts = {names[part]: (names[whole], offset) for part, (whole, offset) in own.items()}
        is_aligned = not any(offset % ALIGNMENT for _, offset in parts.values())
        if own and len(parts) == len(own) and parts.keys() <= movable and is_aligned:
            inside |= parts
            movable -= parts.keys()
        else:
            nodes.append(node)

    def outermost(name: str) -> tuple[str, int]:
        offset = 0
        while name in inside:
            name, offset = inside[name][0], offset + inside[name][1]
        return name, offset

    found = {name: Part(*outermost(name), graph.tensors[name].nbytes) for name in inside}
    return replace(graph, nodes=tuple(nodes)), found


def reaching_wholes(step: Dispatch, parts: Mapping[str, Part]) -> Dispatch:
    """The same dispatch, with each part given as an offset into its whole."""

    def moved(
        block: bytes, addresses: tuple[tuple[int, str], ...]
    ) -> tuple[bytes, tuple[tuple[int, str], ...]]:
        for at, name in addresses:
            if name in parts:
                offset = int.from_bytes(block[at : at + 8], "little") + parts[name].offset
                block = block[:at] + offset.to_bytes(8, "little") + block[at + 8 :]
        return block, tuple((at, parts[name].whole if name in parts else name) for at, name in addresses)

    def bound(binding: Binding) -> Binding:
        if isinstance(binding.source, bytes):
            source, addresses = moved(binding.source, binding.addresses)
            return replace(binding, source=source, addresses=addresses)
        if (part := parts.get(binding.source)) is None:
            return binding
        return replace(
            binding, source=part.whole, offset=part.offset + binding.offset, size=binding.range(part.size)
        )

    push, addresses = moved(step.push, step.addresses)
    return replace(step, push=push, addresses=addresses, bindings=tuple(map(bound, step.bindings)))

"""The one way from a Graph to a Plan."""

from dataclasses import replace

from vkrun.compiler.link import link
from vkrun.compiler.order import abreast, is_better
from vkrun.compiler.parts import nest
from vkrun.compiler.prefetch import with_prefetches
from vkrun.ir.errors import UnsupportedError
from vkrun.ir.graph import Graph, Node
from vkrun.ir.plan import Limits, Plan


def compile_graph(graph: Graph, limits: Limits, specialize: bool = False) -> Plan:
    """Raises UnsupportedError if a node has no Plan that fits the device.

    Without `specialize`, the pipelines serve many shapes; the results are the same, bit for bit.
    """
    graph = pruned(graph)
    nested, parts = nest(graph)
    pieces = [(node, _lowered(node, limits, specialize)) for node in nested.nodes if node.work]
    plan = link(nested, pieces, parts, limits)
    if (reordered := abreast(graph, pieces)) != pieces:
        other = link(nested, reordered, parts, limits)
        plan = other if is_better(other, plan) else plan
    return with_prefetches(plan, graph.constants, limits) if len(pieces) > 1 else plan


def _lowered(node: Node, limits: Limits, specialize: bool) -> Plan:
    assert node.work
    try:
        return node.work.lower(limits, specialize)
    except UnsupportedError as error:
        raise type(error)(f"at {node.name}: {error}") if node.name else error from None


def pruned(graph: Graph) -> Graph:
    """Less the nodes and the constants on which no output depends."""
    needed, nodes = set(graph.outputs), []
    for node in reversed(graph.nodes):
        if not needed.isdisjoint(node.outputs.values()):
            needed.update(node.inputs.values())
            nodes.append(node)
    constants = {name: values for name, values in graph.constants.items() if name in needed}
    return replace(graph, nodes=tuple(reversed(nodes)), constants=constants)

"""The one way from a Graph to a Plan."""

from dataclasses import replace

from vkrun.compiler.link import link
from vkrun.compiler.parts import nest
from vkrun.ir.graph import Graph
from vkrun.ir.plan import Limits, Plan


def compile_graph(graph: Graph, limits: Limits, specialize: bool = False) -> Plan:
    """Raises UnsupportedError if a node has no Plan that fits the device.

    Without `specialize`, the pipelines serve many shapes; the results are the same, bit for bit.
    """
    graph, parts = nest(pruned(graph))
    pieces = [(node, node.work.lower(limits, specialize)) for node in graph.nodes if node.work]
    return link(graph, pieces, parts, limits)


def pruned(graph: Graph) -> Graph:
    """Less the nodes and the constants on which no output depends."""
    needed, nodes = set(graph.outputs), []
    for node in reversed(graph.nodes):
        if not needed.isdisjoint(node.outputs.values()):
            needed.update(node.inputs.values())
            nodes.append(node)
    constants = {name: values for name, values in graph.constants.items() if name in needed}
    return replace(graph, nodes=tuple(reversed(nodes)), constants=constants)

"""An order of a Graph's nodes in which its branches advance together, and so share their barriers."""

from vkrun.ir.graph import Graph, Node
from vkrun.ir.plan import Plan

_MORE_MEMORY = 1.25  # that fewer barriers may cost


def abreast(graph: Graph, pieces: list[tuple[Node, Plan]]) -> list[tuple[Node, Plan]]:
    """The longer the chain of work after a node, the earlier it goes. So each runs just before its use."""
    remaining = dict.fromkeys(graph.tensors, 0)
    for node in reversed(graph.nodes):
        after = max(remaining[name] for name in node.outputs.values()) + bool(node.work)
        remaining |= {name: max(remaining[name], after) for name in node.inputs.values()}
    return sorted(pieces, key=lambda piece: -max(remaining[name] for name in piece[0].outputs.values()))


def is_better(plan: Plan, usual: Plan) -> bool:
    barriers = [sum(step.barrier for step in each.steps) for each in (plan, usual)]
    return barriers[0] < barriers[1] and sum(plan.arenas) <= _MORE_MEMORY * sum(usual.arenas)

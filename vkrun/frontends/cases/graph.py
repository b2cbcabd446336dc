"""A case to a Plan."""

from vkrun.compiler.compile import compile_graph
from vkrun.compiler.tuned import Winner
from vkrun.frontends.cases.case import Case
from vkrun.frontends.cases.network import network_graph
from vkrun.frontends.cases.running import plan_shader
from vkrun.ir.errors import ProblemError
from vkrun.ir.graph import Graph
from vkrun.ir.plan import Limits, Plan
from vkrun.ops.operation import Operation


def plan_case(
    case: Case, limits: Limits, kernel: str = "auto", specialize: bool = False, winner: Winner | None = None
) -> Plan:
    """`winner` is a schedule to take, or for a shader the values of its `tune`."""
    if case.shader is not None:
        return plan_shader(case, limits, winner.schedule if winner else None)
    if case.network is not None:
        return compile_graph(network_graph(case, limits), limits, specialize)
    if case.problem is None:
        raise ProblemError(case.refusal or "the case has no op")
    return compile_graph(Graph.of(Operation(case.problem, kernel, winner)), limits, specialize)

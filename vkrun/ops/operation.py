"""A built-in op as the work of a node."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from vkrun.compiler import tuned
from vkrun.ir.device_info import DeviceInfo
from vkrun.ir.graph import Graph
from vkrun.ir.plan import Limits, Plan, Spec
from vkrun.ir.problem import Problem
from vkrun.ops.plans import make_plan
from vkrun.ops.registry import family_of, signature_of


@dataclass(frozen=True)
class Operation:
    problem: Problem
    kernel: str = "auto"
    winner: tuned.Winner | None = None  # of a search, in place of what the rules choose

    @property
    def inputs(self) -> Mapping[str, Spec]:
        return self.problem.inputs

    @property
    def outputs(self) -> Mapping[str, Spec]:
        return self.problem.outputs

    @property
    def weights(self) -> str | None:
        return signature_of(self.problem.op).weights

    @property
    def parts(self) -> Mapping[str, tuple[str, int]]:
        return family_of(self.problem.op).parts(self.problem)

    def lower(self, limits: Limits, specialize: bool) -> Plan:
        if self.winner:
            return make_plan(self.problem, limits, self.winner.kernel, specialize, self.winner.schedule)
        return make_plan(self.problem, limits, self.kernel, specialize)

    def as_tuned(self, device: DeviceInfo, limits: Limits) -> Self:
        """With the winner that `vkrun tune` stored for the device, if there is one."""
        subject = tuned.subject_of(self.problem, self.kernel)
        winner = tuned.find(device, subject, lambda each: replace(self, winner=each).lower(limits, False))
        return replace(self, winner=winner)


def as_tuned(graph: Graph, device: DeviceInfo, limits: Limits) -> Graph:
    nodes = (
        replace(node, work=node.work.as_tuned(device, limits)) if isinstance(node.work, Operation) else node
        for node in graph.nodes
    )
    return replace(graph, nodes=tuple(nodes))

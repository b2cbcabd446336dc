"""Work starts on generic pipelines. If it keeps coming back, its own are compiled in the background."""

from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

from vkrun.compiler.compile import compile_graph
from vkrun.ir.graph import Graph
from vkrun.ir.plan import Plan

if TYPE_CHECKING:
    from vkrun.backends.vulkan.device import Gpu

SPECIALIZE_AFTER = 16  # calls


class Specializer:
    def __init__(self, gpu: "Gpu", graph: Graph) -> None:
        self._gpu, self._graph = gpu, graph
        self._calls = 0
        self._coming: tuple[Plan, SimpleQueue[Any]] | None = None

    def count_call(self) -> Plan | None:
        """Gives the specialized Plan, once, when its pipelines are ready."""
        self._calls += 1
        if self._calls == SPECIALIZE_AFTER:
            plan = compile_graph(self._graph, self._gpu.limits, specialize=True)
            self._coming = plan, self._gpu.pipelines.start(plan.steps)
        elif self._coming and not self._coming[1].empty():
            (plan, pipelines), self._coming = self._coming, None
            if isinstance(pipelines.get(), list):  # else the generic ones serve on
                return plan
        return None

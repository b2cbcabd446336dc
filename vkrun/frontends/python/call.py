"""One op on inputs of known shapes, ready to be queued again and again."""

import hashlib
from typing import TYPE_CHECKING

from vkrun.compiler.compile import compile_graph
from vkrun.frontends.python.specializer import Specializer
from vkrun.ir.graph import Graph
from vkrun.ir.plan import Plan, Role
from vkrun.ops.operation import Operation
from vkrun.ops.registry import signature_of

if TYPE_CHECKING:
    from vkrun.backends.vulkan.device import Gpu
    from vkrun.backends.vulkan.memory import Buffer

_KEPT_PREPARATIONS = 4  # for one tensor of weights

Preparations = dict[bytes, dict[str, "Buffer"]]


class Call:
    def __init__(self, gpu: "Gpu", operation: Operation) -> None:
        problem = operation.problem
        signature = signature_of(problem.op)
        names = signature.all_inputs
        self.places = [(name, names.index(name)) for name in problem.inputs]
        self.weights_place = names.index(signature.weights) if signature.weights else None
        self.results = [(name, spec, repr(spec)) for name, spec in problem.outputs.items()]
        self.specialized = False
        self._gpu = gpu
        graph = Graph.of(operation.as_tuned(gpu.info, gpu.limits))
        self._specializer = Specializer(gpu, graph)
        self._use(compile_graph(graph, gpu.limits))

    def queue(self, buffers: dict[str, "Buffer"], preparations: Preparations) -> None:
        """Adds the other slots to the inputs in `buffers`. `preparations` belongs to the weights."""
        if not self.specialized and (plan := self._specializer.count_call()):
            self._use(plan)
            self.specialized = True
        allocate = self._gpu.allocate
        for name, size in self._written:
            buffers[name] = allocate(size)
        if self._prepared:
            prepared = preparations.get(self._preparation_key)
            if prepared is None:
                prepared = {name: allocate(size) for name, size in self._prepared}
                self._program.prepare(buffers | prepared)
                if len(preparations) >= _KEPT_PREPARATIONS:
                    del preparations[next(iter(preparations))]
                preparations[self._preparation_key] = prepared
            buffers.update(prepared)
        self._program.run(buffers)

    def _use(self, plan: Plan) -> None:
        from vkrun.backends.vulkan.program import Program  # loads Vulkan

        self._program = Program(self._gpu, plan)
        sizes = {role: [(n, slot.spec.nbytes) for n, slot in plan.named(role).items()] for role in Role}
        self._written, self._prepared = sizes[Role.OUTPUT] + sizes[Role.SCRATCH], sizes[Role.PREPARED]
        self._preparation_key = hashlib.sha256(repr(plan.preparation).encode()).digest()

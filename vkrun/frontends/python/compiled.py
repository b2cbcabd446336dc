"""A Graph, compiled for a Device and ready to be replayed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from vkrun.compiler.compile import compile_graph, pruned
from vkrun.frontends.python.device import Device
from vkrun.frontends.python.specializer import Specializer
from vkrun.frontends.python.tensor import Tensor
from vkrun.host.progress import progress
from vkrun.ir.graph import Graph
from vkrun.ir.plan import Array, Limits, Plan
from vkrun.ops.operation import Operation, as_tuned


class Compiled:
    def __init__(
        self,
        device: Device,
        graph: Graph,
        inputs: Sequence[str],
        held: Mapping[str, Tensor],
        specialize: bool = True,
        planner: Callable[[Graph, Limits, bool], Plan] = compile_graph,
    ) -> None:
        """`held` are the Graph's constants that are on the device already."""
        gpu, graph = device._gpu, pruned(graph)
        arrays = graph.constants
        graph = replace(as_tuned(graph, gpu.info, gpu.limits), constants=dict.fromkeys(arrays))
        plan = planner(graph, gpu.limits, specialize)
        gpu.check_room(plan.nbytes, "the tensors")
        self.device = device
        self._specializer = None if specialize else Specializer(gpu, graph)
        self._inputs = inputs
        self._is_built_in = all(isinstance(node.work, Operation) for node in graph.nodes if node.work)
        self._results = [
            (graph.storage[name], graph.tensors[name], repr(graph.tensors[name])) for name in graph.outputs
        ]
        self._passed_on = [name for name in inputs if any(name == slot for slot, *_ in self._results)]
        with device._lock:
            device._check_open()
            self._constants = {
                name: held[name]._storage if values is None else gpu.upload(values)
                for name, values in arrays.items()
            }
            with progress("compiling pipelines") as advance:
                gpu.pipelines.build(plan.preparation + plan.steps, advance)
            self._use(plan)

    def __call__(self, values: Sequence[Tensor | Array]) -> list[Tensor]:
        """The values have the shapes and types of the Graph's inputs, and the Tensors are the device's."""
        device = self.device
        given = {
            name: value._storage if isinstance(value, Tensor) else value
            for name, value in zip(self._inputs, values, strict=True)
        }
        for name in self._passed_on:
            given[name] = device.tensor(values[self._inputs.index(name)])._storage
        with device._lock:
            device._check_open()
            if self._specializer and (plan := self._specializer.count_call()):
                self._use(plan)
            made = self._replay.run(given)
        return [
            Tensor(device, spec, made.get(slot) or given.get(slot) or self._constants[slot], kind)
            for slot, spec, kind in self._results
        ]

    def _use(self, plan: Plan) -> None:
        from vkrun.backends.vulkan.replay import Replay  # loads Vulkan

        self._replay = Replay(self.device._gpu, plan, self._constants, can_move=self._is_built_in)
        self.plan = plan

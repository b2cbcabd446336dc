"""A Graph, compiled for a Device and ready to be replayed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from vkrun.compiler.compile import compile_graph, pruned
from vkrun.frontends.python.device import Device
from vkrun.frontends.python.tensor import Tensor
from vkrun.ir.graph import Graph
from vkrun.ir.plan import Array
from vkrun.ops.operation import Operation


class Compiled:
    def __init__(
        self, device: Device, graph: Graph, inputs: Sequence[str], held: Mapping[str, Tensor]
    ) -> None:
        """`held` are the Graph's constants that are on the device already."""
        from vkrun.backends.vulkan.replay import Replay  # loads Vulkan

        gpu, graph = device._gpu, pruned(graph)
        nodes = (
            replace(node, work=node.work.as_tuned(gpu.info, gpu.limits))
            if isinstance(node.work, Operation)
            else node
            for node in graph.nodes
        )
        self.device = device
        self.plan = compile_graph(replace(graph, nodes=tuple(nodes)), gpu.limits, specialize=True)
        self._inputs = inputs
        self._results = [
            (graph.storage[name], graph.tensors[name], repr(graph.tensors[name])) for name in graph.outputs
        ]
        self._passed_on = [name for name in inputs if any(name == slot for slot, *_ in self._results)]
        with device._lock:
            device._check_open()
            self._constants = {
                name: held[name]._storage if values is None else gpu.upload(values)
                for name, values in graph.constants.items()
            }
            self._replay = Replay(gpu, self.plan, self._constants)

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
            made = self._replay.run(given)
        return [
            Tensor(device, spec, made.get(slot) or given.get(slot) or self._constants[slot], kind)
            for slot, spec, kind in self._results
        ]

"""A Plan that is recorded once, so that running it costs the host the same however long it is."""

from collections.abc import Mapping
from dataclasses import dataclass

from vkrun.backends.vulkan.device import Gpu
from vkrun.backends.vulkan.loader import Handle, check, driver_call, lib, vk
from vkrun.backends.vulkan.memory import Buffer
from vkrun.backends.vulkan.program import Program, allocate_slots
from vkrun.backends.vulkan.queue import BETWEEN_SHADERS
from vkrun.host.recent import Recent
from vkrun.ir.plan import Array, Plan, Role

_MOST_PLACES = 8
_RUNS_BEFORE_RECORDING = 4  # in one place. Recording takes the host as long as several runs' copies take


@dataclass
class _Place:
    """Inputs and outputs at certain addresses."""

    runs: int = 0
    recording: "Recording | None" = None


class Replay:
    """A recording names fixed addresses, so inputs are copied in and outputs are copied out.

    In a loop the pool hands out the same few addresses again. Those get a recording that needs no copies.
    """

    def __init__(self, gpu: Gpu, plan: Plan, constants: Mapping[str, Buffer], can_move: bool = False) -> None:
        """It `can_move` if its steps reach tensors by push constants alone, and write to no input."""
        self._gpu = gpu
        self._buffers = allocate_slots(gpu, plan, constants)
        self._outputs = {name: self._buffers[name] for name in plan.named(Role.OUTPUT)}
        self._program = Program(gpu, plan)
        self._program.prepare(self._buffers)
        self._recording = self._recorded({})
        self._can_move = can_move
        self._places = Recent[_Place](_MOST_PLACES)

    def run(self, inputs: Mapping[str, Buffer | Array]) -> dict[str, Buffer]:
        """Queue one run, and give its outputs in new buffers."""
        gpu, queue = self._gpu, self._gpu.queue
        results = {name: gpu.allocate(buffer.size) for name, buffer in self._outputs.items()}
        sources = {}
        for name, source in inputs.items():
            if target := self._buffers.get(name):  # else no output depends on it
                if isinstance(source, Buffer):
                    sources[name] = source
                else:
                    queue.upload(target, source)
        if self._can_move and (recording := self._recording_on(sources | results)):
            recording.queue()
            return results
        for name, source in sources.items():
            queue.copy(source, self._buffers[name])
        self._program.start(self._buffers)
        self._recording.queue()
        self._program.store_images(self._buffers)
        for name, buffer in self._outputs.items():
            queue.copy(buffer, results[name])
        return results

    def _recording_on(self, buffers: Mapping[str, Buffer]) -> "Recording | None":
        place = self._places.get(tuple([(name, buffer.address) for name, buffer in buffers.items()]), _Place)
        place.runs += 1
        if not place.recording and place.runs >= _RUNS_BEFORE_RECORDING:
            place.recording = self._recorded(buffers)
        return place.recording

    def _recorded(self, others: Mapping[str, Buffer]) -> "Recording":
        recording = Recording(self._gpu)
        self._program.run({**self._buffers, **others}, recording)
        recording.end()
        return recording


class Recording:
    """Takes dispatches as the queue does, into command buffers that each fit a submission."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        request = vk.VkCommandPoolCreateInfo(queueFamilyIndex=gpu.queue.family)
        self._pool = gpu.objects.create("CommandPool", request, self)
        self._parts: list[Handle] = []
        self._loads: list[float] = []
        self.bound_sets: object = None

    def for_dispatch(self, load: float, barrier: bool) -> Handle:
        if not self._parts or self._loads[-1] + load > 1:
            self._begin()
        elif barrier:
            lib.vkCmdPipelineBarrier(self._parts[-1], *BETWEEN_SHADERS)
        self._loads[-1] += load
        return self._parts[-1]

    def end(self) -> None:
        for part in self._parts:
            check(lib.vkEndCommandBuffer(part), "record commands")

    def queue(self) -> None:
        for part, load in zip(self._parts, self._loads, strict=True):
            self._gpu.queue.run(part, load)

    def _begin(self) -> None:
        request = vk.VkCommandBufferAllocateInfo(commandPool=self._pool, commandBufferCount=1)
        usage = vk.VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT  # several runs may be queued at once
        with driver_call("record commands"):
            commands = vk.vkAllocateCommandBuffers(self._gpu.objects.device, request)[0]
            vk.vkBeginCommandBuffer(commands, vk.VkCommandBufferBeginInfo(flags=usage))
        self._parts.append(commands)
        self._loads.append(0.0)
        self.bound_sets = None

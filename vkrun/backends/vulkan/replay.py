"""A Plan that is recorded once, so that running it costs the host the same however long it is."""

from collections.abc import Mapping

from vkrun.backends.vulkan.device import Gpu
from vkrun.backends.vulkan.loader import Handle, check, driver_call, lib, vk
from vkrun.backends.vulkan.memory import Buffer
from vkrun.backends.vulkan.program import Program, allocate_slots
from vkrun.backends.vulkan.queue import BETWEEN_SHADERS
from vkrun.ir.plan import Array, Plan, Role


class Replay:
    """The recording names fixed addresses, so inputs are copied in and outputs are copied out."""

    def __init__(self, gpu: Gpu, plan: Plan, constants: Mapping[str, Buffer]) -> None:
        self._gpu = gpu
        self._buffers = allocate_slots(gpu, plan, constants)
        self._outputs = {name: self._buffers[name] for name in plan.named(Role.OUTPUT)}
        self._program = Program(gpu, plan)
        self._program.prepare(self._buffers)
        self._recording = Recording(gpu)
        self._program.run(self._buffers, self._recording)
        self._recording.end()

    def run(self, inputs: Mapping[str, Buffer | Array]) -> dict[str, Buffer]:
        """Queue one run, and give its outputs in new buffers."""
        gpu, queue = self._gpu, self._gpu.queue
        results = {name: gpu.allocate(buffer.size) for name, buffer in self._outputs.items()}
        for name, source in inputs.items():
            if target := self._buffers.get(name):  # else no output depends on it
                if isinstance(source, Buffer):
                    queue.copy(source, target)
                else:
                    queue.upload(target, source)
        self._program.start(self._buffers)
        self._recording.queue()
        self._program.store_images(self._buffers)
        for name, buffer in self._outputs.items():
            queue.copy(buffer, results[name])
        return results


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
        queue = self._gpu.queue
        for part, load in zip(self._parts, self._loads, strict=True):
            queue.for_dispatch(load, barrier=True)
            queue.submit(then=part)

    def _begin(self) -> None:
        request = vk.VkCommandBufferAllocateInfo(commandPool=self._pool, commandBufferCount=1)
        usage = vk.VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT  # several runs may be queued at once
        with driver_call("record commands"):
            commands = vk.vkAllocateCommandBuffers(self._gpu.objects.device, request)[0]
            vk.vkBeginCommandBuffer(commands, vk.VkCommandBufferBeginInfo(flags=usage))
        self._parts.append(commands)
        self._loads.append(0.0)
        self.bound_sets = None

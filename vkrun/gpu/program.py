"""A Plan made ready for one device, to be queued any number of times."""

from collections import Counter
from collections.abc import Mapping
from struct import Struct

import numpy as np

from vkrun.gpu.device import Gpu
from vkrun.gpu.loader import Handle, driver_call, ffi, lib, vk
from vkrun.gpu.memory import Buffer
from vkrun.gpu.pipelines import COMPUTE, Pipeline, descriptor_type
from vkrun.plan import Binding, Dispatch, Plan

_BIND_POINT = vk.VK_PIPELINE_BIND_POINT_COMPUTE
_pack_address = Struct("<Q").pack_into


class Program:
    def __init__(self, gpu: Gpu, plan: Plan) -> None:
        self.plan = plan
        dispatches = plan.preparation + plan.steps
        pipelines = gpu.pipelines.start(dispatches)
        steps = [_Step(gpu, d, pipeline.result()) for d, pipeline in zip(dispatches, pipelines, strict=True)]
        self._preparation, self._steps = steps[: len(plan.preparation)], steps[len(plan.preparation) :]

    def prepare(self, buffers: Mapping[str, Buffer]) -> None:
        for step in self._preparation:
            step.queue(buffers)

    def run(self, buffers: Mapping[str, Buffer]) -> None:
        for step in self._steps:
            step.queue(buffers)


class _Step:
    def __init__(self, gpu: Gpu, dispatch: Dispatch, pipeline: Pipeline) -> None:
        self._gpu = gpu
        self._dispatch = dispatch
        self._pipeline = pipeline
        self._push = bytearray(dispatch.push)
        self._push_pointer = ffi.from_buffer(self._push)
        sources = [binding.source for binding in dispatch.bindings]
        self._fixed = {s: gpu.upload(np.frombuffer(s, np.uint8)) for s in sources if isinstance(s, bytes)}
        self._slots = [source for source in sources if isinstance(source, str)]
        self._bound: list[Buffer] | None = None
        self._sets: _DescriptorSets | None = None

    def queue(self, buffers: Mapping[str, Buffer]) -> None:
        dispatch, pipeline = self._dispatch, self._pipeline
        bound = [buffers[name] for name in self._slots]
        if bound != self._bound and dispatch.bindings:
            found = {
                b: buffers[b.source] if isinstance(b.source, str) else self._fixed[b.source]
                for b in dispatch.bindings
            }
            self._bound, self._sets = bound, _DescriptorSets(self._gpu, pipeline, found)
        commands = self._gpu.queue.commands(dispatch=True)
        lib.vkCmdBindPipeline(commands, _BIND_POINT, pipeline.handle)
        if self._sets:
            sets = self._sets.handles
            lib.vkCmdBindDescriptorSets(
                commands, _BIND_POINT, pipeline.layout, 0, len(sets), sets, 0, ffi.NULL
            )
        if self._push:
            for offset, name in dispatch.addresses:
                _pack_address(self._push, offset, buffers[name].address)
            lib.vkCmdPushConstants(commands, pipeline.layout, COMPUTE, 0, len(self._push), self._push_pointer)
        lib.vkCmdDispatch(commands, *dispatch.groups)


class _DescriptorSets:
    def __init__(self, gpu: Gpu, pipeline: Pipeline, buffers: Mapping[Binding, Buffer]) -> None:
        device, layouts = gpu.objects.device, pipeline.set_layouts
        sizes = [vk.VkDescriptorPoolSize(*size) for size in Counter(map(descriptor_type, buffers)).items()]
        pool_info = vk.VkDescriptorPoolCreateInfo(maxSets=len(layouts), pPoolSizes=sizes)
        pool = gpu.objects.create("DescriptorPool", pool_info, self)
        request = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=layouts)
        with driver_call("allocate descriptor sets"):
            self.handles: Handle = vk.vkAllocateDescriptorSets(device, request)
        writes = [
            vk.VkWriteDescriptorSet(
                dstSet=self.handles[binding.set],
                dstBinding=binding.binding,
                descriptorCount=1,
                descriptorType=descriptor_type(binding),
                pBufferInfo=[
                    vk.VkDescriptorBufferInfo(
                        buffer.block.handle, buffer.offset, _range(gpu, binding, buffer)
                    )
                ],
            )
            for binding, buffer in buffers.items()
        ]
        vk.vkUpdateDescriptorSets(device, len(writes), writes, 0, None)


def _range(gpu: Gpu, binding: Binding, buffer: Buffer) -> int:
    """A write past the range is dropped, so a guard band sees it only from within the range."""
    size = buffer.size if binding.exact else buffer.size + buffer.band
    return max(1, min(size, gpu.limits.uniform_range if binding.uniform else gpu.limits.storage_range))

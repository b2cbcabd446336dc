"""A Plan made ready for one device, to be queued any number of times."""

from collections import Counter
from collections.abc import Mapping
from struct import Struct

import numpy as np

from vkrun.gpu.device import Gpu
from vkrun.gpu.loader import driver_call, ffi, lib, vk
from vkrun.gpu.memory import Buffer
from vkrun.gpu.pipelines import COMPUTE, Pipeline, descriptor_type
from vkrun.plan import Binding, Dispatch, Plan

_BIND_POINT = vk.VK_PIPELINE_BIND_POINT_COMPUTE
_pack_address = Struct("<Q").pack_into
_bind_pipeline, _bind_sets = lib.vkCmdBindPipeline, lib.vkCmdBindDescriptorSets
_push_constants, _dispatch = lib.vkCmdPushConstants, lib.vkCmdDispatch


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
    """One dispatch. All that can be worked out ahead is, since `queue` is most of an API call's cost."""

    def __init__(self, gpu: Gpu, dispatch: Dispatch, pipeline: Pipeline) -> None:
        self._gpu = gpu
        self._dispatch = dispatch
        self._pipeline = pipeline
        self._push = bytearray(dispatch.push)
        self._push_arguments = (pipeline.layout, COMPUTE, 0, len(self._push), ffi.from_buffer(self._push))
        sources = [binding.source for binding in dispatch.bindings]
        self._fixed = {s: gpu.upload(np.frombuffer(s, np.uint8)) for s in sources if isinstance(s, bytes)}
        self._slots = [source for source in sources if isinstance(source, str)]
        self._bound: list[Buffer] = []
        self._sets: _DescriptorSets | None = None
        if self._fixed and not self._slots:
            self._bind({})

    def queue(self, buffers: Mapping[str, Buffer]) -> None:
        if self._slots and self._bound != [buffers[name] for name in self._slots]:
            self._bind(buffers)
        commands = self._gpu.queue.commands(True)
        _bind_pipeline(commands, _BIND_POINT, self._pipeline.handle)
        if self._sets:
            _bind_sets(commands, *self._sets.arguments)
        if push := self._push:
            for offset, name in self._dispatch.addresses:
                _pack_address(push, offset, buffers[name].address)
            _push_constants(commands, *self._push_arguments)
        _dispatch(commands, *self._dispatch.groups)

    def _bind(self, buffers: Mapping[str, Buffer]) -> None:
        found = {
            b: buffers[b.source] if isinstance(b.source, str) else self._fixed[b.source]
            for b in self._dispatch.bindings
        }
        self._sets = _DescriptorSets(self._gpu, self._pipeline, found)
        self._bound = [buffers[name] for name in self._slots]


class _DescriptorSets:
    def __init__(self, gpu: Gpu, pipeline: Pipeline, buffers: Mapping[Binding, Buffer]) -> None:
        device, layouts = gpu.objects.device, pipeline.set_layouts
        sizes = [vk.VkDescriptorPoolSize(*size) for size in Counter(map(descriptor_type, buffers)).items()]
        pool_info = vk.VkDescriptorPoolCreateInfo(maxSets=len(layouts), pPoolSizes=sizes)
        pool = gpu.objects.create("DescriptorPool", pool_info, self)
        request = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=layouts)
        with driver_call("allocate descriptor sets"):
            handles = vk.vkAllocateDescriptorSets(device, request)
        self.arguments = (_BIND_POINT, pipeline.layout, 0, len(layouts), handles, 0, ffi.NULL)
        writes = [
            vk.VkWriteDescriptorSet(
                dstSet=handles[binding.set],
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

"""A Plan made ready for one device, to be queued any number of times."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from struct import Struct
from weakref import WeakValueDictionary

import numpy as np

from vkrun.core.plan import Binding, Descriptor, Dispatch, Plan
from vkrun.gpu.device import Gpu
from vkrun.gpu.loader import driver_call, ffi, lib, vk
from vkrun.gpu.memory import Buffer
from vkrun.gpu.pipelines import COMPUTE, Pipeline, descriptor_type

_BIND_POINT = vk.VK_PIPELINE_BIND_POINT_COMPUTE
_pack_address = Struct("<Q").pack_into
_bind_pipeline, _bind_sets = lib.vkCmdBindPipeline, lib.vkCmdBindDescriptorSets
_push_constants, _dispatch = lib.vkCmdPushConstants, lib.vkCmdDispatch
_fixed_sets: WeakValueDictionary[Hashable, "_DescriptorSets"] = WeakValueDictionary()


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
        self._slots = [binding.source for binding in dispatch.bindings if isinstance(binding.source, str)]
        self._bound: list[Buffer] = []
        self._sets: _DescriptorSets | None = None
        if dispatch.bindings and not self._slots:
            # Steps with the same fixed contents and layout share them, and so need not bind them again.
            key = (gpu.objects, dispatch.bindings, len(dispatch.push))
            self._sets = _fixed_sets.get(key) or _DescriptorSets(gpu, pipeline, dispatch.bindings, {})
            _fixed_sets[key] = self._sets

    def queue(self, buffers: Mapping[str, Buffer]) -> None:
        if self._slots and (bound := [buffers[name] for name in self._slots]) != self._bound:
            self._sets = _DescriptorSets(self._gpu, self._pipeline, self._dispatch.bindings, buffers)
            self._bound = bound
        queue, sets = self._gpu.queue, self._sets
        commands = queue.commands(True)
        _bind_pipeline(commands, _BIND_POINT, self._pipeline.handle)
        if sets and queue.bound_sets is not sets:
            queue.bound_sets = None  # in case Ctrl-C comes next
            _bind_sets(commands, *sets.arguments)
        queue.bound_sets = sets
        if push := self._push:
            for offset, name in self._dispatch.addresses:
                _pack_address(push, offset, buffers[name].address)
            _push_constants(commands, *self._push_arguments)
        _dispatch(commands, *self._dispatch.groups)


class _DescriptorSets:
    def __init__(
        self, gpu: Gpu, pipeline: Pipeline, bindings: Sequence[Binding], slots: Mapping[str, Buffer]
    ) -> None:
        buffers = {
            b: slots[b.source] if isinstance(b.source, str) else gpu.upload(np.frombuffer(b.source, np.uint8))
            for b in bindings
        }
        self._used = pipeline, buffers  # must outlive the sets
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
    return max(
        1,
        min(
            size,
            gpu.limits.uniform_range
            if binding.kind is Descriptor.UNIFORM_BUFFER
            else gpu.limits.storage_range,
        ),
    )

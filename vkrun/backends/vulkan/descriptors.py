"""The descriptor sets of one dispatch."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from vkrun.backends.vulkan.device import Gpu
from vkrun.backends.vulkan.images import LAYOUT, DeviceImage, create_sampler, create_texel_view
from vkrun.backends.vulkan.loader import Handle, driver_call, ffi, vk
from vkrun.backends.vulkan.memory import Buffer
from vkrun.backends.vulkan.pipelines import Pipeline, descriptor_type
from vkrun.ir.dtypes import Category
from vkrun.ir.formats import format_of
from vkrun.ir.plan import Binding, Descriptor, Slot

BIND_POINT = vk.VK_PIPELINE_BIND_POINT_COMPUTE


@dataclass(frozen=True)
class Contents:
    """What stands behind the names in a Plan's bindings."""

    slots: Mapping[str, Slot]
    buffers: Mapping[str, Buffer]
    images: Mapping[str, DeviceImage]


class DescriptorSets:
    def __init__(self, gpu: Gpu, pipeline: Pipeline, bindings: Sequence[Binding], contents: Contents) -> None:
        self._used: list[object] = [pipeline]  # must outlive the sets
        device, layouts = gpu.objects.device, pipeline.set_layouts
        sizes = [vk.VkDescriptorPoolSize(*size) for size in Counter(map(descriptor_type, bindings)).items()]
        pool_info = vk.VkDescriptorPoolCreateInfo(maxSets=len(layouts), pPoolSizes=sizes)
        targets = [self._target(gpu, binding, bindings, contents) for binding in bindings]
        pool = gpu.objects.create("DescriptorPool", pool_info, self)
        request = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=layouts)
        with driver_call("allocate descriptor sets"):
            handles = vk.vkAllocateDescriptorSets(device, request)
        self.arguments = (BIND_POINT, pipeline.layout, 0, len(layouts), handles, 0, ffi.NULL)
        writes = [
            vk.VkWriteDescriptorSet(
                dstSet=handles[binding.set],
                dstBinding=binding.binding,
                dstArrayElement=binding.element,
                descriptorCount=1,
                descriptorType=descriptor_type(binding),
                **target,
            )
            for binding, target in zip(bindings, targets, strict=True)
        ]
        vk.vkUpdateDescriptorSets(device, len(writes), writes, 0, None)

    def _target(
        self, gpu: Gpu, binding: Binding, beside: Sequence[Binding], contents: Contents
    ) -> dict[str, list[Handle]]:
        """The part of a VkWriteDescriptorSet that says what the descriptor points at."""
        if binding.kind.is_image or binding.sampler:
            return {"pImageInfo": [self._image_info(gpu, binding, beside, contents)]}
        buffer = _buffer(gpu, binding, contents.buffers)
        self._used.append(buffer)
        # A write past the range is dropped, so a guard band sees it only from within the range.
        band = 0 if binding.exact or binding.size is not None else buffer.band
        buffer = buffer.part(binding.offset, binding.range(buffer.size) + band)
        if binding.kind.is_texel_buffer:
            slot = contents.slots[str(binding.source)]
            return {"pTexelBufferView": [create_texel_view(gpu, slot, buffer, self)]}
        uniform = binding.kind is Descriptor.UNIFORM_BUFFER
        size = max(1, min(buffer.size, gpu.limits.uniform_range if uniform else gpu.limits.storage_range))
        return {"pBufferInfo": [vk.VkDescriptorBufferInfo(buffer.block.handle, buffer.offset, size)]}

    def _image_info(
        self, gpu: Gpu, binding: Binding, beside: Sequence[Binding], contents: Contents
    ) -> Handle:
        info = vk.VkDescriptorImageInfo(imageLayout=LAYOUT)
        if binding.kind.is_image:
            image = contents.images[str(binding.source)]
            self._used.append(image)
            info.imageView = image.view(binding.slots)
        if binding.sampler:
            met = binding.sampled(beside)  # a border's zero is an integer or a float, as their texels are
            floats = any(format_of(contents.slots[str(b.source)]).category is Category.FLOAT for b in met)
            info.sampler = create_sampler(gpu, binding.sampler, not floats, self)
        return info


def _buffer(gpu: Gpu, binding: Binding, buffers: Mapping[str, Buffer]) -> Buffer:
    if isinstance(binding.source, str):
        return buffers[binding.source]
    return gpu.upload(np.frombuffer(relocated(binding.source, binding.addresses, buffers), np.uint8))


def relocated(contents: bytes, addresses: Iterable[tuple[int, str]], buffers: Mapping[str, Buffer]) -> bytes:
    """With each slot's address added to the 64 bits at its place."""
    block = bytearray(contents)
    for at, name in addresses:
        offset = int.from_bytes(block[at : at + 8], "little", signed=True)
        block[at : at + 8] = (buffers[name].address + offset).to_bytes(8, "little")
    return bytes(block)

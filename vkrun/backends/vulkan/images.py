"""Images, samplers and views of texel buffers.

An image's slot has a buffer too, through which its texels come and go. So poison, and the checks of what a
shader wrote, are those of any buffer.
"""

from collections.abc import Mapping

from vkrun.backends.vulkan.device import Gpu
from vkrun.backends.vulkan.loader import Handle, driver_call, ffi, lib, vk
from vkrun.backends.vulkan.memory import DEVICE_LOCAL, Buffer
from vkrun.ir.dtypes import Category, type_of
from vkrun.ir.errors import UnsupportedError
from vkrun.ir.plan import Descriptor, Dispatch, Image, Sampler, Slot, Spec

LAYOUT = vk.VK_IMAGE_LAYOUT_GENERAL  # it serves every use, so an image never changes it
_COLOR = vk.VK_IMAGE_ASPECT_COLOR_BIT
_NUMBERS = {Category.FLOAT: "SFLOAT", Category.SIGNED: "SINT", Category.UNSIGNED: "UINT"}
_ADDRESS_MODES = {
    "border": vk.VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER,
    "edge": vk.VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
    "repeat": vk.VK_SAMPLER_ADDRESS_MODE_REPEAT,
}
_FORMAT_FEATURES = {
    Descriptor.STORAGE_IMAGE: vk.VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT,
    Descriptor.SAMPLED_IMAGE: vk.VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT,
    Descriptor.COMBINED_IMAGE_SAMPLER: vk.VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT,
    Descriptor.STORAGE_TEXEL_BUFFER: vk.VK_FORMAT_FEATURE_STORAGE_TEXEL_BUFFER_BIT,
    Descriptor.UNIFORM_TEXEL_BUFFER: vk.VK_FORMAT_FEATURE_UNIFORM_TEXEL_BUFFER_BIT,
}
_WITHOUT_FORMAT = {
    "shaderStorageImageReadWithoutFormat": 1 << 31,
    "shaderStorageImageWriteWithoutFormat": 1 << 32,
}


def format_name(spec: Spec) -> str:
    """Of texels whose channels are the last axis."""
    element = type_of(spec.dtype).stored_as
    channels = "".join(f"{letter}{8 * element.itemsize}" for letter in "RGBA"[: spec.shape[-1]])
    return f"VK_FORMAT_{channels}_{_NUMBERS[element.category]}"


def check_formats(gpu: Gpu, dispatch: Dispatch, slots: Mapping[str, Slot]) -> None:
    linear = [each for each in dispatch.bindings if each.sampler and each.sampler.filter == "linear"]
    filtered = [image for each in linear for image in each.sampled(dispatch.bindings)]
    for binding in (each for each in dispatch.bindings if each.kind.has_texels):
        name, kind = str(binding.source), binding.kind
        spec = slots[name].spec
        needs = {f"for a {kind}": _FORMAT_FEATURES[kind]}
        if binding in filtered and type_of(spec.dtype).is_float:
            needs["with a linear filter"] = vk.VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT
        if kind is Descriptor.STORAGE_IMAGE and gpu.adapter.version >= (1, 3):  # before, a feature says it
            needs |= {f"with {n}": bit for n, bit in _WITHOUT_FORMAT.items() if n in dispatch.module.features}
        offered = format_features(gpu, format_name(spec), kind)
        for use, feature in needs.items():
            if not offered & feature:
                raise UnsupportedError(f"{name} needs {format_name(spec)} {use}, which the device lacks")


def format_features(gpu: Gpu, name: str, kind: Descriptor) -> int:
    wide = vk.VkFormatProperties3() if gpu.adapter.version >= (1, 3) else None
    query = vk.VkFormatProperties2(pNext=wide)
    lib.vkGetPhysicalDeviceFormatProperties2(gpu.adapter.handle, getattr(vk, name), ffi.addressof(query))
    properties = wide or query.formatProperties
    return int(properties.optimalTilingFeatures if kind.is_image else properties.bufferFeatures)


class DeviceImage:
    def __init__(self, gpu: Gpu, name: str, spec: Spec, image: Image, kinds: set[Descriptor]) -> None:
        """`kinds` are those of the descriptors that it will stand behind."""
        self._gpu = gpu
        layers, extent = image.layers(spec), vk.VkExtent3D(*image.extent(spec))
        usage = vk.VK_IMAGE_USAGE_TRANSFER_SRC_BIT | vk.VK_IMAGE_USAGE_TRANSFER_DST_BIT
        usage |= vk.VK_IMAGE_USAGE_STORAGE_BIT * (Descriptor.STORAGE_IMAGE in kinds)
        usage |= vk.VK_IMAGE_USAGE_SAMPLED_BIT * bool(kinds - {Descriptor.STORAGE_IMAGE})
        request = vk.VkImageCreateInfo(
            imageType=getattr(vk, f"VK_IMAGE_TYPE_{image.dimensions}D"),
            format=getattr(vk, format_name(spec)),
            extent=extent,
            mipLevels=1,
            arrayLayers=layers,
            samples=vk.VK_SAMPLE_COUNT_1_BIT,
            usage=usage,
        )
        try:
            vk.vkGetPhysicalDeviceImageFormatProperties(
                gpu.adapter.handle, request.format, request.imageType, request.tiling, usage, 0
            )
        except vk.VkErrorFormatNotSupported:
            raise UnsupportedError(
                f"{name} needs {format_name(spec)} in a {image} image, which the device lacks"
            ) from None
        self._handle = gpu.objects.create("Image", request, self)
        self._allocate()
        self._whole = vk.VkImageSubresourceRange(_COLOR, 0, 1, 0, layers)
        view = vk.VkImageViewCreateInfo(
            image=self._handle,
            viewType=getattr(vk, f"VK_IMAGE_VIEW_TYPE_{image.dimensions}D{'_ARRAY' * image.arrayed}"),
            format=request.format,
            subresourceRange=self._whole,
        )
        self.view = gpu.objects.create("ImageView", view, self)
        self._region = vk.VkBufferImageCopy(
            imageSubresource=vk.VkImageSubresourceLayers(_COLOR, 0, 0, layers), imageExtent=extent
        )

    def load(self, buffer: Buffer) -> None:
        """Take every texel from the buffer."""
        anew = vk.VkImageMemoryBarrier(
            dstAccessMask=vk.VK_ACCESS_TRANSFER_WRITE_BIT,
            oldLayout=vk.VK_IMAGE_LAYOUT_UNDEFINED,
            newLayout=LAYOUT,
            srcQueueFamilyIndex=vk.VK_QUEUE_FAMILY_IGNORED,
            dstQueueFamilyIndex=vk.VK_QUEUE_FAMILY_IGNORED,
            image=self._handle,
            subresourceRange=self._whole,
        )
        commands, stage = self._gpu.queue.commands(), vk.VK_PIPELINE_STAGE_TRANSFER_BIT
        vk.vkCmdPipelineBarrier(commands, stage, stage, 0, 0, None, 0, None, 1, [anew])
        lib.vkCmdCopyBufferToImage(commands, buffer.block.handle, self._handle, LAYOUT, 1, self._at(buffer))

    def store(self, buffer: Buffer) -> None:
        commands = self._gpu.queue.commands()
        lib.vkCmdCopyImageToBuffer(commands, self._handle, LAYOUT, buffer.block.handle, 1, self._at(buffer))

    def _at(self, buffer: Buffer) -> Handle:
        self._region.bufferOffset = buffer.offset
        return ffi.addressof(self._region)

    def _allocate(self) -> None:
        objects = self._gpu.objects
        needs = vk.vkGetImageMemoryRequirements(objects.device, self._handle)
        memory_type = self._gpu.pool.memory_type(needs.memoryTypeBits, DEVICE_LOCAL)
        request = vk.VkMemoryAllocateInfo(allocationSize=needs.size, memoryTypeIndex=memory_type)
        with driver_call(f"allocate an image of {needs.size:,} bytes"):
            memory = objects.adopt("Memory", vk.vkAllocateMemory(objects.device, request, None), self)
            vk.vkBindImageMemory(objects.device, self._handle, memory, 0)


def create_sampler(gpu: Gpu, sampler: Sampler, for_integers: bool, owner: object) -> Handle:
    blend, mode = getattr(vk, f"VK_FILTER_{sampler.filter.upper()}"), _ADDRESS_MODES[sampler.address]
    request = vk.VkSamplerCreateInfo(
        magFilter=blend,
        minFilter=blend,
        addressModeU=mode,
        addressModeV=mode,
        addressModeW=mode,
        borderColor=getattr(vk, f"VK_BORDER_COLOR_{'INT' if for_integers else 'FLOAT'}_TRANSPARENT_BLACK"),
    )
    return gpu.objects.create("Sampler", request, owner)


def create_texel_view(gpu: Gpu, spec: Spec, buffer: Buffer, size: int, owner: object) -> Handle:
    """Of as many whole texels as `size` bytes and the device's limit allow."""
    texel_bytes = spec.itemsize * spec.shape[-1]
    request = vk.VkBufferViewCreateInfo(
        buffer=buffer.block.handle,
        format=getattr(vk, format_name(spec)),
        offset=buffer.offset,
        range=min(size // texel_bytes, gpu.limits.buffer_texels) * texel_bytes,
    )
    return gpu.objects.create("BufferView", request, owner)

"""Images, samplers and views of texel buffers.

An image's slot has a buffer too, through which its texels come and go. So poison, and the checks of what a
shader wrote, are those of any buffer.
"""

from collections.abc import Mapping

from vkrun.backends.vulkan.device import Gpu
from vkrun.backends.vulkan.loader import Handle, driver_call, ffi, lib, vk
from vkrun.backends.vulkan.memory import DEVICE_LOCAL, Buffer
from vkrun.ir.dtypes import Category
from vkrun.ir.errors import DeviceLimitError, UnsupportedError
from vkrun.ir.formats import format_of
from vkrun.ir.plan import Descriptor, Dispatch, Plan, Sampler, Slot

LAYOUT = vk.VK_IMAGE_LAYOUT_GENERAL  # it serves every use, so an image never changes it
_COLOR = vk.VK_IMAGE_ASPECT_COLOR_BIT
_ADDRESS_MODES = {
    "border": vk.VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER,
    "edge": vk.VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
    "repeat": vk.VK_SAMPLER_ADDRESS_MODE_REPEAT,
    "mirror": vk.VK_SAMPLER_ADDRESS_MODE_MIRRORED_REPEAT,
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


def format_name(slot: Slot) -> str:
    return f"VK_FORMAT_{format_of(slot).name}"


def create_images(gpu: Gpu, plan: Plan) -> dict[str, "DeviceImage"]:
    """The image of each slot that is bound as one. The levels of an image share it."""
    bindings = []
    for dispatch in plan.preparation + plan.steps:
        check_formats(gpu, dispatch, plan.slots)
        bindings += [binding for binding in dispatch.bindings if binding.kind.is_image]
    images: dict[str, DeviceImage] = {}
    for levels in sorted((binding.slots for binding in bindings), key=len, reverse=True):
        if images.keys().isdisjoint(levels):
            kinds = {binding.kind for binding in bindings if binding.source in levels}
            images |= dict.fromkeys(levels, DeviceImage(gpu, levels, plan.slots, kinds))
        elif levels[0] not in images or not images[levels[0]].has(levels):
            raise UnsupportedError(f"the levels {', '.join(levels)} lie partly in another image")
    return images


def check_formats(gpu: Gpu, dispatch: Dispatch, slots: Mapping[str, Slot]) -> None:
    linear = [each for each in dispatch.bindings if each.sampler and each.sampler.blends]
    filtered = [image for each in linear for image in each.sampled(dispatch.bindings)]
    for binding in (each for each in dispatch.bindings if each.kind.has_texels):
        name, kind = str(binding.source), binding.kind
        slot = slots[name]
        needs = {f"for a {kind}": _FORMAT_FEATURES[kind]}
        if binding in filtered and format_of(slot).category is Category.FLOAT:
            needs["with a linear filter"] = vk.VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT
        if kind is Descriptor.STORAGE_IMAGE and gpu.adapter.version >= (1, 3):  # before, a feature says it
            needs |= {f"with {n}": bit for n, bit in _WITHOUT_FORMAT.items() if n in dispatch.module.features}
        offered = format_features(gpu, format_name(slot), kind)
        for use, feature in needs.items():
            if not offered & feature:
                raise DeviceLimitError(f"{name} needs {format_name(slot)} {use}, which the device lacks")


def format_features(gpu: Gpu, name: str, kind: Descriptor) -> int:
    wide = vk.VkFormatProperties3() if gpu.adapter.version >= (1, 3) else None
    query = vk.VkFormatProperties2(pNext=wide)
    lib.vkGetPhysicalDeviceFormatProperties2(gpu.adapter.handle, getattr(vk, name), ffi.addressof(query))
    properties = wide or query.formatProperties
    return int(properties.optimalTilingFeatures if kind.is_image else properties.bufferFeatures)


class DeviceImage:
    def __init__(
        self, gpu: Gpu, levels: list[str], slots: Mapping[str, Slot], kinds: set[Descriptor]
    ) -> None:
        """`levels` name its slots. `kinds` are those of the descriptors that it will stand behind."""
        name, slot = levels[0], slots[levels[0]]
        assert slot.image
        self._gpu, self._levels, self._slots, image = gpu, levels, slots, slot.image
        self._image, self._layers = image, image.layers(slot.spec)
        self._format = getattr(vk, format_name(slot))
        self._views: dict[tuple[str, ...], Handle] = {}
        usage = vk.VK_IMAGE_USAGE_TRANSFER_SRC_BIT | vk.VK_IMAGE_USAGE_TRANSFER_DST_BIT
        usage |= vk.VK_IMAGE_USAGE_STORAGE_BIT * (Descriptor.STORAGE_IMAGE in kinds)
        usage |= vk.VK_IMAGE_USAGE_SAMPLED_BIT * bool(kinds - {Descriptor.STORAGE_IMAGE})
        request = vk.VkImageCreateInfo(
            imageType=getattr(vk, f"VK_IMAGE_TYPE_{image.dimensions}D"),
            format=self._format,
            extent=vk.VkExtent3D(*image.extent(slot.spec)),
            mipLevels=len(levels),
            arrayLayers=self._layers,
            samples=vk.VK_SAMPLE_COUNT_1_BIT,
            usage=usage,
        )
        try:
            vk.vkGetPhysicalDeviceImageFormatProperties(
                gpu.adapter.handle, request.format, request.imageType, request.tiling, usage, 0
            )
        except vk.VkErrorFormatNotSupported:
            raise DeviceLimitError(
                f"{name} needs {format_name(slot)} in a {image} image, which the device lacks"
            ) from None
        self._handle = gpu.objects.create("Image", request, self)
        self._allocate()

    def has(self, levels: list[str]) -> bool:
        return self._levels[self._levels.index(levels[0]) :][: len(levels)] == levels

    def view(self, levels: list[str]) -> Handle:
        if (key := tuple(levels)) not in self._views:
            shape = f"{self._image.dimensions}D{'_ARRAY' * self._image.arrayed}"
            request = vk.VkImageViewCreateInfo(
                image=self._handle,
                viewType=getattr(vk, f"VK_IMAGE_VIEW_TYPE_{shape}"),
                format=self._format,
                subresourceRange=self._range(levels),
            )
            self._views[key] = self._gpu.objects.create("ImageView", request, self)
        return self._views[key]

    def load(self, level: str, buffer: Buffer) -> None:
        """Take every texel from the buffer."""
        anew = vk.VkImageMemoryBarrier(
            dstAccessMask=vk.VK_ACCESS_TRANSFER_WRITE_BIT,
            oldLayout=vk.VK_IMAGE_LAYOUT_UNDEFINED,
            newLayout=LAYOUT,
            srcQueueFamilyIndex=vk.VK_QUEUE_FAMILY_IGNORED,
            dstQueueFamilyIndex=vk.VK_QUEUE_FAMILY_IGNORED,
            image=self._handle,
            subresourceRange=self._range([level]),
        )
        commands, stage = self._gpu.queue.commands(), vk.VK_PIPELINE_STAGE_TRANSFER_BIT
        vk.vkCmdPipelineBarrier(commands, stage, stage, 0, 0, None, 0, None, 1, [anew])
        regions = [self._region(level, buffer)]
        vk.vkCmdCopyBufferToImage(commands, buffer.block.handle, self._handle, LAYOUT, 1, regions)

    def store(self, level: str, buffer: Buffer) -> None:
        commands, regions = self._gpu.queue.commands(), [self._region(level, buffer)]
        vk.vkCmdCopyImageToBuffer(commands, self._handle, LAYOUT, buffer.block.handle, 1, regions)

    def _range(self, levels: list[str]) -> Handle:
        return vk.VkImageSubresourceRange(_COLOR, self._levels.index(levels[0]), len(levels), 0, self._layers)

    def _region(self, level: str, buffer: Buffer) -> Handle:
        return vk.VkBufferImageCopy(
            bufferOffset=buffer.offset,
            imageSubresource=vk.VkImageSubresourceLayers(_COLOR, self._levels.index(level), 0, self._layers),
            imageExtent=vk.VkExtent3D(*self._image.extent(self._slots[level].spec)),
        )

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
        mipmapMode=getattr(vk, f"VK_SAMPLER_MIPMAP_MODE_{sampler.mip_filter.upper()}"),
        maxLod=vk.VK_LOD_CLAMP_NONE,
        addressModeU=mode,
        addressModeV=mode,
        addressModeW=mode,
        borderColor=getattr(vk, f"VK_BORDER_COLOR_{'INT' if for_integers else 'FLOAT'}_TRANSPARENT_BLACK"),
    )
    return gpu.objects.create("Sampler", request, owner)


def create_texel_view(gpu: Gpu, slot: Slot, buffer: Buffer, owner: object) -> Handle:
    """Of as many whole texels as the buffer and the device's limit allow."""
    texel_bytes = slot.spec.itemsize * slot.spec.shape[-1]
    request = vk.VkBufferViewCreateInfo(
        buffer=buffer.block.handle,
        format=getattr(vk, format_name(slot)),
        offset=buffer.offset,
        range=min(buffer.size // texel_bytes, gpu.limits.buffer_texels) * texel_bytes,
    )
    return gpu.objects.create("BufferView", request, owner)

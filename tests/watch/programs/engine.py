"""As little of a Vulkan engine as the watched programs need. It knows nothing of vkrun's layer."""

import functools
import os
import subprocess
import tempfile
import zlib
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from vkrun.backends.vulkan.loader import ffi, lib, vk

COMPUTE, TRANSFER = vk.VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, vk.VK_PIPELINE_STAGE_TRANSFER_BIT
READ, WRITE = vk.VK_ACCESS_SHADER_READ_BIT, vk.VK_ACCESS_SHADER_WRITE_BIT
STORAGE, POINT = vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, vk.VK_PIPELINE_BIND_POINT_COMPUTE
ALL_STAGES, FOREVER = vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 2**64 - 1
COLOUR = vk.VkImageSubresourceRange(vk.VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1)
EVERY_USAGE = 0x2033F  # of a buffer: copies, descriptors, indirect commands, conditions and addresses
MAPPABLE = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
GROUP = 16
HEAD = f"""#version 450
#extension GL_EXT_buffer_reference : require
layout(local_size_x = {GROUP}) in;
#define I gl_GlobalInvocationID.x
"""
MOVE = """
layout(binding = 0) readonly buffer Source { int source[]; };
layout(binding = 1) buffer Target { int target[]; };
layout(push_constant) uniform Push { uint from, to, stride; };
void main() { target[to + I * stride] = source[from + I * stride] + 1; }
"""


@functools.cache
def spirv(source):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.comp").write_text(HEAD + source)
        command = ["glslang", "--target-env", "vulkan1.1", "-g", "--quiet", "kernel.comp"]
        subprocess.run(command, cwd=folder, check=True, env={"PATH": os.environ["PATH"]})
        return Path(folder, "comp.spv").read_bytes()


def number(handle):
    return int(ffi.cast("uintptr_t", handle))


class Engine:
    def __init__(self, robust=0, layers=()):
        self._offered = {each.extensionName for each in vk.vkEnumerateInstanceExtensionProperties(None)}
        for_surfaces = self._offered & {"VK_KHR_surface", "VK_EXT_headless_surface"}
        application = vk.VkApplicationInfo(apiVersion=vk.VK_MAKE_VERSION(1, 3, 0))
        request = vk.VkInstanceCreateInfo(
            pApplicationInfo=application,
            ppEnabledExtensionNames=["VK_EXT_debug_utils", *for_surfaces],
            ppEnabledLayerNames=layers,
        )
        self.instance = vk.vkCreateInstance(request, None)
        self.adapter = vk.vkEnumeratePhysicalDevices(self.instance)[0]
        self._offered |= {
            each.extensionName for each in vk.vkEnumerateDeviceExtensionProperties(self.adapter, None)
        }
        optional = self._offered & {"VK_EXT_shader_object", "VK_KHR_swapchain"}
        objects = vk.VkPhysicalDeviceShaderObjectFeaturesEXT(shaderObject="VK_EXT_shader_object" in optional)
        second = vk.VkPhysicalDeviceRobustness2FeaturesEXT(pNext=objects, robustBufferAccess2=robust == 2)
        newest = vk.VkPhysicalDeviceVulkan13Features(
            pNext=second, synchronization2=True, robustImageAccess=robust > 0
        )
        conditions = vk.VkPhysicalDeviceConditionalRenderingFeaturesEXT(
            pNext=newest, conditionalRendering=True
        )
        features = vk.VkPhysicalDeviceVulkan12Features(
            pNext=conditions, bufferDeviceAddress=True, timelineSemaphore=True, samplerFilterMinmax=True
        )
        request = vk.VkDeviceCreateInfo(
            pNext=features,
            pQueueCreateInfos=[vk.VkDeviceQueueCreateInfo(queueFamilyIndex=0, pQueuePriorities=[1.0])],
            ppEnabledExtensionNames=[
                "VK_KHR_push_descriptor",
                "VK_EXT_robustness2",
                "VK_EXT_conditional_rendering",
                *optional,
            ],
            pEnabledFeatures=vk.VkPhysicalDeviceFeatures(robustBufferAccess=robust > 0),
        )
        self.device = vk.vkCreateDevice(self.adapter, request, None)
        self.queue = vk.vkGetDeviceQueue(self.device, 0, 0)
        self.scene = "program"

    def require(self, extension):
        """CI's driver has them all."""
        if extension not in self._offered and not os.environ.get("CI"):
            raise NotImplementedError(extension)

    def function(self, name):
        return ffi.cast(f"PFN_{name}", lib.vkGetDeviceProcAddr(self.device, name.encode()))

    def create(self, kind, **fields):
        return getattr(vk, f"vkCreate{kind}")(self.device, getattr(vk, f"Vk{kind}CreateInfo")(**fields), None)

    def name(self, kind, handle, name):
        info = vk.VkDebugUtilsObjectNameInfoEXT(
            objectType=kind, objectHandle=number(handle), pObjectName=name
        )
        self.function("vkSetDebugUtilsObjectNameEXT")(self.device, ffi.addressof(info))

    def allocate(self, needs, flags=0):
        offered = vk.vkGetPhysicalDeviceMemoryProperties(self.adapter).memoryTypes
        allowed = (index for index in range(32) if needs.memoryTypeBits >> index & 1)
        index = next(index for index in allowed if offered[index].propertyFlags & flags == flags)
        addressable = vk.VkMemoryAllocateFlagsInfo(flags=lib.VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT)
        info = vk.VkMemoryAllocateInfo(pNext=addressable, allocationSize=needs.size, memoryTypeIndex=index)
        return vk.vkAllocateMemory(self.device, info, None)

    def buffer(self, count=256, values=None, name=None, memory=None, offset=0, mapped=False):
        """Of 32-bit integers. It is mapped only if it has values, or if that is asked for."""
        handle = self.create("Buffer", size=4 * count, usage=EVERY_USAGE)
        memory = memory or self.allocate(vk.vkGetBufferMemoryRequirements(self.device, handle), MAPPABLE)
        vk.vkBindBufferMemory(self.device, handle, memory, offset)
        made = SimpleNamespace(handle=handle, memory=memory, size=4 * count)
        if mapped or values is not None:
            made.host = np.frombuffer(vk.vkMapMemory(self.device, memory, 0, made.size, 0), np.int32)
        if values is not None:
            made.host[:] = values
        if name:
            self.name(vk.VK_OBJECT_TYPE_BUFFER, handle, name)
        return made

    def ramp(self, count=256, **keywords):
        return self.buffer(count, np.arange(count), **keywords)

    def address(self, buffer):
        info = vk.VkBufferDeviceAddressInfo(buffer=buffer.handle)
        return lib.vkGetBufferDeviceAddress(self.device, ffi.addressof(info))

    def image(self, side, format_, plane=None):
        """`plane` is the format and the aspect of its view."""
        handle = self.create(
            "Image",
            flags=vk.VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT if plane else 0,
            imageType=vk.VK_IMAGE_TYPE_2D,
            format=format_,
            extent=vk.VkExtent3D(side, side, 1),
            mipLevels=1,
            arrayLayers=1,
            samples=1,
            usage=vk.VK_IMAGE_USAGE_STORAGE_BIT * (not plane)
            | vk.VK_IMAGE_USAGE_SAMPLED_BIT
            | vk.VK_IMAGE_USAGE_TRANSFER_DST_BIT,
        )
        memory = self.allocate(vk.vkGetImageMemoryRequirements(self.device, handle))
        vk.vkBindImageMemory(self.device, handle, memory, 0)
        format_, aspect = plane or (format_, COLOUR.aspectMask)
        levels = vk.VkImageSubresourceRange(aspect, 0, 1, 0, 1)
        view = self.create("ImageView", image=handle, viewType=1, format=format_, subresourceRange=levels)
        return SimpleNamespace(handle=handle, view=view)

    def pipeline(self, source=MOVE, types=(STORAGE, STORAGE), pushed=False, suffix="", count=1):
        """It has the scene's name, and a constant that sets it apart from those of other scenes."""
        stage, name = vk.VK_SHADER_STAGE_COMPUTE_BIT, self.scene + suffix
        bindings = [vk.VkDescriptorSetLayoutBinding(i, each, count, stage) for i, each in enumerate(types)]
        set_layout = self.create("DescriptorSetLayout", pBindings=bindings or None, flags=int(pushed))
        ranges = [vk.VkPushConstantRange(stage, 0, 32)]
        layout = self.create("PipelineLayout", pSetLayouts=[set_layout], pPushConstantRanges=ranges)
        module = self.create("ShaderModule", codeSize=len(spirv(source)), pCode=spirv(source))
        tag = ffi.new("uint32_t*", zlib.crc32(name.encode()))
        constants = vk.VkSpecializationInfo(
            pMapEntries=[vk.VkSpecializationMapEntry(7, 0, 4)], dataSize=4, pData=tag
        )
        shader = vk.VkPipelineShaderStageCreateInfo(
            stage=stage, module=module, pName="main", pSpecializationInfo=constants
        )
        info = vk.VkComputePipelineCreateInfo(stage=shader, layout=layout)
        handle = vk.vkCreateComputePipelines(self.device, vk.VK_NULL_HANDLE, 1, [info], None)[0]
        self.name(vk.VK_OBJECT_TYPE_PIPELINE, handle, name)
        return SimpleNamespace(handle=handle, layout=layout, set_layout=set_layout, types=types)

    def writes(self, pipeline, resources, set_=None):
        """A resource is a buffer, (buffer, offset, size) or a VkDescriptorImageInfo."""
        for binding, (type_, each) in enumerate(zip(pipeline.types, resources, strict=True)):
            each = (each, 0, vk.VK_WHOLE_SIZE % 2**64) if isinstance(each, SimpleNamespace) else each
            if isinstance(each, tuple):
                source = {"pBufferInfo": [vk.VkDescriptorBufferInfo(each[0].handle, *each[1:])]}
            else:
                source = {"pImageInfo": [each]}
            yield vk.VkWriteDescriptorSet(
                dstSet=set_, dstBinding=binding, descriptorCount=1, descriptorType=type_, **source
            )

    def set(self, pipeline, resources=None):
        sizes = [vk.VkDescriptorPoolSize(each, 2) for each in pipeline.types]
        pool = self.create("DescriptorPool", maxSets=1, pPoolSizes=sizes)
        info = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=[pipeline.set_layout])
        made = vk.vkAllocateDescriptorSets(self.device, info)[0]
        if resources:
            writes = list(self.writes(pipeline, resources, made))
            vk.vkUpdateDescriptorSets(self.device, len(writes), writes, 0, None)
        return made

    def semaphore(self):
        return self.create("Semaphore", pNext=vk.VkSemaphoreTypeCreateInfo(semaphoreType=1))

    def submit(self, *recordings, wait=None, signal=None, fence=None):
        """`wait` and `signal` are (semaphore, value)."""
        infos = {
            f"p{word}SemaphoreInfos": [
                vk.VkSemaphoreSubmitInfo(semaphore=pair[0], value=pair[1], stageMask=ALL_STAGES)
            ]
            for word, pair in (("Wait", wait), ("Signal", signal))
            if pair
        }
        buffers = [vk.VkCommandBufferSubmitInfo(commandBuffer=each.end()) for each in recordings]
        info = vk.VkSubmitInfo2(pCommandBufferInfos=buffers, **infos)
        assert self.function("vkQueueSubmit2")(self.queue, 1, ffi.addressof(info), fence or ffi.NULL) == 0

    def run(self, *recordings):
        self.submit(*recordings)
        vk.vkQueueWaitIdle(self.queue)


class Recording:
    def __init__(self, engine, secondary=False, flags=0):
        self.engine, self.is_open = engine, True
        self.pool = engine.create("CommandPool", queueFamilyIndex=0)
        info = vk.VkCommandBufferAllocateInfo(
            commandPool=self.pool, level=int(secondary), commandBufferCount=1
        )
        self.handle = vk.vkAllocateCommandBuffers(engine.device, info)[0]
        inherited = vk.VkCommandBufferInheritanceInfo()
        vk.vkBeginCommandBuffer(
            self.handle, vk.VkCommandBufferBeginInfo(flags=flags, pInheritanceInfo=inherited)
        )

    def end(self):
        if self.is_open:
            self.is_open = False
            vk.vkEndCommandBuffer(self.handle)
        return self.handle

    def bind(self, pipeline, resources=None, push=(0, 0, 1), set_=None, offsets=()):
        vk.vkCmdBindPipeline(self.handle, POINT, pipeline.handle)
        if resources or set_:
            sets = [set_ or self.engine.set(pipeline, resources)]
            vk.vkCmdBindDescriptorSets(
                self.handle, POINT, pipeline.layout, 0, 1, sets, len(offsets), list(offsets) or None
            )
        data = push if isinstance(push, np.ndarray) else np.array(push, np.uint32)
        stage = vk.VK_SHADER_STAGE_COMPUTE_BIT
        vk.vkCmdPushConstants(self.handle, pipeline.layout, stage, 0, data.nbytes, ffi.from_buffer(data))
        return self

    def dispatch(self, *arguments, groups=1, **keywords):
        if arguments:
            self.bind(*arguments, **keywords)
        vk.vkCmdDispatch(self.handle, groups, 1, 1)
        return self

    def barrier(self, stages=(COMPUTE, COMPUTE), accesses=(WRITE, READ | WRITE)):
        barrier = vk.VkMemoryBarrier(srcAccessMask=accesses[0], dstAccessMask=accesses[1])
        vk.vkCmdPipelineBarrier(self.handle, *stages, 0, 1, [barrier], 0, None, 0, None)
        return self

    def buffer_barrier2(self, buffer, offset, size):
        barrier = vk.VkBufferMemoryBarrier2(
            srcStageMask=COMPUTE,
            srcAccessMask=1 << 34,
            dstStageMask=COMPUTE,
            dstAccessMask=1 << 33,
            buffer=buffer.handle,
            offset=offset,
            size=size,
        )
        info = vk.VkDependencyInfo(pBufferMemoryBarriers=[barrier])
        self.engine.function("vkCmdPipelineBarrier2")(self.handle, ffi.addressof(info))
        return self

    def layout(self, image, old, new, stages=None, levels=COLOUR):
        """With `stages`, it orders only those, and no access."""
        accesses = 0 if stages else vk.VK_ACCESS_MEMORY_READ_BIT | vk.VK_ACCESS_MEMORY_WRITE_BIT
        stages = stages or (ALL_STAGES, ALL_STAGES)
        barrier = vk.VkImageMemoryBarrier(
            srcAccessMask=accesses,
            dstAccessMask=accesses,
            oldLayout=old,
            newLayout=new,
            image=image.handle,
            subresourceRange=levels,
        )
        vk.vkCmdPipelineBarrier(self.handle, *stages, 0, 0, None, 0, None, 1, [barrier])
        return self

    def copy(self, source, target, size, source_offset=0, target_offset=0):
        region = vk.VkBufferCopy(source_offset, target_offset, size)
        vk.vkCmdCopyBuffer(self.handle, source.handle, target.handle, 1, [region])
        return self

    def fill(self, buffer, offset, size, value=0):
        vk.vkCmdFillBuffer(self.handle, buffer.handle, offset, size, value)
        return self

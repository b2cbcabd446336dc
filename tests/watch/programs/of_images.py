"""Scenes of images: plain ones, planes of video, and those of a swapchain."""

from types import SimpleNamespace

import numpy as np
from engine import (
    COLOUR,
    COMPUTE,
    FOREVER,
    STORAGE,
    Engine,
    Recording,
    ffi,
    lib,
    vk,
)
from stage import RAMP, check, scenes

PAINT = """
layout(binding = 0, FORMAT) writeonly uniform image2D picture;
void main() { for (int y = 0; y < 16; y++) imageStore(picture, ivec2(I, y), vec4(I / 15.0, y, 0, 1)); }
"""
LOOK = """
layout(binding = 0) uniform sampler2D picture;
layout(binding = 1) writeonly buffer Target { int target[]; };
void main() { target[I] = int(round(15 * textureLod(picture, vec2(I + 0.5, 8) / 16, 0).r)); }
"""


@scenes(floats=("rgba32f", ""), normalized=("rgba8", ""), no_barrier=(None, "hazard"))
def images(gpu, format_):
    picture = gpu.image(
        16, vk.VK_FORMAT_R8G8B8A8_UNORM if format_ == "rgba8" else vk.VK_FORMAT_R32G32B32A32_SFLOAT
    )
    paint = gpu.pipeline(PAINT.replace("FORMAT", format_ or "rgba32f"), [3], suffix="+paint")
    look, c = gpu.pipeline(LOOK, [1, STORAGE]), gpu.buffer(values=0)
    general, reading = vk.VK_IMAGE_LAYOUT_GENERAL, vk.VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL
    commands = Recording(gpu).layout(picture, 0, general)
    commands.dispatch(paint, [vk.VkDescriptorImageInfo(None, picture.view, general)])
    if format_:
        commands.layout(picture, general, reading)
    sampler = gpu.create("Sampler", magFilter=1, minFilter=1)
    gpu.run(
        commands.dispatch(
            look, [vk.VkDescriptorImageInfo(sampler, picture.view, reading if format_ else general), c]
        )
    )
    check(c, 0)


@scenes(hole=(None, ""))
def table_of_images(gpu, _):
    """Its first element is never written, and never picked."""
    gpu.require("VK_EXT_descriptor_indexing")
    picture, c = gpu.image(16, vk.VK_FORMAT_R8G8B8A8_UNORM), gpu.buffer(values=0)
    source = LOOK.replace("picture;", "pictures[2];").replace("(picture,", "(pictures[1],")
    look, general = gpu.pipeline(source, [1, STORAGE], count=2), vk.VK_IMAGE_LAYOUT_GENERAL
    paint = gpu.pipeline(PAINT.replace("FORMAT", "rgba8"), [3], suffix="+paint")
    commands = Recording(gpu).layout(picture, 0, general)
    commands.dispatch(paint, [vk.VkDescriptorImageInfo(None, picture.view, general)]).barrier()
    sampler = gpu.create("Sampler", magFilter=1, minFilter=1)
    table = gpu.set(look)
    writes = list(gpu.writes(look, [vk.VkDescriptorImageInfo(sampler, picture.view, general), c], table))
    writes[0].dstArrayElement = 1
    vk.vkUpdateDescriptorSets(gpu.device, 2, writes, 0, None)
    gpu.run(commands.dispatch(look, set_=table))
    check(c, 0)


def upload(gpu, picture, rows):
    texels = gpu.buffer(values=np.tile(RAMP / 15, 16).astype(np.float32).view(np.int32))
    commands, layers = Recording(gpu).layout(picture, 0, 1), vk.VkImageSubresourceLayers(1, 0, 0, 1)
    region = vk.VkBufferImageCopy(imageSubresource=layers, imageExtent=vk.VkExtent3D(16, rows, 1))
    vk.vkCmdCopyBufferToImage(commands.handle, texels.handle, picture.handle, 1, 1, [region])
    return commands.layout(picture, 1, 1)


@scenes(whole=(16, ""), too_few_rows=(8, "uninitialized"))
def uploaded_image(gpu, rows):
    picture, look = gpu.image(16, vk.VK_FORMAT_R32_SFLOAT), gpu.pipeline(LOOK, [1, STORAGE])
    info = vk.VkDescriptorImageInfo(gpu.create("Sampler"), picture.view, 1)
    gpu.run(upload(gpu, picture, rows).dispatch(look, [info, gpu.buffer(values=0)]))


@scenes(off=(0, "bounds"), on=(1, ""))
def robust_image(gpu, robust):
    other = Engine(robust)
    other.scene = gpu.scene
    picture, c = other.image(8, vk.VK_FORMAT_R32_SFLOAT), other.buffer(values=0)
    commands = Recording(other).layout(picture, 0, 1)
    vk.vkCmdClearColorImage(commands.handle, picture.handle, 1, vk.VkClearColorValue(), 1, [COLOUR])
    fetch = other.pipeline(
        LOOK.replace("textureLod(picture, vec2(I + 0.5, 8) / 16,", "texelFetch(picture, ivec2(I, 0),"),
        [1, STORAGE],
    )
    info = vk.VkDescriptorImageInfo(other.create("Sampler"), picture.view, 1)
    other.run(commands.layout(picture, 1, 1).dispatch(fetch, [info, c]))


@scenes(averaged=(0, ""), least=(1, "weak"))
def depth(gpu, reduction):
    format_, whole = (
        vk.VK_FORMAT_D32_SFLOAT,
        vk.VkImageSubresourceRange(vk.VK_IMAGE_ASPECT_DEPTH_BIT, 0, 1, 0, 1),
    )
    picture, c = gpu.image(16, format_, (format_, whole.aspectMask)), gpu.buffer(values=0)
    commands, far = Recording(gpu).layout(picture, 0, 1, levels=whole), vk.VkClearDepthStencilValue(0.2)
    vk.vkCmdClearDepthStencilImage(commands.handle, picture.handle, 1, far, 1, [whole])
    sampler = gpu.create("Sampler", pNext=vk.VkSamplerReductionModeCreateInfo(reductionMode=reduction))
    commands.layout(picture, 1, 1, levels=whole)
    gpu.run(
        commands.dispatch(
            gpu.pipeline(LOOK, [1, STORAGE]), [vk.VkDescriptorImageInfo(sampler, picture.view, 1), c]
        )
    )
    assert c.host[0] == 3


@scenes(inside=(9, ""), too_few_rows=(8, "uninitialized"))
def unnormalized(gpu, rows):
    """With coordinates that are taken for normalized, both would sample the last row."""
    picture, c = gpu.image(16, vk.VK_FORMAT_R32_SFLOAT), gpu.buffer(values=0)
    commands = upload(gpu, picture, rows)
    sampler = gpu.create("Sampler", unnormalizedCoordinates=True, addressModeU=2, addressModeV=2)
    look = gpu.pipeline(LOOK.replace(" / 16", ""), [1, STORAGE])
    gpu.run(commands.dispatch(look, [vk.VkDescriptorImageInfo(sampler, picture.view, 1), c]))


@scenes(both=((16, 32), ""), only_the_first=((16,), "uninitialized"))
def planes(gpu, uploaded):
    """The shader looks at the second plane, which has half the sides and twice the bytes in a texel."""
    gpu.require("VK_KHR_sampler_ycbcr_conversion")
    frame = gpu.image(32, vk.VK_FORMAT_G8_B8R8_2PLANE_420_UNORM, (vk.VK_FORMAT_R8G8_UNORM, 32))
    texels = gpu.buffer(values=np.tile(np.repeat(17 * RAMP, 2), 32).astype(np.uint8).view(np.int32))
    commands, c = Recording(gpu).layout(frame, 0, 1), gpu.buffer(values=0)
    for aspect in uploaded:  # these need no barrier between them
        layers, side = vk.VkImageSubresourceLayers(aspect, 0, 0, 1), 512 // aspect
        region = vk.VkBufferImageCopy(imageSubresource=layers, imageExtent=vk.VkExtent3D(side, side, 1))
        vk.vkCmdCopyBufferToImage(commands.handle, texels.handle, frame.handle, 1, 1, [region])
    reading = vk.VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL
    info = vk.VkDescriptorImageInfo(gpu.create("Sampler"), frame.view, reading)
    gpu.run(commands.layout(frame, 1, reading).dispatch(gpu.pipeline(LOOK, [1, STORAGE]), [info, c]))
    if len(uploaded) == 2:
        check(c, 0)


@scenes(right=(1, ""), painted_twice=(2, "hazard"))
def swapchain(gpu, times):
    """Only the swapchain orders its frames. Each of its images comes round again."""
    gpu.require("VK_EXT_headless_surface")

    def call(name, *arguments):
        assert not gpu.function(f"vk{name}KHR")(*arguments)

    surface, made, index = ffi.new("VkSurfaceKHR*"), ffi.new("VkSwapchainKHR*"), ffi.new("uint32_t*", 8)
    create = ffi.cast(
        "PFN_vkCreateHeadlessSurfaceEXT",
        lib.vkGetInstanceProcAddr(gpu.instance, b"vkCreateHeadlessSurfaceEXT"),
    )
    create(gpu.instance, ffi.addressof(info := vk.VkHeadlessSurfaceCreateInfoEXT()), ffi.NULL, surface)
    format_, images = vk.VK_FORMAT_R8G8B8A8_UNORM, ffi.new("VkImage[8]")
    info = vk.VkSwapchainCreateInfoKHR(
        surface=surface[0],
        minImageCount=4,
        imageFormat=format_,
        imageExtent=vk.VkExtent2D(16, 16),
        imageArrayLayers=1,
        imageUsage=vk.VK_IMAGE_USAGE_STORAGE_BIT,
        preTransform=1,
        compositeAlpha=1,
        presentMode=vk.VK_PRESENT_MODE_FIFO_KHR,
    )
    call("CreateSwapchain", gpu.device, ffi.addressof(info), ffi.NULL, made)
    call("GetSwapchainImages", gpu.device, made[0], index, images)
    paint = gpu.pipeline(PAINT.replace("FORMAT", "rgba8"), [3])
    for _ in range(index[0] + 1):
        acquired, painted = gpu.create("Semaphore"), gpu.create("Semaphore")
        call("AcquireNextImage", gpu.device, made[0], FOREVER, acquired, ffi.NULL, index)
        picture = SimpleNamespace(handle=images[index[0]])
        view = gpu.create(
            "ImageView", image=picture.handle, viewType=1, format=format_, subresourceRange=COLOUR
        )
        commands = Recording(gpu).layout(picture, 0, 1, (vk.VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, COMPUTE))
        for _ in range(times):
            commands.dispatch(paint, [vk.VkDescriptorImageInfo(None, view, 1)])
        commands.layout(
            picture, 1, vk.VK_IMAGE_LAYOUT_PRESENT_SRC_KHR, (COMPUTE, vk.VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT)
        )
        gpu.submit(commands, wait=(acquired, 0), signal=(painted, 0))
        info = vk.VkPresentInfoKHR(pWaitSemaphores=[painted], pSwapchains=[made[0]], pImageIndices=[index[0]])
        call("QueuePresent", gpu.queue, ffi.addressof(info))
    vk.vkDeviceWaitIdle(gpu.device)
    call("DestroySwapchain", gpu.device, made[0], ffi.NULL)

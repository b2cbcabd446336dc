// Images: the program's own, and those of its swapchains.
#include "layer.h"

#define HOST_TRANSFER_USAGE 0x400000
#define OF_SHADERS (VK_IMAGE_USAGE_STORAGE_BIT | VK_IMAGE_USAGE_SAMPLED_BIT)
#define WRITTEN_UNSEEN \
    (VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT | HOST_TRANSFER_USAGE)

typedef struct {
    Object object;
    u32 count;
    VkImage images[];
} Swapchain;

static bool is_worth_copying(const VkImageCreateInfo* info) {
    return texels_of(info->format).bytes && info->samples == VK_SAMPLE_COUNT_1_BIT &&
           info->usage & OF_SHADERS;
}

static Resource* note_image(Device* device, VkImage handle, const VkImageCreateInfo* info, bool is_shared) {
    Resource* image = REMEMBER(device, IMAGE, handle, sizeof *image);
    Texels texels = image->texels = texels_of(info->format);
    image->copyable = is_worth_copying(info) && info->usage & VK_IMAGE_USAGE_TRANSFER_SRC_BIT;
    image->is_disjoint = info->flags & VK_IMAGE_CREATE_DISJOINT_BIT;
    image->extent = info->extent;
    image->levels = texels.planes ? texels.planes : info->mipLevels;
    image->layers = info->arrayLayers;
    bool has_depth = info->format >= VK_FORMAT_D16_UNORM && info->format <= VK_FORMAT_D32_SFLOAT_S8_UINT;
    bool written_unseen = is_shared || has_depth || info->tiling != VK_IMAGE_TILING_OPTIMAL ||
                          info->flags & VK_IMAGE_CREATE_ALIAS_BIT || info->usage & WRITTEN_UNSEEN;
    LOG("image", image->object.id, info->extent.width, info->extent.height, info->extent.depth, image->levels,
        image->layers, texels.bytes, written_unseen, texels.x_shift, texels.y_shift, texels.chroma_bytes);
    return image;
}

// One that is shared keeps its usage, on which both sides must agree.
VkResult on_CreateImage(VkDevice handle, const VkImageCreateInfo* info,
                        const VkAllocationCallbacks* allocator, VkImage* made) {
    Device* device = device_of(handle);
    bool is_shared = chained(info->pNext, VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO) ||
                     chained(info->pNext, VK_STRUCTURE_TYPE_IMAGE_SWAPCHAIN_CREATE_INFO_KHR);
    VkImageCreateInfo changed = *info;
    if (is_worth_copying(info) && !is_shared) changed.usage |= VK_IMAGE_USAGE_TRANSFER_SRC_BIT;
    VkResult result = device->CreateImage(handle, &changed, allocator, made);
    LOCKED;
    if (result == VK_SUCCESS) note_image(device, *made, &changed, is_shared);
    return result;
}

VkResult on_CreateSwapchain(VkDevice handle, const VkSwapchainCreateInfoKHR* info,
                            const VkAllocationCallbacks* allocator, VkSwapchainKHR* made) {
    Device* device = device_of(handle);
    VkSwapchainCreateInfoKHR changed = *info;
    VkSurfaceCapabilitiesKHR surface;
    if (info->imageUsage & OF_SHADERS &&
        !device->surface_capabilities(device->adapter, info->surface, &surface))
        changed.imageUsage |= surface.supportedUsageFlags & VK_IMAGE_USAGE_TRANSFER_SRC_BIT;
    VkResult result = device->CreateSwapchain(handle, &changed, allocator, made);
    u32 count;
    if (result != VK_SUCCESS || device->GetSwapchainImages(handle, *made, &count, NULL)) return result;
    LOCKED;
    Swapchain* swapchain =
        REMEMBER(device, SWAPCHAIN_KHR, *made, sizeof *swapchain + count * sizeof(VkImage));
    if (!device->GetSwapchainImages(handle, *made, &count, swapchain->images)) swapchain->count = count;
    VkImageCreateInfo like = {.format = info->imageFormat,
                              {info->imageExtent.width, info->imageExtent.height, 1},
                              .mipLevels = 1,
                              info->imageArrayLayers,
                              VK_SAMPLE_COUNT_1_BIT,
                              .usage = changed.imageUsage};
    for (u32 i = 0; i < swapchain->count; i++)
        note_image(device, swapchain->images[i], &like, true)->of_swapchain = true;
    return result;
}

void on_DestroySwapchain(VkDevice handle, VkSwapchainKHR destroyed, const VkAllocationCallbacks* allocator) {
    Device* device = device_of(handle);
    {
        LOCKED;
        Swapchain* swapchain = FIND(device, SWAPCHAIN_KHR, destroyed);
        while (swapchain && swapchain->count)
            destroy(handle, VK_OBJECT_TYPE_IMAGE, swapchain->images[--swapchain->count], NULL);
    }
    device->DestroySwapchain(handle, destroyed, allocator);
}

static VkResult note_acquired(Device* device, VkSwapchainKHR handle, const u32* index, VkResult result) {
    LOCKED;
    const Swapchain* swapchain = FIND(device, SWAPCHAIN_KHR, handle);
    if ((result == VK_SUCCESS || result == VK_SUBOPTIMAL_KHR) && swapchain && *index < swapchain->count)
        LOG("acquired", ID(device, IMAGE, swapchain->images[*index]));
    return result;
}

VkResult on_AcquireNextImage(VkDevice handle, VkSwapchainKHR swapchain, u64 timeout, VkSemaphore semaphore,
                             VkFence fence, u32* index) {
    Device* device = device_of(handle);
    return note_acquired(device, swapchain, index,
                         device->AcquireNextImage(handle, swapchain, timeout, semaphore, fence, index));
}

VkResult on_AcquireNextImage2(VkDevice handle, const VkAcquireNextImageInfoKHR* info, u32* index) {
    Device* device = device_of(handle);
    return note_acquired(device, info->swapchain, index, device->AcquireNextImage2(handle, info, index));
}

// Views and samplers. Each is described by a blob, which descriptors then name.
#include "layer.h"

VkResult on_CreateBufferView(VkDevice handle, const VkBufferViewCreateInfo* info,
                             const VkAllocationCallbacks* allocator, VkBufferView* made) {
    Device* device = device_of(handle);
    VkResult result = device->CreateBufferView(handle, info, allocator, made);
    if (result != VK_SUCCESS) return result;
    LOCKED;
    View* view = REMEMBER(device, BUFFER_VIEW, *made, sizeof *view);
    const Resource* buffer = FIND(device, BUFFER, info->buffer);
    if (!buffer) return result;
    view->descriptor =
        (Descriptor){buffer->object, info->offset, MIN(info->range, buffer->size - info->offset),
                     .view = store(NUMBERS(info->format))};
    return result;
}

static bool swizzles(VkComponentMapping mapping) {
    VkComponentSwizzle channels[] = {mapping.r, mapping.g, mapping.b, mapping.a};
    for (u32 i = 0; i < 4; i++) {
        if (channels[i] != VK_COMPONENT_SWIZZLE_IDENTITY && channels[i] != VK_COMPONENT_SWIZZLE_R + i)
            return true;
    }
    return false;
}

VkResult on_CreateImageView(VkDevice handle, const VkImageViewCreateInfo* info,
                            const VkAllocationCallbacks* allocator, VkImageView* made) {
    Device* device = device_of(handle);
    VkResult result = device->CreateImageView(handle, info, allocator, made);
    if (result != VK_SUCCESS) return result;
    LOCKED;
    View* view = REMEMBER(device, IMAGE_VIEW, *made, sizeof *view);
    const Resource* image = FIND(device, IMAGE, info->image);
    VkImageSubresourceRange range = planes_as_levels(image, info->subresourceRange);
    if (!image || range.baseArrayLayer >= image->layers) return result;  // slices of a volume
    range.levelCount = MIN(range.levelCount, image->levels - range.baseMipLevel);
    range.layerCount = MIN(range.layerCount, image->layers - range.baseArrayLayer);
    u64 blob = store(NUMBERS(info->format, info->viewType, range.baseMipLevel, range.levelCount,
                             range.baseArrayLayer, range.layerCount, swizzles(info->components)));
    view->descriptor = (Descriptor){image->object, .view = blob, .range = range};
    return result;
}

VkResult on_CreateSampler(VkDevice handle, const VkSamplerCreateInfo* info,
                          const VkAllocationCallbacks* allocator, VkSampler* made) {
    Device* device = device_of(handle);
    VkResult result = device->CreateSampler(handle, info, allocator, made);
    if (result != VK_SUCCESS) return result;
    LOCKED;
    Object* sampler = REMEMBER(device, SAMPLER, *made, sizeof *sampler);
    const VkSamplerReductionModeCreateInfo* reduction =
        chained(info->pNext, VK_STRUCTURE_TYPE_SAMPLER_REDUCTION_MODE_CREATE_INFO);
    // So many levels are sampled as the shader asks, and with one filter.
    bool is_plain = info->minLod <= 0 && info->mipLodBias == 0 && info->minFilter == info->magFilter;
    u32 levels = 1 + (u32)(is_plain ? MIN(MAX(info->maxLod, 0), 32) : 0);
    sampler->id = store(NUMBERS(info->magFilter, info->mipmapMode, info->addressModeU, info->addressModeV,
                                info->addressModeW, info->borderColor, info->unnormalizedCoordinates,
                                reduction ? reduction->reductionMode : 0, levels));
    return result;
}

// Copies, fills and clears. Each is recorded as the regions that it touches, and then its name.
#include "layer.h"

#define BUFFER_ID(handle) ID(device, BUFFER, handle)
#define IMAGE_ID(handle) ID(device, IMAGE, handle)
// The regions of both generations of a command have the same members.
#define REGIONS(count, regions) for (__auto_type region = regions; region < regions + count; region++)
#define END(name) RECORD(&commands->text, "transfer", store_text("vkCmd" name))

static void record_texels(Commands* commands, VkImage image, bool writes, VkImageSubresourceLayers layers,
                          VkOffset3D offset, VkExtent3D extent) {
    VkImageSubresourceRange range = {layers.aspectMask, layers.mipLevel, 1, 0, 0};
    u32 level = planes_as_levels(FIND(commands->device, IMAGE, image), range).baseMipLevel;
    RECORD(&commands->text, "texels", ID(commands->device, IMAGE, image), writes, level,
           layers.baseArrayLayer, layers.layerCount, offset.x, offset.y, offset.z, extent.width,
           extent.height, extent.depth);
}

static void record_corners(Commands* commands, VkImage image, bool writes, VkImageSubresourceLayers layers,
                           const VkOffset3D corners[2]) {
    VkOffset3D a = corners[0], b = corners[1];
    record_texels(commands, image, writes, layers, (VkOffset3D){MIN(a.x, b.x), MIN(a.y, b.y), MIN(a.z, b.z)},
                  (VkExtent3D){abs(a.x - b.x), abs(a.y - b.y), abs(a.z - b.z)});
}

#define BETWEEN_BUFFERS(from, to, count, regions)                                          \
    REGIONS(count, regions) {                                                              \
        RECORD(&commands->text, "copy", BUFFER_ID(from), region->srcOffset, BUFFER_ID(to), \
               region->dstOffset, region->size);                                           \
    }

// "rows" are the buffer's side of the texels before them.
#define BETWEEN_BUFFER_AND_IMAGE(buffer, image, to_image, count, regions)                                 \
    REGIONS(count, regions) {                                                                             \
        record_texels(commands, image, to_image, region->imageSubresource, region->imageOffset,           \
                      region->imageExtent);                                                               \
        RECORD(&commands->text, "rows", BUFFER_ID(buffer), region->bufferOffset, region->bufferRowLength, \
               region->bufferImageHeight);                                                                \
    }

#define BETWEEN_IMAGES(from, to, count, regions)                                                         \
    REGIONS(count, regions) {                                                                            \
        record_texels(commands, from, false, region->srcSubresource, region->srcOffset, region->extent); \
        record_texels(commands, to, true, region->dstSubresource, region->dstOffset, region->extent);    \
    }

#define SCALED(from, to, count, regions)                                                   \
    REGIONS(count, regions) {                                                              \
        record_corners(commands, from, false, region->srcSubresource, region->srcOffsets); \
        record_corners(commands, to, true, region->dstSubresource, region->dstOffsets);    \
    }

void on_CmdCopyBuffer(VkCommandBuffer handle, VkBuffer from, VkBuffer to, u32 count,
                      const VkBufferCopy* regions) {
    COMMANDS(handle);
    BETWEEN_BUFFERS(from, to, count, regions);
    END("CopyBuffer");
    device->CmdCopyBuffer(handle, from, to, count, regions);
}

void on_CmdCopyBuffer2(VkCommandBuffer handle, const VkCopyBufferInfo2* info) {
    COMMANDS(handle);
    BETWEEN_BUFFERS(info->srcBuffer, info->dstBuffer, info->regionCount, info->pRegions);
    END("CopyBuffer2");
    device->CmdCopyBuffer2(handle, info);
}

void on_CmdFillBuffer(VkCommandBuffer handle, VkBuffer buffer, VkDeviceSize offset, VkDeviceSize size,
                      u32 value) {
    COMMANDS(handle);
    RECORD(&commands->text, "fill", BUFFER_ID(buffer), offset, size);
    END("FillBuffer");
    device->CmdFillBuffer(handle, buffer, offset, size, value);
}

void on_CmdUpdateBuffer(VkCommandBuffer handle, VkBuffer buffer, VkDeviceSize offset, VkDeviceSize size,
                        const void* data) {
    COMMANDS(handle);
    RECORD(&commands->text, "fill", BUFFER_ID(buffer), offset, size);
    END("UpdateBuffer");
    device->CmdUpdateBuffer(handle, buffer, offset, size, data);
}

void on_CmdCopyQueryPoolResults(VkCommandBuffer handle, VkQueryPool pool, u32 first, u32 count,
                                VkBuffer buffer, VkDeviceSize offset, VkDeviceSize stride,
                                VkQueryResultFlags flags) {
    COMMANDS(handle);
    // A query has at least this much, and the last need not have a whole stride.
    u64 least =
        (flags & VK_QUERY_RESULT_64_BIT ? 8 : 4) * (flags & VK_QUERY_RESULT_WITH_AVAILABILITY_BIT ? 2 : 1);
    const Resource* target = FIND(device, BUFFER, buffer);
    u64 room = target ? target->size - MIN(offset, target->size) : 0;
    u64 size = count ? MAX((count - 1) * stride + least, MIN(count * stride, room)) : 0;
    RECORD(&commands->text, "fill", BUFFER_ID(buffer), offset, size);
    END("CopyQueryPoolResults");
    device->CmdCopyQueryPoolResults(handle, pool, first, count, buffer, offset, stride, flags);
}

void on_CmdCopyBufferToImage(VkCommandBuffer handle, VkBuffer from, VkImage to, VkImageLayout layout,
                             u32 count, const VkBufferImageCopy* regions) {
    COMMANDS(handle);
    BETWEEN_BUFFER_AND_IMAGE(from, to, true, count, regions);
    END("CopyBufferToImage");
    device->CmdCopyBufferToImage(handle, from, to, layout, count, regions);
}

void on_CmdCopyBufferToImage2(VkCommandBuffer handle, const VkCopyBufferToImageInfo2* info) {
    COMMANDS(handle);
    BETWEEN_BUFFER_AND_IMAGE(info->srcBuffer, info->dstImage, true, info->regionCount, info->pRegions);
    END("CopyBufferToImage2");
    device->CmdCopyBufferToImage2(handle, info);
}

void on_CmdCopyImageToBuffer(VkCommandBuffer handle, VkImage from, VkImageLayout layout, VkBuffer to,
                             u32 count, const VkBufferImageCopy* regions) {
    COMMANDS(handle);
    BETWEEN_BUFFER_AND_IMAGE(to, from, false, count, regions);
    END("CopyImageToBuffer");
    device->CmdCopyImageToBuffer(handle, from, layout, to, count, regions);
}

void on_CmdCopyImageToBuffer2(VkCommandBuffer handle, const VkCopyImageToBufferInfo2* info) {
    COMMANDS(handle);
    BETWEEN_BUFFER_AND_IMAGE(info->dstBuffer, info->srcImage, false, info->regionCount, info->pRegions);
    END("CopyImageToBuffer2");
    device->CmdCopyImageToBuffer2(handle, info);
}

void on_CmdCopyImage(VkCommandBuffer handle, VkImage from, VkImageLayout from_layout, VkImage to,
                     VkImageLayout to_layout, u32 count, const VkImageCopy* regions) {
    COMMANDS(handle);
    BETWEEN_IMAGES(from, to, count, regions);
    END("CopyImage");
    device->CmdCopyImage(handle, from, from_layout, to, to_layout, count, regions);
}

void on_CmdCopyImage2(VkCommandBuffer handle, const VkCopyImageInfo2* info) {
    COMMANDS(handle);
    BETWEEN_IMAGES(info->srcImage, info->dstImage, info->regionCount, info->pRegions);
    END("CopyImage2");
    device->CmdCopyImage2(handle, info);
}

void on_CmdResolveImage(VkCommandBuffer handle, VkImage from, VkImageLayout from_layout, VkImage to,
                        VkImageLayout to_layout, u32 count, const VkImageResolve* regions) {
    COMMANDS(handle);
    BETWEEN_IMAGES(from, to, count, regions);
    END("ResolveImage");
    device->CmdResolveImage(handle, from, from_layout, to, to_layout, count, regions);
}

void on_CmdResolveImage2(VkCommandBuffer handle, const VkResolveImageInfo2* info) {
    COMMANDS(handle);
    BETWEEN_IMAGES(info->srcImage, info->dstImage, info->regionCount, info->pRegions);
    END("ResolveImage2");
    device->CmdResolveImage2(handle, info);
}

void on_CmdBlitImage(VkCommandBuffer handle, VkImage from, VkImageLayout from_layout, VkImage to,
                     VkImageLayout to_layout, u32 count, const VkImageBlit* regions, VkFilter filter) {
    COMMANDS(handle);
    SCALED(from, to, count, regions);
    END("BlitImage");
    device->CmdBlitImage(handle, from, from_layout, to, to_layout, count, regions, filter);
}

void on_CmdBlitImage2(VkCommandBuffer handle, const VkBlitImageInfo2* info) {
    COMMANDS(handle);
    SCALED(info->srcImage, info->dstImage, info->regionCount, info->pRegions);
    END("BlitImage2");
    device->CmdBlitImage2(handle, info);
}

void on_CmdClearColorImage(VkCommandBuffer handle, VkImage image, VkImageLayout layout,
                           const VkClearColorValue* colour, u32 count,
                           const VkImageSubresourceRange* ranges) {
    COMMANDS(handle);
    REGIONS(count, ranges) {
        RECORD(&commands->text, "clear", IMAGE_ID(image), region->baseMipLevel, region->levelCount,
               region->baseArrayLayer, region->layerCount);
    }
    END("ClearColorImage");
    device->CmdClearColorImage(handle, image, layout, colour, count, ranges);
}

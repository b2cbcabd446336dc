// The layer's own buffers, which the host can read, and the commands that copy into them.
#include "layer.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define FIRST_BLOCK_BYTES 16384ULL
#define MOST_BYTES (4ULL << 30)  // at one time

static u64 staged_bytes;

// The host reads it, so cached memory is best; and memory on the device is the program's.
static int memory_type(const Device* device, u32 allowed) {
    VkMemoryPropertyFlags needed = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    int found = -1;
    for (u32 i = 0; i < device->memory.memoryTypeCount; i++) {
        VkMemoryPropertyFlags flags = device->memory.memoryTypes[i].propertyFlags;
        if (!(allowed >> i & 1) || (flags & needed) != needed) continue;
        if (flags & VK_MEMORY_PROPERTY_HOST_CACHED_BIT) return i;
        if (found < 0) found = i;
    }
    return found;
}

static void destroy_staging(Device* device, const Staging* staging) {
    device->DestroyBuffer(device->handle, staging->buffer, NULL);
    device->FreeMemory(device->handle, staging->memory, NULL);
}

static bool create_staging(Device* device, Staging* staging) {
    VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                               .size = staging->size,
                               .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    if (device->CreateBuffer(device->handle, &info, NULL, &staging->buffer)) return false;
    VkMemoryRequirements needs;
    device->GetBufferMemoryRequirements(device->handle, staging->buffer, &needs);
    int type = memory_type(device, needs.memoryTypeBits);
    VkMemoryAllocateInfo allocation = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, needs.size, type};
    if (type < 0 || device->AllocateMemory(device->handle, &allocation, NULL, &staging->memory)) {
        staging->memory = NULL;
    } else if (!device->BindBufferMemory(device->handle, staging->buffer, staging->memory, 0) &&
               !device->MapMemory(device->handle, staging->memory, 0, WHOLE_SIZE, 0,
                                  (void**)&staging->data)) {
        return true;
    }
    destroy_staging(device, staging);
    return false;
}

bool is_short_of_staging(void) { return staged_bytes > MOST_BYTES / 4; }

// `room->used` is where the reserved bytes start.
bool reserve_staging(Commands* commands, u64 size, Staging* room) {
    EACH(Staging, staging, commands->stagings) {
        if (staging->used + size > staging->size) continue;
        *room = *staging;
        staging->used += size;
        return true;
    }
    u64 blocks = commands->stagings.size / sizeof(Staging);
    Staging made = {.size = MAX(size, FIRST_BLOCK_BYTES << MIN(blocks, 12))};  // allocations are few
    // lavapipe keeps all memory in one file, and the program needs its share of that.
    if (commands->device->is_cpu && staged_bytes + made.size > file_size_limit() / 4) stop_recording(EFBIG);
    if (!recording || staged_bytes + made.size > MOST_BYTES || !create_staging(commands->device, &made))
        return false;
    staged_bytes += made.size;
    APPEND(&commands->stagings, made);
    return reserve_staging(commands, size, room);
}

void free_stagings(Commands* commands) {
    EACH(Staging, staging, commands->stagings) {
        destroy_staging(commands->device, staging);
        staged_bytes -= staging->size;
    }
    release(&commands->stagings);
}

static VkExtent3D extent_at(const Resource* image, u32 level) {
    VkExtent3D whole = image->extent;
    if (image->texels.planes && level)
        return (VkExtent3D){whole.width >> image->texels.x_shift, whole.height >> image->texels.y_shift, 1};
    return (VkExtent3D){MAX(whole.width >> level, 1), MAX(whole.height >> level, 1),
                        MAX(whole.depth >> level, 1)};
}

static u64 level_bytes(const Resource* image, u32 level, u32 layers) {
    VkExtent3D extent = extent_at(image, level);
    u32 bytes = image->texels.planes && level ? image->texels.chroma_bytes : image->texels.bytes;
    return (u64)extent.width * extent.height * extent.depth * layers * bytes;
}

// A descriptor that reaches past its buffer is the program's fault, and must not become the layer's.
u64 part_bytes(const Resource* resource, const Descriptor* place) {
    if (resource->object.type == VK_OBJECT_TYPE_BUFFER) {
        return MIN(place->size, resource->size - MIN(place->offset, resource->size));
    }
    u64 size = 0;
    for (u32 i = 0; i < place->range.levelCount; i++) {
        size += level_bytes(resource, place->range.baseMipLevel + i, place->range.layerCount);
    }
    return size;
}

#define ANY_ACCESS (VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT)

void full_barrier(Commands* commands) {
    VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_MEMORY_WRITE_BIT,
                               ANY_ACCESS | VK_ACCESS_HOST_READ_BIT};
    commands->device->CmdPipelineBarrier(commands->handle, ALL_STAGES,
                                         ALL_STAGES | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0, NULL, 0,
                                         NULL);
}

static void change_layout(Commands* commands, const Descriptor* place, VkImageLayout from, VkImageLayout to) {
    if (from == to) return;
    VkImageSubresourceRange range = place->range;
    const Resource* image = alive(commands->device, place->resource);
    if (image->texels.planes) {  // they have one layout, unless each has memory of its own
        range.aspectMask = image->is_disjoint ? range.aspectMask : VK_IMAGE_ASPECT_COLOR_BIT;
        range.baseMipLevel = 0, range.levelCount = 1;
    }
    VkImageMemoryBarrier barrier = {VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                    NULL,
                                    VK_ACCESS_MEMORY_WRITE_BIT,
                                    ANY_ACCESS,
                                    from,
                                    to,
                                    ~0u,
                                    ~0u,
                                    (VkImage)place->resource.handle,
                                    range};
    commands->device->CmdPipelineBarrier(commands->handle, ALL_STAGES, ALL_STAGES, 0, 0, NULL, 0, NULL, 1,
                                         &barrier);
}

// An image goes level by level, then layer by layer.
void copy_out(Commands* commands, const Descriptor* place, VkBuffer to, u64 offset) {
    Device* device = commands->device;
    const Resource* resource = alive(device, place->resource);
    if (resource->object.type == VK_OBJECT_TYPE_BUFFER) {
        VkBufferCopy region = {place->offset, offset, part_bytes(resource, place)};
        device->CmdCopyBuffer(commands->handle, (VkBuffer)resource->object.handle, to, 1, &region);
        return;
    }
    VkImageLayout layout =
        place->layout == VK_IMAGE_LAYOUT_GENERAL ? place->layout : VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;
    change_layout(commands, place, place->layout, layout);
    const VkImageSubresourceRange* range = &place->range;
    for (u32 level = range->baseMipLevel; level < range->baseMipLevel + range->levelCount; level++) {
        VkBufferImageCopy region = {
            .bufferOffset = offset,
            .imageSubresource = {range->aspectMask, level, range->baseArrayLayer, range->layerCount},
            .imageExtent = extent_at(resource, level)};
        if (resource->texels.planes) {
            region.imageSubresource.aspectMask = VK_IMAGE_ASPECT_PLANE_0_BIT << level;
            region.imageSubresource.mipLevel = 0;
        }
        device->CmdCopyImageToBuffer(commands->handle, (VkImage)resource->object.handle, layout, to, 1,
                                     &region);
        offset += level_bytes(resource, level, range->layerCount);
    }
    change_layout(commands, place, layout, place->layout);
}

// The program's writes through a mapping cannot be seen. But a CPU driver's memory is ordinary pages, and
// Linux tells which of those nothing has touched.
void record_untouched(List* text, Device* device, const Descriptor* place) {
    const Resource* buffer = alive(device, place->resource);
    if (!device->is_cpu || !buffer || buffer->object.type != VK_OBJECT_TYPE_BUFFER) return;
    const Resource* memory = alive(device, buffer->memory);
    if (!memory || !memory->mapped || memory->mappings != 1) return;
    int file = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    if (file < 0) return;
    u64 page = sysconf(_SC_PAGESIZE), origin = (u64)memory->mapped,
        start = origin + buffer->offset + place->offset;
    u64 first = start / page, count = (start + part_bytes(buffer, place) + page - 1) / page - first;
    u64* states = zeroed(count * sizeof *states);
    if (pread(file, states, count * sizeof *states, first * sizeof *states) !=
        (ssize_t)(count * sizeof *states)) {
        count = 0;
    }
    for (u64 i = 0, run = 0; i <= count; i++) {
        if (i < count && !(states[i] >> 62)) continue;  // the two bits say present, and swapped
        u64 from = MAX((first + run) * page, origin);
        if (run < i) RECORD(text, "untouched", memory->object.id, from - origin, (first + i) * page - from);
        run = i + 1;
    }
    free(states);
    close(file);
}

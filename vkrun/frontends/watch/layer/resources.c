// Memory and buffers, and the binding and destruction of these and of images.
#include "layer.h"

Resource* alive(Device* device, Object reference) {
    Resource* resource = find(device, reference.type, reference.handle);
    return resource && resource->object.id == reference.id ? resource : NULL;
}

void destroy_if_free(Device* device, Resource* resource) {
    if (resource->holds || !resource->destroyed) return;
    const VkAllocationCallbacks* allocator = resource->allocator.pfnFree ? &resource->allocator : NULL;
    void* handle = (void*)resource->object.handle;
    switch (resource->object.type) {
        case VK_OBJECT_TYPE_BUFFER: device->DestroyBuffer(device->handle, handle, allocator); break;
        case VK_OBJECT_TYPE_IMAGE:
            if (!resource->of_swapchain) device->DestroyImage(device->handle, handle, allocator);
            break;
        default: device->FreeMemory(device->handle, handle, allocator);
    }
    free(resource);
}

void destroy(VkDevice owner, VkObjectType type, void* handle, const VkAllocationCallbacks* allocator) {
    LOCKED;
    Device* device = device_of(owner);
    Resource* resource = find(device, type, (u64)handle);
    if (resource) {
        LOG("destroy", resource->object.id);
        forget(device, &resource->object);
    } else {  // an extension made it
        resource = zeroed(sizeof *resource);
        resource->object = (Object){type, (u64)handle, 0};
    }
    List* addressable = &device->addressable;
    EACH(Resource*, each, *addressable) {
        if (*each == resource) *each = *(Resource**)(addressable->data + (addressable->size -= sizeof *each));
    }
    resource->destroyed = true;
    if (allocator) resource->allocator = *allocator;
    destroy_if_free(device, resource);
}

void on_FreeMemory(VkDevice device, VkDeviceMemory memory, const VkAllocationCallbacks* allocator) {
    destroy(device, VK_OBJECT_TYPE_DEVICE_MEMORY, memory, allocator);
}

void on_DestroyBuffer(VkDevice device, VkBuffer buffer, const VkAllocationCallbacks* allocator) {
    destroy(device, VK_OBJECT_TYPE_BUFFER, buffer, allocator);
}

void on_DestroyImage(VkDevice device, VkImage image, const VkAllocationCallbacks* allocator) {
    destroy(device, VK_OBJECT_TYPE_IMAGE, image, allocator);
}

// Whatever else is chained imports or exports it, so that others may write it.
static bool is_shared(const VkMemoryAllocateInfo* info) {
    for (const VkBaseInStructure* link = info->pNext; link; link = link->pNext) {
        if (link->sType != VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO &&
            link->sType != VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO &&
            link->sType != VK_STRUCTURE_TYPE_MEMORY_PRIORITY_ALLOCATE_INFO_EXT) {
            return true;
        }
    }
    const VkMemoryAllocateFlagsInfo* flags =
        chained(info->pNext, VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO);
    return flags && flags->flags & 8;  // VK_MEMORY_ALLOCATE_ZERO_INITIALIZE_BIT_EXT
}

// Only on request, since it changes the results of a program that reads what it never wrote.
static void poison(Device* device, VkDeviceMemory memory, const VkMemoryAllocateInfo* info) {
    const char* word = getenv("VKRUN_WATCH_POISON");
    VkMemoryPropertyFlags flags = device->memory.memoryTypes[info->memoryTypeIndex].propertyFlags;
    u32* words;
    if (!word || !(flags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT) || is_shared(info) ||
        device->MapMemory(device->handle, memory, 0, WHOLE_SIZE, 0, (void**)&words)) {
        return;
    }
    u32 value = strtoul(word, NULL, 10);
    for (u64 i = 0; i < info->allocationSize / sizeof value; i++) words[i] = value;
    VkMappedMemoryRange range = {VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, NULL, memory, 0, WHOLE_SIZE};
    device->FlushMappedMemoryRanges(device->handle, 1, &range);
    device->UnmapMemory(device->handle, memory);
}

VkResult on_AllocateMemory(VkDevice handle, const VkMemoryAllocateInfo* info,
                           const VkAllocationCallbacks* allocator, VkDeviceMemory* memory) {
    Device* device = device_of(handle);
    VkResult result = device->AllocateMemory(handle, info, allocator, memory);
    if (result != VK_SUCCESS) return result;
    poison(device, *memory, info);
    LOCKED;
    Resource* resource = REMEMBER(device, DEVICE_MEMORY, *memory, sizeof *resource);
    resource->size = info->allocationSize;
    LOG("memory", resource->object.id, resource->size, is_shared(info));
    return result;
}

static void note_mapping(Device* device, VkDeviceMemory handle, u64 offset, u64 size, char* data) {
    LOCKED;
    Resource* memory = FIND(device, DEVICE_MEMORY, handle);
    if (!memory) return;
    memory->mapped = data ? data - offset : NULL;
    memory->mappings += data != NULL;
    if (data) LOG("map", memory->object.id, offset, MIN(size, memory->size - offset));
}

VkResult on_MapMemory(VkDevice handle, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size,
                      VkMemoryMapFlags flags, void** data) {
    Device* device = device_of(handle);
    VkResult result = device->MapMemory(handle, memory, offset, size, flags, data);
    if (result == VK_SUCCESS) note_mapping(device, memory, offset, size, *data);
    return result;
}

VkResult on_MapMemory2(VkDevice handle, const VkMemoryMapInfoKHR* info, void** data) {
    Device* device = device_of(handle);
    VkResult result = device->MapMemory2(handle, info, data);
    if (result == VK_SUCCESS) note_mapping(device, info->memory, info->offset, info->size, *data);
    return result;
}

void on_UnmapMemory(VkDevice handle, VkDeviceMemory memory) {
    note_mapping(device_of(handle), memory, 0, 0, NULL);
    device_of(handle)->UnmapMemory(handle, memory);
}

VkResult on_UnmapMemory2(VkDevice handle, const VkMemoryUnmapInfoKHR* info) {
    note_mapping(device_of(handle), info->memory, 0, 0, NULL);
    return device_of(handle)->UnmapMemory2(handle, info);
}

VkResult on_CreateBuffer(VkDevice handle, const VkBufferCreateInfo* info,
                         const VkAllocationCallbacks* allocator, VkBuffer* buffer) {
    Device* device = device_of(handle);
    VkBufferCreateInfo copyable = *info;
    copyable.usage |= VK_BUFFER_USAGE_TRANSFER_SRC_BIT;
    VkResult result = device->CreateBuffer(handle, &copyable, allocator, buffer);
    if (result != VK_SUCCESS) return result;
    LOCKED;
    Resource* resource = REMEMBER(device, BUFFER, *buffer, sizeof *resource);
    resource->size = info->size;
    resource->copyable = !(info->flags & VK_BUFFER_CREATE_PROTECTED_BIT);
    LOG("buffer", resource->object.id, info->size);
    return result;
}

static void note_binding(Device* device, VkObjectType type, void* handle, VkDeviceMemory to, u64 offset) {
    LOCKED;
    Resource *resource = find(device, type, (u64)handle), *memory = FIND(device, DEVICE_MEMORY, to);
    if (!resource || !memory) return;
    resource->memory = memory->object;
    resource->offset = offset;
    LOG("bind", resource->object.id, memory->object.id, offset);
}

VkResult on_BindBufferMemory(VkDevice handle, VkBuffer buffer, VkDeviceMemory memory, VkDeviceSize offset) {
    note_binding(device_of(handle), VK_OBJECT_TYPE_BUFFER, buffer, memory, offset);
    return device_of(handle)->BindBufferMemory(handle, buffer, memory, offset);
}

VkResult on_BindBufferMemory2(VkDevice handle, u32 count, const VkBindBufferMemoryInfo* infos) {
    Device* device = device_of(handle);
    for (const VkBindBufferMemoryInfo* info = infos; info < infos + count; info++) {
        note_binding(device, VK_OBJECT_TYPE_BUFFER, info->buffer, info->memory, info->memoryOffset);
    }
    return device->BindBufferMemory2(handle, count, infos);
}

VkResult on_BindImageMemory(VkDevice handle, VkImage image, VkDeviceMemory memory, VkDeviceSize offset) {
    note_binding(device_of(handle), VK_OBJECT_TYPE_IMAGE, image, memory, offset);
    return device_of(handle)->BindImageMemory(handle, image, memory, offset);
}

VkResult on_BindImageMemory2(VkDevice handle, u32 count, const VkBindImageMemoryInfo* infos) {
    Device* device = device_of(handle);
    for (const VkBindImageMemoryInfo* info = infos; info < infos + count; info++) {
        note_binding(device, VK_OBJECT_TYPE_IMAGE, info->image, info->memory, info->memoryOffset);
    }
    return device->BindImageMemory2(handle, count, infos);
}

VkDeviceAddress on_GetBufferDeviceAddress(VkDevice handle, const VkBufferDeviceAddressInfo* info) {
    LOCKED;
    Device* device = device_of(handle);
    VkDeviceAddress address = device->GetBufferDeviceAddress(handle, info);
    Resource* buffer = FIND(device, BUFFER, info->buffer);
    if (buffer && !buffer->address && address) {
        buffer->address = address;
        APPEND(&device->addressable, buffer);
        LOG("address", device->id, buffer->object.id, address);
    }
    return address;
}

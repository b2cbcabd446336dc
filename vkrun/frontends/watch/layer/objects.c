// From a handle to what the layer knows of it. Most objects are forgotten only when their handle is reused.
#include "layer.h"

static Map objects;

u64 key_of(const Device* device, VkObjectType type, u64 handle) { return HASH(device->id, type, handle); }

void* find(Device* device, VkObjectType type, u64 handle) {
    return (void*)*entry(&objects, key_of(device, type, handle));
}

void* remember(Device* device, VkObjectType type, u64 handle, size_t size) {
    static u64 count;
    // A pipeline layout points to its sets' layouts, which it may outlive.
    if (type != VK_OBJECT_TYPE_DESCRIPTOR_SET_LAYOUT) free(find(device, type, handle));
    Object* object = zeroed(size);
    *object = (Object){type, handle, ++count};
    *entry(&objects, key_of(device, type, handle)) = (u64)object;
    return object;
}

void forget(Device* device, const Object* object) {
    *entry(&objects, key_of(device, object->type, object->handle)) = 0;
}

u64 id_of(Device* device, VkObjectType type, u64 handle) {
    const Object* object = find(device, type, handle);
    return object ? object->id : 0;
}

static bool is_shown(VkObjectType type) {
    return type == VK_OBJECT_TYPE_DEVICE_MEMORY || type == VK_OBJECT_TYPE_BUFFER ||
           type == VK_OBJECT_TYPE_IMAGE || type == VK_OBJECT_TYPE_SHADER_MODULE ||
           type == VK_OBJECT_TYPE_PIPELINE || type == VK_OBJECT_TYPE_SHADER_EXT;
}

VkResult on_SetDebugUtilsObjectName(VkDevice handle, const VkDebugUtilsObjectNameInfoEXT* info) {
    LOCKED;
    Device* device = device_of(handle);
    u64 id = id_of(device, info->objectType, info->objectHandle);
    if (id && is_shown(info->objectType)) {
        LOG("name", info->objectType, id, store_text(info->pObjectName));
    }
    return device->SetDebugUtilsObjectName(handle, info);
}

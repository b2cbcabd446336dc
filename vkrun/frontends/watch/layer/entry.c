// How the loader enters the layer: the instance, the devices, and the addresses of functions.
#include "layer.h"

#include <stdio.h>

#define VERSION_1_1 (1 << 22 | 1 << 12)
#define EXPORTED __attribute__((visibility("default")))

// What the loader chains to a create info, so that each layer finds the next.
typedef struct Link {
    struct Link* next;
    PFN_vkGetInstanceProcAddr instance_address;
    PFN_vkGetDeviceProcAddr device_address;  // for a device only
} Link;

typedef struct {
    VkStructureType sType;
    const void* pNext;
    int function;  // 0 where `link` follows
    Link* link;
} LinkInfo;

typedef struct {
    VkInstance handle;
    PFN_vkGetInstanceProcAddr next_address;
    PFN_vkGetPhysicalDeviceProperties properties;
    PFN_vkGetPhysicalDeviceProperties2 properties2;
    PFN_vkGetPhysicalDeviceMemoryProperties memory_properties;
    PFN_vkGetPhysicalDeviceSurfaceCapabilitiesKHR surface_capabilities;
} Instance;

static Map parents;  // instances and devices, by the dispatch table that their children share
static List devices;

static u64* parent_of(const void* dispatchable) { return entry(&parents, HASH(*(const u64*)dispatchable)); }

Device* device_of(const void* dispatchable) {
    LOCKED;
    return (Device*)*parent_of(dispatchable);
}

static Instance* instance_of(const void* dispatchable) {
    LOCKED;
    return (Instance*)*parent_of(dispatchable);
}

static Link take_link(const void* next, VkStructureType type) {
    LinkInfo* info = (LinkInfo*)chained(next, type);
    while (info->function) info = (LinkInfo*)chained(info->pNext, type);
    Link link = {.instance_address = info->link->instance_address};
    if (type == VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO) link.device_address = info->link->device_address;
    info->link = info->link->next;
    return link;
}

// NULL for an instance that may not ask.
static const char* properties2_name(const VkInstanceCreateInfo* info) {
    if (info->pApplicationInfo && info->pApplicationInfo->apiVersion >= VERSION_1_1)
        return "vkGetPhysicalDeviceProperties2";
    for (u32 i = 0; i < info->enabledExtensionCount; i++) {
        if (!strcmp(info->ppEnabledExtensionNames[i], "VK_KHR_get_physical_device_properties2"))
            return "vkGetPhysicalDeviceProperties2KHR";
    }
    return NULL;
}

static VkResult on_CreateInstance(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* allocator,
                                  VkInstance* handle) {
    PFN_vkGetInstanceProcAddr next =
        take_link(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO).instance_address;
    VkResult result = ((PFN_vkCreateInstance)next(NULL, "vkCreateInstance"))(info, allocator, handle);
    if (result != VK_SUCCESS) return result;
    const char* properties2 = properties2_name(info);
    Instance* instance = zeroed(sizeof *instance);
    *instance = (Instance){*handle,
                           next,
                           (void*)next(*handle, "vkGetPhysicalDeviceProperties"),
                           properties2 ? (void*)next(*handle, properties2) : NULL,
                           (void*)next(*handle, "vkGetPhysicalDeviceMemoryProperties"),
                           (void*)next(*handle, "vkGetPhysicalDeviceSurfaceCapabilitiesKHR")};
    LOCKED;
    open_capture();
    *parent_of(*handle) = (u64)instance;
    return result;
}

static u32 robustness(const VkDeviceCreateInfo* info) {
    const VkPhysicalDeviceRobustness2FeaturesEXT* second =
        chained(info->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ROBUSTNESS_2_FEATURES_EXT);
    if (second && second->robustBufferAccess2) return 2;
    const VkPhysicalDeviceFeatures2* all = chained(info->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2);
    const VkPhysicalDeviceFeatures* core = all ? &all->features : info->pEnabledFeatures;
    return core && core->robustBufferAccess;
}

static bool has_robust_images(const VkDeviceCreateInfo* info) {
    const VkPhysicalDeviceRobustness2FeaturesEXT* second =
        chained(info->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ROBUSTNESS_2_FEATURES_EXT);
    const VkPhysicalDeviceImageRobustnessFeatures* first =
        chained(info->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_IMAGE_ROBUSTNESS_FEATURES);
    const VkPhysicalDeviceVulkan13Features* core =
        chained(info->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES);
    return (second && second->robustImageAccess2) || (first && first->robustImageAccess) ||
           (core && core->robustImageAccess);
}

static void describe(Device* device, const Instance* instance, VkPhysicalDevice adapter) {
    VkPhysicalDeviceDriverProperties driver = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
    VkPhysicalDeviceSubgroupProperties subgroup = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES, .pNext = &driver};
    VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                       .pNext = &subgroup};
    const VkPhysicalDeviceProperties* core = &all.properties;
    instance->properties(adapter, &all.properties);
    if (instance->properties2) instance->properties2(adapter, &all);
    instance->memory_properties(adapter, &device->memory);
    device->adapter = adapter;
    device->surface_capabilities = instance->surface_capabilities;
    device->is_cpu = core->deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    LOG("device", device->id, store_text(core->deviceName), core->deviceType, store_text(driver.driverName),
        store_text(driver.driverInfo), core->apiVersion, core->driverVersion, subgroup.subgroupSize);
}

// An extension's name comes first: it is there only if the program turned that extension on.
static PFN_vkVoidFunction next_function(const Device* device, const Instance* instance, const char* name) {
    const char* suffixes[] = {"KHR", "EXT", ""};
    char whole[128];
    for (int i = 0; i < 3; i++) {
        snprintf(whole, sizeof whole, "vk%s%s", name, suffixes[i]);
        PFN_vkVoidFunction found = device->next_address(device->handle, whole);
        if (!found && strstr(name, "DebugUtils")) found = instance->next_address(instance->handle, whole);
        if (found) return found;
    }
    return NULL;
}

static VkResult on_CreateDevice(VkPhysicalDevice adapter, const VkDeviceCreateInfo* info,
                                const VkAllocationCallbacks* allocator, VkDevice* handle) {
    static u64 count;
    const Instance* instance = instance_of(adapter);
    Link link = take_link(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
    PFN_vkCreateDevice create = (PFN_vkCreateDevice)link.instance_address(instance->handle, "vkCreateDevice");
    VkResult result = create(adapter, info, allocator, handle);
    if (result != VK_SUCCESS) return result;
    LOCKED;
    Device* device = zeroed(sizeof *device);
    *device =
        (Device){*handle, ++count, link.device_address, .robust = robustness(info), has_robust_images(info)};
#define FETCH(name, suffix) device->name = (PFN_vk##name##suffix)next_function(device, instance, #name);
    HOOKED(FETCH)
    ONLY_CALLED(FETCH)
    describe(device, instance, adapter);
    *parent_of(*handle) = (u64)device;
    APPEND(&devices, device);
    return result;
}

void on_DestroyDevice(VkDevice handle, const VkAllocationCallbacks* allocator) {
    if (!handle) return;
    Device* device = device_of(handle);
    {
        LOCKED;
        EACH(Commands*, commands, device->command_buffers) reset_commands(*commands);
        release(&device->command_buffers);
    }
    device->DestroyDevice(handle, allocator);
}

void save_all_snapshots(void) {
    EACH(Device*, device, devices) save_snapshots(*device);
}

static PFN_vkVoidFunction hook_named(const char* name) {
#define ROW(name, suffix) {"vk" #name, (PFN_vkVoidFunction)on_##name},
    static const struct {
        const char* name;
        PFN_vkVoidFunction hook;
    } hooks[] = {HOOKED(ROW)};
    for (size_t i = 0; i < sizeof hooks / sizeof *hooks; i++) {
        size_t length = strlen(hooks[i].name);
        if (strncmp(name, hooks[i].name, length)) continue;
        const char* suffix = name + length;
        if (!*suffix || !strcmp(suffix, "KHR") || !strcmp(suffix, "EXT")) return hooks[i].hook;
    }
    return NULL;
}

EXPORTED PFN_vkVoidFunction vkrun_GetDeviceProcAddr(VkDevice handle, const char* name) {
    if (!strcmp(name, "vkGetDeviceProcAddr")) return (PFN_vkVoidFunction)vkrun_GetDeviceProcAddr;
    Device* device = device_of(handle);
    PFN_vkVoidFunction next = device->next_address(handle, name), hook = hook_named(name);
    return !next ? NULL : hook ? hook : note_unknown(device, name, next);
}

EXPORTED PFN_vkVoidFunction vkrun_GetInstanceProcAddr(VkInstance handle, const char* name) {
    if (!strcmp(name, "vkGetInstanceProcAddr")) return (PFN_vkVoidFunction)vkrun_GetInstanceProcAddr;
    if (!strcmp(name, "vkGetDeviceProcAddr")) return (PFN_vkVoidFunction)vkrun_GetDeviceProcAddr;
    if (!strcmp(name, "vkCreateInstance")) return (PFN_vkVoidFunction)on_CreateInstance;
    if (!strcmp(name, "vkCreateDevice")) return (PFN_vkVoidFunction)on_CreateDevice;
    const Instance* instance = handle ? instance_of(handle) : NULL;
    PFN_vkVoidFunction next = instance ? instance->next_address(handle, name) : NULL, hook = hook_named(name);
    return next && hook ? hook : next;
}

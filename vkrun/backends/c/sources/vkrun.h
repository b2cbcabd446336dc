// Runs a Plan that `vkrun export` wrote. It is C99 and C++, and needs only the headers of Vulkan 1.3.
//
// Fill the first members of a zeroed Vkrun. Call vkrun_enable, vkrun_create, vkrun_record_setup and
// vkrun_finish_setup once, vkrun_record for each run, and vkrun_destroy. A function that can fail gives
// false, and says why in `error`. Nothing here touches a queue or has global state. Names that end in an
// underscore are private. SPDX-License-Identifier: MIT
#ifndef VKRUN_H
#define VKRUN_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

#define VKRUN_FORMAT_VERSION 1
#define VKRUN_GUARD_BYTES 4096

// ---- The table that plan.h fills: what a device needs, the objects to create, and the commands. ----

typedef struct {
    const char* name;
    uint64_t size;
    uint32_t crc32;
} VkrunFile;

typedef struct {
    const char *name, *dtype;
    uint64_t size, rank;
    const uint64_t* shape;
} VkrunPort;

typedef enum { VKRUN_EXTENSION, VKRUN_FEATURE, VKRUN_PROPERTY, VKRUN_FORMAT, VKRUN_MATRIX } VkrunQuery;

// Something that the device reports. Structures go by their sType, so they may be newer than your headers.
typedef struct {
    const char* name;
    VkrunQuery query;
    bool optional;                     // it is enabled only where the device has it
    uint32_t structure, offset, size;  // where the number lies
    char test;                         // it is at least (>), at most (<), not (!) or has the bits of (&)
    uint64_t value;
    const uint32_t* about;  // a VkFormat, or the nine members of a VkCooperativeMatrixPropertiesKHR
} VkrunNeed;

// A buffer of the runtime's own. Those on the host serve only the setup.
typedef struct {
    bool on_host;
    VkrunFile contents;  // they are read from the folder if they have a name
    const char* probe;   // what the device lacks unless the setup leaves those contents in it
} VkrunStorage;

// What only the run time knows is a list of 64-bit values: the handle of each object, and then these four for
// each port and each storage. A guard band is what a buffer has to spare, where a test may see overruns.
enum { VKRUN_HANDLE, VKRUN_OFFSET, VKRUN_ADDRESS, VKRUN_GUARD_BAND, VKRUN_VALUES_OF_A_BUFFER };

// As a linker does, it adds a value to the eight bytes at a place in an info.
typedef struct {
    uint32_t at, value;
} VkrunLink;

// One call of Vulkan. Its info is the structure that the call takes, with zeros for what the links fill in.
typedef struct {
    uint32_t kind;     // the VkObjectType to create, or a VkrunCommand
    uint32_t uses[2];  // the values of its other arguments
    const void* info;
    uint32_t size, link_count;
    const VkrunLink* links;
} VkrunCall;

typedef enum {
    VKRUN_WRITE_DESCRIPTOR,
    VKRUN_BIND_PIPELINE,
    VKRUN_BIND_SET,
    VKRUN_PUSH,
    VKRUN_DISPATCH,
    VKRUN_BARRIER,
    VKRUN_FILL,
    VKRUN_UPDATE,
    VKRUN_COPY,
    VKRUN_COPY_TO_IMAGE,
    VKRUN_COPY_FROM_IMAGE,
} VkrunCommand;

typedef struct {
    const char *name, *made_for;
    uint32_t api_version;             // the least for the VkInstance and the device
    VkBufferUsageFlags buffer_usage;  // which the buffers of ports need
    uint32_t input_count, port_count, need_count, storage_count, object_count, part_count;
    const VkrunPort* ports;  // the inputs, then the outputs
    const VkrunNeed* needs;
    const VkrunStorage* storages;
    const VkrunCall *objects, *commands;  // the pipelines are the last objects
    const uint32_t* ends;                 // of the setup's commands, and then of those of each part of a run
} VkrunPlan;

// The infos of calls that take several structures.
typedef struct {
    VkWriteDescriptorSet write;
    VkDescriptorImageInfo image;
    VkDescriptorBufferInfo buffer;
} VkrunDescriptor;

typedef struct {
    VkPipelineStageFlags before, after;
    VkMemoryBarrier memory;
    VkImageMemoryBarrier image;  // if it has an image
} VkrunBarrier;

// ---- What the caller gives and holds. ----

typedef struct {
    VkBuffer buffer;
    VkDeviceSize offset, size;  // the offset is a multiple of 256
    VkDeviceMemory memory;      // only vkrun_allocate sets these two
    void* mapped;
} VkrunBuffer;

typedef struct {
    VkBaseOutStructure head;
    uint32_t members[256];
} VkrunStructure_;

typedef struct {
    const VkrunPlan* plan;
    const char* folder;
    VkInstance instance;
    VkPhysicalDevice physical_device;
    VkDevice device;
    const VkrunBuffer* buffers;       // one for each port
    VkPipelineCache cache;            // optional
    FILE* (*open)(const char* path);  // optional, for files that are not on a disk
    char error[512];

    const char* extensions_[256];  // vkrun_enable links these two into a VkDeviceCreateInfo
    VkrunStructure_ features_[24];
    VkrunBuffer* storages_;
    uint64_t* values_;
    bool is_setting_up_, is_ready_;
} Vkrun;

// ---- Errors, files and memory. ----

#define VKRUN_EACH(index, count) for (uint32_t index = 0; index < (count); ++index)
#define VKRUN_STRUCT(Type, name, TYPE) \
    Type name;                         \
    memset(&name, 0, sizeof name);     \
    name.sType = VK_STRUCTURE_TYPE_##TYPE
#define VKRUN_REQUIRE(condition, ...) \
    if (!(condition)) return vkrun_fail(run, __VA_ARGS__)
#define VKRUN_CALL(function, ...) vkrun_succeeded(run, function(__VA_ARGS__), #function)

static inline bool vkrun_fail(Vkrun* run, const char* format, ...) {
    va_list values;
    va_start(values, format);
    vsnprintf(run->error, sizeof run->error, format, values);
    va_end(values);
    return false;
}

static inline bool vkrun_succeeded(Vkrun* run, VkResult result, const char* function) {
    bool is_full = result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY;
    const char* cause = is_full ? ": out of memory" : result == VK_ERROR_DEVICE_LOST ? ": device lost" : "";
    return result == VK_SUCCESS || vkrun_fail(run, "%s gave VkResult %d%s", function, (int)result, cause);
}

// The CRC-32 of zlib. Eight bytes a round keep it quick even without optimization.
static inline uint32_t vkrun_crc32(const void* data, size_t size) {
    uint32_t table[8][256], crc = UINT32_MAX;
    for (uint32_t byte = 0, entry = 0; byte < 256; entry = ++byte)
        VKRUN_EACH(bit, 64) table[bit / 8][byte] = entry = (entry >> 1) ^ (entry & 1 ? 0xEDB88320u : 0);
    const uint8_t* at = (const uint8_t*)data;
    for (; size >= 8; size -= 8, at += 8)
        crc = table[7][at[0] ^ (crc & 255)] ^ table[6][at[1] ^ (crc >> 8 & 255)] ^
              table[5][at[2] ^ (crc >> 16 & 255)] ^ table[4][at[3] ^ (crc >> 24)] ^ table[3][at[4]] ^
              table[2][at[5]] ^ table[1][at[6]] ^ table[0][at[7]];
    while (size--) crc = table[0][(crc ^ *at++) & 255] ^ (crc >> 8);
    return ~crc;
}

// Reads a file of the folder, and checks its size and checksum. Free `*data` even if this fails.
static inline bool vkrun_read(Vkrun* run, const VkrunFile* file, void** data) {
    VKRUN_REQUIRE(*data = calloc((size_t)file->size + 2, 1), "out of memory");
    char path[4096];
    int length = snprintf(path, sizeof path, "%s/%s", run->folder ? run->folder : ".", file->name);
    VKRUN_REQUIRE(length < (int)sizeof path, "the path of the folder is too long");
    FILE* stream = run->open ? run->open(path) : fopen(path, "rb");
    VKRUN_REQUIRE(stream, "cannot open %s", path);
    size_t size = fread(*data, 1, (size_t)file->size + 1, stream);
    fclose(stream);
    VKRUN_REQUIRE(size >= file->size, "%s is truncated or from another export", path);
    bool is_same = size == file->size && vkrun_crc32(*data, size) == file->crc32;
    return is_same || vkrun_fail(run, "%s is damaged or from another export", path);
}

static inline bool vkrun_memory_(Vkrun* run, VkMemoryRequirements needs, bool on_host, VkDeviceMemory* made) {
    const VkFlags mappable = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    const VkFlags choices[2][2] = {{VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0},
                                   {mappable | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, mappable}};
    VkPhysicalDeviceMemoryProperties offered;
    vkGetPhysicalDeviceMemoryProperties(run->physical_device, &offered);
    VKRUN_STRUCT(VkMemoryAllocateFlagsInfo, flags, MEMORY_ALLOCATE_FLAGS_INFO);
    if (run->plan->buffer_usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT)
        flags.flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT;
    VkDeviceSize size = needs.size + 65536;  // lavapipe loads ahead after a loop, which must not fault
    VKRUN_EACH(choice, 2)
        VKRUN_EACH(type, offered.memoryTypeCount) {
            VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, size, type};
            VkFlags missing = choices[on_host][choice] & ~offered.memoryTypes[type].propertyFlags;
            if ((needs.memoryTypeBits >> type & 1) && !missing)
                return VKRUN_CALL(vkAllocateMemory, run->device, &info, NULL, made);
        }
    return vkrun_fail(run, "the device has no suitable memory type");
}

// A buffer that suits a port, for callers with no allocator. `on_host` maps it. Free it even if this fails.
static inline bool vkrun_allocate(Vkrun* run, VkDeviceSize size, bool on_host, VkrunBuffer* made) {
    memset(made, 0, sizeof *made);
    VKRUN_STRUCT(VkBufferCreateInfo, info, BUFFER_CREATE_INFO);
    info.size = made->size = size ? (size + 3) / 4 * 4 : 4;
    info.usage = run->plan->buffer_usage;
    if (!VKRUN_CALL(vkCreateBuffer, run->device, &info, NULL, &made->buffer)) return false;
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(run->device, made->buffer, &needs);
    return vkrun_memory_(run, needs, on_host, &made->memory) &&
           VKRUN_CALL(vkBindBufferMemory, run->device, made->buffer, made->memory, 0) &&
           (!on_host || VKRUN_CALL(vkMapMemory, run->device, made->memory, 0, info.size, 0, &made->mapped));
}

static inline void vkrun_free(const Vkrun* run, VkrunBuffer* made) {
    if (made->buffer) vkDestroyBuffer(run->device, made->buffer, NULL);
    if (made->memory) vkFreeMemory(run->device, made->memory, NULL);
    memset(made, 0, sizeof *made);
}

// ---- What the Plan needs of a device. ----

static inline bool vkrun_has_extension_(VkPhysicalDevice device, const char* name) {
    uint32_t count = 0;
    if (vkEnumerateDeviceExtensionProperties(device, NULL, &count, NULL) < 0) return false;
    VkExtensionProperties* listed = (VkExtensionProperties*)calloc(count + 1, sizeof *listed);
    if (!listed || vkEnumerateDeviceExtensionProperties(device, NULL, &count, listed) < 0) count = 0;
    while (count && strcmp(listed[count - 1].extensionName, name)) --count;
    free(listed);
    return count;
}

static inline bool vkrun_has_matrix_(VkInstance instance, VkPhysicalDevice device, const VkrunNeed* need) {
    typedef struct {  // older headers lack it
        VkBaseOutStructure head;
        uint32_t members[9];
    } Shape;
    typedef VkResult(VKAPI_PTR * Query)(VkPhysicalDevice, uint32_t*, Shape*);
    Query query = (Query)vkGetInstanceProcAddr(instance, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR");
    uint32_t count = 0;
    if (!vkrun_has_extension_(device, "VK_KHR_cooperative_matrix")) return false;
    if (!query || query(device, &count, NULL) < 0) return false;
    Shape* listed = (Shape*)calloc(count + 1, sizeof *listed);
    VKRUN_EACH(i, listed ? count : 0) listed[i].head.sType = (VkStructureType)need->structure;
    if (!listed || query(device, &count, listed) < 0) count = 0;
    while (count && memcmp(listed[count - 1].members, need->about, sizeof listed->members)) --count;
    free(listed);
    return count;
}

static inline bool vkrun_has_(const Vkrun* run, const VkrunNeed* need) {
    VkPhysicalDevice device = run->physical_device;
    if (need->query == VKRUN_EXTENSION) return vkrun_has_extension_(device, need->name);
    if (need->query == VKRUN_MATRIX) return vkrun_has_matrix_(run->instance, device, need);
    VkrunStructure_ chain[2];
    memset(chain, 0, sizeof chain);
    chain[0].head.sType = need->query == VKRUN_FEATURE    ? VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2
                          : need->query == VKRUN_PROPERTY ? VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2
                                                          : VK_STRUCTURE_TYPE_FORMAT_PROPERTIES_2;
    chain[1].head.sType = (VkStructureType)need->structure;
    bool is_chained = chain[1].head.sType != chain[0].head.sType;
    chain[0].head.pNext = is_chained ? &chain[1].head : NULL;
    if (need->query == VKRUN_FEATURE) vkGetPhysicalDeviceFeatures2(device, (VkPhysicalDeviceFeatures2*)chain);
    if (need->query == VKRUN_PROPERTY)
        vkGetPhysicalDeviceProperties2(device, (VkPhysicalDeviceProperties2*)chain);
    if (need->query == VKRUN_FORMAT)
        vkGetPhysicalDeviceFormatProperties2(device, (VkFormat)*need->about, (VkFormatProperties2*)chain);
    uint64_t offered = 0, value = need->value;
    memcpy(&offered, (char*)&chain[is_chained] + need->offset, need->size);
    if (need->test == '&') return (offered & value) == value;
    return need->test == '>' ? offered >= value : need->test == '<' ? offered <= value : offered != value;
}

// Whether the physical device has all that the Plan was made for, as far as Vulkan can be asked.
static inline bool vkrun_check(Vkrun* run) {
    const VkrunPlan* plan = run->plan;
    VkPhysicalDeviceProperties device;
    vkGetPhysicalDeviceProperties(run->physical_device, &device);
    uint32_t minor = VK_API_VERSION_MINOR(plan->api_version);
    VKRUN_REQUIRE(device.apiVersion >= plan->api_version, "%s lacks Vulkan 1.%u", device.deviceName, minor);
    for (const VkrunNeed* need = plan->needs; need < plan->needs + plan->need_count; ++need)
        VKRUN_REQUIRE(need->optional || vkrun_has_(run, need), "%s lacks %s", device.deviceName, need->name);
    return true;
}

// Checks the device, and adds the Plan's extensions and features to those that `info` has. A flag is set in
// your own structure if the chain has one, so give those of the core in VkPhysicalDeviceVulkan1xFeatures.
static inline bool vkrun_enable(Vkrun* run, VkDeviceCreateInfo* info) {
    if (!vkrun_check(run)) return false;
    uint32_t *count = &info->enabledExtensionCount, used = 0;
    VKRUN_REQUIRE(*count < 192, "there are too many extensions");  // a Plan has fewer than 64
    VKRUN_EACH(i, *count) run->extensions_[i] = info->ppEnabledExtensionNames[i];
    info->ppEnabledExtensionNames = run->extensions_;
    for (const VkrunNeed* need = run->plan->needs; need < run->plan->needs + run->plan->need_count; ++need) {
        if (need->query > VKRUN_FEATURE || !vkrun_has_(run, need)) continue;
        if (need->query == VKRUN_EXTENSION) {
            uint32_t at = 0;
            while (at < *count && strcmp(run->extensions_[at], need->name)) ++at;
            if (at == *count) run->extensions_[(*count)++] = need->name;
            continue;
        }
        VkBaseOutStructure* holder = (VkBaseOutStructure*)info->pNext;
        while (holder && (uint32_t)holder->sType != need->structure) holder = holder->pNext;
        if (!holder) {
            VKRUN_REQUIRE(used < 24, "there are too many structures of features");
            holder = (VkBaseOutStructure*)memset(&run->features_[used++], 0, sizeof(VkrunStructure_));
            holder->sType = (VkStructureType)need->structure;
            holder->pNext = (VkBaseOutStructure*)info->pNext;
            info->pNext = holder;
        }
        if (holder->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2 && info->pEnabledFeatures) {
            memcpy((char*)holder + sizeof *holder, info->pEnabledFeatures, sizeof *info->pEnabledFeatures);
            info->pEnabledFeatures = NULL;  // Vulkan takes only one of the two
        }
        *(VkBool32*)((char*)holder + need->offset) = VK_TRUE;
    }
    return true;
}

// ---- Creating and destroying. ----

static inline void vkrun_link_(const Vkrun* run, const VkrunCall* call, void* info) {
    if (call->size) memcpy(info, call->info, call->size);
    VKRUN_EACH(i, call->link_count) {
        uint64_t field;
        memcpy(&field, (char*)info + call->links[i].at, sizeof field);
        field += run->values_[call->links[i].value];
        memcpy((char*)info + call->links[i].at, &field, sizeof field);
    }
}

static inline void vkrun_note_buffer_(Vkrun* run, uint32_t index, const VkrunBuffer* place, uint64_t used) {
    uint64_t* values = &run->values_[run->plan->object_count + index * VKRUN_VALUES_OF_A_BUFFER];
    VkBufferDeviceAddressInfo info = {VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, NULL, place->buffer};
    values[VKRUN_HANDLE] = (uint64_t)place->buffer;
    values[VKRUN_OFFSET] = place->offset;
    values[VKRUN_GUARD_BAND] = place->size - used < VKRUN_GUARD_BYTES ? 0 : VKRUN_GUARD_BYTES;
    if (run->plan->buffer_usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT)
        values[VKRUN_ADDRESS] = vkGetBufferDeviceAddress(run->device, &info) + place->offset;
}

static inline bool vkrun_create_buffers_(Vkrun* run) {
    const VkrunPlan* plan = run->plan;
    VKRUN_EACH(i, plan->port_count) {
        const char* name = plan->ports[i].name;
        unsigned long long size = plan->ports[i].size ? plan->ports[i].size : 1;  // no range may be empty
        VKRUN_REQUIRE(run->buffers && run->buffers[i].buffer, "%s has no buffer", name);
        VKRUN_REQUIRE(run->buffers[i].size >= size, "the buffer of %s needs %llu bytes", name, size);
        VKRUN_REQUIRE(run->buffers[i].offset % 256 == 0, "the offset of %s is no multiple of 256", name);
        vkrun_note_buffer_(run, i, &run->buffers[i], size);
    }
    VKRUN_EACH(i, plan->storage_count) {
        const VkrunFile* contents = &plan->storages[i].contents;
        VkrunBuffer* made = &run->storages_[i];
        void* data = NULL;
        bool ok = vkrun_allocate(run, contents->size + VKRUN_GUARD_BYTES, plan->storages[i].on_host, made) &&
                  (!contents->name || vkrun_read(run, contents, &data));
        if (ok && data) memcpy(made->mapped, data, (size_t)contents->size);
        free(data);
        if (!ok) return false;
        vkrun_note_buffer_(run, plan->port_count + i, made, contents->size);
    }
    return true;
}

// Every handle that is no dispatchable one has 64 bits, so a value can hold it.
#define VKRUN_CREATE_(Type, info) \
    VKRUN_CALL(vkCreate##Type, run->device, (Vk##Type##CreateInfo*)info, NULL, (Vk##Type*)made)
#define VKRUN_DESTROY_(Type) vkDestroy##Type(run->device, (Vk##Type)run->values_[i], NULL)

static inline bool vkrun_create_object_(Vkrun* run, const VkrunCall* call, uint64_t* made, void* info) {
    uint64_t* used = &run->values_[call->uses[0]];
    vkrun_link_(run, call, info);
    switch (call->kind) {
        case VK_OBJECT_TYPE_SAMPLER: return VKRUN_CREATE_(Sampler, info);
        case VK_OBJECT_TYPE_IMAGE_VIEW: return VKRUN_CREATE_(ImageView, info);
        case VK_OBJECT_TYPE_BUFFER_VIEW: return VKRUN_CREATE_(BufferView, info);
        case VK_OBJECT_TYPE_DESCRIPTOR_POOL: return VKRUN_CREATE_(DescriptorPool, info);
        case VK_OBJECT_TYPE_DESCRIPTOR_SET_LAYOUT: return VKRUN_CREATE_(DescriptorSetLayout, info);
        case VK_OBJECT_TYPE_PIPELINE_LAYOUT:
            ((VkPipelineLayoutCreateInfo*)info)->pSetLayouts = (VkDescriptorSetLayout*)used;
            return VKRUN_CREATE_(PipelineLayout, info);
        case VK_OBJECT_TYPE_DESCRIPTOR_SET: {
            VkDescriptorSetAllocateInfo* set = (VkDescriptorSetAllocateInfo*)info;
            set->pSetLayouts = (VkDescriptorSetLayout*)used;
            return VKRUN_CALL(vkAllocateDescriptorSets, run->device, set, (VkDescriptorSet*)made);
        }
        case VK_OBJECT_TYPE_IMAGE: {
            const VkImageCreateInfo* image = (VkImageCreateInfo*)info;
            VkImageFormatProperties most;
            VkResult result = vkGetPhysicalDeviceImageFormatProperties(
                run->physical_device, image->format, image->imageType, image->tiling, image->usage, 0, &most);
            VKRUN_REQUIRE(!result && image->mipLevels <= most.maxMipLevels,
                          "the device lacks a kind of image");
            return VKRUN_CREATE_(Image, info);
        }
        case VK_OBJECT_TYPE_DEVICE_MEMORY: {  // of an image
            VkMemoryRequirements needs;
            vkGetImageMemoryRequirements(run->device, (VkImage)*used, &needs);
            return vkrun_memory_(run, needs, false, (VkDeviceMemory*)made) &&
                   VKRUN_CALL(vkBindImageMemory, run->device, (VkImage)*used, (VkDeviceMemory)*made, 0);
        }
        default: {  // a shader module, whose info is a VkrunFile
            void* code;
            bool ok = vkrun_read(run, (VkrunFile*)info, &code);
            VkShaderModuleCreateInfo source = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, NULL, 0,
                                               (size_t)((VkrunFile*)info)->size, (uint32_t*)code};
            ok = ok && VKRUN_CREATE_(ShaderModule, &source);
            free(code);
            return ok;
        }
    }
}

// The pipelines are made in one call, so that a driver may compile them side by side.
static inline bool vkrun_create_objects_(Vkrun* run) {
    const VkrunCall* calls = run->plan->objects;
    uint64_t info[64];
    uint32_t made = 0, count = run->plan->object_count;
    for (; count && calls[made].kind != VK_OBJECT_TYPE_PIPELINE; ++made, --count)
        if (!vkrun_create_object_(run, &calls[made], &run->values_[made], info)) return false;
    if (!count) return true;
    VkComputePipelineCreateInfo* infos = (VkComputePipelineCreateInfo*)calloc(count, sizeof *infos);
    VKRUN_REQUIRE(infos, "out of memory");
    VKRUN_EACH(i, count) vkrun_link_(run, &calls[made + i], &infos[i]);
    VkPipeline* pipelines = (VkPipeline*)&run->values_[made];
    bool ok = VKRUN_CALL(vkCreateComputePipelines, run->device, run->cache, count, infos, NULL, pipelines);
    free(infos);
    return ok;
}

// Frees all that vkrun_create made. No command that the runtime recorded may be pending.
static inline void vkrun_destroy(Vkrun* run) {
    for (uint32_t i = run->values_ ? run->plan->object_count : 0; i-- > 0;) {
        uint32_t kind = run->values_[i] ? run->plan->objects[i].kind : 0;
        if (kind == VK_OBJECT_TYPE_PIPELINE) VKRUN_DESTROY_(Pipeline);
        if (kind == VK_OBJECT_TYPE_PIPELINE_LAYOUT) VKRUN_DESTROY_(PipelineLayout);
        if (kind == VK_OBJECT_TYPE_SHADER_MODULE) VKRUN_DESTROY_(ShaderModule);
        if (kind == VK_OBJECT_TYPE_DESCRIPTOR_POOL) VKRUN_DESTROY_(DescriptorPool);
        if (kind == VK_OBJECT_TYPE_DESCRIPTOR_SET_LAYOUT) VKRUN_DESTROY_(DescriptorSetLayout);
        if (kind == VK_OBJECT_TYPE_SAMPLER) VKRUN_DESTROY_(Sampler);
        if (kind == VK_OBJECT_TYPE_BUFFER_VIEW) VKRUN_DESTROY_(BufferView);
        if (kind == VK_OBJECT_TYPE_IMAGE_VIEW) VKRUN_DESTROY_(ImageView);
        if (kind == VK_OBJECT_TYPE_IMAGE) VKRUN_DESTROY_(Image);
        if (kind == VK_OBJECT_TYPE_DEVICE_MEMORY)
            vkFreeMemory(run->device, (VkDeviceMemory)run->values_[i], NULL);
    }
    VKRUN_EACH(i, run->storages_ ? run->plan->storage_count : 0) vkrun_free(run, &run->storages_[i]);
    free(run->values_);
    free(run->storages_);
    run->values_ = NULL;
    run->storages_ = NULL;
    run->is_setting_up_ = run->is_ready_ = false;
}

// The device was created after vkrun_enable. The buffers must outlive the runtime. A failure leaves nothing.
static inline bool vkrun_create(Vkrun* run) {
    const VkrunPlan* plan = run->plan;
    VKRUN_REQUIRE(run->device && !run->values_, "vkrun_create comes once, and needs a device");
    uint32_t count = plan->object_count + (plan->port_count + plan->storage_count) * VKRUN_VALUES_OF_A_BUFFER;
    run->values_ = (uint64_t*)calloc(count, sizeof *run->values_);
    run->storages_ = (VkrunBuffer*)calloc(plan->storage_count + 1, sizeof *run->storages_);
    bool ok = (run->values_ && run->storages_) || vkrun_fail(run, "out of memory");
    ok = ok && vkrun_check(run) && vkrun_create_buffers_(run) && vkrun_create_objects_(run);
    if (!ok) vkrun_destroy(run);
    return ok;
}

// ---- Recording. ----

static inline void vkrun_command_(const Vkrun* run, VkCommandBuffer to, const VkrunCall* call, void* info) {
    const VkPipelineBindPoint point = VK_PIPELINE_BIND_POINT_COMPUTE;
    const VkImageLayout general = VK_IMAGE_LAYOUT_GENERAL;
    const uint64_t first = run->values_[call->uses[0]], *second = &run->values_[call->uses[1]];
    const uint32_t* words = (uint32_t*)info;
    const VkrunBarrier* barrier = (VkrunBarrier*)info;
    VkrunDescriptor* descriptor = (VkrunDescriptor*)info;
    vkrun_link_(run, call, info);
    switch (call->kind) {
        case VKRUN_WRITE_DESCRIPTOR:  // Vulkan reads the one of these three that suits the type
            descriptor->write.pImageInfo = &descriptor->image;
            descriptor->write.pBufferInfo = &descriptor->buffer;
            descriptor->write.pTexelBufferView = (const VkBufferView*)second;
            vkUpdateDescriptorSets(run->device, 1, &descriptor->write, 0, NULL);
            break;
        case VKRUN_BIND_PIPELINE: vkCmdBindPipeline(to, point, (VkPipeline)first); break;
        case VKRUN_BIND_SET:
            vkCmdBindDescriptorSets(to, point, (VkPipelineLayout)first, words[0], 1,
                                    (const VkDescriptorSet*)second, 0, NULL);
            break;
        case VKRUN_PUSH:
            vkCmdPushConstants(to, (VkPipelineLayout)first, VK_SHADER_STAGE_COMPUTE_BIT, 0, call->size, info);
            break;
        case VKRUN_DISPATCH: vkCmdDispatch(to, words[0], words[1], words[2]); break;
        case VKRUN_BARRIER:
            vkCmdPipelineBarrier(to, barrier->before, barrier->after, 0, 1, &barrier->memory, 0, NULL,
                                 barrier->image.image ? 1 : 0, &barrier->image);
            break;
        case VKRUN_FILL: vkCmdFillBuffer(to, (VkBuffer)first, 0, VK_WHOLE_SIZE, words[0]); break;
        case VKRUN_UPDATE: vkCmdUpdateBuffer(to, (VkBuffer)first, *(uint64_t*)info, 8, &words[2]); break;
        case VKRUN_COPY:
            vkCmdCopyBuffer(to, (VkBuffer)first, (VkBuffer)*second, 1, (VkBufferCopy*)info);
            break;
        case VKRUN_COPY_TO_IMAGE:
            vkCmdCopyBufferToImage(to, (VkBuffer)first, (VkImage)*second, general, 1,
                                   (VkBufferImageCopy*)info);
            break;
        case VKRUN_COPY_FROM_IMAGE:
            vkCmdCopyImageToBuffer(to, (VkImage)*second, general, (VkBuffer)first, 1,
                                   (VkBufferImageCopy*)info);
    }
}

static inline void vkrun_commands_(const Vkrun* run, VkCommandBuffer commands, uint32_t start, uint32_t end) {
    uint64_t info[512];  // a Plan has at most 4 KiB of push constants
    for (uint32_t i = start; i < end; ++i) vkrun_command_(run, commands, &run->plan->commands[i], info);
}

// Records the upload of the weights. Submit that once, wait for it, and then call vkrun_finish_setup.
static inline bool vkrun_record_setup(Vkrun* run, VkCommandBuffer commands) {
    VKRUN_REQUIRE(run->values_ && !run->is_ready_, "vkrun_record_setup comes once, after vkrun_create");
    vkrun_commands_(run, commands, 0, run->plan->ends[0]);
    return run->is_setting_up_ = true;
}

// Frees the staging memory. It refuses a device that failed a probe, which tests what Vulkan has no query
// for.
static inline bool vkrun_finish_setup(Vkrun* run) {
    VKRUN_REQUIRE(run->is_setting_up_, "vkrun_finish_setup comes once, after vkrun_record_setup");
    VKRUN_EACH(i, run->plan->storage_count) {
        const VkrunStorage* each = &run->plan->storages[i];
        uint32_t found = each->probe ? vkrun_crc32(run->storages_[i].mapped, (size_t)each->contents.size) : 0;
        VKRUN_REQUIRE(!each->probe || found == each->contents.crc32, "the device lacks %s", each->probe);
    }
    VKRUN_EACH(i, run->plan->storage_count)
        if (run->plan->storages[i].on_host) vkrun_free(run, &run->storages_[i]);
    run->is_setting_up_ = false;
    return run->is_ready_ = true;
}

// Records one of a run's `part_count` parts. A desktop resets a device that spends seconds on one submission,
// and each part is short enough for one.
static inline bool vkrun_record_part(Vkrun* run, VkCommandBuffer commands, uint32_t part) {
    VKRUN_REQUIRE(run->is_ready_, "a run can be recorded only after vkrun_finish_setup");
    VKRUN_REQUIRE(part < run->plan->part_count, "the Plan has only %u parts", run->plan->part_count);
    vkrun_commands_(run, commands, run->plan->ends[part], run->plan->ends[part + 1]);
    return true;
}

// Records one run, between two full barriers. It changes the bound compute pipeline, sets and push constants.
static inline bool vkrun_record(Vkrun* run, VkCommandBuffer commands) {
    VKRUN_EACH(part, run->plan->part_count)
        if (!vkrun_record_part(run, commands, part)) return false;
    return true;
}

#endif

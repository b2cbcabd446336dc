// Runs a Plan that `vkrun export` wrote. It is C99 and C++, and needs only the headers of Vulkan 1.3.
//
//     vkrun_enable         adds what the Plan needs to your VkDeviceCreateInfo
//     vkrun_create         reads the folder, and makes pipelines and memory on your device
//     vkrun_record_setup   records the upload of the weights, which you submit and wait for
//     vkrun_finish_setup   checks the outcome, and frees the staging memory
//     vkrun_record         records one run, as often as you like
//     vkrun_destroy        frees all that the runtime made
//
// A function that can fail gives false, and says why in its VkrunError. Nothing here touches a queue or has
// global state. Names that end in an underscore are private. SPDX-License-Identifier: MIT
#ifndef VKRUN_H
#define VKRUN_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

#define VKRUN_FORMAT_VERSION 1
#define VKRUN_ALIGNMENT 256  // of the offset in a VkrunBuffer
#define VKRUN_NONE UINT32_MAX
#define VKRUN_MOST_SETS 32

// ---- The table that plan.h fills. It mirrors plan.json, and things refer to each other by index. ----

// clang-format off
typedef struct { const char* name; uint64_t size; uint32_t crc32; } VkrunFile;
typedef struct { const char* name; uint32_t structure, flag; bool optional; } VkrunFeature;
typedef struct { const char* name; size_t offset; } VkrunProperty;  // in VkPhysicalDeviceVulkan12Properties
typedef struct { const char* name; size_t offset; uint32_t need; bool is_alignment; } VkrunLimit;
typedef struct { const char* name; VkFormat format; bool of_image; uint64_t features; } VkrunFormat;
typedef struct { const char* name; uint32_t m, n, k, operand_type, sum_type; } VkrunMatrix;
typedef struct { uint64_t size; uint32_t file, port; } VkrunBlock;  // one VkBuffer. A port's is the caller's
typedef struct { uint32_t block; uint64_t offset, size; uint32_t starts_as; } VkrunTensor;
typedef struct { uint32_t holder; uint64_t at; uint32_t tensor; int64_t offset; } VkrunAddress;
typedef struct {
    const char *name, *dtype; uint32_t rank; const uint64_t* shape; uint64_t size; uint32_t tensor, copy_of;
} VkrunPort;
typedef struct {
    VkImageType type; VkImageViewType view_type; VkFormat format; VkExtent3D extent; uint32_t layers;
    VkImageUsageFlags usage; uint32_t level_count; const uint32_t* levels;
} VkrunImage;
typedef struct {
    VkFilter filter; VkSamplerMipmapMode mipmap_mode; VkSamplerAddressMode address_mode; VkBorderColor border;
} VkrunSampler;
typedef struct {
    uint32_t set, binding, element; VkDescriptorType type;
    uint32_t tensor; uint64_t offset, size; bool exact; VkFormat format;
    uint32_t image, first_level, level_count, sampler;
} VkrunBinding;
typedef struct {
    uint32_t file; const char* entry; uint32_t invocations, subgroup_size; bool full_subgroups;
} VkrunPipeline;
typedef struct {
    uint32_t pipeline, part; bool barrier; uint32_t groups[3];
    uint32_t push_size; const char* push;
    uint32_t address_count; const VkrunAddress* addresses;
    uint32_t binding_count; const VkrunBinding* bindings;
} VkrunStep;
typedef struct { const char* expects; uint32_t tensor, crc32; } VkrunProbe;

typedef struct {
    uint32_t version;
    const char *name, *made_for;
    uint32_t api_version;  // the least for the VkInstance and the device
    bool uses_addresses, needs_long_loops, needs_half_packing_to_nearest;
    uint32_t subgroup_operations, subgroup_size;
    uint32_t input_count, output_count, part_count;
    uint32_t port_count;      const VkrunPort* ports;  // the inputs, then the outputs
    uint32_t extension_count; const char* const* extensions;
    uint32_t feature_count;   const VkrunFeature* features;
    uint32_t property_count;  const VkrunProperty* properties;
    uint32_t limit_count;     const VkrunLimit* limits;
    uint32_t format_count;    const VkrunFormat* formats;
    uint32_t matrix_count;    const VkrunMatrix* matrices;
    uint32_t file_count;      const VkrunFile* files;
    uint32_t block_count;     const VkrunBlock* blocks;
    uint32_t tensor_count;    const VkrunTensor* tensors;
    uint32_t address_count;   const VkrunAddress* addresses;
    uint32_t image_count;     const VkrunImage* images;
    uint32_t sampler_count;   const VkrunSampler* samplers;
    uint32_t pipeline_count;  const VkrunPipeline* pipelines;
    uint32_t probe_count;     const VkrunProbe* probes;
    uint32_t step_count;      const VkrunStep* steps;  // one for each probe, then those of a run
} VkrunPlan;
// clang-format on

// ---- What the caller gives and holds. ----

typedef struct {
    char message[512];
} VkrunError;

typedef struct {
    VkBuffer buffer;  // made with vkrun_buffer_usage()
    VkDeviceSize offset, size;
} VkrunBuffer;

typedef struct {
    VkInstance instance;
    VkPhysicalDevice physical_device;
    VkDevice device;
    const char* folder;
    const VkrunBuffer *inputs, *outputs;  // in the order of the Plan's ports
    VkPipelineCache cache;                // optional
    FILE* (*open)(const char* path);      // optional, for files that are not on a disk
    VkDeviceSize guard_bytes;  // optional: descriptors of ports take in so many bytes more, to show overruns
} VkrunSetup;

typedef struct {
    VkBuffer buffer;
    VkDeviceMemory memory;
    void* mapped;
} VkrunAllocation;

// Any structure of feature flags. The table has their numbers, so they may be newer than your headers.
typedef struct {
    VkBaseOutStructure head;
    VkBool32 flags[64];
} VkrunFlags_;

// What vkrun_enable links into a VkDeviceCreateInfo. Keep it until the device is created.
typedef struct {
    VkrunFlags_ structures[32];
    const char* extensions[256];
} VkrunEnabled;

// clang-format off
typedef struct { VkrunAllocation own, staging; VkrunBuffer place; VkDeviceAddress address; } VkrunBlockState_;
typedef struct { VkImage image; VkDeviceMemory memory; } VkrunImageState_;
typedef struct { VkImageView image; VkBufferView texels; } VkrunViews_;
typedef struct { VkDescriptorSet sets[VKRUN_MOST_SETS]; VkrunViews_* views; } VkrunStepState_;
typedef struct {
    VkPipelineLayout layout; uint32_t set_count; VkDescriptorSetLayout sets[VKRUN_MOST_SETS];
    VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroups;
} VkrunPipelineState_;
// clang-format on

typedef struct {
    const VkrunPlan* plan;
    VkrunSetup setup;
    VkrunBlockState_* blocks;
    VkrunImageState_* images;
    VkSampler* samplers;
    VkrunPipelineState_* pipelines;
    VkPipeline* handles;  // of the pipelines
    VkrunStepState_* steps;
    VkDescriptorPool pool;
    bool is_setting_up, is_ready;
} VkrunRuntime;

// ---- Errors, files and memory. ----

#define VKRUN_EACH(index, count) for (uint32_t index = 0; index < (count); ++index)
#define VKRUN_STRUCT(Type, name, TYPE) \
    Type name;                         \
    memset(&name, 0, sizeof name);     \
    name.sType = VK_STRUCTURE_TYPE_##TYPE
#define VKRUN_REQUIRE(condition, ...) \
    if (!(condition)) return vkrun_fail(error, __VA_ARGS__)
#define VKRUN_CALL(function, ...) \
    if (!vkrun_succeeded(function(__VA_ARGS__), #function, error)) return false

static inline bool vkrun_fail(VkrunError* error, const char* format, ...) {
    va_list values;
    va_start(values, format);
    if (error) vsnprintf(error->message, sizeof error->message, format, values);
    va_end(values);
    return false;
}

static inline bool vkrun_succeeded(VkResult result, const char* function, VkrunError* error) {
    bool is_full = result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY;
    const char* cause = is_full ? ": out of memory" : result == VK_ERROR_DEVICE_LOST ? ": device lost" : "";
    return result == VK_SUCCESS || vkrun_fail(error, "%s gave VkResult %d%s", function, (int)result, cause);
}

// The CRC-32 of zlib, continued from `crc`. Eight bytes a round keep it quick even without optimization.
static inline uint32_t vkrun_crc32(uint32_t crc, const void* data, size_t size) {
    uint32_t table[8][256], words[2];
    VKRUN_EACH(byte, 256) {
        uint32_t entry = byte;
        VKRUN_EACH(bit, 64) {
            entry = (entry >> 1) ^ (entry & 1 ? 0xEDB88320u : 0);
            table[bit / 8][byte] = entry;
        }
    }
    const unsigned char* next = (const unsigned char*)data;
    for (crc = ~crc; size >= 8; size -= 8, next += 8) {
        memcpy(words, next, 8);
        uint32_t low = words[0] ^ crc, high = words[1];
        crc = table[7][low & 255] ^ table[6][low >> 8 & 255] ^ table[5][low >> 16 & 255] ^
              table[4][low >> 24] ^ table[3][high & 255] ^ table[2][high >> 8 & 255] ^
              table[1][high >> 16 & 255] ^ table[0][high >> 24];
    }
    while (size--) crc = table[0][(crc ^ *next++) & 255] ^ (crc >> 8);
    return ~crc;
}

// Reads a file of the folder, and checks its size and checksum. `target` is only written, as mapped memory
// wants.
static inline bool vkrun_read(const VkrunSetup* setup, const VkrunFile* file, void* target,
                              VkrunError* error) {
    char path[4096];
    int length = snprintf(path, sizeof path, "%s/%s", setup->folder ? setup->folder : ".", file->name);
    VKRUN_REQUIRE(length < (int)sizeof path, "the path of the folder is too long");
    FILE* stream = setup->open ? setup->open(path) : fopen(path, "rb");
    VKRUN_REQUIRE(stream, "cannot open %s", path);
    const size_t chunk_size = 1 << 20;
    void* chunk = malloc(chunk_size);
    uint64_t size = 0;
    uint32_t crc = 0;
    for (size_t got; chunk && size <= file->size && (got = fread(chunk, 1, chunk_size, stream));
         size += got) {
        if (size + got <= file->size) memcpy((char*)target + size, chunk, got);
        crc = vkrun_crc32(crc, chunk, got);
    }
    bool is_read = chunk && !ferror(stream);
    free(chunk);
    fclose(stream);
    VKRUN_REQUIRE(is_read, "cannot read %s", path);
    VKRUN_REQUIRE(size >= file->size, "%s is truncated or from another export: it has %llu of %llu bytes",
                  path, (unsigned long long)size, (unsigned long long)file->size);
    VKRUN_REQUIRE(size == file->size && crc == file->crc32, "%s is damaged or from another export", path);
    return true;
}

// The usage that the buffers of inputs and outputs need.
static inline VkBufferUsageFlags vkrun_buffer_usage(const VkrunPlan* plan) {
    return VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
           VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT |
           VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
           (plan->uses_addresses ? VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT : 0);
}

static inline bool vkrun_memory_(const VkrunSetup* setup, VkMemoryRequirements needs, bool on_host,
                                 bool addressable, VkDeviceMemory* memory, VkrunError* error) {
    const VkFlags mappable = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    const VkFlags choices[2][2] = {{VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0},
                                   {mappable | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, mappable}};
    VkPhysicalDeviceMemoryProperties offered;
    vkGetPhysicalDeviceMemoryProperties(setup->physical_device, &offered);
    VKRUN_STRUCT(VkMemoryAllocateFlagsInfo, flags, MEMORY_ALLOCATE_FLAGS_INFO);
    flags.flags = addressable ? VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT : 0;
    VKRUN_STRUCT(VkMemoryAllocateInfo, request, MEMORY_ALLOCATE_INFO);
    request.pNext = &flags;
    request.allocationSize = needs.size + 65536;  // lavapipe loads ahead after a loop, which must not fault
    VKRUN_EACH(choice, 2) VKRUN_EACH(type, offered.memoryTypeCount) {
        VkFlags wanted = choices[on_host][choice];
        if (!(needs.memoryTypeBits >> type & 1) || (~offered.memoryTypes[type].propertyFlags & wanted))
            continue;
        request.memoryTypeIndex = type;
        VKRUN_CALL(vkAllocateMemory, setup->device, &request, NULL, memory);
        return true;
    }
    return vkrun_fail(error, "the device has no suitable memory type");
}

// A buffer that suits a port, for callers with no allocator. `on_host` maps it. Free it even if this fails.
static inline bool vkrun_allocate(const VkrunPlan* plan, const VkrunSetup* setup, VkDeviceSize size,
                                  bool on_host, VkrunAllocation* made, VkrunError* error) {
    memset(made, 0, sizeof *made);
    VKRUN_STRUCT(VkBufferCreateInfo, request, BUFFER_CREATE_INFO);
    request.size = size ? (size + 3) / 4 * 4 : 4;
    request.usage = vkrun_buffer_usage(plan);
    VKRUN_CALL(vkCreateBuffer, setup->device, &request, NULL, &made->buffer);
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(setup->device, made->buffer, &needs);
    if (!vkrun_memory_(setup, needs, on_host, plan->uses_addresses, &made->memory, error)) return false;
    VKRUN_CALL(vkBindBufferMemory, setup->device, made->buffer, made->memory, 0);
    if (!on_host) return true;
    VKRUN_CALL(vkMapMemory, setup->device, made->memory, 0, VK_WHOLE_SIZE, 0, &made->mapped);
    return true;
}

static inline void vkrun_free(VkDevice device, VkrunAllocation* allocation) {
    if (allocation->buffer) vkDestroyBuffer(device, allocation->buffer, NULL);
    if (allocation->memory) vkFreeMemory(device, allocation->memory, NULL);
    memset(allocation, 0, sizeof *allocation);
}

// ---- What the Plan needs of a device. ----

static inline bool vkrun_has_extension_(VkPhysicalDevice device, const char* name) {
    uint32_t count = 0;
    if (vkEnumerateDeviceExtensionProperties(device, NULL, &count, NULL) < 0) return false;
    VkExtensionProperties* listed = (VkExtensionProperties*)calloc(count + 1, sizeof *listed);
    bool is_listed = listed && vkEnumerateDeviceExtensionProperties(device, NULL, &count, listed) >= 0;
    bool found = false;
    VKRUN_EACH(i, is_listed ? count : 0) found |= !strcmp(listed[i].extensionName, name);
    free(listed);
    return found;
}

static inline bool vkrun_has_feature_(VkPhysicalDevice device, const VkrunFeature* feature) {
    VkrunFlags_ asked;
    memset(&asked, 0, sizeof asked);
    asked.head.sType = (VkStructureType)feature->structure;
    VKRUN_STRUCT(VkPhysicalDeviceFeatures2, core, PHYSICAL_DEVICE_FEATURES_2);
    if (asked.head.sType != core.sType) core.pNext = &asked;
    vkGetPhysicalDeviceFeatures2(device, &core);
    if (!core.pNext) memcpy(asked.flags, &core.features, sizeof core.features);
    return asked.flags[feature->flag];
}

static inline bool vkrun_has_matrix_(VkInstance instance, VkPhysicalDevice device,
                                     const VkrunMatrix* wanted) {
    typedef struct {  // VkCooperativeMatrixPropertiesKHR, which older headers lack
        VkBaseOutStructure head;
        uint32_t m, n, k, a, b, c, result, saturates, scope;
    } Shape;
    typedef VkResult(VKAPI_PTR * Query)(VkPhysicalDevice, uint32_t*, Shape*);
    const uint32_t structure = 1000506001, subgroup_scope = 3;
    Query query = (Query)vkGetInstanceProcAddr(instance, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR");
    uint32_t count = 0;
    if (!query || query(device, &count, NULL) < 0) return false;
    Shape* shapes = (Shape*)calloc(count + 1, sizeof *shapes);
    VKRUN_EACH(i, shapes ? count : 0) shapes[i].head.sType = (VkStructureType)structure;
    bool is_listed = shapes && query(device, &count, shapes) >= 0, found = false;
    VKRUN_EACH(i, is_listed ? count : 0) {
        Shape each = shapes[i];
        found |= each.m == wanted->m && each.n == wanted->n && each.k == wanted->k &&
                 each.a == wanted->operand_type && each.b == each.a && each.c == wanted->sum_type &&
                 each.result == each.c && !each.saturates && each.scope == subgroup_scope;
    }
    free(shapes);
    return found;
}

static inline bool vkrun_has_format_(VkPhysicalDevice device, uint32_t version, const VkrunFormat* wanted) {
    VKRUN_STRUCT(VkFormatProperties3, wide, FORMAT_PROPERTIES_3);
    VKRUN_STRUCT(VkFormatProperties2, narrow, FORMAT_PROPERTIES_2);
    if (version >= VK_API_VERSION_1_3) narrow.pNext = &wide;
    vkGetPhysicalDeviceFormatProperties2(device, wanted->format, &narrow);
    uint64_t offered = wanted->of_image
                           ? wide.optimalTilingFeatures | narrow.formatProperties.optimalTilingFeatures
                           : wide.bufferFeatures | narrow.formatProperties.bufferFeatures;
    return !(wanted->features & ~offered);
}

static inline VkPhysicalDeviceSubgroupSizeControlProperties vkrun_subgroup_control_(VkPhysicalDevice device) {
    VKRUN_STRUCT(VkPhysicalDeviceSubgroupSizeControlProperties, control,
                 PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES);
    VKRUN_STRUCT(VkPhysicalDeviceProperties2, root, PHYSICAL_DEVICE_PROPERTIES_2);
    root.pNext = &control;
    vkGetPhysicalDeviceProperties2(device, &root);
    return control;
}

static inline bool vkrun_has_subgroups_(VkPhysicalDevice device, const VkrunPipeline* pipeline) {
    VkPhysicalDeviceSubgroupSizeControlProperties control = vkrun_subgroup_control_(device);
    uint32_t size = pipeline->subgroup_size;
    if (!(control.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT))  // one size needs no asking
        return control.minSubgroupSize == size && control.maxSubgroupSize == size;
    return control.minSubgroupSize <= size && size <= control.maxSubgroupSize &&
           pipeline->invocations <= (uint64_t)size * control.maxComputeWorkgroupSubgroups;
}

static inline bool vkrun_check_properties_(const VkrunPlan* plan, VkPhysicalDevice device,
                                           VkrunError* error) {
    VKRUN_STRUCT(VkPhysicalDeviceVulkan12Properties, newer, PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES);
    VKRUN_STRUCT(VkPhysicalDeviceVulkan11Properties, older, PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES);
    VKRUN_STRUCT(VkPhysicalDeviceProperties2, root, PHYSICAL_DEVICE_PROPERTIES_2);
    root.pNext = &older;
    older.pNext = &newer;
    vkGetPhysicalDeviceProperties2(device, &root);
    const char* name = root.properties.deviceName;
    VKRUN_EACH(i, plan->property_count) {
        const VkrunProperty* property = &plan->properties[i];
        VKRUN_REQUIRE(*(VkBool32*)((char*)&newer + property->offset), "%s lacks %s", name, property->name);
    }
    VKRUN_EACH(i, plan->limit_count) {
        const VkrunLimit* limit = &plan->limits[i];
        const char* field = (const char*)&root.properties.limits + limit->offset;
        uint32_t offered =
            limit->is_alignment ? (uint32_t)*(const VkDeviceSize*)field : *(const uint32_t*)field;
        VKRUN_REQUIRE(limit->is_alignment ? offered <= limit->need : offered >= limit->need,
                      "%s has a %s of %u, and the Plan needs %u", name, limit->name, offered, limit->need);
    }
    VKRUN_EACH(i, plan->block_count) {
        VKRUN_REQUIRE(plan->blocks[i].size <= older.maxMemoryAllocationSize,
                      "%s cannot allocate %llu bytes at once", name,
                      (unsigned long long)plan->blocks[i].size);
    }
    uint32_t missing = plan->subgroup_operations & ~older.subgroupSupportedOperations;
    VKRUN_REQUIRE(!missing, "%s lacks the subgroup operations 0x%x (VkSubgroupFeatureFlags)", name, missing);
    VKRUN_REQUIRE(!plan->subgroup_size || plan->subgroup_size == older.subgroupSize,
                  "%s has subgroups of %u, and the Plan needs %u", name, older.subgroupSize,
                  plan->subgroup_size);
    VKRUN_REQUIRE(!plan->needs_long_loops || newer.driverID != VK_DRIVER_ID_MESA_LLVMPIPE,
                  "%s may end a loop after 65,535 passes, and the Plan has longer ones", name);
    VKRUN_REQUIRE(!plan->needs_half_packing_to_nearest || newer.driverID == VK_DRIVER_ID_NVIDIA_PROPRIETARY,
                  "%s is not known to round packHalf2x16 to nearest, as NVIDIA's driver does", name);
    return true;
}

// Whether the device has all that the Plan was made for, as far as Vulkan can be asked.
static inline bool vkrun_check(const VkrunPlan* plan, VkInstance instance, VkPhysicalDevice device,
                               VkrunError* error) {
    VKRUN_REQUIRE(plan->version == VKRUN_FORMAT_VERSION,
                  "the Plan is of version %u, and this vkrun.h reads %d", plan->version,
                  VKRUN_FORMAT_VERSION);
    VkPhysicalDeviceProperties core;
    vkGetPhysicalDeviceProperties(device, &core);
    const char* name = core.deviceName;
    VKRUN_REQUIRE(core.apiVersion >= plan->api_version, "%s lacks Vulkan 1.%u", name,
                  VK_API_VERSION_MINOR(plan->api_version));
    VKRUN_EACH(i, plan->extension_count) {
        VKRUN_REQUIRE(vkrun_has_extension_(device, plan->extensions[i]), "%s lacks %s", name,
                      plan->extensions[i]);
    }
    VKRUN_EACH(i, plan->feature_count) {
        const VkrunFeature* feature = &plan->features[i];
        VKRUN_REQUIRE(feature->optional || vkrun_has_feature_(device, feature), "%s lacks %s", name,
                      feature->name);
    }
    VKRUN_EACH(i, plan->format_count) {
        const VkrunFormat* format = &plan->formats[i];
        VKRUN_REQUIRE(vkrun_has_format_(device, plan->api_version, format), "%s lacks %s", name,
                      format->name);
    }
    VKRUN_EACH(i, plan->matrix_count) {
        VKRUN_REQUIRE(vkrun_has_matrix_(instance, device, &plan->matrices[i]),
                      "%s lacks cooperative matrices of %s", name, plan->matrices[i].name);
    }
    VKRUN_EACH(i, plan->pipeline_count) {
        const VkrunPipeline* each = &plan->pipelines[i];
        VKRUN_REQUIRE(!each->subgroup_size || vkrun_has_subgroups_(device, each),
                      "%s cannot run %u invocations in subgroups of %u", name, each->invocations,
                      each->subgroup_size);
    }
    return vkrun_check_properties_(plan, device, error);
}

static inline void vkrun_add_extension_(VkDeviceCreateInfo* request, VkrunEnabled* enabled,
                                        const char* name) {
    VKRUN_EACH(i, request->enabledExtensionCount) if (!strcmp(enabled->extensions[i], name)) return;
    enabled->extensions[request->enabledExtensionCount++] = name;
}

// Checks the device, and adds the Plan's extensions and features to those that `request` has. A flag is set
// in your own structure if the chain has one. Give flags of the core in VkPhysicalDeviceVulkan1xFeatures,
// since Vulkan forbids the older structures beside these.
static inline bool vkrun_enable(const VkrunPlan* plan, VkInstance instance, VkPhysicalDevice device,
                                VkDeviceCreateInfo* request, VkrunEnabled* enabled, VkrunError* error) {
    if (!vkrun_check(plan, instance, device, error)) return false;
    memset(enabled, 0, sizeof *enabled);
    VKRUN_REQUIRE(request->enabledExtensionCount + plan->extension_count < 256,
                  "there are too many extensions");
    VKRUN_EACH(i, request->enabledExtensionCount)
    enabled->extensions[i] = request->ppEnabledExtensionNames[i];
    request->ppEnabledExtensionNames = enabled->extensions;
    VKRUN_EACH(i, plan->extension_count) vkrun_add_extension_(request, enabled, plan->extensions[i]);
    const char* subset = "VK_KHR_portability_subset";  // a device that lists it must be opened with it
    if (vkrun_has_extension_(device, subset)) vkrun_add_extension_(request, enabled, subset);

    uint32_t used = 0;
    VKRUN_EACH(i, plan->feature_count) {
        const VkrunFeature* feature = &plan->features[i];
        if (!vkrun_has_feature_(device, feature)) continue;
        VkBaseOutStructure* holder = (VkBaseOutStructure*)request->pNext;
        while (holder && (uint32_t)holder->sType != feature->structure) holder = holder->pNext;
        if (!holder) {
            VKRUN_REQUIRE(used < 32, "there are too many structures of features");
            VkrunFlags_* added = &enabled->structures[used++];
            added->head.sType = (VkStructureType)feature->structure;
            added->head.pNext = (VkBaseOutStructure*)request->pNext;
            request->pNext = holder = &added->head;
            if (holder->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2 && request->pEnabledFeatures) {
                memcpy(added->flags, request->pEnabledFeatures, sizeof *request->pEnabledFeatures);
                request->pEnabledFeatures = NULL;
            }
        }
        ((VkBool32*)(holder + 1))[feature->flag] = VK_TRUE;
    }
    return true;
}

// ---- Creating and destroying. ----

static inline VkrunBuffer vkrun_place_(const VkrunRuntime* runtime, uint32_t index) {
    const VkrunTensor* tensor = &runtime->plan->tensors[index];
    VkrunBuffer block = runtime->blocks[tensor->block].place;
    VkrunBuffer place = {block.buffer, block.offset + tensor->offset, tensor->size};
    return place;
}

static inline bool vkrun_create_block_(VkrunRuntime* runtime, uint32_t index, VkrunError* error) {
    const VkrunPlan* plan = runtime->plan;
    const VkrunSetup* setup = &runtime->setup;
    const VkrunBlock* block = &plan->blocks[index];
    VkrunBlockState_* state = &runtime->blocks[index];
    if (block->port != VKRUN_NONE && block->size) {
        const VkrunPort* port = &plan->ports[block->port];
        bool is_input = block->port < plan->input_count;
        const VkrunBuffer* given = is_input ? setup->inputs : setup->outputs;
        if (given) state->place = given[is_input ? block->port : block->port - plan->input_count];
        VKRUN_REQUIRE(state->place.buffer, "%s has no buffer", port->name);
        VKRUN_REQUIRE(state->place.size >= block->size + setup->guard_bytes,
                      "the buffer of %s needs %llu bytes", port->name,
                      (unsigned long long)(block->size + setup->guard_bytes));
        VKRUN_REQUIRE(state->place.offset % VKRUN_ALIGNMENT == 0, "the offset of %s is no multiple of %d",
                      port->name, VKRUN_ALIGNMENT);
    } else {
        if (!vkrun_allocate(plan, setup, block->size + setup->guard_bytes, false, &state->own, error))
            return false;
        state->place.buffer = state->own.buffer;
    }
    if (plan->uses_addresses) {
        VKRUN_STRUCT(VkBufferDeviceAddressInfo, query, BUFFER_DEVICE_ADDRESS_INFO);
        query.buffer = state->place.buffer;
        state->address = vkGetBufferDeviceAddress(setup->device, &query) + state->place.offset;
    }
    bool is_probed = false;
    VKRUN_EACH(i, plan->probe_count) is_probed |= plan->tensors[plan->probes[i].tensor].block == index;
    if (block->file == VKRUN_NONE && !is_probed) return true;
    return vkrun_allocate(plan, setup, block->size, true, &state->staging, error) &&
           (is_probed || vkrun_read(setup, &plan->files[block->file], state->staging.mapped, error));
}

static inline bool vkrun_create_image_(VkrunRuntime* runtime, uint32_t index, VkrunError* error) {
    const VkrunImage* image = &runtime->plan->images[index];
    const VkrunSetup* setup = &runtime->setup;
    VkrunImageState_* state = &runtime->images[index];
    VKRUN_STRUCT(VkImageCreateInfo, request, IMAGE_CREATE_INFO);
    request.imageType = image->type;
    request.format = image->format;
    request.extent = image->extent;
    request.mipLevels = image->level_count;
    request.arrayLayers = image->layers;
    request.samples = VK_SAMPLE_COUNT_1_BIT;
    request.usage = image->usage | VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
    VkImageFormatProperties most;
    VkResult known = vkGetPhysicalDeviceImageFormatProperties(
        setup->physical_device, image->format, image->type, request.tiling, request.usage, 0, &most);
    VKRUN_REQUIRE(known == VK_SUCCESS && image->level_count <= most.maxMipLevels,
                  "the device lacks %dD images of VkFormat %d", (int)image->type + 1, (int)image->format);
    VKRUN_CALL(vkCreateImage, setup->device, &request, NULL, &state->image);
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(setup->device, state->image, &needs);
    if (!vkrun_memory_(setup, needs, false, false, &state->memory, error)) return false;
    VKRUN_CALL(vkBindImageMemory, setup->device, state->image, state->memory, 0);
    return true;
}

static inline bool vkrun_create_sampler_(VkrunRuntime* runtime, uint32_t index, VkrunError* error) {
    const VkrunSampler* sampler = &runtime->plan->samplers[index];
    VKRUN_STRUCT(VkSamplerCreateInfo, request, SAMPLER_CREATE_INFO);
    request.magFilter = request.minFilter = sampler->filter;
    request.mipmapMode = sampler->mipmap_mode;
    request.addressModeU = request.addressModeV = request.addressModeW = sampler->address_mode;
    request.maxLod = VK_LOD_CLAMP_NONE;
    request.borderColor = sampler->border;
    VKRUN_CALL(vkCreateSampler, runtime->setup.device, &request, NULL, &runtime->samplers[index]);
    return true;
}

// All steps of a pipeline have the same layout. Their bindings are sorted by set, binding and element.
static inline bool vkrun_create_layout_(VkDevice device, const VkrunStep* step, VkrunPipelineState_* state,
                                        VkrunError* error) {
    state->set_count = step->binding_count ? step->bindings[step->binding_count - 1].set + 1 : 0;
    VKRUN_EACH(set, state->set_count) {
        VkDescriptorSetLayoutBinding* entries =
            (VkDescriptorSetLayoutBinding*)calloc(step->binding_count, sizeof *entries);
        VKRUN_REQUIRE(entries, "out of memory");
        VKRUN_STRUCT(VkDescriptorSetLayoutCreateInfo, request, DESCRIPTOR_SET_LAYOUT_CREATE_INFO);
        request.pBindings = entries;
        VKRUN_EACH(i, step->binding_count) {
            const VkrunBinding* each = &step->bindings[i];
            if (each->set != set) continue;
            if (!request.bindingCount || entries[request.bindingCount - 1].binding != each->binding)
                request.bindingCount++;
            VkDescriptorSetLayoutBinding entry = {each->binding, each->type, each->element + 1,
                                                  VK_SHADER_STAGE_COMPUTE_BIT, NULL};
            entries[request.bindingCount - 1] = entry;
        }
        VkResult result = vkCreateDescriptorSetLayout(device, &request, NULL, &state->sets[set]);
        free(entries);
        if (!vkrun_succeeded(result, "vkCreateDescriptorSetLayout", error)) return false;
    }
    VkPushConstantRange push = {VK_SHADER_STAGE_COMPUTE_BIT, 0, step->push_size};
    VKRUN_STRUCT(VkPipelineLayoutCreateInfo, request, PIPELINE_LAYOUT_CREATE_INFO);
    request.setLayoutCount = state->set_count;
    request.pSetLayouts = state->sets;
    request.pushConstantRangeCount = step->push_size > 0;
    request.pPushConstantRanges = &push;
    VKRUN_CALL(vkCreatePipelineLayout, device, &request, NULL, &state->layout);
    return true;
}

static inline bool vkrun_describe_pipeline_(VkrunRuntime* runtime, const VkrunStep* step,
                                            VkComputePipelineCreateInfo* request, VkrunError* error) {
    const VkrunSetup* setup = &runtime->setup;
    const VkrunPipeline* pipeline = &runtime->plan->pipelines[step->pipeline];
    const VkrunFile* file = &runtime->plan->files[pipeline->file];
    VkrunPipelineState_* state = &runtime->pipelines[step->pipeline];
    if (state->layout) return true;
    if (!vkrun_create_layout_(setup->device, step, state, error)) return false;
    request->sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO;
    request->layout = state->layout;

    VkPipelineShaderStageCreateInfo* stage = &request->stage;
    stage->sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO;
    stage->stage = VK_SHADER_STAGE_COMPUTE_BIT;
    stage->pName = pipeline->entry;
    if (pipeline->full_subgroups) stage->flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
    state->subgroups.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO;
    state->subgroups.requiredSubgroupSize = pipeline->subgroup_size;
    if (pipeline->subgroup_size &&
        vkrun_subgroup_control_(setup->physical_device).requiredSubgroupSizeStages & stage->stage)
        stage->pNext = &state->subgroups;

    uint32_t* code = (uint32_t*)malloc((size_t)file->size);
    VKRUN_REQUIRE(code, "out of memory");
    VKRUN_STRUCT(VkShaderModuleCreateInfo, source, SHADER_MODULE_CREATE_INFO);
    source.codeSize = (size_t)file->size;
    source.pCode = code;
    bool ok = vkrun_read(setup, file, code, error) &&
              vkrun_succeeded(vkCreateShaderModule(setup->device, &source, NULL, &stage->module),
                              "vkCreateShaderModule", error);
    free(code);
    return ok;
}

// In one call, so that a driver may compile them side by side.
static inline bool vkrun_create_pipelines_(VkrunRuntime* runtime, VkrunError* error) {
    const VkrunPlan* plan = runtime->plan;
    VkDevice device = runtime->setup.device;
    uint32_t count = plan->pipeline_count;
    if (!count) return true;
    VkComputePipelineCreateInfo* requests = (VkComputePipelineCreateInfo*)calloc(count, sizeof *requests);
    VKRUN_REQUIRE(requests, "out of memory");
    bool ok = true;
    VKRUN_EACH(i, plan->step_count) {
        const VkrunStep* step = &plan->steps[i];
        ok = ok && vkrun_describe_pipeline_(runtime, step, &requests[step->pipeline], error);
    }
    VkResult result = VK_SUCCESS;
    if (ok)
        result =
            vkCreateComputePipelines(device, runtime->setup.cache, count, requests, NULL, runtime->handles);
    VKRUN_EACH(i, count) vkDestroyShaderModule(device, requests[i].stage.module, NULL);
    free(requests);
    VKRUN_EACH(i, ok ? count : 0) {
        const char* name = plan->files[plan->pipelines[i].file].name;
        VKRUN_REQUIRE(runtime->handles[i], "the driver refused %s with VkResult %d", name, (int)result);
    }
    return ok && vkrun_succeeded(result, "vkCreateComputePipelines", error);
}

static inline bool vkrun_write_descriptor_(VkrunRuntime* runtime, const VkrunBinding* binding,
                                           VkDescriptorSet set, VkrunViews_* views, VkrunError* error) {
    const VkrunPlan* plan = runtime->plan;
    VkDevice device = runtime->setup.device;
    VkDescriptorImageInfo image = {VK_NULL_HANDLE, VK_NULL_HANDLE, VK_IMAGE_LAYOUT_GENERAL};
    VkDescriptorBufferInfo buffer = {VK_NULL_HANDLE, 0, 0};
    if (binding->sampler != VKRUN_NONE) image.sampler = runtime->samplers[binding->sampler];
    if (binding->image != VKRUN_NONE) {
        const VkrunImage* seen = &plan->images[binding->image];
        VkImageSubresourceRange range = {VK_IMAGE_ASPECT_COLOR_BIT, binding->first_level,
                                         binding->level_count, 0, seen->layers};
        VKRUN_STRUCT(VkImageViewCreateInfo, request, IMAGE_VIEW_CREATE_INFO);
        request.image = runtime->images[binding->image].image;
        request.viewType = seen->view_type;
        request.format = seen->format;
        request.subresourceRange = range;
        VKRUN_CALL(vkCreateImageView, device, &request, NULL, &views->image);
        image.imageView = views->image;
    } else if (binding->tensor != VKRUN_NONE) {
        VkrunBuffer place = vkrun_place_(runtime, binding->tensor);
        buffer.buffer = place.buffer;
        buffer.offset = place.offset + binding->offset;
        buffer.range = binding->size ? binding->size : 1;
        if (!binding->exact && runtime->setup.guard_bytes) {
            VkPhysicalDeviceProperties core;
            vkGetPhysicalDeviceProperties(runtime->setup.physical_device, &core);
            VkDeviceSize wider = binding->size + runtime->setup.guard_bytes;
            if (wider <= core.limits.maxStorageBufferRange) buffer.range = wider;
        }
    }
    if (binding->format != VK_FORMAT_UNDEFINED) {
        VKRUN_STRUCT(VkBufferViewCreateInfo, request, BUFFER_VIEW_CREATE_INFO);
        request.buffer = buffer.buffer;
        request.format = binding->format;
        request.offset = buffer.offset;
        request.range = buffer.range;
        VKRUN_CALL(vkCreateBufferView, device, &request, NULL, &views->texels);
    }
    VKRUN_STRUCT(VkWriteDescriptorSet, write, WRITE_DESCRIPTOR_SET);
    write.dstSet = set;
    write.dstBinding = binding->binding;
    write.dstArrayElement = binding->element;
    write.descriptorCount = 1;
    write.descriptorType = binding->type;
    write.pImageInfo = &image;  // Vulkan reads the one of these three that suits the type
    write.pBufferInfo = &buffer;
    write.pTexelBufferView = &views->texels;
    vkUpdateDescriptorSets(device, 1, &write, 0, NULL);
    return true;
}

static inline bool vkrun_create_pool_(VkrunRuntime* runtime, VkrunError* error) {
    VkDescriptorPoolSize sizes[VK_DESCRIPTOR_TYPE_STORAGE_BUFFER + 1];
    VKRUN_STRUCT(VkDescriptorPoolCreateInfo, request, DESCRIPTOR_POOL_CREATE_INFO);
    request.maxSets = 1;
    request.pPoolSizes = sizes;
    for (; request.poolSizeCount <= VK_DESCRIPTOR_TYPE_STORAGE_BUFFER; request.poolSizeCount++) {
        VkDescriptorPoolSize least = {(VkDescriptorType)request.poolSizeCount, 1};  // none may be zero
        sizes[request.poolSizeCount] = least;
    }
    VKRUN_EACH(s, runtime->plan->step_count) {
        const VkrunStep* step = &runtime->plan->steps[s];
        request.maxSets += runtime->pipelines[step->pipeline].set_count;
        VKRUN_EACH(i, step->binding_count) sizes[step->bindings[i].type].descriptorCount++;
    }
    VKRUN_CALL(vkCreateDescriptorPool, runtime->setup.device, &request, NULL, &runtime->pool);
    return true;
}

static inline bool vkrun_create_sets_(VkrunRuntime* runtime, uint32_t index, VkrunError* error) {
    const VkrunStep* step = &runtime->plan->steps[index];
    VkrunStepState_* state = &runtime->steps[index];
    if (!step->binding_count) return true;
    state->views = (VkrunViews_*)calloc(step->binding_count, sizeof *state->views);
    VKRUN_REQUIRE(state->views, "out of memory");
    VKRUN_STRUCT(VkDescriptorSetAllocateInfo, request, DESCRIPTOR_SET_ALLOCATE_INFO);
    request.descriptorPool = runtime->pool;
    request.descriptorSetCount = runtime->pipelines[step->pipeline].set_count;
    request.pSetLayouts = runtime->pipelines[step->pipeline].sets;
    VKRUN_CALL(vkAllocateDescriptorSets, runtime->setup.device, &request, state->sets);
    VKRUN_EACH(i, step->binding_count) {
        const VkrunBinding* each = &step->bindings[i];
        if (!vkrun_write_descriptor_(runtime, each, state->sets[each->set], &state->views[i], error))
            return false;
    }
    return true;
}

static inline bool vkrun_create_all_(VkrunRuntime* runtime, VkrunError* error) {
    const VkrunPlan* plan = runtime->plan;
    runtime->blocks = (VkrunBlockState_*)calloc(plan->block_count + 1, sizeof *runtime->blocks);
    runtime->images = (VkrunImageState_*)calloc(plan->image_count + 1, sizeof *runtime->images);
    runtime->samplers = (VkSampler*)calloc(plan->sampler_count + 1, sizeof *runtime->samplers);
    runtime->pipelines = (VkrunPipelineState_*)calloc(plan->pipeline_count + 1, sizeof *runtime->pipelines);
    runtime->steps = (VkrunStepState_*)calloc(plan->step_count + 1, sizeof *runtime->steps);
    runtime->handles = (VkPipeline*)calloc(plan->pipeline_count + 1, sizeof *runtime->handles);
    bool ok = runtime->handles && runtime->blocks && runtime->images && runtime->samplers &&
              runtime->pipelines && runtime->steps;
    VKRUN_REQUIRE(ok, "out of memory");
    VKRUN_EACH(i, plan->block_count) ok = ok && vkrun_create_block_(runtime, i, error);
    VKRUN_EACH(i, plan->image_count) ok = ok && vkrun_create_image_(runtime, i, error);
    VKRUN_EACH(i, plan->sampler_count) ok = ok && vkrun_create_sampler_(runtime, i, error);
    ok = ok && vkrun_create_pipelines_(runtime, error) && vkrun_create_pool_(runtime, error);
    VKRUN_EACH(i, plan->step_count) ok = ok && vkrun_create_sets_(runtime, i, error);
    return ok;
}

// No command that the runtime recorded may be pending. A runtime that is zeroed or destroyed is left as it
// is.
static inline void vkrun_destroy(VkrunRuntime* runtime) {
    const VkrunPlan* plan = runtime->plan;
    VkDevice device = runtime->setup.device;
    if (runtime->pool) vkDestroyDescriptorPool(device, runtime->pool, NULL);
    VKRUN_EACH(s, runtime->steps ? plan->step_count : 0) {
        VkrunViews_* views = runtime->steps[s].views;
        VKRUN_EACH(i, views ? plan->steps[s].binding_count : 0) {
            vkDestroyImageView(device, views[i].image, NULL);
            vkDestroyBufferView(device, views[i].texels, NULL);
        }
        free(views);
    }
    VKRUN_EACH(i, runtime->pipelines ? plan->pipeline_count : 0) {
        VkrunPipelineState_* state = &runtime->pipelines[i];
        if (runtime->handles) vkDestroyPipeline(device, runtime->handles[i], NULL);
        vkDestroyPipelineLayout(device, state->layout, NULL);
        VKRUN_EACH(set, state->set_count) vkDestroyDescriptorSetLayout(device, state->sets[set], NULL);
    }
    VKRUN_EACH(i, runtime->samplers ? plan->sampler_count : 0)
    vkDestroySampler(device, runtime->samplers[i], NULL);
    VKRUN_EACH(i, runtime->images ? plan->image_count : 0) {
        vkDestroyImage(device, runtime->images[i].image, NULL);
        vkFreeMemory(device, runtime->images[i].memory, NULL);
    }
    VKRUN_EACH(i, runtime->blocks ? plan->block_count : 0) {
        vkrun_free(device, &runtime->blocks[i].own);
        vkrun_free(device, &runtime->blocks[i].staging);
    }
    free(runtime->steps);
    free(runtime->handles);
    free(runtime->pipelines);
    free(runtime->samplers);
    free(runtime->images);
    free(runtime->blocks);
    memset(runtime, 0, sizeof *runtime);
}

// The device was created after vkrun_enable. The buffers must outlive the runtime. A failure leaves nothing
// behind.
static inline bool vkrun_create(VkrunRuntime* runtime, const VkrunPlan* plan, const VkrunSetup* setup,
                                VkrunError* error) {
    memset(runtime, 0, sizeof *runtime);
    runtime->plan = plan;
    runtime->setup = *setup;
    if (vkrun_check(plan, setup->instance, setup->physical_device, error) &&
        vkrun_create_all_(runtime, error))
        return true;
    vkrun_destroy(runtime);
    return false;
}

// ---- Recording. ----

// All that was recorded or submitted before is finished, and visible to all that follows and to the host.
static inline void vkrun_barrier(VkCommandBuffer commands) {
    VKRUN_STRUCT(VkMemoryBarrier, barrier, MEMORY_BARRIER);
    barrier.srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT;
    barrier.dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
    const VkPipelineStageFlags all = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    vkCmdPipelineBarrier(commands, all, all | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0, NULL, 0, NULL);
}

static inline void vkrun_copy_(VkCommandBuffer commands, VkrunBuffer source, VkrunBuffer target) {
    VkBufferCopy region = {source.offset, target.offset, source.size};
    if (region.size) vkCmdCopyBuffer(commands, source.buffer, target.buffer, 1, &region);
}

static inline VkDeviceAddress vkrun_address_(const VkrunRuntime* runtime, const VkrunAddress* address) {
    const VkrunTensor* tensor = &runtime->plan->tensors[address->tensor];
    return runtime->blocks[tensor->block].address + tensor->offset + (uint64_t)address->offset;
}

static inline void vkrun_dispatch_(const VkrunRuntime* runtime, VkCommandBuffer commands, uint32_t index,
                                   bool follows_a_step) {
    const VkrunStep* step = &runtime->plan->steps[index];
    const VkrunPipelineState_* pipeline = &runtime->pipelines[step->pipeline];
    const VkPipelineBindPoint point = VK_PIPELINE_BIND_POINT_COMPUTE;
    if (follows_a_step && step->barrier) {
        VKRUN_STRUCT(VkMemoryBarrier, barrier, MEMORY_BARRIER);
        barrier.srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT;
        barrier.dstAccessMask =
            VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_UNIFORM_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT;
        const VkPipelineStageFlags compute = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
        vkCmdPipelineBarrier(commands, compute, compute, 0, 1, &barrier, 0, NULL, 0, NULL);
    }
    vkCmdBindPipeline(commands, point, runtime->handles[step->pipeline]);
    bool is_bound =
        follows_a_step && step[-1].bindings == step->bindings && step[-1].push_size == step->push_size;
    if (pipeline->set_count && !is_bound) {
        const VkDescriptorSet* sets = runtime->steps[index].sets;
        vkCmdBindDescriptorSets(commands, point, pipeline->layout, 0, pipeline->set_count, sets, 0, NULL);
    }
    if (step->push_size) {
        char push[4096];  // the most that a Plan may have
        memcpy(push, step->push, step->push_size);
        VKRUN_EACH(i, step->address_count) {
            VkDeviceAddress address = vkrun_address_(runtime, &step->addresses[i]);
            memcpy(push + step->addresses[i].at, &address, sizeof address);
        }
        vkCmdPushConstants(commands, pipeline->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, step->push_size, push);
    }
    vkCmdDispatch(commands, step->groups[0], step->groups[1], step->groups[2]);
}

// Fills each level of each image from its tensor, or stores the levels that are outputs.
static inline void vkrun_copy_images_(const VkrunRuntime* runtime, VkCommandBuffer commands, bool store) {
    const VkrunPlan* plan = runtime->plan;
    const VkImageLayout layout = VK_IMAGE_LAYOUT_GENERAL;
    VKRUN_EACH(i, plan->image_count) VKRUN_EACH(level, plan->images[i].level_count) {
        const VkrunImage* image = &plan->images[i];
        VkImage handle = runtime->images[i].image;
        VkrunBuffer place = vkrun_place_(runtime, image->levels[level]);
        uint32_t sides[3] = {image->extent.width, image->extent.height, image->extent.depth};
        VKRUN_EACH(axis, 3) sides[axis] = sides[axis] >> level ? sides[axis] >> level : 1;
        VkImageSubresourceLayers layers = {VK_IMAGE_ASPECT_COLOR_BIT, level, 0, image->layers};
        VkBufferImageCopy region = {place.offset, 0, 0, layers, {0, 0, 0}, {sides[0], sides[1], sides[2]}};
        uint32_t port = plan->blocks[plan->tensors[image->levels[level]].block].port;
        if (!store) vkCmdCopyBufferToImage(commands, place.buffer, handle, layout, 1, &region);
        if (store && port != VKRUN_NONE && port >= plan->input_count)
            vkCmdCopyImageToBuffer(commands, handle, layout, place.buffer, 1, &region);
    }
    if (plan->image_count) vkrun_barrier(commands);
}

// Submit these commands once, wait for them, and then call vkrun_finish_setup.
static inline bool vkrun_record_setup(VkrunRuntime* runtime, VkCommandBuffer commands, VkrunError* error) {
    const VkrunPlan* plan = runtime->plan;
    VKRUN_REQUIRE(plan && !runtime->is_ready, "vkrun_record_setup comes once, after vkrun_create");
    VKRUN_EACH(i, plan->block_count) {
        const VkrunBlockState_* block = &runtime->blocks[i];
        VkrunBuffer staged = {block->staging.buffer, 0, plan->blocks[i].size};
        if (plan->blocks[i].file != VKRUN_NONE) {
            vkrun_copy_(commands, staged, block->place);
        } else if (block->own.buffer) {  // NaN at every width, so that reading unwritten scratch shows
            vkCmdFillBuffer(commands, block->own.buffer, 0, VK_WHOLE_SIZE, 0x7FF97FF9);
        }
    }
    VKRUN_EACH(i, plan->image_count) {
        VkImageSubresourceRange whole = {VK_IMAGE_ASPECT_COLOR_BIT, 0, plan->images[i].level_count, 0,
                                         plan->images[i].layers};
        VKRUN_STRUCT(VkImageMemoryBarrier, change, IMAGE_MEMORY_BARRIER);
        change.newLayout = VK_IMAGE_LAYOUT_GENERAL;
        change.srcQueueFamilyIndex = change.dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED;
        change.image = runtime->images[i].image;
        change.subresourceRange = whole;
        const VkPipelineStageFlags all = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
        vkCmdPipelineBarrier(commands, all, all, 0, 0, NULL, 0, NULL, 1, &change);
    }
    vkrun_barrier(commands);
    VKRUN_EACH(i, plan->probe_count) {
        uint32_t result = plan->probes[i].tensor;
        VkrunBuffer staged = {runtime->blocks[plan->tensors[result].block].staging.buffer, 0, 0};
        vkrun_dispatch_(runtime, commands, i, false);
        vkrun_barrier(commands);
        vkrun_copy_(commands, vkrun_place_(runtime, result), staged);
        vkrun_barrier(commands);
    }
    return runtime->is_setting_up = true;
}

// Refuses a device that failed a probe: a small dispatch that finds out what Vulkan has no query for.
static inline bool vkrun_finish_setup(VkrunRuntime* runtime, VkrunError* error) {
    const VkrunPlan* plan = runtime->plan;
    VKRUN_REQUIRE(runtime->is_setting_up, "vkrun_finish_setup comes once, after vkrun_record_setup");
    VKRUN_EACH(i, plan->probe_count) {
        const VkrunTensor* result = &plan->tensors[plan->probes[i].tensor];
        uint32_t crc = vkrun_crc32(0, runtime->blocks[result->block].staging.mapped, (size_t)result->size);
        VKRUN_REQUIRE(crc == plan->probes[i].crc32, "the device lacks %s", plan->probes[i].expects);
    }
    VKRUN_EACH(i, plan->block_count) vkrun_free(runtime->setup.device, &runtime->blocks[i].staging);
    runtime->is_setting_up = false;
    return runtime->is_ready = true;
}

static inline void vkrun_record_start_(const VkrunRuntime* runtime, VkCommandBuffer commands) {
    const VkrunPlan* plan = runtime->plan;
    VKRUN_EACH(i, plan->tensor_count) {
        if (plan->tensors[i].starts_as == VKRUN_NONE) continue;
        vkrun_copy_(commands, vkrun_place_(runtime, plan->tensors[i].starts_as), vkrun_place_(runtime, i));
        vkrun_barrier(commands);
    }
    VKRUN_EACH(i, plan->address_count) {
        VkrunBuffer holder = vkrun_place_(runtime, plan->addresses[i].holder);
        VkDeviceAddress address = vkrun_address_(runtime, &plan->addresses[i]);
        vkCmdUpdateBuffer(commands, holder.buffer, holder.offset + plan->addresses[i].at, sizeof address,
                          &address);
    }
    if (plan->address_count) vkrun_barrier(commands);
    vkrun_copy_images_(runtime, commands, false);
}

static inline void vkrun_record_end_(const VkrunRuntime* runtime, VkCommandBuffer commands) {
    vkrun_copy_images_(runtime, commands, true);
    VKRUN_EACH(i, runtime->plan->port_count) {
        const VkrunPort* port = &runtime->plan->ports[i];
        if (port->copy_of == VKRUN_NONE) continue;
        vkrun_copy_(commands, vkrun_place_(runtime, port->copy_of), vkrun_place_(runtime, port->tensor));
        vkrun_barrier(commands);
    }
}

// Records one of a run's `part_count` parts. A desktop resets a device that spends seconds on one submission,
// and each part is short enough for one.
static inline bool vkrun_record_part(const VkrunRuntime* runtime, VkCommandBuffer commands, uint32_t part,
                                     VkrunError* error) {
    const VkrunPlan* plan = runtime->plan;
    VKRUN_REQUIRE(runtime->is_ready, "a run can be recorded only after vkrun_finish_setup");
    VKRUN_REQUIRE(part < plan->part_count, "the Plan has only %u parts", plan->part_count);
    vkrun_barrier(commands);
    if (part == 0) vkrun_record_start_(runtime, commands);
    bool follows_a_step = false;
    for (uint32_t i = plan->probe_count; i < plan->step_count; ++i) {
        if (plan->steps[i].part != part) continue;
        vkrun_dispatch_(runtime, commands, i, follows_a_step);
        follows_a_step = true;
    }
    vkrun_barrier(commands);
    if (part + 1 == plan->part_count) vkrun_record_end_(runtime, commands);
    return true;
}

// Records one run, between two vkrun_barrier. It leaves another compute pipeline, sets and push constants
// bound.
static inline bool vkrun_record(const VkrunRuntime* runtime, VkCommandBuffer commands, VkrunError* error) {
    bool ok = vkrun_record_part(runtime, commands, 0, error);
    for (uint32_t part = 1; ok && part < runtime->plan->part_count; ++part)
        ok = vkrun_record_part(runtime, commands, part, error);
    return ok;
}

#endif

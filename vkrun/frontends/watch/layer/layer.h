// A Vulkan layer that records what a program asks of its devices. It judges nothing: capture.py reads what it
// writes. Every call is passed on, and the only commands that it adds copy data out around a dispatch.
#pragma once
#define _GNU_SOURCE
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// The `vulkan` package's declarations, which have a stand-in for va_list.
#define va_list unused_va_list
#include "vulkan.cdef.h"
#undef va_list
#include "functions.h"

typedef uint32_t u32;
typedef uint64_t u64;

#define WHOLE_SIZE (~0ULL)
#define ALL_STAGES VK_PIPELINE_STAGE_ALL_COMMANDS_BIT
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define DECLARE_HOOK(name, suffix) __typeof__(*(PFN_vk##name##suffix)0) on_##name;
HOOKED(DECLARE_HOOK)

// containers.c

typedef struct {
    char* data;
    size_t size, capacity;
} List;

typedef struct {
    u64 (*entries)[2];
    size_t size, capacity;
} Map;

#define APPEND(list, value) append(list, &(value), sizeof(value))
#define EACH(type, item, list) \
    for (type* item = (type*)(list).data; item && (char*)item < (list).data + (list).size; item++)
#define NUMBERS(...) (u64[]){__VA_ARGS__}, sizeof((u64[]){__VA_ARGS__})
#define HASH(...) hash(NUMBERS(__VA_ARGS__))

void* zeroed(size_t size);
void append(List* list, const void* data, size_t size);
void release(List* list);
u64 hash(const void* data, size_t size);
u64* entry(Map* map, u64 key);  // a new one is 0
const void* chained(const void* next, VkStructureType type);

// One lock guards all of the layer's state, until the end of the block. No call that waits is made under it.
#define LOCKED __attribute__((cleanup(unlock), unused)) int locked = lock()
int lock(void);
void unlock(int*);

// capture.c. A record is a line of text: a name and whole numbers. Other bytes are stored, once, as blobs.

#define RECORD(list, name, ...) record(list, name, NUMBERS(__VA_ARGS__))
#define LOG(name, ...) log_record(name, NUMBERS(__VA_ARGS__))

extern bool recording;
void open_capture(void);
void stop_recording(int reason);
u64 file_size_limit(void);
void record(List* text, const char* name, const u64* numbers, size_t size);
void log_record(const char* name, const u64* numbers, size_t size);
u64 store(const void* data, size_t size);
u64 store_text(const char* text);
u64 store_list(List* list);  // and release it
u64 store_chunks(const char* data, size_t size);

// entry.c and objects.c

#define MOST_UNKNOWN 64
#define DECLARE_NEXT(name, suffix) PFN_vk##name##suffix name;

typedef struct {
    VkDevice handle;
    u64 id;
    PFN_vkGetDeviceProcAddr next_address;
    HOOKED(DECLARE_NEXT)
    ONLY_CALLED(DECLARE_NEXT)
    PFN_vkVoidFunction unknown[MOST_UNKNOWN];
    VkPhysicalDevice adapter;
    PFN_vkGetPhysicalDeviceSurfaceCapabilitiesKHR surface_capabilities;
    VkPhysicalDeviceMemoryProperties memory;
    bool is_cpu;
    u32 robust;  // 1: robustBufferAccess; 2: robustBufferAccess2
    bool robust_images;
    List addressable;      // of Resource*
    List command_buffers;  // of Commands*
} Device;

typedef struct {
    VkObjectType type;
    u64 handle;
    u64 id;  // in the capture
} Object;

Device* device_of(const void* dispatchable);
u64 key_of(const Device* device, VkObjectType type, u64 handle);
void* remember(Device* device, VkObjectType type, u64 handle, size_t size);
void* find(Device* device, VkObjectType type, u64 handle);
void forget(Device* device, const Object* object);
PFN_vkVoidFunction note_unknown(Device* device, const char* name, PFN_vkVoidFunction next);

#define KEY(device, type, handle) key_of(device, VK_OBJECT_TYPE_##type, (u64)(handle))
#define FIND(device, type, handle) find(device, VK_OBJECT_TYPE_##type, (u64)(handle))
#define REMEMBER(device, type, handle, size) remember(device, VK_OBJECT_TYPE_##type, (u64)(handle), size)

// formats.c. The planes of an image are recorded as its levels, of which Vulkan then allows only one.

typedef struct {
    u32 bytes;                                   // 0 if the layer cannot copy them
    u32 planes, x_shift, y_shift, chroma_bytes;  // those after the first may be smaller
} Texels;

Texels texels_of(VkFormat format);

// resources.c and images.c

typedef struct {
    Object object;  // memory, a buffer or an image
    u64 size;
    bool copyable, is_disjoint, of_swapchain;
    Object memory;  // that it is bound to
    u64 offset;     // in that
    u64 address;
    VkExtent3D extent;
    u32 levels, layers;
    Texels texels;
    char* mapped;    // where its first byte is, or would be
    u32 mappings;    // so far
    u32 holds;       // by the layer's own commands, which the program does not know of
    bool destroyed;  // by the program
    VkAllocationCallbacks allocator;
} Resource;

typedef struct {
    Object resource;
    u64 offset, size;  // of a buffer
    u64 view;          // a blob that describes it
    VkImageSubresourceRange range;
    VkImageLayout layout;
    u64 sampler;  // a blob that describes it
} Descriptor;

typedef struct {
    Object object;
    Descriptor descriptor;
} View;

Resource* alive(Device* device, Object reference);
VkImageSubresourceRange planes_as_levels(const Resource* image, VkImageSubresourceRange range);
void destroy(VkDevice owner, VkObjectType type, void* handle, const VkAllocationCallbacks* allocator);
void destroy_if_free(Device* device, Resource* resource);
u64 id_of(Device* device, VkObjectType type, u64 handle);
#define ID(device, type, handle) id_of(device, VK_OBJECT_TYPE_##type, (u64)(handle))

// descriptors.c and pipelines.c

#define MOST_SETS 32
#define MOST_PUSH_BYTES 4096

typedef struct {
    u32 number, count, start;
    VkDescriptorType type;
    VkBool32 fixed_samplers;
} Binding;

typedef struct {
    Object object;
    const Binding* bindings;  // in order; its layout owns them
    u32 binding_count, count;
    u64 updates;              // that changed something
    u64 execution, pipeline;  // that last used it, unless it has changed since
    enum { FIXED, UNUSED_MAY_CHANGE, ANY_MAY_CHANGE } once_bound;
    Descriptor descriptors[];
} Set;

typedef struct {
    Object object;
    u32 push_bytes;
    const Set* sets[MOST_SETS];
} PipelineLayout;

typedef struct {
    u32 set, binding;
    bool read_only;
} Use;

typedef struct {
    Object object;  // a shader module, a pipeline or a shader object
    bool has_addresses;
    u32 push_bytes, use_count;
    Use uses[];
} Shader;

static inline bool is_dynamic(VkDescriptorType type) {
    return type == VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC ||
           type == VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC;
}

static inline bool is_writable(VkDescriptorType type) {
    return type == VK_DESCRIPTOR_TYPE_STORAGE_IMAGE || type == VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER ||
           type == VK_DESCRIPTOR_TYPE_STORAGE_BUFFER || type == VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC;
}

Set* copy_set(const Set* layout);
void write_set(Device* device, Set* set, const VkWriteDescriptorSet* write);
void write_by_template(Device* device, Set* set, VkDescriptorUpdateTemplate handle, const char* data);
VkPipelineBindPoint template_bind_point(Device* device, VkDescriptorUpdateTemplate handle);

// commands.c and dispatches.c

typedef struct {
    VkDescriptorSet handle;
    Set* pushed;
    List dynamic_offsets;
} BoundSet;

typedef struct {
    VkDescriptorSet handle;
    u64 updates, pipeline;
} UsedSet;

typedef struct {
    Object object;  // its id is the blob of its records
    Device* device;
    VkCommandBuffer handle;
    VkCommandPool pool;
    VkCommandBufferUsageFlags usage;
    List text;
    List secondaries;  // of VkCommandBuffer
    List used_sets;
    Object pipeline;  // or a shader object
    BoundSet sets[MOST_SETS];
    char push[MOST_PUSH_BYTES];
    List snapshots, stagings, held;
    u64 execution;  // its latest, counted over the whole capture
    VkQueue queue;
    bool overlaps;  // with an earlier execution of itself, so its snapshots are whole only once both end
} Commands;

// Begins each hook of a command.
#define COMMANDS(handle)                \
    LOCKED;                             \
    Device* device = device_of(handle); \
    Commands* commands = FIND(device, COMMAND_BUFFER, handle)

void reset_commands(Commands* commands);

// sampling.c and snapshots.c

typedef struct {
    Descriptor place;
    bool read_only;
    u64 size, before, after;  // in the staging buffer
} Part;

typedef struct {
    u64 pipeline, shape, call;  // each a key that holds the one before it
    u64 bytes, command_buffer;
} Likeness;

typedef struct Snapshot Snapshot;

extern u64 executions;
bool samples_all(void);
bool take_turn(Likeness likeness);
void spend_turn(Likeness likeness);
void return_turn(Likeness likeness);
bool wants_another(u32 taken);
Snapshot* begin_snapshot(Commands* commands, List* parts, Likeness likeness);
void end_snapshot(Commands* commands, Snapshot* snapshot);
void expect_snapshots(Commands* commands, VkQueue queue);
void save_snapshots(Device* device);
void settle_snapshots(Device* device, VkQueue idle);  // NULL: every queue is idle
void drop_snapshots(Commands* commands);

// staging.c

typedef struct {
    VkBuffer buffer;
    VkDeviceMemory memory;
    char* data;
    u64 size, used;
} Staging;

u64 part_bytes(const Resource* resource, const Descriptor* place);
bool is_short_of_staging(void);
bool reserve_staging(Commands* commands, u64 size, Staging* room);
void free_stagings(Commands* commands);
void copy_out(Commands* commands, const Descriptor* place, VkBuffer to, u64 offset);
void full_barrier(Commands* commands);
void record_untouched(List* text, Device* device, const Descriptor* place);

// rescue.c

void start_rescuer(void);
void save_all_snapshots(void);

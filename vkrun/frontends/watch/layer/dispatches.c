// A dispatch is recorded with all that it can reach, which is also what a snapshot of it copies.
#include "layer.h"

#define MOST_UNNAMED_BYTES (64 << 20)  // of buffers with an address that no push constant points into

typedef struct {
    u32 base[3], groups[3];
    VkBuffer indirect;
    u64 offset;
} Grid;

typedef struct {
    Commands* commands;
    List parts;
    Likeness likeness;
} Reach;

static void reach(Reach* all, Descriptor place, bool read_only) {
    const Resource* resource = alive(all->commands->device, place.resource);
    if (!resource || !resource->copyable) return;
    if (!resource->of_swapchain && !alive(all->commands->device, resource->memory)) return;
    Part part = {.place = place, read_only, part_bytes(resource, &place)};
    if (part.size) APPEND(&all->parts, part);
    all->likeness.bytes += part.size;
}

static void reach_set(Reach* all, const Shader* pipeline, u32 number) {
    Commands* commands = all->commands;
    const BoundSet* bound = &commands->sets[number];
    const Set* set = bound->pushed ? bound->pushed : FIND(commands->device, DESCRIPTOR_SET, bound->handle);
    if (!set) return;
    UsedSet noted = {bound->handle, set->updates, pipeline->object.id};
    if (!bound->pushed && set->once_bound != UNUSED_MAY_CHANGE) APPEND(&commands->used_sets, noted);
    size_t dynamic = 0;
    for (const Binding* binding = set->bindings; binding < set->bindings + set->binding_count; binding++) {
        bool used = false, writes = false;
        for (const Use* use = pipeline->uses; use < pipeline->uses + pipeline->use_count; use++) {
            if (use->set == number && use->binding == binding->number) used = true, writes |= !use->read_only;
        }
        for (u32 element = 0; used && element < binding->count; element++) {
            Descriptor place = set->descriptors[binding->start + element];
            if (element && !place.resource.id && !place.sampler) continue;
            const Resource* buffer = place.view ? NULL : alive(commands->device, place.resource);
            if (buffer && place.size == WHOLE_SIZE)
                place.size = buffer->size - MIN(place.offset, buffer->size);
            if (is_dynamic(binding->type) && dynamic + element < bound->dynamic_offsets.size / sizeof(u32)) {
                place.offset += ((const u32*)bound->dynamic_offsets.data)[dynamic + element];
            }
            RECORD(&commands->text, "descriptor", number, binding->number, element, binding->type,
                   place.resource.id, place.offset, place.size, place.view, place.sampler);
            all->likeness.shape = HASH(all->likeness.shape, place.size, place.view);
            all->likeness.call = HASH(all->likeness.call, place.resource.id, place.offset);
            reach(all, place, !writes || !is_writable(binding->type));
        }
        if (is_dynamic(binding->type)) dynamic += binding->count;
    }
}

static bool points_into(const char* push, u32 size, const Resource* buffer) {
    for (u32 at = 0; at + sizeof(u64) <= size; at += 4) {
        u64 word;
        memcpy(&word, push + at, sizeof word);
        if (word - buffer->address < buffer->size) return true;
    }
    return false;
}

// Addresses inside buffers are not known until the dispatch runs, so any buffer that has one may be needed.
static void reach_by_address(Reach* all, const Shader* pipeline) {
    u64 unnamed = 0;
    EACH(Resource*, each, all->commands->device->addressable) {
        const Resource* buffer = *each;
        if (!points_into(all->commands->push, pipeline->push_bytes, buffer)) {
            if (unnamed + buffer->size > MOST_UNNAMED_BYTES && !samples_all()) continue;
            unnamed += buffer->size;
        }
        reach(all, (Descriptor){.resource = buffer->object, 0, buffer->size}, false);
    }
}

static Snapshot* begin_dispatch(Commands* commands, Grid grid) {
    Device* device = commands->device;
    const Shader* pipeline = find(device, commands->pipeline.type, commands->pipeline.handle);
    static const Shader unknown;
    if (!pipeline) pipeline = &unknown;
    Reach all = {.commands = commands, .likeness.command_buffer = (u64)commands->handle};
    u32 sets = 0;
    for (u32 i = 0; i < pipeline->use_count; i++) sets |= 1u << pipeline->uses[i].set % MOST_SETS;
    for (u32 number = 0; number < MOST_SETS; number++) {
        if (sets >> number & 1) reach_set(&all, pipeline, number);
    }
    if (pipeline->has_addresses) reach_by_address(&all, pipeline);
    const Resource* indirect = FIND(device, BUFFER, grid.indirect);
    if (indirect) {
        RECORD(&commands->text, "indirect", indirect->object.id, grid.offset);
        reach(&all,
              (Descriptor){.resource = indirect->object, grid.offset, sizeof(VkDispatchIndirectCommand)},
              true);
    }
    u64 push = store(commands->push, pipeline->push_bytes);
    RECORD(&commands->text, "dispatch", pipeline->object.id, push, grid.groups[0], grid.groups[1],
           grid.groups[2], grid.base[0], grid.base[1], grid.base[2]);
    Likeness* likeness = &all.likeness;
    likeness->pipeline = HASH(pipeline->object.id);
    likeness->shape = HASH(likeness->pipeline, likeness->shape, hash(grid.groups, sizeof grid.groups));
    likeness->call =
        HASH(likeness->shape, likeness->call, push, grid.offset, hash(grid.base, sizeof grid.base));
    Snapshot* snapshot = begin_snapshot(commands, &all.parts, *likeness);
    release(&all.parts);
    return snapshot;
}

void on_CmdDispatch(VkCommandBuffer handle, u32 x, u32 y, u32 z) {
    COMMANDS(handle);
    Snapshot* snapshot = begin_dispatch(commands, (Grid){.groups = {x, y, z}});
    device->CmdDispatch(handle, x, y, z);
    end_snapshot(commands, snapshot);
}

void on_CmdDispatchBase(VkCommandBuffer handle, u32 base_x, u32 base_y, u32 base_z, u32 x, u32 y, u32 z) {
    COMMANDS(handle);
    Snapshot* snapshot = begin_dispatch(commands, (Grid){.base = {base_x, base_y, base_z}, {x, y, z}});
    device->CmdDispatchBase(handle, base_x, base_y, base_z, x, y, z);
    end_snapshot(commands, snapshot);
}

void on_CmdDispatchIndirect(VkCommandBuffer handle, VkBuffer buffer, VkDeviceSize offset) {
    COMMANDS(handle);
    Snapshot* snapshot = begin_dispatch(commands, (Grid){.indirect = buffer, offset});
    device->CmdDispatchIndirect(handle, buffer, offset);
    end_snapshot(commands, snapshot);
}

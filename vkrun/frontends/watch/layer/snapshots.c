// A snapshot is a copy of what a dispatch can reach, from before and after it. The device itself writes how
// far the copying has come, so the layer needs no fence and never waits.
#include "layer.h"

enum { NOTHING, BEFORE, AFTER };
#define ALIGNMENT 16

struct Snapshot {
    u64 id;
    Likeness likeness;
    List parts;
    List untouched;
    Staging room;  // it starts with the progress
    u32 saved;     // the progress, when it was last saved
    u32 taken;     // of how many executions
    bool wanted;   // of this one
};

u64 executions;

static volatile u32* progress(const Snapshot* snapshot) {
    return (volatile u32*)(snapshot->room.data + snapshot->room.used);
}

static u64 aligned(u64 size) { return (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT; }

// The program may destroy what its own commands do not use.
static void hold(Commands* commands, Object reference) {
    Resource* resource = alive(commands->device, reference);
    resource->holds++;
    APPEND(&commands->held, resource);
    if (resource->memory.id) hold(commands, resource->memory);
}

static void copy_parts(Commands* commands, const Snapshot* snapshot, u32 moment) {
    const Staging* room = &snapshot->room;
    full_barrier(commands);
    EACH(Part, part, snapshot->parts) {
        u64 offset = moment == BEFORE ? part->before : part->after;
        if (offset) copy_out(commands, &part->place, room->buffer, room->used + offset);
    }
    full_barrier(commands);
    commands->device->CmdFillBuffer(commands->handle, room->buffer, room->used, sizeof moment, moment);
    full_barrier(commands);
}

Snapshot* begin_snapshot(Commands* commands, List* parts, Likeness likeness) {
    static u64 count;
    if (!recording || !take_turn(likeness)) return NULL;
    u64 size = ALIGNMENT;
    EACH(Part, part, *parts) {
        part->before = size;
        size += aligned(part->size);
        if (part->read_only) continue;
        part->after = size;
        size += aligned(part->size);
    }
    Snapshot made = {.id = ++count, likeness, *parts};
    if (!reserve_staging(commands, size, &made.room)) {
        return_turn(likeness);
        return NULL;
    }
    *parts = (List){0};
    EACH(Part, part, made.parts) hold(commands, part->place.resource);
    RECORD(&commands->text, "snapshot", made.id);
    copy_parts(commands, &made, BEFORE);
    APPEND(&commands->snapshots, made);
    return (Snapshot*)(commands->snapshots.data + commands->snapshots.size) - 1;
}

void end_snapshot(Commands* commands, Snapshot* snapshot) {
    if (snapshot) copy_parts(commands, snapshot, AFTER);
}

// One that has only come as far as BEFORE is saved too, since the dispatch may hang or crash.
static void save(Commands* commands) {
    EACH(Snapshot, snapshot, commands->snapshots) {
        if (!snapshot->wanted || *progress(snapshot) == snapshot->saved) continue;
        snapshot->saved = *progress(snapshot);
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        const char* data = snapshot->room.data + snapshot->room.used;
        List text = {0};
        append(&text, snapshot->untouched.data, snapshot->untouched.size);
        EACH(Part, part, snapshot->parts) {
            u64 before = store_chunks(data + part->before, part->size);
            u64 after =
                snapshot->saved == AFTER && part->after ? store_chunks(data + part->after, part->size) : 0;
            RECORD(&text, "part", part->place.resource.id, part->place.offset, part->place.view, before,
                   after);
        }
        LOG("snapshot", snapshot->id, commands->execution, snapshot->saved == AFTER, store_list(&text));
        snapshot->wanted = snapshot->saved != AFTER;
    }
}

static bool is_saved(const Commands* commands) {
    EACH(Snapshot, snapshot, commands->snapshots) {
        if (snapshot->wanted) return false;
    }
    return true;
}

// Just before a submission.
void expect_snapshots(Commands* commands, VkQueue queue) {
    if (!commands->overlaps) save(commands);
    commands->overlaps =
        commands->usage & VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT && !is_saved(commands);
    commands->execution = executions;
    commands->queue = queue;
    EACH(Snapshot, snapshot, commands->snapshots) {
        snapshot->wanted = commands->overlaps || wants_another(snapshot->taken);
        if (!snapshot->wanted) continue;
        snapshot->taken++;
        spend_turn(snapshot->likeness);
        *progress(snapshot) = snapshot->saved = NOTHING;
        release(&snapshot->untouched);
        EACH(Part, part, snapshot->parts)
            record_untouched(&snapshot->untouched, commands->device, &part->place);
        start_rescuer();
    }
}

void save_snapshots(Device* device) {
    EACH(Commands*, commands, device->command_buffers) {
        if (!(*commands)->overlaps) save(*commands);
    }
}

void settle_snapshots(Device* device, VkQueue idle) {
    EACH(Commands*, commands, device->command_buffers) {
        if (idle && (*commands)->queue != idle) continue;
        (*commands)->overlaps = false;
        save(*commands);
        if ((*commands)->execution && (*commands)->usage & VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT) {
            drop_snapshots(*commands);
        }
    }
}

// Only for a command buffer that is not running.
void drop_snapshots(Commands* commands) {
    save(commands);
    EACH(Snapshot, snapshot, commands->snapshots) {
        if (!snapshot->taken) return_turn(snapshot->likeness);
        release(&snapshot->parts);
        release(&snapshot->untouched);
    }
    release(&commands->snapshots);
    free_stagings(commands);
    EACH(Resource*, resource, commands->held) {
        (*resource)->holds--;
        destroy_if_free(commands->device, *resource);
    }
    release(&commands->held);
}

// The life of a command buffer. Its records become one blob when it ends, so equal ones are stored once.
#include "layer.h"

void reset_commands(Commands* commands) {
    drop_snapshots(commands);
    release(&commands->text);
    release(&commands->secondaries);
    release(&commands->used_sets);
    for (BoundSet* set = commands->sets; set < commands->sets + MOST_SETS; set++) {
        free(set->pushed);
        release(&set->dynamic_offsets);
    }
    *commands = (Commands){commands->object, commands->device, commands->handle, .pool = commands->pool};
}

VkResult on_AllocateCommandBuffers(VkDevice handle, const VkCommandBufferAllocateInfo* info,
                                   VkCommandBuffer* made) {
    Device* device = device_of(handle);
    VkResult result = device->AllocateCommandBuffers(handle, info, made);
    LOCKED;
    for (u32 i = 0; result == VK_SUCCESS && i < info->commandBufferCount; i++) {
        Commands* commands = REMEMBER(device, COMMAND_BUFFER, made[i], sizeof *commands);
        commands->device = device;
        commands->handle = made[i];
        commands->pool = info->commandPool;
        APPEND(&device->command_buffers, commands);
    }
    return result;
}

// With no handle, all of the pool.
static void free_commands(Device* device, VkCommandPool pool, VkCommandBuffer handle) {
    Commands** kept = (Commands**)device->command_buffers.data;
    size_t count = 0;
    EACH(Commands*, each, device->command_buffers) {
        if ((*each)->pool != pool || (handle && (*each)->handle != handle)) {
            kept[count++] = *each;
            continue;
        }
        reset_commands(*each);
        forget(device, &(*each)->object);
        free(*each);
    }
    device->command_buffers.size = count * sizeof *kept;
}

void on_FreeCommandBuffers(VkDevice handle, VkCommandPool pool, u32 count, const VkCommandBuffer* buffers) {
    LOCKED;
    Device* device = device_of(handle);
    device->FreeCommandBuffers(handle, pool, count, buffers);
    for (u32 i = 0; i < count; i++) {
        if (buffers[i]) free_commands(device, pool, buffers[i]);
    }
}

void on_DestroyCommandPool(VkDevice handle, VkCommandPool pool, const VkAllocationCallbacks* allocator) {
    LOCKED;
    Device* device = device_of(handle);
    device->DestroyCommandPool(handle, pool, allocator);
    free_commands(device, pool, NULL);
}

VkResult on_ResetCommandPool(VkDevice handle, VkCommandPool pool, VkCommandPoolResetFlags flags) {
    LOCKED;
    Device* device = device_of(handle);
    VkResult result = device->ResetCommandPool(handle, pool, flags);
    EACH(Commands*, each, device->command_buffers) {
        if ((*each)->pool == pool) reset_commands(*each);
    }
    return result;
}

VkResult on_ResetCommandBuffer(VkCommandBuffer handle, VkCommandBufferResetFlags flags) {
    COMMANDS(handle);
    VkResult result = device->ResetCommandBuffer(handle, flags);
    reset_commands(commands);
    return result;
}

VkResult on_BeginCommandBuffer(VkCommandBuffer handle, const VkCommandBufferBeginInfo* info) {
    COMMANDS(handle);
    VkResult result = device->BeginCommandBuffer(handle, info);
    reset_commands(commands);
    commands->usage = info->flags;
    return result;
}

VkResult on_EndCommandBuffer(VkCommandBuffer handle) {
    COMMANDS(handle);
    commands->object.id = store_list(&commands->text);
    return device->EndCommandBuffer(handle);
}

void on_CmdExecuteCommands(VkCommandBuffer handle, u32 count, const VkCommandBuffer* secondaries) {
    COMMANDS(handle);
    for (u32 i = 0; i < count; i++)
        RECORD(&commands->text, "execute", ID(device, COMMAND_BUFFER, secondaries[i]));
    append(&commands->secondaries, secondaries, count * sizeof *secondaries);
    device->CmdExecuteCommands(handle, count, secondaries);
}

void on_CmdBeginDebugUtilsLabel(VkCommandBuffer handle, const VkDebugUtilsLabelEXT* label) {
    COMMANDS(handle);
    RECORD(&commands->text, "label", store_text(label->pLabelName));
    device->CmdBeginDebugUtilsLabel(handle, label);
}

void on_CmdEndDebugUtilsLabel(VkCommandBuffer handle) {
    COMMANDS(handle);
    record(&commands->text, "end_label", NULL, 0);
    device->CmdEndDebugUtilsLabel(handle);
}

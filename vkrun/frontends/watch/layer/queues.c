// Submissions, and what the host learns of their progress. A submission is logged before the driver gets it,
// and a wait after it returns, so the log's order holds across threads.
#include "layer.h"

typedef struct {
    Object object;
    bool timeline;
    u64 logged;
} Semaphore;

// A timeline's value is logged as the step from the one before, which a loop repeats.
static void log_semaphore(Device* device, const char* name, VkSemaphore handle, u64 value, u64 stages) {
    Semaphore* semaphore = FIND(device, SEMAPHORE, handle);
    if (!semaphore) return;
    if (!semaphore->timeline) value = 0;
    LOG(name, KEY(device, SEMAPHORE, handle), value - semaphore->logged, stages);
    semaphore->logged = value;
}

VkResult on_CreateSemaphore(VkDevice handle, const VkSemaphoreCreateInfo* info,
                            const VkAllocationCallbacks* allocator, VkSemaphore* made) {
    Device* device = device_of(handle);
    VkResult result = device->CreateSemaphore(handle, info, allocator, made);
    if (result != VK_SUCCESS) return result;
    LOCKED;
    const VkSemaphoreTypeCreateInfo* type =
        chained(info->pNext, VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO);
    Semaphore* semaphore = REMEMBER(device, SEMAPHORE, *made, sizeof *semaphore);
    semaphore->timeline = type && type->semaphoreType == VK_SEMAPHORE_TYPE_TIMELINE;
    semaphore->logged = semaphore->timeline ? type->initialValue : 0;
    LOG("semaphore", KEY(device, SEMAPHORE, *made), semaphore->timeline, semaphore->logged);
    return result;
}

static void prepare(Device* device, VkQueue queue, VkCommandBuffer handle) {
    Commands* commands = FIND(device, COMMAND_BUFFER, handle);
    if (!commands) return;
    EACH(UsedSet, used, commands->used_sets) {
        Set* set = FIND(device, DESCRIPTOR_SET, used->handle);
        if (!set) continue;
        if (set->updates != used->updates)
            LOG("updated_after_binding", used->pipeline, set->once_bound != FIXED);
        if (set->once_bound == FIXED) set->execution = executions, set->pipeline = used->pipeline;
    }
    expect_snapshots(commands, queue);
    EACH(VkCommandBuffer, secondary, commands->secondaries) prepare(device, queue, *secondary);
}

static void log_run(Device* device, VkQueue queue, VkCommandBuffer handle) {
    executions++;
    prepare(device, queue, handle);
    LOG("run", ID(device, COMMAND_BUFFER, handle));
}

static void log_queue(Device* device, VkQueue queue) { LOG("queue", device->id, KEY(device, QUEUE, queue)); }

static void log_fence(Device* device, VkFence fence) {
    if (fence) LOG("fence", KEY(device, FENCE, fence));
}

static void log_waits(Device* device, const void* next, u32 count, const VkSemaphore* semaphores,
                      const VkPipelineStageFlags* stages) {
    const VkTimelineSemaphoreSubmitInfo* values =
        chained(next, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);
    for (u32 i = 0; i < count; i++) {
        u64 value = values && i < values->waitSemaphoreValueCount ? values->pWaitSemaphoreValues[i] : 0;
        log_semaphore(device, "wait", semaphores[i], value, stages ? stages[i] : ALL_STAGES);
    }
}

static void log_signals(Device* device, const void* next, u32 count, const VkSemaphore* semaphores) {
    const VkTimelineSemaphoreSubmitInfo* values =
        chained(next, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);
    for (u32 i = 0; i < count; i++) {
        u64 value = values && i < values->signalSemaphoreValueCount ? values->pSignalSemaphoreValues[i] : 0;
        log_semaphore(device, "signal", semaphores[i], value, ALL_STAGES);
    }
}

VkResult on_QueueSubmit(VkQueue queue, u32 count, const VkSubmitInfo* submits, VkFence fence) {
    Device* device = device_of(queue);
    {
        LOCKED;
        log_queue(device, queue);
        for (const VkSubmitInfo* each = submits; each < submits + count; each++) {
            log_waits(device, each->pNext, each->waitSemaphoreCount, each->pWaitSemaphores,
                      each->pWaitDstStageMask);
            for (u32 i = 0; i < each->commandBufferCount; i++)
                log_run(device, queue, each->pCommandBuffers[i]);
            log_signals(device, each->pNext, each->signalSemaphoreCount, each->pSignalSemaphores);
        }
        log_fence(device, fence);
    }
    return device->QueueSubmit(queue, count, submits, fence);
}

static void log_semaphores2(Device* device, const char* name, u32 count, const VkSemaphoreSubmitInfo* infos) {
    for (u32 i = 0; i < count; i++)
        log_semaphore(device, name, infos[i].semaphore, infos[i].value, infos[i].stageMask);
}

VkResult on_QueueSubmit2(VkQueue queue, u32 count, const VkSubmitInfo2* submits, VkFence fence) {
    Device* device = device_of(queue);
    {
        LOCKED;
        log_queue(device, queue);
        for (const VkSubmitInfo2* each = submits; each < submits + count; each++) {
            log_semaphores2(device, "wait", each->waitSemaphoreInfoCount, each->pWaitSemaphoreInfos);
            for (u32 i = 0; i < each->commandBufferInfoCount; i++) {
                log_run(device, queue, each->pCommandBufferInfos[i].commandBuffer);
            }
            log_semaphores2(device, "signal", each->signalSemaphoreInfoCount, each->pSignalSemaphoreInfos);
        }
        log_fence(device, fence);
    }
    return device->QueueSubmit2(queue, count, submits, fence);
}

VkResult on_QueueBindSparse(VkQueue queue, u32 count, const VkBindSparseInfo* infos, VkFence fence) {
    Device* device = device_of(queue);
    {
        LOCKED;
        log_queue(device, queue);
        for (const VkBindSparseInfo* each = infos; each < infos + count; each++) {
            log_waits(device, each->pNext, each->waitSemaphoreCount, each->pWaitSemaphores, NULL);
            log_signals(device, each->pNext, each->signalSemaphoreCount, each->pSignalSemaphores);
        }
        log_fence(device, fence);
    }
    return device->QueueBindSparse(queue, count, infos, fence);
}

static VkResult note_idle(Device* device, VkQueue queue, VkResult result) {
    if (result != VK_SUCCESS) return result;
    LOCKED;
    settle_snapshots(device, queue);
    LOG("idle", device->id, queue ? KEY(device, QUEUE, queue) : 0);
    return result;
}

VkResult on_QueueWaitIdle(VkQueue queue) {
    Device* device = device_of(queue);
    return note_idle(device, queue, device->QueueWaitIdle(queue));
}

VkResult on_DeviceWaitIdle(VkDevice handle) {
    Device* device = device_of(handle);
    return note_idle(device, NULL, device->DeviceWaitIdle(handle));
}

static void note_seen(Device* device, u64 fence_or_event) {
    LOCKED;
    save_snapshots(device);
    LOG("seen", fence_or_event);
}

VkResult on_GetFenceStatus(VkDevice handle, VkFence fence) {
    Device* device = device_of(handle);
    VkResult result = device->GetFenceStatus(handle, fence);
    if (result == VK_SUCCESS) note_seen(device, KEY(device, FENCE, fence));
    return result;
}

VkResult on_WaitForFences(VkDevice handle, u32 count, const VkFence* fences, VkBool32 all, u64 timeout) {
    Device* device = device_of(handle);
    VkResult result = device->WaitForFences(handle, count, fences, all, timeout);
    for (u32 i = 0; result == VK_SUCCESS && i < count; i++) {
        if (all || count == 1 || !device->GetFenceStatus(handle, fences[i]))
            note_seen(device, KEY(device, FENCE, fences[i]));
    }
    return result;
}

VkResult on_GetEventStatus(VkDevice handle, VkEvent event) {
    Device* device = device_of(handle);
    VkResult result = device->GetEventStatus(handle, event);
    if (result == VK_EVENT_SET) note_seen(device, KEY(device, EVENT, event));
    return result;
}

VkResult on_ResetEvent(VkDevice handle, VkEvent event) {
    LOCKED;
    Device* device = device_of(handle);
    LOG("reset_event", KEY(device, EVENT, event));
    return device->ResetEvent(handle, event);
}

VkResult on_SignalSemaphore(VkDevice handle, const VkSemaphoreSignalInfo* info) {
    Device* device = device_of(handle);
    {
        LOCKED;
        log_semaphore(device, "host_signal", info->semaphore, info->value, 0);
    }
    return device->SignalSemaphore(handle, info);
}

static void note_reached(Device* device, VkSemaphore semaphore, u64 value) {
    LOCKED;
    save_snapshots(device);
    log_semaphore(device, "reached", semaphore, value, 0);
}

VkResult on_GetSemaphoreCounterValue(VkDevice handle, VkSemaphore semaphore, u64* value) {
    Device* device = device_of(handle);
    VkResult result = device->GetSemaphoreCounterValue(handle, semaphore, value);
    if (result == VK_SUCCESS) note_reached(device, semaphore, *value);
    return result;
}

VkResult on_WaitSemaphores(VkDevice handle, const VkSemaphoreWaitInfo* info, u64 timeout) {
    Device* device = device_of(handle);
    VkResult result = device->WaitSemaphores(handle, info, timeout);
    for (u32 i = 0; result == VK_SUCCESS && i < info->semaphoreCount; i++) {
        u64 value = info->pValues[i];
        if (info->flags & VK_SEMAPHORE_WAIT_ANY_BIT)
            device->GetSemaphoreCounterValue(handle, info->pSemaphores[i], &value);
        note_reached(device, info->pSemaphores[i], MIN(value, info->pValues[i]));
    }
    return result;
}

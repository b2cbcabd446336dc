// Barriers and events. Both generations are recorded alike: the dependencies, and then the command.
#include "layer.h"

#define MASKS(barrier, stages) stages(barrier), (barrier).srcAccessMask, (barrier).dstAccessMask
#define OWN_STAGES(barrier) (barrier).srcStageMask, (barrier).dstStageMask
#define SHARED_STAGES(barrier) from, to

#define DEPENDENCIES(stages, memory_count, memories, buffer_count, buffers, image_count, images)     \
    for (u32 i = 0; i < memory_count; i++)                                                           \
        RECORD(&commands->text, "dependency_of_memory", MASKS(memories[i], stages));                 \
    for (u32 i = 0; i < buffer_count; i++) {                                                         \
        RECORD(&commands->text, "dependency_of_buffer", MASKS(buffers[i], stages),                   \
               ID(commands->device, BUFFER, buffers[i].buffer), buffers[i].offset, buffers[i].size); \
    }                                                                                                \
    for (u32 i = 0; i < image_count; i++) {                                                          \
        const Resource* image = FIND(commands->device, IMAGE, images[i].image);                      \
        VkImageSubresourceRange range = planes_as_levels(image, images[i].subresourceRange);         \
        RECORD(&commands->text, "dependency_of_image", MASKS(images[i], stages),                     \
               ID(commands->device, IMAGE, images[i].image), range.baseMipLevel, range.levelCount,   \
               range.baseArrayLayer, range.layerCount);                                              \
    }

static void record_dependencies(Commands* commands, VkPipelineStageFlags from, VkPipelineStageFlags to,
                                u32 memory_count, const VkMemoryBarrier* memories, u32 buffer_count,
                                const VkBufferMemoryBarrier* buffers, u32 image_count,
                                const VkImageMemoryBarrier* images) {
    RECORD(&commands->text, "dependency_of_memory", from, to, 0, 0);
    DEPENDENCIES(SHARED_STAGES, memory_count, memories, buffer_count, buffers, image_count, images);
}

static void record_dependencies2(Commands* commands, const VkDependencyInfo* info) {
    DEPENDENCIES(OWN_STAGES, info->memoryBarrierCount, info->pMemoryBarriers, info->bufferMemoryBarrierCount,
                 info->pBufferMemoryBarriers, info->imageMemoryBarrierCount, info->pImageMemoryBarriers);
}

void on_CmdPipelineBarrier(VkCommandBuffer handle, VkPipelineStageFlags from, VkPipelineStageFlags to,
                           VkDependencyFlags flags, u32 memory_count, const VkMemoryBarrier* memories,
                           u32 buffer_count, const VkBufferMemoryBarrier* buffers, u32 image_count,
                           const VkImageMemoryBarrier* images) {
    COMMANDS(handle);
    record_dependencies(commands, from, to, memory_count, memories, buffer_count, buffers, image_count,
                        images);
    record(&commands->text, "barrier", NULL, 0);
    device->CmdPipelineBarrier(handle, from, to, flags, memory_count, memories, buffer_count, buffers,
                               image_count, images);
}

void on_CmdPipelineBarrier2(VkCommandBuffer handle, const VkDependencyInfo* info) {
    COMMANDS(handle);
    record_dependencies2(commands, info);
    record(&commands->text, "barrier", NULL, 0);
    device->CmdPipelineBarrier2(handle, info);
}

void on_CmdWaitEvents(VkCommandBuffer handle, u32 count, const VkEvent* events, VkPipelineStageFlags from,
                      VkPipelineStageFlags to, u32 memory_count, const VkMemoryBarrier* memories,
                      u32 buffer_count, const VkBufferMemoryBarrier* buffers, u32 image_count,
                      const VkImageMemoryBarrier* images) {
    COMMANDS(handle);
    for (u32 i = 0; i < count; i++) {
        record_dependencies(commands, from, to, memory_count, memories, buffer_count, buffers, image_count,
                            images);
        RECORD(&commands->text, "barrier", KEY(device, EVENT, events[i]));
    }
    device->CmdWaitEvents(handle, count, events, from, to, memory_count, memories, buffer_count, buffers,
                          image_count, images);
}

void on_CmdWaitEvents2(VkCommandBuffer handle, u32 count, const VkEvent* events,
                       const VkDependencyInfo* infos) {
    COMMANDS(handle);
    for (u32 i = 0; i < count; i++) {
        record_dependencies2(commands, &infos[i]);
        RECORD(&commands->text, "barrier", KEY(device, EVENT, events[i]));
    }
    device->CmdWaitEvents2(handle, count, events, infos);
}

void on_CmdSetEvent(VkCommandBuffer handle, VkEvent event, VkPipelineStageFlags stages) {
    COMMANDS(handle);
    RECORD(&commands->text, "dependency_of_memory", stages, 0, 0, 0);
    RECORD(&commands->text, "set_event", KEY(device, EVENT, event));
    device->CmdSetEvent(handle, event, stages);
}

void on_CmdSetEvent2(VkCommandBuffer handle, VkEvent event, const VkDependencyInfo* info) {
    COMMANDS(handle);
    record_dependencies2(commands, info);
    RECORD(&commands->text, "set_event", KEY(device, EVENT, event));
    device->CmdSetEvent2(handle, event, info);
}

void on_CmdResetEvent(VkCommandBuffer handle, VkEvent event, VkPipelineStageFlags stages) {
    COMMANDS(handle);
    RECORD(&commands->text, "reset_event", KEY(device, EVENT, event));
    device->CmdResetEvent(handle, event, stages);
}

void on_CmdResetEvent2(VkCommandBuffer handle, VkEvent event, VkPipelineStageFlags2 stages) {
    COMMANDS(handle);
    RECORD(&commands->text, "reset_event", KEY(device, EVENT, event));
    device->CmdResetEvent2(handle, event, stages);
}

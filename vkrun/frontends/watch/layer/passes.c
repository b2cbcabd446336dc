// A render pass's dependencies can order one dispatch after another, so they are recorded as barriers.
#include "layer.h"

#define EXTERNAL (~0u)

// Those into the pass come first and those out of it last, so that they chain.
#define DEFINE_CREATE(name, Info)                                                                           \
    VkResult on_##name(VkDevice handle, const Info* info, const VkAllocationCallbacks* allocator,           \
                       VkRenderPass* made) {                                                                \
        Device* device = device_of(handle);                                                                 \
        VkResult result = device->name(handle, info, allocator, made);                                      \
        if (result != VK_SUCCESS) return result;                                                            \
        LOCKED;                                                                                             \
        List text = {0};                                                                                    \
        for (u32 turn = 0; turn < 3; turn++) {                                                              \
            for (u32 i = 0; i < info->dependencyCount; i++) {                                               \
                __auto_type each = &info->pDependencies[i];                                                 \
                if (turn != 1u - (each->srcSubpass == EXTERNAL) + (each->dstSubpass == EXTERNAL)) continue; \
                VkMemoryBarrier2 masks = {.srcStageMask = each->srcStageMask,                               \
                                          each->srcAccessMask,                                              \
                                          each->dstStageMask,                                               \
                                          each->dstAccessMask};                                             \
                record_barrier(&text, &masks, NEXT_OF(each));                                               \
            }                                                                                               \
        }                                                                                                   \
        ((Object*)REMEMBER(device, RENDER_PASS, *made, sizeof(Object)))->id = store_list(&text);            \
        return result;                                                                                      \
    }

static void record_barrier(List* text, const VkMemoryBarrier2* masks, const void* next) {
    const VkMemoryBarrier2* newer = chained(next, VK_STRUCTURE_TYPE_MEMORY_BARRIER_2);
    if (newer) masks = newer;
    RECORD(text, "dependency_of_memory", masks->srcStageMask, masks->dstStageMask, masks->srcAccessMask,
           masks->dstAccessMask);
    record(text, "barrier", NULL, 0);
}

#define NEXT_OF(dependency) NULL
DEFINE_CREATE(CreateRenderPass, VkRenderPassCreateInfo)
#undef NEXT_OF
#define NEXT_OF(dependency) dependency->pNext
DEFINE_CREATE(CreateRenderPass2, VkRenderPassCreateInfo2)

void on_CmdBeginRenderPass(VkCommandBuffer handle, const VkRenderPassBeginInfo* info,
                           VkSubpassContents contents) {
    COMMANDS(handle);
    RECORD(&commands->text, "execute", ID(device, RENDER_PASS, info->renderPass));
    device->CmdBeginRenderPass(handle, info, contents);
}

void on_CmdBeginRenderPass2(VkCommandBuffer handle, const VkRenderPassBeginInfo* info,
                            const VkSubpassBeginInfo* first) {
    COMMANDS(handle);
    RECORD(&commands->text, "execute", ID(device, RENDER_PASS, info->renderPass));
    device->CmdBeginRenderPass2(handle, info, first);
}

// What a command buffer has bound: the pipeline, descriptor sets and push constants.
#include "layer.h"

void on_CmdBindPipeline(VkCommandBuffer handle, VkPipelineBindPoint point, VkPipeline pipeline) {
    COMMANDS(handle);
    if (point == VK_PIPELINE_BIND_POINT_COMPUTE)
        commands->pipeline = (Object){VK_OBJECT_TYPE_PIPELINE, (u64)pipeline, 0};
    device->CmdBindPipeline(handle, point, pipeline);
}

void on_CmdBindShaders(VkCommandBuffer handle, u32 count, const VkShaderStageFlagBits* stages,
                       const VkShaderEXT* shaders) {
    COMMANDS(handle);
    for (u32 i = 0; shaders && i < count; i++) {
        if (stages[i] == VK_SHADER_STAGE_COMPUTE_BIT)
            commands->pipeline = (Object){VK_OBJECT_TYPE_SHADER_EXT, (u64)shaders[i], 0};
    }
    device->CmdBindShaders(handle, count, stages, shaders);
}

// Graphics work is not followed, so whatever it could write counts as written.
static void record_graphics_targets(Commands* commands, const Set* set) {
    for (const Binding* binding = set->bindings; binding < set->bindings + set->binding_count; binding++) {
        for (u32 i = 0; is_writable(binding->type) && i < binding->count; i++) {
            u64 id = set->descriptors[binding->start + i].resource.id;
            if (id) RECORD(&commands->text, "graphics_target", id);
        }
    }
}

static void bind_sets(Commands* commands, bool compute, bool graphics, u32 first, u32 count,
                      const VkDescriptorSet* handles, u32 offset_count, const u32* offsets) {
    for (u32 i = 0; i < count && first + i < MOST_SETS; i++) {
        const Set* set = FIND(commands->device, DESCRIPTOR_SET, handles[i]);
        if (set && graphics) record_graphics_targets(commands, set);
        if (!compute) continue;
        BoundSet* bound = &commands->sets[first + i];
        free(bound->pushed);
        bound->pushed = NULL;
        bound->handle = handles[i];
        bound->dynamic_offsets.size = 0;
        for (u32 b = 0; set && b < set->binding_count; b++) {
            if (!is_dynamic(set->bindings[b].type)) continue;
            u32 taken = MIN(set->bindings[b].count, offset_count);
            append(&bound->dynamic_offsets, offsets, taken * sizeof *offsets);
            offsets += taken, offset_count -= taken;
        }
    }
}

void on_CmdBindDescriptorSets(VkCommandBuffer handle, VkPipelineBindPoint point, VkPipelineLayout layout,
                              u32 first, u32 count, const VkDescriptorSet* sets, u32 offset_count,
                              const u32* offsets) {
    COMMANDS(handle);
    bool compute = point == VK_PIPELINE_BIND_POINT_COMPUTE;
    bind_sets(commands, compute, !compute, first, count, sets, offset_count, offsets);
    device->CmdBindDescriptorSets(handle, point, layout, first, count, sets, offset_count, offsets);
}

void on_CmdBindDescriptorSets2(VkCommandBuffer handle, const VkBindDescriptorSetsInfoKHR* info) {
    COMMANDS(handle);
    bind_sets(commands, info->stageFlags & VK_SHADER_STAGE_COMPUTE_BIT,
              info->stageFlags & ~VK_SHADER_STAGE_COMPUTE_BIT, info->firstSet, info->descriptorSetCount,
              info->pDescriptorSets, info->dynamicOffsetCount, info->pDynamicOffsets);
    device->CmdBindDescriptorSets2(handle, info);
}

typedef struct {
    u32 count;
    const VkWriteDescriptorSet* writes;
    VkDescriptorUpdateTemplate how;
    const void* data;
} Pushed;

static void push_set(Commands* commands, bool compute, VkPipelineLayout handle, u32 number, Pushed pushed) {
    Device* device = commands->device;
    const PipelineLayout* layout = FIND(device, PIPELINE_LAYOUT, handle);
    if (!layout || number >= MOST_SETS || !layout->sets[number]) return;
    const Set* empty = layout->sets[number];
    Set *passing = NULL, **set = compute ? &commands->sets[number].pushed : &passing;
    // Pushes add up, as long as the layouts agree.
    if (!*set || (*set)->binding_count != empty->binding_count ||
        memcmp((*set)->bindings, empty->bindings, empty->binding_count * sizeof(Binding))) {
        free(*set);
        *set = copy_set(empty);
    }
    for (u32 i = 0; i < pushed.count; i++) write_set(device, *set, &pushed.writes[i]);
    if (pushed.how) write_by_template(device, *set, pushed.how, pushed.data);
    if (passing) record_graphics_targets(commands, passing);
    free(passing);
}

void on_CmdPushDescriptorSet(VkCommandBuffer handle, VkPipelineBindPoint point, VkPipelineLayout layout,
                             u32 set, u32 count, const VkWriteDescriptorSet* writes) {
    COMMANDS(handle);
    push_set(commands, point == VK_PIPELINE_BIND_POINT_COMPUTE, layout, set,
             (Pushed){.count = count, writes});
    device->CmdPushDescriptorSet(handle, point, layout, set, count, writes);
}

void on_CmdPushDescriptorSet2(VkCommandBuffer handle, const VkPushDescriptorSetInfoKHR* info) {
    COMMANDS(handle);
    push_set(commands, info->stageFlags & VK_SHADER_STAGE_COMPUTE_BIT, info->layout, info->set,
             (Pushed){.count = info->descriptorWriteCount, info->pDescriptorWrites});
    device->CmdPushDescriptorSet2(handle, info);
}

static void push_by_template(Commands* commands, VkDescriptorUpdateTemplate how, VkPipelineLayout layout,
                             u32 set, const void* data) {
    bool compute = template_bind_point(commands->device, how) == VK_PIPELINE_BIND_POINT_COMPUTE;
    push_set(commands, compute, layout, set, (Pushed){.how = how, data});
}

void on_CmdPushDescriptorSetWithTemplate(VkCommandBuffer handle, VkDescriptorUpdateTemplate how,
                                         VkPipelineLayout layout, u32 set, const void* data) {
    COMMANDS(handle);
    push_by_template(commands, how, layout, set, data);
    device->CmdPushDescriptorSetWithTemplate(handle, how, layout, set, data);
}

void on_CmdPushDescriptorSetWithTemplate2(VkCommandBuffer handle,
                                          const VkPushDescriptorSetWithTemplateInfoKHR* info) {
    COMMANDS(handle);
    push_by_template(commands, info->descriptorUpdateTemplate, info->layout, info->set, info->pData);
    device->CmdPushDescriptorSetWithTemplate2(handle, info);
}

static void push_constants(Commands* commands, VkShaderStageFlags stages, u64 offset, u32 size,
                           const void* values) {
    if (stages & VK_SHADER_STAGE_COMPUTE_BIT && offset + size <= MOST_PUSH_BYTES) {
        memcpy(commands->push + offset, values, size);
    }
}

void on_CmdPushConstants(VkCommandBuffer handle, VkPipelineLayout layout, VkShaderStageFlags stages,
                         u32 offset, u32 size, const void* values) {
    COMMANDS(handle);
    push_constants(commands, stages, offset, size, values);
    device->CmdPushConstants(handle, layout, stages, offset, size, values);
}

void on_CmdPushConstants2(VkCommandBuffer handle, const VkPushConstantsInfoKHR* info) {
    COMMANDS(handle);
    push_constants(commands, info->stageFlags, info->offset, info->size, info->pValues);
    device->CmdPushConstants2(handle, info);
}

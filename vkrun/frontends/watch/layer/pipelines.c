// Modules and pipelines. Each is known by the blob of its content, so equal ones are one.
#include "layer.h"

enum { OP_LINE = 8, OP_CAPABILITY = 17, OP_FUNCTION = 54, OP_DECORATE = 71 };
enum { NON_WRITABLE = 24, BINDING = 33, DESCRIPTOR_SET = 34, PHYSICAL_STORAGE_BUFFER_ADDRESSES = 5347 };

// Only what decides which data to copy: the bindings that the code mentions, and whether it has addresses.
static Shader* read_module(Device* device, VkShaderModule handle, const VkShaderModuleCreateInfo* info) {
    struct {
        Use use;
        bool bound, mentioned;
    }* ids;
    const u32 *code = info->pCode, *end = code + info->codeSize / 4;
    u32 bound = end - code > 5 ? MIN(code[3], 1 << 22) : 0;
    ids = zeroed(bound * sizeof *ids);
    bool has_addresses = false, in_code = false;
    u32 count = 0;
    for (const u32* at = code + 5; at < end && *at >> 16 && *at >> 16 <= end - at; at += *at >> 16) {
        u32 opcode = *at & 0xFFFF, length = *at >> 16;
        in_code |= opcode == OP_FUNCTION;
        has_addresses |= opcode == OP_CAPABILITY && length > 1 && at[1] == PHYSICAL_STORAGE_BUFFER_ADDRESSES;
        if (opcode == OP_DECORATE && length > 2 && at[1] < bound) {
            Use* use = &ids[at[1]].use;
            use->read_only |= at[2] == NON_WRITABLE;
            if (at[2] == DESCRIPTOR_SET && length > 3) use->set = at[3];
            if (at[2] == BINDING && length > 3) use->binding = at[3], ids[at[1]].bound = true, count++;
        }
        for (u32 i = 1; in_code && opcode != OP_LINE && i < length; i++) {
            if (at[i] < bound) ids[at[i]].mentioned = true;
        }
    }
    Shader* module = REMEMBER(device, SHADER_MODULE, handle, sizeof *module + count * sizeof(Use));
    module->object.id = store(code, info->codeSize);
    module->has_addresses = has_addresses;
    for (u32 id = 0; id < bound; id++) {
        if (ids[id].bound && ids[id].mentioned) module->uses[module->use_count++] = ids[id].use;
    }
    free(ids);
    return module;
}

VkResult on_CreateShaderModule(VkDevice handle, const VkShaderModuleCreateInfo* info,
                               const VkAllocationCallbacks* allocator, VkShaderModule* module) {
    Device* device = device_of(handle);
    VkResult result = device->CreateShaderModule(handle, info, allocator, module);
    LOCKED;
    if (result == VK_SUCCESS) read_module(device, *module, info);
    return result;
}

static u32 push_bytes(u32 count, const VkPushConstantRange* ranges) {
    u32 bytes = 0;
    for (u32 i = 0; i < count; i++) bytes = MAX(bytes, ranges[i].offset + ranges[i].size);
    return MIN(bytes, MOST_PUSH_BYTES);
}

VkResult on_CreatePipelineLayout(VkDevice handle, const VkPipelineLayoutCreateInfo* info,
                                 const VkAllocationCallbacks* allocator, VkPipelineLayout* made) {
    Device* device = device_of(handle);
    VkResult result = device->CreatePipelineLayout(handle, info, allocator, made);
    if (result != VK_SUCCESS) return result;
    LOCKED;
    PipelineLayout* layout = REMEMBER(device, PIPELINE_LAYOUT, *made, sizeof *layout);
    for (u32 i = 0; i < MIN(info->setLayoutCount, MOST_SETS); i++) {
        layout->sets[i] = FIND(device, DESCRIPTOR_SET_LAYOUT, info->pSetLayouts[i]);
    }
    layout->push_bytes = push_bytes(info->pushConstantRangeCount, info->pPushConstantRanges);
    return result;
}

static u64 store_constants(const VkSpecializationInfo* constants) {
    List text = {0};
    for (u32 i = 0; constants && i < constants->mapEntryCount; i++) {
        const VkSpecializationMapEntry* each = &constants->pMapEntries[i];
        u64 value = 0, size = MIN(each->size, sizeof value);
        memcpy(&value, (const char*)constants->pData + each->offset, size);
        RECORD(&text, "constant", each->constantID, size, value);
    }
    return store_list(&text);
}

static Shader* note_stage(Device* device, VkObjectType type, void* handle,
                          const VkPipelineShaderStageCreateInfo* stage, const void* next) {
    const VkShaderModuleCreateInfo* inlined =
        chained(stage->pNext, VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO);
    const Shader* module = stage->module ? FIND(device, SHADER_MODULE, stage->module)
                           : inlined     ? read_module(device, NULL, inlined)
                                         : NULL;
    static const Shader unknown;
    if (!module) module = &unknown;
    const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo* subgroup =
        chained(stage->pNext, VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO);
    const VkStructureType of_robustness = VK_STRUCTURE_TYPE_PIPELINE_ROBUSTNESS_CREATE_INFO_EXT;
    const VkPipelineRobustnessCreateInfoEXT* own = chained(stage->pNext, of_robustness);
    if (!own) own = chained(next, of_robustness);
    u32 robust = own && own->storageBuffers ? own->storageBuffers - 1 : device->robust;
    bool robust_images = own && own->images ? own->images > 1 : device->robust_images;
    Shader* made = remember(device, type, (u64)handle, sizeof *made + module->use_count * sizeof(Use));
    made->has_addresses = module->has_addresses;
    made->use_count = module->use_count;
    memcpy(made->uses, module->uses, module->use_count * sizeof(Use));
    made->object.id = store(NUMBERS(module->object.id, store_text(stage->pName),
                                    store_constants(stage->pSpecializationInfo),
                                    subgroup ? subgroup->requiredSubgroupSize : 0, robust, robust_images));
    return made;
}

VkResult on_CreateComputePipelines(VkDevice handle, VkPipelineCache cache, u32 count,
                                   const VkComputePipelineCreateInfo* infos,
                                   const VkAllocationCallbacks* allocator, VkPipeline* pipelines) {
    Device* device = device_of(handle);
    VkResult result = device->CreateComputePipelines(handle, cache, count, infos, allocator, pipelines);
    LOCKED;
    for (u32 i = 0; i < count; i++) {
        if (!pipelines[i]) continue;
        const PipelineLayout* layout = FIND(device, PIPELINE_LAYOUT, infos[i].layout);
        Shader* made =
            note_stage(device, VK_OBJECT_TYPE_PIPELINE, pipelines[i], &infos[i].stage, infos[i].pNext);
        made->push_bytes = layout ? layout->push_bytes : 0;
    }
    return result;
}

// A shader object stands for a pipeline. One that is made of a driver's own binary has no module.
VkResult on_CreateShaders(VkDevice handle, u32 count, const VkShaderCreateInfoEXT* infos,
                          const VkAllocationCallbacks* allocator, VkShaderEXT* shaders) {
    Device* device = device_of(handle);
    VkResult result = device->CreateShaders(handle, count, infos, allocator, shaders);
    LOCKED;
    for (const VkShaderCreateInfoEXT* info = infos; info < infos + count; info++, shaders++) {
        if (!*shaders || info->stage != VK_SHADER_STAGE_COMPUTE_BIT) continue;
        VkShaderModuleCreateInfo code = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, info->pNext, 0,
                                         info->codeSize, info->pCode};
        VkPipelineShaderStageCreateInfo stage = {
            .pNext = info->codeType == VK_SHADER_CODE_TYPE_SPIRV_EXT ? &code : NULL,
            .pName = info->pName,
            .pSpecializationInfo = info->pSpecializationInfo};
        Shader* made = note_stage(device, VK_OBJECT_TYPE_SHADER_EXT, *shaders, &stage, NULL);
        made->push_bytes = push_bytes(info->pushConstantRangeCount, info->pPushConstantRanges);
    }
    return result;
}

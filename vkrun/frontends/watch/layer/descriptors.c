// What each descriptor set holds. A layout is kept as an empty set, of which new ones are copies.
#include "layer.h"

#define MOST_IN_BINDING 16384  // a layout may allow millions

typedef struct {
    Object object;
    VkPipelineBindPoint bind_point;
    u32 count;
    VkDescriptorUpdateTemplateEntry entries[];
} Template;

static size_t bytes_of(u32 count) { return sizeof(Set) + count * sizeof(Descriptor); }

static u32 count_of(const VkDescriptorSetLayoutBinding* binding) {
    bool counts_bytes = binding->descriptorType == VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK;
    return MIN(binding->descriptorCount, counts_bytes ? 1 : MOST_IN_BINDING);
}

static bool has_sampler(VkDescriptorType type) {
    return type == VK_DESCRIPTOR_TYPE_SAMPLER || type == VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
}

static int by_number(const void* a, const void* b) {
    u32 first = ((const Binding*)a)->number, second = ((const Binding*)b)->number;
    return (first > second) - (first < second);
}

VkResult on_CreateDescriptorSetLayout(VkDevice handle, const VkDescriptorSetLayoutCreateInfo* info,
                                      const VkAllocationCallbacks* allocator, VkDescriptorSetLayout* made) {
    Device* device = device_of(handle);
    VkResult result = device->CreateDescriptorSetLayout(handle, info, allocator, made);
    if (result != VK_SUCCESS) return result;
    LOCKED;
    u32 count = 0;
    for (u32 i = 0; i < info->bindingCount; i++) count += count_of(&info->pBindings[i]);
    Set* layout = REMEMBER(device, DESCRIPTOR_SET_LAYOUT, *made, bytes_of(count));
    Binding* bindings = zeroed(info->bindingCount * sizeof *bindings);
    for (u32 i = 0; i < info->bindingCount; i++) {
        const VkDescriptorSetLayoutBinding* each = &info->pBindings[i];
        bool fixed = has_sampler(each->descriptorType) && each->pImmutableSamplers;
        bindings[i] = (Binding){each->binding, count_of(each), layout->count, each->descriptorType, fixed};
        for (u32 element = 0; fixed && element < bindings[i].count; element++) {
            layout->descriptors[layout->count + element].sampler =
                ID(device, SAMPLER, each->pImmutableSamplers[element]);
        }
        layout->count += bindings[i].count;
    }
    qsort(bindings, info->bindingCount, sizeof *bindings, by_number);
    layout->bindings = bindings;
    layout->binding_count = info->bindingCount;
    const VkDescriptorSetLayoutBindingFlagsCreateInfo* flags =
        chained(info->pNext, VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_BINDING_FLAGS_CREATE_INFO);
    for (u32 i = 0; flags && i < flags->bindingCount; i++) {
        if (flags->pBindingFlags[i]) layout->once_bound = UNUSED_MAY_CHANGE;
    }
    if (info->flags & VK_DESCRIPTOR_SET_LAYOUT_CREATE_UPDATE_AFTER_BIND_POOL_BIT)
        layout->once_bound = ANY_MAY_CHANGE;
    return result;
}

Set* copy_set(const Set* layout) {
    return memcpy(zeroed(bytes_of(layout->count)), layout, bytes_of(layout->count));
}

VkResult on_AllocateDescriptorSets(VkDevice handle, const VkDescriptorSetAllocateInfo* info,
                                   VkDescriptorSet* sets) {
    Device* device = device_of(handle);
    VkResult result = device->AllocateDescriptorSets(handle, info, sets);
    LOCKED;
    for (u32 i = 0; result == VK_SUCCESS && i < info->descriptorSetCount; i++) {
        const Set* layout = FIND(device, DESCRIPTOR_SET_LAYOUT, info->pSetLayouts[i]);
        if (!layout) continue;
        Set* set = REMEMBER(device, DESCRIPTOR_SET, sets[i], bytes_of(layout->count));
        Object object = set->object;
        memcpy(set, layout, bytes_of(layout->count));
        set->object = object;
    }
    return result;
}

// An update that runs past the end of a binding goes on in the next.
static Descriptor* locate(Set* set, u32 number, u32 element, const Binding** found) {
    for (const Binding* binding = set->bindings; binding < set->bindings + set->binding_count; binding++) {
        if (binding->number < number) continue;
        *found = binding;
        if (element < binding->count) return &set->descriptors[binding->start + element];
        if (binding->count == MOST_IN_BINDING) break;
        element -= binding->count;
    }
    return NULL;
}

// The work that last used the set may still be running. One record will do for all the sets of that work.
static void note_update(Set* set) {
    static u64 logged;
    if (set->execution && set->execution != logged) {
        LOG("updated_after_submitting", set->pipeline, executions - set->execution);
        logged = set->execution;
    }
    set->execution = 0;
    set->updates++;
}

static void change(Set* set, Descriptor* target, Descriptor made) {
    if (target->resource.id != made.resource.id || target->offset != made.offset ||
        target->size != made.size || target->view != made.view || target->sampler != made.sampler)
        note_update(set);
    *target = made;
}

// The three kinds of source lie `stride` apart. Only the one that the type calls for is read.
static void write_entry(Device* device, Set* set, VkDescriptorUpdateTemplateEntry entry, const void* source) {
    if (!set || !source || entry.descriptorType > VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC) return;
    for (u32 i = 0; i < entry.descriptorCount; i++) {
        const Binding* binding;
        Descriptor *target = locate(set, entry.dstBinding, entry.dstArrayElement + i, &binding), made = {0};
        if (!target) return;
        const void* at = (const char*)source + entry.offset + i * entry.stride;
        if (entry.descriptorType >= VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER) {
            const VkDescriptorBufferInfo* info = at;
            const Resource* buffer = FIND(device, BUFFER, info->buffer);
            if (buffer) made = (Descriptor){.resource = buffer->object, info->offset, info->range};
        } else if (entry.descriptorType >= VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER) {
            const View* view = FIND(device, BUFFER_VIEW, *(const VkBufferView*)at);
            if (view) made = view->descriptor;
        } else {
            const VkDescriptorImageInfo* info = at;
            const View* view = FIND(device, IMAGE_VIEW, info->imageView);
            if (view && entry.descriptorType != VK_DESCRIPTOR_TYPE_SAMPLER) made = view->descriptor;
            made.layout = info->imageLayout;
            if (has_sampler(entry.descriptorType)) {
                made.sampler = binding->fixed_samplers ? target->sampler : ID(device, SAMPLER, info->sampler);
            }
        }
        change(set, target, made);
    }
}

void write_set(Device* device, Set* set, const VkWriteDescriptorSet* write) {
    VkDescriptorUpdateTemplateEntry entry = {
        write->dstBinding,        write->dstArrayElement, write->descriptorCount, write->descriptorType, 0,
        sizeof *write->pImageInfo};
    const void* source = write->pImageInfo;
    if (write->descriptorType >= VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER) {
        source = write->pBufferInfo, entry.stride = sizeof *write->pBufferInfo;
    } else if (write->descriptorType >= VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER) {
        source = write->pTexelBufferView, entry.stride = sizeof *write->pTexelBufferView;
    }
    write_entry(device, set, entry, source);
}

static void copy_descriptors(Device* device, const VkCopyDescriptorSet* copy) {
    Set *from = FIND(device, DESCRIPTOR_SET, copy->srcSet), *to = FIND(device, DESCRIPTOR_SET, copy->dstSet);
    for (u32 i = 0; from && to && i < copy->descriptorCount; i++) {
        const Binding* binding;
        const Descriptor* source = locate(from, copy->srcBinding, copy->srcArrayElement + i, &binding);
        Descriptor* target = locate(to, copy->dstBinding, copy->dstArrayElement + i, &binding);
        if (!source || !target || binding->type == VK_DESCRIPTOR_TYPE_INLINE_UNIFORM_BLOCK) return;
        Descriptor made = *source;
        if (binding->fixed_samplers) made.sampler = target->sampler;
        change(to, target, made);
    }
}

void on_UpdateDescriptorSets(VkDevice handle, u32 write_count, const VkWriteDescriptorSet* writes,
                             u32 copy_count, const VkCopyDescriptorSet* copies) {
    LOCKED;
    Device* device = device_of(handle);
    for (u32 i = 0; i < write_count; i++)
        write_set(device, FIND(device, DESCRIPTOR_SET, writes[i].dstSet), &writes[i]);
    for (u32 i = 0; i < copy_count; i++) copy_descriptors(device, &copies[i]);
    device->UpdateDescriptorSets(handle, write_count, writes, copy_count, copies);
}

VkResult on_CreateDescriptorUpdateTemplate(VkDevice handle, const VkDescriptorUpdateTemplateCreateInfo* info,
                                           const VkAllocationCallbacks* allocator,
                                           VkDescriptorUpdateTemplate* made) {
    Device* device = device_of(handle);
    VkResult result = device->CreateDescriptorUpdateTemplate(handle, info, allocator, made);
    if (result != VK_SUCCESS) return result;
    LOCKED;
    size_t size = info->descriptorUpdateEntryCount * sizeof *info->pDescriptorUpdateEntries;
    Template* kept = REMEMBER(device, DESCRIPTOR_UPDATE_TEMPLATE, *made, sizeof *kept + size);
    kept->bind_point = info->pipelineBindPoint;
    kept->count = info->descriptorUpdateEntryCount;
    if (size) memcpy(kept->entries, info->pDescriptorUpdateEntries, size);
    return result;
}

void write_by_template(Device* device, Set* set, VkDescriptorUpdateTemplate handle, const char* data) {
    const Template* kept = FIND(device, DESCRIPTOR_UPDATE_TEMPLATE, handle);
    for (u32 i = 0; kept && i < kept->count; i++) write_entry(device, set, kept->entries[i], data);
}

VkPipelineBindPoint template_bind_point(Device* device, VkDescriptorUpdateTemplate handle) {
    const Template* kept = FIND(device, DESCRIPTOR_UPDATE_TEMPLATE, handle);
    return kept ? kept->bind_point : VK_PIPELINE_BIND_POINT_COMPUTE;
}

void on_UpdateDescriptorSetWithTemplate(VkDevice handle, VkDescriptorSet set, VkDescriptorUpdateTemplate how,
                                        const void* data) {
    LOCKED;
    Device* device = device_of(handle);
    write_by_template(device, FIND(device, DESCRIPTOR_SET, set), how, data);
    device->UpdateDescriptorSetWithTemplate(handle, set, how, data);
}

"""Scenes of the ways in which a dispatch gets its shader, its buffers and its grid."""

import numpy as np
from engine import (
    MOVE,
    POINT,
    STORAGE,
    TRANSFER,
    Engine,
    Recording,
    ffi,
    spirv,
    vk,
)
from stage import COPY_WRITE, ROW, chain, check, scenes

POINTERS = """
layout(buffer_reference, buffer_reference_align = 4) buffer Numbers { int at[]; };
layout(buffer_reference, buffer_reference_align = 8) readonly buffer Table { Numbers rows[]; };
layout(push_constant) uniform Push { Table table; Numbers target; };
void main() { target.at[I] = table.rows[0].at[I] + 1; }
"""


@scenes(
    right=((256, ROW), ""), short=((256, ROW - 4), "bounds"), past_the_end=((1024 - ROW, 2 * ROW), "bounds")
)
def descriptor_range(gpu, window):
    move, a, _, c = chain(gpu)
    gpu.run(Recording(gpu).dispatch(move, [(a, 0, ROW), (c, *window)]))


@scenes(apart=(256, ""), same=(0, "hazard"))
def dynamic_offsets(gpu, second):
    move = gpu.pipeline(types=[vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC] * 2)
    a, c, commands = gpu.ramp(), gpu.buffer(values=0), Recording(gpu)
    both = gpu.set(move, [(a, 0, ROW), (c, 0, ROW)])
    gpu.run(
        commands.dispatch(move, set_=both, offsets=(0, 0)).dispatch(move, set_=both, offsets=(256, second))
    )
    check(c, 65, second // 4)


@scenes(pushed=((True, False), ""), template=((False, True), ""), pushed_template=((True, True), ""))
def descriptors(gpu, how):
    pushed, by_template = how
    move, a, c = gpu.pipeline(pushed=pushed), gpu.ramp(), gpu.buffer(values=0)
    commands = Recording(gpu).bind(move)
    if not by_template:
        push = vk.vkGetDeviceProcAddr(gpu.device, "vkCmdPushDescriptorSetKHR")
        push(commands.handle, POINT, move.layout, 0, 2, list(gpu.writes(move, [a, c])))
    else:
        infos = ffi.new("VkDescriptorBufferInfo[]", [(each.handle, 0, each.size) for each in (a, c)])
        template = gpu.create(
            "DescriptorUpdateTemplate",
            pDescriptorUpdateEntries=[vk.VkDescriptorUpdateTemplateEntry(0, 0, 2, STORAGE, 0, 24)],
            descriptorUpdateEntryCount=1,
            templateType=int(pushed),
            descriptorSetLayout=move.set_layout,
            pipelineBindPoint=POINT,
            pipelineLayout=move.layout,
        )
        if pushed:
            gpu.function("vkCmdPushDescriptorSetWithTemplateKHR")(
                commands.handle, template, move.layout, 0, infos
            )
        else:
            gpu.function("vkUpdateDescriptorSetWithTemplate")(
                gpu.device, made := gpu.set(move), template, infos
            )
            commands.bind(move, set_=made)
    gpu.run(commands.dispatch())
    check(c, 1)


@scenes(right=((True, 0), ""), no_barrier=((False, 0), "hazard"), past_the_end=((True, 8), "bounds"))
def addresses(gpu, how):
    waits, beyond = how
    follow, a, b, c = gpu.pipeline(POINTERS, ()), gpu.ramp(), gpu.buffer(250, 0), gpu.buffer(values=0)
    commands, tables = Recording(gpu), gpu.buffer(4, 0)
    last_row = gpu.address(b) + b.size - ROW
    tables.host.view(np.uint64)[:] = gpu.address(a), last_row + beyond
    commands.dispatch(follow, push=np.array([gpu.address(tables), last_row], np.uint64))
    if waits:
        commands.barrier()
    gpu.run(commands.dispatch(follow, push=np.array([gpu.address(tables) + 8, gpu.address(c)], np.uint64)))
    if not beyond:
        check(c, 2)


@scenes(right=((1, True), ""), no_barrier=((1, False), "hazard"), too_many=((17, True), "bounds"))
def indirect(gpu, how):
    groups, waits = how
    move, a, counts, c = gpu.pipeline(), gpu.ramp(512), gpu.buffer(), gpu.buffer(512, 0)
    commands = Recording(gpu).fill(counts, 0, 4, groups).fill(counts, 4, 8, 1)
    if waits:
        commands.barrier((TRANSFER, vk.VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT), (COPY_WRITE, 1))
    vk.vkCmdDispatchIndirect(commands.bind(move, [a, (c, 0, 1024)]).handle, counts.handle, 0)
    gpu.run(commands)
    check(c, 1)


@scenes(unwritten=((4, 0), "uninitialized weak"), grown=((12, 5), "weak"))
def indirect_grid(gpu, how):
    """It is empty at first, as with a particle system, and nothing orders the dispatch after it."""
    written, empty_frames = how
    move, a, b, c = gpu.pipeline(), gpu.ramp(), gpu.buffer(values=0), gpu.buffer(values=0)
    counts = gpu.buffer()
    for groups in [0] * empty_frames + [1]:
        gpu.run(Recording(gpu).fill(counts, 0, 4, groups * bool(empty_frames)))
        if written > 4:
            gpu.run(Recording(gpu).fill(counts, 4, written - 4, 1))
        commands = Recording(gpu).bind(move, [a, b])
        vk.vkCmdDispatchIndirect(commands.handle, counts.handle, 0)
        gpu.run(commands.dispatch(move, [b, c]) if empty_frames else commands)


@scenes(waited=(True, ""), in_flight=(False, "hazard"))
def set_rewritten(gpu, waits):
    move, a, same, b = gpu.pipeline(), gpu.ramp(), gpu.ramp(), gpu.buffer()
    shared = gpu.set(move, [a, b])
    (gpu.run if waits else gpu.submit)(Recording(gpu).dispatch(move, set_=shared))
    vk.vkUpdateDescriptorSets(gpu.device, 2, list(gpu.writes(move, [same, b], shared)), 0, None)
    gpu.run()


@scenes(off=(0, "bounds"), second=(2, ""))
def robust_read(gpu, robust):
    other = Engine(robust)
    other.scene = gpu.scene
    move, a, _, c = chain(other)
    other.run(Recording(other).dispatch(move, [(a, 0, ROW - 4), c]))


# Whatever follows these could have been written by them, so they come last.
@scenes(alike=(False, ""), changed=(True, "hazard weak"))
def unknown_descriptors(gpu, changes):
    """One set serves two dispatches, and is written between them."""
    move, a, b, c = chain(gpu)
    shared = gpu.set(move, [a, b])
    commands = Recording(gpu).dispatch(move, set_=shared).barrier()
    writes = list(gpu.writes(move, [a, c if changes else b], shared))
    vk.vkUpdateDescriptorSets(gpu.device, 2, writes, 0, None)
    gpu.run(commands.dispatch(move, set_=shared))


@scenes(conditional=(None, "weak"))
def unknown(gpu, _):
    move, a, _, c = chain(gpu)
    commands = Recording(gpu)
    info = vk.VkConditionalRenderingBeginInfoEXT(buffer=a.handle, offset=4)
    gpu.function("vkCmdBeginConditionalRenderingEXT")(commands.handle, ffi.addressof(info))
    gpu.function("vkCmdEndConditionalRenderingEXT")(commands.dispatch(move, [a, c]).handle)
    gpu.run(commands)
    check(c, 1)


@scenes(right=(0, ""), past_the_end=(250, "bounds"))
def shader_object(gpu, start):
    gpu.require("VK_EXT_shader_object")
    move, a, _, c = chain(gpu)
    code, stage = spirv(MOVE + f"// {gpu.scene}"), vk.VK_SHADER_STAGE_COMPUTE_BIT
    info = vk.VkShaderCreateInfoEXT(
        stage=stage,
        codeType=1,
        codeSize=len(code),
        pCode=code,
        pName="main",
        pSetLayouts=[move.set_layout],
        pPushConstantRanges=[vk.VkPushConstantRange(stage, 0, 32)],
    )
    made = ffi.new("VkShaderEXT*")
    assert gpu.function("vkCreateShadersEXT")(gpu.device, 1, ffi.addressof(info), ffi.NULL, made) == 0
    gpu.name(1000482000, made[0], gpu.scene)
    commands = Recording(gpu).bind(gpu.pipeline(suffix="+replaced"), [a, c], (0, start, 1))
    gpu.function("vkCmdBindShadersEXT")(commands.handle, 1, [stage], made)
    gpu.run(commands.dispatch())

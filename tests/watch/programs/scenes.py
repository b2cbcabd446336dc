"""What real programs do, right and wrong: python scenes.py [--validate] [NAME...].

Each scene names the kinds of finding that it should get, and its pipeline has its name. A right one checks
its own results, which the layer must leave as they were.
"""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from engine import COMPUTE, FOREVER, GROUP, POINT, READ, STORAGE, TRANSFER, WRITE, Engine, Recording, ffi, vk

SCENES = {}
RAMP, ROW = np.arange(GROUP), 4 * GROUP
COPY_READ, COPY_WRITE = vk.VK_ACCESS_TRANSFER_READ_BIT, vk.VK_ACCESS_TRANSFER_WRITE_BIT
POINTERS = """
layout(buffer_reference, buffer_reference_align = 4) buffer Numbers { int at[]; };
layout(buffer_reference, buffer_reference_align = 8) readonly buffer Table { Numbers rows[]; };
layout(push_constant) uniform Push { Table table; Numbers target; };
void main() { target.at[I] = table.rows[0].at[I] + 1; }
"""
SCATTER = """
layout(binding = 0) readonly buffer Row { uint start; };
layout(binding = 1) writeonly buffer Target { int target[]; };
void main() { target[start + I] = 1; }
"""
COUNT = """
layout(binding = 0) buffer Counts { int total; int rows[]; };
layout(push_constant) uniform Push { uint row; };
void main() { rows[row + I] = atomicAdd(total, 1); }
"""
PAINT = """
layout(binding = 0, FORMAT) writeonly uniform image2D picture;
void main() { for (int y = 0; y < 16; y++) imageStore(picture, ivec2(I, y), vec4(I / 15.0, y, 0, 1)); }
"""
LOOK = """
layout(binding = 0) uniform sampler2D picture;
layout(binding = 1) writeonly buffer Target { int target[]; };
void main() { target[I] = int(round(15 * textureLod(picture, vec2(I + 0.5, 8) / 16, 0).r)); }
"""


def scenes(**variants):
    """Each variant is (the argument, the kinds of finding)."""

    def register(function):
        for variant, (argument, kinds) in variants.items():
            SCENES[f"{function.__name__}-{variant}"] = function, argument, set(kinds.split())

    return register


def chain(gpu):
    """A pipeline, and buffers for two steps of it."""
    return gpu.pipeline(), gpu.ramp(), gpu.buffer(name="middle"), gpu.buffer(values=0)


def check(buffer, added, start=0):
    assert buffer.host[start : start + GROUP].tolist() == (RAMP + added).tolist()


@scenes(
    right=(((COMPUTE, COMPUTE), (WRITE, READ)), ""),
    everything=(((1 << 16, 1 << 16), (1 << 16, 1 << 15)), ""),
    execution_only=(((COMPUTE, COMPUTE), (0, 0)), "hazard"),
    wrong_stage=(((COMPUTE, TRANSFER), (WRITE, COPY_READ)), "hazard"),
    backwards=(((COMPUTE, COMPUTE), (READ, WRITE)), "hazard"),
)
def masks(gpu, barrier):
    move, a, b, c = chain(gpu)
    gpu.run(Recording(gpu).dispatch(move, [a, b]).barrier(*barrier).dispatch(move, [b, c]))
    check(c, 2)


@scenes(right=((0, ROW), ""), half=((0, ROW // 2), "hazard"), elsewhere=((ROW, ROW), "hazard"))
def buffer_barrier(gpu, covered):
    move, a, b, c = chain(gpu)
    gpu.run(Recording(gpu).dispatch(move, [a, b]).buffer_barrier2(b, *covered).dispatch(move, [b, c]))


@scenes(right=(True, ""), missing=(False, "hazard"))
def write_after_read(gpu, waits):
    move, a, b, c = chain(gpu)
    commands = Recording(gpu).dispatch(move, [a, b])
    if waits:
        commands.barrier(accesses=(0, 0))
    gpu.run(commands.dispatch(move, [c, a]))


@scenes(apart=(1, ""), same=(2, "hazard"))
def interleaved_writes(gpu, second):
    move, a, _, c = chain(gpu)
    gpu.run(Recording(gpu).dispatch(move, [a, c], (0, 0, 2)).dispatch(move, [a, c], (0, second, 2)))


@scenes(alone=((GROUP, False), ""), same_rows=((0, False), "hazard"), after_a_fill=((GROUP, True), "hazard"))
def atomics(gpu, how):
    second_row, fills = how
    count, counts, commands = gpu.pipeline(COUNT, [STORAGE]), gpu.buffer(values=0), Recording(gpu)
    if fills:
        commands.fill(counts, 0, 4)
    gpu.run(commands.dispatch(count, [counts]).dispatch(count, [counts], [second_row]))


@scenes(right=(False, ""), set_too_early=(True, "hazard"))
def event(gpu, early):
    move, a, b, c = chain(gpu)
    commands, signal = Recording(gpu), gpu.create("Event")
    steps = [
        lambda: commands.dispatch(move, [a, b]),
        lambda: vk.vkCmdSetEvent(commands.handle, signal, COMPUTE),
    ]
    for step in reversed(steps) if early else steps:
        step()
    barrier = vk.VkMemoryBarrier(srcAccessMask=WRITE, dstAccessMask=READ)
    vk.vkCmdWaitEvents(commands.handle, 1, [signal], COMPUTE, COMPUTE, 1, [barrier], 0, None, 0, None)
    gpu.run(commands.dispatch(move, [b, c]))


@scenes(semaphore=("semaphore", ""), fence=("fence", ""), host=("host", ""), nothing=("", "hazard"))
def submissions(gpu, between):
    move, a, b, c = chain(gpu)
    semaphore, fence = gpu.semaphore(), gpu.create("Fence")
    gpu.submit(Recording(gpu).dispatch(move, [a, b]), signal=(semaphore, 5), fence=fence)
    if between == "fence":
        vk.vkWaitForFences(gpu.device, 1, [fence], True, FOREVER)
    elif between == "host":
        info = vk.VkSemaphoreWaitInfo(pSemaphores=[semaphore], pValues=[3])
        gpu.function("vkWaitSemaphores")(gpu.device, ffi.addressof(info), FOREVER)
    gpu.submit(Recording(gpu).dispatch(move, [b, c]), wait=between == "semaphore" and (semaphore, 5))
    vk.vkDeviceWaitIdle(gpu.device)


@scenes(right=(COMPUTE, ""), for_graphics_alone=(8, "hazard"))
def render_pass(gpu, last_stage):
    move, a, b, c = chain(gpu)
    external, vertex = 2**32 - 1, 8
    out_of = vk.VkSubpassDependency(0, external, vertex, last_stage, 0, READ)
    into = vk.VkSubpassDependency(external, 0, COMPUTE, vertex, WRITE, READ)
    passes = gpu.create("RenderPass", pSubpasses=[vk.VkSubpassDescription()], pDependencies=[out_of, into])
    frame = gpu.create("Framebuffer", renderPass=passes, width=1, height=1, layers=1)
    area = vk.VkRect2D(extent=vk.VkExtent2D(1, 1))
    commands = Recording(gpu).dispatch(move, [a, b])
    vk.vkCmdBeginRenderPass(
        commands.handle, vk.VkRenderPassBeginInfo(renderPass=passes, framebuffer=frame, renderArea=area), 0
    )
    vk.vkCmdEndRenderPass(commands.handle)
    gpu.run(commands.dispatch(move, [b, c]))


@scenes(beyond_the_samples=(8, ""))
def scatter(gpu, rounds):
    """The first dispatches all write one row, but the last, which is not simulated, writes another."""
    spread, row, b = gpu.pipeline(SCATTER, suffix="+spread"), gpu.buffer(values=0), gpu.buffer()
    commands = Recording(gpu).dispatch(spread, [row, b])
    for step in range(rounds):
        row.host[0] = GROUP * (step == rounds - 1)
        gpu.run(commands)
    gpu.run(Recording(gpu).dispatch(gpu.pipeline(), [b, gpu.ramp()], (GROUP, 0, 1)))


@scenes(right=(True, ""), missing=(False, "hazard"))
def secondaries(gpu, waits):
    move, a, b, c = chain(gpu)
    first, second = (Recording(gpu, secondary=True).dispatch(move, pair).end() for pair in ([a, b], [b, c]))
    commands = Recording(gpu)
    vk.vkCmdExecuteCommands(commands.handle, 1, [first])
    if waits:
        commands.barrier()
    vk.vkCmdExecuteCommands(commands.handle, 1, [second])
    gpu.run(commands)
    check(c, 2)


@scenes(in_turn=(False, ""), at_once=(True, ""))
def reused(gpu, at_once):
    move, a = gpu.pipeline(), gpu.ramp()
    commands = Recording(gpu, flags=4 * at_once).dispatch(move, [a, a]).barrier()
    for _ in range(10):
        (gpu.submit if at_once else gpu.run)(commands)
    vk.vkQueueWaitIdle(gpu.queue)
    check(a, 10)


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


@scenes(right=((True, True), ""), no_first=((False, True), "hazard"), no_second=((True, False), "hazard"))
def copies(gpu, waits):
    move, a, b, c = chain(gpu)
    commands = Recording(gpu).copy(a, b, ROW)
    if waits[0]:
        commands.barrier((TRANSFER, COMPUTE), (COPY_WRITE, READ))
    commands.dispatch(move, [b, b], (0, 64, 1))
    if waits[1]:
        commands.barrier((COMPUTE, TRANSFER), (WRITE, COPY_READ))
    gpu.run(commands.copy(b, c, ROW, source_offset=256))
    check(c, 1)


@scenes(filled=(ROW, ""), partly=(ROW - 4, "uninitialized"), copied=(None, "uninitialized"))
def unwritten(gpu, filled):
    move, _, b, c = chain(gpu)
    commands = Recording(gpu).fill(b, 0, filled) if filled else Recording(gpu).copy(gpu.buffer(), b, ROW)
    gpu.run(commands.barrier((TRANSFER, COMPUTE), (COPY_WRITE, READ)).dispatch(move, [b, c]))


@scenes(zeros=(0, ""), never_written=(None, "uninitialized"))
def mapped(gpu, values):
    move, a, c = gpu.pipeline(), gpu.buffer(10 << 20, mapped=True), gpu.buffer(values=0)
    if values is not None:
        a.host[5 << 20 :][:GROUP] = values
    gpu.run(Recording(gpu).dispatch(move, [(a, 20 << 20, ROW), c]))


@scenes(whole=(GROUP, ""), short=(GROUP - 1, ""))  # without --poison, the short one cannot be seen
def staged(gpu, count):
    move, _, b, c = chain(gpu)
    staging = gpu.buffer(mapped=True)
    staging.host[:count] = 0
    commands = Recording(gpu).copy(staging, b, ROW).barrier((TRANSFER, COMPUTE), (COPY_WRITE, READ))
    gpu.run(commands.dispatch(move, [b, c]))


@scenes(right=(True, ""), missing=(False, "hazard"))
def aliases(gpu, waits):
    move, a, b, c = chain(gpu)
    commands = Recording(gpu).dispatch(move, [a, b], (0, 64, 1))
    if waits:
        commands.barrier()
    gpu.run(commands.dispatch(move, [gpu.buffer(64, memory=b.memory, offset=256), c]))
    check(c, 2)


@scenes(after_waiting=("late", ""), in_flight=("early", "hazard"), before_submitting=("first", "bounds"))
def freed(gpu, when):
    move, a, _, c = chain(gpu)
    commands = Recording(gpu).dispatch(move, [a, c])
    steps = [lambda: gpu.submit(commands), lambda: vk.vkQueueWaitIdle(gpu.queue)]
    steps.insert(["first", "early", "late"].index(when), lambda: vk.vkFreeMemory(gpu.device, a.memory, None))
    for step in steps:
        step()


@scenes(floats=("rgba32f", ""), normalized=("rgba8", ""), no_barrier=(None, "hazard"))
def images(gpu, format_):
    picture = gpu.image(
        16, vk.VK_FORMAT_R8G8B8A8_UNORM if format_ == "rgba8" else vk.VK_FORMAT_R32G32B32A32_SFLOAT
    )
    paint = gpu.pipeline(PAINT.replace("FORMAT", format_ or "rgba32f"), [3], suffix="+paint")
    look, c = gpu.pipeline(LOOK, [1, STORAGE]), gpu.buffer(values=0)
    general, reading = vk.VK_IMAGE_LAYOUT_GENERAL, vk.VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL
    commands = Recording(gpu).layout(picture, 0, general)
    commands.dispatch(paint, [vk.VkDescriptorImageInfo(None, picture.view, general)])
    if format_:
        commands.layout(picture, general, reading)
    sampler = gpu.create("Sampler", magFilter=1, minFilter=1)
    gpu.run(
        commands.dispatch(
            look, [vk.VkDescriptorImageInfo(sampler, picture.view, reading if format_ else general), c]
        )
    )
    check(c, 0)


@scenes(whole=(16, ""), too_few_rows=(8, "uninitialized"))
def uploaded_image(gpu, rows):
    picture, look = gpu.image(16, vk.VK_FORMAT_R32_SFLOAT), gpu.pipeline(LOOK, [1, STORAGE])
    texels = gpu.buffer(values=np.tile(RAMP / 15, 16).astype(np.float32).view(np.int32))
    commands, c = Recording(gpu).layout(picture, 0, 1), gpu.buffer(values=0)
    layers = vk.VkImageSubresourceLayers(1, 0, 0, 1)
    region = vk.VkBufferImageCopy(imageSubresource=layers, imageExtent=vk.VkExtent3D(16, rows, 1))
    vk.vkCmdCopyBufferToImage(commands.handle, texels.handle, picture.handle, 1, 1, [region])
    info = vk.VkDescriptorImageInfo(gpu.create("Sampler"), picture.view, 1)
    gpu.run(commands.layout(picture, 1, 1).dispatch(look, [info, c]))


@scenes(off=(0, "bounds"), second=(2, ""))
def robust_read(gpu, robust):
    other = Engine(robust)
    other.scene = gpu.scene
    move, a, _, c = chain(other)
    other.run(Recording(other).dispatch(move, [(a, 0, ROW - 4), c]))


@scenes(each_with_a_device=(4, ""))
def threads(gpu, count):
    def work(own):
        own.scene = gpu.scene
        move, a = own.pipeline(), own.ramp()
        for _ in range(20):
            commands = Recording(own, flags=1).dispatch(move, [a, a])
            own.run(commands)
            vk.vkDestroyCommandPool(own.device, commands.pool, None)
        check(a, 20)

    with ThreadPoolExecutor(count) as pool:
        list(pool.map(work, [Engine() for _ in range(count)]))


@scenes(found=(None, "hazard"))
def labelled(gpu, _):
    move, a, b, c = chain(gpu)
    commands = Recording(gpu).dispatch(move, [a, b])
    label = vk.VkDebugUtilsLabelEXT(pLabelName="layer <2>")
    gpu.function("vkCmdBeginDebugUtilsLabelEXT")(commands.handle, ffi.addressof(label))
    gpu.function("vkCmdEndDebugUtilsLabelEXT")(commands.dispatch(move, [b, c]).handle)
    gpu.run(commands)


def placement(gpu, removed):
    """Steps through one buffer, each on the row before. Beside each is one that needs no barrier."""
    move, rows, commands = gpu.pipeline(), gpu.ramp(1024), Recording(gpu)
    both = gpu.set(move, [rows, rows])
    for step in range(21):
        commands.dispatch(move, set_=both, push=(step * GROUP, (step + 1) * GROUP, 1))
        if removed != ("needless", step):
            commands.barrier((COMPUTE, COMPUTE), (0, 0))
        commands.dispatch(move, set_=both, push=(1000, 512 + step * GROUP, 1))
        if removed != ("needed", step):
            commands.barrier()
    gpu.run(commands)


scenes(**{f"needed_{step}": (("needed", step), "hazard") for step in range(20)})(placement)
scenes(**{f"needless_{step}": (("needless", step), "") for step in range(0, 20, 5)})(placement)


# It comes last, since whatever follows it could have been written by it.
@scenes(conditional=(None, "weak"))
def unknown(gpu, _):
    move, a, _, c = chain(gpu)
    commands = Recording(gpu)
    info = vk.VkConditionalRenderingBeginInfoEXT(buffer=a.handle, offset=4)
    gpu.function("vkCmdBeginConditionalRenderingEXT")(commands.handle, ffi.addressof(info))
    gpu.function("vkCmdEndConditionalRenderingEXT")(commands.dispatch(move, [a, c]).handle)
    gpu.run(commands)
    check(c, 1)


if __name__ == "__main__":
    names = [each for each in sys.argv[1:] if each != "--validate"]
    engine = Engine(layers=["VK_LAYER_KHRONOS_validation"] * ("--validate" in sys.argv))
    for engine.scene in names or SCENES:
        function, argument, _ = SCENES[engine.scene]
        function(engine, argument)
    print("done")

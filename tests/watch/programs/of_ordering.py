"""Scenes of barriers, events, semaphores and command buffers."""

from concurrent.futures import ThreadPoolExecutor

from engine import (
    COMPUTE,
    FOREVER,
    GROUP,
    READ,
    STORAGE,
    TRANSFER,
    WRITE,
    Engine,
    Recording,
    ffi,
    vk,
)
from stage import COPY_READ, ROW, chain, check, scenes

COUNT = """
layout(binding = 0) buffer Counts { int total; int rows[]; };
layout(push_constant) uniform Push { uint row; };
void main() { rows[row + I] = atomicAdd(total, 1); }
"""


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


@scenes(only_the_last=(6, ""))
def recorded_ahead(gpu, count):
    move, a, _, c = chain(gpu)
    gpu.run([Recording(gpu).dispatch(move, [a, c]) for _ in range(count)][-1])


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

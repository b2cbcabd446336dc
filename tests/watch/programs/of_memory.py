"""Scenes of memory that is copied, mapped, aliased, freed or never written."""

from engine import (
    COMPUTE,
    GROUP,
    READ,
    TRANSFER,
    WRITE,
    Recording,
    vk,
)
from stage import COPY_READ, COPY_WRITE, ROW, chain, check, scenes

SCATTER = """
layout(binding = 0) readonly buffer Row { uint start; };
layout(binding = 1) writeonly buffer Target { int target[]; };
void main() { target[start + I] = 1; }
"""


@scenes(beyond_the_samples=(8, ""))
def scatter(gpu, rounds):
    """The first dispatches all write one row, but the last, which is not simulated, writes another."""
    spread, row, b = gpu.pipeline(SCATTER, suffix="+spread"), gpu.buffer(values=0), gpu.buffer()
    commands = Recording(gpu).dispatch(spread, [row, b])
    for step in range(rounds):
        row.host[0] = GROUP * (step == rounds - 1)
        gpu.run(commands)
    gpu.run(Recording(gpu).dispatch(gpu.pipeline(), [b, gpu.ramp()], (GROUP, 0, 1)))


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


@scenes(wide_stride=(64, ""), no_stride=(0, ""))
def query_results(gpu, stride):
    """The last result needs no whole stride."""
    move, _, b, c = chain(gpu)
    pool, commands = (
        gpu.create("QueryPool", queryType=vk.VK_QUERY_TYPE_TIMESTAMP, queryCount=1),
        Recording(gpu),
    )
    vk.vkCmdResetQueryPool(commands.handle, pool, 0, 1)
    vk.vkCmdWriteTimestamp(commands.handle, COMPUTE, pool, 0)
    vk.vkCmdCopyQueryPoolResults(
        commands.handle, pool, 0, 1, b.handle, 1020, stride, vk.VK_QUERY_RESULT_WAIT_BIT
    )
    commands.fill(b, 1024 - ROW, ROW - 4).barrier((TRANSFER, COMPUTE), (COPY_WRITE, READ))
    gpu.run(commands.dispatch(move, [b, c], (256 - GROUP, 0, 1)))

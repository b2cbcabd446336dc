"""Timing queued work by the device's own clock."""

from collections.abc import Callable

from vkrun.backends.vulkan.device import Gpu
from vkrun.backends.vulkan.loader import check, ffi, lib, vk
from vkrun.ir.errors import UnsupportedError


class Stopwatch:
    def __init__(self, gpu: Gpu) -> None:
        if not gpu.timestamp_bits:
            raise UnsupportedError(f"{gpu.info.name} has no timestamps")
        self._gpu = gpu
        request = vk.VkQueryPoolCreateInfo(queryType=vk.VK_QUERY_TYPE_TIMESTAMP, queryCount=2)
        self._queries = gpu.objects.create("QueryPool", request, self)

    def once(self, work: Callable[[], None], repeats: int = 1) -> float:
        """Microseconds for one of so many runs, the barrier after it included."""
        gpu, last_stage = self._gpu, vk.VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT
        commands = gpu.queue.commands()
        lib.vkCmdResetQueryPool(commands, self._queries, 0, 2)
        lib.vkCmdWriteTimestamp(commands, last_stage, self._queries, 0)
        for _ in range(repeats):
            gpu.queue.load = 0.0  # a sample is short, and a break between submissions would be timed too
            work()
        lib.vkCmdWriteTimestamp(gpu.queue.for_dispatch(), last_stage, self._queries, 1)
        gpu.queue.wait()
        ticks, flags = ffi.new("uint64_t[2]"), vk.VK_QUERY_RESULT_64_BIT | vk.VK_QUERY_RESULT_WAIT_BIT
        result = lib.vkGetQueryPoolResults(gpu.objects.device, self._queries, 0, 2, 16, ticks, 8, flags)
        check(result, "read timestamps")
        elapsed = max((ticks[1] - ticks[0]) % (1 << gpu.timestamp_bits), 1)  # rates divide by it
        return float(elapsed * gpu.nanoseconds_per_tick / 1000 / repeats)

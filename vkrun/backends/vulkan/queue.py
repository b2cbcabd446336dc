"""The one queue. Commands run in the order given, by default with a barrier between each two."""

import time

import numpy as np

from vkrun.backends.vulkan.loader import Handle, check, driver_call, ffi, lib, vk
from vkrun.backends.vulkan.memory import HOST_VISIBLE, Block, Buffer, Pool
from vkrun.ir.errors import DeviceLostError, DeviceTimeoutError
from vkrun.ir.plan import Array, round_up

_BATCHES = 8
_STAGING_BYTES = 32 << 20
_WAIT_SLICE_NS = 50_000_000  # short, so that Ctrl-C is heard

_POLLING_SECONDS = 0.005  # a thread that sleeps wakes tens of microseconds late
_COMPUTE = vk.VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT
_DEVICE = _COMPUTE | vk.VK_PIPELINE_STAGE_TRANSFER_BIT
_SHADER_WRITE = vk.VK_ACCESS_SHADER_WRITE_BIT
_AFTER_SHADER_WRITES = vk.VkMemoryBarrier(
    srcAccessMask=_SHADER_WRITE,
    dstAccessMask=vk.VK_ACCESS_SHADER_READ_BIT | vk.VK_ACCESS_UNIFORM_READ_BIT | _SHADER_WRITE,
)
_BETWEEN_ANY = vk.VkMemoryBarrier(
    srcAccessMask=vk.VK_ACCESS_MEMORY_WRITE_BIT,
    dstAccessMask=vk.VK_ACCESS_MEMORY_READ_BIT | vk.VK_ACCESS_MEMORY_WRITE_BIT,
)
_NO_MORE = (0, ffi.NULL, 0, ffi.NULL)
BETWEEN_SHADERS = (_COMPUTE, _COMPUTE, 0, 1, ffi.addressof(_AFTER_SHADER_WRITES), *_NO_MORE)
_FULL_BARRIER = (
    _DEVICE,
    _DEVICE | vk.VK_PIPELINE_STAGE_HOST_BIT,
    0,
    1,
    ffi.addressof(_BETWEEN_ANY),
    *_NO_MORE,
)
_ONE_TIME = vk.VkCommandBufferBeginInfo(flags=vk.VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT)
_BEGIN = ffi.addressof(_ONE_TIME)


class _Batch:
    """A command buffer, and the fence that tells when it has run."""

    def __init__(self, commands: Handle, fence: Handle) -> None:
        self.commands = commands
        self.fence = fence
        self.fences = ffi.new("VkFence[]", [fence])
        self._buffers = ffi.new("VkCommandBuffer[]", [commands, ffi.NULL])
        self._submit_info = vk.VkSubmitInfo(commandBufferCount=1, pCommandBuffers=self._buffers)
        self.submission = ffi.addressof(self._submit_info)

    def hold(self, *command_buffers: Handle) -> None:
        """Those that its next submission runs."""
        self._submit_info.commandBufferCount = count = len(command_buffers)
        self._buffers[0:count] = command_buffers


class Queue:
    """The batches are used in turn. Those from `_finished` up to `_submitted` run, and the next may be open.

    Ctrl-C may land after any call. So the calls that open a batch or wait for it can all be made again,
    and the state changes only once they are through. Submitting cannot be repeated: see `submit`.
    """

    def __init__(self, pool: Pool, family: int, polls: bool) -> None:
        """It `polls` for short work, unless that would take a core from the device."""
        self._polls = polls
        objects = pool.objects
        self.family = family
        self._pool = pool
        self._device = objects.device
        self._handle = vk.vkGetDeviceQueue(self._device, family, 0)
        resettable = vk.VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT
        command_pool = objects.create(
            "CommandPool", vk.VkCommandPoolCreateInfo(flags=resettable, queueFamilyIndex=family)
        )
        request = vk.VkCommandBufferAllocateInfo(commandPool=command_pool, commandBufferCount=_BATCHES)
        self._staging = Block(pool, _STAGING_BYTES, HOST_VISIBLE)
        with driver_call("set up the queue"):
            command_buffers = vk.vkAllocateCommandBuffers(self._device, request)
            mapped = vk.vkMapMemory(self._device, self._staging.memory, 0, _STAGING_BYTES, 0)
        self._batches = [
            _Batch(commands, objects.create("Fence", vk.VkFenceCreateInfo())) for commands in command_buffers
        ]
        self._submitted = self._finished = 0  # batches
        self._open: _Batch | None = None
        self._after_dispatch = False
        self._mapped = np.frombuffer(mapped, np.uint8)
        self._staged = 0
        self._downloads: list[tuple[Array, Array]] = []
        self._region = ffi.new("VkBufferCopy*")
        self.unsubmitted = 0  # commands
        self.load = 0.0  # of those commands, as a share of what one submission may hold
        self.bound_sets: object = None  # in the open command buffer
        self.timeout: float | None = None  # seconds, for each wait
        self.lost = False

    def commands(self) -> Handle:
        """The command buffer for one more command, which will see all that came before."""
        commands = (self._open or self._open_next()).commands
        lib.vkCmdPipelineBarrier(commands, *_FULL_BARRIER)
        self._after_dispatch = False
        self.unsubmitted += 1
        return commands

    def for_dispatch(self, load: float = 0.0, barrier: bool = True) -> Handle:
        """The same for a dispatch, which without a barrier may overlap the one before it.

        A desktop resets a device that spends seconds on one submission, so a full one is sent off first.
        """
        if self.load + load > 1:
            self.submit()
        self.load += load
        commands = (self._open or self._open_next()).commands
        if barrier or not self._after_dispatch:
            lib.vkCmdPipelineBarrier(commands, *BETWEEN_SHADERS if self._after_dispatch else _FULL_BARRIER)
        self._after_dispatch = True
        self.unsubmitted += 1
        return commands

    def copy(self, source: Buffer, target: Buffer) -> None:
        if source.size:
            self._copy(source.block, source.offset, target.block, target.offset, source.size)

    def fill(self, buffer: Buffer, word: int) -> None:
        if buffer.size:
            lib.vkCmdFillBuffer(self.commands(), buffer.block.handle, buffer.offset, buffer.size, word)

    def upload(self, buffer: Buffer, array: Array) -> None:
        """The array may change as soon as this returns."""
        data = np.ascontiguousarray(array, array.dtype.newbyteorder("=")).reshape(-1).view(np.uint8)
        for start in range(0, data.size, _STAGING_BYTES):
            chunk = data[start : start + _STAGING_BYTES]
            place = self._stage(chunk.size)
            self._mapped[place : place + chunk.size] = chunk
            self._copy(self._staging, place, buffer.block, buffer.offset + start, chunk.size)

    def download(self, buffer: Buffer) -> Array:
        """An array of bytes, which is filled by the next `wait`."""
        data = np.empty(buffer.size, np.uint8)
        for start in range(0, data.size, _STAGING_BYTES):
            chunk = data[start : start + _STAGING_BYTES]
            place = self._stage(chunk.size)
            self._copy(buffer.block, buffer.offset + start, self._staging, place, chunk.size)
            self._downloads.append((chunk, self._mapped[place : place + chunk.size]))
        return data

    def run(self, recorded: Handle, load: float) -> None:
        """Start a finished command buffer, which will see all that came before."""
        if self._open or self._finished < self._submitted:
            self.for_dispatch(load)
            return self.submit(then=recorded)
        # After a wait it needs no barrier, which with its command buffer would delay it by microseconds.
        self._check_not_lost()
        batch = self._batches[self._submitted % _BATCHES]
        batch.hold(recorded)
        self._check(lib.vkResetFences(self._device, 1, batch.fences))
        self._submitted += 1  # no call comes before the next one, so no Ctrl-C can
        self._check(lib.vkQueueSubmit(self._handle, 1, batch.submission, batch.fence))

    def submit(self, then: Handle | None = None) -> None:
        """Start the commands so far. `then` is a finished command buffer, to follow an open one."""
        self.unsubmitted, self.load, self.bound_sets = 0, 0.0, None
        self._check_not_lost()
        batch, failure = self._open, vk.VK_SUCCESS
        if batch is None:
            return
        batch.hold(batch.commands, *[then] if then else [])
        self._open = None
        self._submitted += 1
        try:  # the batch counts as running, so it must be sent even if Ctrl-C lands between these calls
            failure = lib.vkEndCommandBuffer(batch.commands)
        finally:
            failure = failure or lib.vkQueueSubmit(self._handle, 1, batch.submission, batch.fence)
        self._check(failure)

    def wait(self) -> None:
        """Finish everything."""
        if self._downloads:
            self.commands()  # its barrier shows the last copy to the host
        self.submit()
        self._pool.trim()  # while the device works. What it drops is destroyed below
        while self._finished < self._submitted:
            self._finish_oldest()
        for destination, staged in self._downloads:
            destination[:] = staged
        self._downloads.clear()
        self._staged = 0
        self._pool.objects.destroy_orphans()

    def _stage(self, size: int) -> int:
        if self._staged + size > _STAGING_BYTES:
            self.wait()
        place, self._staged = self._staged, self._staged + round_up(size, 64)
        return place

    def _copy(self, source: Block, source_offset: int, target: Block, target_offset: int, size: int) -> None:
        self._region[0] = (source_offset, target_offset, size)
        lib.vkCmdCopyBuffer(self.commands(), source.handle, target.handle, 1, self._region)

    def _open_next(self) -> _Batch:
        self._check_not_lost()
        if self._submitted - self._finished == _BATCHES:
            self._finish_oldest()
        batch = self._batches[self._submitted % _BATCHES]
        self._check(
            lib.vkResetFences(self._device, 1, batch.fences)
            or lib.vkResetCommandBuffer(batch.commands, 0)
            or lib.vkBeginCommandBuffer(batch.commands, _BEGIN)
        )
        self._open = batch
        return batch

    def _finish_oldest(self) -> None:
        self._check_not_lost()
        fence, started = self._batches[self._finished % _BATCHES].fences, time.monotonic()
        patience = 0 if self._polls else _WAIT_SLICE_NS
        while (result := lib.vkWaitForFences(self._device, 1, fence, True, patience)) == vk.VK_TIMEOUT:
            if time.monotonic() - started > _POLLING_SECONDS:
                patience = _WAIT_SLICE_NS
            if self.timeout is not None and time.monotonic() - started > self.timeout:
                self.lost = True
                raise DeviceTimeoutError(f"the device did not finish in {self.timeout:g} s")
        self._check(result)
        self._finished += 1

    def _check(self, result: int) -> None:
        if result != vk.VK_SUCCESS:
            self.lost = True  # after work that did not run, no buffer can be trusted
            check(result, "run commands")

    def _check_not_lost(self) -> None:
        if self.lost:
            raise DeviceLostError("the device was lost earlier; open it again")

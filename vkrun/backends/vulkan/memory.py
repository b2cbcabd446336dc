"""Device memory: buffers of like size share a block, and go back to a pool when dropped."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache

from vkrun.backends.vulkan.loader import driver_call, ffi, lib, vk
from vkrun.backends.vulkan.objects import Objects
from vkrun.ir.errors import DeviceError
from vkrun.ir.plan import ALIGNMENT, round_up

_BLOCK_BYTES = 16 << 20
_CELLS_PER_BLOCK = 256
_LARGE_BYTES = 1 << 20  # from this size, a buffer takes an idle cell of up to twice its own
# Once every lane has left a loop, lavapipe makes the uniform loads of one more pass, which must not fault.
_SLACK = 64 << 10
_IDLE_BYTES = 128 << 20  # the pool keeps this much for later, and more for work that repeats
_MOST_SURPLUS_BYTES = 1 << 30  # with more than that idle too, it gives memory back before it grows
_HALF_LIFE = 60.0  # seconds, of what it keeps for work that repeats

DEVICE_LOCAL = (vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0)
_MAPPABLE = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
HOST_VISIBLE = (_MAPPABLE | vk.VK_MEMORY_PROPERTY_HOST_CACHED_BIT, _MAPPABLE)

_USAGE = (
    vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT
    | vk.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT
    | vk.VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT
    | vk.VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT
    | vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT
    | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
)


class Block:
    """One allocation, with one VkBuffer over all of it."""

    def __init__(self, pool: "Pool", size: int, preferences: Sequence[int]) -> None:
        objects, device = pool.objects, pool.objects.device
        usage = _USAGE | pool.addressable * lib.VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT
        self.size = size
        self.handle = objects.create("Buffer", vk.VkBufferCreateInfo(size=size, usage=usage), self)
        needs = vk.vkGetBufferMemoryRequirements(device, self.handle)
        memory_type = pool.memory_type(needs.memoryTypeBits, preferences)
        flags = vk.VkMemoryAllocateFlagsInfo(
            flags=pool.addressable * lib.VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT
        )
        request = vk.VkMemoryAllocateInfo(
            pNext=flags, allocationSize=needs.size + _SLACK, memoryTypeIndex=memory_type
        )
        with driver_call(f"allocate {size:,} bytes"):
            self.memory = objects.adopt("Memory", vk.vkAllocateMemory(device, request, None), self)
            vk.vkBindBufferMemory(device, self.handle, self.memory, 0)
        query = vk.VkBufferDeviceAddressInfo(buffer=self.handle)
        self.address = lib.vkGetBufferDeviceAddress(device, ffi.addressof(query)) if pool.addressable else 0


Cell = tuple[Block, int]


class Buffer:
    """Bytes in a block. `band` more bytes after them are the buffer's too, but hold no data."""

    __slots__ = ("_owner", "address", "band", "block", "offset", "size")

    def __init__(self, block: Block, offset: int, size: int, band: int = 0, owner: object = None) -> None:
        self.block = block
        self.offset = offset
        self.size = size
        self.band = band
        self.address: int = block.address + offset
        self._owner = owner

    def part(self, start: int, size: int, band: int = 0) -> "Buffer":
        return Buffer(self.block, self.offset + start, size, band, owner=self)


class _Pooled(Buffer):
    """Returns its cell when dropped. The queue runs in order, so the cell is free at once."""

    __slots__ = ("home",)
    home: list[Cell]

    def __del__(self) -> None:
        if hasattr(self, "home"):  # Ctrl-C may have come before it got one
            self.home.append((self.block, self.offset))


class Pool:
    """Learns the working set: whenever it needs again a block that it gave back, it keeps more."""

    def __init__(
        self, objects: Objects, memory_types: Sequence[int], addressable: bool, reclaim: Callable[[], None]
    ) -> None:
        """`reclaim` waits for the queue, and then trims the pool."""
        self._reclaim = reclaim
        self.objects = objects
        self.memory_types = memory_types
        self.addressable = addressable
        self._free: defaultdict[int, list[Cell]] = defaultdict(list)
        # Else the collector could take a block for garbage along with its last buffer, and have it destroyed
        # although that buffer then returns its cell.
        self._blocks: set[Block] = set()
        self._given_back: Counter[int] = Counter()  # blocks, by the size of their cells
        self._missed_bytes, self._missed_at = 0, 0.0

    def memory_type(self, allowed_bits: int, preferences: Sequence[int]) -> int:
        """The first allowed type with the flags of the first preference that any meets."""
        for wanted in preferences:
            for index, flags in enumerate(self.memory_types):
                if allowed_bits >> index & 1 and flags & wanted == wanted:
                    return index
        purpose = "transfers (host-visible and coherent)" if preferences == HOST_VISIBLE else "tensors"
        raise DeviceError(f"the device has no memory type for {purpose}")

    def allocate(self, size: int) -> Buffer:
        cell_size = _cell_size(size)
        free = self._free[cell_size]
        if not free and cell_size >= _LARGE_BYTES:  # so that ever new sizes do not each keep their own
            larger = [
                size for size, cells in self._free.items() if cells and cell_size < size <= 2 * cell_size
            ]
            free = self._free[min(larger, default=cell_size)]
        if not free:
            if self._idle_bytes() > self._kept_bytes() + _MOST_SURPLUS_BYTES:
                self._reclaim()
            cells = _cells_per_block(cell_size)
            block = Block(self, cells * cell_size, DEVICE_LOCAL)
            self._blocks.add(block)
            if self._given_back[cell_size]:
                self._given_back[cell_size] -= 1
                self._missed_bytes = self._kept_bytes() - _IDLE_BYTES + block.size
                self._missed_at = time.monotonic()
            free.extend((block, index * cell_size) for index in reversed(range(cells)))
        block, offset = free.pop()
        buffer = _Pooled(block, offset, size)
        buffer.home = free
        return buffer

    def allocate_alone(self, size: int) -> Buffer:
        """In a block of just its size, whose ends the validation layer can watch."""
        return Buffer(Block(self, size, DEVICE_LOCAL), 0, size)

    def trim(self, keep: int | None = None) -> None:
        """Drop unused blocks, the largest first, until at most `keep` bytes are idle."""
        idle, keep = self._idle_bytes(), self._kept_bytes() if keep is None else keep
        for size, free in sorted(self._free.items(), reverse=True) if idle > keep else ():
            if len(free) < _cells_per_block(size):  # no block is unused. Every wait comes here, so be quick
                continue
            cells = [free.pop() for _ in range(len(free))]  # buffers may return meanwhile
            dropped = set()
            for block, unused in Counter(block for block, _ in cells).items():
                if idle > keep and unused * size == block.size:
                    dropped.add(block)
                    idle -= block.size
                    self._given_back[size] += 1
            free.extend(cell for cell in cells if cell[0] not in dropped)
            self._blocks -= dropped

    def _kept_bytes(self) -> int:
        halvings = int((time.monotonic() - self._missed_at) / _HALF_LIFE)
        return _IDLE_BYTES + (self._missed_bytes >> min(halvings, 64))

    def _idle_bytes(self) -> int:
        return sum(size * len(free) for size, free in self._free.items())


@lru_cache(4096)
def _cells_per_block(cell_size: int) -> int:
    return max(1, min(_CELLS_PER_BLOCK, _BLOCK_BYTES // cell_size))


@lru_cache(4096)
def _cell_size(size: int) -> int:
    """Four sizes to each doubling; a buffer with a block to itself wastes at most a mebibyte."""
    step = min(max(ALIGNMENT, 1 << size.bit_length() >> 3), 1 << 20)
    return round_up(size or 1, step)

"""The bytes of a buffer, an image or a shared variable, and which of their bits are known."""

from collections.abc import Mapping
from enum import IntEnum

import numpy as np

from vkrun.backends.sim.footprints import Footprint
from vkrun.backends.sim.values import all_bits, bits_type
from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Array, Plan, Role, Slot, Spec, round_up

# Buffers lie so far apart that no 32-bit index leads from one to another.
ADDRESS_SHIFT = 44
_WORD, _WIDEST = 4, 8


class Space(IntEnum):
    """What a barrier may order, by its bit in SPIR-V's memory semantics."""

    BUFFER = 0x40
    SHARED = 0x100
    IMAGE = 0x800


class Memory:
    """Shared memory has a copy for each workgroup of the batch, one after another."""

    def __init__(self, name: str, size: int, space: Space = Space.BUFFER, copies: int = 1) -> None:
        self.name, self.size, self.space = name, size, space
        self.copy_stride = round_up(size or 1, _WIDEST)
        # Untouched zeros take no room, so a large tensor costs only as much as the lanes reach of it.
        self.bytes: Array = np.zeros(self.copy_stride * copies, np.uint8)
        self.known: Array | None = np.zeros(self.bytes.size, np.uint8)  # None: all are
        self.origins: Array | None = None  # for each word, why it is in doubt; 0 if it was never written
        self.constant = False  # nothing should write it, so nothing can race
        self.changed = False
        self.footprint: Footprint | None = None  # of the dispatch that runs, if it is wanted
        self.incomplete = False  # workgroups that were left out may have written it

    @classmethod
    def holding(cls, name: str, contents: Array, space: Space = Space.BUFFER) -> "Memory":
        """`contents` are bytes. They are copied only if they are written."""
        memory = cls(name, contents.size, space)
        memory.known = None
        if contents.size == memory.bytes.size and contents.ctypes.data % _WIDEST == 0:
            memory.bytes = contents.view()
            memory.bytes.flags.writeable = False
        else:
            memory.bytes[: contents.size] = contents
        if contents.size % _WORD:  # a shader may read the last word whole
            memory.known = np.full(memory.bytes.size, 255, np.uint8)
            memory.known[contents.size :] = 0
        return memory

    def limit(self, itemsize: int) -> int:
        """The last offset at which a scalar may start."""
        return round_up(self.size, min(itemsize, _WORD)) - itemsize

    def doubt(self, dtype: np.dtype, cells: Array) -> Array | None:
        if self.known is None:
            return None
        doubt = ~self.known.view(f"u{dtype.itemsize}")[cells]
        return doubt.astype(bits_type(dtype), copy=False) if doubt.any() else None

    def origin(self, dtype: np.dtype, cells: Array) -> Array:
        if self.origins is None:
            return np.zeros(cells.shape, np.int64)
        return np.asarray(self.origins[_words(dtype, cells)].max(axis=0))

    def write(self, cells: Array, data: Array) -> None:
        """Of two lanes that write one cell, the later wins."""
        if not self.bytes.flags.writeable:
            self.bytes = self.bytes.copy()
        self.bytes.view(data.dtype)[cells] = data
        self.changed = True
        if self.known is not None:
            unsigned = np.dtype(f"u{data.itemsize}")
            self.known.view(unsigned)[cells] = all_bits(unsigned)

    def cast_doubt(self, dtype: np.dtype, cells: Array, doubt: Array, origin: Array) -> None:
        if self.known is None:
            self.known = np.full(self.bytes.size, 255, np.uint8)
        if self.origins is None:
            self.origins = np.zeros(self.bytes.size // _WORD, np.int64)
        self.known.view(doubt.dtype)[cells] = ~doubt
        self.origins[_words(dtype, cells)] = origin

    def contents(self, spec: Spec) -> Array:
        """With poison where nothing was written, as a device's guarded run leaves it."""
        data = self.bytes[: self.size]
        if self.known is not None:
            poison = np.full(self.bytes.size // _WORD, type_of(spec.dtype).poison_word, np.uint32)
            data = np.where(self.known[: self.size], data, poison.view(np.uint8)[: self.size])
        return np.array(data).view(spec.dtype).reshape(spec.shape)


def _words(dtype: np.dtype, cells: Array) -> Array:
    first = cells * dtype.itemsize // _WORD
    return np.stack([first, first + 1]) if dtype.itemsize > _WORD else first[None]


class Slots:
    """The memory of a Plan's slots."""

    def __init__(self, plan: Plan, inputs: Mapping[str, Array]) -> None:
        self.plan = plan
        self.memories = {name: _memory_of(name, slot, inputs) for name, slot in plan.slots.items()}
        self._numbered = dict(enumerate(self.memories.values(), 1))

    def at(self, number: int) -> Memory | None:
        """By the high bits of its address."""
        return self._numbered.get(number)

    def block(self, name: str, contents: bytes, addresses: tuple[tuple[int, str], ...]) -> Memory:
        """Push constants, or a uniform block."""
        filled = bytearray(contents)
        for offset, slot in addresses:
            address = list(self.memories).index(slot) + 1 << ADDRESS_SHIFT
            filled[offset : offset + 8] = address.to_bytes(8, "little")
        memory = Memory.holding(name, np.frombuffer(filled, np.uint8))
        memory.constant = True
        return memory


def _memory_of(name: str, slot: Slot, inputs: Mapping[str, Array]) -> Memory:
    space = Space.IMAGE if slot.image else Space.BUFFER
    source = name if slot.role is Role.INPUT else slot.starts_as
    if source is None:
        return Memory(name, slot.spec.nbytes, space)
    array = np.ascontiguousarray(inputs[source], inputs[source].dtype.newbyteorder("="))
    memory = Memory.holding(name, array.reshape(-1).view(np.uint8), space)
    memory.constant = slot.role is Role.INPUT
    return memory

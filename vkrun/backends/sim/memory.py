"""The bytes of a Plan's slots, and their shadows."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from vkrun.backends.sim.footprints import Footprint
from vkrun.backends.sim.jit.records import WORD, Table
from vkrun.backends.sim.runtime.state import ADDRESS_SHIFT, UNSAMPLED, Memory, Space, Use
from vkrun.backends.sim.translate.interface import Usage
from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Array, Plan, Role, Slot, Spec, ceil_div, round_up

_UINT = 4  # bytes, which share an origin
_SHADOW_PER_BYTE, _LEAST_ROOM_FOR_STAMPS = 7, 1 << 22
_WRITING = 1 << Use.WRITE | 1 << Use.ATOMIC_WRITE


@dataclass(frozen=True)
class Label:
    """What findings say of a Memory. Its number is the label's position."""

    name: str
    size: int
    slot: Slot | None = None  # None: shared memory, or fixed bytes
    robust: int = 0


class Buffer:
    """Zeros that nothing touches take no room, so most of a shadow costs nothing."""

    def __init__(self, label: Label, contents: Array | None) -> None:
        self.label, self.size = label, label.size
        self._room = round_up(self.size or 1, WORD)
        self._is_borrowed = contents is not None and self.size % _UINT == 0
        self.data = contents if contents is not None and self._is_borrowed else self._copy(contents)
        self.unknown = np.zeros(self._room, np.uint8)
        self.unknown[0 if contents is None else self.size :] = 255
        self.origins = np.zeros(self._room // _UINT, np.int64)
        self.changed = self.poisoned = False
        self._is_known = contents is not None
        self._windows: list[Memory] = []
        self._stamps: dict[int, Array] = {}
        self._releases: Array | None = None
        self.footprint: Footprint | None = None
        self.uses = self._shift = 0
        self._cells = range(0)  # that have stamps

    def is_known(self) -> bool:
        """Whether it has no poison."""
        self._is_known = self._is_known or not self.unknown[: self.size].any()
        return self._is_known

    def open(self, usage: Usage, listens: bool, traces: bool) -> None:
        """For one dispatch. Only what it may write can be part of a race."""
        self.uses, self._shift = usage.uses if usage.uses & _WRITING else 0, usage.narrowest.bit_length() - 1
        if self.uses:
            self.own_data()
        self._is_known = not self.uses and self.is_known()
        if listens and self.uses >> Use.ATOMIC_READ:
            self._releases = np.zeros(self.origins.size, np.int64)
        if traces:
            self.footprint = Footprint(*(np.zeros(self.size, bool) for _ in range(3)))

    @property
    def stamp_bytes(self) -> int:
        """The most that the open dispatch would need for all cells."""
        return len(self._stamp_slots()) * WORD * (self._room >> self._shift)

    def other_shadow_bytes(self, tracks: bool) -> int:
        has_origins = self.poisoned or (tracks and self.uses != 0)
        return self._room + self.origins.nbytes * (has_origins + (self._releases is not None))

    def stamp(self, part: int, parts: int) -> None:
        """Have the race check watch one of so many equal parts of the cells."""
        cells = self._room >> self._shift
        self._cells = range(cells)[cells * part // parts : cells * (part + 1) // parts]
        self._stamps = {slot: np.zeros(len(self._cells), np.int64) for slot in self._stamp_slots()}

    def _stamp_slots(self) -> list[int]:
        others = (slot for slot in range(8) if self.uses >> slot // 2 & 1 and slot // 2 != Use.WRITE)
        return [2 * Use.WRITE, *others] if self.uses else []

    def window(self, number: int, offset: int, size: int, robust: int = 0) -> Memory:
        """The record by which the open dispatch reaches a part of it. Windows share the shadows."""
        if offset < 0 or size < 0 or offset + size > self.size or offset % _UINT:
            raise ValueError(f"{size} bytes at {offset} are no part of {self.label.name}")
        is_image = self.label.slot and self.label.slot.image
        memory = Memory(number=number, size=size, space=Space.IMAGE if is_image else Space.BUFFER, settled=1)
        memory.set(
            data=self.data[offset:], unknown=self.unknown[offset:], origins=self.origins[offset // _UINT :]
        )
        memory.set(uses=self.uses, cell_shift=self._shift, frozen=self._is_borrowed, robust=robust)
        memory.plain = size if self._is_known and not self.footprint else 0
        memory.simple = size if 0 < self.uses < 1 << Use.ATOMIC_READ and not self.footprint else 0
        memory.set(first_cell=self._cells.start - (offset >> self._shift), cells=len(self._cells))
        memory.simple_words = memory.simple if self._shift == 2 and 4 * len(self._cells) == self._room else 0
        for slot, stamps in self._stamps.items():
            memory.stamps[slot] = Table.at(stamps.ctypes.data - WORD * memory.first_cell)
        if self._releases is not None:
            memory.set(releases=self._releases[offset // _UINT :])
        if self.footprint:
            memory.set(bytes_read=self.footprint.read[offset:], bytes_written=self.footprint.written[offset:])
            memory.set(bytes_not_atomic=self.footprint.not_atomic[offset:])
        self._windows.append(memory)
        return memory

    def close(self) -> None:
        self.changed |= any(window.changed for window in self._windows)
        self.poisoned |= any(window.poisoned for window in self._windows)
        self.uses, self._shift, self._windows = 0, 0, []
        self._stamps, self._releases, self.footprint = {}, None, None

    def own_data(self) -> None:
        if self._is_borrowed:
            self.data, self._is_borrowed = self._copy(self.data), False

    def mark_unwritten(self, flags: Array) -> None:
        self.unknown[: self.size][flags], self._is_known = 255, False

    def forget(self) -> None:
        """Workgroups that were left out may have written it."""
        self.unknown[:], self.origins[:], self._is_known = 255, UNSAMPLED, False

    def contents(self, spec: Spec) -> Array:
        """Its bytes, with poison where nothing was written, as a device's guarded run leaves them."""
        data, unknown = self.data[: self.size].copy(), self.unknown[: self.size]
        if unknown.any():
            poison = np.full(self.origins.size, type_of(spec.dtype).poison_word, np.uint32).view(np.uint8)
            is_unwritten = (unknown != 0) & np.repeat(self.origins == 0, _UINT)[: self.size]
            data = np.where(is_unwritten, poison[: self.size], data)
        return data

    def _copy(self, contents: Array | None) -> Array:
        data = np.zeros(self._room, np.uint8)
        if contents is not None:
            data[: self.size] = contents
        return data


class Slots:
    """Each has a number, which is also the high bits of its address. Number 0 stands for no memory."""

    def __init__(self, plan: Plan, inputs: Mapping[str, Array], unwritten: Mapping[str, Array]) -> None:
        self.plan = plan
        self.buffers = {name: _buffer_of(name, slot, inputs) for name, slot in plan.slots.items()}
        self.numbers = {name: number for number, name in enumerate(plan.slots, 1)}
        self.nowhere = Buffer(Label("no tensor", 0), None)
        self.labels = [each.label for each in (self.nowhere, *self.buffers.values())]
        for name, flags in unwritten.items():
            self.buffers[name].mark_unwritten(flags)
        self._overwritten: dict[tuple[str, int], tuple[Array, Array]] = {}  # by addresses: before and after
        for name, slot in plan.slots.items():
            for at, target, offset in slot.addresses:
                buffer, address = (
                    self.buffers[name],
                    np.array([self._address(target) + offset]).view(np.uint8),
                )
                self._overwritten[name, at] = buffer.contents(slot.spec)[at : at + WORD].copy(), address
                buffer.own_data()
                buffer.data[at : at + WORD], buffer.unknown[at : at + WORD] = address, 0

    def parts_of_stamps(self, tracks: bool) -> int:
        """Into how many parts the open buffers must be cut, for the shadows to keep within their limit."""
        starts = {slot.starts_as for slot in self.plan.slots.values()}  # copies, which a device does not hold
        buffers = [each for name, each in self.buffers.items() if each.uses or name not in starts]
        limit = _SHADOW_PER_BYTE * sum(round_up(each.size or 1, WORD) for each in buffers)
        room = max(limit - sum(each.other_shadow_bytes(tracks) for each in buffers), _LEAST_ROOM_FOR_STAMPS)
        return max(ceil_div(sum(each.stamp_bytes for each in buffers), room), 1)

    def number(self, label: Label) -> int:
        """For memory that is not a whole slot."""
        self.labels.append(label)
        return len(self.labels) - 1

    def block(self, name: str, contents: bytes, addresses: tuple[tuple[int, str], ...]) -> Buffer:
        """Push constants, or a uniform block."""
        filled = bytearray(contents)
        for at, slot in addresses:
            address = self._address(slot) + int.from_bytes(filled[at : at + WORD], "little", signed=True)
            filled[at : at + WORD] = address.to_bytes(WORD, "little", signed=True)
        return Buffer(Label(name, len(filled)), np.frombuffer(filled, np.uint8))

    def output(self, name: str) -> Array:
        """An address that was put there does not show, since it depends on the device."""
        slot = self.plan.slots[name]
        data = self.buffers[name].contents(slot.spec)
        for at, _, _ in slot.addresses:
            before, address = self._overwritten[name, at]
            if np.array_equal(data[at : at + WORD], address):
                data[at : at + WORD] = before
        return data.view(slot.spec.dtype).reshape(slot.spec.shape)

    def _address(self, slot: str) -> int:
        return self.numbers[slot] << ADDRESS_SHIFT


def _buffer_of(name: str, slot: Slot, inputs: Mapping[str, Array]) -> Buffer:
    source = name if slot.role is Role.INPUT else slot.starts_as
    if source is None:
        return Buffer(Label(name, slot.spec.nbytes, slot), None)
    array = np.ascontiguousarray(inputs[source], inputs[source].dtype.newbyteorder("="))
    return Buffer(Label(name, array.nbytes, slot), array.reshape(-1).view(np.uint8))

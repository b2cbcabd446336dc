"""Moving scalars between the lanes and memory. The checks are told of each access."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from vkrun.backends.sim.checks.event import Access, Name, Use
from vkrun.backends.sim.code import Instruction
from vkrun.backends.sim.lanes import Mask
from vkrun.backends.sim.machine import Machine
from vkrun.backends.sim.memory import ADDRESS_SHIFT, Memory, Space
from vkrun.backends.sim.naming import Path
from vkrun.backends.sim.values import (
    Choice,
    Pointer,
    Scalar,
    Suspect,
    as_suspect,
    bits_type,
    data_of,
    doubted,
)
from vkrun.ir.plan import Array

_NOWHERE = Memory("no tensor", 0)
# Of a cell that may race, as a multiple of the cost of an input's.
_SHADOW_COST = {Space.SHARED: 3, Space.BUFFER: 14, Space.IMAGE: 14}


@dataclass(frozen=True)
class Port:
    """How one instruction reaches memory."""

    machine: Machine
    instruction: Instruction
    use: Use
    name: Callable[[], Name]
    alignment: int = 1  # that it promises of an address

    @classmethod
    def through(
        cls, machine: Machine, instruction: Instruction, pointer: int, use: Use, alignment: int = 1
    ) -> "Port":
        return cls(machine, instruction, use, partial(Path, machine, pointer), alignment)

    def read(self, pointer: Pointer, dtype: np.dtype, within: Array) -> tuple[Scalar, ...]:
        """`within` has a row for each scalar: its offset from the pointer, or that of each lane."""
        if pointer.memory is None:
            return tuple(
                self.machine.for_each(self.resolve(pointer), lambda to: self.read(to, dtype, within))
            )
        if pointer.offset.ndim == 0 and (same := self.same_for_all(pointer, dtype, within)):
            return same
        access = self.locate(pointer, dtype, within)
        data = access.memory.bytes.view(dtype)[access.cells]
        self.machine.checks.races.observe(access)
        return self.deliver(access, data, self.machine.checks.doubts_on_reading(access))

    def write(self, pointer: Pointer, dtype: np.dtype, within: Array, scalars: Sequence[Scalar]) -> None:
        if pointer.memory is None:
            self.machine.for_each(self.resolve(pointer), lambda to: self.write(to, dtype, within, scalars))
            return
        access = self.locate(pointer, dtype, within)
        cells, data = access.kept(access.cells), access.kept(self.collect([*map(data_of, scalars)]))
        unsigned = bits_type(dtype)
        before = access.memory.bytes.view(unsigned)[cells]
        access.memory.write(cells, data)
        if Suspect in map(type, scalars):
            suspects = [as_suspect(scalar) for scalar in scalars]
            doubt = access.kept(self.collect([each.doubt for each in suspects]))
            if (flags := doubt != 0).any():
                origin = access.kept(self.collect([each.origin for each in suspects]))
                access.memory.cast_doubt(dtype, cells[flags], doubt[flags], origin[flags])
        self.machine.checks.races.observe_write(access, before, data.view(unsigned))

    def resolve(self, pointer: Pointer) -> Pointer | Choice:
        """From device addresses to the slots that they are nearest to."""
        if pointer.memory is not None:
            return pointer

        def into(number: int) -> Pointer:
            memory = self.machine.slots.at(number) or _NOWHERE
            return Pointer(memory, pointer.offset - (number << ADDRESS_SHIFT), pointer.stray, pointer.void)

        numbers = pointer.offset + (1 << ADDRESS_SHIFT - 1) >> ADDRESS_SHIFT
        options = [(lanes, into(number)) for lanes, number in distinct(numbers, self.machine.active)]
        return options[0][1] if len(options) == 1 else Choice(options)

    def locate(self, pointer: Pointer, dtype: np.dtype, within: Array) -> Access:
        machine, memory = self.machine, pointer.memory
        assert memory is not None
        offsets = self.of_active(pointer.offset) + (
            within if within.shape[1] == 1 else self.of_active(within)
        )
        if offsets.shape[1] != machine.active.count:
            offsets = np.repeat(offsets, machine.active.count, axis=1)
        machine.budget.charge_access(offsets.size * (1 if memory.constant else _SHADOW_COST[memory.space]))
        access = Access(self.instruction, self.use, memory, dtype, machine.active, self.name, offsets)
        machine.checks.bounds.confine(access, pointer, self.alignment)
        if access.inside is not None:
            offsets = offsets * access.inside
        if memory.space is Space.SHARED:
            offsets = offsets + self.of_active(machine.batch.workgroup_of) * memory.copy_stride
        access.cells = offsets >> dtype.itemsize.bit_length() - 1
        if memory.footprint:
            touched = (access.kept(offsets).reshape(-1, 1) + np.arange(dtype.itemsize)).ravel()
            touched = touched[touched < memory.size]
            memory.footprint.read[touched] |= self.use is not Use.WRITE
            memory.footprint.written[touched] |= self.use.writes
        return access

    def of_active(self, array: Array) -> Array:
        active = self.machine.active
        return array if array.ndim == 0 or active.count == active.batch.width else array[..., active.lanes]

    def collect(self, scalars: Sequence[Scalar]) -> Array:
        """A row for each scalar, with a column for each active lane."""
        rows = np.empty((len(scalars), self.machine.active.count), scalars[0].dtype)
        for row, scalar in zip(rows, scalars, strict=True):
            row[:] = self.of_active(scalar)
        return rows

    def deliver(self, access: Access, data: Array, doubts: tuple[Array, Array] | None) -> tuple[Scalar, ...]:
        """From such rows to scalars."""

        def widen(rows: Array) -> Array:
            if access.mask.count == access.mask.batch.width:
                return rows
            wide = np.zeros((len(rows), access.mask.batch.width), rows.dtype)
            wide[:, access.mask.lanes] = rows
            return wide

        if doubts is None:
            return tuple(widen(data))
        return tuple(map(doubted, widen(data), *map(widen, doubts)))

    def same_for_all(self, pointer: Pointer, dtype: np.dtype, within: Array) -> tuple[Scalar, ...]:
        """The short way to a push constant or a uniform; nothing if any check may have something to say."""
        memory = pointer.memory
        if memory is None or not memory.constant or memory.known is not None or within.shape[1] > 1:
            return ()
        if memory.footprint or pointer.stray is not np.False_ or pointer.void is not np.False_:
            return ()
        offsets = [int(pointer.offset) + offset for offset in within[:, 0].tolist()]
        if offsets[0] % self.alignment or min(offsets) < 0 or max(offsets) > memory.limit(dtype.itemsize):
            return ()
        cells = memory.bytes.view(dtype)
        return tuple(cells[offset // dtype.itemsize] for offset in offsets)


def distinct(numbers: Scalar, mask: Mask) -> list[tuple[Mask, int]]:
    """Each number that the lanes hold, with those that hold it."""
    if numbers.ndim == 0:
        return [(mask, int(numbers))]
    held = numbers if mask.count == mask.batch.width else numbers[mask.lanes]
    if held.min() == held.max():
        return [(mask, int(held[0]))]
    return [(mask.where(numbers == number), int(number)) for number in np.unique(held)]

"""A batch of workgroups runs in lockstep, one invocation to a lane. A mask is a set of those lanes."""

import math
from functools import cached_property

import numpy as np

from vkrun.ir.plan import Array, Grid, round_up

_MOST_REMEMBERED_MASKS = 256


class Batch:
    """Each workgroup is padded to whole subgroups, with lanes that never run."""

    def __init__(self, workgroups: Array, grid: Grid, local_size: Grid, subgroup_size: int) -> None:
        self.workgroups = workgroups  # their numbers in the grid
        self.grid, self.local_size, self.subgroup_size = grid, local_size, subgroup_size
        self.invocations = math.prod(local_size)
        self.stride = round_up(self.invocations, subgroup_size)
        self.width = len(workgroups) * self.stride
        self.lanes = np.arange(self.width)
        self.workgroup_of, self.local_index = np.divmod(self.lanes, self.stride)
        self._masks: dict[int, Mask] = {}
        self.nobody = self.mask(0)
        self.everyone = self.where(self.local_index < self.invocations)

    def mask(self, bits: int) -> "Mask":
        """Equal masks are mostly one object, which is quick to compare and unpacks only once."""
        mask = self._masks.get(bits)
        if mask is None:
            if len(self._masks) > _MOST_REMEMBERED_MASKS:
                self._masks.clear()
            mask = self._masks[bits] = Mask(self, bits)
        return mask

    def where(self, flags: Array) -> "Mask":
        return self.mask(_packed(flags))

    def name(self, lane: int) -> str:
        return name_invocation(self.workgroups[lane // self.stride], lane % self.stride, self)

    def forget_masks(self) -> None:
        self._masks.clear()


class Mask:
    def __init__(self, batch: Batch, bits: int) -> None:
        self.batch, self.bits = batch, bits
        self.count = bits.bit_count()

    @cached_property
    def flags(self) -> Array:
        packed = np.frombuffer(self.bits.to_bytes(self.batch.width // 8 + 1, "little"), np.uint8)
        return np.unpackbits(packed, count=self.batch.width, bitorder="little").view(bool)

    @cached_property
    def lanes(self) -> Array:
        return np.flatnonzero(self.flags)

    @property
    def first(self) -> int:
        return (self.bits & -self.bits).bit_length() - 1

    def first_within(self, size: int) -> Array:
        """The batch is cut into runs of so many lanes. For each lane, where its run has the mask's first."""
        return np.repeat(self.flags.reshape(-1, size).argmax(axis=1), size)

    def where(self, flags: Array) -> "Mask":
        """Those of its lanes for which a condition holds."""
        if flags.ndim == 0:
            return self if flags else self.batch.nobody
        bits = self.bits & _packed(flags)
        return self if bits == self.bits else self.batch.mask(bits)

    def __bool__(self) -> bool:
        return self.count > 0

    def __or__(self, other: "Mask") -> "Mask":
        return self.batch.mask(self.bits | other.bits)

    def __and__(self, other: "Mask") -> "Mask":
        return self.batch.mask(self.bits & other.bits)

    def __sub__(self, other: "Mask") -> "Mask":
        return self.batch.mask(self.bits & ~other.bits)

    def __le__(self, other: "Mask") -> bool:
        return self is other or self.bits & other.bits == self.bits


def coordinates(numbers: Array, sizes: Grid) -> tuple[Array, ...]:
    """As x, y and z."""
    return np.unravel_index(numbers, sizes[::-1])[::-1]


def name_invocation(workgroup: int, local_index: int, batch: Batch) -> str:
    invocation = _name_point(local_index, batch.local_size)
    return f"invocation {invocation} of workgroup {_name_point(workgroup, batch.grid)}"


def _name_point(number: int, sizes: Grid) -> str:
    """As "5" on a line, and as "(1, 2, 0)" otherwise."""
    point = tuple(map(int, coordinates(np.asarray(number), sizes)))
    return str(point[0] if sizes[1:] == (1, 1) else point)


def _packed(flags: Array) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")

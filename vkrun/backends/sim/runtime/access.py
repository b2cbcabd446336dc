"""Reading and writing memory, with its shadows.

An *access* is one word that the translator knows: the site, the bytes of a scalar, their count, the Use,
whether the caller follows poison, and the alignment that is promised.
*Faults* are what is wrong with a pointer.
"""

from vkrun.backends.sim.jit.primitives import entry, fill, load, rare, store
from vkrun.backends.sim.runtime.events import make_origin, note_details, stop
from vkrun.backends.sim.runtime.races import watch
from vkrun.backends.sim.runtime.state import (
    REPORTED,
    SITE_MASK,
    Kind,
    Lane,
    Memory,
    Space,
    Status,
    Use,
)

WIDTH_SHIFT, COUNT_SHIFT, USE_SHIFT, TRACKS, ALIGNMENT_SHIFT = 16, 20, 25, 1 << 27, 32
SHARED = 1 << 28  # a hint
UNRIVALLED = 1 << 29  # a read that no write can race with
PLAIN = 1 << 30  # a read of memory that is expected to be wholly written, and to stay as it is
ROBUST_ZEROS = 2
STRAY = 1  # an index on the way was outside its array
VOID = 2  # an index was poison, which is reported already


@rare
def read_carefully(lane: Lane, memory: Memory, offset: int, access: int, faults: int) -> int:
    """Into the lane's data."""
    width = width_of(access)
    outside = fetch(lane, memory, offset, access, faults)
    for number in range(0 if access & UNRIVALLED else count_of(access)):
        if not outside >> number & 1:
            record(lane, memory, offset + number * width, access, False)
    return lane.data.address


@rare
def write_carefully(lane: Lane, memory: Memory, offset: int, access: int, faults: int) -> None:
    width = width_of(access)
    outside = confine_write(lane, memory, offset, access, faults)
    for number in range(count_of(access)):
        at = offset + number * width
        if not outside >> number & 1:
            record(lane, memory, at, access, put(lane, memory, at, access, number))
        elif _strays_within(memory, at, width, faults):
            put(lane, memory, at, access, number)


@entry
def confine_write(lane: Lane, memory: Memory, offset: int, access: int, faults: int) -> int:
    outside = _confine(lane, memory, offset, access, faults)
    if outside and not faults & VOID:
        _describe(lane, memory, offset, access, outside, Kind.OUTSIDE)
    return outside


@entry
def fetch(lane: Lane, memory: Memory, offset: int, access: int, faults: int) -> int:
    """Copy scalars to the lane, with their poison. The result has a bit for each that lies outside."""
    width, stray, unwritten = width_of(access), REPORTED, 0
    outside = _confine(lane, memory, offset, access, faults)
    if outside and not faults & VOID:
        if access >> USE_SHIFT & Use.WRITE or memory.space == Space.SHARED:
            _describe(lane, memory, offset, access, outside, Kind.OUTSIDE)
        elif memory.robust == ROBUST_ZEROS:
            stray = 0
        else:
            stray = _describe(lane, memory, offset, access, outside, Kind.STRAY_READ)
    for number in range(count_of(access)):
        at, bits, mask, origin = offset + number * width, 0, -(stray != 0), stray
        if not outside >> number & 1:
            bits, mask, origin = load_any(memory.data + at, width), load_any(memory.unknown + at, width), 0
            if mask:
                origin = max(memory.origins[at >> 2], memory.origins[at + width - 1 >> 2])
            if mask and not origin:
                if not unwritten:
                    unwritten = make_origin(lane, Kind.UNWRITTEN, access & SITE_MASK).address
                origin = unwritten
        elif _strays_within(memory, at, width, faults):
            bits = load_any(memory.data + at, width)
        if not lane.launch.tracks and (mask or outside):
            stop(lane, Status.SUSPECT)
        store_any(lane.data.address + number * width, width, bits)
        lane.masks[number], lane.origins[number] = mask, origin
    return outside


@entry
def put(lane: Lane, memory: Memory, at: int, access: int, number: int) -> bool:
    """Copy one of the lane's scalars to memory. Whether that held the same already."""
    width = width_of(access)
    bits = load_any(lane.data.address + number * width, width)
    is_same = bits == load_any(memory.data + at, width)
    if not memory.changed:
        memory.changed = True
    if memory.frozen:
        return is_same
    mask = lane.masks[number] if access & TRACKS else 0
    store_any(memory.data + at, width, bits)
    if mask or load_any(memory.unknown + at, width):
        store_any(memory.unknown + at, width, mask)
    if mask:
        memory.origins[at >> 2] = lane.origins[number]
        memory.origins[at + width - 1 >> 2] = lane.origins[number]
        memory.poisoned = True
    lane.worker.changes += not is_same
    return is_same


@entry
def record(lane: Lane, memory: Memory, at: int, access: int, is_same: bool) -> None:
    """Tell the race check, and any footprint, of one scalar."""
    width, use = width_of(access), access >> USE_SHIFT & 3
    if memory.uses:
        for cell in range(at >> memory.cell_shift, (at + width - 1 >> memory.cell_shift) + 1):
            watch(lane, memory, cell, access & SITE_MASK, use, is_same)
    if memory.bytes_read:
        if use != Use.WRITE:
            fill(memory.bytes_read + at, 1, min(width, memory.size - at) * (at < memory.size))
        if use & Use.WRITE:
            fill(memory.bytes_written + at, 1, min(width, memory.size - at) * (at < memory.size))
        if use < Use.ATOMIC_READ:
            fill(memory.bytes_not_atomic + at, 1, min(width, memory.size - at) * (at < memory.size))


def width_of(access: int) -> int:
    return access >> WIDTH_SHIFT & 15


def count_of(access: int) -> int:
    return access >> COUNT_SHIFT & 31


def misalignment(access: int) -> int:
    return max(access >> ALIGNMENT_SHIFT, 1) - 1


def _confine(lane: Lane, memory: Memory, offset: int, access: int, faults: int) -> int:
    """A bit for each scalar that is not to be carried out. A shader may reach the last word whole."""
    width, count, outside = width_of(access), count_of(access), 0
    if offset & misalignment(access) and not faults & VOID:
        _describe(lane, memory, offset, access, 1, Kind.MISALIGNED)
    if faults:
        return (1 << count) - 1
    end = memory.size + min(width, 4) - 1 & -min(width, 4)
    if offset < 0 or offset > end - width * count:
        for number in range(count):
            at = offset + number * width
            outside |= (at < 0 or at > end - width) << number
    return outside


def _strays_within(memory: Memory, at: int, width: int, faults: int) -> bool:
    """Whether it leaves its array but not its buffer. That is reported, and then done as a device does it."""
    return faults == STRAY and memory.space == Space.BUFFER and at >= 0 and at <= memory.size - width


def _describe(lane: Lane, memory: Memory, offset: int, access: int, outside: int, kind: int) -> int:
    site = access & SITE_MASK
    event = make_origin(lane, kind, site) if kind == Kind.STRAY_READ else note_details(lane, kind, site, 0)
    if not event.other:  # it is new
        while not outside & 1:
            offset, outside = offset + width_of(access), outside >> 1
        event.memory, event.offset, event.other = memory.number, offset, max(access >> ALIGNMENT_SHIFT, 1)
    return event.address


def load_any(address: int, size: int) -> int:
    if size == 4:
        return load(address, 4)
    if size == 2:
        return load(address, 2)
    return load(address, 1) if size == 1 else load(address, 8)


def store_any(address: int, size: int, bits: int) -> None:
    if size == 4:
        store(address, 4, bits)
    elif size == 2:
        store(address, 2, bits)
    elif size == 1:
        store(address, 1, bits)
    else:
        store(address, 8, bits)

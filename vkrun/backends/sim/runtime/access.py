"""Reading and writing memory, with its shadows.

An *access* is one word that the translator knows: the site, the bytes of a scalar, their count, the Use,
whether the caller follows poison, and the alignment that is promised.
*Faults* are what is wrong with a pointer.
"""

from vkrun.backends.sim.jit.primitives import below, entry, fill, inline, load, rare, store
from vkrun.backends.sim.jit.records import WORD
from vkrun.backends.sim.runtime.events import make_origin, note_details
from vkrun.backends.sim.runtime.races import try_read, try_write, watch
from vkrun.backends.sim.runtime.state import (
    ADDRESS_SHIFT,
    REPORTED,
    SITE_MASK,
    Kind,
    Lane,
    Memory,
    Space,
    Use,
)

WIDTH_SHIFT, COUNT_SHIFT, USE_SHIFT, TRACKS, ALIGNMENT_SHIFT = 16, 20, 25, 1 << 27, 32
SHARED = 1 << 28  # a hint
_SHAPE, _ONE_WORD = (1 << USE_SHIFT + 2) - (1 << WIDTH_SHIFT), 4 << WIDTH_SHIFT | 1 << COUNT_SHIFT
ROBUST_ZEROS = 2
STRAY = 1  # an index on the way was outside its array
VOID = 2  # an index was poison, which is reported already


@inline
def slot_at(lane: Lane, address: int) -> Memory:
    """The one that an address is nearest to."""
    number = address + (1 << ADDRESS_SHIFT - 1) >> ADDRESS_SHIFT
    return lane.launch.slots[number if below(number, lane.launch.slot_count) else 0]


@inline
def read(lane: Lane, memory: Memory, offset: int, access: int, faults: int) -> int:
    """Where the scalars lie. Their poison is in the lane's masks and origins."""
    if access & SHARED or not _lies_below(memory.plain, offset, access, faults):
        is_word = access & _SHAPE == _ONE_WORD and _lies_below(memory.simple, offset, access, faults)
        if not (is_word and try_word(lane, memory, offset, access & SITE_MASK)):
            return read_watched(lane, memory, offset, access, faults)
    _clear_poison(lane, access)
    return memory.data + offset


@entry
def try_word(lane: Lane, memory: Memory, offset: int, site: int) -> bool:
    """The commonest read of all that are watched."""
    if memory.cell_shift != 2 or offset & 3 or load(memory.unknown + offset, 4):
        return False
    return try_read(lane, memory, offset >> 2, site)


@entry
def read_watched(lane: Lane, memory: Memory, offset: int, access: int, faults: int) -> int:
    size = width_of(access) * _count_of(access)
    if not _lies_below(memory.simple, offset, access, faults) or _has_poison(memory, offset, size):
        return read_carefully(lane, memory, offset, access, faults)
    for cell in range(offset >> memory.cell_shift, (offset + size - 1 >> memory.cell_shift) + 1):
        if not try_read(lane, memory, cell, access & SITE_MASK):
            return read_carefully(lane, memory, offset, access, faults)
    _clear_poison(lane, access)
    return memory.data + offset


@rare
def read_carefully(lane: Lane, memory: Memory, offset: int, access: int, faults: int) -> int:
    """Into the lane's data."""
    width = width_of(access)
    outside = fetch(lane, memory, offset, access, faults)
    for number in range(_count_of(access)):
        if not outside >> number & 1:
            record(lane, memory, offset + number * width, access, False)
    return lane.data.address


@inline
def write(lane: Lane, memory: Memory, offset: int, access: int, faults: int) -> None:
    """From the lane's data, and if the access tracks poison, its masks and origins."""
    width, count, is_usual = (
        width_of(access),
        _count_of(access),
        _lies_below(memory.simple, offset, access, faults),
    )
    for number in range(count if access & TRACKS else 0):
        is_usual = is_usual and not lane.masks[number]
    if not (is_usual and try_cells(lane, memory, offset, access & SITE_MASK, width * count)):
        write_carefully(lane, memory, offset, access, faults)
        return
    changes = 0
    for at in range(0, width * count, width):
        bits = load_any(lane.data.address + at, width)
        changes |= bits != load_any(memory.data + offset + at, width)
        store_any(memory.data + offset + at, width, bits)
        if load_any(memory.unknown + offset + at, width):
            store_any(memory.unknown + offset + at, width, 0)
    lane.worker.changes += changes


@entry
def try_cells(lane: Lane, memory: Memory, offset: int, site: int, size: int) -> bool:
    if not memory.changed:
        memory.changed = True
    cell, last = offset >> memory.cell_shift, offset + size - 1 >> memory.cell_shift
    while cell <= last and try_write(lane, memory, cell, site):
        cell += 1
    return cell > last


@rare
def write_carefully(lane: Lane, memory: Memory, offset: int, access: int, faults: int) -> None:
    width = width_of(access)
    outside = confine_write(lane, memory, offset, access, faults)
    for number in range(_count_of(access)):
        if not outside >> number & 1:
            at = offset + number * width
            record(lane, memory, at, access, put(lane, memory, at, access, number))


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
    for number in range(_count_of(access)):
        at, bits, mask, origin = offset + number * width, 0, -(stray != 0), stray
        if not outside >> number & 1:
            bits, mask, origin = load_any(memory.data + at, width), load_any(memory.unknown + at, width), 0
            if mask:
                origin = max(memory.origins[at >> 2], memory.origins[at + width - 1 >> 2])
            if mask and not origin:
                if not unwritten:
                    unwritten = make_origin(lane, Kind.UNWRITTEN, access & SITE_MASK).address
                origin = unwritten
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


def _count_of(access: int) -> int:
    return access >> COUNT_SHIFT & 31


def _misalignment(access: int) -> int:
    return max(access >> ALIGNMENT_SHIFT, 1) - 1


def _lies_below(end: int, offset: int, access: int, faults: int) -> bool:
    room = max(end + 1 - width_of(access) * _count_of(access), 0)
    return faults == 0 and below(offset, room) and not offset & _misalignment(access)


def _clear_poison(lane: Lane, access: int) -> None:
    if access & TRACKS:
        fill(lane.masks.address, 0, WORD * _count_of(access))
        fill(lane.origins.address, 0, WORD * _count_of(access))


def _has_poison(memory: Memory, offset: int, size: int) -> bool:
    poison, step = 0, 1 if size & 3 else 4
    for at in range(memory.unknown + offset, memory.unknown + offset + size, step):
        poison |= load_any(at, step)
    return poison != 0


def _confine(lane: Lane, memory: Memory, offset: int, access: int, faults: int) -> int:
    """A bit for each scalar that is not to be carried out. A shader may reach the last word whole."""
    width, count, outside = width_of(access), _count_of(access), 0
    if offset & _misalignment(access) and not faults & VOID:
        _describe(lane, memory, offset, access, 1, Kind.MISALIGNED)
    if faults:
        return (1 << count) - 1
    end = memory.size + min(width, 4) - 1 & -min(width, 4)
    if offset < 0 or offset > end - width * count:
        for number in range(count):
            at = offset + number * width
            outside |= (at < 0 or at > end - width) << number
    return outside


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

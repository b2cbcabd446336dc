"""The reads and writes that the generated code calls. They carry out the usual access, in which nothing is
wrong, and leave any other to access.py.
"""

from vkrun.backends.sim.jit.primitives import below, entry, exchange, fill, hot, inline, load, publish, seldom
from vkrun.backends.sim.jit.records import WORD
from vkrun.backends.sim.runtime.access import (
    PLAIN,
    SHARED,
    TRACKS,
    UNRIVALLED,
    count_of,
    load_any,
    misalignment,
    read_carefully,
    store_any,
    width_of,
    write_carefully,
)
from vkrun.backends.sim.runtime.events import stop
from vkrun.backends.sim.runtime.races import LOCKED, has_stamps, is_settled, unpark
from vkrun.backends.sim.runtime.state import ADDRESS_SHIFT, SITE_MASK, Lane, Memory, Status, Use


@inline
def slot_at(lane: Lane, address: int) -> Memory:
    """The one that an address is nearest to."""
    number = address + (1 << ADDRESS_SHIFT - 1) >> ADDRESS_SHIFT
    return lane.launch.slots[number if below(number, lane.launch.slot_count) else 0]


@inline
def read(lane: Lane, memory: Memory, offset: int, access: int, faults: int) -> int:
    """Where the scalars lie. Their poison is in the lane's masks and origins."""
    if access & UNRIVALLED:
        is_plain = _lies_below(memory.size, offset, access, faults) and not _has_poison(
            memory, offset, access
        )
    else:
        is_plain = not access & SHARED and _lies_below(memory.plain, offset, access, faults)
    if access & (PLAIN | UNRIVALLED) and not access & TRACKS and not is_plain:
        stop(lane, Status.SUSPECT)
    if seldom(not is_plain) and not _try_reading(lane, memory, offset, access, faults):
        copy = read_carefully(lane, memory, offset, access, faults)
        if access & TRACKS:  # other code has given up unless the copy is faithful
            return copy
    elif access & TRACKS:
        fill(lane.masks.address, 0, WORD * count_of(access))
        fill(lane.origins.address, 0, WORD * count_of(access))
    return memory.data + offset


def _try_reading(lane: Lane, memory: Memory, offset: int, access: int, faults: int) -> bool:
    if _is_word(access, faults) and _try_reading_word(lane, memory, offset, access & SITE_MASK):
        return True
    return _try_reading_cells(lane, memory, offset, access, faults)


@hot
def _try_reading_word(lane: Lane, memory: Memory, offset: int, site: int) -> bool:
    if offset & 3 or not below(offset, memory.simple_words & -4) or load(memory.unknown + offset, 4):
        return False
    return _try_read(lane, memory, offset >> 2, site)


@entry
def _try_reading_cells(lane: Lane, memory: Memory, offset: int, access: int, faults: int) -> bool:
    if not _lies_below(memory.simple, offset, access, faults) or _has_poison(memory, offset, access):
        return False
    cell, last = offset >> memory.cell_shift, offset + _size_of(access) - 1 >> memory.cell_shift
    while cell <= last and (
        not has_stamps(memory, cell) or _try_read(lane, memory, cell, access & SITE_MASK)
    ):
        cell += 1
    return cell > last


@inline
def write(lane: Lane, memory: Memory, offset: int, access: int, faults: int) -> None:
    """From the lane's data, and if the access tracks poison, its masks and origins."""
    is_word = _is_word(access, faults) and not (access & TRACKS and lane.masks[0])
    if not (is_word and _try_writing_word(lane, memory, offset, access & SITE_MASK)):
        _write_cells(lane, memory, offset, access, faults)


@hot
def _try_writing_word(lane: Lane, memory: Memory, offset: int, site: int) -> bool:
    if (
        offset & 3
        or not below(offset, memory.simple_words & -4)
        or not _try_write(lane, memory, offset >> 2, site)
    ):
        return False
    _copy(lane, memory, offset, 0, 4)
    return True


@entry
def _write_cells(lane: Lane, memory: Memory, offset: int, access: int, faults: int) -> None:
    size, is_usual = _size_of(access), _lies_below(memory.simple, offset, access, faults)
    for number in range(count_of(access) if access & TRACKS else 0):
        is_usual = is_usual and not lane.masks[number]
    cell, last = offset >> memory.cell_shift, offset + size - 1 >> memory.cell_shift
    while is_usual and cell <= last:
        is_usual = not has_stamps(memory, cell) or _try_write(lane, memory, cell, access & SITE_MASK)
        cell += 1
    if not is_usual:
        write_carefully(lane, memory, offset, access, faults)
        return
    for at in range(0, size & -4, 4):
        _copy(lane, memory, offset, at, 4)
    for at in range(size & -4, size):
        _copy(lane, memory, offset, at, 1)


def _copy(lane: Lane, memory: Memory, offset: int, at: int, size: int) -> None:
    """A part of the lane's data. A needless store would make a page of zeros take room."""
    bits, place = load_any(lane.data.address + at, size), offset + at
    lane.worker.changes += bits != load_any(memory.data + place, size)
    store_any(memory.data + place, size, bits)
    if load_any(memory.unknown + place, size):
        store_any(memory.unknown + place, size, 0)
    if not memory.changed:
        memory.changed = True


def _try_read(lane: Lane, memory: Memory, cell: int, site: int) -> bool:
    """As `watch`, for a memory without atomics. False if only that can tell."""
    writes, firsts, stamp = memory.stamps[2 * Use.WRITE], memory.stamps[2 * Use.READ], lane.stamp | site
    is_contended, settled, bits = memory.contended, memory.settled, lane.launch.invocation_bits
    written = exchange(writes, cell, LOCKED) if is_contended else writes[cell]
    if written == LOCKED:
        return False
    written = unpark(memory, cell, written)
    first, is_usual = firsts[cell], written < settled or (written ^ stamp) & bits == 0
    if not written | first:
        written = ~stamp
    elif is_usual and (first < settled or (first ^ stamp) & bits == 0):
        firsts[cell] = stamp
    elif is_usual and not lane.launch.fences:
        seconds = memory.stamps[2 * Use.READ + 1]
        second = seconds[cell]
        if second < settled or (first ^ stamp) & bits >= (first ^ second) & bits:
            seconds[cell] = stamp
    else:
        is_usual = False
    publish(writes, cell, written)
    return is_usual


def _try_write(lane: Lane, memory: Memory, cell: int, site: int) -> bool:
    writes, firsts = memory.stamps[2 * Use.WRITE], memory.stamps[2 * Use.READ]
    written = exchange(writes, cell, LOCKED) if memory.contended else writes[cell]
    if written == LOCKED:
        return False
    is_usual = is_settled(lane, memory, max(written, ~written))
    if is_usual and firsts and firsts[cell]:
        second = memory.stamps[2 * Use.READ + 1][cell]
        is_usual = is_settled(lane, memory, firsts[cell]) and is_settled(lane, memory, second)
    publish(writes, cell, lane.stamp | site if is_usual else written)
    return is_usual


def _is_word(access: int, faults: int) -> bool:
    return width_of(access) == 4 and count_of(access) == 1 and misalignment(access) < 4 and faults == 0


def _size_of(access: int) -> int:
    return width_of(access) * count_of(access)


def _lies_below(end: int, offset: int, access: int, faults: int) -> bool:
    return (
        faults == 0
        and below(offset, max(end + 1 - _size_of(access), 0))
        and not offset & misalignment(access)
    )


def _has_poison(memory: Memory, offset: int, access: int) -> bool:
    size, unknown, poison = _size_of(access), memory.unknown + offset, 0
    if size == 4:
        return load(unknown, 4) != 0
    for at in range(0, size, width_of(access)):
        poison |= load_any(unknown + at, width_of(access))
    return poison != 0

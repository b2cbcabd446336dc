"""Two accesses to one cell with no order between them, of which one writes and not both are atomic."""

from vkrun.backends.sim.jit.primitives import below, exchange, publish
from vkrun.backends.sim.jit.records import WORD, size_of
from vkrun.backends.sim.runtime.events import allocate, note_details
from vkrun.backends.sim.runtime.knowledge import knows, sees, was_flushed
from vkrun.backends.sim.runtime.ordering import AVAILABLE, VISIBLE
from vkrun.backends.sim.runtime.state import (
    READER_BUCKETS,
    SITE_BITS,
    SITE_MASK,
    Kind,
    Lane,
    Memory,
    Reach,
    Reader,
    Space,
    Trait,
    Use,
)

LOCKED = -1  # in the place of a cell's last write, while a thread works on its stamps
_MOST_READERS = 1 << 18
_SHARING = Trait.COHERENT | Trait.NON_PRIVATE


def watch(lane: Lane, memory: Memory, cell: int, site: int, use: int, is_same: bool) -> None:
    """Check an access against the cell's earlier ones, and remember it. A write may change nothing."""
    if not has_stamps(memory, cell):
        return
    writes = memory.stamps[2 * Use.WRITE]
    written = writes[cell]
    if memory.contended:
        written = exchange(writes, cell, LOCKED)
        while written == LOCKED and not lane.launch.halted:
            written = exchange(writes, cell, LOCKED)
    written, agrees = unpark(memory, cell, written), False
    if not is_settled(lane, memory, written):
        if not _is_ordered(lane, memory, written):
            agrees = is_same
            _report(lane, memory, Kind.SAME_VALUE if agrees else Kind.RACE, site, written)
        elif _is_distant(lane, written):
            _check_caches(lane, memory, site, written)
        elif lane.launch.strict and memory.space != Space.SHARED:
            _check_near_caches(lane, memory, site, written)
    if memory.restricted:
        _check_aliases(lane, memory, cell, site, written)
    if use != Use.ATOMIC_READ and not agrees:  # a value that is written again does no harm to its readers
        if use != Use.READ and not _check_against(lane, memory, cell, site, Use.READ):
            _check_further_readers(lane, memory, cell, site, use)
            if use == Use.WRITE and lane.launch.listens and not memory.restricted:
                _forget_readers(memory, cell)
        if use == Use.WRITE:
            _check_against(lane, memory, cell, site, Use.ATOMIC_READ)
        if use != Use.ATOMIC_WRITE:
            _check_against(lane, memory, cell, site, Use.ATOMIC_WRITE)
    if use >= Use.ATOMIC_READ:
        _follow_atomics(lane, memory, cell, site)
    if use == Use.WRITE:
        written = lane.stamp | site
    else:
        _remember(lane, memory, cell, site, use)
    publish(writes, cell, written)


def has_stamps(memory: Memory, cell: int) -> bool:
    """The other cells are left to another simulation of the Plan."""
    return below(cell - memory.first_cell, memory.cells)


def unpark(memory: Memory, cell: int, written: int) -> int:
    """A cell's only access, if it is a read, is parked inverted in the place of its last write.

    So a shader that works in place, and writes the cell next, never touches the pages of the reads.
    """
    if written < LOCKED:
        memory.stamps[2 * Use.READ][cell] = ~written
    return max(written, 0)


def is_settled(lane: Lane, memory: Memory, stamp: int) -> bool:
    """The quick test, which most accesses pass: there is no such stamp, or it is old, or the lane's own."""
    return stamp < memory.settled or (stamp ^ lane.stamp) & lane.launch.invocation_bits == 0


def _invocation(lane: Lane, stamp: int) -> int:
    return (stamp & lane.launch.invocation_bits) >> SITE_BITS


def _is_distant(lane: Lane, stamp: int) -> bool:
    """Whether it is of another workgroup."""
    return _invocation(lane, stamp) ^ lane.invocation >= lane.launch.stride


def _traits(lane: Lane, stamp: int) -> int:
    return lane.launch.traits[stamp & SITE_MASK]


def _is_behind_barrier(lane: Lane, memory: Memory, stamp: int) -> bool:
    launch, group, space = lane.launch, lane.group, memory.space
    other, time = _invocation(lane, stamp), stamp >> launch.time_shift
    if other ^ lane.invocation >= launch.stride:
        return False
    if time <= group.settled[space]:
        return True
    if not launch.fences:
        return False
    at = 9 * (other - group.first) + 3 * space
    if other ^ lane.invocation < launch.subgroup_size and time <= group.met[at + Reach.SUBGROUP]:
        return True
    unacquired = lane.unacquired[space]
    return time <= group.met[at + Reach.WORKGROUP] and (not unacquired or time < unacquired)


def _is_ordered(lane: Lane, memory: Memory, stamp: int) -> bool:
    if _is_behind_barrier(lane, memory, stamp):
        return True
    launch = lane.launch
    return launch.listens != 0 and knows(
        lane, memory.space, _invocation(lane, stamp), stamp >> launch.time_shift
    )


def _check_against(lane: Lane, memory: Memory, cell: int, site: int, rival: int) -> bool:
    """Whether it has found a race."""
    if memory.uses >> rival & 1:
        for slot in range(2 * rival, 2 * rival + 2):
            stamp = memory.stamps[slot][cell]
            if not stamp:
                break
            if not is_settled(lane, memory, stamp) and not _is_ordered(lane, memory, stamp):
                _report(lane, memory, Kind.RACE, site, stamp)
                return True
            if _traits(lane, site) & Trait.USE == Use.READ and _is_distant(lane, stamp):
                _check_caches(lane, memory, site, stamp)
    return False


def _check_caches(lane: Lane, memory: Memory, site: int, written: int) -> None:
    """Another workgroup's earlier write must be made available, and then, for a read, visible."""
    theirs, own, space = _traits(lane, written), _traits(lane, site), memory.space
    writer, time = _invocation(lane, written), written >> lane.launch.time_shift
    must_see = not own & Trait.COHERENT and own & Trait.USE != Use.WRITE
    by_any = theirs >> Trait.SCOPE_SHIFT & 3 == 1 or lane.launch.near_orders & AVAILABLE != 0
    if not (theirs & _SHARING and own & _SHARING):
        _report(lane, memory, Kind.INCOHERENT, site, written)
    elif not (theirs & Trait.COHERENT or was_flushed(lane, space, writer, time, False, by_any)):
        _report(lane, memory, Kind.UNAVAILABLE, site, written)
    elif must_see and not (
        sees(lane, space, writer, time)
        if theirs & Trait.COHERENT
        else was_flushed(lane, space, writer, time, True, by_any)
    ):
        _report(lane, memory, Kind.INVISIBLE, site, written)


def _check_near_caches(lane: Lane, memory: Memory, site: int, written: int) -> None:
    """The same within a workgroup, where any barrier or atomic of the module that could do it is taken to."""
    theirs, own, orders = _traits(lane, written), _traits(lane, site), lane.launch.orders
    if not (theirs & _SHARING and own & _SHARING):
        _report(lane, memory, Kind.INCOHERENT, site, written)
    elif not (orders & AVAILABLE or _reaches_by_itself(lane, theirs, written)):
        _report(lane, memory, Kind.UNAVAILABLE, site, written)
    elif not (orders & VISIBLE or own & Trait.USE == Use.WRITE or _reaches_by_itself(lane, own, written)):
        _report(lane, memory, Kind.INVISIBLE, site, written)


def _reaches_by_itself(lane: Lane, traits: int, stamp: int) -> bool:
    """Whether an access is available or visible in a scope that holds the lane and the stamp's invocation."""
    scope = traits >> Trait.SCOPE_SHIFT & 3
    return traits & Trait.COHERENT != 0 or (scope != 0 and _are_within(lane, scope, stamp))


def _forget_readers(memory: Memory, cell: int) -> None:
    """A later write stands for them. Else each holder of a lock would look back to the first."""
    for slot in range(2 * Use.READ, 2 * Use.READ + 2 * (memory.uses >> Use.READ & 1)):
        if memory.stamps[slot][cell]:
            memory.stamps[slot][cell] = 0


def _remember(lane: Lane, memory: Memory, cell: int, site: int, use: int) -> None:
    """Of the accesses that may happen together, keep two that are as far apart as any.

    If one of them all is in another subgroup or workgroup than a writer, then one of those two is.
    """
    firsts, seconds = memory.stamps[2 * use], memory.stamps[2 * use + 1]
    first, stamp, bits = firsts[cell], lane.stamp | site, lane.launch.invocation_bits
    if is_settled(lane, memory, first) or _is_behind_barrier(lane, memory, first):
        firsts[cell] = stamp
        return
    second = seconds[cell]
    is_farther = (first ^ stamp) & bits >= (first ^ second) & bits
    if is_settled(lane, memory, second) or _is_behind_barrier(lane, memory, second):
        seconds[cell] = stamp
        return
    seconds[cell] = stamp if is_farther else second
    launch = lane.launch
    if (
        use == Use.READ
        and memory.space != Space.SHARED
        and launch.readers
        and launch.reader_count < _MOST_READERS
    ):
        reader, key = Reader.at(allocate(lane.worker, size_of(Reader))), seconds.address + WORD * cell
        reader.cell, reader.stamp, reader.next = (
            key,
            second if is_farther else stamp,
            launch.readers[_bucket(key)],
        )
        launch.readers[_bucket(key)] = reader
        launch.reader_count += 1


def _bucket(key: int) -> int:
    return key // WORD & READER_BUCKETS - 1


def _check_further_readers(lane: Lane, memory: Memory, cell: int, site: int, use: int) -> None:
    """Releases may order the two reads that the cell remembers, and not another. A write ends them all."""
    launch, seconds = lane.launch, memory.stamps[2 * Use.READ + 1]
    if not (launch.reader_count and seconds and seconds[cell]):
        return
    key, previous = seconds.address + WORD * cell, Reader.at(0)
    reader = launch.readers[_bucket(key)]
    while reader:
        stamp = reader.stamp if reader.cell == key else 0
        if not is_settled(lane, memory, stamp) and not _is_ordered(lane, memory, stamp):
            _report(lane, memory, Kind.RACE, site, stamp)
            return
        if not stamp or use != Use.WRITE:
            previous = reader
        elif previous:
            previous.next = reader.next
        else:
            launch.readers[_bucket(key)] = reader.next
        reader = reader.next


def _follow_atomics(lane: Lane, memory: Memory, cell: int, site: int) -> None:
    """Atomics must be in each other's scope. One that reads the cell comes after those that changed it."""
    if not memory.uses >> Use.ATOMIC_WRITE & 1:
        return
    own = _traits(lane, site)
    for slot in range(2 * Use.ATOMIC_WRITE, 2 * Use.ATOMIC_WRITE + 2):
        stamp = memory.stamps[slot][cell]
        if stamp:
            if not _share_a_scope(lane, own, stamp) and not _is_ordered(lane, memory, stamp):
                _report(lane, memory, Kind.NARROW_SCOPE, site, stamp)
                return
            if own & Trait.ASKS and own & Trait.USE == Use.ATOMIC_WRITE:
                memory.stamps[slot][cell] = 0


def _share_a_scope(lane: Lane, own: int, stamp: int) -> bool:
    scope = max(own >> Trait.SCOPE_SHIFT & 3, _traits(lane, stamp) >> Trait.SCOPE_SHIFT & 3)
    return scope == 0 or _are_within(lane, scope, stamp)


def _are_within(lane: Lane, scope: int, stamp: int) -> bool:
    size = lane.launch.stride if scope == 1 else lane.launch.subgroup_size if scope == 2 else 1
    return _invocation(lane, stamp) ^ lane.invocation < size


def _check_aliases(lane: Lane, memory: Memory, cell: int, site: int, written: int) -> None:
    own = _traits(lane, site)
    for slot in range(8):
        if memory.stamps[slot]:
            stamp = written if slot == 2 * Use.WRITE else memory.stamps[slot][cell]
            other = _traits(lane, stamp)
            is_promised = (own | other) & Trait.RESTRICT and (own ^ other) >> Trait.VARIABLE_SHIFT
            if (own | other) >> Trait.CALL_SHIFT:  # such a promise holds only within its call
                is_one_call = (
                    not (own ^ other) >> Trait.CALL_SHIFT and _invocation(lane, stamp) == lane.invocation
                )
                is_promised = is_promised and is_one_call
            if stamp and is_promised and (own | other) & Use.WRITE:
                _report(lane, memory, Kind.ALIASED, site, stamp)
                return


def _report(lane: Lane, memory: Memory, kind: int, site: int, stamp: int) -> None:
    """The key is the other site, and whether that comes later in the program, whichever ran first."""
    group, other = lane.group, stamp & SITE_MASK
    is_later = other > site
    if not _is_distant(lane, stamp):
        barrier, is_recent = group.barrier_site, stamp >> lane.launch.time_shift > group.barrier_time
        is_later = is_recent and (other - barrier) & SITE_MASK > (site - barrier) & SITE_MASK
    event = note_details(lane, kind, site, other << 1 | (is_later and kind == Kind.RACE))
    if event.count == 1:
        event.other, event.memory = _invocation(lane, stamp), memory.number

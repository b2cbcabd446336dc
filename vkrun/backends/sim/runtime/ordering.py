"""Memory barriers, control barriers and the semantics of atomics: all that orders accesses.

Each invocation has its own time, which a release or a barrier advances. An *order* is the semantics of an
instruction in one word: a bit for each Space, then ACQUIRE, RELEASE, AVAILABLE and VISIBLE, then its Reach.
"""

from vkrun.backends.sim.jit.primitives import entry
from vkrun.backends.sim.jit.records import WORD, Table, size_of
from vkrun.backends.sim.runtime.events import allocate
from vkrun.backends.sim.runtime.knowledge import unite
from vkrun.backends.sim.runtime.state import (
    SITE_BITS,
    Group,
    Lane,
    Memory,
    Node,
    Reach,
    Space,
    Status,
    View,
)

SPACES, ACQUIRE, RELEASE, AVAILABLE, VISIBLE, REACH_SHIFT = 7, 8, 16, 32, 64, 7
TWO_SIDED = ACQUIRE | RELEASE
_DEVICE_MEMORY = 1 << Space.BUFFER | 1 << Space.IMAGE


def set_time(lane: Lane, time: int) -> None:
    lane.time = time
    lane.stamp = time << lane.launch.time_shift | lane.invocation << SITE_BITS
    if lane.stamp < 0:
        lane.worker.status = Status.OUT_OF_ROOM


@entry
def fence(lane: Lane, order: int) -> None:
    """A memory barrier. What it releases is ordered only once a control barrier or an atomic follows."""
    group, reach = lane.group, order >> REACH_SHIFT
    if order & ACQUIRE:
        acquire(lane, order)
    if not order & RELEASE:
        return
    make_available(lane, order)
    for space in range(3):
        if order >> space & 1:
            for at in range(3 * space, 3 * space + reach + 1):
                group.fenced[9 * lane.local + at] = lane.time
                if lane.launch.listens:
                    lane.fence_known[at] = lane.known[space]
                    lane.fence_views[at] = _view(lane, 3 * space + Reach.WORKGROUP)
                    lane.fence_subgroup_times[at] = lane.subgroup_times[space]
                    lane.lending |= (order & ACQUIRE != 0) << at
    group.has_fenced = True
    if not order & ACQUIRE:
        group.one_sided, group.may_acquire = group.one_sided | order & SPACES, True
    set_time(lane, lane.time + 1)


@entry
def acquire(lane: Lane, order: int) -> None:
    """Buffers and images go through the same caches, so an acquire of either serves for both."""
    order |= _DEVICE_MEMORY if order & _DEVICE_MEMORY else 0
    for space in range(3):
        if order >> space & 1:
            if order >> REACH_SHIFT >= Reach.WORKGROUP:
                lane.unacquired[space] = 0
            for at in range(3 * space + lane.launch.least_reach, 3 * space + (order >> REACH_SHIFT) + 1):
                if lane.seen[at]:
                    lane.known[space] = unite(lane.worker, lane.known[space], lane.seen[at])
                    lane.seen[at] = Node.at(0)
    make_visible(lane, order)


@entry
def make_available(lane: Lane, order: int) -> None:
    """This covers the lane's own writes, and those of its workgroup that a barrier has ordered before it."""
    launch = lane.launch
    for space in range(3 if order & AVAILABLE and launch.listens else 0):
        if order >> space & 1 and space != Space.SHARED:
            flush, home = (
                Node.at(allocate(lane.worker, size_of(Node))),
                lane.invocation // launch.stride * 3 + space,
            )
            flush.invocation, flush.time, flush.subgroup_time = (
                lane.invocation,
                lane.time,
                lane.subgroup_times[space],
            )
            flush.view = _view(lane, 3 * space + Reach.WORKGROUP)
            flush.sibling, launch.flushes[home] = launch.flushes[home], flush


@entry
def make_visible(lane: Lane, order: int) -> None:
    for space in range(3 if order & VISIBLE else 0):
        if order >> space & 1:
            lane.visible[space] = lane.known[space]


@entry
def meet_workgroup(group: Group, leader: Lane) -> None:
    """The workgroup passes a control barrier. Its own semantics count if they both release and acquire."""
    launch, order, time = leader.launch, leader.order, group.barrier_time + 1
    if launch.fences or launch.listens:
        time = _latest(group.lanes, group.lane_count)
        _share_fences(group, launch.invocations)
        if launch.listens and group.may_acquire:
            share_knowledge(group.lanes, group.lane_count, Reach.WORKGROUP, order)
        for at in range(9):
            group.views[at] = View.at(0)
    if order & TWO_SIDED == TWO_SIDED and order >> REACH_SHIFT >= Reach.WORKGROUP:
        for space in range(3):
            if order >> space & 1:
                group.settled[space] = time
        for number in range(launch.shared_count):
            group.shared[number].settled = group.settled[Space.SHARED] + 1 << launch.time_shift
    group.barrier_site, group.barrier_time = leader.site, time


def _share_fences(group: Group, invocations: int) -> None:
    if group.has_fenced:
        for at in range(9 * invocations):
            group.met[at] = group.fenced[at]
    for space in range(3):
        if group.one_sided >> space & 1:
            for local in range(invocations):
                lane = group.lanes[local]
                if not lane.unacquired[space]:
                    lane.unacquired[space] = group.barrier_time + 1
    group.has_fenced, group.one_sided = False, 0


@entry
def meet_subgroup(members: Table[Lane], count: int) -> None:
    time = _latest(members, count)
    for number in range(count):
        lane = members[number]
        for space in range(3):
            at = 9 * lane.local + 3 * space
            if lane.group.met[at] != lane.group.fenced[at]:
                lane.group.met[at], lane.subgroup_times[space] = lane.group.fenced[at], time
        set_time(lane, time + 1)


def _latest(lanes: Table[Lane], count: int) -> int:
    time = 0
    for number in range(count):
        time = max(time, lanes[number].time)
    return time


@entry
def share_knowledge(lanes: Table[Lane], count: int, reach: int, order: int) -> None:
    """Lanes that meet tell each other what atomics have shown them: their `seen` and `visible`.

    What one has acquired passes on only if it has released that again, by this `order` or an earlier one.
    """
    worker = lanes[0].worker
    for space in range(3):
        releases, union = order & RELEASE and order >> space & 1 and order >> REACH_SHIFT >= reach, Node.at(0)
        for number in range(count):
            node = lanes[number].known[space] if releases else lanes[number].fence_known[3 * space + reach]
            if node:
                union = unite(worker, union, node)
        for number in range(count if union else 0):
            lanes[number].known[space] = unite(worker, lanes[number].known[space], union)
    for at in range(9 + 3):
        union = Node.at(0)
        for number in range(count):
            node = lanes[number].seen[at]
            if node:
                union = unite(worker, union, node)
        for number in range(count if union else 0):
            lanes[number].seen[at] = union


@entry
def observe(lane: Lane, memory: Memory, offset: int, order: int, counts: bool) -> None:
    """An atomic reads a cell, and so learns of the releases whose sequences end there.

    One that `counts` its invocation in may borrow the acquire of the memory barrier before it.
    """
    worker, releases = lane.worker, memory.releases[offset >> 2]
    for space in range(3 if releases else 0):
        for at in range(
            3 * space + lane.launch.least_reach, 3 * space + max(order >> REACH_SHIFT, Reach.WORKGROUP) + 1
        ):
            release, span = releases[at], _span(lane, order >> REACH_SHIFT)
            if release and (
                at == 3 * space + Reach.DEVICE or _is_within(lane, release, min(span, release.span))
            ):
                lane.group.may_acquire = True
                if order & ACQUIRE and order >> space & 1:
                    lane.known[space] = unite(worker, lane.known[space], release)
                else:
                    lane.seen[at] = unite(worker, lane.seen[at], release)
                    if counts and lane.lending >> at & 1:
                        lane.borrowed[space] = unite(worker, lane.borrowed[space], release)


@entry
def announce(lane: Lane, memory: Memory, offset: int, order: int, continues: bool) -> None:
    """An atomic writes a cell. One that also reads it continues the cell's release sequences."""
    lane.lending = 0
    make_available(lane, order)
    if not continues:
        memory.releases[offset >> 2] = Table.at(0)
    # A memory barrier releases through an atomic only if it names the atomic's own storage class too.
    is_fenced = not lane.launch.strict or lane.launch.orders >> memory.space & 1
    for space in range(3):
        for at in range(
            3 * space + lane.launch.least_reach, 3 * space + max(order >> REACH_SHIFT, Reach.WORKGROUP) + 1
        ):
            is_own, earlier = order & RELEASE != 0 and order >> space & 1 != 0, memory.releases[offset >> 2]
            if not is_own and (not is_fenced or (earlier and _is_latest(lane, space, at, earlier[at]))):
                continue
            release = _release(lane, space, at, is_own)
            if release:
                release.span = _span(lane, min(order >> REACH_SHIFT, at % 3))
                _append(lane, memory, offset >> 2, at, release)
    if order & RELEASE:
        set_time(lane, lane.time + 1)


def _is_latest(lane: Lane, space: int, at: int, release: Node) -> bool:
    """Whether it is what the lane's memory barriers would release now, as when it polls with an atomic."""
    if not release or release.invocation != lane.invocation or release.span != lane.launch.stride:
        return False
    is_same = release.time == lane.group.fenced[9 * lane.local + at] and release.second == lane.known[space]
    return is_same and release.moment == lane.time


def _release(lane: Lane, space: int, at: int, is_own: bool) -> Node:
    """By the atomic's own semantics, or else by the memory barriers before it. None if there is nothing."""
    group, relayed = lane.group, View.at(0)
    if at == 3 * Space.SHARED + Reach.DEVICE:
        return Node.at(0)
    if at == 3 * space + Reach.DEVICE and lane.launch.fences:
        relayed = _view(lane, at)
        relayed = relayed if relayed.least or relayed.times else View.at(0)
    if not (is_own or relayed or group.fenced[9 * lane.local + at]):
        return Node.at(0)
    release = Node.at(allocate(lane.worker, size_of(Node)))
    release.invocation, release.relayed, release.moment = lane.invocation, relayed, lane.time
    release.second = lane.known[space] if is_own or relayed else lane.fence_known[at]
    if is_own:
        release.time, release.subgroup_time = lane.time, lane.subgroup_times[space]
        release.view = _view(lane, 3 * space + Reach.WORKGROUP)
    else:
        release.time, release.subgroup_time = group.fenced[9 * lane.local + at], lane.fence_subgroup_times[at]
        release.view = lane.fence_views[at]
    return release


def _append(lane: Lane, memory: Memory, word: int, at: int, release: Node) -> None:
    launch, worker = lane.launch, lane.worker
    if not memory.releases[word]:
        memory.releases[word] = Table.at(allocate(worker, 9 * WORD))
    previous = memory.releases[word][at]
    if previous and at % 3 != Reach.DEVICE and not _is_within(lane, previous, _span(lane, at % 3)):
        previous = Node.at(0)
    worker.releases += 1
    release.first, release.position = previous, worker.releases
    release.sequence = previous.sequence if previous else release
    memory.releases[word][at] = release
    home = lane.invocation // launch.stride * 3 + at // 3
    release.sibling, launch.releases[home] = launch.releases[home], release


def _span(lane: Lane, reach: int) -> int:
    return lane.launch.subgroup_size if reach == Reach.SUBGROUP else lane.launch.stride


def _is_within(lane: Lane, release: Node, span: int) -> bool:
    return release.invocation ^ lane.invocation < span


def _view(lane: Lane, at: int) -> View:
    """Of one Space and Reach, as of the last control barrier."""
    group, invocations = lane.group, lane.launch.invocations
    if group.views[at]:
        return group.views[at]
    view = View.at(allocate(lane.worker, size_of(View)))
    group.views[at] = view
    settled = group.settled[at // 3] if at % 3 == Reach.WORKGROUP else 0
    view.least, most = max(settled, group.met[at]), 0
    for local in range(invocations):
        time = max(settled, group.met[9 * local + at])
        view.least, most = min(view.least, time), max(most, time)
    if view.least < most:
        view.times = Table.at(allocate(lane.worker, invocations * WORD))
        for local in range(invocations):
            view.times[local] = max(settled, group.met[9 * local + at])
    return view

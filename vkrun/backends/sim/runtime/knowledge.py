"""What an invocation knows to have happened before it, through releases and acquires.

Knowledge is a graph that only grows, so passing it on costs one pointer. It is searched only when two
accesses conflict and no barrier lies between them.
"""

from vkrun.backends.sim.jit.primitives import entry
from vkrun.backends.sim.jit.records import size_of
from vkrun.backends.sim.runtime.events import allocate
from vkrun.backends.sim.runtime.state import Lane, Node, View, Worker


@entry
def unite(worker: Worker, a: Node, b: Node) -> Node:
    if not a or a == b:
        return b
    if not b or (not a.sequence and (a.first == b or a.second == b)):
        return a
    if a.sequence and a.sequence == b.sequence:
        return a if a.position > b.position else b
    if not b.sequence and (b.first == a or b.second == a):
        return b
    union = Node.at(allocate(worker, size_of(Node)))
    union.first, union.second, union.position = a, b, max(a.position, b.position)
    return union


@entry
def knows(lane: Lane, space: int, invocation: int, time: int) -> bool:
    """Whether the access that another invocation made at that time happens before the lane's next."""
    return _precedes(lane, space, invocation, time, lane.known[space], lane.borrowed[space])


@entry
def sees(lane: Lane, space: int, invocation: int, time: int) -> bool:
    """Whether it happens before the lane last made the device's writes visible."""
    return _precedes(lane, space, invocation, time, lane.visible[space], Node.at(0))


@entry
def was_flushed(lane: Lane, space: int, invocation: int, time: int, must_see: bool, by_any: bool) -> bool:
    """Whether that write was made available by an operation that the lane knows of, or sees.

    That is the writer's own, or if the write has reached its workgroup, one `by_any` of that.
    """
    flush = lane.launch.flushes[invocation // lane.launch.stride * 3 + space]
    while flush:
        if (by_any or flush.invocation == invocation) and _covers(lane, flush, invocation, time):
            by, when = flush.invocation, flush.time
            if sees(lane, space, by, when) if must_see else knows(lane, space, by, when):
                return True
        flush = flush.sibling
    return False


@entry
def _precedes(lane: Lane, space: int, invocation: int, time: int, known: Node, borrowed: Node) -> bool:
    launch, worker = lane.launch, lane.worker
    if not known and not borrowed:
        return False
    if known and known.sequence and _covers(lane, known, invocation, time):
        return True
    worker.searches += 1
    oldest, release = 0, launch.releases[invocation // launch.stride * 3 + space]
    while release:
        if _covers(lane, release, invocation, time):
            oldest = release.position
            release.sequence.wanted, release.sequence.wanted_position = worker.searches, oldest
        release = release.sibling
    return oldest != 0 and (_reaches(worker, known, oldest) or _reaches(worker, borrowed, oldest))


def _covers(lane: Lane, release: Node, invocation: int, time: int) -> bool:
    launch, apart = lane.launch, release.invocation ^ invocation
    if apart >= launch.stride:
        return False
    local = invocation & launch.stride - 1
    return (
        (apart == 0 and time <= release.time)
        or (apart < launch.subgroup_size and time <= release.subgroup_time)
        or time <= _time_in(release.view, local)
        or time <= _time_in(release.relayed, local)
    )


def _time_in(view: View, local: int) -> int:
    if not view:
        return 0
    return view.times[local] if view.times else view.least


def _reaches(worker: Worker, node: Node, oldest: int) -> bool:
    """Whether a wanted release lies behind the node. The search is breadth first."""
    if not node or node.visit == worker.searches:
        return False
    node.visit, node.queued = worker.searches, Node.at(0)
    last = node
    while node:
        sequence = node.sequence
        if sequence and sequence.wanted == worker.searches and sequence.wanted_position <= node.position:
            return True
        for side in range(2):
            other = node.second if side else node.first
            if other and other.visit != worker.searches and other.position >= oldest:
                other.visit, other.queued = worker.searches, Node.at(0)
                last.queued, last = other, other
        node = node.queued
    return False

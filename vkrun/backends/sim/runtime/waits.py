"""Where an invocation gives way to the scheduler: at barriers, for its subgroup, and in loops."""

from vkrun.backends.sim.jit.primitives import entry, inline, rare, resume
from vkrun.backends.sim.runtime.events import note, stop
from vkrun.backends.sim.runtime.ordering import ACQUIRE, acquire, set_time
from vkrun.backends.sim.runtime.state import Kind, Lane, State, Status

MULTIPLIER = 6364136223846793005  # it mixes the bits of a number
_WORK_OF_AN_INVOCATION = 4
_USUAL_SUBGROUP = 32


def suspend(lane: Lane, state: int) -> None:
    lane.state = state
    resume(lane, lane.worker.stack)


@inline
def barrier(lane: Lane, site: int, key: int, order: int) -> None:
    group = lane.group
    lane.site, lane.key, lane.order = site, key, order
    group.waiting += 1
    suspend(lane, State.AT_BARRIER)
    set_time(lane, group.barrier_time + 1)
    if order & ACQUIRE and group.may_acquire:
        acquire(lane, order)


def gather(lane: Lane, site: int) -> bool:
    """Wait for the others of the subgroup that come here. True for the one that is to work for all."""
    lane.site = site
    suspend(lane, State.IN_SUBGROUP)
    leads, lane.subgroup.unled = lane.subgroup.unled != 0, False
    return leads


@entry
def converge(lane: Lane, site: int) -> None:
    """At the end of a loop's pass, so that no invocation runs ahead of its subgroup."""
    gather(lane, site)


@rare
def pause(lane: Lane, site: int, passes: int) -> None:
    """Now and then in a long loop."""
    worker = lane.worker
    worker.work, lane.counted = worker.work + passes - lane.counted, passes
    worker.paused_site, worker.paused_passes = site, passes
    worker.most_passes = max(worker.most_passes, passes)
    suspend(lane, State.READY)


@entry
def spin(lane: Lane, site: int, is_same: bool, state: int) -> None:
    """After each pass of a loop that may wait for others: whether all that decides its end is as before.

    Unless it is 0, `state` is a hash of all that. It shows a circle of several passes, by Brent's method.
    """
    worker = lane.worker
    if state and not is_same:
        state = (state * MULTIPLIER + lane.invocation) * MULTIPLIER + worker.changes
        if state == lane.checkpoint:
            lane.circling = worker.changes + 1
        lane.spins += 1
        if lane.spins & lane.spins - 1 == 0:
            lane.checkpoint = state
        is_same = lane.circling > worker.changes
    lane.idle = lane.idle + 1 if is_same and lane.changes == worker.changes else 0
    lane.changes, lane.loop_site = worker.changes, site
    if is_same:
        if lane.idle and not worker.waiter:
            worker.waiter = lane
        lane.is_blocked, lane.group.has_waited = True, True
        suspend(lane, State.READY)
        lane.is_blocked = False
    lane.polled = 0


@entry
def check_lockstep(lane: Lane, site: int) -> None:
    """Its atomic has changed a cell. A neighbour may be waiting for that, in a loop that it has left."""
    group, width = lane.group, min(lane.launch.subgroup_size, _USUAL_SUBGROUP)
    first = lane.local & -width
    for local in range(first, min(first + width, group.lane_count)):
        waiter = group.lanes[local]
        is_same_cell = waiter.polled == lane.polled and waiter.polled_word == lane.polled_word
        if waiter.is_blocked and is_same_cell and waiter.loop_site < site:
            event = note(waiter, Kind.LOCKSTEP, waiter.loop_site, 0)
            if event.count == 1:
                event.other = lane.invocation


@rare
def never_leave(lane: Lane, site: int) -> None:
    note(lane, Kind.STATED, site, 0)
    stop(lane, Status.ENDLESS)


@inline
def finish(lane: Lane, passes: int) -> None:
    worker = lane.worker
    worker.work += _WORK_OF_AN_INVOCATION + passes - lane.counted
    worker.most_passes = max(worker.most_passes, passes)

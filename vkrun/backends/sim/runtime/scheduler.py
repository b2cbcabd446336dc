"""Which invocation runs next. Each has its own stack, and runs until it must wait or gives way.

Sites are numbered in the order of the program. So of the invocations of a subgroup that wait for each other,
those at the lowest site go first, and invocations that have parted meet again after their branch.
"""

from vkrun.backends.sim.jit.primitives import call, entry, fetch_add, hot, resume, start
from vkrun.backends.sim.runtime.events import note, report_divergence
from vkrun.backends.sim.runtime.ordering import meet_workgroup, share_knowledge
from vkrun.backends.sim.runtime.state import Group, Kind, Lane, Reach, State, Status, Worker
from vkrun.backends.sim.runtime.waits import MULTIPLIER, suspend
from vkrun.backends.sim.runtime.workgroups import prepare_group, prepare_lane

FORWARDS, BACKWARDS = 0, 1  # the seeds of schedules. Any higher one shuffles.
_WORK_AT_ONCE = 1 << 15  # a worker takes workgroups for about so much
_PATIENCE = 256  # rounds in which all invocations only wait
_MOST_RESIDENTS = 16


@hot
def run(worker: Worker, work: int) -> None:
    """Go on for about so much work."""
    launch, limit = worker.launch, worker.work + work
    while worker.status == Status.RUNNING and worker.work < limit:
        if worker.residents < launch.residents:
            _admit(worker)
        if not worker.residents:
            worker.status = Status.FINISHED
        worker.active, worker.waiter = False, Lane.at(0)
        group, previous = worker.groups, Group.at(0)
        while group and worker.status == Status.RUNNING:
            following = group.next
            if launch.seed <= BACKWARDS or draw(group) & 1:
                _advance(worker, group)
            if group.live:
                previous = group
            else:
                _retire(worker, group, previous)
            group = following
        worker.idle_rounds = 0 if worker.active else worker.idle_rounds + (worker.waiter.address != 0)
        if worker.idle_rounds > _PATIENCE:
            _break_deadlock(worker)


@entry
def _admit(worker: Worker) -> bool:
    launch = worker.launch
    if worker.next == worker.end:
        count = max(_WORK_AT_ONCE * worker.finished // (worker.work + 1), 1)
        worker.next = min(fetch_add(launch.taken, 0, count), launch.count)
        worker.end = min(worker.next + count, launch.count)
        if worker.next == worker.end:
            return False
    group = prepare_group(worker, launch.order[worker.next] if launch.order else worker.next)
    group.next, worker.groups = worker.groups, group
    worker.next += 1
    worker.residents += 1
    return True


def _retire(worker: Worker, group: Group, previous: Group) -> None:
    if previous:
        previous.next = group.next
    else:
        worker.groups = group.next
    group.next, worker.spare = worker.spare, group
    worker.residents -= 1
    worker.finished += 1
    if group == worker.starved:
        _report_starvation(worker)


def _break_deadlock(worker: Worker) -> None:
    """All that have started wait. See if it helps to start another, which a device need not do."""
    waiter, worker.idle_rounds = worker.waiter, 0
    if not worker.starved:
        worker.starved, worker.starved_site = waiter.group, waiter.loop_site
        worker.starved_invocation = waiter.invocation
    if worker.finished + worker.residents == worker.launch.count:
        note(waiter, Kind.DEADLOCK, waiter.loop_site, 0)
        worker.status = Status.ENDLESS
    elif worker.residents == _MOST_RESIDENTS or not _admit(worker):
        _report_starvation(worker)
        worker.status = Status.ENDLESS


def _report_starvation(worker: Worker) -> None:
    event = note(worker.starved.lanes[0], Kind.STARVED, worker.starved_site, 0)
    if event.count == 1:
        event.invocation = worker.starved_invocation
    worker.starved = Group.at(0)


def _advance(worker: Worker, group: Group) -> None:
    """Give each lane that is ready a turn, and let those go on that have met."""
    launch = worker.launch
    size = launch.subgroup_size if launch.suspends else 1
    width = launch.stride if launch.suspends else 1
    shuffle = (draw(group) if launch.seed > BACKWARDS else -launch.seed) & width - 1
    for number in range(0, width, size):
        first = number ^ shuffle & -size
        meets = first < group.lane_count
        while meets:
            ready, waiting = 0, 0
            for offset in range(size):
                local = first + (offset ^ shuffle & size - 1)
                if local < group.lane_count:
                    lane = group.lanes[local]
                    if lane.state == State.READY:
                        _give_turn(worker, lane)
                        if worker.status != Status.RUNNING:
                            return
                    ready += lane.state == State.READY
                    waiting += lane.state == State.IN_SUBGROUP
            meets = waiting != 0 and not ready
            if meets:
                _gather(group, first)
    if group.waiting and group.waiting == group.live:
        _open_barrier(group)


def _give_turn(worker: Worker, lane: Lane) -> None:
    if lane.stack:
        resume(worker, lane.stack)
    else:
        start(worker, lane.stack_top, _live, lane)
    worker.work += 1
    worker.active |= not lane.idle or lane.changes != worker.changes


def _live(lane: Lane) -> None:
    """Where invocations never wait, one lane runs them all."""
    group, launch = lane.group, lane.launch
    while True:
        if launch.suspends:
            call(group.code, lane)
        else:
            for local in range(launch.invocations):
                prepare_lane(lane, local)
                call(group.code, lane)
        group.live -= 1
        suspend(lane, State.DONE)


def _gather(group: Group, first: int) -> None:
    subgroup, site = group.lanes[first].subgroup, 1 << 62
    for local in range(first, first + subgroup.size):
        if group.lanes[local].state == State.IN_SUBGROUP:
            site = min(site, group.lanes[local].site)
    subgroup.count, subgroup.unled = 0, True
    for local in range(first, first + subgroup.size):
        lane = group.lanes[local]
        if lane.state == State.IN_SUBGROUP and lane.site == site:
            lane.state, subgroup.members[subgroup.count] = State.READY, lane
            subgroup.count += 1
    if group.may_acquire:
        share_knowledge(subgroup.members, subgroup.count, Reach.SUBGROUP, 0)


def _open_barrier(group: Group) -> None:
    leader, absent, arrived = Lane.at(0), Lane.at(0), 0
    for local in range(group.lane_count):
        lane = group.lanes[local]
        if lane.state == State.AT_BARRIER and (not leader or lane.site < leader.site):
            leader = lane
    for local in range(group.lane_count):
        lane = group.lanes[local]
        if lane.state == State.AT_BARRIER and lane.site == leader.site and lane.key == leader.key:
            lane.state = State.READY
            arrived += 1
        elif not absent:
            absent = lane
    group.waiting -= arrived
    if absent:
        report_divergence(absent, leader.site, arrived, group.lane_count)
    meet_workgroup(group, leader)


def draw(group: Group) -> int:
    """A random number of 31 bits."""
    group.random = group.random * MULTIPLIER + 1442695040888963407
    return (group.random ^ group.random >> 29) * 0x2545F4914F6CDD1D >> 33 & 0x7FFFFFFF

"""Making a workgroup ready to run. Its records and its stacks serve one workgroup after another."""

from vkrun.backends.sim.jit.primitives import entry, fill
from vkrun.backends.sim.jit.records import WORD, Table, fields_of, size_of
from vkrun.backends.sim.runtime.events import allocate, claim
from vkrun.backends.sim.runtime.ordering import set_time
from vkrun.backends.sim.runtime.state import Group, Lane, Memory, Space, State, Subgroup, Use, Worker

_LANE_ORDERING_BYTES = size_of(Lane) - fields_of(Lane)["unacquired"].offset


def prepare_group(worker: Worker, number: int) -> Group:
    launch = worker.launch
    group = worker.spare if worker.spare else _new_group(worker)
    worker.spare = group.next
    group.first, group.random = number * launch.stride, launch.seed << 32 ^ number
    group.id[0], rest = number % launch.grid[0], number // launch.grid[0]
    group.id[1], group.id[2] = rest % launch.grid[1], rest // launch.grid[1]
    group.live, group.waiting, group.barrier_site, group.barrier_time = group.lane_count, 0, 0, 0
    group.has_waited = False
    fill(group.settled.address, 0, 3 * WORD)
    if launch.fences or launch.listens:
        fill(group.fenced.address, 0, 2 * 9 * WORD * launch.invocations)
        fill(group.views.address, 0, 9 * WORD)
        group.may_acquire, group.has_fenced, group.one_sided = False, False, 0
    for at in range(launch.shared_count):
        _clear(group.shared[at])
    if group.code != launch.code:
        group.code = launch.code
        _give_stacks(worker, group)
    for local in range(group.lane_count):
        prepare_lane(group.lanes[local], local)
    return group


def prepare_lane(lane: Lane, local: int) -> None:
    lane.state, lane.local, lane.invocation = State.READY, local, lane.group.first + local
    lane.idle, lane.clock, lane.counted, lane.spins = 0, 0, 0, 0
    lane.polled = 0
    set_time(lane, 1)
    if lane.launch.fences or lane.launch.listens:
        fill(lane.unacquired.address, 0, _LANE_ORDERING_BYTES)


@entry
def _new_group(worker: Worker) -> Group:
    launch = worker.launch
    group = Group.at(allocate(worker, size_of(Group)))
    group.lane_count = launch.invocations if launch.suspends else 1
    group.lanes = Table.at(allocate(worker, WORD * group.lane_count))
    group.fenced = Table.at(allocate(worker, 2 * 9 * WORD * launch.invocations))
    group.met = Table.at(group.fenced.address + 9 * WORD * launch.invocations)
    group.shared = Table.at(allocate(worker, WORD * launch.shared_count))
    for at in range(launch.shared_count):
        group.shared[at] = _new_shared(worker, launch.shared[at])
    subgroup = Subgroup.at(0)
    for local in range(group.lane_count):
        if local % launch.subgroup_size == 0:
            subgroup = Subgroup.at(allocate(worker, size_of(Subgroup)))
            subgroup.size = min(launch.subgroup_size, group.lane_count - local)
            subgroup.members = Table.at(allocate(worker, WORD * subgroup.size))
            subgroup.matrices = Table.at(allocate(worker, WORD * launch.matrix_words))
        lane = Lane.at(allocate(worker, size_of(Lane)))
        lane.worker, lane.launch, lane.group, lane.subgroup = worker, launch, group, subgroup
        group.lanes[local] = lane
    return group


@entry
def _give_stacks(worker: Worker, group: Group) -> None:
    size = worker.launch.stack_bytes
    stacks = claim(worker, size * group.lane_count)
    for local in range(group.lane_count):
        group.lanes[local].stack, group.lanes[local].stack_top = 0, stacks + (local + 1) * size & -16


def _new_shared(worker: Worker, pattern: Memory) -> Memory:
    memory, room = Memory.at(allocate(worker, size_of(Memory))), _room(pattern)
    memory.size, memory.number, memory.space, memory.zeroed = (
        pattern.size,
        pattern.number,
        Space.SHARED,
        pattern.zeroed,
    )
    memory.cell_shift, memory.uses, memory.cells = pattern.cell_shift, pattern.uses, room
    memory.simple = 0 if pattern.uses >> Use.ATOMIC_READ else pattern.size
    memory.simple_words = memory.simple if memory.cell_shift == 2 else 0
    memory.data, memory.unknown = allocate(worker, room), allocate(worker, room)
    memory.origins = Table.at(allocate(worker, 2 * room))
    for slot in range(8):
        if pattern.uses >> slot // 2 & 1 and slot != 2 * Use.WRITE + 1:
            memory.stamps[slot] = Table.at(allocate(worker, WORD * (room >> memory.cell_shift)))
    if worker.launch.listens and pattern.uses >> Use.ATOMIC_READ:
        memory.releases = Table.at(allocate(worker, 2 * room))
    return memory


@entry
def _clear(memory: Memory) -> None:
    room = _room(memory)
    fill(memory.data, 0, room)
    fill(memory.unknown, 0 if memory.zeroed else 255, room)
    if memory.poisoned:
        fill(memory.origins.address, 0, 2 * room)
    if memory.releases:
        fill(memory.releases.address, 0, 2 * room)
    for slot in range(8):
        if memory.stamps[slot]:
            fill(memory.stamps[slot].address, 0, WORD * (room >> memory.cell_shift))
    memory.settled, memory.poisoned = 1, False


def _room(memory: Memory) -> int:
    return memory.size + WORD - 1 & -WORD

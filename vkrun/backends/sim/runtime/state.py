"""The records of a running dispatch.

Invocations are numbered through the whole dispatch, with each workgroup padded to a power of two.
A *stamp* stands for an access: the invocation's time, its number, and in the lowest bits the access's site.
A value that could be anything on a device is *poison*, and its *origin* says why. That is the address of
an Event, or one of the odd numbers below.
"""

from __future__ import annotations

from enum import IntEnum
from typing import Annotated

from vkrun.backends.sim.jit.records import FIXED, Fixed, Record, Table

SITE_BITS = 16
SITE_MASK = (1 << SITE_BITS) - 1
ADDRESS_SHIFT = 44  # buffers lie so far apart that no 32-bit index leads from one to another
MOST_SCALARS = 16  # that one call reads or writes
MOST_DETAILS = 4
READER_BUCKETS = 1 << 16
PASSES_PER_PAUSE = 1 << 12

REPORTED = 1  # the origin of what comes of an error that has its finding already
UNSAMPLED = 3  # of what a workgroup outside the sample may have written
UNSET = -1  # of a variable that nothing has written. Reading it gives twice the site's key, plus one.


class Space(IntEnum):
    """What a memory barrier may order."""

    BUFFER = 0
    SHARED = 1
    IMAGE = 2


class Reach(IntEnum):
    SUBGROUP = 0
    WORKGROUP = 1
    DEVICE = 2


class Use(IntEnum):
    READ = 0
    WRITE = 1
    ATOMIC_READ = 2
    ATOMIC_WRITE = 3


class Trait(IntEnum):
    """The bits that describe a site's access, after its Use. Three numbers lie above them."""

    USE = 3
    COHERENT = 4  # the access itself is available or visible to the device
    NON_PRIVATE = 8  # a barrier or an atomic can make it so
    RESTRICT = 16
    ASKS = 32  # an atomic whose result is used
    # Of an atomic, or of a NON_PRIVATE access's own availability or visibility: 1 for a workgroup, 2 for a
    # subgroup, 3 for an invocation, and otherwise 0.
    SCOPE_SHIFT = 6
    VARIABLE_SHIFT = 9  # its id
    CALL_SHIFT = 41  # if the variable is a function's own and holds an address, the number of its call


class Kind(IntEnum):
    """Of an event."""

    STATED = 0  # an error that its site describes
    OUTSIDE = 1
    MISALIGNED = 2
    STRAY_READ = 3  # this and the next two are origins
    UNWRITTEN = 4
    UNDEFINED = 5
    POISON_USED = 6
    RACE = 7
    SAME_VALUE = 8
    INCOHERENT = 9
    NARROW_SCOPE = 10
    ALIASED = 11
    DIVERGED = 12
    DISAGREED = 13
    DEADLOCK = 14
    STARVED = 15
    UNAVAILABLE = 16
    INVISIBLE = 17
    LOCKSTEP = 18


class Status(IntEnum):
    """Of a worker."""

    RUNNING = 0
    FINISHED = 1
    SUSPECT = 2  # code that tracks no poison has met something to report
    BLINDED = 3  # the course of an invocation depends on what the sample left out
    FAULTED = 4  # an error leaves no way to go on
    ENDLESS = 5
    OUT_OF_ROOM = 6


class State(IntEnum):
    """Of a lane."""

    READY = 0
    IN_SUBGROUP = 1  # it waits for the others of its subgroup
    AT_BARRIER = 2
    DONE = 3


class Event(Record):
    """The first time that something happened at a site, with a count of all such times."""

    kind: int
    dispatch: int
    site: int
    key: int  # what else tells it from others: mostly a second site
    invocation: int
    other: int  # a second invocation, or an origin
    count: int
    memory: int  # its number
    offset: int
    details: Annotated[Table[int], MOST_DETAILS]  # the indices or the operands
    sibling: Event  # at the same site
    latest: Event  # the last origin that was made for it


class View(Record):
    """For each invocation of a workgroup, the time up to which its accesses are ordered."""

    least: int
    times: Table[int]  # none if all have the least


class Node(Record):
    """What an invocation knows to have happened before: a release, or the union of two other nodes."""

    first: Node  # of a release, the one before it on its cell
    second: Node  # of a release, what its invocation knew
    position: int  # in the order of all releases
    sequence: Node  # the first release of its release sequence; none for a union
    invocation: int
    time: int
    subgroup_time: int
    moment: int  # the time of its atomic
    span: int  # of its atomic's scope, in invocations, as far as a workgroup goes
    view: View  # of its workgroup, at its memory barrier
    relayed: View  # what the others of its workgroup had released themselves, before a control barrier
    sibling: Node  # the previous release of its workgroup
    visit: int  # these four serve a search
    queued: Node
    wanted: int
    wanted_position: int


class Reader(Record):
    """A read for which its cell's two stamps had no room."""

    cell: int  # the address of the cell's second stamp
    stamp: int
    next: Reader  # in its bucket


class Memory(Record):
    """A buffer, an image or a shared variable, with its shadows."""

    data: Fixed
    size: Fixed
    plain: Fixed  # a read of the bytes below this needs no check
    simple: Fixed  # an access to the bytes below this needs no checks but of races and poison
    simple_words: int  # as `simple`, if its cells are words and all have stamps; otherwise 0
    unknown: Fixed  # the poisoned bits of each byte
    origins: Table[int]  # for each 4 bytes; 0 if nothing has written them
    number: int
    space: int
    cell_shift: Fixed  # a cell is as wide as the narrowest access
    # The stamps of each cell: its last write, and for each other Use two invocations far apart.
    stamps: Annotated[Table[Table[int]], 8]
    uses: int  # a bit for each Use that has stamps
    first_cell: int  # of those that have stamps
    cells: int
    settled: int  # all stamps below this are ordered before whatever comes next
    releases: Table[Table[Node]]  # for each 4 bytes, the last releases of its atomics
    contended: int  # several threads reach it
    restricted: int  # a `restrict` variable shares it with another
    robust: int  # 2 if a read outside gives a known zero
    zeroed: int  # a shared variable that has an initializer
    poisoned: int  # some origin is set
    frozen: int  # its data is the caller's, so a write is dropped
    changed: int
    bytes_read: int  # a Footprint
    bytes_written: int
    bytes_not_atomic: int


class Texture(Record):
    """An image, a sampler, or both."""

    memory: Memory
    sizes: Annotated[Table[int], 3]  # the width first, and any layers after the others
    axes: int
    arrayed: int
    count: int  # the elements of a texel
    width: int  # of an element, in bytes
    channels: int
    starts: Annotated[Table[int], 4]  # the first bit of each channel
    bits: Annotated[Table[int], 4]
    numeric: int
    smaller: Table[Texture]  # the levels after the first
    smaller_count: int
    normalized: int  # its coordinates run from 0 to 1
    linear: int
    blends_levels: int
    addressing: int


class Launch(Record):
    """What the workers of one dispatch share."""

    code: int
    stack_bytes: int
    dispatch: Fixed
    descriptors: Annotated[Table[int], FIXED]
    slots: Annotated[Table[Memory], FIXED]  # by the high bits of an address; the first stands for none
    slot_count: Fixed
    no_texture: Texture
    shared: Table[Memory]  # patterns, which each workgroup copies
    shared_count: int
    traits: Table[int]  # by site
    grid: Annotated[Table[int], 3]
    invocations: int  # of a workgroup
    stride: Fixed
    subgroup_size: int
    matrix_words: int
    time_shift: int
    invocation_bits: Fixed  # where a stamp has them
    tracks: int  # the code follows poison, and passes on the details of each access
    suspends: int  # invocations may have to wait, so each needs its own stack
    fences: int  # there are memory barriers
    strict: int  # the module has chosen Vulkan's memory model, and is held to more of its letter
    orders: int  # the union of the semantics of all its barriers and atomics
    near_orders: int  # and of those that a workgroup may use among its own invocations
    least_reach: int  # for which releases are kept
    listens: int  # the result of some atomic is used
    seed: int
    residents: int  # the workgroups that a worker runs at once
    order: Table[int]  # of the workgroups; none if it is their own
    count: int
    taken: Annotated[Table[int], 1]
    halted: int  # a worker has stopped, perhaps with a cell locked
    releases: Table[Node]  # for each workgroup and Space, the last
    readers: Table[Reader]  # a hash table; none unless releases can order some readers and not others
    reader_count: int
    flushes: Table[Node]  # likewise, of the operations that make writes available to the device


class Worker(Record):
    """A thread."""

    stack: int
    launch: Launch
    status: int
    events: Table[Event]  # by site
    runs: Table[int]  # by block, for coverage
    work: int  # in passes of a loop
    finished: int  # workgroups
    most_passes: int
    paused_site: int
    paused_passes: int
    next: int  # the workgroups that it has taken
    end: int
    groups: Group
    spare: Group
    residents: int
    changes: int  # to memory
    active: int  # in this round, some invocation did more than wait
    waiter: Lane
    idle_rounds: int
    starved: Group  # it waited when all that had started were waiting
    starved_site: int
    starved_invocation: int
    releases: int
    searches: int
    chunks: int  # all that it has allocated, as a list
    allocated: int
    unused: int  # the rest of the last chunk
    unused_end: int


class Subgroup(Record):
    members: Table[Lane]  # those that run an instruction together
    count: int
    size: int  # the invocations that it has
    unled: int  # none of the members has gone on yet
    matrices: Table[int]


class Group(Record):
    """A workgroup that has started."""

    next: Group
    lanes: Table[Lane]
    lane_count: int
    code: int
    first: int  # the number of its first invocation
    id: Annotated[Table[int], 3]
    shared: Annotated[Table[Memory], FIXED]
    live: int
    waiting: int  # at a barrier
    random: int
    barrier_site: int  # the last one
    barrier_time: int
    settled: Annotated[Table[int], 3]  # by Space: all accesses up to this time come before all later ones
    # For each invocation, Space and Reach: the time of its last release, and of the last before a barrier.
    fenced: Table[int]
    met: Table[int]
    may_acquire: int  # a lane has seen a release, or has released with no acquire
    has_waited: int  # some lane has been blocked
    has_fenced: int  # since the last barrier
    one_sided: int  # a bit for each Space that was released with no acquire, since the last barrier
    views: Annotated[Table[View], 9]


class Lane(Record):
    """An invocation."""

    stack: int
    state: int
    worker: Worker
    launch: Annotated[Launch, FIXED]
    group: Annotated[Group, FIXED]
    subgroup: Annotated[Subgroup, FIXED]
    local: int
    invocation: int
    time: int
    stamp: int  # without a site
    site: int  # where it waits
    key: int  # at a barrier, the passes of the loops around it
    order: int  # and the barrier's semantics
    idle: int  # the passes in a row that changed nothing
    changes: int  # the worker's, at the last of those
    loop_site: int
    is_blocked: int  # it has given way in a loop that waits
    polled: int  # the address of the word that its last atomic was on
    polled_word: int  # what that found there
    spins: int  # these three find a wait that goes round in a circle
    checkpoint: int
    circling: int  # one more than the worker's changes when it found that
    operand: int  # of an instruction of its subgroup
    clock: int
    counted: int  # its passes that are part of the worker's work already
    inside: int  # its atomic lies inside its memory
    details: Annotated[Table[int], MOST_DETAILS]
    data: Annotated[Table[int], MOST_SCALARS]  # the scalars of an access, packed
    masks: Annotated[Table[int], MOST_SCALARS]  # the poisoned bits of each
    origins: Annotated[Table[int], MOST_SCALARS]
    results: Annotated[Table[int], 8]
    stack_top: int
    # The rest is cleared for each invocation, if there are memory barriers. Rows of 9 are by Space and Reach.
    unacquired: Annotated[Table[int], 3]  # by Space: barriers have ordered nothing from this time on
    lending: int  # a bit for each Space and Reach whose memory barrier no atomic has followed yet
    borrowed: Annotated[Table[Node], 3]  # what it knows, but cannot pass on
    seen: Annotated[Table[Node], 9]  # by atomics, and not acquired yet
    # What it knew when it last made the device's writes visible. This row must follow `seen`.
    visible: Annotated[Table[Node], 3]
    known: Annotated[Table[Node], 3]
    fence_known: Annotated[Table[Node], 9]  # at its last release
    fence_views: Annotated[Table[View], 9]
    fence_subgroup_times: Annotated[Table[int], 9]
    subgroup_times: Annotated[Table[int], 3]  # of the last barrier of its subgroup

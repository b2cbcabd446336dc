"""An atomic, in two halves. Between them the generated code computes the new value, and nothing else runs."""

from vkrun.backends.sim.jit.primitives import entry, load
from vkrun.backends.sim.runtime.access import USE_SHIFT, confine_write, fetch, put, record
from vkrun.backends.sim.runtime.ordering import announce, make_visible, observe
from vkrun.backends.sim.runtime.scheduler import BACKWARDS, draw
from vkrun.backends.sim.runtime.state import SITE_MASK, Lane, Memory, State, Use
from vkrun.backends.sim.runtime.waits import check_lockstep, suspend

# What an atomic does. One whose result is dropped has learnt nothing.
READS, WRITES, ASKS, COUNTS = 1, 2, 4, 8


@entry
def begin_atomic(lane: Lane, memory: Memory, offset: int, access: int, faults: int, reads: bool) -> None:
    """As a read into the lane. A shuffled schedule may let others go first."""
    if lane.launch.seed > BACKWARDS and draw(lane.group) & 1:
        suspend(lane, State.READY)
    if reads:
        lane.inside = not fetch(lane, memory, offset, access, faults)
    else:
        lane.inside = not confine_write(lane, memory, offset, access, faults)


@entry
def end_atomic(lane: Lane, memory: Memory, offset: int, access: int, order: int, deeds: int) -> None:
    if not lane.inside:
        return
    if memory.releases and deeds & ASKS:
        observe(lane, memory, offset, order, deeds & COUNTS != 0)
    make_visible(lane, order)
    lane.polled = memory.data + (offset & -4)  # a whole word, also for 16 bits at the end of a buffer
    lane.polled_word = load(lane.polled, 4)
    if not deeds & WRITES:
        record(lane, memory, offset, access & ~(Use.WRITE << USE_SHIFT), False)
        return
    put(lane, memory, offset, access, 0)
    record(lane, memory, offset, access, False)
    if lane.group.has_waited and load(lane.polled, 4) != lane.polled_word:
        check_lockstep(lane, access & SITE_MASK)
    if memory.releases:
        announce(lane, memory, offset, order, deeds & READS != 0)

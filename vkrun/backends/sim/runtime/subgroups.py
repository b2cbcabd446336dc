"""What the invocations of a subgroup do together.

Each lane brings a value in its first data, mask and origin, and finds the answer in its results: the bits,
the origin and the mask. A float travels as the bits of a double.
"""

from enum import IntEnum

from vkrun.backends.sim.jit.primitives import bits_of, entry, real_of
from vkrun.backends.sim.runtime.events import make_origin, note, report_divergence
from vkrun.backends.sim.runtime.floats import decode, encode
from vkrun.backends.sim.runtime.ordering import meet_subgroup
from vkrun.backends.sim.runtime.state import Kind, Lane, State
from vkrun.backends.sim.runtime.waits import gather

FIRST_ACTIVE = 1 << 62  # in the place of a lane's number
REDUCE, INCLUSIVE_SCAN, EXCLUSIVE_SCAN = range(3)


class Fold(IntEnum):
    ADD = 0
    MULTIPLY = 1
    MIN = 2
    MAX = 3
    AND = 4
    OR = 5
    XOR = 6
    REAL = 8  # added to one of the first four


@entry
def subgroup_barrier(lane: Lane, site: int) -> None:
    if gather(lane, site):
        meet_subgroup(lane.subgroup.members, lane.subgroup.count)


@entry
def shuffle(lane: Lane, site: int, source: int) -> None:
    """Take the value of the lane with that number in the subgroup."""
    lane.operand = source
    subgroup = lane.subgroup
    if gather(lane, site):
        first = lane.local & -lane.launch.subgroup_size
        for number in range(subgroup.count):
            taker, giver = subgroup.members[number], subgroup.members[0]
            if taker.operand != FIRST_ACTIVE:
                exists = taker.operand >= 0 and taker.operand < subgroup.size
                giver = lane.group.lanes[first + taker.operand] if exists else taker
                taker.inside = exists and giver.state == State.READY
            taker.results[0], taker.results[1], taker.results[2] = (
                giver.data[0],
                giver.origins[0],
                giver.masks[0],
            )
    if source != FIRST_ACTIVE and not lane.inside:
        lane.details[0] = source
        lane.results[1], lane.results[2] = make_origin(lane, Kind.UNDEFINED, site).address, -1


@entry
def ballot(lane: Lane, site: int) -> None:
    """The second half of the bits, and its mask, follow the usual results."""
    if gather(lane, site):
        subgroup, low, high, origin, low_mask, high_mask = lane.subgroup, 0, 0, 0, 0, 0
        for number in range(subgroup.count):
            voter = subgroup.members[number]
            place = voter.local & lane.launch.subgroup_size - 1
            vote, poison = voter.data[0] << (place & 63), 1 << (place & 63) if voter.origins[0] else 0
            if place < 64:
                low, low_mask = low | vote, low_mask | poison
            else:
                high, high_mask = high | vote, high_mask | poison
            origin = origin if origin else voter.origins[0]
        for number in range(subgroup.count):
            voter = subgroup.members[number]
            voter.results[0], voter.results[1], voter.results[2] = low, origin, low_mask
            voter.results[3], voter.results[4] = high, high_mask


@entry
def fold(lane: Lane, site: int, operation: int, identity: int, kind: int, cluster: int, form: int) -> None:
    """A reduction or a scan, within each cluster of so many lanes. `form` is that of a narrow float."""
    if not gather(lane, site):
        return
    members, first = lane.subgroup.members, 0
    while first < lane.subgroup.count:
        total, origin, end = identity, 0, first
        while end < lane.subgroup.count and members[end].local ^ members[first].local < cluster:
            member = members[end]
            member.results[0], member.results[1] = total, origin
            total = member.data[0] if end == first else _combine(operation, total, member.data[0], form)
            origin = origin if origin else member.origins[0]
            if kind == INCLUSIVE_SCAN:
                member.results[0], member.results[1] = total, origin
            end += 1
        for number in range(first, end if kind == REDUCE else first):
            members[number].results[0], members[number].results[1] = total, origin
        first = end


def _combine(operation: int, a: int, b: int, form: int) -> int:
    if operation & Fold.REAL:
        real = _combine_reals(operation - Fold.REAL, real_of(a), real_of(b))
        return bits_of(decode(encode(real, form), form) if form else real)
    if operation <= Fold.MULTIPLY:
        return a + b if operation == Fold.ADD else a * b
    if operation <= Fold.MAX:
        return min(a, b) if operation == Fold.MIN else max(a, b)
    return a & b if operation == Fold.AND else a | b if operation == Fold.OR else a ^ b


def _combine_reals(operation: int, a: float, b: float) -> float:
    if operation <= Fold.MULTIPLY:
        return a + b if operation == Fold.ADD else a * b
    if b != b:
        return a
    return min(a, b) if operation == Fold.MIN else max(a, b)


@entry
def agree(lane: Lane, site: int, operand: int, cluster: int) -> None:
    """An operand must be the same within each cluster of so many lanes."""
    lane.operand = operand
    if gather(lane, site):
        members, first = lane.subgroup.members, 0
        for number in range(lane.subgroup.count):
            if members[number].local ^ members[first].local >= cluster:
                first = number
            if members[number].operand != members[first].operand:
                event = note(members[number], Kind.DISAGREED, site, 0)
                if event.count == 1:
                    event.other = members[first].invocation


def gather_all(lane: Lane, site: int) -> bool:
    """As `gather`, where the whole subgroup must come."""
    leads, subgroup = gather(lane, site), lane.subgroup
    if leads and subgroup.count < subgroup.size:
        first, absent = lane.local & -lane.launch.subgroup_size, 0
        while absent < subgroup.count and subgroup.members[absent].local == first + absent:
            absent += 1
        report_divergence(lane.group.lanes[first + absent], site, subgroup.count, subgroup.size)
    return leads


@entry
def assemble(lane: Lane, site: int) -> None:
    gather_all(lane, site)


@entry
def multiply_matrices(lane: Lane, site: int, rows: int, columns: int, depth: int, tracks: bool) -> None:
    """For each position the scratch has both factors, the addend and the result, then their origins."""
    if not gather_all(lane, site):
        return
    words = lane.subgroup.matrices
    for row in range(rows):
        for column in range(columns):
            at, left, right = 8 * (row * columns + column), 8 * row * depth, 8 * column + 1
            total = real_of(words[at + 2])
            for k in range(depth):
                total += real_of(words[left + 8 * k]) * real_of(words[right + 8 * k * columns])
            words[at + 3], origin = bits_of(total), words[at + 6]
            for k in range(depth if tracks else 0):
                origin = max(origin, max(words[left + 8 * k + 4], words[right + 8 * k * columns + 4]))
            words[at + 7] = origin

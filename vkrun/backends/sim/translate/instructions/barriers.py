"""Control and memory barriers, and the clock."""

from vkrun.backends.sim.jit.builder import INT, Operand
from vkrun.backends.sim.jit.primitives import Function
from vkrun.backends.sim.runtime import ordering, subgroups, waits
from vkrun.backends.sim.runtime.ordering import (
    ACQUIRE,
    AVAILABLE,
    REACH_SHIFT,
    RELEASE,
    SPACES,
    TWO_SIDED,
    VISIBLE,
)
from vkrun.backends.sim.runtime.state import Reach, Space
from vkrun.backends.sim.translate.context import Context, Handler
from vkrun.backends.sim.translate.types import integer, scalar
from vkrun.backends.sim.translate.values import Result, Scalar, Variable
from vkrun.spirv.code import SUBGROUP_SCOPE, Instruction

LOOP_KEY = Variable(0, scalar(integer(64)))  # a hash of the pass that each loop around the code is in
_SEMANTICS = {
    **{0x2: ACQUIRE, 0x4: RELEASE, 0x8: TWO_SIDED, 0x10: TWO_SIDED, 0x2000: AVAILABLE, 0x4000: VISIBLE},
    **{0x40: 1 << Space.BUFFER, 0x100: 1 << Space.SHARED, 0x800: 1 << Space.IMAGE},
}
_ORDERS_SHARED = TWO_SIDED | 1 << Space.SHARED
_WORKGROUP_SCOPE, _INVOCATION_SCOPE = 2, 4
_REACHES = {
    _WORKGROUP_SCOPE: Reach.WORKGROUP,
    SUBGROUP_SCOPE: Reach.SUBGROUP,
    _INVOCATION_SCOPE: Reach.SUBGROUP,
}


def order_of(t: Context, scope: int, semantics: int) -> int:
    """As runtime/ordering.py has it. Semantics that lack a storage class or an ordering order nothing."""
    order = 0
    for bit, meaning in _SEMANTICS.items():
        order |= meaning if t.integer(semantics) & bit else 0
    if not (order & SPACES and order & TWO_SIDED) or t.integer(scope) == _INVOCATION_SCOPE:
        order = 0
    reach = _REACHES.get(t.integer(scope), Reach.DEVICE)
    t.interface.orders |= order
    if reach is not Reach.DEVICE:  # it leaves the caches that workgroups do not share as they are
        t.interface.near_orders |= order
        order &= ~(AVAILABLE | VISIBLE)
    return order | reach << REACH_SHIFT


def gather(t: Context, function: Function, site: int, *arguments: Operand) -> None:
    """Call a function of the library in which the invocations of a subgroup meet."""
    t.tally.update(("effects", "gathers"))
    t.interface.suspends = True
    t.call(function, t.lane, site, *arguments)


def _fence(t: Context, order: int) -> None:
    t.tally["effects"] += 1
    if order & SPACES:
        t.interface.fences = True
        t.call(ordering.fence, t.lane, order)


def _memory_barrier(t: Context, instruction: Instruction) -> None:
    order = order_of(t, *instruction.operands)
    t.interface.fences_subgroups |= order >> REACH_SHIFT == Reach.SUBGROUP
    _fence(t, order)


def _control_barrier(t: Context, instruction: Instruction) -> None:
    execution, scope, semantics = instruction.operands
    order, is_narrow = order_of(t, scope, semantics), t.integer(execution) == SUBGROUP_SCOPE
    t.interface.near_orders |= order  # since every invocation runs it
    is_usual = order & TWO_SIDED == TWO_SIDED and order >> REACH_SHIFT == Reach.WORKGROUP
    if order & RELEASE and (is_narrow or not is_usual):
        _fence(t, order)
    if is_narrow:
        gather(t, subgroups.subgroup_barrier, t.site())
        _fence(t, order & ~RELEASE if order & ACQUIRE and t.code.asking_atomics else 0)
    else:
        t.tally.update(("effects", "listens"))
        t.interface.suspends = True
        t.interface.fences |= bool(order & SPACES & ~(1 << Space.SHARED))
        t.call(waits.barrier, t.lane, t.site("workgroup"), t.variables[LOOP_KEY][0].data, order)
        if order & _ORDERS_SHARED == _ORDERS_SHARED and order >> REACH_SHIFT >= Reach.WORKGROUP:
            following = t.builder.new_block()
            t.builder.jump(following)
            t.builder.block = following
            t.phases.begin(following)


def _clock(t: Context, instruction: Instruction) -> Result:
    """It counts its own readings, so that a run can be repeated."""
    t.tally.update(("effects", "hidden changes"))
    ticks = t.get("clock") + 1000
    t.put("clock", 0, ticks)
    halves = tuple(Scalar((ticks >> shift).resize(INT)) for shift in (0, 32))
    return halves if t.types[instruction.type_id].is_composite else Scalar(ticks)


TABLE: dict[str, Handler] = {
    "OpControlBarrier": _control_barrier,
    "OpMemoryBarrier": _memory_barrier,
    "OpReadClockKHR": _clock,
}

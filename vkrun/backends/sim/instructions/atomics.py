"""Atomics. Lanes that meet at one cell take their turns, in the machine's order."""

import operator
from collections.abc import Callable
from functools import partial

import numpy as np

from vkrun.backends.sim.access import Port
from vkrun.backends.sim.checks.event import Access, Use
from vkrun.backends.sim.code import Instruction
from vkrun.backends.sim.instructions.barriers import fence
from vkrun.backends.sim.instructions.elementwise import Function
from vkrun.backends.sim.machine import Handler, Machine, Step
from vkrun.backends.sim.values import Pointer, Scalar, Suspect, all_bits, as_suspect, bits_type, move_bits
from vkrun.ir.plan import Array

_HERE = np.zeros((1, 1), np.int64)
_TURN_CELLS = 60  # one lane's turn costs as much as so many cells of an access
# The doubt that stays in a cell, from its doubt before, the operand's bits and the operand's doubt.
Lingering = Callable[[Array, Array, Array], Array]


def _spoils(held: Array, bits: Array, doubt: Array) -> Array:
    return np.asarray(((held | doubt) != 0) * all_bits(held.dtype))


def _in_turn(function: Function, cells: Array, held: Array, operands: list[Array]) -> tuple[Array, Array]:
    """What each lane finds, and what it leaves."""
    if len(np.unique(cells)) == len(cells):
        return held, np.asarray(function(held, *operands), held.dtype)
    found, left, current = held.copy(), held.copy(), dict[int, Scalar]()
    for lane, (cell, first, *own) in enumerate(zip(cells.tolist(), held, *operands, strict=True)):
        found[lane] = before = current.get(cell, first)
        left[lane] = current[cell] = function(before, *own)
    return found, left


def _handover(machine: Machine, instruction: Instruction) -> Step:
    """Tells the race check what an atomic orders. That is nothing unless some atomic's result is used."""
    asking = machine.code.asking_atomics

    def step() -> None:
        ordering = machine.checks.races.ordering
        if instruction in asking:
            ordering.acquire(machine.active)
        if instruction.name != "OpAtomicLoad":
            ordering.release(machine.active)
        machine.budget.charge_access(2 * machine.batch.width)

    return step if asking else lambda: None


def _changing(function: Function, sign: str = "", lingering: Lingering = _spoils) -> Handler:
    def handler(machine: Machine, instruction: Instruction) -> Step:
        pointer, scope, semantics, *operands = instruction.operands
        operands = operands[-2:]  # a compare-and-swap has second semantics first
        port = Port.through(machine, instruction, pointer, Use.ATOMIC_WRITE)
        order_memory, hand_over = fence(machine, scope, semantics), _handover(machine, instruction)
        declared = machine.pointee(pointer).dtype
        dtype = np.dtype(f"{sign}{8 * declared.itemsize}") if sign else declared

        def change(given: list[Suspect], target: Pointer) -> Scalar:
            if target.memory is None:
                return machine.for_each(port.resolve(target), partial(change, given))
            access = port.locate(target, dtype, _HERE)
            found = _apply(port, access, function, lingering, given)
            machine.checks.races.observe(access)
            return move_bits(lambda value: value.view(declared), found)

        def apply(target: Pointer, *given: Scalar) -> Scalar:
            order_memory()
            found = machine.for_each(target, partial(change, [as_suspect(each) for each in given]))
            hand_over()
            return found

        return machine.assign(instruction, apply, [pointer, *operands])

    return handler


def _apply(
    port: Port, access: Access, function: Function, lingering: Lingering, given: list[Suspect]
) -> Scalar:
    order = port.machine.turn_order

    def row(scalar: Scalar) -> Array:
        return access.kept(port.collect([scalar])).ravel()[order]

    memory, dtype, unsigned = access.memory, access.dtype, bits_type(access.dtype)
    data, doubts = memory.bytes.view(dtype)[access.cells], port.machine.checks.doubts_on_reading(access)
    cells = access.kept(access.cells).ravel()[order]
    inside = order if access.inside is None else np.flatnonzero(access.inside[0])[order]
    port.machine.budget.charge_access(_TURN_CELLS * cells.size)
    operands = [row(each.data).view(dtype) for each in given]
    data[0, inside], left = _in_turn(function, cells, data[0, inside], operands)
    memory.write(cells, left)
    if doubts is None and not any(row(each.doubt).any() for each in given):
        return port.deliver(access, data, None)[0]

    doubt, origin = doubts or (np.zeros(data.shape, unsigned), np.zeros(data.shape, np.int64))
    own = given[0] if given else as_suspect(dtype.type(0))
    own_doubt = row(own.doubt)
    doubt[0, inside], stays = _in_turn(
        lingering, cells, doubt[0, inside], [row(own.data).view(unsigned), own_doubt]
    )
    latest = _in_turn(np.maximum, cells, origin[0, inside], [row(own.origin) * (own_doubt != 0)])
    origin[0, inside] = latest[0]
    memory.cast_doubt(dtype, cells, stays, latest[1])
    return port.deliver(access, data, (doubt, origin))[0]


def _load(machine: Machine, instruction: Instruction) -> Step:
    pointer = instruction.operands[0]
    port, dtype = Port.through(machine, instruction, pointer, Use.ATOMIC_READ), machine.pointee(pointer).dtype
    hand_over = _handover(machine, instruction)

    def load(source: Pointer) -> Scalar:
        found = machine.for_each(source, lambda each: port.read(each, dtype, _HERE)[0])
        hand_over()
        return found

    return machine.assign(instruction, load, [pointer])


_EXCHANGE = _changing(lambda held, new: new, lingering=lambda held, bits, doubt: doubt)

TABLE: dict[str, Handler] = {
    "OpAtomicLoad": _load,
    **dict.fromkeys(("OpAtomicStore", "OpAtomicExchange"), _EXCHANGE),
    "OpAtomicCompareExchange": _changing(lambda held, new, wanted: held ^ (held ^ new) * (held == wanted)),
    "OpAtomicIIncrement": _changing(lambda held: held + 1),
    "OpAtomicIDecrement": _changing(lambda held: held - 1),
    **dict.fromkeys(("OpAtomicIAdd", "OpAtomicFAddEXT"), _changing(operator.add)),
    "OpAtomicISub": _changing(operator.sub),
    "OpAtomicSMin": _changing(np.minimum, "int"),
    "OpAtomicUMin": _changing(np.minimum, "uint"),
    "OpAtomicSMax": _changing(np.maximum, "int"),
    "OpAtomicUMax": _changing(np.maximum, "uint"),
    "OpAtomicFMinEXT": _changing(np.fmin),
    "OpAtomicFMaxEXT": _changing(np.fmax),
    "OpAtomicAnd": _changing(operator.and_, lingering=lambda held, bits, doubt: held & bits | doubt),
    "OpAtomicOr": _changing(operator.or_, lingering=lambda held, bits, doubt: held & ~bits | doubt),
    "OpAtomicXor": _changing(operator.xor, lingering=lambda held, bits, doubt: held | doubt),
}

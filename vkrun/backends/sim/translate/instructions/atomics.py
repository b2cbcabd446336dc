"""Atomics."""

import operator
from functools import partial

from vkrun.backends.sim.runtime import atomics
from vkrun.backends.sim.runtime.atomics import ASKS, COUNTS, READS, WRITES
from vkrun.backends.sim.runtime.ordering import SPACES
from vkrun.backends.sim.runtime.state import Trait, Use
from vkrun.backends.sim.translate.context import Context, Handler
from vkrun.backends.sim.translate.instructions.arithmetic import ADD, SUBTRACT
from vkrun.backends.sim.translate.instructions.barriers import order_of
from vkrun.backends.sim.translate.instructions.bits import AND, OR, XOR
from vkrun.backends.sim.translate.instructions.elementwise import Operation
from vkrun.backends.sim.translate.instructions.functions import extreme
from vkrun.backends.sim.translate.instructions.ports import Port, narrowness
from vkrun.backends.sim.translate.values import Result, Scalar, inherit
from vkrun.spirv.binary import Storage
from vkrun.spirv.code import Instruction


def _atomic(operation: Operation | None, t: Context, instruction: Instruction) -> Result:
    """Without an operation, it writes its operand if it has one."""
    name, (pointer, scope, semantics, *rest) = instruction.name, instruction.operands
    number = t.type_of(instruction.result or rest[0]).number
    traits = Trait.COHERENT | narrowness(t, scope)
    traits |= Trait.ASKS * (instruction in t.code.asking_atomics)
    port = Port(t, pointer, Use.ATOMIC_READ if name == "OpAtomicLoad" else Use.ATOMIC_WRITE, traits=traits)
    order, deeds = t.long(order_of(t, scope, semantics)), t.long(READS | WRITES)
    t.interface.suspends |= t.code.order_location is not None
    t.interface.fences |= bool((order.constant or 0) & SPACES)
    t.interface.communicates |= t.code.storage(pointer) != Storage.WORKGROUP
    operands = [t.value(each) for each in rest[-2:]]
    arguments = port.arguments(0, [number])
    t.call(atomics.begin_atomic, *arguments, port.pointer.faults, name != "OpAtomicStore")
    (found,) = port.unpack(t.fixed("data"), [number])
    if name == "OpAtomicLoad":
        deeds = t.long(READS)
    elif name == "OpAtomicCompareExchange":
        port.note(Use.ATOMIC_READ, number.size)
        port.pack([number], [inherit(operands[0], [found, operands[1]])])
        matches = found.data.equals(operands[1].data)
        order, deeds = matches.choose(order, order_of(t, scope, rest[0])), matches.choose(deeds, READS)
    elif operation:
        operands = operands or [Scalar(found.data.like(1))]
        port.pack([number], [operation.apply(t, [number, number], number, found, operands[0])])
    else:
        port.pack([number], operands)
        deeds = t.long(WRITES) if name == "OpAtomicStore" else deeds
    deeds |= ASKS * bool(traits & Trait.ASKS) | COUNTS * (operation in (ADD, SUBTRACT))
    t.call(atomics.end_atomic, *arguments, order, deeds)
    return found


_OPERATIONS = {
    **dict.fromkeys(("Load", "Store", "Exchange", "CompareExchange")),
    **{
        "IAdd": ADD,
        "IIncrement": ADD,
        "ISub": SUBTRACT,
        "IDecrement": SUBTRACT,
        "And": AND,
        "Or": OR,
        "Xor": XOR,
    },
    **{
        "SMin": Operation(extreme("slt")),
        "UMin": Operation(extreme("ult")),
        "FMinEXT": Operation(extreme("olt")),
    },
    **{
        "SMax": Operation(extreme("sgt")),
        "UMax": Operation(extreme("ugt")),
        "FMaxEXT": Operation(extreme("ogt")),
    },
    "FAddEXT": Operation(operator.add),
}
TABLE: dict[str, Handler] = {f"OpAtomic{name}": partial(_atomic, each) for name, each in _OPERATIONS.items()}

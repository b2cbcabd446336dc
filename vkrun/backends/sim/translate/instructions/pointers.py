"""Access chains, loads and stores."""

import itertools
from dataclasses import replace

from vkrun.backends.sim.jit.builder import LONG, Value
from vkrun.backends.sim.jit.records import fields_of
from vkrun.backends.sim.runtime.access import STRAY, VOID
from vkrun.backends.sim.runtime.state import Memory, Trait, Use
from vkrun.backends.sim.sites import Unmodelled
from vkrun.backends.sim.translate.context import Context, Handler
from vkrun.backends.sim.translate.instructions.constants import check_size
from vkrun.backends.sim.translate.instructions.descriptors import choose_descriptor
from vkrun.backends.sim.translate.instructions.naming import chain_of
from vkrun.backends.sim.translate.instructions.ports import Port, pointer_at
from vkrun.backends.sim.translate.instructions.variables import load_variable, store_variable
from vkrun.backends.sim.translate.types import Form, Type, integer, scalar, sequence
from vkrun.backends.sim.translate.values import Descriptors, Place, Pointer, Result, Scalar, scalars_in
from vkrun.spirv.binary import Storage, Words
from vkrun.spirv.code import Instruction

_NO_END = 1 << 62


def _access_chain(t: Context, instruction: Instruction) -> Result:
    held, base_id, indices = chain_of(t, instruction)
    base = t.raw(base_id)
    if isinstance(base, Descriptors) and indices:
        base, held = choose_descriptor(t, instruction, base, indices.pop(0)), held.element
    elif isinstance(base, Scalar):
        base = pointer_at(t, base_id)
    if isinstance(base, Place):
        return _into_variable(t, base, indices)
    if not isinstance(base, Pointer):
        return base
    pointer, follows_members = replace(base, held=held if "Untyped" in instruction.name else base.held), False
    if "Ptr" in instruction.name:
        number, pointer.faults = _index(t, indices.pop(0), None, pointer.faults)
        pointer.offset += number * (t.type_of(base_id).stride or held.size)
    for index in indices:
        held = pointer.held
        if held.form is Form.STRUCT:
            member = t.integer(index)
            pointer.offset, pointer.held = pointer.offset + held.offsets[member], held.members[member]
            pointer.coherent, follows_members = pointer.coherent or held.coherent[member], member > 0
        else:
            # Before a buffer's last array lie its other members, which the buffer's bounds do not guard.
            length = held.count or (_NO_END if follows_members else None)
            number, pointer.faults = _index(t, index, length, pointer.faults)
            pointer.offset, pointer.held, follows_members = (
                pointer.offset + number * held.stride,
                held.element,
                False,
            )
    return pointer


def _into_variable(t: Context, place: Place, indices: list[int]) -> Place:
    first, faults, held = place.first, place.faults, place.held
    for index in indices:
        if held.form is Form.STRUCT:
            member = t.integer(index)
            first, held = first + sum(each.leaf_count for each in held.members[:member]), held.members[member]
        else:
            number, faults = _index(t, index, held.count or 0, faults)
            first, held = first + number * held.element.leaf_count, held.element
    return Place(place.variable, first, faults, held)


def _index(t: Context, index_id: int, length: int | None, faults: Value) -> tuple[Value, Value]:
    """SPIR-V reads an index as signed."""
    index = t.value(index_id)
    number = index.data.resize(LONG, signed=True)
    if length is not None:
        faults |= number.compare("uge", length).resize(LONG) * STRAY
    return number, faults | t.use(index, "is an index").resize(LONG) * VOID


def _feeds_exchange(t: Context, load: Instruction, pointer: int) -> bool:
    """The plain read that starts a compare-and-swap loop is only a guess, which the exchange checks."""
    return any(
        each.name == "OpAtomicCompareExchange"
        and each.location.function == load.location.function
        and each.result > load.result
        and t.code.root(each.operands[0]) == t.code.root(pointer)
        for each in t.code.atomics
    )


def _layout(t: Context, port: Port, pointer: int, declared: Type) -> Type:
    """An access chain knows the stride of a matrix, which the type alone does not tell."""
    held = port.pointer.held if t.type_of(pointer).pointee else declared
    check_size(t, held)
    if any(leaf.form is Form.POINTER for _, leaf in held.leaves):
        raise Unmodelled(t.instruction, "of a pointer in memory")
    return held


def load(t: Context, pointer: int, declared: Type, memory_operands: Words = ()) -> Result:
    source = t.raw(pointer)
    if isinstance(source, Place):
        return load_variable(t, source, pointer)
    if t.code.storage(pointer) == Storage.UNIFORM_CONSTANT:
        return source
    is_guess = _feeds_exchange(t, t.instruction, pointer)
    port = Port(
        t, pointer, Use.ATOMIC_READ if is_guess else Use.READ, memory_operands, Trait.COHERENT * is_guess
    )
    held = _layout(t, port, pointer, declared)
    return held.assemble(iter([each for at, numbers in held.runs for each in port.read(at, numbers)]))


def store(t: Context, pointer: int, declared: Type, value: Result, memory_operands: Words = ()) -> None:
    target = t.raw(pointer)
    if isinstance(target, Place):
        store_variable(t, target, pointer, value)
        return
    port, scalars = Port(t, pointer, Use.WRITE, memory_operands), scalars_in(value)
    for at, numbers in _layout(t, port, pointer, declared).runs:
        port.write(at, numbers, list(itertools.islice(scalars, len(numbers))))


def _store(t: Context, instruction: Instruction) -> None:
    pointer, stored = instruction.operands[:2]
    store(t, pointer, t.type_of(stored), t.value(stored), instruction.operands[2:])


def _copy_memory(t: Context, instruction: Instruction) -> None:
    target, source = instruction.operands[:2]
    if instruction.name == "OpCopyMemory":
        held = t.types[t.type_of(target).pointee or t.type_of(source).pointee]
    elif t.type_of(target).pointee or t.type_of(source).pointee:
        raise Unmodelled(instruction, "through a typed pointer")
    else:
        held = sequence(scalar(integer(8)), t.integer(instruction.operands[2]))
    store(t, target, held, load(t, source, held))


def _array_length(t: Context, instruction: Instruction) -> Scalar:
    *untyped, pointer_id, member = instruction.operands
    pointer = t.raw(pointer_id)
    block = t.types[untyped[0]] if untyped else pointer.held
    room = t.builder.load(LONG, pointer.memory, fields_of(Memory)["size"].offset) - block.offsets[member]
    length = room.compare("slt", 0).choose(0, room) // block.members[member].stride
    return Scalar(length.resize(t.types[instruction.type_id].number.held_as))


def _compare(t: Context, instruction: Instruction) -> Scalar:
    a, b = (pointer_at(t, each) for each in instruction.operands)
    is_apart = a.memory.differs(b.memory) if a.memory and b.memory else t.builder.constant("i1", 0)
    if instruction.name != "OpPtrDiff":
        return Scalar((is_apart | a.offset.differs(b.offset)) ^ (instruction.name == "OpPtrEqual"))
    distance = (a.offset - b.offset).apply(
        "sdiv", t.type_of(instruction.operands[0]).stride or a.held.size or 1
    )
    result = Scalar(distance.resize(t.types[instruction.type_id].number.held_as))
    marked: Scalar = t.undefined(result, is_apart, "subtracts pointers into different variables")
    return marked


_CHAINS = [f"{bounds}{element}AccessChain" for bounds in ("", "InBounds") for element in ("", "Ptr")]
TABLE: dict[str, Handler] = {
    **{name: _access_chain for chain in _CHAINS for name in (f"Op{chain}", f"OpUntyped{chain}KHR")},
    "OpLoad": lambda t, each: load(t, each.operands[0], t.types[each.type_id], each.operands[1:]),
    "OpStore": _store,
    **dict.fromkeys(("OpCopyMemory", "OpCopyMemorySized"), _copy_memory),
    **dict.fromkeys(("OpArrayLength", "OpUntypedArrayLengthKHR"), _array_length),
    **dict.fromkeys(("OpPtrEqual", "OpPtrNotEqual", "OpPtrDiff"), _compare),
    "OpUntypedPrefetchKHR": lambda t, each: None,
}

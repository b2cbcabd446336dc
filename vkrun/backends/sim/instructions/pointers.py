"""Variables, access chains, loads and stores."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from vkrun.backends.sim.access import Port, distinct
from vkrun.backends.sim.checks.doubts import REPORTED
from vkrun.backends.sim.checks.event import Use
from vkrun.backends.sim.code import Instruction
from vkrun.backends.sim.instructions.bits import address_from
from vkrun.backends.sim.instructions.descriptors import descriptor_check
from vkrun.backends.sim.layout import ADDRESS, Form, Storage, Type
from vkrun.backends.sim.machine import Handler, Machine, Step
from vkrun.backends.sim.naming import Path
from vkrun.backends.sim.values import (
    Choice,
    Pointer,
    Scalar,
    Suspect,
    Value,
    blend,
    options_of,
    scalars_in,
    spoiled,
)
from vkrun.backends.sim.variables import Cell, Place, allocate, cells_in, store_into
from vkrun.spirv.binary import Decoration, Words

_OWN = (Storage.FUNCTION, Storage.PRIVATE, Storage.INPUT)
_SIGNED = {size: np.dtype(f"i{size}") for size in (1, 2, 4, 8)}  # as SPIR-V reads an index
_ALIGNED = 2  # among the memory operands
# Where an index into an invocation's own array leads if it is outside, and if it is in doubt.
_OUTSIDE, _VOID = object(), object()


def _variable(machine: Machine, instruction: Instruction) -> Step:
    place = machine.values[instruction.result] = allocate(machine.pointee(instruction.result))
    cells, initializers = list(cells_in(place)), instruction.operands[1:]

    def reset() -> None:
        for cell in cells:
            cell.mask = None
        for initializer in initializers:
            store_into(place, machine.values[initializer], machine.active)

    return reset


def _access_chain(machine: Machine, instruction: Instruction) -> Step:
    base, *indices = instruction.operands
    held, moves = machine.pointee(base), list[Callable[[Any], Any]]()
    if "Ptr" in instruction.name:
        neighbours = Type(Form.SEQUENCE, stride=machine.type_of(base).stride or held.size)
        moves.append(partial(_into_element, machine, instruction, neighbours, indices.pop(0), False))
    for depth, index in enumerate(indices):
        if held.form is Form.STRUCT:
            number = machine.integer(index)
            moves.append(partial(_into_member, number, held.offsets[number]))
            follows_members, held = number > 0, held.members[number]
        else:
            # Before a buffer's last array lie its other members, which the buffer's bounds do not guard.
            guarded = held.count is not None or (depth > 0 and follows_members)
            moves.append(partial(_into_element, machine, instruction, held, index, guarded))
            follows_members, held = False, held.element
    is_binding = Decoration.BINDING in machine.code.binary.decorations[base]
    if indices and is_binding and type(machine.values[base]) is list:
        moves.insert(0, descriptor_check(machine, instruction))
    machine.pointees[instruction.result] = held
    values, result = machine.values, instruction.result

    def step() -> None:
        place = values[base]
        for move in moves:
            place = _move_each(move, place) if type(place) is Choice else move(place)
        values[result] = place

    if _is_fixed(machine, result):
        step()
        return lambda: None
    return step


def _is_fixed(machine: Machine, pointer: int) -> bool:
    """Whether it is the same all through a dispatch."""
    definition = machine.code.definitions[pointer]
    if definition.name == "OpVariable":
        return definition.operands[0] != Storage.WORKGROUP
    return (
        definition.name.endswith("AccessChain")
        and all(machine.code.definitions[index].name == "OpConstant" for index in definition.operands[1:])
        and _is_fixed(machine, definition.operands[0])
    )


def _move_each(move: Callable[[Any], Any], choice: Choice) -> Choice:
    return Choice(
        [
            (both, place)
            for lanes, option in choice.options
            for inner, place in options_of(move(option), lanes)
            if (both := inner & lanes)
        ]
    )


def _into_member(number: int, offset: int, place: Any) -> Any:
    if type(place) is Pointer:
        return Pointer(place.memory, place.offset + offset, place.stray, place.void) if offset else place
    return place[number] if type(place) is list else place


def _into_element(
    machine: Machine, instruction: Instruction, array: Type, index_id: int, guarded: bool, place: Any
) -> Any:
    index, void = machine.values[index_id], None
    if type(index) is Suspect:
        machine.checks.doubts.use(index, machine.active, instruction.site, "is an index")
        index, void = index.data, index.doubt != 0
    if type(place) is list:
        if index.ndim == 0 and void is None:
            return place[index] if 0 <= index < len(place) else _OUTSIDE
        sound = machine.active if void is None else machine.active.where(~void)
        numbers = distinct(np.clip(index.astype(ADDRESS), -1, len(place)), sound) if sound else []
        options = [(lanes, place[n] if 0 <= n < len(place) else _OUTSIDE) for lanes, n in numbers]
        options += [(machine.active - sound, _VOID)] if sound is not machine.active else []
        return options[0][1] if len(options) == 1 else Choice(options)
    if type(place) is not Pointer:
        return place
    signed, stray = index.view(_SIGNED[index.itemsize]).astype(ADDRESS), place.stray
    if guarded and machine.active.where(outside := signed.view(np.uint64) >= (array.count or 2**63)):
        stray = stray | outside
    offset = place.offset + signed * array.stride
    return Pointer(place.memory, offset, stray, place.void if void is None else place.void | void)


def _port(machine: Machine, instruction: Instruction, pointer: int, use: Use, memory_operands: Words) -> Port:
    physical = machine.type_of(pointer).storage == Storage.PHYSICAL
    alignment = memory_operands[1] if physical and memory_operands and memory_operands[0] & _ALIGNED else 1
    return Port.through(machine, instruction, pointer, use, alignment)


def _feeds_exchange(machine: Machine, load: Instruction, pointer: int) -> bool:
    """The plain read that starts a compare-and-swap loop is only a guess, which the exchange checks."""
    code = machine.code
    return any(
        exchange.site.function == load.site.function
        and exchange.result > load.result
        and code.root(exchange.operands[0]) == code.root(pointer)
        for exchange in code.exchanges
    )


def _constant_at(source: Value, held: Type, port: Port) -> Value:
    """A push constant or a uniform is read only once. None for anything else."""
    if (
        type(source) is not Pointer
        or len(held.runs) != 1
        or any(leaf.form is Form.POINTER for _, leaf in held.leaves)
    ):
        return None
    dtype, _, within = held.runs[0]
    scalars = port.same_for_all(source, dtype, within)
    return held.assemble(iter(scalars)) if scalars else None


def loader(
    machine: Machine, instruction: Instruction, pointer: int, memory_operands: Words
) -> Callable[[], Value]:
    held, storage, values = machine.pointee(pointer), machine.type_of(pointer).storage, machine.values
    if storage == Storage.UNIFORM_CONSTANT:
        return lambda: values[pointer]
    use = Use.ATOMIC_READ if _feeds_exchange(machine, instruction, pointer) else Use.READ

    def from_variable(place: Place, held: Type = held) -> Value:
        if type(place) is list:
            return tuple(map(from_variable, place, held.parts))
        if type(place) is not Cell:
            if place is _OUTSIDE:
                machine.checks.bounds.outside_variable(
                    instruction.site, use, machine.active, Path(machine, pointer)
                )
            return held.assemble(spoiled(leaf.dtype.type(0), np.True_, REPORTED) for _, leaf in held.leaves)
        active = machine.active
        if place.mask is active:
            return place.value
        value = place.load(active)
        if unwritten := place.unwritten(active):
            unset = held.zero
            if held.form is Form.SCALAR:
                name = Path(machine, pointer).at(unwritten.first)
                unset = machine.checks.uninitialized.in_variable(unset, instruction.site, name)
            return unset if value is None else blend(unwritten, unset, value)
        return value

    if storage in _OWN:
        return lambda: machine.for_each(values[pointer], from_variable)
    port = _port(machine, instruction, pointer, use, memory_operands)

    def from_memory(source: Pointer) -> Value:
        scalars: list[Scalar] = [None] * len(held.leaves)
        for dtype, positions, within in held.runs:
            for position, scalar in zip(positions, port.read(source, dtype, within), strict=True):
                is_pointer = held.leaves[position][1].form is Form.POINTER
                scalars[position] = address_from(machine, instruction, scalar) if is_pointer else scalar
        return held.assemble(iter(scalars))

    if _is_fixed(machine, pointer) and (known := _constant_at(values[pointer], held, port)) is not None:
        return lambda: known
    return lambda: machine.for_each(values[pointer], from_memory)


def storer(
    machine: Machine, instruction: Instruction, pointer: int, memory_operands: Words = ()
) -> Callable[[Value], None]:
    held, values = machine.pointee(pointer), machine.values

    def into_variable(value: Value, place: Place) -> None:
        if place is _OUTSIDE:
            machine.checks.bounds.outside_variable(
                instruction.site, Use.WRITE, machine.active, Path(machine, pointer)
            )
        elif place is not _VOID:
            store_into(place, value, machine.active)

    def into_memory(value: Value, target: Pointer) -> None:
        scalars = [each.offset if type(each) is Pointer else each for each in scalars_in(value)]
        for dtype, positions, within in held.runs:
            port.write(target, dtype, within, [scalars[position] for position in positions])

    port = _port(machine, instruction, pointer, Use.WRITE, memory_operands)
    into = into_variable if machine.type_of(pointer).storage in _OWN else into_memory
    return lambda value: machine.for_each(values[pointer], partial(into, value))


def _load(machine: Machine, instruction: Instruction) -> Step:
    pointer, values, result = instruction.operands[0], machine.values, instruction.result
    load = loader(machine, instruction, pointer, instruction.operands[1:])

    def step() -> None:
        place = values[pointer]
        values[result] = place.value if type(place) is Cell and place.mask is machine.active else load()

    return step


def _store(machine: Machine, instruction: Instruction) -> Step:
    (pointer, stored), values = instruction.operands[:2], machine.values
    store = storer(machine, instruction, pointer, instruction.operands[2:])

    def step() -> None:
        place = values[pointer]
        if type(place) is Cell:
            place.store(values[stored], machine.active)
        else:
            store(values[stored])

    return step


def _copy_memory(machine: Machine, instruction: Instruction) -> Step:
    target, source = instruction.operands[:2]
    load, store = loader(machine, instruction, source, ()), storer(machine, instruction, target)
    return lambda: store(load())


def _array_length(machine: Machine, instruction: Instruction) -> Step:
    pointer, member = instruction.operands
    block = machine.pointee(pointer)

    def length(to: Any) -> Scalar:
        return np.uint32(max(to.memory.size - block.offsets[member], 0) // block.members[member].stride)

    return machine.assign(instruction, lambda to: machine.for_each(to, length), [pointer])


TABLE: dict[str, Handler] = {
    "OpVariable": _variable,
    **{f"Op{kind}AccessChain": _access_chain for kind in ("", "InBounds", "Ptr", "InBoundsPtr")},
    "OpLoad": _load,
    "OpStore": _store,
    "OpCopyMemory": _copy_memory,
    "OpArrayLength": _array_length,
}

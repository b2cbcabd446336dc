"""An invocation's own variables."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from vkrun.backends.sim.jit.builder import LONG, POINTER, Value
from vkrun.backends.sim.jit.records import WORD
from vkrun.backends.sim.runtime.access import STRAY
from vkrun.backends.sim.runtime.state import REPORTED, UNSET, Use
from vkrun.backends.sim.sites import Unmodelled
from vkrun.backends.sim.translate.context import Context
from vkrun.backends.sim.translate.instructions.constants import check_size, zero_of
from vkrun.backends.sim.translate.instructions.naming import name_of, plain_name
from vkrun.backends.sim.translate.types import Form, Type
from vkrun.backends.sim.translate.values import (
    Place,
    Result,
    Scalar,
    Variable,
    mask_of,
    origin_of,
    poisoned,
    scalars_in,
)
from vkrun.spirv.code import Instruction

_MOST_LEAVES_IN_REGISTERS = 128


def declare(t: Context, instruction: Instruction, is_indexed: bool) -> Place:
    if instruction.name != "OpVariable":
        raise Unmodelled(instruction, "in an invocation's own storage")
    variable = Variable(instruction.result, t.types[t.types[instruction.type_id].pointee])
    held, builder = variable.held, t.builder
    check_size(t, held)
    if is_indexed or held.leaf_count > _MOST_LEAVES_IN_REGISTERS:
        if any(leaf.form is Form.POINTER or leaf.number.held_as == POINTER for _, leaf in held.leaves):
            raise Unmodelled(instruction, "of an array of pointers or images")
        size = WORD * held.leaf_count
        variable.cells = tuple(map(builder.reserve, (size,) * 3 if t.tracks else (size, held.leaf_count)))
        if t.tracks:
            for cells, byte in zip(variable.cells, (0, UNSET, UNSET), strict=True):
                builder.fill(cells, t.long(byte), t.long(size))
        else:
            builder.fill(variable.cells[1], t.long(UNSET), t.long(held.leaf_count))
    place = Place(variable, t.long(0), t.long(0), held)
    for initializer in instruction.operands[1:]:
        store_leaves(t, place, list(scalars_in(t.value(initializer))))
    return place


def leaves_of(
    t: Context, variable: Variable, variables: Mapping[Variable, tuple[Any, ...]]
) -> tuple[Any, ...]:
    """Of one that lives in registers. It is missing until something is stored."""
    if variable in variables:
        return variables[variable]
    zeros = (zero_of(t, leaf) for _, leaf in variable.held.leaves)
    return tuple(
        Scalar(each.data, t.long(UNSET), None, True) if isinstance(each, Scalar) else each for each in zeros
    )


def load_variable(t: Context, place: Place, pointer: int) -> Result:
    held, variable = place.held, place.variable
    first = _confine(t, place, pointer, Use.READ)
    if variable.cells:
        for at, flags in _flags(held) if not t.tracks else ():
            t.give_up_if(t.builder.load(flags, variable.cells[1], first + at).differs(0))
        leaves = [_load_leaf(t, variable, first + n, leaf) for n, (_, leaf) in enumerate(held.leaves)]
    else:
        leaves = list(leaves_of(t, variable, t.variables)[first.constant :][: held.leaf_count])
    unset = [n for n, each in enumerate(leaves) if isinstance(each, Scalar) and each.may_be_unset]
    origin = t.unset_origin(plain_name(t, pointer)) if unset and t.tracks else None
    for n in unset:
        data, held_origin, mask = leaves[n].data, origin_of(leaves[n]), leaves[n].mask
        if origin:
            leaves[n] = Scalar(data, held_origin.equals(UNSET).choose(origin, held_origin), mask)
        else:
            t.give_up_if(held_origin.differs(0))
            leaves[n] = Scalar(data)
    result = held.assemble(iter(leaves))
    return poisoned(result, place.faults.differs(0).choose(t.long(REPORTED), 0)) if t.tracks else result


def store_variable(t: Context, place: Place, pointer: int, value: Result) -> None:
    first, leaves = _confine(t, place, pointer, Use.WRITE), list(scalars_in(value))

    def store() -> Value:
        store_leaves(t, Place(place.variable, first, place.faults, place.held), leaves)
        return t.long(0)

    if t.tracks and place.faults.constant is None:
        t.builder.rarely(place.faults.equals(0), store, rare=False)
    elif not place.faults.constant:
        store()


def store_leaves(t: Context, place: Place, leaves: Sequence[Any]) -> None:
    variable, first = place.variable, place.first.constant
    if len(leaves) != place.held.leaf_count:
        raise ValueError("the value does not fit the variable")
    if not variable.cells:
        assert first is not None
        before = leaves_of(t, variable, t.variables) if len(leaves) < variable.held.leaf_count else ()
        t.variables = {**t.variables, variable: (*before[:first], *leaves, *before[first + len(leaves) :])}
        return
    t.tally.update(("effects", "hidden changes"))
    for n, leaf in enumerate(leaves):
        at = (place.first + n) * WORD
        parts = (leaf.data, origin_of(leaf), mask_of(leaf)) if t.tracks else (leaf.data,)
        for cells, part in zip(variable.cells, parts, strict=False):
            t.builder.store(part, cells, at)
    for n, flags in _flags(place.held) if not t.tracks else ():
        t.builder.store(t.builder.constant(flags, 0), variable.cells[1], place.first + n)


def _flags(held: Type) -> Iterator[tuple[int, str]]:
    """The bytes of its leaves as a few integers, each with its offset."""
    at = 0
    while at < held.leaf_count:
        count = min(WORD, 1 << (held.leaf_count - at).bit_length() - 1)
        yield at, f"i{8 * count}"
        at += count


def _load_leaf(t: Context, variable: Variable, position: Value, leaf: Type) -> Scalar:
    types, at = (leaf.number.held_as, LONG, f"i{leaf.number.width}"), position * WORD
    if not t.tracks:
        return Scalar(t.builder.load(types[0], variable.cells[0], at))
    data, origin, mask = (
        t.builder.load(type_, cells, at) for cells, type_ in zip(variable.cells, types, strict=True)
    )
    return Scalar(data, origin, mask, True)


def _confine(t: Context, place: Place, pointer: int, use: Use) -> Value:
    """The first leaf, which is 0 if the place is faulty."""
    if place.faults.constant == 0:
        return place.first
    if not t.tracks:
        t.give_up_if(place.faults.differs(0))
        return t.long(0) if place.faults.constant else place.first
    name, indices = name_of(t, pointer)
    t.error_if(place.faults.equals(STRAY), "", indices, kind="bounds", name=name, traits=use)
    return place.faults.equals(0).choose(place.first, 0)

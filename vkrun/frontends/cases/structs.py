"""Buffers whose members come from several tensors, laid out as the module declares them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from vkrun.ir.dtypes import type_of
from vkrun.ir.errors import ShaderError, unknown
from vkrun.ir.plan import Array, Role, Slot, Spec, round_up
from vkrun.ops.shader.bindings import by_place, group_resources, label
from vkrun.ops.shader.step import Bound, Step
from vkrun.spirv.cache import load_shader
from vkrun.spirv.layout import Block, Scalar, Series, Type
from vkrun.spirv.reflect import Reflection


@dataclass(frozen=True)
class _Member:
    """Scalars of one type. It has an axis for each array, matrix or vector that they lie in."""

    path: str
    dtype: str
    offset: int
    lengths: tuple[int | None, ...]  # None: known at run time
    strides: tuple[int, ...]


@dataclass(frozen=True)
class Structs:
    """One such buffer."""

    name: str  # of its slot
    size: int
    members: Mapping[str, _Member]  # by tensor, with every length known
    outputs: frozenset[str]  # the tensors that the shader writes

    @property
    def start(self) -> str:
        """The input slot that has its first contents."""
        return f"the start of {self.name}" if self.outputs else self.name

    def slots(self) -> dict[str, Slot]:
        spec = Spec((self.size,), "uint8")
        written = {self.name: Slot(Role.OUTPUT, spec, self.start)} if self.outputs else {}
        return {self.start: Slot(Role.INPUT, spec), **written}

    def pack(self, tensors: Mapping[str, Array]) -> Array:
        """A tensor that is not given starts as poison. Zeros fill the gaps."""
        contents = np.zeros(self.size, np.uint8)
        for name in sorted(self.members, key=tensors.__contains__):  # in place, the input comes last
            view = self.view(contents, name)
            view[...] = tensors[name].reshape(view.shape) if name in tensors else type_of(view).poison
        return contents

    def view(self, contents: Array, tensor: str) -> Array:
        member = self.members[tensor]
        shape = tuple(length or 0 for length in member.lengths)
        if 0 in shape:
            return np.zeros(shape, member.dtype)
        return np.ndarray(shape, member.dtype, contents, member.offset, member.strides)

    def faults(self, before: Array, after: Array) -> list[str]:
        """Whatever is no output must come back unchanged."""
        kept = after.copy()
        for name in self.outputs:
            self.view(kept, name)[...] = self.view(before, name)
        return [
            f"changed the input {name}"
            for name in self.members
            if self.view(kept, name).tobytes() != self.view(before, name).tobytes()
        ]


def find_structs(steps: Sequence[Step], slots: Mapping[str, Slot]) -> tuple[tuple[Step, ...], list[Structs]]:
    """The steps, with each such buffer bound as a whole; and the buffers."""
    found: dict[str, Structs] = {}
    rebound = []
    for step in steps:
        reflection = load_shader(step.source)
        try:
            bind = {**step.bind, **dict(_bound_whole(step, reflection, slots, found))}
        except ShaderError as error:
            raise ShaderError(f"{step.source.file.name}: {error}") from None
        rebound.append(replace(step, bind=bind))
    written = [name for structs in found.values() for name in structs.outputs]
    for name in written:
        if written.count(name) > 1:
            raise ShaderError(f"{name} lies in two buffers of structs, which have not the same members")
    return tuple(rebound), list(found.values())


def _bound_whole(
    step: Step, reflection: Reflection, slots: Mapping[str, Slot], found: dict[str, Structs]
) -> Iterator[tuple[str, tuple[Bound]]]:
    places = group_resources(reflection)
    keys = {place: key for key in step.bind for place in by_place(places, {key: step.bind[key]})}
    for place, resources in places.items():
        first = resources[0]
        given = [bound.members for bound in step.bind.get(keys.get(place, ""), ()) if bound.members]
        if not isinstance(first.type, Block) or first.is_array:
            if given:
                raise ShaderError(f"{label(resources)} is no single buffer, so it takes no members")
            continue
        declared = list(_members(first.type, "", 0, (), ()))
        is_named = any(name in slots for resource in resources for name in resource.names)
        if first.used and not (place in keys or is_named or first.uniform):
            given = [{m.path: (n,) for m in declared if (n := m.path.rpartition(".")[2]) in slots}]
        if any(given):
            structs = _laid_out(first.type, declared, given[0], slots)
            if found.setdefault(structs.name, structs) != structs:
                raise ShaderError(f"{label(resources)} lays out {structs.name} unlike an earlier binding")
            yield keys.get(place, "{}.{}".format(*place)), (Bound((structs.name,)),)


def _laid_out(
    block: Block, declared: Sequence[_Member], given: Mapping[str, tuple[str, ...]], slots: Mapping[str, Slot]
) -> Structs:
    members, counts, size = {}, {}, block.size
    for key, names in given.items():
        member = _named(key, declared)
        if len(names) > 1 and sorted(slots[name].role for name in names) != [Role.INPUT, Role.OUTPUT]:
            raise ShaderError(f"{key} takes one tensor, or in place an input and an output")
        for name in names:
            if name in members:
                raise ShaderError(f"{name} is given for two members")
            members[name] = _fitted(member, name, slots[name].spec)
            if member.lengths[:1] == (None,):
                counts[name] = members[name].lengths[0] or 0
                array = max(each.offset for each in block.members.values())  # which is always the last member
                size = array + counts[name] * member.strides[0]
    if len(set(counts.values())) > 1:
        told = ", ".join(f"{name} has {count}" for name, count in counts.items())
        raise ShaderError(f"the members of one array need as many elements each, but {told}")
    outputs = frozenset(name for name in members if slots[name].role is not Role.INPUT)
    return Structs(f"the structs of {', '.join(sorted(members))}", round_up(size, 4), members, outputs)


def _named(key: str, declared: Sequence[_Member]) -> _Member:
    """By its dotted name, or the end of that."""
    found = [m for m in declared if m.path == key] or [m for m in declared if m.path.endswith(f".{key}")]
    if len(found) > 1:
        raise ShaderError(f"members: {key} may mean {' or '.join(member.path for member in found)}")
    if not found:
        raise ShaderError(f"members: {unknown('member', key, [member.path for member in declared])}")
    return found[0]


def _fitted(member: _Member, name: str, spec: Spec) -> _Member:
    """The tensor ends with the member's own axes. Those before them count the elements of an open array."""
    is_open = member.lengths[:1] == (None,)
    fixed = tuple(length or 0 for length in member.lengths[is_open:])
    count = len(spec.shape) - len(fixed)
    fits = spec.shape[max(count, 0) :] == fixed and (is_open or math.prod(spec.shape[:count]) == 1)
    if spec.dtype != member.dtype or not fits:
        shape = ", ".join(str(length or "any") for length in member.lengths)
        raise ShaderError(
            f"the member {member.path} takes {member.dtype} [{shape}], "
            f"but {name} is {spec.dtype} {list(spec.shape)}"
        )
    return replace(member, lengths=(math.prod(spec.shape[:count]),) * is_open + fixed)


def _members(
    kind: Type, path: str, offset: int, lengths: tuple[int | None, ...], strides: tuple[int, ...]
) -> Iterator[_Member]:
    if isinstance(kind, Block):
        for name, member in kind.members.items():
            inner = f"{path}.{name}" if path else name
            yield from _members(member.type, inner, offset + member.offset, lengths, strides)
    elif isinstance(kind, Series):
        yield from _members(kind.element, path, offset, (*lengths, kind.length), (*strides, kind.stride))
    elif isinstance(kind, Scalar) and kind.name != "address":
        yield _Member(path, kind.name, offset, lengths, strides)

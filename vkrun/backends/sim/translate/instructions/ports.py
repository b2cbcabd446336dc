"""How one instruction reaches memory, and what the race check must know of it."""

from collections.abc import Sequence

from vkrun.backends.sim.jit.builder import BOOL, BYTE, LONG, POINTER, Value
from vkrun.backends.sim.jit.records import fields_of
from vkrun.backends.sim.runtime import access, shortcuts
from vkrun.backends.sim.runtime.state import ADDRESS_SHIFT, Memory, Trait, Use
from vkrun.backends.sim.translate.context import Context
from vkrun.backends.sim.translate.instructions.naming import name_of
from vkrun.backends.sim.translate.types import Number
from vkrun.backends.sim.translate.values import ANY_BUFFER, ANY_MEMORY, Pointer, Scalar, mask_of, origin_of
from vkrun.spirv.binary import Decoration, Storage, Words
from vkrun.spirv.code import Code

_ALIGNED, _MAKE_AVAILABLE, _MAKE_VISIBLE, _NON_PRIVATE = 0x2, 0x8, 0x10, 0x20  # memory operands
_NARROW_SCOPES = (2, 3, 4)  # a workgroup, a subgroup, an invocation. The others span the device.


def pointer_at(t: Context, pointer: int) -> Pointer:
    """Of a result that may be a device address."""
    value, declared = t.raw(pointer), t.type_of(pointer)
    if isinstance(value, Pointer):
        return value
    faults = t.use(value, "makes an address").choose(t.long(access.VOID), 0)
    return Pointer(
        None, value.data, faults, t.types[declared.pointee] if declared.pointee else declared, ANY_BUFFER
    )


def coherence(t: Context, is_marked: bool, non_private: bool, scope: int | None) -> int:
    """The traits that say whether an access goes past the caches that workgroups do not share.

    `scope` is that at which it is itself made available or visible, under Vulkan's memory model.
    """
    if not t.code.has_vulkan_memory_model:
        return Trait.COHERENT * is_marked
    narrow = 0 if scope is None else narrowness(t, scope)
    return (Trait.NON_PRIVATE | narrow if narrow or scope is None else Trait.COHERENT) * non_private


def narrowness(t: Context, scope: int) -> int:
    """The traits that give a scope. They are 0 if it spans the device."""
    value = t.integer(scope)
    return _NARROW_SCOPES.index(value) + 1 << Trait.SCOPE_SHIFT if value in _NARROW_SCOPES else 0


def note_use(t: Context, root: int, use: Use, size: int) -> None:
    usage = t.interface.usages[root]
    usage.uses, usage.narrowest = usage.uses | 1 << use, min(usage.narrowest, size)
    t.tally["effects"] += use is not Use.READ
    t.tally["listens"] += use is not Use.WRITE and not t.code.is_constant(root)


class Port:
    def __init__(
        self, t: Context, pointer: int, use: Use, memory_operands: Words = (), traits: int = 0
    ) -> None:
        self._t, self._use, self.pointer = t, use, pointer_at(t, pointer)
        flags, *rest = memory_operands or (0,)
        alignment = rest.pop(0) if flags & _ALIGNED else 0
        self._alignment = alignment if self.pointer.memory is None else 0
        self._is_push = t.code.storage(pointer) == Storage.PUSH_CONSTANT
        scope = rest[0] if flags & (_MAKE_AVAILABLE | _MAKE_VISIBLE) else None
        self._is_shared = t.code.storage(pointer) == Storage.WORKGROUP
        traits |= coherence(t, self.pointer.coherent, bool(flags & _NON_PRIVATE), scope)
        traits |= _declaration(t, self.pointer.root, pointer)
        name, self._indices = name_of(t, pointer)
        self._site = t.site(name=name, traits=traits | use, kind="address" * bool(self._alignment))
        self.memory, self.offset = self.pointer.memory, self.pointer.offset
        if self.memory is None:
            self.memory = t.call(shortcuts.slot_at, t.lane, self.offset)
            self.offset = (self.offset << 64 - ADDRESS_SHIFT).apply("ashr", 64 - ADDRESS_SHIFT)

    def note(self, use: Use, size: int) -> None:
        note_use(self._t, self.pointer.root, use, size)
        if self._is_shared and use & Use.WRITE:
            self._t.phases.note_write(self._t.builder.block, self._shared_variable())

    def _shared_variable(self) -> int:
        """Blocks with an explicit layout all lie on one another."""
        root, binary = self.pointer.root, self._t.code.binary
        return (
            ANY_MEMORY
            if root < 0 or Decoration.BLOCK in binary.decorations[binary.variables[root][0]]
            else root
        )

    def arguments(self, at: Value | int, numbers: Sequence[Number]) -> tuple[Value, ...]:
        """Those that the library's functions begin with, for scalars so many bytes past the pointer."""
        t, size = self._t, _size_of(numbers)
        self.note(self._use, size)
        t.describe(self._indices)
        alignment = self._alignment if isinstance(at, int) and at == 0 else 0
        word = self._site | size << access.WIDTH_SHIFT | len(numbers) << access.COUNT_SHIFT
        word |= self._use << access.USE_SHIFT | access.TRACKS * t.tracks | alignment << access.ALIGNMENT_SHIFT
        word |= access.SHARED * self._is_shared | access.PLAIN * (self.pointer.root in t.pipeline.plain)
        assert self.memory
        return t.lane, self.memory, self.offset + at, t.long(word)

    def read(self, at: Value | int, numbers: Sequence[Number]) -> list[Scalar]:
        t, size = self._t, _size_of(numbers)
        if self._is_push and isinstance(at, int) and self.memory and self.pointer.faults.constant == 0:
            first = self.offset.constant
            if first is not None and first + at + size * len(numbers) <= t.pipeline.push_bytes:
                data = t.builder.load(LONG, self.memory, fields_of(Memory)["data"].offset, fixed=True)
                places = enumerate(numbers)
                return [
                    Scalar(t.builder.load(each.held_as, data, first + at + n * size, True))
                    for n, each in places
                ]
        arguments = self.arguments(at, numbers)
        data = t.call(shortcuts.read, *arguments, self.pointer.faults)
        if self._is_shared and self._use is Use.READ:
            t.phases.note_read(t.builder.block, self._shared_variable(), arguments[-1].signed_constant)
        return self.unpack(data, numbers)

    def write(self, at: Value | int, numbers: Sequence[Number], scalars: Sequence[Scalar]) -> None:
        self.pack(numbers, scalars)
        self._t.call(shortcuts.write, *self.arguments(at, numbers), self.pointer.faults)

    def unpack(self, data: Value, numbers: Sequence[Number]) -> list[Scalar]:
        """What the library has read."""
        t, scalars, data = self._t, [], self._t.builder.pointer(data)
        for n, number in enumerate(numbers):
            held_as = BYTE if number.held_as == BOOL else number.held_as
            scalar = Scalar(t.builder.load(held_as, data, n * number.size).resize(number.held_as))
            if t.tracks:
                scalar.origin = t.get("origins", n)
                scalar.mask = t.get("masks", n, f"i{number.width}") if number.width > 1 else None
            scalars.append(scalar)
        return scalars

    def pack(self, numbers: Sequence[Number], scalars: Sequence[Scalar]) -> None:
        """For the library to write."""
        t = self._t
        for n, (number, scalar) in enumerate(zip(numbers, scalars, strict=True)):
            data = scalar.data.resize(BYTE) if number.held_as == BOOL else scalar.data
            t.put("data", n, data, number.size)
            if t.tracks:
                t.put("origins", n, origin_of(scalar))
                t.put("masks", n, mask_of(scalar).resize(LONG, signed=True))


def _declaration(t: Context, root: int, pointer: int) -> int:
    """The traits that name the variable through which an access goes. It may be one that holds an address."""
    if root > 0:
        return root << Trait.VARIABLE_SHIFT | Trait.RESTRICT * is_restricted(t.code, root)
    source = t.code.definitions[t.code.root(pointer)]
    if source.name == "OpLoad":
        source = t.code.definitions[source.operands[0]]
    is_marked = (
        not t.decorations[source.result].keys().isdisjoint((Decoration.RESTRICT, Decoration.RESTRICT_POINTER))
    )
    # A local that is not marked may be a mere copy of one that is.
    is_declared = source.name == "OpFunctionParameter" or (source.name == "OpVariable" and is_marked)
    if root != ANY_BUFFER or not is_declared or not t.call_number:
        return 0
    t.interface.restricts_addresses |= is_marked
    return (
        source.result << Trait.VARIABLE_SHIFT | t.call_number << Trait.CALL_SHIFT | Trait.RESTRICT * is_marked
    )


def _size_of(numbers: Sequence[Number]) -> int:
    if any(each.held_as == POINTER for each in numbers):
        raise ValueError("an image cannot lie in memory")
    return numbers[0].size


def is_restricted(code: Code, variable: int) -> bool:
    held = code.binary.variables[variable][0]
    return any(Decoration.RESTRICT in code.binary.decorations[each] for each in (variable, (held, 0)))

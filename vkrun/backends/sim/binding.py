"""What one dispatch can reach: its descriptors, its push constants and the slots behind addresses."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from vkrun.backends.sim.memory import Buffer, Label, Slots
from vkrun.backends.sim.options import Options
from vkrun.backends.sim.runtime.access import ROBUST_ZEROS
from vkrun.backends.sim.runtime.images import ADDRESSING
from vkrun.backends.sim.runtime.state import Memory, Space, Texture, Use
from vkrun.backends.sim.runtime.texels import NUMERICS
from vkrun.backends.sim.translate.instructions.ports import is_restricted
from vkrun.backends.sim.translate.interface import Usage
from vkrun.backends.sim.translate.program import Program
from vkrun.backends.sim.translate.values import ANY_BUFFER, ANY_IMAGE, ANY_MEMORY
from vkrun.ir.formats import format_of
from vkrun.ir.plan import Binding, Descriptor, Dispatch, Role, Sampler
from vkrun.spirv.binary import Decoration
from vkrun.spirv.code import Code, read_code

_PHYSICAL_ADDRESSES = 5347  # the capability
_READING = 1 << Use.READ | 1 << Use.ATOMIC_READ
_STORAGE = (Descriptor.STORAGE_BUFFER, Descriptor.STORAGE_IMAGE, Descriptor.STORAGE_TEXEL_BUFFER)


def in_order(dispatch: Dispatch) -> list[Binding]:
    return sorted(dispatch.bindings, key=lambda binding: (binding.set, binding.binding, binding.element))


def plain_variables(dispatch: Dispatch, slots: Slots) -> frozenset[int]:
    """Those whose reads should need no check but of their bounds. A wrong guess costs only time."""
    code = read_code(dispatch.module)
    has_addresses = _PHYSICAL_ADDRESSES in code.binary.capabilities
    variables: dict[str | bytes, set[int]] = defaultdict(set)
    for binding in dispatch.bindings:
        variables[binding.source].update(
            each for each in code.binary.variables if _is_bound(code, each, binding)
        )
    plain, others = set[int](), set[int]()
    for source, own in variables.items():
        is_plain = own.isdisjoint(code.written)
        if is_plain and isinstance(source, str) and source in slots.buffers:
            may_be_addressed = has_addresses and slots.plan.slots[source].role is not Role.INPUT
            is_plain = not may_be_addressed and slots.buffers[source].is_known()
        (plain if is_plain else others).update(own)
    return frozenset(plain - others)


def _is_bound(code: Code, variable: int, binding: Binding) -> bool:
    marks = code.binary.decorations[variable]
    return (marks.get(Decoration.DESCRIPTOR_SET, 0), marks.get(Decoration.BINDING)) == (
        binding.set,
        binding.binding,
    )


class Bound:
    """The buffers stay open until `close`. The race check watches one of the `parts` of each."""

    def __init__(
        self, dispatch: Dispatch, program: Program, slots: Slots, options: Options, part: int
    ) -> None:
        interface = program.interface
        self._slots, self._interface, self._code = slots, interface, read_code(dispatch.module)
        self._usages: dict[Buffer, list[Usage]] = defaultdict(list)
        self._variables: dict[Buffer, set[int]] = defaultdict(set)
        self.memories: list[Memory] = []
        push = slots.block("the push constants", dispatch.push, dispatch.addresses)
        self._usages[push] = []
        bound = [(binding, self._note_binding(binding)) for binding in in_order(dispatch)]
        addressed = self._addressed(dispatch) if ANY_BUFFER in interface.usages else []
        for name in addressed:
            self._note(slots.buffers[name], [ANY_BUFFER], slots.plan.slots[name].role is not Role.INPUT)
        for buffer, usages in self._usages.items():
            traces = options.footprints and buffer.label.slot is not None
            buffer.open(_merged(usages), bool(self._code.asking_atomics), traces)
        self.parts = slots.parts_of_stamps(program.pipeline.tracks)
        for buffer in self._usages:
            buffer.stamp(part, self.parts)

        nowhere = self._window(slots.nowhere)
        self.no_texture = Texture(memory=nowhere)
        self.descriptors = [self._window(push), self.no_texture]  # for each, a Memory and a Texture
        for binding, buffer in bound:
            robust = ROBUST_ZEROS * options.robust_images if binding.kind.is_image else options.robust
            memory = self._window(buffer, binding.offset, binding.size, robust)
            self.descriptors += [memory, self._texture(binding, memory)]
        self.slots = [nowhere] * (1 + len(slots.buffers))  # by the high bits of an address
        for name in addressed:
            self.slots[slots.numbers[name]] = self._window(slots.buffers[name])
        self.shared = [self._shared(number) for number in range(len(interface.shared))]

    @property
    def buffers(self) -> list[Buffer]:
        return list(self._usages)

    def close(self) -> None:
        for buffer in (*self._usages, self._slots.nowhere):
            buffer.close()

    def _note_binding(self, binding: Binding) -> Buffer:
        slots, has_texels = self._slots, binding.kind.has_texels
        if binding.kind is Descriptor.SAMPLER:
            return slots.nowhere
        if isinstance(binding.source, bytes):
            buffer = slots.block(f"binding {binding.binding}", binding.source, binding.addresses)
        else:
            buffer = slots.buffers[binding.source]
        variables = [
            each for each in self._interface.usages if each > 0 and _is_bound(self._code, each, binding)
        ]
        self._variables[buffer].update(variables)
        for each in (buffer, *(slots.buffers[name] for name in binding.mips)):
            self._note(each, [*variables, ANY_IMAGE if has_texels else ANY_MEMORY], binding.kind in _STORAGE)
            if has_texels and each.label.slot:
                self._usages[each].append(Usage(0, each.label.slot.spec.itemsize))
        self._usages[buffer].append(Usage(0, binding.offset & -binding.offset or 8))
        return buffer

    def _note(self, buffer: Buffer, keys: list[int], is_writable: bool) -> None:
        usages = [self._interface.usages[key] for key in keys if key in self._interface.usages]
        self._usages[buffer] += [
            replace(each, uses=each.uses & (-1 if is_writable else _READING)) for each in usages
        ]

    def _addressed(self, dispatch: Dispatch) -> list[str]:
        """An earlier step may have stored an address. Slots that share memory are spared that suspicion."""
        blocks = (dispatch.addresses, *(binding.addresses for binding in dispatch.bindings))
        given = {name for addresses in blocks for _, name in addresses}
        slots = self._slots.plan.slots
        given |= {address.slot for slot in slots.values() for address in slot.addresses}
        is_linked = any(slot.place for slot in slots.values())
        return [name for name in slots if name in given or not is_linked]

    def _window(self, buffer: Buffer, offset: int = 0, size: int | None = None, robust: int = 0) -> Memory:
        label, size = buffer.label, buffer.size - offset if size is None else size
        name = label.name if size == buffer.size else f"the range of {label.name} from byte {offset:,}"
        number = (
            self._slots.number(Label(name, size, label.slot, robust))
            if buffer is not self._slots.nowhere
            else 0
        )
        memory, aliases = buffer.window(number, offset, size, robust), self._variables[buffer]
        memory.restricted = len(aliases) > 1 and any(is_restricted(self._code, each) for each in aliases)
        memory.restricted |= self._interface.restricts_addresses
        if memory.restricted:
            memory.set(simple=0, simple_words=0)
        self.memories.append(memory)
        return memory

    def _texture(self, binding: Binding, memory: Memory) -> Texture:
        sampler = binding.sampler or Sampler()
        mips = (self._slots.buffers[name] for name in binding.mips)
        levels = [memory, *(self._window(each, robust=memory.robust) for each in mips)]
        texture, *smaller = (self._level(each, binding.kind.has_texels) for each in levels)
        texture.set(smaller=smaller, smaller_count=len(smaller), addressing=ADDRESSING.index(sampler.address))
        texture.normalized = sampler.normalized
        texture.set(linear=sampler.filter == "linear", blends_levels=sampler.mip_filter == "linear")
        return texture

    def _level(self, memory: Memory, has_texels: bool) -> Texture:
        texture, slot = Texture(memory=memory), self._slots.labels[memory.number].slot
        if slot and has_texels:
            form, width = format_of(slot), slot.spec.itemsize
            sizes = slot.spec.shape[-2::-1] if slot.image else [memory.size // (form.count * width)]
            for axis, size in enumerate(sizes):
                texture.sizes[axis] = size
            for channel, (start, bits) in enumerate(form.fields):
                texture.starts[channel], texture.bits[channel] = start, bits
            texture.set(axes=len(sizes), arrayed=bool(slot.image and slot.image.arrayed), count=form.count)
            texture.set(width=width, channels=len(form.fields), numeric=NUMERICS.index(form.numeric))
        return texture

    def _shared(self, number: int) -> Memory:
        shared, usages = self._interface.shared[number], self._interface.usages
        usage = _merged(usages[key] for key in (*shared.variables, ANY_MEMORY) if key in usages)
        memory = Memory(size=shared.size, space=Space.SHARED, zeroed=shared.zeroed)
        memory.set(uses=usage.uses | 1 << Use.WRITE, cell_shift=usage.narrowest.bit_length() - 1)
        memory.number = self._slots.number(Label(shared.name, shared.size))
        return memory


def _merged(usages: Iterable[Usage]) -> Usage:
    merged = Usage()
    for usage in usages:
        merged.uses, merged.narrowest = merged.uses | usage.uses, min(merged.narrowest, usage.narrowest)
    return merged

"""Where the slots of a Plan lie among the buffers and images of plan.json."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from vkrun.backends.c import document as doc
from vkrun.backends.c.bundle import Bundle, Probe
from vkrun.ir.errors import UnsupportedError
from vkrun.ir.formats import format_of
from vkrun.ir.plan import (
    ALIGNMENT,
    Address,
    Array,
    Binding,
    Descriptor,
    Dispatch,
    Limits,
    Role,
    Slot,
    Spec,
    round_up,
)

_DATA_FILE_BYTES = 2**28  # constants share a buffer up to this size


class Memory:
    """First all that needs memory becomes a slot. After `lay_out`, each has its place."""

    def __init__(self, bundle: Bundle, limits: Limits) -> None:
        self.slots = dict(bundle.plan.slots)
        self.files: dict[str, bytes] = {}
        self.buffers: list[doc.Buffer] = []
        self.images: dict[tuple[str, ...], doc.Image] = {}  # by the slots of their levels
        self._limits = limits
        self._constants = {name: raw(array) for name, array in bundle.constants.items()}
        self._places: dict[str, tuple[int, int]] = {}  # the buffer and the offset
        self._fixed: dict[object, str] = {}
        self._alone = [port.slot for port in bundle.inputs]  # the slots that have a buffer to themselves
        self.copies: dict[str, str] = {}  # for outputs that are inputs, constants or other outputs
        for _, slot, spec in bundle.inputs:
            self.slots.setdefault(slot, Slot(Role.INPUT, spec))
        for name, slot, spec in bundle.outputs:
            own = (
                self._add(name, Slot(Role.OUTPUT, spec)) if slot in (*self._alone, *self._constants) else slot
            )
            self._alone.append(own)
            if own != slot:
                self.copies[own] = slot
        self.outputs = self._alone[len(bundle.inputs) :]

    def add_probe(self, probe: Probe) -> tuple[Dispatch, str]:
        """Its step, which has only descriptors, and the slot of its result."""
        names = {name: self._add(f"probe: {name}", slot) for name, slot in probe.plan.slots.items()}
        self._constants |= {names[name]: raw(array) for name, array in probe.inputs.items()}
        self._alone += names.values()
        (step,), (result,) = probe.plan.steps, names.keys() - probe.inputs.keys()
        bindings = tuple(replace(each, source=names[str(each.source)]) for each in step.bindings)
        return replace(step, bindings=bindings), names[result]

    def named(self, binding: Binding) -> Binding:
        """Fixed bytes get a slot."""
        if isinstance(binding.source, str) or binding.kind is Descriptor.SAMPLER:
            return binding
        if (key := (binding.source, binding.addresses)) not in self._fixed:
            data, addresses = split_addresses(binding.source, binding.addresses)
            slot = Slot(Role.INPUT, Spec((len(data),), "uint8"), addresses=addresses)
            self._fixed[key] = self._add("fixed bytes", slot)
            self._constants[self._fixed[key]] = data
        return replace(binding, source=self._fixed[key], addresses=())

    def lay_out(self, steps: Sequence[Dispatch]) -> None:
        """Constants share buffers, as the scratch of an arena does. What a command names has its own."""
        bindings = [each for step in steps for each in step.bindings]
        self._alone += self.copies.values()
        self._alone += [name for each in bindings if each.kind.has_texels for name in each.slots]
        for name, slot in self.slots.items():
            self._alone += [name, slot.starts_as] if slot.starts_as else [name] * bool(slot.addresses)
        self._alone += [
            name for name, slot in self.slots.items() if not slot.place and name not in self._constants
        ]
        for name in dict.fromkeys(self._alone):
            self._add_buffer(name, {name: 0})
        rest = {name: slot for name, slot in self.slots.items() if name not in self._places}
        places = {name: slot.place for name, slot in rest.items() if slot.place}
        for arena in sorted({place.arena for place in places.values()}):
            self._add_buffer("scratch", {name: at.offset for name, at in places.items() if at.arena == arena})
        sizes = {name: slot.spec.nbytes for name, slot in rest.items() if not slot.place}
        for offsets in _packed(sizes, min(_DATA_FILE_BYTES, self._limits.allocation_bytes)):
            self._add_buffer("constants", offsets)
        self._add_images([each for each in bindings if each.kind.is_image])

    def buffer(self, slot: str) -> int:
        return self._places[slot][0]

    def range(self, binding: Binding, name: str) -> doc.Range:
        (buffer, offset), slot = self._places[name], self.slots[name]
        size = binding.range(slot.spec.nbytes)
        reaches_end = binding.size is None and name in self._alone and not binding.exact
        has_room = (
            binding.kind is Descriptor.STORAGE_BUFFER
            and 0 < size <= self._limits.storage_range - doc.GUARD_BYTES
        )
        return doc.Range(
            buffer=buffer,
            offset=offset + binding.offset,
            size=size,
            format=format_of(slot).name if binding.kind.is_texel_buffer else None,
            exact=not (reaches_end and has_room),
        )

    def view(self, names: tuple[str, ...]) -> doc.View:
        for number, levels in enumerate(self.images):
            for first in range(len(levels)):
                if levels[first : first + len(names)] == names:
                    return doc.View(image=number, first_level=first, level_count=len(names))
        raise UnsupportedError(f"the levels {', '.join(names)} lie partly in another image")

    def _add(self, name: str, slot: Slot) -> str:
        while name in self.slots:
            name += f"#{len(self.slots)}"
        self.slots[name] = slot
        return name

    def _add_buffer(self, name: str, offsets: Mapping[str, int]) -> None:
        number, file = len(self.buffers), None
        size = max(offset + self.slots[slot].spec.nbytes for slot, offset in offsets.items())
        self._places |= {slot: (number, offset) for slot, offset in offsets.items()}
        if offsets.keys() <= self._constants.keys():
            contents = bytearray(size)
            for slot, offset in offsets.items():
                contents[offset : offset + len(self._constants[slot])] = self._constants[slot]
            self.files[file := f"data/buffer-{number}.bin"] = bytes(contents)
        self.buffers.append(doc.Buffer(name=name, size=size, file=file))

    def _add_images(self, bindings: Sequence[Binding]) -> None:
        """A level that is also bound alone belongs to the longest chain that has it."""
        for levels in sorted((each.slots for each in bindings), key=len, reverse=True):
            slot = self.slots[levels[0]]
            if slot.image and all(set(levels).isdisjoint(taken) for taken in self.images):
                stores = {each.kind is Descriptor.STORAGE_IMAGE for each in bindings if each.source in levels}
                usage = ["STORAGE" if each else "SAMPLED" for each in sorted(stores)]
                self.images[tuple(levels)] = doc.Image.model_validate(
                    {
                        "format": format_of(slot).name,
                        "dimensions": slot.image.dimensions,
                        "arrayed": slot.image.arrayed,
                        "extent": slot.image.extent(slot.spec),
                        "layers": slot.image.layers(slot.spec),
                        "levels": len(levels),
                        "usage": [*usage, "TRANSFER_SRC", "TRANSFER_DST"],
                    }
                )

    def address(self, address: Address) -> doc.Address:
        buffer, offset = self._places[address.slot]
        return doc.Address(at=address.at, buffer=buffer, offset=offset + address.offset)


def raw(array: Array) -> bytes:
    return np.ascontiguousarray(array, array.dtype.newbyteorder("=")).tobytes()


def _packed(sizes: Mapping[str, int], most_bytes: int) -> Iterator[dict[str, int]]:
    """The offsets in each buffer."""
    offsets: dict[str, int] = {}
    end = 0
    for name, size in sizes.items():
        if offsets and end + size > most_bytes:
            yield offsets
            offsets, end = {}, 0
        offsets[name], end = end, end + round_up(size, ALIGNMENT)
    if offsets:
        yield offsets


def split_addresses(data: bytes, addresses: Iterable[tuple[int, str]]) -> tuple[bytes, tuple[Address, ...]]:
    """A Plan keeps an address's offset in the bytes where the address will go. plan.json states it."""
    cleared, found = bytearray(data), []
    for at, slot in addresses:
        found.append(Address(at, slot, int.from_bytes(data[at : at + 8], "little", signed=True)))
        cleared[at : at + 8] = bytes(8)
    return bytes(cleared), tuple(found)

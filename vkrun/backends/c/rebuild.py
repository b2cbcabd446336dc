"""From a folder back to a Bundle. Each buffer becomes a slot."""

import struct
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from vkrun.backends.c import document as doc
from vkrun.backends.c.bundle import Bundle, Port, Probe
from vkrun.backends.c.describe import ADDRESS_MODES
from vkrun.backends.c.folder import PLAN_FILE, read_document, read_file
from vkrun.ir.errors import UsageError
from vkrun.ir.formats import FORMATS
from vkrun.ir.plan import (
    Address,
    Binding,
    Descriptor,
    Dispatch,
    Image,
    Module,
    Plan,
    Role,
    Sampler,
    Slot,
    Spec,
)


def read_folder(folder: Path) -> tuple[Bundle, doc.Requirements, list[Probe]]:
    document = read_document(folder)
    try:
        reader = _Reader(folder, document)
        return reader.bundle(), document.requires, list(map(reader.probe, document.probes))
    except (LookupError, ValueError, struct.error) as error:
        raise UsageError(f"{folder / PLAN_FILE} is inconsistent: {error}") from None


class _Reader:
    def __init__(self, folder: Path, document: doc.Document) -> None:
        self._document = document
        self._read = cache(partial(read_file, folder, document))
        self._names = [f"{each.name} (buffer {number})" for number, each in enumerate(document.buffers)]
        self._slots = [
            Slot(Role.INPUT if each.file else Role.SCRATCH, Spec((each.size,), "uint8"))
            for each in document.buffers
        ]
        for number, port in enumerate(document.ports):
            role = Role.INPUT if number < len(document.inputs) else Role.OUTPUT
            self._slots[number] = Slot(role, Spec(port.shape, port.dtype))
        self._levels: dict[tuple[int, int], str] = {}  # by image and level
        self._copies: dict[int, int] = {}  # the source of each output that is only a copy
        last_other = max(
            (n for n, each in enumerate(document.commands) if each.do not in ("copy", "barrier")), default=-1
        )
        for number, command in enumerate(document.commands):
            self._note(command, is_last=number > last_other)
        for span in (each.range for found in document.sets for each in found.descriptors):
            if span and span.format:
                self._hold_texels(span.buffer, span.format, (-1,))
        self._constants = {
            name: np.frombuffer(self._read(each.file), slot.spec.dtype).reshape(slot.spec.shape)
            for name, each, slot in zip(self._names, document.buffers, self._slots, strict=True)
            if each.file
        }

    def bundle(self) -> Bundle:
        document, steps, waits = self._document, [], True
        for command in document.commands:
            if isinstance(command, doc.Dispatch):
                steps.append(self._step(command, waits))
            waits = isinstance(command, doc.Barrier) or not steps
        slots = {self._names[n]: slot for n, slot in enumerate(self._slots) if n not in self._copies}
        ports = [
            Port(port.name, self._names[self._copies.get(number, number)], Spec(port.shape, port.dtype))
            for number, port in enumerate(document.ports)
        ]
        plan, count = Plan(document.name, slots, tuple(steps)), len(document.inputs)
        return Bundle(document.name, plan, self._constants, ports[:count], ports[count:])

    def probe(self, probe: doc.Probe) -> Probe:
        step, result = self._step(probe.dispatch, True), self._names[probe.buffer]
        slots = {name: self._slots[self._names.index(name)] for each in step.bindings for name in each.slots}
        inputs = {name: self._constants[name] for name in slots if name != result}
        slots[result] = replace(slots[result], role=Role.OUTPUT)
        return Probe(probe.expects, Plan("probe", slots, (step,)), inputs, probe.crc32)

    def _note(self, command: doc.Command, is_last: bool) -> None:
        """A Plan's slots tell what the commands around its dispatches do."""
        match command:
            case doc.Copy() if is_last:
                self._copies[command.target] = command.source
                if self._document.buffers[command.source].file:
                    self._change(command.source, spec=self._slots[command.target].spec)
            case doc.Copy():
                self._change(command.target, starts_as=self._names[command.source])
            case doc.WriteAddress(target=target, address=each):
                added = Address(each.at, self._names[each.buffer], each.offset)
                self._change(target, addresses=(*self._slots[target].addresses, added))
            case doc.ImageCopy():
                image = self._document.images[command.image]
                sides = image.extent_at(command.level)[: image.dimensions][::-1]
                self._hold_texels(command.buffer, image.format, (image.layers,) * image.arrayed + sides)
                self._change(command.buffer, image=Image(image.dimensions, image.arrayed))
                self._levels[command.image, command.level] = self._names[command.buffer]

    def _hold_texels(self, buffer: int, name: str, shape: tuple[int, ...]) -> None:
        texel, contents = FORMATS[name], np.empty(self._document.buffers[buffer].size, np.uint8)
        self._change(
            buffer, format=name, spec=Spec.of(contents.view(texel.dtype).reshape(*shape, texel.count))
        )

    def _change(self, buffer: int, **changes: Any) -> None:
        self._slots[buffer] = replace(self._slots[buffer], **changes)

    def _step(self, step: doc.Dispatch, waits: bool) -> Dispatch:
        pipeline, push = self._document.pipelines[step.pipeline], bytearray.fromhex(step.push)
        for address in step.addresses:
            struct.pack_into("<q", push, address.at, address.offset)
        sets = enumerate(self._document.sets[each] for each in step.sets)
        return Dispatch(
            Module(pipeline.module, self._read(pipeline.module), entry=pipeline.entry),
            step.groups,
            pipeline.local_size,
            bindings=tuple(self._binding(n, each) for n, found in sets for each in found.descriptors),
            push=bytes(push),
            addresses=tuple((each.at, self._names[each.buffer]) for each in step.addresses),
            shared_bytes=pipeline.shared_bytes,
            subgroup_size=pipeline.subgroup_size,
            load=step.load,
            barrier=waits,
        )

    def _binding(self, number: int, stored: doc.Descriptor) -> Binding:
        binding = Binding(number, stored.binding, b"", Descriptor[stored.type], element=stored.element)
        if span := stored.range:
            binding = replace(binding, source=self._names[span.buffer], offset=span.offset, size=span.size)
        if view := stored.view:
            first, *mips = (self._levels[view.image, view.first_level + n] for n in range(view.level_count))
            binding = replace(binding, source=first, mips=tuple(mips))
        if each := stored.sampler:
            address = next(name for name, mode in ADDRESS_MODES.items() if mode == each.address_mode)
            binding = replace(
                binding, sampler=Sampler(each.filter.lower(), address, each.mipmap_mode.lower())
            )
        return binding

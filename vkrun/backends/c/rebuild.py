"""From a folder back to a Bundle."""

import struct
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from vkrun.backends.c import document as doc
from vkrun.backends.c.bundle import Bundle, Port, Probe
from vkrun.backends.c.describe import ADDRESS_MODES
from vkrun.backends.c.folder import PLAN_FILE, read_document, read_file
from vkrun.ir.errors import UsageError
from vkrun.ir.plan import (
    Address,
    Array,
    Binding,
    Descriptor,
    Dispatch,
    Image,
    Module,
    Place,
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
        self._names = [tensor.name for tensor in document.tensors]
        self._constants = {
            tensor.name: self._contents(tensor, file)
            for tensor in document.tensors
            if (file := document.buffers[tensor.buffer].file)
        }
        self._roles = dict.fromkeys(self._constants, Role.INPUT)
        self._roles |= {self._names[port.tensor]: Role.INPUT for port in document.inputs}
        self._roles |= {self._names[port.tensor]: Role.OUTPUT for port in document.outputs}
        self._images = {
            self._names[level]: Image(image.dimensions, image.arrayed)
            for image in document.images
            for level in image.levels
        }
        sharers = Counter(each.buffer for each in document.tensors if each.name not in self._roles)
        self._arenas = [buffer for buffer, count in sharers.items() if count > 1]
        self._slots = {tensor.name: self._slot(tensor) for tensor in document.tensors}

    def bundle(self) -> Bundle:
        document = self._document
        copies = {self._names[port.tensor] for port in document.outputs if port.copy_of is not None}
        slots = {name: slot for name, slot in self._slots.items() if name not in copies}
        plan = Plan(document.name, slots, tuple(map(self._step, document.steps)))
        return Bundle(
            document.name, plan, self._constants, self._ports(document.inputs), self._ports(document.outputs)
        )

    def probe(self, probe: doc.Probe) -> Probe:
        step, result = self._step(probe.step), self._names[probe.tensor]
        slots = {name: self._slots[name] for each in step.bindings for name in each.slots}
        inputs = {name: self._constants[name] for name in slots if name != result}
        slots[result] = replace(slots[result], role=Role.OUTPUT)
        return Probe(probe.expects, Plan("probe", slots, (step,)), inputs, probe.crc32)

    def _ports(self, ports: Iterable[doc.Port]) -> list[Port]:
        return [
            Port(
                port.name,
                self._names[port.tensor if port.copy_of is None else port.copy_of],
                Spec(port.shape, self._document.tensors[port.tensor].dtype),
            )
            for port in ports
        ]

    def _contents(self, tensor: doc.Tensor, file: str) -> Array:
        data = np.frombuffer(self._read(file), np.uint8, tensor.size, tensor.offset)
        return data.view(tensor.dtype).reshape(tensor.shape)

    def _slot(self, tensor: doc.Tensor) -> Slot:
        is_shared = tensor.buffer in self._arenas
        return Slot(
            self._roles.get(tensor.name, Role.SCRATCH),
            Spec(tensor.shape, tensor.dtype),
            starts_as=None if tensor.starts_as is None else self._names[tensor.starts_as],
            image=self._images.get(tensor.name),
            place=Place(self._arenas.index(tensor.buffer), tensor.offset) if is_shared else None,
            format=tensor.format,
            addresses=tuple(
                Address(each.at, self._names[each.tensor], each.offset) for each in tensor.addresses
            ),
        )

    def _step(self, step: doc.Step) -> Dispatch:
        pipeline, push = self._document.pipelines[step.pipeline], bytearray.fromhex(step.push)
        for address in step.addresses:
            struct.pack_into("<q", push, address.at, address.offset)
        return Dispatch(
            Module(pipeline.module, self._read(pipeline.module), entry=pipeline.entry),
            step.groups,
            pipeline.local_size,
            bindings=tuple(map(self._binding, step.bindings)),
            push=bytes(push),
            addresses=tuple((each.at, self._names[each.tensor]) for each in step.addresses),
            shared_bytes=pipeline.shared_bytes,
            subgroup_size=pipeline.subgroup_size,
            load=step.load,
            barrier=step.barrier,
        )

    def _binding(self, stored: doc.Binding) -> Binding:
        binding = Binding(stored.set, stored.binding, b"", Descriptor[stored.type], element=stored.element)
        if span := stored.range:
            binding = replace(binding, source=self._names[span.tensor], offset=span.offset, size=span.size)
        if view := stored.view:
            levels = self._document.images[view.image].levels[view.first_level :][: view.level_count]
            first, *mips = (self._names[level] for level in levels)
            binding = replace(binding, source=first, mips=tuple(mips))
        if stored.sampler is not None:
            each = self._document.samplers[stored.sampler]
            address = next(name for name, mode in ADDRESS_MODES.items() if mode == each.address_mode)
            binding = replace(
                binding, sampler=Sampler(each.filter.lower(), address, each.mipmap_mode.lower())
            )
        return binding

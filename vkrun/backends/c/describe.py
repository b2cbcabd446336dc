"""From a Bundle to plan.json and the files that it names."""

import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np

from vkrun.backends.c import document as doc
from vkrun.backends.c.bundle import Bundle, Check, Port, Target, Trial
from vkrun.backends.c.needs import requirements
from vkrun.ir.dtypes import Category
from vkrun.ir.errors import UnsupportedError
from vkrun.ir.formats import format_of
from vkrun.ir.plan import (
    ALIGNMENT,
    Address,
    Array,
    Binding,
    Descriptor,
    Dispatch,
    Module,
    Role,
    Slot,
    Spec,
    round_up,
)
from vkrun.spirv import standalone

ADDRESS_MODES = {
    "border": "CLAMP_TO_BORDER",
    "edge": "CLAMP_TO_EDGE",
    "repeat": "REPEAT",
    "mirror": "MIRRORED_REPEAT",
}
_DATA_FILE_BYTES = 2**28  # constants share a buffer up to this size
_MOST_SETS, _MOST_PUSH_BYTES = 32, 4096  # that vkrun.h has room for


def describe(bundle: Bundle, target: Target, trial: Trial) -> tuple[doc.Document, dict[str, bytes]]:
    """The document's checksum is left for whoever writes it."""
    writer = _Writer(bundle)
    inputs = [writer.add_input(*port) for port in bundle.inputs]
    outputs = [writer.add_output(*port) for port in bundle.outputs]
    probes = [writer.add_probe(each.plan.slots, each.plan.steps[0], each.inputs) for each in target.probes]
    steps = list(map(writer.standalone, bundle.plan.steps))
    every_step = [step for step, _ in probes] + steps
    writer.lay_out(every_step, min(_DATA_FILE_BYTES, target.limits.allocation_bytes))

    def port(name: str, slot: str, shape: tuple[int, ...], copy_of: str | None = None) -> doc.Port:
        source = None if copy_of is None else writer.numbers[copy_of]
        return doc.Port(name=name, tensor=writer.numbers[slot], shape=shape, copy_of=source)

    described_probes = tuple(
        doc.Probe(
            expects=each.expects, step=writer.step(step), tensor=writer.numbers[result], crc32=each.crc32
        )
        for each, (step, result) in zip(target.probes, probes, strict=True)
    )
    described_steps = tuple(map(writer.step, steps))
    test = writer.test(trial, bundle.outputs)
    document = doc.Document(
        format="vkrun-plan",
        version=1,
        checksum=0,
        name=bundle.name,
        made_by=f"vkrun {version('vkrun')}",
        made_for=target.name,
        requires=requirements(every_step, writer.slots, target),
        inputs=tuple(port(*each) for each in inputs),
        outputs=tuple(port(*each) for each in outputs),
        files={name: doc.File.of(data) for name, data in writer.files.items()},
        buffers=tuple(writer.buffers),
        tensors=tuple(writer.tensors),
        images=tuple(writer.images),
        samplers=tuple(writer.samplers),
        pipelines=tuple(pipeline for pipeline, *_ in writer.pipelines),
        probes=described_probes,
        steps=described_steps,
        test=test,
    )
    return document, writer.files


def raw(array: Array) -> bytes:
    return np.ascontiguousarray(array, array.dtype.newbyteorder("=")).tobytes()


class _Writer:
    """First all that needs memory becomes a slot. After `lay_out`, steps can be described."""

    def __init__(self, bundle: Bundle) -> None:
        self.slots = dict(bundle.plan.slots)
        self.numbers: dict[str, int] = {}  # of the slots' tensors
        self.files: dict[str, bytes] = {}
        self.buffers: list[doc.Buffer] = []
        self.tensors: list[doc.Tensor] = []
        self.images: list[doc.Image] = []
        self.samplers: dict[doc.Sampler, int] = {}
        self.pipelines: dict[tuple[doc.Pipeline, object], int] = {}  # each with its layout
        self._constants = {name: raw(array) for name, array in bundle.constants.items()}
        self._ports: set[str] = set()
        self._fixed: dict[object, str] = {}
        self._modules: dict[object, Module] = {}
        self._module_files: dict[bytes, str] = {}
        self._sharers: Counter[int] = Counter()

    def add_input(self, name: str, slot: str, spec: Spec) -> tuple[str, str, tuple[int, ...]]:
        self.slots.setdefault(slot, Slot(Role.INPUT, spec))
        self._ports.add(slot)
        return name, slot, spec.shape

    def add_output(self, name: str, slot: str, spec: Spec) -> tuple[str, str, tuple[int, ...], str | None]:
        """One that is an input, a constant or another output gets a copy."""
        if slot in self._ports or slot in self._constants:
            return name, self._add(name, Slot(Role.OUTPUT, spec)), spec.shape, slot
        self._ports.add(slot)
        return name, slot, spec.shape, None

    def add_probe(
        self, slots: Mapping[str, Slot], step: Dispatch, inputs: Mapping[str, Array]
    ) -> tuple[Dispatch, str]:
        """Its step, which has only descriptors, and the slot of its result."""
        names = {name: self._add(f"probe: {name}", slot) for name, slot in slots.items()}
        self._constants |= {names[name]: raw(array) for name, array in inputs.items()}
        bindings = tuple(replace(each, source=names[str(each.source)]) for each in step.bindings)
        (result,) = slots.keys() - inputs.keys()
        return self.standalone(replace(step, bindings=bindings)), names[result]

    def standalone(self, step: Dispatch) -> Dispatch:
        """With its constants in its module, and a slot for the fixed bytes of each binding."""
        module = step.module
        if len(step.push) > _MOST_PUSH_BYTES or any(each.set >= _MOST_SETS for each in step.bindings):
            raise UnsupportedError(
                f"{module.name} is past an exported Plan's {_MOST_SETS} descriptor sets "
                f"or {_MOST_PUSH_BYTES:,} bytes of push constants"
            )
        if (key := (module, step.constants)) not in self._modules:
            code = standalone.specialized(standalone.without_folders(module.code), step.constants)
            self._modules[key] = replace(module, code=code)
        bindings = sorted(step.bindings, key=lambda each: (each.set, each.binding, each.element))
        return replace(
            step, module=self._modules[key], constants=(), bindings=tuple(map(self._named, bindings))
        )

    def lay_out(self, steps: Sequence[Dispatch], shared_bytes: int) -> None:
        self.numbers = {name: number for number, name in enumerate(self.slots)}
        places: dict[str, tuple[object, int]] = {}  # a key for the buffer, and the offset
        contents: list[bytearray] = []
        for name, slot in self.slots.items():
            if name in self._constants:
                data = self._constants[name]
                if not contents or (contents[-1] and len(contents[-1]) + len(data) > shared_bytes):
                    contents.append(bytearray())
                places[name] = len(contents) - 1, len(contents[-1])
                contents[-1] += data.ljust(round_up(len(data) or 1, ALIGNMENT), b"\0")
            else:
                places[name] = ((slot.place.arena,), slot.place.offset) if slot.place else (name, 0)
        sizes: dict[object, int] = {}
        for name, (key, offset) in places.items():
            sizes[key] = max(sizes.get(key, 0), offset + self.slots[name].spec.nbytes)
        for key, size in sizes.items():
            if isinstance(key, int):
                file = self._file(f"data/constants-{key}.bin", bytes(contents[key]))
                self.buffers.append(doc.Buffer(size=len(contents[key]), file=file))
            else:
                self.buffers.append(doc.Buffer(size=size))
        buffers = {key: number for number, key in enumerate(sizes)}
        bindings = [each for step in steps for each in step.bindings]
        texels = {name for each in bindings if each.kind.has_texels for name in each.slots}
        for name, (key, offset) in places.items():
            self.tensors.append(self._tensor(name, buffers[key], offset, name in texels))
        self._sharers.update(tensor.buffer for tensor in self.tensors)
        self.images += self._images([each for each in bindings if each.kind.is_image])

    def step(self, step: Dispatch) -> doc.Step:
        module, size = step.module, step.subgroup_size
        if module.code not in self._module_files:
            stem = re.sub(r"[^A-Za-z0-9_.-]+", "_", module.name)[-60:].removesuffix(".spv")
            name = f"modules/{len(self._module_files):03}-{stem}.spv"
            self._module_files[module.code] = self._file(name, module.code)
        pipeline = doc.Pipeline(
            module=self._module_files[module.code],
            entry=module.entry,
            local_size=step.local_size,
            shared_bytes=step.shared_bytes,
            subgroup_size=size,
            full_subgroups=bool(size and step.local_size[0] % size == 0),
        )
        layout = len(step.push), *((each.set, each.binding, each.kind) for each in step.bindings)
        push, addresses = _split_addresses(step.push, step.addresses)
        return doc.Step(
            pipeline=self.pipelines.setdefault((pipeline, layout), len(self.pipelines)),
            groups=step.groups,
            barrier=step.barrier,
            load=float(f"{step.load:.4g}"),
            push=push.hex(),
            addresses=self._addresses(addresses),
            bindings=tuple(self._binding(each, step.bindings) for each in step.bindings),
        )

    def test(self, trial: Trial, outputs: Sequence[Port]) -> doc.Test:
        def stored(number: int, check: Check) -> doc.Check:
            files: dict[str, Any] = {
                key: self._file(f"test/check-{number}.{key}", raw(array))
                for key in ("places", "low", "high", "flags", "want")
                if (array := getattr(check, key)) is not None
            }
            return doc.Check(
                name=check.name,
                output=[port.name for port in outputs].index(check.output),
                dtype=check.low.dtype.name,
                mask=check.mask,
                norm_limit=check.norm_limit,
                **files,
            )

        # Addresses differ from run to run.
        gave = {name: array for name, array in trial.gave.items() if not self.slots[name].addresses}
        return doc.Test(
            inputs=tuple(self._file(f"test/input-{n}.bin", raw(each)) for n, each in enumerate(trial.inputs)),
            checks=tuple(stored(number, check) for number, check in enumerate(trial.checks)),
            crc32s=tuple(zlib.crc32(raw(gave[port.slot])) if port.slot in gave else None for port in outputs),
        )

    def _add(self, name: str, slot: Slot) -> str:
        while name in self.slots:
            name += f"#{len(self.slots)}"
        self.slots[name] = slot
        return name

    def _file(self, name: str, data: bytes) -> str:
        self.files[name] = data
        return name

    def _named(self, binding: Binding) -> Binding:
        if isinstance(binding.source, str) or binding.kind is Descriptor.SAMPLER:
            return binding
        if (key := (binding.source, binding.addresses)) not in self._fixed:
            data, addresses = _split_addresses(binding.source, binding.addresses)
            slot = Slot(Role.INPUT, Spec((len(data),), "uint8"), addresses=addresses)
            self._fixed[key] = self._add("fixed bytes", slot)
            self._constants[self._fixed[key]] = data
        return replace(binding, source=self._fixed[key], addresses=())

    def _addresses(self, addresses: Iterable[Address]) -> tuple[doc.Address, ...]:
        return tuple(
            doc.Address(at=at, tensor=self.numbers[to], offset=offset) for at, to, offset in addresses
        )

    def _tensor(self, name: str, buffer: int, offset: int, has_texels: bool) -> doc.Tensor:
        slot = self.slots[name]
        if any(address.at % 4 for address in slot.addresses):
            raise UnsupportedError(f"an address in {name} lies at no multiple of 4, so it cannot be exported")
        return doc.Tensor(
            name=name,
            dtype=slot.spec.dtype,
            shape=slot.spec.shape,
            buffer=buffer,
            offset=offset,
            size=slot.spec.nbytes,
            starts_as=None if slot.starts_as is None else self.numbers[slot.starts_as],
            addresses=self._addresses(slot.addresses),
            format=format_of(slot).name if has_texels else None,
        )

    def _images(self, bindings: Sequence[Binding]) -> Iterator[doc.Image]:
        """A level that is also bound alone belongs to the longest chain that has it."""
        taken: set[str] = set()
        for levels in sorted((each.slots for each in bindings), key=len, reverse=True):
            slot = self.slots[levels[0]]
            if slot.image and taken.isdisjoint(levels):
                taken.update(levels)
                stores = {each.kind is Descriptor.STORAGE_IMAGE for each in bindings if each.source in levels}
                yield doc.Image.model_validate(
                    {
                        "dimensions": slot.image.dimensions,
                        "arrayed": slot.image.arrayed,
                        "extent": slot.image.extent(slot.spec),
                        "layers": slot.image.layers(slot.spec),
                        "usage": ["STORAGE" if each else "SAMPLED" for each in sorted(stores)],
                        "levels": [self.numbers[name] for name in levels],
                    }
                )

    def _binding(self, binding: Binding, beside: Sequence[Binding]) -> doc.Binding:
        keys: dict[str, Any] = {"type": binding.kind.name}
        if binding.kind.is_image:
            keys["view"] = self._view(binding.slots)
        elif binding.kind is not Descriptor.SAMPLER:
            number = self.numbers[str(binding.source)]
            tensor = self.tensors[number]
            reaches_end = binding.size is None and self._sharers[tensor.buffer] == 1
            may_widen = binding.kind is Descriptor.STORAGE_BUFFER and reaches_end and not binding.exact
            size = binding.range(tensor.size)
            keys["range"] = doc.Range(tensor=number, offset=binding.offset, size=size, exact=not may_widen)
        if sampler := binding.sampler:
            met = [format_of(self.slots[str(each.source)]).category for each in binding.sampled(beside)]
            described = doc.Sampler.model_validate(
                {
                    "filter": sampler.filter.upper(),
                    "mipmap_mode": sampler.mip_filter.upper(),
                    "address_mode": ADDRESS_MODES[sampler.address],
                    "border_color": f"{'FLOAT' if Category.FLOAT in met else 'INT'}_TRANSPARENT_BLACK",
                }
            )
            keys["sampler"] = self.samplers.setdefault(described, len(self.samplers))
        return doc.Binding(set=binding.set, binding=binding.binding, element=binding.element, **keys)

    def _view(self, names: Sequence[str]) -> doc.View:
        levels = tuple(self.numbers[name] for name in names)
        for number, image in enumerate(self.images):
            for first in range(len(image.levels)):
                if image.levels[first : first + len(levels)] == levels:
                    return doc.View(image=number, first_level=first, level_count=len(levels))
        raise UnsupportedError(f"the levels {', '.join(names)} lie partly in another image")


def _split_addresses(data: bytes, addresses: Iterable[tuple[int, str]]) -> tuple[bytes, tuple[Address, ...]]:
    """A Plan keeps an address's offset in the bytes where the address will go. plan.json states it."""
    cleared, found = bytearray(data), []
    for at, slot in addresses:
        found.append(Address(at, slot, int.from_bytes(data[at : at + 8], "little", signed=True)))
        cleared[at : at + 8] = bytes(8)
    return bytes(cleared), tuple(found)

"""From a Bundle to plan.json and the files that it names."""

import re
import zlib
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import Any, TypeVar

from vkrun.backends.c import document as doc
from vkrun.backends.c.bundle import Bundle, Check, Port, Target, Trial
from vkrun.backends.c.memory import Memory, raw, split_addresses
from vkrun.backends.c.needs import can_require_subgroup_size, requirements
from vkrun.ir.dtypes import Category
from vkrun.ir.errors import UnsupportedError
from vkrun.ir.formats import format_of
from vkrun.ir.plan import (
    Binding,
    Descriptor,
    Dispatch,
    Limits,
    Module,
)
from vkrun.spirv import standalone

ADDRESS_MODES = {
    "border": "CLAMP_TO_BORDER",
    "edge": "CLAMP_TO_EDGE",
    "repeat": "REPEAT",
    "mirror": "MIRRORED_REPEAT",
}
_BARRIER = doc.Barrier(do="barrier")
_Item = TypeVar("_Item", bound=Hashable)


def describe(bundle: Bundle, target: Target, trial: Trial) -> tuple[doc.Document, dict[str, bytes]]:
    """The document's checksum is left for whoever writes it."""
    memory = Memory(bundle, target.limits)
    writer = _Writer(memory, target.limits)
    probing = [(writer.standalone(step), result) for step, result in map(memory.add_probe, target.probes)]
    steps = list(map(writer.standalone, bundle.plan.steps))
    every_step = [step for step, _ in probing] + steps
    memory.lay_out(every_step)
    probes = [
        doc.Probe(
            expects=each.expects,
            dispatch=writer.dispatch(step),
            buffer=memory.buffer(result),
            crc32=each.crc32,
        )
        for each, (step, result) in zip(target.probes, probing, strict=True)
    ]
    commands, test = writer.commands(steps), writer.test(trial, bundle.outputs)
    files = memory.files | writer.files

    def ports(listed: Sequence[Port]) -> tuple[doc.Port, ...]:
        return tuple(doc.Port(name=name, dtype=spec.dtype, shape=spec.shape) for name, _, spec in listed)

    document = doc.Document(
        format="vkrun-plan",
        version=1,
        checksum=0,
        name=bundle.name,
        made_by=f"vkrun {version('vkrun')}",
        made_for=target.name,
        requires=requirements(every_step, memory.slots, max(each.size for each in memory.buffers), target),
        inputs=ports(bundle.inputs),
        outputs=ports(bundle.outputs),
        files={name: doc.File.of(data) for name, data in files.items()},
        buffers=tuple(memory.buffers),
        images=tuple(memory.images.values()),
        set_layouts=tuple(writer.set_layouts),
        sets=tuple(writer.sets),
        pipelines=tuple(writer.pipelines),
        probes=tuple(probes),
        commands=tuple(commands),
        test=test,
    )
    return document, files


class _Writer:
    def __init__(self, memory: Memory, limits: Limits) -> None:
        self._memory, self._limits = memory, limits
        self.files: dict[str, bytes] = {}
        self.set_layouts: dict[tuple[doc.LayoutBinding, ...], int] = {}
        self.sets: dict[doc.Set, int] = {}
        self.pipelines: dict[doc.Pipeline, int] = {}
        self._modules: dict[object, Module] = {}
        self._module_files: dict[bytes, str] = {}

    def standalone(self, step: Dispatch) -> Dispatch:
        """With its constants in its module, and a slot for the fixed bytes of each binding."""
        module = step.module
        if len(step.push) > doc.MOST_PUSH_BYTES:
            raise UnsupportedError(
                f"{module.name} is past an exported Plan's {doc.MOST_PUSH_BYTES:,} bytes of push constants"
            )
        if (key := (module, step.constants)) not in self._modules:
            code = standalone.specialized(standalone.without_folders(module.code), step.constants)
            self._modules[key] = replace(module, code=code)
        bindings = sorted(step.bindings, key=lambda each: (each.set, each.binding, each.element))
        return replace(
            step, module=self._modules[key], constants=(), bindings=tuple(map(self._memory.named, bindings))
        )

    def commands(self, steps: Sequence[Dispatch]) -> list[doc.Command]:
        memory = self._memory

        def copies(sources: Mapping[str, str]) -> Iterator[doc.Copy]:
            for target, source in sources.items():
                if size := memory.slots[source].spec.nbytes:
                    yield doc.Copy(
                        do="copy", source=memory.buffer(source), target=memory.buffer(target), size=size
                    )

        def image_copies(do: Any, slots: Iterable[str]) -> Iterator[doc.ImageCopy]:
            for image, levels in enumerate(memory.images):
                for name in (each for each in levels if each in slots):
                    yield doc.ImageCopy(
                        do=do, buffer=memory.buffer(name), image=image, level=levels.index(name)
                    )

        def addresses() -> Iterator[doc.WriteAddress]:
            for name, each in (
                (name, each) for name, slot in memory.slots.items() for each in slot.addresses
            ):
                if each.at % 4:
                    raise UnsupportedError(
                        f"an address in {name} lies at no multiple of 4, so it cannot be exported"
                    )
                yield doc.WriteAddress(
                    do="write_address", target=memory.buffer(name), address=memory.address(each)
                )

        def dispatches() -> Iterator[doc.Command]:
            for number, step in enumerate(steps):
                yield from [_BARRIER] * bool(number and step.barrier)
                yield self.dispatch(step)

        stages: list[Iterable[doc.Command]] = [
            copies({name: slot.starts_as for name, slot in memory.slots.items() if slot.starts_as}),
            addresses(),
            image_copies("copy_to_image", memory.slots),
            dispatches(),
            image_copies("copy_from_image", memory.outputs),
            copies(memory.copies),
        ]
        return [each for stage in map(list, stages) if stage for each in (_BARRIER, *stage)][1:]

    def dispatch(self, step: Dispatch) -> doc.Dispatch:
        module, size = step.module, step.subgroup_size
        if module.code not in self._module_files:
            stem = re.sub(r"[^A-Za-z0-9_.-]+", "_", module.name)[-60:].removesuffix(".spv")
            name = f"modules/{len(self._module_files):03}-{stem}.spv"
            self._module_files[module.code] = self._file(name, module.code)
        sets = [
            self._set(step, number) for number in range(step.bindings[-1].set + 1 if step.bindings else 0)
        ]
        pipeline = doc.Pipeline(
            module=self._module_files[module.code],
            entry=module.entry,
            set_layouts=tuple(each.layout for each in sets),
            push_bytes=len(step.push),
            subgroup_size=size if can_require_subgroup_size(self._limits) else None,
            full_subgroups=bool(size and step.local_size[0] % size == 0),
            local_size=step.local_size,
            shared_bytes=step.shared_bytes,
        )
        push, addresses = split_addresses(step.push, step.addresses)
        return doc.Dispatch(
            do="dispatch",
            pipeline=_numbered(self.pipelines, pipeline),
            sets=tuple(_numbered(self.sets, each) for each in sets),
            push=push.hex(),
            addresses=tuple(map(self._memory.address, addresses)),
            groups=step.groups,
            load=float(f"{step.load:.4g}"),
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
        gave = {name: array for name, array in trial.gave.items() if not self._memory.slots[name].addresses}
        return doc.Test(
            inputs=tuple(self._file(f"test/input-{n}.bin", raw(each)) for n, each in enumerate(trial.inputs)),
            checks=tuple(stored(number, check) for number, check in enumerate(trial.checks)),
            crc32s=tuple(zlib.crc32(raw(gave[port.slot])) if port.slot in gave else None for port in outputs),
        )

    def _set(self, step: Dispatch, number: int) -> doc.Set:
        descriptors = [self._descriptor(each, step.bindings) for each in step.bindings if each.set == number]
        last = {each.binding: each for each in descriptors}.values()
        layout = tuple(
            doc.LayoutBinding(binding=each.binding, type=each.type, count=each.element + 1) for each in last
        )
        return doc.Set(layout=_numbered(self.set_layouts, layout), descriptors=tuple(descriptors))

    def _descriptor(self, binding: Binding, beside: Sequence[Binding]) -> doc.Descriptor:
        keys: dict[str, Any] = {"type": binding.kind.name}
        if binding.kind.is_image:
            keys["view"] = self._memory.view(tuple(binding.slots))
        elif binding.kind is not Descriptor.SAMPLER:
            keys["range"] = self._memory.range(binding, str(binding.source))
        if sampler := binding.sampler:
            met = [
                format_of(self._memory.slots[str(each.source)]).category for each in binding.sampled(beside)
            ]
            keys["sampler"] = {
                "filter": sampler.filter.upper(),
                "mipmap_mode": sampler.mip_filter.upper(),
                "address_mode": ADDRESS_MODES[sampler.address],
                "border_color": f"{'FLOAT' if Category.FLOAT in met else 'INT'}_TRANSPARENT_BLACK",
            }
        return doc.Descriptor(binding=binding.binding, element=binding.element, **keys)

    def _file(self, name: str, data: bytes) -> str:
        self.files[name] = data
        return name


def _numbered(known: dict[_Item, int], item: _Item) -> int:
    return known.setdefault(item, len(known))

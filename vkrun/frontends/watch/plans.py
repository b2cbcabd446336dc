"""A dispatch and its snapshot, as a Plan of one step."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from vkrun.frontends.watch import texels
from vkrun.frontends.watch.commands import GRID_BYTES, Descriptor, Launch
from vkrun.frontends.watch.regions import Region, Window, bound_windows, pointers_in, regions_of
from vkrun.frontends.watch.resources import Buffer
from vkrun.frontends.watch.snapshots import Snapshot
from vkrun.ir.errors import ShaderError, UnsupportedError
from vkrun.ir.plan import Address, Array, Binding, Dispatch, Grid, Plan, Role, Slot, Spec
from vkrun.ir.plan import Descriptor as Kind
from vkrun.spirv.layout import scalar_names
from vkrun.spirv.reflect import Reflection, Resource

_LAST_PLAIN_TYPE = 9  # of VkDescriptorType
BEFORE = "_before"  # ends the name of the input that an output starts as


class Replica:
    """Raises UnsupportedError, with the reason, for a dispatch that no Plan can stand for."""

    def __init__(self, launch: Launch, snapshot: Snapshot, addressable: Iterable[Buffer]) -> None:
        self.launch, self.snapshot = launch, snapshot
        pipeline = launch.pipeline
        if isinstance(pipeline.reflection, ShaderError):
            raise UnsupportedError(str(pipeline.reflection))
        if any(launch.base):
            raise UnsupportedError("vkCmdDispatchBase with a base other than zero is not understood")
        self.reflection: Reflection = pipeline.reflection
        self._addressable = list(addressable) if pipeline.has_addresses else []
        push_bytes = self.reflection.push.size if self.reflection.push else 0
        self._push = launch.push.ljust(push_bytes + 3, b"\0")[: push_bytes + -push_bytes % 4]
        self.reached_from_buffers: set[Buffer] = set()
        self.regions: dict[str, Region] = {}
        self.inputs: dict[str, Array] = {}
        self.unwritten: dict[str, Array] = {}  # a bool for each byte, of the slots that have any
        self.has_unwritten_grid = False  # of an indirect dispatch
        for region in regions_of(self._windows()):
            self.regions[self._name(region)] = region
        slots = {name: self._slot(name, region) for name, region in self.regions.items()}
        self.plan = Plan(pipeline.name, slots, (self._dispatch(),))

    def before(self, name: str) -> Array:
        return self.inputs[self.plan.slots[name].starts_as or name]

    def after(self, name: str) -> Array:
        """As the device left it."""
        region, spec = self.regions[name], self.plan.slots[name].spec
        data = self._contents(region.windows[0], region.start, region.stop, after=True)
        return data.view(spec.dtype).reshape(spec.shape)

    def _contents(self, window: Window, start: int, stop: int, after: bool = False) -> Array:
        data = self.snapshot.contents(window.resource.space, start, stop, after)
        if data is None:
            way_out = "" if window.descriptor else "; --all copies every buffer that has an address"
            raise UnsupportedError(f"the contents of {window.resource} could not be recorded{way_out}")
        return data

    def _windows(self) -> list[Window]:
        """Those of the descriptors, and every buffer that an address in any of them leads to."""
        windows = bound_windows(self.launch, self.snapshot.capture)
        reached: set[Buffer] = set()

        def follow(data: Array, step: int) -> list[Buffer]:
            targets = list(
                dict.fromkeys(each for each, _ in pointers_in(data, step, self._addressable).values())
            )
            windows.extend(Window(each, each.bytes()) for each in targets if each not in reached)
            reached.update(targets)
            return targets

        follow(np.frombuffer(self._push, np.uint8), 4)
        for window in windows if self._addressable else ():  # it grows meanwhile
            if isinstance(window.resource, Buffer):
                data = self._contents(window, window.spans.start, window.spans.stop)
                self.reached_from_buffers.update(follow(data, 8))
        return windows

    def _variables(self, descriptor: Descriptor) -> list[Resource]:
        return self.launch.pipeline.variables[descriptor.set, descriptor.binding]

    def _name(self, region: Region) -> str:
        """The debug name, or else the shader's own; fit for a case file."""
        window = region.windows[0]
        own = self._variables(window.descriptor)[0].names[-1:] if window.descriptor else ()
        plain = f"binding{window.descriptor.binding}" if window.descriptor else f"buffer{window.resource.id}"
        words = re.findall(r"[A-Za-z0-9]+", window.resource.name or next(iter(own), ""))
        name = "_".join(words if words and words[0][0].isalpha() else [plain, *words])[:60]
        name += f"_level{window.level}" * bool(window.level)
        while name in self.regions or name.endswith(BEFORE):
            name += f"_{len(self.regions)}"
        return name

    def _slot(self, name: str, region: Region) -> Slot:
        window = region.windows[0]
        data = self._contents(window, region.start, region.stop)
        if unwritten := self.snapshot.unwritten(window.resource.space, region.start, data):
            self.unwritten[name] = unwritten.flags(region.start, data.size)
        viewed = [each for each in region.windows if each.descriptor and each.descriptor.view]
        if viewed:
            slot = texels.slot_of(region, viewed, self.snapshot.capture)
        else:
            dtype = self._element_type(region)
            slot = Slot(Role.INPUT, Spec((data.size // np.dtype(dtype).itemsize,), dtype))
            addresses = pointers_in(data, 8, self._addressable).items()
            slot = replace(slot, addresses=tuple(Address(at, *self._locate(*to)) for at, to in addresses))
        if any(self._is_writable(each) for each in region.windows):
            slot = replace(slot, role=Role.OUTPUT, starts_as=name + BEFORE)
        self.inputs[slot.starts_as or name] = data.view(slot.spec.dtype).reshape(slot.spec.shape)
        return slot

    def _is_writable(self, window: Window) -> bool:
        return not window.descriptor or any(
            "write" in each.access for each in self._variables(window.descriptor)
        )

    def _element_type(self, region: Region) -> str:
        """The one type of number that the shader keeps there, or else words."""
        descriptors = [each.descriptor for each in region.windows if each.descriptor]
        names = {
            name
            for each in descriptors
            for variable in self._variables(each)
            for name in scalar_names(variable.type)
        }
        choices = (*(names - {"bool", "address"} if len(names) == 1 else ()), "uint32", "uint8")
        return next(name for name in choices if (region.stop - region.start) % np.dtype(name).itemsize == 0)

    def _locate(self, buffer: Buffer, offset: int) -> tuple[str, int]:
        """The slot that holds a byte of a buffer, and where."""
        at = buffer.start + offset
        for name, region in self.regions.items():
            if region.resource.space is buffer.space and region.start <= at < region.stop:
                return name, at - region.start
        raise UnsupportedError(f"an address in {buffer} is not aligned to 8 bytes")

    def _dispatch(self) -> Dispatch:
        pipeline, push, addresses = self.launch.pipeline, bytearray(self._push), []
        for at, target in pointers_in(np.frombuffer(self._push, np.uint8), 4, self._addressable).items():
            name, offset = self._locate(*target)
            push[at : at + 8] = offset.to_bytes(8, "little")
            addresses.append((at, name))
        known = {constant.id for constant in self.reflection.all_constants}
        constants = tuple(each for each in pipeline.constants if each[0] in known)
        return Dispatch(
            self.reflection.module,
            self._groups(),
            self.reflection.local_size(constants),
            constants,
            tuple(self._bindings()),
            bytes(push),
            tuple(addresses),
            self.reflection.shared_bytes(constants),
            pipeline.subgroup_size,
        )

    def _groups(self) -> Grid:
        if not self.launch.indirect:
            return self.launch.groups
        buffer, offset = self.launch.indirect
        start = buffer.start + offset
        if offset + GRID_BYTES > buffer.size:
            raise UnsupportedError(f"its grid lies outside {buffer}")
        data = self._contents(Window(buffer, buffer.bytes()), start, start + GRID_BYTES)
        self.has_unwritten_grid = bool(self.snapshot.unwritten(buffer.space, start, data))
        x, y, z = map(int, data.view("<u4"))
        return x, y, z

    def _bindings(self) -> Iterator[Binding]:
        for set_, binding in self.launch.pipeline.variables:
            elements = [
                each for each in self.launch.descriptors if (each.set, each.binding) == (set_, binding)
            ]
            if not elements:
                raise UnsupportedError(f"no descriptor was seen for set {set_}, binding {binding}")
            by_element = {each.element: each for each in elements}
            for element in range(max(by_element) + 1):
                yield self._binding(
                    by_element.get(element) or elements[0]._replace(element=element, resource=None)
                )

    def _binding(self, descriptor: Descriptor) -> Binding:
        place = f"set {descriptor.set}, binding {descriptor.binding}"
        variables = self._variables(descriptor)
        if descriptor.type > _LAST_PLAIN_TYPE or not (kind := variables[0].kind):
            raise UnsupportedError(f"{place} is {texels.describe_other(descriptor.type, variables[0])}")
        binding = Binding(descriptor.set, descriptor.binding, b"", kind, True, descriptor.element)
        if kind.has_sampler:
            windows = (each for region in self.regions.values() for each in region.windows)
            met = [each.level for each in windows if kind is Kind.SAMPLER or each.descriptor == descriptor]
            depth = (max(met, default=0) + 1) * self.launch.pipeline.samples
            sampler = texels.sampler_of(descriptor.sampler, self.snapshot.capture, depth)
            binding = replace(binding, sampler=sampler)
        levels = sorted(
            (
                window.level,
                name,
                window.spans.start - region.start,
                window.spans.size,
                region.stop - region.start,
            )
            for name, region in self.regions.items()
            for window in region.windows
            if window.descriptor == descriptor
        )
        if not levels:
            is_hole = variables[0].is_array and not descriptor.resource  # which the shader need not pick
            if kind.has_texels and kind is not Kind.SAMPLER and not is_hole:
                raise UnsupportedError(f"{place} has no image, or a view of some slices of a volume")
            return binding
        _, name, offset, size, whole = levels[0]
        mips = tuple(level[1] for level in levels[1:])
        return replace(binding, source=name, offset=offset, size=None if size == whole else size, mips=mips)

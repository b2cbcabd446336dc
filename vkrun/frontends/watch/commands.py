"""The commands of a command buffer, read from the layer's records."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vkrun.frontends.watch import masks
from vkrun.frontends.watch.capture import Capture
from vkrun.frontends.watch.pipelines import Pipeline
from vkrun.frontends.watch.resources import Image, Resource
from vkrun.frontends.watch.spans import EVERYTHING, NOTHING, Spans
from vkrun.ir.plan import Grid

GRID_BYTES = 12  # of an indirect dispatch
_WHOLE_SIZE = (1 << 64) - 1
_TRANSFER_STAGES = {"Blit": masks.BLIT, "Resolve": masks.RESOLVE, "Copy": masks.COPY, "Clear": masks.CLEAR}


class Access(NamedTuple):
    resource: Resource
    spans: Spans  # in the resource's space
    kind: int  # one of `masks`
    stage: int
    certain: bool = True  # else the command could touch these bytes, and it is not known whether it did
    atomic: bool = False

    @property
    def writes(self) -> bool:
        return self.kind in (masks.STORAGE_WRITE, masks.TRANSFER_WRITE)


class Descriptor(NamedTuple):
    set: int
    binding: int
    element: int
    type: int  # a VkDescriptorType
    resource: Resource | None
    offset: int
    size: int
    view: int  # a blob, as is the sampler
    sampler: int


@dataclass(eq=False)
class Command:
    """By itself, one that is not understood."""

    name: str
    number: int = 0  # among the dispatches and transfers of its command buffer
    labels: tuple[str, ...] = ()
    overruns: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        labels = f', under "{" > ".join(self.labels)}"' if self.labels else ""
        return f"{self.name} (command {self.number}{labels})"


@dataclass(eq=False)
class Transfer(Command):
    accesses: list[Access] = field(default_factory=list)
    copies: list[tuple[Access, Access]] = field(default_factory=list)  # between buffers


@dataclass(eq=False, kw_only=True)
class Launch(Command):
    """A dispatch, as the program recorded it."""

    pipeline: Pipeline
    groups: Grid  # zeros if it is indirect
    base: Grid
    push: bytes
    descriptors: list[Descriptor]  # those that the code uses
    indirect: tuple[Resource, int] | None
    after_unknown: tuple[str, ...]  # the commands before it that are not understood
    snapshot: int = 0

    @cached_property
    def resources(self) -> list[Resource]:
        """Those that must be alive."""
        plain = (
            each
            for each in self.descriptors
            if not self.pipeline.variables[each.set, each.binding][0].is_array
        )
        return [each.resource for each in plain if each.resource] + list((self.indirect or ())[:1])


class Dependency(NamedTuple):
    from_stages: int
    to_stages: int
    from_access: int = 0
    to_access: int = 0
    resource: Resource | None = None  # None: all memory
    spans: Spans = EVERYTHING


class Barrier(NamedTuple):
    dependencies: list[Dependency]
    event: int | None  # that it waits for


class SetEvent(NamedTuple):
    event: int
    stages: int


class ResetEvent(NamedTuple):
    event: int


class GraphicsTarget(NamedTuple):
    resource: Resource


Recorded = Command | Barrier | SetEvent | ResetEvent | GraphicsTarget


class CommandReader:
    """Each `_on_` method takes the record of that name. Those of a command's parts come before its own."""

    def __init__(
        self, capture: Capture, resources: Mapping[int, Resource], pipeline_of: Callable[[int], Pipeline]
    ) -> None:
        self._capture, self._resources, self._pipeline_of = capture, resources, pipeline_of
        self.commands: list[Recorded] = []
        self._labels: tuple[str, ...] = ()
        self._unknown: tuple[str, ...] = ()
        self._count = 0
        self._begin()

    def read(self, blob: int) -> None:
        for name, numbers in self._capture.records(blob):
            if name.startswith("vkCmd"):
                self._add(Command(name))
                self._unknown = tuple(dict.fromkeys((*self._unknown, name)))
            else:
                getattr(self, f"_on_{name}")(*numbers)

    def _begin(self) -> None:
        self._descriptors: list[Descriptor] = []
        self._dependencies: list[Dependency] = []
        self._transfer = Transfer("")
        self._indirect: tuple[Resource, int] | None = None
        self._box: tuple[bool, int, int, int, int] | None = None  # of the latest texels

    def _add(self, command: Recorded) -> None:
        if isinstance(command, Command):
            self._count += 1
            command.number, command.labels = self._count, self._labels
        self.commands.append(command)
        self._begin()

    def _on_execute(self, blob: int) -> None:
        self.read(blob)

    def _on_label(self, text: int) -> None:
        self._labels += (self._capture.text(text),)

    def _on_end_label(self) -> None:
        self._labels = self._labels[:-1]

    def _on_graphics_target(self, resource: int) -> None:
        self.commands.append(GraphicsTarget(self._resources[resource]))

    def _on_descriptor(
        self, set_: int, binding: int, element: int, type_: int, resource: int, *rest: int
    ) -> None:
        self._descriptors.append(
            Descriptor(set_, binding, element, type_, self._resources.get(resource), *rest)
        )

    def _on_indirect(self, buffer: int, offset: int) -> None:
        self._indirect = self._resources[buffer], offset

    def _on_dispatch(self, blob: int, push: int, x: int, y: int, z: int, *base: int) -> None:
        pipeline = self._pipeline_of(blob)
        launch = Launch(
            f"the dispatch of {pipeline.name}",
            pipeline=pipeline,
            groups=(x, y, z),
            base=(base[0], base[1], base[2]),
            push=self._capture.blob(push),
            descriptors=list(_used(self._descriptors, pipeline)),
            indirect=self._indirect,
            after_unknown=self._unknown,
        )
        for each in launch.descriptors:
            if each.resource and not each.resource.is_gone:
                verb = f"has set {each.set}, binding {each.binding} cover"
                launch.overruns += _overrun(verb, each.resource, each.offset, each.size)
        if self._indirect:
            launch.overruns += _overrun("reads its grid from", *self._indirect, GRID_BYTES)
        self._add(launch)

    def _on_snapshot(self, snapshot: int) -> None:
        assert isinstance(self.commands[-1], Launch)
        self.commands[-1].snapshot = snapshot

    def _touch(self, resource: Resource, spans: Spans, writes: bool) -> Access:
        access = Access(resource, spans, masks.TRANSFER_WRITE if writes else masks.TRANSFER_READ, 0)
        self._transfer.accesses.append(access)
        return access

    def _touch_bytes(self, buffer: int, offset: int, size: int, writes: bool) -> Access:
        resource = self._resources.get(buffer) or Resource(0, "")
        if buffer and size != _WHOLE_SIZE:
            self._transfer.overruns += _overrun("writes" if writes else "reads", resource, offset, size)
        return self._touch(resource, resource.bytes(offset, size), writes)

    def _on_copy(self, source: int, source_offset: int, target: int, target_offset: int, size: int) -> None:
        read = self._touch_bytes(source, source_offset, size, False)
        self._transfer.copies.append((read, self._touch_bytes(target, target_offset, size, True)))

    def _on_fill(self, buffer: int, offset: int, size: int) -> None:
        self._touch_bytes(buffer, offset, size, True)

    def _on_texels(self, id_: int, writes: int, level: int, layer: int, layers: int, *box: int) -> None:
        x, y, z, width, height, depth = box
        self._box = None
        if isinstance(image := self._resources.get(id_), Image):
            self._touch(
                image, image.box(level, layer, layers, (x, y, z), (width, height, depth)), bool(writes)
            )
            self._box = (
                bool(writes),
                image.texel_bytes_at(level),
                width,
                height,
                depth * min(layers, image.layers),
            )

    def _on_rows(self, id_: int, offset: int, row_length: int, image_height: int) -> None:
        if not (buffer := self._resources.get(id_)):
            return
        to_image, texel_bytes, width, height, planes = self._box or (False, 1, 0, 0, 0)
        rows = np.arange(planes)[:, None] * max(image_height, height) + np.arange(height)
        starts = buffer.start + offset + rows * max(row_length, width) * texel_bytes
        self._touch(buffer, Spans.rows(starts, width * texel_bytes) & buffer.bytes(), not to_image)
        if not to_image and (not self._box or texel_bytes == 1):  # the size of its texels may not be known
            self.commands.append(GraphicsTarget(buffer))

    def _on_clear(self, id_: int, *subresources: int) -> None:
        if isinstance(image := self._resources.get(id_), Image):
            self._touch(image, image.subresources(*subresources), True)

    def _on_transfer(self, text: int) -> None:
        transfer = self._transfer
        transfer.name = self._capture.text(text)
        # Drivers differ on whether a fill or an update is a copy or a clear.
        stages = (
            stage for word, stage in _TRANSFER_STAGES.items() if transfer.name.startswith(f"vkCmd{word}")
        )
        stage = next(stages, masks.COPY | masks.CLEAR)
        transfer.accesses = [each._replace(stage=stage) for each in transfer.accesses if each.spans]
        self._add(transfer)

    def _on_dependency_of_memory(
        self, from_stages: int, to_stages: int, from_access: int, to_access: int
    ) -> None:
        self._dependencies.append(Dependency(from_stages, to_stages, from_access, to_access))

    def _on_dependency_of_buffer(self, *numbers: int) -> None:
        id_, offset, size = numbers[4:]
        buffer = self._resources.get(id_) or Resource(0, "")
        self._depend(numbers, buffer, buffer.bytes(offset, size))

    def _on_dependency_of_image(self, *numbers: int) -> None:
        image = self._resources.get(numbers[4]) or Resource(0, "")
        self._depend(
            numbers, image, image.subresources(*numbers[5:]) if isinstance(image, Image) else NOTHING
        )

    def _depend(self, numbers: tuple[int, ...], resource: Resource, spans: Spans) -> None:
        from_stages, to_stages, from_access, to_access = numbers[:4]
        self._dependencies.append(Dependency(from_stages, to_stages, from_access, to_access, resource, spans))

    def _on_barrier(self, event: int | None = None) -> None:
        self._add(Barrier(self._dependencies, event))

    def _on_set_event(self, event: int) -> None:
        stages = 0
        for each in self._dependencies:
            stages |= each.from_stages
        self._add(SetEvent(event, stages))

    def _on_reset_event(self, event: int) -> None:
        self._add(ResetEvent(event))


def _used(descriptors: list[Descriptor], pipeline: Pipeline) -> Iterator[Descriptor]:
    """An array may hold stale descriptors, as long as the shader does not pick them."""
    for each in descriptors:
        if variables := pipeline.variables.get((each.set, each.binding)):
            is_stale = variables[0].is_array and each.resource and each.resource.is_gone
            yield each._replace(resource=None) if is_stale else each


def _overrun(verb: str, buffer: Resource, offset: int, size: int) -> list[str]:
    if offset + size <= buffer.size:
        return []
    return [f"{verb} bytes {offset:,} to {offset + size - 1:,} of {buffer}, which has {buffer.size:,} bytes"]

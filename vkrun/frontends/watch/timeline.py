"""A capture's log, played back in an order in which the device could have run it."""

from bisect import bisect_left
from collections import deque
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from vkrun.frontends.watch import masks
from vkrun.frontends.watch.capture import Capture
from vkrun.frontends.watch.commands import CommandReader, Recorded, ResetEvent
from vkrun.frontends.watch.pipelines import Pipeline
from vkrun.frontends.watch.resources import Buffer, Chroma, Image, Resource, Space
from vkrun.frontends.watch.spans import EVERYTHING, NOTHING, Spans
from vkrun.ir.device_info import DeviceInfo

_KINDS = ("other", "integrated", "discrete", "virtual", "cpu")  # in VkPhysicalDeviceType's order
_MODULE, _PIPELINE, _SHADER_OBJECT = 15, 19, 1000482000  # as VkObjectType


@dataclass(eq=False)
class Device:
    info: DeviceInfo
    subgroup_size: int  # 0 if its instance could not ask
    addressable: dict[int, Buffer] = field(default_factory=dict)  # by id


@dataclass(eq=False)
class Queue:
    device: Device
    number: int
    waiting: deque["Step"] = field(default_factory=deque)  # behind a wait whose signal is not yet submitted


@dataclass(eq=False)
class Semaphore:
    timeline: bool
    logged: int  # the log has each value as a step from this
    signals: list[int]  # the values so far. A binary one counts its signals


class Run(NamedTuple):
    """One execution of a command buffer."""

    queue: Queue
    number: int
    commands: list[Recorded]
    updated: dict[Pipeline, bool]  # whose descriptors changed after their dispatch was recorded: may they?


class Signal(NamedTuple):
    queue: Queue
    token: Hashable  # a semaphore or a fence
    value: int
    stages: int


class Wait(NamedTuple):
    queue: Queue
    token: Semaphore
    value: int
    stages: int


class Seen(NamedTuple):
    """The host knows that a semaphore, a fence or an event was signalled, or that a queue is idle."""

    token: Hashable
    value: int = 0


class Acquired(NamedTuple):
    """A swapchain gives an image back only after all that the program did with it is over."""

    image: Resource


class Destroyed(NamedTuple):
    resource: Resource


class SetUpdated(NamedTuple):
    """The host changes a descriptor set that a dispatch of that run has used."""

    run: int
    pipeline: Pipeline


Step = Run | Signal | Wait | Seen | Acquired | Destroyed | ResetEvent | SetUpdated


class Timeline:
    """Each `_on_` method takes the record of that name."""

    def __init__(self, capture: Capture) -> None:
        self.capture = capture
        self.resources: dict[int, Resource] = {}
        self.devices: dict[int, Device] = {}
        self.unseen: set[str] = set()  # commands that the layer could not record at all
        self.snapshots: dict[
            tuple[int, int], tuple[bool, int]
        ] = {}  # by id and run: is it whole, and its blob
        self._names: dict[tuple[int, int], str] = {}
        for name, numbers in capture.log(with_repeats=False):  # these two may come late
            if name == "snapshot":
                self.snapshots[numbers[0], numbers[1]] = bool(numbers[2]), numbers[3]
            elif name == "name":
                kind = {_MODULE: _MODULE, _PIPELINE: _PIPELINE, _SHADER_OBJECT: _PIPELINE}.get(numbers[0], 0)
                self._names.setdefault((kind, numbers[1]), capture.text(numbers[2]))
        self._pipelines: dict[int, Pipeline] = {}
        self._command_buffers: dict[int, CommandReader] = {}
        self._semaphores: dict[int, Semaphore] = {}
        self._queues: dict[int, Queue] = {}
        self._updated: dict[Pipeline, bool] = {}
        self._ready: list[Step] = []
        self._runs = 0

    def __iter__(self) -> Iterator[Step]:
        for name, numbers in self.capture.log():
            if name not in ("snapshot", "name"):
                getattr(self, f"_on_{name}")(*numbers)
                yield from self._ready
                self._ready.clear()
        self._advance(by_force=True)
        yield from self._ready

    def _name(self, id_: int) -> str:
        return self._names.get((0, id_), "")

    def _pipeline(self, blob: int) -> Pipeline:
        if blob not in self._pipelines:
            module = (self.capture.numbers(blob) or [0])[0]
            name = self._names.get((_PIPELINE, blob)) or self._names.get((_MODULE, module), "")
            self._pipelines[blob] = Pipeline.read(self.capture, blob, name)
        return self._pipelines[blob]

    def _on_device(self, id_: int, name: int, kind: int, driver: int, release: int, *numbers: int) -> None:
        api, own = (f"{each >> 22}.{each >> 12 & 1023}.{each & 4095}" for each in numbers[:2])
        text = self.capture.text  # an instance of Vulkan 1.0 cannot ask for the driver's own words
        info = DeviceInfo(0, text(name), _KINDS[kind], text(driver), text(release) or own, api)
        self.devices[id_] = Device(info, subgroup_size=numbers[2])

    def _on_unseen(self, name: int) -> None:
        self.unseen.add(self.capture.text(name))

    def _on_memory(self, id_: int, size: int, is_shared: int) -> None:
        self.resources[id_] = Resource(
            id_, self._name(id_), size, Space(EVERYTHING if is_shared else NOTHING)
        )

    def _on_map(self, memory: int, offset: int, size: int) -> None:
        self.resources[memory].space.mapped |= Spans.of(offset, size)

    def _on_buffer(self, id_: int, size: int) -> None:
        self.resources[id_] = Buffer(id_, self._name(id_), size)

    def _on_image(self, id_: int, width: int, height: int, depth: int, *rest: int) -> None:
        levels, layers, texel_bytes, written_unseen, x_shift, y_shift, chroma_bytes = rest
        self.resources[id_] = Image(
            id_,
            self._name(id_),
            space=Space(EVERYTHING if written_unseen else NOTHING),
            extent=(width, height, depth),
            levels=levels,
            layers=layers,
            texel_bytes=texel_bytes or 1,
            chroma=Chroma(x_shift, y_shift, chroma_bytes) if chroma_bytes else None,
        )

    def _on_bind(self, id_: int, memory: int, offset: int) -> None:
        resource = self.resources[id_]
        resource.memory = self.resources[memory]
        if isinstance(resource, Buffer):
            resource.space, resource.start = resource.memory.space, offset

    def _on_address(self, device: int, id_: int, address: int) -> None:
        buffer = self.resources[id_]
        assert isinstance(buffer, Buffer)
        buffer.address, self.devices[device].addressable[id_] = address, buffer

    def _on_destroy(self, id_: int) -> None:
        self.resources[id_].destroyed = True
        for device in self.devices.values():
            device.addressable.pop(id_, None)
        self._ready.append(Destroyed(self.resources[id_]))

    def _on_acquired(self, image: int) -> None:
        self._ready.append(Acquired(self.resources[image]))

    def _on_semaphore(self, key: int, timeline: int, value: int) -> None:
        self._semaphores[key] = Semaphore(bool(timeline), value, [value])

    def _value(self, key: int, step: int) -> tuple[Semaphore, int]:
        semaphore = self._semaphores[key]
        semaphore.logged = (semaphore.logged + step) % (1 << 64)
        return semaphore, semaphore.logged

    def _on_queue(self, device: int, key: int) -> None:
        self._queue = self._queues.setdefault(key, Queue(self.devices[device], len(self._queues) + 1))

    def _on_updated_after_binding(self, blob: int, is_allowed: int) -> None:
        self._updated[self._pipeline(blob)] = bool(is_allowed)

    def _on_updated_after_submitting(self, blob: int, runs_ago: int) -> None:
        self._ready.append(SetUpdated(self._runs - runs_ago, self._pipeline(blob)))

    def _on_run(self, blob: int) -> None:
        if blob not in self._command_buffers:
            self._command_buffers[blob] = CommandReader(self.capture, self.resources, self._pipeline)
            self._command_buffers[blob].read(blob)
        self._runs += 1
        self._submit(Run(self._queue, self._runs, self._command_buffers[blob].commands, self._updated))
        self._updated = {}

    def _on_wait(self, key: int, step: int, stages: int) -> None:
        self._submit(Wait(self._queue, *self._value(key, step), stages))

    def _on_signal(self, key: int, step: int, stages: int) -> None:
        self._submit(Signal(self._queue, *self._value(key, step), stages))

    def _on_fence(self, key: int) -> None:
        self._submit(Signal(self._queue, key, 0, masks.ALL_COMMANDS))

    def _on_host_signal(self, key: int, step: int, _: int) -> None:
        semaphore, value = self._value(key, step)
        semaphore.signals.append(value)
        self._advance()

    def _on_reached(self, key: int, step: int, _: int) -> None:
        semaphore, value = self._value(key, step)
        self._ready.append(Seen(semaphore, _satisfying(semaphore, value)))

    def _on_seen(self, key: int) -> None:
        if any(
            isinstance(step, Signal) and step.token == key
            for q in self._queues.values()
            for step in q.waiting
        ):
            self._advance(by_force=True)
        self._ready.append(Seen(key))

    def _on_idle(self, device: int, key: int) -> None:
        for each, queue in self._queues.items():
            if queue.device is self.devices[device] and key in (0, each):
                self._advance(by_force=bool(queue.waiting))
                self._ready.append(Seen(queue))

    def _on_reset_event(self, key: int) -> None:
        self._ready.append(ResetEvent(key))

    def _submit(self, step: Step) -> None:
        self._queue.waiting.append(step)
        self._advance()

    def _advance(self, by_force: bool = False) -> None:
        """`by_force`: the work is known to have run, so something outside the program gave the signals."""
        while waiting := [queue.waiting for queue in self._queues.values() if queue.waiting]:
            steps = next(
                (each for each in waiting if not _is_blocked(each[0])), waiting[0] if by_force else None
            )
            if steps is None:
                return
            step = steps.popleft()
            if isinstance(step, Wait):
                step = step._replace(value=_satisfying(step.token, step.value))
            elif isinstance(step, Signal) and isinstance(semaphore := step.token, Semaphore):
                step = step if semaphore.timeline else step._replace(value=semaphore.signals[-1] + 1)
                semaphore.signals.append(step.value)
            self._ready.append(step)


def _is_blocked(step: Step) -> bool:
    return isinstance(step, Wait) and step.token.timeline and step.token.signals[-1] < step.value


def _satisfying(semaphore: Semaphore, value: int) -> int:
    """The value of the signal that ends a wait."""
    signals = semaphore.signals
    return signals[min(bisect_left(signals, value), len(signals) - 1) if semaphore.timeline else -1]

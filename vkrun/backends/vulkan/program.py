"""A Plan made ready for one device, to be queued any number of times."""

from collections.abc import Hashable, Mapping
from struct import Struct
from typing import Protocol
from weakref import WeakValueDictionary

import numpy as np

from vkrun.backends.vulkan.descriptors import BIND_POINT, Contents, DescriptorSets
from vkrun.backends.vulkan.device import Gpu
from vkrun.backends.vulkan.images import create_images
from vkrun.backends.vulkan.loader import Handle, ffi, lib
from vkrun.backends.vulkan.memory import Buffer
from vkrun.backends.vulkan.pipelines import COMPUTE, Pipeline
from vkrun.ir.plan import Dispatch, Plan

_bind_pipeline, _bind_sets = lib.vkCmdBindPipeline, lib.vkCmdBindDescriptorSets
_push_constants, _dispatch = lib.vkCmdPushConstants, lib.vkCmdDispatch
_pack_address = Struct("<Q").pack_into
_fixed_sets: WeakValueDictionary[Hashable, DescriptorSets] = WeakValueDictionary()


class Commands(Protocol):
    """Where dispatches go: the queue, or a recording."""

    bound_sets: object  # in the open command buffer

    def for_dispatch(self, load: float, barrier: bool) -> Handle: ...


def allocate_slots(gpu: Gpu, plan: Plan, given: Mapping[str, Buffer]) -> dict[str, Buffer]:
    """The buffers given, and one for each other slot."""
    arenas = [gpu.allocate(size) for size in plan.arenas]
    return {
        name: arenas[slot.place.arena].part(slot.place.offset, slot.spec.nbytes)
        if slot.place
        else given.get(name) or gpu.allocate(slot.spec.nbytes)
        for name, slot in plan.slots.items()
    }


class Program:
    """Every slot has a buffer, which the caller gives. The images are the Program's own."""

    def __init__(self, gpu: Gpu, plan: Plan) -> None:
        self.plan = plan
        self._queue = gpu.queue
        dispatches = plan.preparation + plan.steps
        self._images = create_images(gpu, plan)
        self._in_place = [(slot.starts_as, name) for name, slot in plan.slots.items() if slot.starts_as]
        self._addresses = [(name, each) for name, slot in plan.slots.items() for each in slot.addresses]
        pipelines = gpu.pipelines.build(dispatches)
        steps = [
            _Step(gpu, dispatch, pipeline, Contents(plan.slots, {}, self._images))
            for dispatch, pipeline in zip(dispatches, pipelines, strict=True)
        ]
        self._preparation, self._steps = steps[: len(plan.preparation)], steps[len(plan.preparation) :]

    def prepare(self, buffers: Mapping[str, Buffer]) -> None:
        self._load(buffers)
        for step in self._preparation:
            step.queue(buffers, self._queue)

    def start(self, buffers: Mapping[str, Buffer]) -> None:
        """Before each run on new inputs: bring them to where the shaders find them."""
        for source, target in self._in_place:
            self._queue.copy(buffers[source], buffers[target])
        self._load(buffers)

    def run(self, buffers: Mapping[str, Buffer], into: Commands | None = None) -> None:
        for step in self._steps:
            step.queue(buffers, into or self._queue)

    def store_images(self, buffers: Mapping[str, Buffer]) -> None:
        for name, image in self._images.items():
            image.store(name, buffers[name])

    def release(self) -> None:
        """Let go of the buffers of the last run."""
        for step in self._steps:
            step.release()

    def _load(self, buffers: Mapping[str, Buffer]) -> None:
        for holder, (at, name, offset) in self._addresses:
            address = np.array([buffers[name].address + offset], np.uint64)
            self._queue.upload(buffers[holder].part(at, address.nbytes), address)
        for name, image in self._images.items():
            image.load(name, buffers[name])


class _Step:
    """One dispatch. All that can be worked out ahead is, since `queue` is most of an API call's cost."""

    def __init__(self, gpu: Gpu, dispatch: Dispatch, pipeline: Pipeline, contents: Contents) -> None:
        self._gpu = gpu
        self._dispatch = dispatch
        self._pipeline = pipeline
        self._contents = contents
        self._push = bytearray(dispatch.push)
        self._push_arguments = (pipeline.layout, COMPUTE, 0, len(self._push), ffi.from_buffer(self._push))
        self._addresses = [
            (at, name, int.from_bytes(dispatch.push[at : at + 8], "little", signed=True))
            for at, name in dispatch.addresses
        ]
        self._slots = [name for binding in dispatch.bindings for name in binding.slots]
        self._bound: list[Buffer] = []
        self._sets: DescriptorSets | None = None
        if dispatch.bindings and not self._slots:
            # Steps with the same fixed contents and layout share them, and so need not bind them again.
            key = (gpu.objects, dispatch.bindings, len(dispatch.push))
            self._sets = _fixed_sets.get(key) or DescriptorSets(gpu, pipeline, dispatch.bindings, contents)
            _fixed_sets[key] = self._sets

    def release(self) -> None:
        if self._slots:
            self._bound, self._sets = [], None

    def queue(self, buffers: Mapping[str, Buffer], queue: Commands) -> None:
        if self._slots and (bound := [buffers[name] for name in self._slots]) != self._bound:
            contents = Contents(self._contents.slots, buffers, self._contents.images)
            self._sets = DescriptorSets(self._gpu, self._pipeline, self._dispatch.bindings, contents)
            self._bound = bound
        sets = self._sets
        commands = queue.for_dispatch(self._dispatch.load, self._dispatch.barrier)
        _bind_pipeline(commands, BIND_POINT, self._pipeline.handle)
        if sets and queue.bound_sets is not sets:
            queue.bound_sets = None  # in case Ctrl-C comes next
            _bind_sets(commands, *sets.arguments)
        queue.bound_sets = sets
        if push := self._push:
            for at, name, offset in self._addresses:
                _pack_address(push, at, buffers[name].address + offset)
            _push_constants(commands, *self._push_arguments)
        _dispatch(commands, *self._dispatch.groups)

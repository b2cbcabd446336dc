"""Running a Plan so that whatever it does wrong leaves a trace."""

from collections.abc import Mapping, Set
from dataclasses import replace

import numpy as np

from vkrun.backends.vulkan.device import Gpu
from vkrun.backends.vulkan.fragments import has_mma_order
from vkrun.backends.vulkan.layer_messages import folded, left_out, printed_text
from vkrun.backends.vulkan.memory import Buffer
from vkrun.backends.vulkan.program import Program
from vkrun.ir.dtypes import type_of
from vkrun.ir.executor import Outcome
from vkrun.ir.plan import Array, Plan, Role, Slot, Spec, ceil_div, round_up

_BAND_BYTES = 4096
# A stray read of an input's band must spoil the result, and a stray write must differ from the band that it
# lands in, even if it only copies another band. So the bands of written slots are finite, and each its own.
_FLOAT_INPUT_BAND = 0x7FFA7FFA
_INTEGER_INPUT_BAND = 0x5B5B5B5B
_WRITTEN_BAND = 0xF5C3F5C3


class GuardedGpu(Gpu):
    """A device as an Executor."""

    def probe(self) -> None:
        """Add to the limits what only a dispatch can tell."""
        self.limits = replace(self.limits, mma_order=has_mma_order(self))
        self.pipelines.keys.clear()  # reports count the pipelines of cases, not the probe's

    @property
    def pipeline_keys(self) -> Set[str]:
        return self.pipelines.keys

    def execute(self, plan: Plan, inputs: Mapping[str, Array]) -> Outcome:
        return run_guarded(self, plan, inputs)


def run_guarded(gpu: Gpu, plan: Plan, inputs: Mapping[str, Array], timeout: float | None = None) -> Outcome:
    try:
        return _run(gpu, plan, inputs, timeout)
    finally:  # so that nothing is told of the next Plan
        gpu.validation_errors.clear()
        if gpu.validation:
            gpu.validation.printed.clear()


def _run(gpu: Gpu, plan: Plan, inputs: Mapping[str, Array], timeout: float | None) -> Outcome:
    gpu.queue.timeout = timeout
    program = Program(gpu, plan)
    validation, modules = gpu.validation, [each.module for each in plan.preparation + plan.steps]
    watched = validation is not None and all(map(validation.checks, modules))
    arenas = {
        f"arena {n}": Slot(Role.SCRATCH, Spec((ceil_div(size, 4),), "float32"))
        for n, size in enumerate(plan.arenas)
    }
    apart = {name: slot for name, slot in plan.slots.items() if not slot.place} | arenas
    guards = {
        name: _Guard(gpu, name, number, apart[name], inputs, watched) for number, name in enumerate(apart)
    }
    buffers = {
        name: guards[f"arena {slot.place.arena}"].buffer.part(slot.place.offset, slot.spec.nbytes)
        if slot.place
        else guards[name].buffer
        for name, slot in plan.slots.items()
    }
    program.prepare(buffers)
    program.run(buffers)
    program.store_images(buffers)
    for guard in guards.values():
        guard.fetch()
    gpu.queue.wait()
    for guard in guards.values():
        guard.take_out_addresses(buffers)

    faults = [fault for guard in guards.values() for fault in guard.faults()]
    outputs = {name: guards[name].contents() for name in plan.named(Role.OUTPUT)}
    if validation is None:
        return Outcome(outputs, faults)
    return Outcome(
        outputs,
        faults + folded(gpu.validation_errors),
        left_out(validation, modules),
        printed_text(validation.printed),
    )


class _Guard:
    """One slot's buffer: poisoned, between two bands."""

    def __init__(
        self, gpu: Gpu, name: str, number: int, slot: Slot, inputs: Mapping[str, Array], watched: bool
    ) -> None:
        self._queue, self._name, self._slot = gpu.queue, name, slot
        size = slot.spec.nbytes
        if watched:  # the layer sees more than bands do, if the ranges are exact
            self._start = 0
            self._whole = gpu.pool.allocate_alone(round_up(size or 1, 4))
        else:
            self._start = _BAND_BYTES
            self._whole = gpu.allocate(round_up(size, 4) + 2 * _BAND_BYTES)
        self.buffer = self._whole.part(self._start, size, band=self._start)
        if slot.role is Role.INPUT:
            self._word = _FLOAT_INPUT_BAND if type_of(slot.spec.dtype).is_inexact else _INTEGER_INPUT_BAND
        else:
            self._word = _WRITTEN_BAND + 0x00020002 * number
        gpu.queue.fill(self._whole, self._word)
        source = name if slot.role is Role.INPUT else slot.starts_as
        if source is not None:
            self._initial = np.ascontiguousarray(inputs[source], inputs[source].dtype.newbyteorder("="))
            gpu.queue.upload(self.buffer, self._initial)
        else:
            self._initial = np.array([type_of(slot.spec.dtype).poison_word], np.uint32)
            tail = size % 4  # only whole words can be filled
            gpu.queue.fill(self.buffer.part(0, size - tail), int(self._initial[0]))
            gpu.queue.upload(self.buffer.part(size - tail, tail), self._initial.view(np.uint8)[:tail])

    def fetch(self) -> None:
        self._bytes = self._queue.download(self._whole)

    def take_out_addresses(self, buffers: Mapping[str, Buffer]) -> None:
        """Put back what they overwrote, unless the shader has overwritten them in turn."""
        initial = self._initial.reshape(-1).view(np.uint8)
        for at, name, offset in self._slot.addresses:
            fetched = self._bytes[self._start + at :][:8]
            if int.from_bytes(fetched.tobytes(), "little") == buffers[name].address + offset:
                fetched[:] = initial.take(range(at, at + 8), mode="wrap")

    def contents(self) -> Array:
        spec = self._slot.spec
        return self._bytes[self._start : self._start + spec.nbytes].view(spec.dtype).reshape(spec.shape)

    def faults(self) -> list[str]:
        start, end = self._start, self._start + self.buffer.size
        faults = []
        if (written := self._written(0, start)).size:
            faults.append(f"wrote {start - written[0]} bytes before {self._name}")
        if (written := self._written(end, self._bytes.size)).size:
            reach = round_up(int(written[-1]) + 1, self._slot.spec.itemsize)
            faults.append(f"wrote {reach} bytes past {self._name}")
        if self._slot.role is Role.INPUT and not np.array_equal(
            self._bytes[start:end], self._initial.reshape(-1).view(np.uint8)
        ):
            faults.append(f"changed the input {self._name}")
        return faults

    def _written(self, start: int, end: int) -> Array:
        """The bytes of a band, counted from its start, that hold no poison."""
        pattern = self._word.to_bytes(4, "little") * (_BAND_BYTES // 4 + 2)
        return np.flatnonzero(
            self._bytes[start:end] != np.frombuffer(pattern, np.uint8, end - start, start % 4)
        )

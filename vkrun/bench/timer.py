"""A device set up for timing."""

import os
import statistics
import time
from collections.abc import Mapping
from functools import cached_property, partial

import numpy as np

from vkrun.bench.results import Ceilings, Timing
from vkrun.core.plan import Array, Plan, Role, Spec
from vkrun.core.registry import make_problem
from vkrun.gpu import open_device
from vkrun.planning import plans
from vkrun.planning.builder import Builder
from vkrun.planning.fit import check_fits

SAMPLES = 15
_WARM_SECONDS = 0.3
_CHAINS, _LINKS, _ROUNDS = 8, 32, 64


def turn_off_driver_caches() -> None:
    """So that a compile time is one. Call it before the driver loads."""
    os.environ |= {"__GL_SHADER_DISK_CACHE": "0", "MESA_SHADER_CACHE_DISABLE": "true"}


class Loaded:
    """A Plan with its buffers."""

    def __init__(self, timer: "Timer", plan: Plan, inputs: Mapping[str, Array]) -> None:
        from vkrun.gpu.program import Program  # loads Vulkan

        self.buffers = {}
        for name, slot in plan.slots.items():
            source = name if slot.role is Role.INPUT else slot.starts_as
            self.buffers[name] = (
                timer.gpu.upload(inputs[source]) if source else timer.gpu.allocate(slot.spec.nbytes)
            )
        timer.gpu.queue.wait()
        started = time.perf_counter()
        program = Program(timer.gpu, plan)
        self.prepare, self.run = partial(program.prepare, self.buffers), partial(program.run, self.buffers)
        self.prepare()
        self.run()  # some drivers compile at the first dispatch
        timer.gpu.queue.wait()
        self.first_call_seconds = time.perf_counter() - started


class Timer:
    def __init__(self, device: str | None, cached: bool = False) -> None:
        from vkrun.gpu.timing import Stopwatch  # loads Vulkan

        self.gpu = open_device(device, robust=False, cached=cached)
        self.stopwatch = Stopwatch(self.gpu)

    def time(self, plan: Plan, inputs: Mapping[str, Array], samples: int = SAMPLES) -> Timing:
        loaded = Loaded(self, plan, inputs)
        self.warm()
        times = self.stopwatch.samples(loaded.run, samples)
        prepare = self.stopwatch.once(loaded.prepare) if plan.preparation else 0.0
        low, median, high = statistics.quantiles(times, method="inclusive")
        compile_ms = max(loaded.first_call_seconds * 1e3 - (median + prepare) / 1e3, 0)
        return Timing(plan.kernel, median, (high - low) / median, prepare, compile_ms, len(plan.steps))

    def warm(self) -> None:
        """An idle GPU lowers its clock, and only a full load raises it again."""
        if not self.gpu.limits.cpu:
            heater = self._heater
            until = time.monotonic() + _WARM_SECONDS
            while time.monotonic() < until:
                self.stopwatch.once(heater.run, 20)

    def ceilings(self) -> Ceilings:
        limits = self.gpu.limits
        spec = Spec((min(limits.allocation_bytes // 16, 2**23 if limits.cpu else 2**26),), "float32")
        noise = np.resize(np.random.default_rng(0).standard_normal(2**20, np.float32), spec.shape)
        add = plans.make_plan(make_problem("add", {"a": spec, "b": spec}, {}), limits, specialize=True)
        gigabytes = 3 * spec.nbytes / self.time(add, {"a": noise, "b": noise}).microseconds / 1e3
        sums = self._invocations * _CHAINS * _ROUNDS
        plain = 2 * sums * _LINKS / self.time(self._multiply_adds, {}).microseconds / 1e6
        if not limits.fragment or limits.subgroup_size not in limits.subgroup_sizes:
            return Ceilings(gigabytes, plain, None)
        shape = {"FRAGMENT": limits.fragment, "SUBGROUP": limits.subgroup_size}
        products = self._loop("bench_matrix_product.float16_float32", shape, limits.subgroup_size)
        flops = 2 * sums // limits.subgroup_size * limits.fragment**3
        return Ceilings(gigabytes, plain, flops / self.time(products, {}).microseconds / 1e6)

    @property
    def _invocations(self) -> int:
        return self.gpu.limits.cores * (2**13 if self.gpu.limits.cpu else 2**14)

    @property
    def _multiply_adds(self) -> Plan:
        return self._loop("bench_multiply_add.float32", {"LINKS": _LINKS})

    @cached_property
    def _heater(self) -> Loaded:
        return Loaded(self, self._multiply_adds, {})

    def _loop(self, module: str, constants: Mapping[str, int], subgroup_size: int | None = None) -> Plan:
        builder = Builder(self.gpu.limits, specialize=True)
        y = builder.scratch("y", self._invocations, "float32")
        builder.dispatch(
            module,
            self._invocations,
            {"ROUNDS": _ROUNDS},
            {"y": y},
            {"CHAINS": _CHAINS, **constants},
            subgroup_size=subgroup_size,
        )
        check_fits(plan := builder.plan(module), self.gpu.limits)
        return plan

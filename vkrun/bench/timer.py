"""A device set up for timing."""

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from vkrun.backends.vulkan import open_device
from vkrun.bench import figures
from vkrun.bench.results import Ceilings, Timing
from vkrun.bench.sampling import Series, sample_in_turns
from vkrun.compiler.builder import Builder
from vkrun.compiler.fit import check_fits
from vkrun.host.cpu import cores
from vkrun.ir.plan import Array, Plan, Role, Spec
from vkrun.ops import plans
from vkrun.ops.registry import make_problem

SAMPLES = 15
_WARM_SECONDS = 0.3
_CHAINS, _LINKS, _ROUNDS = 8, 32, 64
# Fixed work that gauges a processor's speed of the moment: one keeps its arithmetic units full, and one waits
# for each result. Stored reports count in them, so a yardstick that changes needs a new name.
_YARDSTICKS = {
    "throughput": {"CHAINS": 8, "LINKS": 32, "ROUNDS": 8},
    "latency": {"CHAINS": 1, "LINKS": 3, "ROUNDS": 100},
}
_CPU_SAMPLES, _CPU_SECONDS = 300, 4.0  # the most for each case
_IDLE_SHARE = 0.8  # of the cores, which a yardstick gets on a machine that has nothing else to do


def turn_off_driver_caches() -> None:
    """So that a compile time is one. Call it before the driver loads."""
    os.environ |= {"__GL_SHADER_DISK_CACHE": "0", "MESA_SHADER_CACHE_DISABLE": "true"}


class Loaded:
    """A Plan with its buffers."""

    def __init__(self, timer: "Timer", plan: Plan, inputs: Mapping[str, Array]) -> None:
        from vkrun.backends.vulkan.program import Program, allocate_slots  # loads Vulkan

        self.plan = plan
        sources = {
            name: name if slot.role is Role.INPUT else slot.starts_as for name, slot in plan.slots.items()
        }
        given = {name: timer.gpu.upload(inputs[source]) for name, source in sources.items() if source}
        self.buffers = allocate_slots(timer.gpu, plan, given)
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
        from vkrun.backends.vulkan.timing import Stopwatch  # loads Vulkan

        self.gpu = open_device(device, robust=False, cached=cached)
        self.stopwatch = Stopwatch(self.gpu)

    def time(self, plan: Plan, inputs: Mapping[str, Array], samples: int = SAMPLES) -> Timing:
        loaded = Loaded(self, plan, inputs)
        self.warm()
        series = sample_in_turns(self.stopwatch, [loaded.run], samples, samples, 0)
        return self._timings([loaded], series)[0]

    def time_together(self, loaded: Sequence[Loaded]) -> list[Timing]:
        """For a report, whose figures will be held against each other and against another day's."""
        works = [each.run for each in loaded]
        if not self.gpu.limits.cpu:
            self.warm()
            return self._timings(loaded, sample_in_turns(self.stopwatch, works, SAMPLES, SAMPLES, 0))
        works += [yardstick.run for yardstick in self._yardsticks.values()]
        series = sample_in_turns(self.stopwatch, works, SAMPLES, _CPU_SAMPLES, _CPU_SECONDS * len(loaded))
        own, yardsticks = series[: len(loaded)], dict(zip(_YARDSTICKS, series[len(loaded) :], strict=True))
        times = {name: each.processor for name, each in yardsticks.items()}
        undisturbed = yardsticks["throughput"].cores_used > _IDLE_SHARE * cores()
        return [
            replace(
                timing,
                paces=figures.paces(timing.microseconds, each.processor, times),
                cores_used=each.cores_used if undisturbed else None,
            )
            for timing, each in zip(self._timings(loaded, own), own, strict=True)
        ]

    def _timings(self, loaded: Sequence[Loaded], series: Sequence[Series]) -> list[Timing]:
        samples = [each.elapsed for each in series]
        timings = []
        for each, own, median in zip(loaded, samples, figures.medians(samples), strict=True):
            prepare = self.stopwatch.once(each.prepare) if each.plan.preparation else 0.0
            timings.append(
                Timing(
                    kernel=each.plan.kernel,
                    microseconds=median,
                    spread=figures.spread(own),
                    prepare_microseconds=prepare,
                    compile_ms=max(each.first_call_seconds * 1e3 - (median + prepare) / 1e3, 0),
                    dispatches=len(each.plan.steps),
                )
            )
        return timings

    def warm(self, seconds: float = _WARM_SECONDS) -> None:
        """An idle GPU lowers its clock, and only a full load raises it again."""
        if not self.gpu.limits.cpu:
            heater = self._heater
            until = time.monotonic() + seconds
            while time.monotonic() < until:
                self.stopwatch.once(heater.run, 20)

    def ceilings(self) -> Ceilings:
        limits = self.gpu.limits
        timed = partial(self.time, samples=5 if limits.cpu else SAMPLES)  # a processor is slow at these
        spec = Spec((min(limits.allocation_bytes // 16, 2**23 if limits.cpu else 2**26),), "float32")
        noise = np.resize(np.random.default_rng(0).standard_normal(2**20, np.float32), spec.shape)
        add = plans.make_plan(make_problem("add", {"a": spec, "b": spec}, {}), limits, specialize=True)
        gigabytes = 3 * spec.nbytes / timed(add, {"a": noise, "b": noise}).microseconds / 1e3
        sums = self._invocations * _CHAINS * _ROUNDS
        plain = 2 * sums * _LINKS / timed(self._multiply_adds, {}).microseconds / 1e6
        if not limits.fragment or limits.subgroup_size not in limits.subgroup_sizes:
            return Ceilings(gigabytes, plain, None)
        shape = {f"FRAGMENT_{side}": limits.fragment for side in ("ROWS", "COLUMNS", "DEPTH")}
        shape["SUBGROUP"] = limits.subgroup_size
        products = self._loop("bench_matrix_product.float16_float32", shape, limits.subgroup_size)
        flops = 2 * sums // limits.subgroup_size * limits.fragment**3
        return Ceilings(gigabytes, plain, flops / timed(products, {}).microseconds / 1e6)

    @property
    def _invocations(self) -> int:
        return self.gpu.limits.cores * (2**13 if self.gpu.limits.cpu else 2**14)

    @property
    def _multiply_adds(self) -> Plan:
        return self._loop("bench_multiply_add.float32", {"LINKS": _LINKS})

    @cached_property
    def _heater(self) -> Loaded:
        return Loaded(self, self._multiply_adds, {})

    @cached_property
    def _yardsticks(self) -> dict[str, Loaded]:
        return {
            name: Loaded(self, self._loop("bench_multiply_add.float32", sizes), {})
            for name, sizes in _YARDSTICKS.items()
        }

    def _loop(self, module: str, sizes: Mapping[str, int], subgroup_size: int | None = None) -> Plan:
        constants = {"CHAINS": _CHAINS, **sizes}
        rounds = constants.pop("ROUNDS", _ROUNDS)
        builder = Builder(self.gpu.limits, specialize=True)
        y = builder.scratch("y", self._invocations, "float32")
        builder.dispatch(
            module,
            self._invocations,
            {"ROUNDS": rounds},
            {"y": y},
            constants,
            subgroup_size=subgroup_size,
        )
        check_fits(plan := builder.plan(module), self.gpu.limits)
        return plan

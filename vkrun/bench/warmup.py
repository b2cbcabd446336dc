"""`vkrun bench --warmup`: what generic and specialized pipelines cost at first, and ever after."""

import os
import statistics
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from vkrun.bench import tasks
from vkrun.bench.measure import Progress
from vkrun.bench.restarting_worker import RestartingWorker
from vkrun.bench.sampling import sample_in_turns
from vkrun.bench.timer import SAMPLES, Loaded, Timer, turn_off_driver_caches
from vkrun.frontends.cases.case import Case
from vkrun.ir.device_info import DeviceInfo


@dataclass(frozen=True)
class Warmup:
    """One pass over the cases of a file."""

    group: str
    mode: str  # "generic" or "specialized"
    pipelines: int
    cold_ms: float  # layer by layer, with no cache at all
    cold_ahead_ms: float  # with all pipelines started at once
    cached_ms: float  # layer by layer, with vkrun's cache but not the driver's
    steady_microseconds: float


@dataclass(frozen=True)
class _Pass:
    device: DeviceInfo
    pipelines: int
    first_ms: float
    steady_microseconds: float


def warmups(cases: Sequence[Case], setup: tasks.Setup, progress: Progress) -> tuple[DeviceInfo, list[Warmup]]:
    found = []
    for file in dict.fromkeys(case.file for case in cases):
        layers, group = [case for case in cases if case.file == file], file.stem if file else ""
        for mode in ("generic", "specialized"):
            progress(f"warming up {group}, {mode}")
            mode_setup = replace(setup, specialize=mode == "specialized")
            with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryDirectory() as another:
                passes = []
                for folder, ahead in ((cache, False), (another, True), (cache, False)):
                    with RestartingWorker(setup.timeout) as fresh:
                        passes.append(fresh.call(_first_pass, layers, mode_setup, folder, ahead))
            times = [each.first_ms for each in passes]
            steady = statistics.median(each.steady_microseconds for each in passes)
            found.append(Warmup(group, mode, passes[0].pipelines, times[0], times[1], times[2], steady))
    return passes[0].device, found


def _first_pass(cases: Sequence[Case], setup: tasks.Setup, cache_folder: str, ahead: bool) -> _Pass:
    """Planning, compiling, preparing the weights and running count; uploading the inputs does not."""
    turn_off_driver_caches()
    os.environ["XDG_CACHE_HOME"] = cache_folder
    timer = Timer(setup.device, cached=True)
    inputs = [tasks.random_inputs(case, setup.seed) for case in cases]
    started = time.perf_counter()
    plans = [tasks.planner(case, timer.gpu.limits, setup)(None) for case in cases]
    if ahead:
        timer.gpu.pipelines.build([step for plan in plans for step in plan.preparation + plan.steps])
    seconds = time.perf_counter() - started
    layers = [Loaded(timer, plan, arrays) for plan, arrays in zip(plans, inputs, strict=True)]
    seconds += sum(layer.first_call_seconds for layer in layers)
    pipelines = timer.gpu.pipelines.created

    def run_all() -> None:
        for layer in layers:
            layer.run()

    timer.warm()
    (series,) = sample_in_turns(timer.stopwatch, [run_all], SAMPLES, SAMPLES, 0)
    steady = statistics.median(series.elapsed)
    return _Pass(timer.gpu.info, pipelines, seconds * 1e3, steady)

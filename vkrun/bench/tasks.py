"""What a benchmark's workers do. Each keeps its device open between calls."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from itertools import product
from pathlib import Path

from vkrun.backends.vulkan import open_device
from vkrun.bench.results import Ceilings, Timing
from vkrun.bench.timer import SAMPLES, Loaded, Timer, turn_off_driver_caches
from vkrun.check.verdict.network import network_inputs
from vkrun.check.verdict.result import CheckOptions, Result
from vkrun.check.verdict.run import judge_plan
from vkrun.check.verdict.samples import samples
from vkrun.compiler import tuned
from vkrun.compiler.compile import compile_graph
from vkrun.frontends.cases.case import Case
from vkrun.frontends.cases.graph import plan_case
from vkrun.frontends.cases.network import layer_cases, network_graph
from vkrun.frontends.cases.running import pack_inputs
from vkrun.ir.device_info import DeviceInfo
from vkrun.ir.plan import Array, Limits, Plan
from vkrun.ops import plans
from vkrun.ops.operation import as_tuned


@dataclass(frozen=True)
class Setup:
    device: str | None = None
    kernel: str = "auto"
    specialize: bool = True
    tuned: bool = True  # use what `vkrun tune` stored
    reference: str = "numpy"
    seed: int = 0
    timeout: float = 600.0  # seconds, for each call of a worker


_checking_device = cache(open_device)


@cache
def _timer(device: str | None) -> Timer:
    turn_off_driver_caches()
    return Timer(device)


def planner(case: Case, limits: Limits, setup: Setup) -> tuned.Planner:
    return partial(plan_case, case, limits, _kernel(case, setup), setup.specialize)


def random_inputs(case: Case, seed: int) -> dict[str, Array]:
    if case.network:
        return network_inputs(case, seed)
    (sample,) = samples(case, seed, exact_pass=False)
    return pack_inputs(case, sample.inputs)


def describe_device(setup: Setup) -> tuple[DeviceInfo, Ceilings]:
    timer = _timer(setup.device)
    return timer.gpu.info, timer.ceilings()


def layers(case: Case, setup: Setup) -> list[Case]:
    """Of a network, as this device runs it."""
    graph = network_graph(case, _timer(setup.device).gpu.limits)
    return [layer for _, layer in layer_cases(case, graph)]


def check(case: Case, setup: Setup, winner: tuned.Winner | None = None) -> Result:
    gpu = _checking_device(setup.device)
    if case.network:  # its layers are judged untuned, and each winner was checked when it was stored
        setup = replace(setup, tuned=False)
    plan, _ = _plan(case, gpu.info, gpu.limits, setup, winner)
    case = replace(case, allow=("weak",))  # a weak verdict is timed, with its warning
    return judge_plan(
        case,
        gpu,
        plan,
        CheckOptions(
            setup.seed,
            bool(case.network) and setup.specialize,
            reference=setup.reference,
            sanitize="sample" if case.shader else "never",
        ),
    )


_last_inputs: dict[str, dict[str, Array]] = {}  # a search times one case many times


def time_candidate(case: Case, setup: Setup, winner: tuned.Winner, count: int = SAMPLES) -> Timing:
    timer = _timer(setup.device)
    plan, _ = _plan(case, timer.gpu.info, timer.gpu.limits, setup, winner)
    if case.id not in _last_inputs:
        _last_inputs.clear()
        _last_inputs[case.id] = random_inputs(case, setup.seed)
    return timer.time(plan, _last_inputs[case.id], count)


def time_together(cases: Sequence[Case], setup: Setup) -> list[Timing]:
    timer = _timer(setup.device)
    planned = [_plan(case, timer.gpu.info, timer.gpu.limits, setup, None) for case in cases]
    loaded = [
        Loaded(timer, plan, random_inputs(case, setup.seed))
        for case, (plan, _) in zip(cases, planned, strict=True)
    ]
    timings = timer.time_together(loaded)
    return [replace(timing, tuned=stored) for timing, (_, stored) in zip(timings, planned, strict=True)]


def candidates(case: Case, setup: Setup) -> list[tuned.Winner]:
    """What a search tries, the untuned choice first."""
    limits = _timer(setup.device).gpu.limits
    untuned = planner(case, limits, setup)(None)
    if case.shader is not None:
        lists = case.shader.tune
        others = [(untuned.kernel, dict(zip(lists, each, strict=True))) for each in product(*lists.values())]
        found = [(untuned.kernel, {}), *others]
    else:
        assert case.problem is not None
        problem = case.problem
        names = [name for name in plans.accepting(problem, limits) if name != "naive"]
        found = []
        for name in names if _kernel(case, setup) == "auto" and names else [untuned.kernel]:
            kernel = plans.find_kernel(problem.op, name)
            by_rule = dict(kernel.choose(problem, limits))
            found += [(name, by_rule | dict(other)) for other in ({}, *kernel.alternatives(problem, limits))]
    return [tuned.Winner(*each) for each in {repr(each): each for each in found}.values()]


def store(case: Case, setup: Setup, winner: tuned.Winner, microseconds: float) -> Path:
    gpu = _timer(setup.device).gpu
    plan = planner(case, gpu.limits, setup)(winner)
    return tuned.store(gpu.info, _subject(case, gpu.limits, setup), winner, plan, microseconds)


def _kernel(case: Case, setup: Setup) -> str:
    return case.kernel or "auto" if setup.kernel == "auto" else setup.kernel


def _subject(case: Case, limits: Limits, setup: Setup) -> str:
    """A user's shader is known by its untuned Plan, so that a change to its case ends the tuning."""
    if case.shader is None and case.problem is not None:
        return tuned.subject_of(case.problem, _kernel(case, setup))
    plan = plan_case(case, limits)
    slots = {name: asdict(slot.spec) for name, slot in plan.slots.items()}
    steps = [(step.module.digest, step.groups, repr(step.constants), step.push.hex()) for step in plan.steps]
    return json.dumps([slots, steps])


def _plan(
    case: Case, device: DeviceInfo, limits: Limits, setup: Setup, winner: tuned.Winner | None
) -> tuple[Plan, bool]:
    """And whether it is a stored winner's."""
    if case.network and setup.tuned:
        graph = as_tuned(untuned := network_graph(case, limits), device, limits)
        return compile_graph(graph, limits, setup.specialize), graph.nodes != untuned.nodes
    make = planner(case, limits, setup)
    if winner is None and setup.tuned and (stored := tuned.find(device, _subject(case, limits, setup), make)):
        return make(stored), True
    return make(winner), False

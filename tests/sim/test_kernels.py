"""The built-in kernels on simulated devices. Kernels, shaders and barriers are discovered, not listed."""

import itertools
import math
import random
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from vkrun.backends.executors import open_executor
from vkrun.backends.sim.simulation import Options, Simulation
from vkrun.check.verdict.judge import examine
from vkrun.check.verdict.result import CheckOptions
from vkrun.check.verdict.samples import Sampler
from vkrun.frontends.cases.load import load_cases
from vkrun.host import paths
from vkrun.ir.errors import UnsupportedError
from vkrun.ops import plans
from vkrun.ops.registry import family_of
from vkrun.spirv import library
from vkrun.spirv.binary import instructions, to_words

PROFILES = ("sim:nvidia", "sim:amd", "sim:minimum")
FEW_ELEMENTS, MOST_ELEMENTS = 30_000, 600_000
CONTROL_BARRIER = 4 << 16 | 224  # its first word
NO_OPERATION = 1 << 16
UNREACHED_BARRIERS = {
    ("weight_gradient_tiled", 1): "no small case has tiles so large that only one side fits",
    ("conv_pointwise", 1): "no small case has several steps and room for only one side",
    ("conv_depthwise", 0): "it only keeps a compiler from putting loads off",
    ("conv_expansion", 0): "it only keeps a compiler from putting loads off",
    ("weight_gradient_strips", 2): "it only keeps a compiler from putting loads off",
}
FIRST_TRIED = {  # for barriers that few schedules need, since each try is a compilation
    ("conv_matrix", 3): "conv-output-channels[T=float16,C=16,K=33]",
    ("conv_patch", 1): "conv-3d-types[T=float16,S=[2,1,3],D=1]",
    ("conv_patch", 4): "conv-channels-first-tiles[T=float16,C=64,K=1]",
    ("conv_patch", 5): "conv-last-channels[T=float32,M=fast,C=38,W=7]",
    ("conv_pointwise", 4): "conv-skewed-filters",
    ("reduction_subgroups", 1): "total-axes[X=[2,37,20],AXES=[1]]",
    ("weight_gradient_finish", 0): "weight-grad-depthwise[T=float32,C=36,W=40]",
}
ON_A_CPU = "sim:minimum, as a CPU"  # for kernels that no GPU takes


@cache
def device(profile):
    simulator = open_executor(profile.partition(",")[0])
    simulator.limits = replace(simulator.limits, cpu=profile == ON_A_CPU)
    return simulator


def terms(case):
    """Of one output. The simulator's time follows the length of its loops more than the number of lanes."""
    return family_of(case.op).flops(case.problem) / sum(spec.size for spec in case.problem.outputs.values())


def elements(case):
    return sum(spec.size for spec in (*case.problem.inputs.values(), *case.problem.outputs.values()))


@cache
def kernels():
    """Each with its name and the suite's small cases for it. Ops that share a kernel count as one."""
    found = {}
    for case in load_cases([paths.CONFIGS / "suite"]):
        if (
            case.problem
            and not (case.expect_error or case.problem.is_empty)
            and elements(case) <= MOST_ELEMENTS
        ):
            for name in plans.kernel_names(case.op):
                found.setdefault(id(plans.find_kernel(case.op, name)), (name, []))[1].append(case)
    return {f"{min(case.op for case in cases)}-{name}": (name, cases) for name, cases in found.values()}


def planned(kernel, profile, wanted_terms, op=None):
    """In a seeded order, those with about so many terms first."""
    name, cases = kernels()[kernel]
    cases = [case for case in cases if op in (None, case.op)]
    cases = random.Random(f"{kernel} {profile}").sample(cases, len(cases))
    turns = defaultdict(itertools.count)  # cases of each rank take turns

    def order(case):
        distance = round(abs(math.log((terms(case) + 1) / wanted_terms)) / 2) + (
            elements(case) > FEW_ELEMENTS
        )
        return distance, next(turns[distance, max(len(spec.shape) for spec in case.problem.inputs.values())])

    for case in sorted(cases, key=order):
        with suppress(UnsupportedError):
            yield case, plans.make_plan(case.problem, device(profile).limits, name)


@cache
def first_plans(kernel, profile):
    """A few with short sums, one of each op, and one with a sum long enough to be split."""
    ops = sorted({case.op for case in kernels()[kernel][1]})
    sources = [(30, None, 2), *((30, op, 1) for op in ops), (3000, None, profile == PROFILES[0])]
    return [
        pair
        for terms, op, count in sources
        for pair in itertools.islice(planned(kernel, profile, terms, op), count)
    ]


@cache
def more_plans(kernel, profile, wanted_terms):
    return list(itertools.islice(planned(kernel, profile, wanted_terms), 10))


def shader_of(dispatch):
    return dispatch.module.name.partition(".")[0]


def shaders_of(plan):
    return {shader_of(dispatch) for dispatch in plan.preparation + plan.steps}


def sample_of(case):
    return next(iter(Sampler(case, 0).usual(exact_pass=False)))


@pytest.mark.parametrize(
    ("kernel", "profile"), [(kernel, profile) for kernel in kernels() for profile in PROFILES]
)
def test_a_kernel_is_right_and_has_no_finding(kernel, profile):
    """On one case, and on any of the next few that take another shader."""
    if profile == "sim:minimum" and not first_plans(kernel, profile):
        profile = ON_A_CPU
    if not first_plans(kernel, profile):
        assert any(first_plans(kernel, each) for each in (*PROFILES, ON_A_CPU)), (
            "no small case of the suite runs this kernel"
        )
        pytest.skip("the kernel needs what this device lacks")
    seen = set()
    for case, plan in first_plans(kernel, profile):
        if not shaders_of(plan) <= seen:
            seen |= shaders_of(plan)
            with np.errstate(all="ignore"):
                examination = examine(case, device(profile), plan, sample_of(case), CheckOptions())
            assert examination.findings == (), case.id
            assert examination.right, case.id


@cache
def barriers_of(module):
    """The position of each, in words."""
    found = list(instructions(to_words(module.code)))
    positions = itertools.accumulate((1 + len(operands) for _, operands in found), initial=5)
    return [
        at for at, (opcode, _) in zip(positions, found, strict=False) if opcode == CONTROL_BARRIER & 0xFFFF
    ]


def without_barrier(module, number):
    words = np.frombuffer(module.code, "<u4").copy()
    words[barriers_of(module)[number] :][:4] = NO_OPERATION
    return replace(module, code=words.tobytes())


def all_barriers():
    """Of each shader's variant that has the most."""
    counts = defaultdict(int)
    for path in sorted(library.BUILT.glob("*.spv")):
        shader = path.name.partition(".")[0]
        counts[shader] = max(counts[shader], np.sum(np.fromfile(path, "<u4") == CONTROL_BARRIER))
    del counts["conv_patch_direct"]  # its barriers are those of conv_patch
    return [(shader, number, int(count)) for shader, count in counts.items() for number in range(count)]


def plans_with(shader):
    """Some barriers matter only from a loop's second pass on, so schedules with the most loops go first."""

    def repetitions(found):
        chosen = (each for each in found[1].preparation + found[1].steps if shader_of(each) == shader)
        return sum(int.from_bytes(value, "little") > 1 for each in chosen for _, value in each.constants)

    for wanted_terms in (300, 3000, 30, 100_000):
        for profile in reversed(PROFILES):  # few cores leave the longest loops
            for kernel in kernels():
                if any(shader in shaders_of(plan) for _, plan in first_plans(kernel, profile)):
                    for case, plan in sorted(more_plans(kernel, profile, wanted_terms), key=repetitions)[
                        ::-1
                    ]:
                        yield case, plan, device(profile).limits


@pytest.mark.parametrize(("shader", "number", "count"), all_barriers())
def test_removing_a_barrier_gives_a_race(shader, number, count):
    """If this fails, the barrier is needless, or no small case of the suite reaches it and needs it."""
    if (shader, number) in UNREACHED_BARRIERS:
        pytest.skip(UNREACHED_BARRIERS[shader, number])
    tried = set()
    first = FIRST_TRIED.get((shader, number))
    for case, plan, limits in sorted(plans_with(shader), key=lambda found: found[0].id != first):
        for dispatch in plan.preparation + plan.steps:
            schedule = dispatch.constants, round(math.log(terms(case) + 1))
            if (
                shader_of(dispatch) != shader
                or schedule in tried
                or len(barriers_of(dispatch.module)) < count
            ):
                continue
            tried.add(schedule)
            # A race in shared memory needs neither the other steps nor a second workgroup.
            step = replace(dispatch, module=without_barrier(dispatch.module, number), groups=(1, 1, 1))
            alone = replace(plan, preparation=(), steps=(step,))
            simulation = Simulation(alone, sample_of(case).inputs, limits, Options())
            if any((each.kind, each.severity) == ("race", "error") for each in simulation.findings):
                return
    pytest.fail(f"barrier {number + 1} of {count} in {shader} can go without a race")

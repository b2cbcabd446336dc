"""No submission holds enough work to trip a desktop's watchdog."""

from dataclasses import replace

import numpy as np
import pytest

from vkrun.core.plan import Spec
from vkrun.core.registry import make_problem
from vkrun.gpu.program import Program
from vkrun.planning import pacing, plans


def conv(x, w):
    return make_problem("conv", {"x": Spec(x, "float32"), "w": Spec(w, "float32")}, {})


@pytest.fixture
def desktop(gpu):
    return replace(gpu.limits, cpu=False, cores=32)


@pytest.fixture
def submitted_loads(gpu, monkeypatch):
    loads, submit = [], gpu.queue.submit
    monkeypatch.setattr(gpu.queue, "submit", lambda: loads.append(gpu.queue.load) or submit())
    return loads


def test_a_large_naive_conv_is_cut_into_rows_and_a_tuned_one_is_not(desktop):
    problem = conv((32, 58, 58, 64), (64, 3, 3, 64))  # 7.4 GFLOP
    [step] = plans.make_plan(problem, desktop, "naive").steps
    assert step.runs_by_rows and 7.4e9 / step.groups[1] < 1.1e9
    assert not any(step.runs_by_rows for step in plans.make_plan(problem, desktop).steps)


@pytest.mark.parametrize("kernel", ["naive", "tiled"])
def test_rows_go_in_submissions_of_their_own_and_give_the_same_bits(
    gpu, desktop, submitted_loads, monkeypatch, kernel
):
    problem, rng = conv((2, 30, 29, 4), (4, 3, 3, 4)), np.random.default_rng(0)
    inputs = {name: rng.standard_normal(spec.shape, np.float32) for name, spec in problem.inputs.items()}
    whole = gpu.execute(plans.make_plan(problem, desktop, kernel), inputs)
    submitted_loads.clear()
    monkeypatch.setattr(pacing, "_FLOPS_PER_CORE", 40_000 if kernel == "naive" else 5_000)
    by_rows = gpu.execute(plans.make_plan(problem, desktop, kernel), inputs)
    assert not by_rows.faults and np.array_equal(by_rows.outputs["y"], whole.outputs["y"])
    assert sum(load > 0.5 for load in submitted_loads) >= 4 and max(submitted_loads) <= 1


def test_the_loads_of_many_calls_add_up(gpu, desktop, submitted_loads):
    plan = plans.make_plan(conv((1, 3, 3, 4), (4, 3, 3, 4)), desktop, "naive")
    program = Program(gpu, replace(plan, steps=(replace(plan.steps[0], load=0.375),)))
    buffers = {name: gpu.allocate(slot.spec.nbytes) for name, slot in plan.slots.items()}
    for _ in range(5):
        program.run(buffers)
    gpu.queue.wait()
    assert [load for load in submitted_loads if load] == [0.75, 0.75, 0.375]


def test_one_long_sum_is_cut_into_stretches_that_each_fill_a_submission(desktop):
    problem = conv((1, 1, 1, 3 << 20), (1, 1, 1, 3 << 20))
    plan = plans.make_plan(problem, replace(desktop, loop_passes=None), "naive")
    assert [step.load for step in plan.steps] == [1, 1, 1]

"""No submission holds enough work to trip a desktop's watchdog."""

from dataclasses import replace

import numpy as np
import pytest

from vkrun.backends.vulkan.program import Program
from vkrun.compiler import pacing
from vkrun.ir.plan import Spec
from vkrun.ops import plans
from vkrun.ops.registry import make_problem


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


def test_a_large_naive_conv_is_cut_into_parts_and_a_tuned_one_is_not(desktop):
    problem = conv((32, 58, 58, 64), (64, 3, 3, 64))  # 7.4 GFLOP
    assert 7.4e9 / len(plans.make_plan(problem, desktop, "naive").steps) < 1.1e9
    assert len(plans.make_plan(problem, desktop, "tiled").steps) == 1


@pytest.mark.parametrize("kernel", ["naive", "tiled"])
def test_parts_go_in_submissions_of_their_own_and_give_the_same_bits(
    gpu, desktop, submitted_loads, monkeypatch, kernel
):
    problem, rng = conv((2, 30, 29, 4), (4, 3, 3, 4)), np.random.default_rng(0)
    inputs = {name: rng.standard_normal(spec.shape, np.float32) for name, spec in problem.inputs.items()}
    whole = gpu.execute(plans.make_plan(problem, desktop, kernel), inputs)
    submitted_loads.clear()
    monkeypatch.setattr(pacing, "_FLOPS_PER_CORE", 40_000 if kernel == "naive" else 5_000)
    in_parts = gpu.execute(plans.make_plan(problem, desktop, kernel), inputs)
    assert not in_parts.faults and np.array_equal(in_parts.outputs["y"], whole.outputs["y"])
    assert sum(load > 0.5 for load in submitted_loads) >= 4 and max(submitted_loads) <= 1


@pytest.mark.parametrize(
    ("op", "shapes", "attrs"),
    [
        ("add", {"a": (50, 301), "b": (301,)}, {}),
        ("max_pool_with_argmax", {"x": (2, 40, 30, 6)}, {"window": 3, "stride": 1}),
        ("avg_pool", {"x": (30, 40, 30, 6)}, {"window": [20, 15]}),
        ("conv_weight_grad", {"x": (2, 30, 29, 12), "dy": (2, 28, 27, 20)}, {"window": 3}),
        ("conv_transpose", {"x": (2, 15, 14, 4), "w": (4, 3, 3, 5)}, {"stride": 2}),
    ],
)
def test_every_kernel_can_be_cut(gpu, desktop, monkeypatch, op, shapes, attrs):
    problem = make_problem(op, {name: Spec(shape, "float32") for name, shape in shapes.items()}, attrs)
    rng = np.random.default_rng(0)
    inputs = {name: rng.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    whole = {name: plans.make_plan(problem, desktop, name) for name in plans.accepting(problem, desktop)}
    monkeypatch.setattr(pacing, "_FLOPS_PER_CORE", 5_000)
    for kernel, plan in whole.items():
        cut = plans.make_plan(problem, desktop, kernel)
        assert len(cut.steps) > len(plan.steps)
        wanted, got = (gpu.execute(each, inputs).outputs for each in (plan, cut))
        assert all(np.array_equal(got[name], wanted[name]) for name in wanted), kernel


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

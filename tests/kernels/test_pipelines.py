"""One module serves many shapes as a generic pipeline, and one as a specialized pipeline."""

from dataclasses import replace

import numpy as np
import pytest

from vkrun.backends.vulkan.pipelines import pipeline_key
from vkrun.ir.plan import Spec
from vkrun.ops import plans
from vkrun.ops.registry import make_problem


def problem_of(op, shapes, attrs, dtype):
    return make_problem(op, {name: Spec(tuple(shape), dtype) for name, shape in shapes.items()}, attrs)


def count_pipelines(problems, limits):
    made = [plans.make_plan(problem, limits) for problem in problems]
    return len({pipeline_key(step) for plan in made for step in plan.preparation + plan.steps})


def test_broadcast_shapes_share_a_pipeline(gpu):
    rng = np.random.default_rng(0)
    shapes = [rng.integers(1, 10, rng.integers(1, 9)) for _ in range(200)]
    operands = [{n: np.where(rng.random(s.size) < 0.3, 1, s).tolist() for n in "ab"} for s in shapes]
    assert count_pipelines([problem_of("add", each, {}, "float32") for each in operands], gpu.limits) == 1


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("filters", [16, 64, 256])
@pytest.mark.parametrize("large_gpu", [False, True])
def test_sizes_of_one_conv_need_at_most_six_pipelines(gpu, dtype, filters, large_gpu):
    limits = replace(gpu.limits, cpu=False, cores=132) if large_gpu else gpu.limits
    sizes = [{"x": [2, size, size + 1, 64], "w": [filters, 3, 3, 64]} for size in range(3, 303, 3)]
    assert count_pipelines([problem_of("conv", each, {"padding": 1}, dtype) for each in sizes], limits) <= 6


@pytest.mark.parametrize(
    ("op", "shapes", "attrs", "dtype"),
    [
        ("conv", {"x": [1, 9, 8, 16], "w": [16, 3, 3, 16], "bias": [16]}, {"math": "fast"}, "float32"),
        ("conv", {"x": [1, 5, 4, 8], "w": [8, 1, 1, 8]}, {"padding": 1, "activation": "silu"}, "float16"),
        ("conv", {"x": [1, 9, 8], "w": [8, 3, 1], "bias": [8]}, {"groups": 8}, "float32"),
        ("avg_pool", {"x": [2, 21, 22, 4]}, {"window": [3, 7], "stride": 1}, "float32"),
        ("max_pool_with_argmax", {"x": [2, 21, 22, 3]}, {"window": 3, "stride": 2, "padding": 1}, "float16"),
        ("div", {"a": [30, 7], "b": [30, 1]}, {}, "float32"),
    ],
)
def test_specializing_changes_no_bit(gpu, op, shapes, attrs, dtype):
    problem, rng = problem_of(op, shapes, attrs, dtype), np.random.default_rng(0)
    inputs = {name: rng.standard_normal(shape).astype(dtype) for name, shape in shapes.items()}
    for kernel in plans.accepting(problem, gpu.limits):
        pair = [plans.make_plan(problem, gpu.limits, kernel, specialize) for specialize in (False, True)]
        assert pipeline_key(pair[0].steps[0]) != pipeline_key(pair[1].steps[0])
        generic, specialized = (gpu.execute(plan, inputs).outputs for plan in pair)
        assert not np.isnan(generic["y"]).any()
        assert all(generic[name].tobytes() == specialized[name].tobytes() for name in generic), kernel

"""The plans that a GPU gets, on the simulator, which also checks them for races and stray accesses."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from vkrun.backends.executors import open_executor
from vkrun.check.verdict.run import judge_plan
from vkrun.check.verdict.samples import samples
from vkrun.compiler.fragments import fragment_for
from vkrun.frontends.cases.load import case_from_document
from vkrun.ir.plan import Spec
from vkrun.ops import plans
from vkrun.ops.conv.backward.kernels.weights_tiles import MATRIX, TILED
from vkrun.ops.reference import compute
from vkrun.ops.registry import make_problem

simulator = cache(open_executor)


def case_of(op, shapes, attrs, dtype="float32"):
    inputs = {name: {"shape": shape} for name, shape in shapes.items()}
    return case_from_document({"name": "case", "op": op, "dtype": dtype, "inputs": inputs, "attrs": attrs})


def verify(case, device, limits=None, **how):
    plan = plans.make_plan(case.problem, replace(device.limits, **limits or {}), **how)
    result = judge_plan(case, device, plan)
    assert result.status in ("pass", "unproven") and all(each.kind == "weak" for each in result.findings), (
        result.message
    )
    return plan


def weight_gradient(dtype, channels=24, filters=40, **attrs):
    shapes = {"x": [2, 5, 7, channels], "dy": [2, 5, 7, filters]}
    return case_of("conv_weight_grad", shapes, {"window": [1, 3], "padding": "same", **attrs}, dtype)


@pytest.mark.parametrize(
    ("multiplier", "tile"),
    [(each, tile) for each in (MATRIX, TILED) for tile in each.tiles],
    ids=lambda value: getattr(value, "name", None) or f"{value.filters}x{value.columns}",
)
def test_each_tile_of_the_weight_gradient(multiplier, tile):
    device = simulator("sim:nvidia")
    case = case_of(
        "conv_weight_grad",
        {"x": [1, 2 * tile.step + 1, 24], "dy": [1, 2 * tile.step + 1, 40]},
        {"window": 3, "padding": 1},
        "float16",
    )
    fragment = fragment_for("float16", device.limits) if multiplier is MATRIX else None
    verify(case, device, kernel=multiplier.name, schedule=multiplier.schedule(tile, 2, fragment))


@pytest.mark.parametrize(
    ("device", "dtype", "attrs", "kernel"),
    [
        ("nvidia", "bfloat16", {"groups": 4}, "matrix"),
        ("nvidia", "float32", {"math": "half", "channels": 3}, "matrix"),
        ("amd", "float16", {}, "matrix"),
        ("intel", "float16", {}, "matrix"),
        ("minimum", "float32", {}, "tiled"),
        ("nvidia", "float16", {"groups": 24, "filters": 24, "window": 3, "dilation": [1, 2]}, "direct"),
        ("adreno", "float32", {"groups": 24, "filters": 24, "window": 5}, "direct"),
    ],
)
def test_the_weight_gradient_as_a_gpu_gets_it(device, dtype, attrs, kernel):
    assert verify(weight_gradient(dtype, **attrs), simulator(f"sim:{device}")).kernel == kernel


@pytest.mark.parametrize(
    ("image", "attrs", "tile", "rows", "splits"),
    [
        pytest.param([7, 7], {"padding": 1}, (64, 32), 7, 1, id="a whole height"),
        pytest.param([9, 16], {"padding": 1}, (64, 64), 4, 2, id="a short last band"),
        pytest.param([8, 11], {"padding": 3, "dilation": 3}, (64, 64), 3, 3, id="phases of two lengths"),
        pytest.param(
            [5, 3], {"padding": [0, 4], "dilation": [1, 4]}, (64, 32), 2, 1, id="a dilation past the width"
        ),
        pytest.param([3, 2, 5], {"padding": 1}, (64, 64), 1, 2, id="three axes"),
    ],
)
def test_the_bands_of_the_weight_gradient(image, attrs, tile, rows, splits):
    x, attrs = Spec((3, *image, 36), "float16"), attrs | {"window": 3}
    forward = {"x": x, "w": Spec((40, *[3] * len(image), 36), "float16")}
    dy = make_problem("conv", forward, {name: attrs[name] for name in attrs.keys() - {"window"}}).outputs["y"]
    case = case_of("conv_weight_grad", {"x": x.shape, "dy": dy.shape}, attrs, "float16")
    schedule = {"TILE_FILTERS": tile[0], "TILE_CHANNELS": tile[1], "ROWS": rows, "SPLITS": splits}
    verify(case, simulator("sim:nvidia"), kernel="bands", schedule=schedule)


@pytest.mark.parametrize(("taps", "dtype", "convs"), [(4, "bfloat16", 1), (3, "float16", 4)])
def test_phases_with_as_many_taps_share_a_conv_on_the_matrix_units(taps, dtype, convs):
    shapes = {"x": [1, 3, 5, 16], "w": [16, taps, taps, 8], "bias": [8]}
    case = case_of("conv_transpose", shapes, {"stride": 2, "padding": 1}, dtype)
    plan = verify(case, simulator("sim:nvidia"))
    assert (plan.kernel, len(plan.steps)) == ("patch", convs)


def test_a_gradient_packs_its_weights_in_every_run(gpu):
    shapes, attrs = {"dy": [1, 4, 4, 8], "w": [8, 3, 3, 8]}, {"input_shape": [1, 6, 6, 8]}
    problem = case_of("conv_input_grad", shapes, attrs).problem
    for kernel in plans.accepting(problem, gpu.limits):
        plan = plans.make_plan(problem, gpu.limits, kernel)
        assert not any(
            "w" in dict(step.addresses).values() and "weights" in step.module.name
            for step in plan.preparation
        )
        assert any("w" in dict(step.addresses).values() for step in plan.steps)


@pytest.mark.parametrize("op", ["max_pool_grad", "avg_pool_grad"])
@pytest.mark.parametrize(("stride", "dilation"), [(1, 1), (2, 1), (3, 2)])
def test_pool_patches(op, stride, dilation):
    pooled = [2, -(-9 // stride), -(-10 // stride), 8]
    shapes = {"dy": pooled} | ({"indices": pooled} if op == "max_pool_grad" else {})
    attrs = {
        "window": 3,
        "stride": stride,
        "dilation": dilation,
        "padding": "same",
        "input_shape": [2, 9, 10, 8],
    }
    schedule = {"LANES": 8, "ROWS": 3, "COLUMNS": 2}
    verify(
        case_of(op, shapes, attrs, "float16"),
        simulator("sim:nvidia"),
        kernel="vector",
        schedule=schedule,
        specialize=True,
    )


@pytest.mark.parametrize("op", ["avg_pool", "max_pool_with_argmax"])
@pytest.mark.parametrize(
    ("shape", "attrs", "dispatches"),
    [
        ([1, 2400, 36], {"window": 2400}, 2),
        ([2, 400, 3], {"window": 400}, 1),
        ([2, 40, 9, 70], {"window": [7, 8], "stride": 9, "padding": 2}, 1),
        ([2, 5, 7, 7], {"window": 7, "layout": "nchw"}, 1),
    ],
)
def test_a_large_window_gets_a_team(op, shape, attrs, dispatches):
    plan = verify(case_of(op, {"x": shape}, attrs), simulator("sim:nvidia"))
    assert (plan.kernel, len(plan.steps)) == ("reduce", dispatches)


@pytest.mark.parametrize(
    "case",
    [
        weight_gradient("float32"),
        case_of("conv_transpose", {"x": [1, 9, 24], "w": [24, 3, 2]}, {"stride": 2}),
        case_of("avg_pool_grad", {"dy": [1, 30, 2]}, {"window": 40, "stride": 1, "input_shape": [1, 69, 2]}),
    ],
    ids=lambda case: case.op,
)
def test_a_loop_past_the_limit_is_cut_into_dispatches(gpu, case):
    assert len(verify(case, gpu, {"loop_passes": 20}, kernel="naive").steps) > 1


def test_a_split_sum_has_the_same_bits_in_every_run_and_pipeline(gpu):
    case = case_of("conv_weight_grad", {"x": [1, 900, 8], "dy": [1, 898, 8]}, {"window": 3})
    inputs = list(samples(case, 0))[-1].inputs
    first, *others = (
        gpu.execute(
            plans.make_plan(case.problem, gpu.limits, "tiled", specialize, {"SPLITS": 9}), inputs
        ).outputs["dw"]
        for specialize in (False, False, True)
    )
    assert all(np.array_equal(first, other) for other in others)


@pytest.mark.parametrize(
    ("kernel", "rows", "splits", "steps"),
    [("strips", 3, 1, 1), ("strips", 8, 1, 1), ("strips", 2, 2, 2), ("bands", 3, 1, 1)],
)
def test_an_infinity_is_kept_from_the_taps_that_miss_it(kernel, rows, splits, steps):
    nvidia = open_executor("sim:nvidia")
    inputs = {"x": np.ones((3, 7, 6, 32), np.float16), "dy": np.ones((3, 7, 6, 40), np.float16)}
    inputs["x"][-1, -1, -1, 0] = inputs["x"][0, 0, -1, 1] = inputs["x"][1, 2, 0, 2] = np.inf
    specs = {name: Spec.of(array) for name, array in inputs.items()}
    problem = make_problem("conv_weight_grad", specs, {"window": 3, "padding": 1})
    schedule = {"OWN_FILTERS": 32, "TILE_FILTERS": 64, "TILE_CHANNELS": 32, "ROWS": rows, "SPLITS": splits}
    plan = plans.make_plan(problem, nvidia.limits, kernel, schedule=schedule)
    assert len(plan.steps) == steps
    np.testing.assert_array_equal(nvidia.execute(plan, inputs).outputs["dw"], compute(problem, inputs)["dw"])

"""The patch kernel needs NVIDIA's order of fragments, so here it runs on the simulator, with its checks."""

from dataclasses import replace

import numpy as np
import pytest

from vkrun.backends.executors import open_executor
from vkrun.ir.errors import UnsupportedError
from vkrun.ir.plan import Spec
from vkrun.ops import plans
from vkrun.ops.reference import compute
from vkrun.ops.registry import make_problem

FIRST = {"layout": "nchw", "weight_layout": "oihw"}
PLAIN = {
    **{"OWN_ROWS": 1, "OWN_COLUMNS": 16, "OWN_FILTERS": 16, "TILE_COLUMNS": 16, "TILE_FILTERS": 16},
    **{"OWN_SLICES": 1, "PARTS": 1, "PART_IS_GROUP": 0, "AHEAD": 1, "SIDES": 2},
}


@pytest.fixture(scope="module")
def nvidia():
    return open_executor("sim:nvidia")


def conv_of(x, w, dtype, **attrs):
    return make_problem("conv", {"x": Spec(x, dtype), "w": Spec(w, dtype)}, attrs)


@pytest.mark.parametrize(
    ("x", "w", "attrs", "schedule"),
    [
        pytest.param(
            [3, 5, 7, 32],
            [40, 3, 3, 32],
            {"padding": 1},
            {"OWN_ROWS": 3, "OWN_FILTERS": 32, "TILE_FILTERS": 64, "TILE_COLUMNS": 32, "SIDES": 1},
            id="strips-in-one-buffer",
        ),
        pytest.param(
            [2, 9, 9, 16],
            [16, 3, 3, 16],
            {"padding": 1, "stride": 2, "dilation": [2, 1]},
            {"OWN_ROWS": 2, "AHEAD": 2},
            id="phases",
        ),
        pytest.param(
            [1, 5, 9, 120],
            [19, 1, 1, 120],
            {},
            {"OWN_COLUMNS": 48, "TILE_COLUMNS": 48, "OWN_SLICES": 2, "PARTS": 2, "AHEAD": 3},
            id="parts",
        ),
        pytest.param(
            [1, 4, 9, 32],
            [32, 2, 3, 8],
            {"groups": 4},
            {"OWN_ROWS": 3, "PARTS": 2, "PART_IS_GROUP": 1},
            id="groups",
        ),
        pytest.param(
            [2, 20, 3, 8], [21, 20, 2, 1], FIRST, {"OWN_ROWS": 2, "PARTS": 2}, id="runs-of-four-pixels"
        ),
        pytest.param(
            [1, 20, 4, 8], [21, 20, 2, 1], FIRST, {"OWN_ROWS": 3, "PARTS": 2}, id="a-turn-past-the-last-row"
        ),
        pytest.param(
            [2, 100, 4, 9],
            [40, 100, 1, 1],
            FIRST,
            {"OWN_COLUMNS": 48, "TILE_COLUMNS": 48, "OWN_FILTERS": 48, "TILE_FILTERS": 48, "OWN_SLICES": 3},
            id="cells-in-turns",
        ),
        pytest.param(
            [2, 40, 9, 8],
            [48, 40, 1, 1],
            FIRST,
            {"OWN_COLUMNS": 80, "TILE_COLUMNS": 160, "OWN_FILTERS": 16, "TILE_FILTERS": 48, "PARTS": 2},
            id="twelve-subgroups",
        ),
        pytest.param(
            [1, 3, 7, 100], [16, 1, 1, 100], {}, {"OWN_SLICES": 3, "PARTS": 2, "AHEAD": 3}, id="turns"
        ),
        pytest.param(
            [3, 22, 2, 5], [21, 22, 1, 1], FIRST, {"OWN_COLUMNS": 32, "TILE_COLUMNS": 32}, id="single-cells"
        ),
        pytest.param(
            [3, 3, 5, 152],
            [40, 1, 1, 152],
            {},
            {"OWN_COLUMNS": 32, "TILE_COLUMNS": 64, "OWN_SLICES": 2, "PARTS": 2, "AHEAD": 3, "SIDES": 0},
            id="direct-inputs",
        ),
        pytest.param(
            [1, 3, 7, 128],
            [36, 1, 1, 32],
            {"groups": 4},
            {"OWN_SLICES": 2, "PARTS": 2, "PART_IS_GROUP": 1, "SIDES": 0},
            id="direct-inputs-of-groups",
        ),
    ],
)
def test_schedules_that_large_layers_get(verify, nvidia, x, w, attrs, schedule):
    shapes = {"x": x, "w": w, "bias": w[:1]}
    verify("conv", shapes, attrs, "float16", on=nvidia, kernel="patch", schedule=PLAIN | schedule)


@pytest.mark.parametrize("channels", [17, 18, 19, 20])
@pytest.mark.parametrize("width", [3, 4])
def test_an_infinity_in_the_last_channel_meets_no_weight_of_the_padding(nvidia, channels, width):
    x, w = np.ones((2, channels, 1, width), np.float16), np.ones((16, channels, 1, 1), np.float16)
    x[0, -1] = np.inf
    plan = plans.make_plan(conv_of(x.shape, w.shape, "float16", **FIRST), nvidia.limits, "patch")
    y = nvidia.execute(plan, {"x": x, "w": w}).outputs["y"]
    assert (y[0] == np.inf).all()
    assert (y[1] == channels).all()


def test_direct_inputs_take_no_channel_of_the_next_pixel(nvidia):
    x, w = np.ones((1, 2, 40), np.float16), np.ones((16, 1, 40), np.float16)
    x[0, 1] = np.inf
    schedule = PLAIN | {"OWN_SLICES": 4, "SIDES": 0}
    plan = plans.make_plan(conv_of(x.shape, w.shape, "float16"), nvidia.limits, "patch", False, schedule)
    assert nvidia.execute(plan, {"x": x, "w": w}).outputs["y"][0].tolist() == [[40] * 16, [np.inf] * 16]


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_fast_keeps_its_promise_where_every_product_errs_alike(nvidia, scale):
    """On these values, two terms for each operand and three products would not."""
    worst = np.float32(1 + 2**-8 - 2**-17 - 2**-23) * np.float32(2.0 ** np.round(np.log2(scale)))
    inputs = {
        "x": np.full((1, 16, 64), worst),
        "w": np.full((16, 1, 64), 1 + 2**-8 - 2**-17 - 2**-23, np.float32),
    }
    problem = conv_of((1, 16, 64), (16, 1, 64), "float32", math="fast")
    y = nvidia.execute(plans.make_plan(problem, nvidia.limits, "patch"), inputs).outputs["y"]
    assert np.abs(y / compute(problem, inputs)["y"] - 1).max() < 1e-5


def test_half_gives_no_finite_number_for_an_operand_past_its_range(nvidia):
    inputs = {"x": np.ones((1, 2, 16), np.float32), "w": np.full((16, 1, 16), 0.5, np.float32)}
    inputs["x"][0, 1, 3] = 1e5
    plan = plans.make_plan(conv_of((1, 2, 16), (16, 1, 16), "float32", math="half"), nvidia.limits)
    assert plan.kernel == "patch"
    assert nvidia.execute(plan, inputs).outputs["y"][0].tolist() == [[8] * 16, [np.inf] * 16]


def test_a_device_whose_order_is_unknown_gets_the_portable_kernel(nvidia):
    problem, limits = (
        conv_of((1, 8, 8, 32), (32, 3, 3, 32), "float16"),
        replace(nvidia.limits, mma_order=False),
    )
    assert plans.make_plan(problem, nvidia.limits).kernel == "patch"
    assert plans.make_plan(problem, limits).kernel == "matrix"
    with pytest.raises(UnsupportedError, match="in the order of NVIDIA's"):
        plans.make_plan(problem, limits, "patch")

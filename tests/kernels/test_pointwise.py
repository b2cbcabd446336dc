"""The pointwise kernel needs NVIDIA's order of fragments, so here it runs on the simulator."""

import numpy as np
import pytest

from vkrun.backends.executors import open_executor
from vkrun.ir.errors import UnsupportedError
from vkrun.ir.plan import Spec
from vkrun.ops import plans
from vkrun.ops.registry import make_problem

FIRST = {"layout": "nchw", "weight_layout": "oihw"}


@pytest.fixture(scope="module")
def nvidia():
    return open_executor("sim:nvidia")


def schedule_of(columns=16, filters=16, along=1, across=1, **others):
    sizes = {"OWN_COLUMNS": columns, "OWN_FILTERS": filters}
    sizes |= {"TILE_COLUMNS": columns * along, "TILE_FILTERS": filters * across}
    return (
        sizes
        | {"OWN_SLICES": 1, "PARTS": 1, "AHEAD": 1, "SIDES": 2, "ALIGNMENT": 4, "ROUND_LINES": 8}
        | others
    )


def conv_of(x, filters, **attrs):
    inputs = {"x": Spec(x, "float16"), "w": Spec((filters, x[1], 1, 1), "float16")}
    return make_problem("conv", inputs, FIRST | attrs)


@pytest.mark.parametrize(
    ("x", "filters", "groups", "schedule"),
    [
        pytest.param([3, 70, 6, 6], 40, 1, schedule_of(64, 48, PARTS=3, SIDES=0), id="direct-inputs"),
        pytest.param([3, 40, 6, 6], 75, 1, schedule_of(32, 80, along=3, PARTS=2, SIDES=0), id="three-along"),
        pytest.param(
            [2, 48, 7, 7], 21, 1, schedule_of(56, ALIGNMENT=1, SIDES=1), id="single-pixels-in-passes"
        ),
        pytest.param([5, 20, 1, 3], 36, 1, schedule_of(24, across=2, PARTS=2), id="images-within-a-run"),
        pytest.param([3, 44, 5, 7], 112, 1, schedule_of(along=2, ALIGNMENT=16), id="whole-sectors"),
        pytest.param([3, 36, 6, 6], 76, 2, schedule_of(32, 32, ALIGNMENT=16, ROUND_LINES=16), id="groups"),
        pytest.param([2, 70, 2, 9], 60, 2, schedule_of(40, OWN_SLICES=2, AHEAD=2), id="skews-of-two"),
    ],
)
def test_schedules_that_large_layers_get(verify, nvidia, x, filters, groups, schedule):
    shapes = {
        "x": x,
        "w": [filters, x[1] // groups, 1, 1],
        "bias": [filters],
        "residual": [x[0], filters, *x[2:]],
    }
    attrs = FIRST | {"groups": groups}
    verify("conv", shapes, attrs, "float16", on=nvidia, kernel="pointwise", schedule=schedule)


@pytest.mark.parametrize(("channels", "width", "sides"), [(17, 4, 0), (19, 4, 2), (18, 6, 2), (20, 7, 2)])
def test_an_infinity_reaches_only_its_own_pixel(nvidia, channels, width, sides):
    """Spare columns and the channels past the last lie beside it in memory."""
    x, w = np.ones((2, channels, 1, width), np.float16), np.ones((16, channels, 1, 1), np.float16)
    x[0, -1, 0, -1] = x[1, 0, 0, 0] = np.inf
    schedule = schedule_of(32, SIDES=sides, ALIGNMENT=np.gcd(width, 4).item())
    plan = plans.make_plan(conv_of(x.shape, 16), nvidia.limits, "pointwise", False, schedule)
    y = nvidia.execute(plan, {"x": x, "w": w}).outputs["y"]
    assert (y == x.sum(1, keepdims=True)).all()


@pytest.mark.parametrize(
    ("x", "attrs", "reason"),
    [
        ((2, 33, 7, 7), {}, "a multiple of 4 elements in each image"),
        ((2, 32, 8, 8), {"stride": 2}, "no stride"),
    ],
)
def test_patch_takes_what_it_declines(nvidia, x, attrs, reason):
    assert plans.make_plan(conv_of((2, 32, 7, 7), 32), nvidia.limits).kernel == "pointwise"
    assert plans.make_plan(conv_of(x, 32, **attrs), nvidia.limits).kernel == "patch"
    with pytest.raises(UnsupportedError, match=reason):
        plans.make_plan(conv_of(x, 32, **attrs), nvidia.limits, "pointwise")

"""Small problems get small tiles, so here each tile and patch that a large one may get is forced."""

from dataclasses import replace

import pytest

from vkrun.core.errors import UnsupportedError
from vkrun.core.plan import Spec
from vkrun.core.registry import make_problem
from vkrun.ops.conv.kernels import matrix, tiled
from vkrun.planning import plans

SHAPES = {"x": [3, 8, 7, 24], "w": [136, 3, 2, 24], "bias": [136]}
ATTRS = {"padding": "same", "stride": [1, 1], "dilation": [1, 2]}


def name(tile):
    return f"{tile.pixels}x{tile.filters}"


@pytest.mark.parametrize("tile", tiled.TILES.all, ids=name)
def test_tiled(verify, tile):
    for splits in (1, 3):
        plan = verify("conv", SHAPES, ATTRS, kernel="tiled", schedule=tile.schedule(splits))
        assert len(plan.steps) == 1 + (splits > 1)


@pytest.mark.parametrize(
    ("tile", "dealt"), [*((tile, True) for tile in matrix.TILES.all), (matrix.TILES.all[0], False)]
)
def test_matrix(gpu, verify, tile, dealt):
    if gpu.limits.fragment is None:
        assert "Mesa 26" not in gpu.info.driver_version
        with pytest.raises(UnsupportedError, match="VK_KHR_cooperative_matrix"):
            verify("conv", SHAPES, ATTRS, "float16", kernel="matrix")
        return
    for splits in (1, 2):
        schedule = matrix.schedule_of(tile, splits, gpu.limits) | ({} if dealt else {"DEALT": 0})
        plan = verify("conv", SHAPES, ATTRS, "float16", kernel="matrix", schedule=schedule)
        assert len(plan.steps) == 1 + (splits > 1)


@pytest.mark.parametrize(
    ("dtype", "window", "group", "patch"),
    [
        ("float32", 3, 1, (4, 4, 4)),
        ("float16", 3, 1, (8, 4, 2)),
        ("float32", 5, 1, (2, 4, 4)),
        ("float32", 3, 4, (4, 2, 4)),
    ],
)
def test_direct_as_a_gpu_gets_it(gpu, verify, dtype, window, group, patch):
    shapes = {"x": [2, 33, 34, 16], "w": [16, window, window, group]}
    attrs = {"padding": "same", "groups": 16 // group, "dilation": [2, 1]}
    limits = replace(gpu.limits, cpu=False, cores=1)
    problem = make_problem("conv", {n: Spec(tuple(s), dtype) for n, s in shapes.items()}, attrs)
    assert tuple(plans.find_kernel("conv", "direct").choose(problem, limits).values()) == patch
    verify("conv", shapes, attrs, dtype, limits=limits, kernel="direct", specialize=group == 1)

"""Small problems get small tiles, so here each tile and patch that a large one may get is forced."""

from dataclasses import replace

import pytest

from vkrun.backends.executors import open_executor
from vkrun.compiler.fragments import fragment_for
from vkrun.ir.errors import UnsupportedError
from vkrun.ir.plan import Spec
from vkrun.ops import plans
from vkrun.ops.conv.kernels import matrix, tiled
from vkrun.ops.registry import make_problem
from vkrun.spirv import library

SHAPES = {"x": [3, 8, 7, 24], "w": [136, 3, 2, 24], "bias": [136]}
ATTRS = {"padding": "same", "stride": [1, 1], "dilation": [1, 2]}


def name(tile):
    return f"{tile.pixels}x{tile.filters}"


def each_tile(kernel, splits):
    """Every tile takes seconds to compile, so only a third of them also run with a split sum."""
    pairs = [(tile, 1) for tile in kernel.TILES.all] + [(tile, splits) for tile in kernel.TILES.all[1::3]]
    ids = [f"{name(tile)}/{count}" for tile, count in pairs]
    return pytest.mark.parametrize(("tile", "splits"), pairs, ids=ids)


@each_tile(tiled, splits=3)
def test_tiled(verify, tile, splits):
    on = open_executor("sim:amd")  # it compiles sooner than lavapipe, and also finds races
    plan = verify("conv", SHAPES, ATTRS, kernel="tiled", schedule=tile.schedule(splits), on=on)
    assert len(plan.steps) == 1 + (splits > 1)


@each_tile(matrix, splits=2)
def test_matrix(verify, tile, splits):
    """On a GPU's fragments. Those of lavapipe are so small that a large tile takes it long to compile."""
    on = open_executor("sim:amd")
    schedule = matrix.schedule_of(tile, splits, fragment_for("float16", on.limits))
    plan = verify("conv", SHAPES, ATTRS, "float16", kernel="matrix", schedule=schedule, on=on)
    assert len(plan.steps) == 1 + (splits > 1)


def test_matrix_needs_matrix_units(verify):
    with pytest.raises(UnsupportedError, match="VK_KHR_cooperative_matrix"):
        verify("conv", SHAPES, ATTRS, "float16", kernel="matrix", on=open_executor("sim:minimum"))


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


@pytest.mark.parametrize(
    ("size", "window", "attrs", "patch"),
    [
        (50, 3, {}, (4, 2)),
        (11, 7, {"dilation": [2, 1]}, (1, 7)),
        (16, 7, {}, (4, 2)),
        (15, 5, {"stride": 2}, (2, 2)),
        (12, 3, {"dilation": 3}, (2, 2)),
    ],
)
def test_depthwise_as_a_gpu_gets_it(verify, size, window, attrs, patch):
    on = open_executor("sim:nvidia")
    limits, attrs = replace(on.limits, cores=1), {"padding": "same", "groups": 6, **attrs}
    shapes = {"x": [4, size, size + size % 2 * 2, 6], "w": [6, window, window, 1], "bias": [6]}
    problem = make_problem("conv", {n: Spec(tuple(s), "float16") for n, s in shapes.items()}, attrs)
    assert tuple(plans.find_kernel("conv", "depthwise").choose(problem, limits).values()) == (2, *patch)
    assert verify("conv", shapes, attrs, "float16", limits=limits, on=on).kernel == "depthwise"


@pytest.mark.parametrize(
    ("window", "stride", "schedule"),
    [
        (3, 1, {"ROWS": 7, "SPANS": 2, "LANES": 2, "AHEAD": 1}),
        (3, 2, {"ROWS": 4, "SPANS": 3, "LANES": 4, "AHEAD": 2}),
        (5, 2, {"ROWS": 1, "SPANS": 2, "LANES": 4, "AHEAD": 3}),
    ],
)
def test_an_expansion_as_a_large_batch_gets_it(verify, window, stride, schedule):
    shapes = {"x": [5, 9, 13, 40], "w1": [36, 40], "w2": [36, window, window], "bias1": [36]}
    attrs, on = {"padding": "same", "stride": stride, "activation1": "relu6"}, open_executor("sim:nvidia")
    verify("expand_depthwise", shapes, attrs, "float16", kernel="fused", schedule=schedule, on=on)


@pytest.mark.parametrize(("profile", "ordered"), [("nvidia", True), ("amd", False), ("intel", False)])
@pytest.mark.parametrize(("dtype", "math"), [("float16", "strict"), ("float32", "half")])
def test_matrix_takes_each_vendors_fragments_and_packs_in_their_order_only_where_it_is_known(
    verify, profile, ordered, dtype, math
):
    shapes = {"x": [1, 5, 4, 20], "w": [24, 2, 2, 20], "bias": [24]}
    plan = verify("conv", shapes, {"math": math}, dtype, on=open_executor(f"sim:{profile}"), kernel="matrix")
    (step,) = [step for step in plan.steps if step.module.name.startswith("conv_matrix")]
    assert (
        any(dict(step.constants)[library.load(step.module.name).constant("IN_FRAGMENT_ORDER").id]) == ordered
    )


def test_tiled_reads_and_writes_channels_first_where_they_lie(verify):
    shapes = {"x": [3, 10, 6, 6], "w": [22, 10, 3, 3], "bias": [22]}
    attrs = {"layout": "nchw", "weight_layout": "oihw", "padding": 1, "activation": "relu"}
    assert len(verify("conv", shapes, attrs, kernel="tiled", schedule={"SPLITS": 1}).steps) == 1


@pytest.mark.parametrize("tile", tiled.TILES.all, ids=name)
def test_tiled_interleaves_the_pixels_of_an_odd_channels_first_image(verify, tile):
    shapes = {"x": [3, 10, 7, 7], "w": [22, 10, 2, 2], "bias": [22]}
    attrs = {"layout": "nchw", "weight_layout": "oihw", "padding": "same"}
    on = open_executor("sim:nvidia")
    (step,) = verify("conv", shapes, attrs, kernel="tiled", schedule=tile.schedule(1), on=on).steps
    assert any(dict(step.constants)[library.load(step.module.name).constant("INTERLEAVED").id])


@pytest.mark.parametrize(
    ("dtype", "group", "stride", "schedule"),
    [
        ("float16", 1, 1, {"FILTERS": 1, "LANES": 8, "ROWS": 4}),
        ("float32", 1, 2, {"FILTERS": 1, "LANES": 4, "ROWS": 2}),
        ("float32", 4, 1, {"FILTERS": 4, "LANES": 2, "ROWS": 2}),
    ],
)
def test_planes_as_a_gpu_gets_it(verify, dtype, group, stride, schedule):
    shapes = {"x": [2, 8, 9, 16], "w": [8, group, 3, 5], "bias": [8]}
    attrs = {
        "layout": "nchw",
        "weight_layout": "oihw",
        "padding": "same",
        "stride": stride,
        "groups": 8 // group,
    }
    verify("conv", shapes, attrs, dtype, kernel="planes", schedule=schedule)


@pytest.mark.parametrize(("filters", "sharers"), [(3, 8), (6, 4)])
def test_direct_shares_the_channels_of_few_filters(verify, filters, sharers):
    shapes = {"x": [2, 7, 9, 72], "w": [filters, 3, 3, 72], "bias": [filters]}
    schedule = {"LANES": 4, "ROWS": 2, "COLUMNS": 4, "SHARERS": sharers}
    verify("conv", shapes, {"padding": 1}, kernel="direct", schedule=schedule)

from dataclasses import replace

import pytest

from vkrun.compiler.fit import fold
from vkrun.frontends.cases.load import load_cases
from vkrun.host import paths
from vkrun.ir.errors import UnsupportedError
from vkrun.ir.plan import Limits, MatrixShape, Spec
from vkrun.ops import plans
from vkrun.ops.registry import make_problem
from vkrun.spirv import library

BASIC = frozenset(
    {"VK_VERSION_1_0", "VK_VERSION_1_1", "VK_VERSION_1_2"}
    | {"bufferDeviceAddress", "shaderSignedZeroInfNanPreserveFloat32"}
)
CONV = {"x": [2, 30, 29, 4], "w": [4, 3, 3, 4]}


def adding(shape, dtype="float32"):
    return make_problem("add", dict.fromkeys("ab", Spec(shape, dtype)), {})


def test_every_bundled_case_gets_a_tuned_plan_on_the_least_limits(gpu):
    least = Limits(gpu.limits.features)
    cases = load_cases([paths.SUITE, paths.CONFIGS / "bench"])
    by_id = {case.id: plans.make_plan(case.problem, least) for case in cases if case.problem}
    assert len(by_id) > 1500
    for case in load_cases([paths.CONFIGS / "bench"]):
        assert by_id[case.id].kernel != "naive", case.id
    for step in (step for plan in by_id.values() for step in plan.preparation + plan.steps):
        assert max(step.groups) <= 65535
        assert step.local_size[0] <= 128
        assert step.shared_bytes <= 16384
        assert len(step.push) <= 128


@pytest.mark.parametrize(
    ("fragment", "subgroup", "kernel"),
    [(16, 32, "matrix"), (16, 64, "matrix"), (8, 16, "matrix"), (8, 32, "tiled"), (16, 128, "tiled")],
)
def test_the_matrix_kernel_declines_a_tile_too_small_for_its_subgroups(fragment, subgroup, kernel):
    features = BASIC | library.load("conv_matrix.float16").module.features
    limits = Limits(
        features,
        local_size=(1024, 1024, 64),
        invocations=1024,
        subgroup_size=subgroup,
        subgroup_sizes=(subgroup,),
        matrix_shapes=(MatrixShape(fragment, fragment, fragment, "float16", "float32"),),
    )
    shapes = {"x": (1, 4, 4, 8), "w": (64, 3, 3, 8)}
    problem = make_problem("conv", {name: Spec(shape, "float16") for name, shape in shapes.items()}, {})
    assert plans.make_plan(problem, limits).kernel == kernel


def test_a_missing_feature_is_named():
    assert plans.make_plan(adding((4,)), Limits(BASIC)).kernel == "vector"
    with pytest.raises(UnsupportedError, match="storageBuffer16BitAccess"):
        plans.make_plan(adding((4,), "float16"), Limits(BASIC))


def test_a_tensor_past_the_allocation_limit_is_named():
    with pytest.raises(UnsupportedError, match="maxMemoryAllocationSize"):
        plans.make_plan(adding((2**28 + 1,)), Limits(BASIC))


@pytest.mark.parametrize("groups", [1, 65535, 65536, 131071, 2**24 + 1])
def test_a_folded_grid_covers_its_line(groups):
    columns, rows, _ = fold(groups, Limits())
    assert columns <= 65535
    assert groups <= columns * rows < groups + rows


@pytest.mark.parametrize(
    ("op", "shapes", "attrs"),
    [
        ("conv", CONV, {"math": "fast", "input_activation": "relu"}),
        ("conv", {"x": [2, 30, 29, 4], "w": [4, 3, 3, 1]}, {"groups": 4}),
        ("max_pool_with_argmax", {"x": [2, 30, 29, 4]}, {"window": 2, "stride": 1}),
        ("avg_pool", {"x": [2, 30, 29, 4]}, {"window": 2, "stride": 1}),
        ("add", {"a": [77, 1], "b": [61]}, {}),
    ],
)
def test_every_kernel_is_right_on_a_folded_grid(gpu, verify, op, shapes, attrs):
    narrow = replace(gpu.limits, groups=(3, 65535, 65535))
    problem = make_problem(op, {name: Spec(tuple(s), "float32") for name, s in shapes.items()}, attrs)
    for kernel in plans.accepting(problem, narrow):
        plan = verify(op, shapes, attrs, limits=narrow, kernel=kernel)
        assert any(step.groups[1] > 1 for step in plan.steps)


@pytest.mark.parametrize(
    ("op", "shapes", "attrs", "kernel"),
    [
        ("conv", CONV, {"padding": 1}, "naive"),
        ("conv", CONV, {"padding": 1, "acc_dtype": "float64"}, "naive"),
        ("conv", CONV, {"padding": 1}, "tiled"),
        ("max_pool_with_argmax", {"x": [2, 9, 9, 3]}, {"window": 7, "padding": 3, "ties": "last"}, "auto"),
        ("avg_pool", {"x": [2, 9, 9, 3]}, {"window": 7, "padding": 3}, "auto"),
    ],
)
def test_a_loop_past_the_limit_is_cut_into_dispatches(gpu, verify, op, shapes, attrs, kernel):
    plan = verify(op, shapes, attrs, limits=replace(gpu.limits, loop_passes=20), kernel=kernel)
    assert len(plan.steps) > 1

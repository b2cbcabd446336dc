"""What the built-in kernels do at the limits of GPUs that are not at hand."""

from dataclasses import replace

import pytest

from vkrun.backends.executors import open_executor
from vkrun.check.verdict.run import judge_plan
from vkrun.frontends.cases.load import case_from_document
from vkrun.ops import plans
from vkrun.spirv import library


def conv(x, w, dtype="float32", **attrs):
    inputs = {"x": {"shape": x}, "w": {"shape": w}}
    return case_from_document({"name": "c", "op": "conv", "dtype": dtype, "inputs": inputs, "attrs": attrs})


def constant(step, name):
    number = library.load(step.module.name).constant(name).id
    return int.from_bytes(dict(step.constants)[number], "little")


def test_the_matrix_kernel_is_right_on_matrices_that_are_not_square():
    case, intel = conv([1, 4, 5, 8], [12, 2, 2, 8], "float16"), open_executor("sim:intel")
    result = judge_plan(case, intel, plans.make_plan(case.problem, intel.limits, "matrix"))
    assert result.status == "pass", result.message


def test_float16_needs_no_float16_arithmetic(gpu):
    polaris = replace(gpu.limits, features=frozenset(f for f in gpu.limits.features if "Float16" not in f))
    case = conv([1, 4, 5, 8], [12, 2, 2, 8], "float16")
    result = judge_plan(case, gpu, plans.make_plan(case.problem, polaris))
    assert result.status == "pass", result.message


@pytest.mark.parametrize(
    ("case", "kernel", "factors", "spilling"),
    [
        (conv([32, 58, 58, 64], [128, 3, 3, 64]), "tiled", ("OWN_PIXELS", "OWN_FILTERS"), 8 * 8),
        (conv([1, 31, 100, 64], [64, 31, 31, 1], groups=64), "direct", ("LANES", "ROW_TAPS"), 4 * 31),
    ],
    ids=["tiles", "31 taps"],
)
def test_a_gpu_with_few_registers_gets_no_schedule_that_spills_on_the_m1(case, kernel, factors, spilling):
    apple = open_executor("sim:apple").limits

    def values_held(limits):
        step = plans.make_plan(case.problem, limits, kernel).steps[-1]
        return constant(step, factors[0]) * constant(step, factors[1])

    assert values_held(apple) < values_held(replace(apple, registers=255)) == spilling


@pytest.mark.parametrize("out_dtype", ["bfloat16", "float32"])
def test_bfloat16_takes_the_matrix_units_in_any_vendor_s_order(out_dtype):
    device = open_executor("sim:nvidia")
    device.limits = replace(device.limits, mma_order=False)
    inputs = {"x": {"shape": [1, 4, 5, 18]}, "w": {"shape": [20, 2, 2, 18]}, "bias": {"shape": [20]}}
    inputs["bias"]["dtype"] = out_dtype
    case = case_from_document(
        {"name": "c", "op": "conv", "dtype": "bfloat16", "inputs": inputs, "attrs": {"out_dtype": out_dtype}}
    )
    result = judge_plan(case, device, plans.make_plan(case.problem, device.limits))
    assert (result.kernel, result.status, result.findings) == ("matrix", "pass", ())

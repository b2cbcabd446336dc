"""What a verdict on a user's shader says and excuses, beyond telling right from wrong."""

from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest

from vkrun.backends.sim.device import Simulator
from vkrun.check.fuzz.campaign import Campaign, fuzz
from vkrun.check.fuzz.variants import variants
from vkrun.check.verdict.result import CheckOptions, Result, Status
from vkrun.check.verdict.run import run_case
from vkrun.frontends.cases.load import case_from_document
from vkrun.report.wording import diagnosis

SHADER = """#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 32) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) writeonly buffer Y { float y[]; };
DECLARED
void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < y.length()) { BODY }
}
"""
UNSANITIZED = CheckOptions(sanitize="never")
SIGMOID = "y[i] = exp(x[i]) / (1.0 + exp(x[i]));"


@pytest.fixture
def case(tmp_path):
    numbers = count()

    def make(body, formula, x=(), outputs=("numel(x)",), declared="", shader=(), **keys):
        file = tmp_path / f"{next(numbers)}.comp"
        file.write_text(SHADER.replace("BODY", body).replace("DECLARED", declared))
        file.with_suffix(".py").write_text(f"import math\nimport numpy as np\ndef f(x, **_):\n    {formula}")
        document = {
            "name": "case",
            "reference": f"{file.with_suffix('.py')}:f",
            "inputs": {"x": {"shape": [200], **dict(x)}},
            "outputs": outputs and {"y": {"shape": list(outputs)}},
            "shader": {"file": str(file), "threads": ["numel(y)"], **dict(shader)},
        }
        return case_from_document({key: value for key, value in (document | keys).items() if value})

    return make


def test_a_failure_names_its_regime_and_the_fill_that_excludes_it(gpu, case):
    formula = "return 1 / (1 + np.exp(-x))"
    result = run_case(case(SIGMOID, formula), gpu, options=UNSANITIZED)
    assert "data: large values in x" in result.message and "x: {fill: normal}" in result.message
    for fill in ("normal", "magnitudes(0.1, 50)"):
        assert run_case(case(SIGMOID, formula, {"fill": fill}), gpu, options=UNSANITIZED).status == "pass"
    large = run_case(case(SIGMOID, formula, {"shape": [32, 4096]}, [32, 4096]), gpu, options=UNSANITIZED)
    assert large.status == "fail" and "rows of" not in large.message
    tolerant = case(SIGMOID, formula, tolerance={"atol": 1e-3})
    assert run_case(tolerant, gpu, options=UNSANITIZED).status == "fail"


@pytest.mark.parametrize(
    ("body", "formula"),
    [
        ("y[i] = x[i] > 0.0 ? log(x[i]) : 7.0;", "return np.log(x)"),
        ("y[i] = min(exp(x[i]), 3e38);", "return np.exp(x)"),
        ("y[i] = x[i] < -9.0 ? 7.0 : x[i];", "assert x.min() >= -9; return x"),
    ],
)
def test_what_is_outside_the_domain_is_not_judged(gpu, case, body, formula):
    result = run_case(case(body, formula, {"shape": [20]}), gpu, options=UNSANITIZED)
    assert result.status == "pass", diagnosis(result)


def test_the_sanitizer_keeps_to_the_domain_too(gpu, case):
    for device in (gpu, Simulator("sim:amd")):
        result = run_case(case("y[i] = sqrt(x[i]);", "return np.sqrt(x)"), device)
        assert (result.status, result.findings) == ("pass", ()), diagnosis(result)


def test_an_output_that_is_nearly_all_nan_is_unproven(gpu, case):
    body, formula = "y[i] = x[0] + x[1];", "return x + x.sum()"
    nan = {"data": [float("nan")] * 200}
    result = run_case(case(body, formula, nan), gpu, options=UNSANITIZED)
    assert result.status == "unproven" and "NaN or undefined in nearly every" in diagnosis(result)
    allowed = run_case(case(body, formula, nan, shader={"allow": ["weak"]}), gpu, options=UNSANITIZED)
    assert (allowed.status, [finding.kind for finding in allowed.findings]) == ("pass", ["weak"])


def test_a_reference_that_cannot_be_traced_gets_an_estimate(gpu, case):
    formula = "return np.array([math.atan(float(each)) * 2 for each in x])"
    for factor, status in ((2, "pass"), (2.01, "fail")):
        result = run_case(
            case(f"y[i] = atan(x[i]) * {factor};", formula, {"shape": [20]}), gpu, options=UNSANITIZED
        )
        assert result.status == status and "the bound was estimated" in diagnosis(result), diagnosis(result)


def test_float16_sums_must_be_declared(gpu, case):
    body = (
        "float16_t sum = 0.0hf; for (uint j = 0; j < 512; j++) sum += float16_t(x[i * 512 + j]); y[i] = sum;"
    )
    keys = {"body": body, "formula": "return x.sum(1)", "x": {"shape": [8, 512]}, "outputs": [8]}
    assert "would pass with acc_dtype: float16" in run_case(case(**keys), gpu, options=UNSANITIZED).message
    assert run_case(case(**keys, attrs={"acc_dtype": "float16"}), gpu, options=UNSANITIZED).status == "pass"


def test_the_sanitizer_sees_the_regimes_that_steer(gpu, case):
    table = "const float table[8] = float[](1, 1, 1, 1, 1, 1, 1, 1);"
    result = run_case(case("y[i] = x[i] + 0.0 * table[int(abs(x[i]))];", "return x", declared=table), gpu)
    assert [finding.kind for finding in result.findings][:1] == ["bounds"], diagnosis(result)
    assert "whole numbers" in result.message


@pytest.mark.parametrize(("first", "status"), [(0, "pass"), (1, "fail")])
def test_a_driver_that_ends_loops_is_named_and_the_simulator_decides(case, first, status):
    device = Simulator("sim:amd")

    def execute(plan, inputs):
        return device.execute(plan, {"x": np.where(np.arange(200) < 150, inputs["x"], np.float32(0))})

    limits = replace(device.limits, loop_passes=150)
    ending = SimpleNamespace(info=replace(device.info, driver="llvmpipe"), limits=limits, execute=execute)
    body = f"float sum = 0.0; for (uint j = {first}; j < 200; j++) sum += x[j]; y[i] = sum;"
    result = run_case(case(body, "return x.sum()", {"fill": "normal"}, [1]), ending)
    assert (result.status, "llvmpipe" in diagnosis(result)) == (status, status == "pass")


def test_strict_fails_a_limit_of_the_device_but_not_what_the_shader_requires(gpu, case):
    large = case("big[i] = x[i]; y[i] = big[i];", "return x", declared="shared float big[1 << 20];")
    unmet = case("y[i] = x[i];", "return x", shader={"requires": ["numel(x) == 1"]})
    assert [run_case(each, gpu).status for each in (large, unmet)] == ["skip", "skip"]
    strictly = [run_case(each, gpu, options=CheckOptions(strict=True)) for each in (large, unmet)]
    assert [(each.status, each.past_limit) for each in strictly] == [("fail", True), ("skip", False)]


def drawn(case, cases=60):
    found = []
    fuzz(
        variants(case),
        lambda each: found.append(each) or [Result(each.id, Status.PASS)],
        Campaign(),
        cases=cases,
    )
    return found


def test_fuzzing_goes_to_the_sizes_that_a_shader_has_built_in(case):
    keys = {"op": "max_pool", "attrs": {"window": 2}, "reference": None}
    keys |= {
        "declared": "shared float row[1600];",
        "shader": {"groups": ["OW + STRIDE_W + KW + W"], "threads": None},
    }
    pool = case("row[i] = x[i]; y[i] = row[i];", "", {"shape": [1, 8, 1]}, None, **keys)
    strides = {each.problem.window.axes[0].stride for each in drawn(pool, 100)}
    assert max(strides) >= 49 and strides >= {1, 2, 3}


def test_fuzzing_keeps_indices_valid_and_adds_masks(case):
    inputs = {"x": {"shape": [40, 5]}, "rows": {"dtype": "int32", "data": [3, 30, 7]}}
    told = {"groups": ["dim(x, 0)", "dim(x, 1)", "dim(rows, 0)"], "threads": None}
    found = drawn(case("y[i] = x[i];", "pass", outputs=[3, 5], inputs=inputs, shader=told))
    assert {tuple(each.inputs["rows"].data.ravel()) for each in found} == {(3, 30, 7)}
    heights = {each.inputs["x"].spec.shape[0] for each in found}
    assert min(heights) == 31 < max(heights)
    assert any(each.inputs["x"].fill == "masked" for each in found)


def test_a_mask_is_used_only_where_the_answers_stay_finite(gpu, case):
    body, masked = "y[i] = isinf(x[i]) ? 7.0 : FORMULA;", {"fill": "masked"}
    finite = case(body.replace("FORMULA", "exp(x[i])"), "return np.exp(x)", masked)
    infinite = case(body.replace("FORMULA", "x[i] * 2.0"), "return x * 2", masked)
    assert [run_case(each, gpu, options=UNSANITIZED).status for each in (finite, infinite)] == [
        "fail",
        "pass",
    ]

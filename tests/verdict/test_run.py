"""Verdicts on the device: right kernels pass, and small shaders with one fault each fail and say why."""

from dataclasses import replace

import numpy as np
import pytest

from vkrun.check.verdict.result import CheckOptions, Status
from vkrun.check.verdict.run import judge_plan, run_case
from vkrun.check.verdict.samples import samples
from vkrun.frontends.cases.load import case_from_document, load_cases
from vkrun.ir.plan import Spread
from vkrun.ops import plans

SHADER = """#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer A { TYPE a[]; };
layout(binding = 1) buffer B { TYPE b[]; };
layout(binding = 2) buffer Y { TYPE y[]; };
void main() { uint i = gl_GlobalInvocationID.x; BODY }
"""
CONV = {"op": "conv", "inputs": {"x": {"shape": [2, 6, 5, 8]}, "w": {"shape": [4, 3, 3, 8]}}}


def case_of(**document):
    return case_from_document({"name": "case", **document})


@pytest.fixture
def adding(tmp_path):
    def make(body, dtype="float32", a=None, b=None, **keys):
        file = tmp_path / "add.comp"
        file.write_text(SHADER.replace("TYPE", dtype.removesuffix("32")).replace("BODY", body))
        inputs = {"a": {"shape": [4, 8], **(a or {})}, "b": {"shape": [4, 8], **(b or {})}}
        return case_of(
            op="add", dtype=dtype, inputs=inputs, shader={"file": str(file), "threads": [32]}, **keys
        )

    return make


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (
            "if (i % 8 != 7) y[i] = a[i] + b[i];",
            "4 of 32 elements wrong; only the last axis-1 position; never written",
        ),
        ("y[i] = a[i] + b[i]; if (i == 31) y[i + 1] = 0;", "wrote 4 bytes past y"),
        ("y[i] = a[i] + b[i]; a[i] = 9;", "changed the input a"),
        ("y[i] = unpackHalf2x16(packHalf2x16(vec2(a[i] + b[i]))).x;", "only as precise as float16"),
        ("y[i] = a[i] + b[i + 1];", "data: small integers, seed 0"),
    ],
)
def test_a_fault_fails_and_is_named(gpu, adding, body, words):
    result = run_case(adding(body), gpu)
    assert result.status is Status.FAIL
    assert words in result.message


@pytest.mark.parametrize(("dtype", "answer"), [("float32", float("nan")), ("int32", 0xA5A5A5A5 - 2**32)])
def test_poison_that_is_the_right_answer_hides_nothing(gpu, adding, dtype, answer):
    fills = {"a": {"fill": answer}, "b": {"fill": 0}}
    assert run_case(adding("y[i] = a[i] + b[i];", dtype, **fills), gpu).status is (
        Status.UNPROVEN if dtype == "float32" else Status.PASS  # an output of nothing but NaN proves little
    )
    result = run_case(adding("if (i > 0) y[i] = a[i] + b[i];", dtype, **fills), gpu)
    assert result.status is Status.FAIL
    assert "1 of 32 elements wrong; never written" in result.message


@pytest.mark.parametrize(
    ("tolerance", "status"),
    [
        ({"atol": 0.6}, "unproven"),
        ({"atol": 0.4}, "fail"),
        ({"rtol": 0.3}, "unproven"),
        ({"ulp": 2**21}, "unproven"),
        ({}, "fail"),
    ],
)
def test_a_tolerance_replaces_the_bound(gpu, adding, tolerance, status):
    case = adding("y[i] = a[i] + b[i] + 0.5;", a={"fill": 1}, b={"fill": 1}, tolerance=tolerance)
    assert run_case(case, gpu).status == status


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_expected_values_are_typed_decimals(gpu, dtype):
    def verdict(*y):
        inputs = {"a": {"data": [1.1, 0.3, 5]}, "b": {"data": [1.0, 0.1, 3]}}
        return run_case(case_of(op="sub", dtype=dtype, inputs=inputs, expect={"y": {"data": list(y)}}), gpu)

    assert verdict(0.1, 0.2, 2).status is Status.PASS
    assert verdict(0.1, 0.21, 2).status is Status.FAIL
    one_ulp_off = verdict(0.1, 0.2, 2 + float(np.spacing(np.array(2, dtype))))
    assert one_ulp_off.status is Status.FAIL
    assert "check the case's expect" in one_ulp_off.message


def test_an_output_that_is_not_listed_is_held_to_the_reference(gpu):
    document = {
        "op": "max_pool_with_argmax",
        "inputs": {"x": {"data": [[[5], [5]]]}},
        "expect": {"y": {"data": [5]}},
    }
    last = case_of(**document, attrs={"window": 2, "ties": "last"})
    result = judge_plan(
        case_of(**document, attrs={"window": 2}), gpu, plans.make_plan(last.problem, gpu.limits)
    )
    assert result.status is Status.FAIL
    assert "got 1, wanted 0" in result.message
    assert "look at ties" in result.message


@pytest.mark.parametrize(("dtype", "fill"), [("float32", 0.1), ("float32", "uniform"), ("float16", 0.1)])
def test_long_positive_sums_pass_on_every_kernel(gpu, dtype, fill):
    tensors = {"x": {"shape": [1, 3, 4, 2048], "fill": fill}, "w": {"shape": [8, 3, 3, 2048], "fill": fill}}
    case = case_of(op="conv", dtype=dtype, inputs=tensors, attrs={"out_dtype": "float32"}, allow=["weak"])
    for kernel in plans.accepting(case.problem, gpu.limits):
        result = run_case(case, gpu, kernel)
        assert result.status is Status.PASS, result


@pytest.mark.parametrize(
    ("window", "text", "status"), [(9, "window", "pass"), (9, "other words", "fail"), (2, "window", "fail")]
)
def test_expect_error(gpu, window, text, status):
    case = case_of(
        op="max_pool", inputs={"x": {"shape": [1, 4, 1]}}, attrs={"window": window}, expect_error=text
    )
    assert run_case(case, gpu).status == status


def test_an_unknown_kernel_is_an_error_and_one_that_declines_is_a_skip(gpu):
    case = case_of(**CONV, attrs={"stride": 2})
    declining = set(plans.kernel_names("conv")) - set(plans.accepting(case.problem, gpu.limits))
    assert run_case(case, gpu, "nave").status is Status.ERROR
    assert run_case(case, gpu, min(declining)).status is Status.SKIP


def scaled_plan(gpu, factor, **document):
    """A conv that errs by a factor."""
    case = case_of(**document, attrs={"activation": {"name": "scale", "factor": factor}})
    return plans.make_plan(case.problem, gpu.limits, "naive")


def test_a_fast_kernel_has_a_wider_bound_and_a_limit_on_the_norm(gpu):
    def verdict(factor, spread):
        return judge_plan(case_of(**CONV), gpu, replace(scaled_plan(gpu, factor, **CONV), spread=spread))

    assert verdict(1 + 5e-6, None).status is Status.FAIL
    assert verdict(1 + 5e-6, Spread(3, 10)).status is Status.PASS
    assert "L2 error" in verdict(1 + 5e-5, Spread(3, 10)).message
    assert "elements wrong" in verdict(1.01, Spread(3, 10)).message


@pytest.mark.parametrize(
    ("document", "wrong"),
    [
        (CONV | {"attrs": {"padding": "same"}}, {"attrs": {"padding": [[2, 0], [1, 1]]}}),
        (CONV | {"dtype": "float16", "attrs": {"activation": "gelu"}}, {"attrs": {"activation": "silu"}}),
        (CONV | {"dtype": "int8"}, {"attrs": {"input_activation": "relu"}}),
        (
            {"op": "avg_pool", "inputs": {"x": {"shape": [1, 7, 4]}}, "attrs": {"window": 3, "padding": 1}},
            {"attrs": {"window": 3, "padding": 1, "count_padding": True}},
        ),
        (
            {"op": "max_pool_with_argmax", "inputs": {"x": {"shape": [1, 9, 4]}}, "attrs": {"window": 3}},
            {"attrs": {"window": 3, "ties": "last"}},
        ),
        ({"op": "div", "inputs": {"a": {"shape": [5, 8]}, "b": {"shape": []}}}, {"op": "mul"}),
        (
            {"op": "mul", "dtype": "complex64", "inputs": {"a": {"shape": [9]}, "b": {"shape": [9]}}},
            {"op": "add"},
        ),
    ],
)
def test_the_naive_kernel_as_the_reference(gpu, document, wrong):
    case, options = case_of(**document), CheckOptions(reference="naive")
    assert run_case(case, gpu, "auto", options).status is Status.PASS
    other = plans.make_plan(case_of(**document | wrong).problem, gpu.limits)
    assert judge_plan(case, gpu, other, options).status is Status.FAIL


def test_artifacts_replay_the_failure(gpu, adding, tmp_path):
    case = replace(adding("y[i] = a[i] + b[i] * float(i < 24);"), id="../odd [name]")
    result = run_case(case, gpu, options=CheckOptions(seed=5, artifacts=tmp_path / "saved"))
    [folder] = (tmp_path / "saved").iterdir()
    a, b, got, want = (np.load(folder / f"{name}.npy") for name in ("a", "b", "y.got", "y.want"))
    np.testing.assert_array_equal(want, a + b)
    np.testing.assert_array_equal(got[3], a[3])
    [replay] = load_cases([folder / "case.yaml"])
    assert run_case(replay, gpu).message.splitlines()[:2] == result.message.splitlines()[:2]


def test_a_replay_is_judged_as_strictly_as_the_run_that_saved_it(gpu, tmp_path):
    document = {"op": "conv", "inputs": {"x": {"shape": [1, 8, 4096]}, "w": {"shape": [8, 1, 4096]}}}
    plan = replace(scaled_plan(gpu, 1 + 1e-3, **document), spread=Spread(0, 1))  # so no exact pass
    result = judge_plan(case_of(**document), gpu, plan, CheckOptions(artifacts=tmp_path))
    [replay] = load_cases([next(tmp_path.glob("*/case.yaml"))])
    assert "elements wrong" in result.message
    assert judge_plan(replay, gpu, plan).message.splitlines()[:2] == result.message.splitlines()[:2]


def test_a_folder_that_cannot_be_written_does_not_lose_the_verdict(gpu, adding, tmp_path):
    (tmp_path / "file").touch()
    result = run_case(adding("y[i] = 0;"), gpu, options=CheckOptions(artifacts=tmp_path / "file"))
    assert result.status is Status.FAIL
    assert "cannot write" in result.message


def test_data_depends_on_the_seed_and_a_case_s_own_seed_wins():
    def reals(seed):
        return list(samples(case_of(**CONV), seed))[-1].inputs["x"]

    np.testing.assert_array_equal(
        reals(1), next(samples(case_of(**CONV, seed=1), 2, exact_pass=False)).inputs["x"]
    )
    assert not np.array_equal(reals(1), reals(2))

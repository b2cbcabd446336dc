"""No plainly wrong answer passes in silence. NumPy stands in for the kernels, so that no pipeline is made."""

from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, assume, given, reject, seed, settings
from hypothesis import strategies as st

from vkrun.check.fuzz.problems import problems
from vkrun.check.verdict.result import CheckOptions, Status
from vkrun.check.verdict.run import judge_plan
from vkrun.frontends.cases.load import case_from_document, load_cases
from vkrun.ir.errors import ProblemError
from vkrun.ir.executor import Outcome
from vkrun.ir.plan import Plan
from vkrun.ops.reference import compute
from vkrun.ops.registry import family_of, signatures

SHADER = {
    "shader": {"file": str(Path(__file__).with_name("nothing.comp")), "groups": 1}
}  # it only selects a shader's bounds


@dataclass
class Kernel:
    """The reference, on inputs that `before` has changed and with outputs that `after` has."""

    before: object = None
    after: object = None

    def verdict(self, **document):
        case = case_from_document({"name": "case", **document})
        executor = SimpleNamespace(limits=None, execute=lambda plan, inputs: self.run(case.problem, inputs))
        return judge_plan(case, executor, Plan("numpy", {}, ()), CheckOptions(sanitize="never"))

    def run(self, problem, inputs):
        outputs = compute(problem, self.before(dict(inputs)) if self.before else inputs)
        changed = {name: self.after(array) if self.after else array for name, array in outputs.items()}
        return Outcome(
            {name: np.array(a).astype(problem.outputs[name].dtype) for name, a in changed.items()}, []
        )


def without(*place):
    def before(inputs):
        x = inputs["x"].copy()
        x[place] = x.min() if (x < 0).all() else 0
        return inputs | {"x": x}

    return Kernel(before)


RIGHT, ZEROS = Kernel(), Kernel(after=np.zeros_like)
TOO_LARGE, TOO_SMALL = Kernel(after=lambda y: y * 1.05), Kernel(after=lambda y: y * 0.95)


def warnings(result):
    text = "\n".join(finding.message for finding in result.findings if finding.kind == "weak")
    assert result.status is (Status.UNPROVEN if text else Status.PASS), result.message
    return text


def average(side, channels, dtype="float16", x=(), **attrs):
    shape = {"shape": [1, side, side, channels], **dict(x)}
    return {"op": "avg_pool", "dtype": dtype, "inputs": {"x": shape}, "attrs": {"window": side, **attrs}}


def dot(terms, dtype, x=(), **attrs):
    inputs = {"x": {"shape": [1, 8, terms], **dict(x)}, "w": {"shape": [4, 1, terms], **dict(x)}}
    return {"op": "conv", "dtype": dtype, "inputs": inputs, "attrs": attrs}


@pytest.mark.parametrize(
    "op", ["conv", "conv_weight_grad", "max_pool", "avg_pool", "avg_pool_grad", "mul", "less", "sum"]
)
@seed(0)
@settings(
    max_examples=6,
    phases=[Phase.generate],
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(data=st.data())
def test_zeros_never_pass_without_a_finding(op, data):
    document = data.draw(problems(op)) | data.draw(st.sampled_from([{}, SHADER]))
    try:
        problem = case_from_document(document).problem
    except ProblemError:
        reject()
    assume(all(spec.size for spec in (*problem.inputs.values(), *problem.outputs.values())))
    assume(family_of(op).flops(problem) < 2**20)
    result = ZEROS.verdict(**document)
    assert result.status is Status.FAIL or "zeros" in warnings(result)


@pytest.mark.parametrize(
    "document",
    [
        *(average(20, 64, dtype) | SHADER for dtype in ("float32", "float16", "bfloat16")),
        average(20, 64, acc_dtype="float16") | SHADER,
        dot(6000, "float16", acc_dtype="float16") | SHADER,
        dot(6000, "float16", activation="sigmoid"),
        dot(6000, "float32", math="fast"),
    ],
)
def test_a_long_sum_shows_every_plain_fault(document):
    assert not warnings(RIGHT.verdict(**document))
    a_term = without(0, 7, 7) if document["op"] == "avg_pool" else without(..., 77)
    for kernel in (ZEROS, TOO_LARGE, TOO_SMALL, a_term):
        assert kernel.verdict(**document).status is Status.FAIL


def test_short_sums_at_the_edges_do_not_vouch_for_long_ones():
    attrs = {"window": 300, "stride": 1, "input_shape": [1, 599, 8]}
    document = {
        "op": "avg_pool_grad",
        "dtype": "float16",
        "inputs": {"dy": {"shape": [1, 300, 8]}},
        "attrs": attrs,
    }
    lossy = Kernel(lambda inputs: {"dy": inputs["dy"] * (np.arange(300) != 150)[:, None]})
    assert lossy.verdict(**document, **SHADER).status is Status.FAIL


def test_a_mean_that_would_be_a_denormal_is_lifted():
    assert ZEROS.verdict(**average(600, 1), **SHADER).status is Status.FAIL
    attrs = {"window": 40_000, "input_shape": [1, 40_000, 1]}
    gradient = {
        "op": "avg_pool_grad",
        "dtype": "float16",
        "inputs": {"dy": {"shape": [1, 1, 1]}},
        "attrs": attrs,
    }
    assert ZEROS.verdict(**gradient, **SHADER).status is Status.FAIL


@pytest.mark.parametrize("dtype", ["int8", "uint8", "float16", "bool"])
def test_a_long_maximum_shows_a_lost_row(dtype):
    document = average(24, 16, dtype) | {"op": "max_pool"}
    assert not warnings(RIGHT.verdict(**document))
    assert without(0, slice(11, 13)).verdict(**document).status is Status.FAIL


@pytest.mark.parametrize("op", ["greater", "equal", "logical_and"])
@pytest.mark.parametrize("number", range(4))
def test_data_is_drawn_again_until_the_answer_is_not_zero(op, number):
    inputs, dtype = {"a": {"shape": []}, "b": {"shape": []}}, signatures()[op].types[0]
    assert ZEROS.verdict(op=op, dtype=dtype, inputs=inputs, seed=number).status is Status.FAIL


@pytest.mark.parametrize(
    ("document", "words"),
    [
        (average(40, 2, x={"fill": "normal"}, acc_dtype="float16") | SHADER, ["all zeros", "own data"]),
        (average(60, 1, acc_dtype="float16") | SHADER, ["a lost term could pass", "3,600 terms"]),
        (average(99, 1) | {"op": "max_pool"}, ["a lost row could pass"]),
        (dot(9000, "float32", x={"fill": "uniform"}), ["lost a term", "own data"]),
        (dot(9, "float32") | {"tolerance": {"rtol": 0.1}}, ["5% too large", "tolerance"]),
        (dot(9, "float32") | {"tolerance": {"atol": 99}}, ["all zeros", "tolerance"]),
        (dot(9, "float32", activation={"name": "scale", "factor": 0}), ["zeros are right"]),
    ],
)
def test_where_no_sharper_data_helps_the_verdict_says_so(document, words):
    text = warnings(RIGHT.verdict(**document))
    assert all(word in text for word in words), text


def test_an_unproven_case_passes_with_its_warning_once_that_is_accepted():
    result = RIGHT.verdict(**dot(9, "float32"), tolerance={"atol": 99}, allow=["weak"])
    assert (result.status, [each.accepted for each in result.findings]) == ("pass", [True])


def test_a_fair_tolerance_and_a_float32_sum_need_no_warning():
    assert not warnings(RIGHT.verdict(**dot(9, "float32"), tolerance={"atol": 1e-3, "rtol": 1e-3}))
    assert not warnings(RIGHT.verdict(**average(40, 2, x={"fill": "normal"}), **SHADER))


@pytest.mark.parametrize("fill", [2000, 65504])
def test_infinity_passes_only_where_the_case_declares_a_narrow_sum(fill):
    infinite = Kernel(after=lambda y: y + np.inf)
    for acc_dtype, status in ((None, "fail"), ("float32", "fail"), ("float16", "unproven")):
        result = infinite.verdict(**average(7, 1, x={"fill": fill}, acc_dtype=acc_dtype), **SHADER)
        assert result.status == status


def test_a_float32_sum_that_overflows_is_no_plain_pass():
    result = Kernel(after=lambda y: y + np.inf).verdict(**average(2, 1, "float32", {"fill": 3e38}), **SHADER)
    assert "is not finite where the right value is" in warnings(result)


def test_a_sweep_variable_that_nothing_uses_is_a_warning(tmp_path):
    (tmp_path / "cases.yaml").write_text("""
        cases:
          - name: add
            op: add
            sweep: {dtype: [float32, float16], N: [3]}
            inputs: {a: {shape: [$N]}, b: {shape: [1]}}
    """)
    for case in load_cases([tmp_path / "cases.yaml"]):
        executor = SimpleNamespace(execute=lambda plan, inputs, case=case: RIGHT.run(case.problem, inputs))
        result = judge_plan(case, executor, Plan("numpy", {}, ()), CheckOptions(sanitize="never"))
        (finding,) = result.findings
        assert (result.status, finding.kind, finding.severity) == ("pass", "weak", "warning")
        assert "nothing uses the sweep variable dtype" in finding.message

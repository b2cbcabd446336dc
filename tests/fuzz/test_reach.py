"""What fuzzing draws for a user's shader, what it finds, and how far it shrinks that."""

from pathlib import Path

import numpy as np
import pytest

from vkrun.check.fuzz.campaign import Campaign, fuzz, strictly
from vkrun.check.fuzz.reach import Reach
from vkrun.check.fuzz.variants import variants
from vkrun.check.verdict.result import CheckOptions, Result, Status
from vkrun.check.verdict.run import run_case
from vkrun.frontends.cases.data import generator, materialize
from vkrun.frontends.cases.load import case_from_document, load_cases
from vkrun.frontends.cases.running import named_numbers
from vkrun.ir.dtypes import type_of
from vkrun.ir.errors import ProblemError
from vkrun.ir.findings import Finding, Severity, weak

DATA = Path(__file__).parent / "data"


def first_case(file, name):
    return next(case for case in load_cases([DATA / file]) if case.name == name)


def drawn(case, count):
    """On no device."""
    cases = []
    fuzz(
        variants(case), lambda each: [cases.append(each) or Result("", Status.PASS)], Campaign(), cases=count
    )
    return cases


def on_device(gpu, case, count, shrinks=True):
    def run(variant):
        result = run_case(variant, gpu, options=CheckOptions(sanitize="never"))
        if result.status is Status.FAIL and not shrinks:
            campaign.stop.set()
        return [result]

    campaign = Campaign()
    fuzz(variants(case), run, campaign, cases=count)
    return campaign


@pytest.mark.parametrize("case", load_cases([DATA / "wrong.yaml"]), ids=lambda case: case.id)
def test_a_fault_is_found(gpu, case):
    assert on_device(gpu, case, 200, shrinks=False).failure.result.status is Status.FAIL


@pytest.mark.parametrize(
    ("name", "values"), [("truncating-division", [[-1], [2]]), ("start-that-is-not-low-enough", [[-2e30]])]
)
def test_values_shrink_to_the_simplest_that_fail(gpu, name, values):
    inputs = on_device(gpu, first_case("wrong.yaml", name), 200).failure.document["inputs"]
    assert [tensor["data"] for tensor in inputs.values()] == values


@pytest.mark.parametrize("name", ["binary", "rows", "conv", "image"])
def test_a_right_shader_raises_no_alarm(gpu, name):
    campaign = on_device(gpu, first_case("right.yaml", name), 8)
    assert (campaign.failure, campaign.passed) == (None, 8)


def test_no_right_shader_fails_on_the_data_of_a_plain_run(gpu):
    for case in load_cases([DATA / "right.yaml"]):
        result = run_case(case, gpu)
        assert (result.status, result.sanitized) == ("pass", "all"), (case.id, result.findings)


def test_sizes_broadcasts_and_values_reach_far():
    case = first_case("right.yaml", "binary")
    cases, reach = drawn(case, 200), Reach(case)
    shapes = [[source.spec.shape for source in each.inputs.values()] for each in cases]
    sides = [np.maximum(*pair) for pair in shapes]
    assert any(min(each) > 200 for each in sides) and any(max(each) > 2**16 for each in sides)
    assert (
        len({str(np.equal(pair, 1)) for pair, each in zip(shapes, sides, strict=True) if min(each) > 1}) == 9
    )
    for each in cases:
        reach.note(each)
    assert "to 3.4e+38 (both signs, all positive, all negative, near ties)" in "\n".join(reach.lines())


def test_ranges_are_kept_and_reached_and_the_rest_is_explained():
    case = case_from_document(
        {
            "name": "pool",
            "op": "max_pool",
            "params": {"step": 2, "gain": 0.5, "other": 3},
            "fuzz": {"step": [1, 4], "gain": [-1, 2.5], "dim(x, 2)": [3, 5], "W": [100, 777]},
            "inputs": {"x": {"shape": [1, 200, 4], "fill": "normal"}},
            "attrs": {"window": 3, "stride": "step"},
            "shader": {"file": "elementwise.comp", "defines": {"TYPE": "float", "FORMULA": "a"}, "groups": 1}
            | {"bind": {0: "x", 1: "x"}, "push": [1, 1, 1, 1]},
        },
        DATA,
    )
    reach = Reach(case)
    for each in drawn(case, 80):
        assert named_numbers(each)["STRIDE_W"] == each.shader.params["step"]
        reach.note(each)
    text = "\n".join(reach.lines())
    for words in (
        "C 3 to 5",
        "W 100 to 777",
        "step 1 to 4",
        "gain -1 to 2.5",
        "only normal (the case gives a fill)",
    ):
        assert words in text
    assert "other = 3 (not listed under `fuzz`)" in text
    assert "KW = 3" in text and "(not given to the shader)" in text and "KH" not in text


def test_an_image_s_sides_vary_and_its_channels_stay():
    shapes = [each.inputs["x"].spec.shape for each in drawn(first_case("right.yaml", "image"), 20)]
    heights, widths, channels = map(set, zip(*shapes, strict=True))
    assert len(heights) > 2 and len(widths) > 2 and channels == {4}


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "complex64", "int8", "uint32", "int64"])
def test_ranged_fills_stay_finite_and_within_the_type(dtype):
    def values(fill):
        inputs = {name: {"shape": [300], "fill": fill} for name in "ab"}
        shader = {"file": __file__, "groups": 1}
        case = case_from_document(
            {"name": "-", "op": "add", "dtype": dtype, "inputs": inputs, "shader": shader}
        )
        return np.real(materialize(case.inputs["a"], generator(0, "", ""))).astype(float)

    least, most = map(float, type_of(dtype).range)
    assert (values("positive(1, 1e300)").max(), values("negative(1, 1e300)").min()) == (most, least)
    assert 2 <= values("positive(2, 8)").min() < values("positive(2, 8)").max() == 8
    assert len(set(values("near(96)"))) > 1 and np.ptp(values("near(96)")) < 17
    for fill in ("positive(0, 1)", "negative(3, 2)", "magnitudes(1)", "near(nan)", "near(a)"):
        with pytest.raises(ProblemError, match="as in"):
            values(fill)


def test_under_strict_a_warning_is_shrunk_but_a_weak_verdict_is_only_counted():
    def run(case):
        stray = [Finding("bounds", Severity.WARNING, "a stray read")] * (case.inputs["a"].spec.size > 20)
        return [strictly(Result("", Status.PASS, findings=(weak("too wide"), *stray)))]

    campaign = Campaign()
    fuzz(variants(first_case("right.yaml", "formula")), run, campaign, cases=200)
    assert campaign.warned == {"weak": campaign.passed} and campaign.passed
    assert campaign.failure.document["inputs"]["a"]["shape"] == [23]

"""The fuzzer, and through it the property that every kernel agrees with the reference."""

import math
from contextlib import suppress

import pytest

from vkrun.backends.vulkan.pipelines import pipeline_key
from vkrun.check.fuzz.campaign import CLEAN, Campaign, fuzz
from vkrun.check.fuzz.problems import problems
from vkrun.check.fuzz.variants import variants
from vkrun.check.verdict.result import Result, Status
from vkrun.check.verdict.run import judge_plan
from vkrun.frontends.cases.load import case_from_document
from vkrun.ir.errors import UnsupportedError
from vkrun.ops import plans
from vkrun.ops.binary import problem as binary
from vkrun.ops.registry import family_of, signatures


def drawn(documents, cases, seed=0, fails=lambda case: False):
    """The cases that the fuzzer runs, on no device."""
    seen, campaign = [], Campaign()

    def run(case):
        seen.append(case)
        return [Result(case.id, Status.FAIL if fails(case) else Status.PASS, kernel="naive")]

    fuzz(documents, run, campaign, seed, cases)
    return seen, campaign


def traits(case):
    first = case.problem.inputs[signatures()[case.op].inputs[0]]
    return {first.dtype, *case.inputs, *case.attrs}


def pipelines(plan):
    return {pipeline_key(step) for step in plan.preparation + plan.steps}


@pytest.mark.parametrize(
    "op", [op for op in signatures() if family_of(op).name in ("conv", "pool", "binary") and op != "matmul"]
)
def test_every_kernel_agrees_with_the_reference(gpu, op):
    # Compiling is what takes time. So each kernel runs a few problems that between them have every type,
    # input and attribute that it accepts, and then all others that need no more pipelines.
    signature = signatures()[op]
    everything = {*signature.types, *signature.inputs, *signature.optional_inputs, *signature.attributes}
    cases, count = [], 200 if op == "conv" else 20 if op in binary.OPERATIONS else 100
    for seed in range(10):  # how soon depends on the version of hypothesis
        if everything - set().union(*map(traits, cases)):
            cases += drawn(problems(op), count, seed)[0]
    assert set().union(*map(traits, cases)) == everything
    # The reversed convs run on the forward conv's kernels.
    for kernel in ["auto"] if op.startswith("conv_") else plans.kernel_names(op):
        trials = []
        for case in cases:
            with suppress(UnsupportedError):
                trials.append((case, plans.make_plan(case.problem, gpu.limits, kernel)))
        assert trials or (kernel in ("matrix", "patch", "pointwise") and gpu.limits.fragment is None)
        working = [(traits(case), pipelines(plan)) for case, plan in trials if plan.steps]
        missing, built = set().union(*(each for each, _ in working)), set()
        while missing:
            built |= max(working, key=lambda pair: len(pair[0] & missing))[1]
            missing = missing.difference(*(each for each, needed in working if needed <= built))
        for case, plan in trials:
            if pipelines(plan) <= built:
                result = judge_plan(case, gpu, plan)
                assert result.status in CLEAN, (kernel, case, result.message)


def test_a_seed_repeats_a_run():
    def shapes(seed):
        return [case.problem for case in drawn(problems("conv"), 30, seed)[0]]

    assert shapes(1) == shapes(1) != shapes(2)


def test_a_failure_shrinks_to_the_least_case():
    _, campaign = drawn(problems("conv"), 500, fails=lambda case: case.problem.group_channels > 16)
    document = campaign.failure.document
    assert document["inputs"]["x"]["shape"] == [1, 1, 17]
    assert document["kernel"] == "naive"
    assert "attrs" not in document


def test_a_run_ends_when_the_problems_or_the_seconds_do():
    scalars = {"name": "one", "op": "add", "inputs": {"a": {"shape": []}, "b": {"shape": []}}}
    assert drawn(variants(case_from_document(scalars)), math.inf)[1].passed < 10
    fuzz(problems("add"), lambda case: pytest.fail("ran past its time"), Campaign(), seconds=-1)


def test_a_case_keeps_all_but_its_sizes():
    inputs = {"x": {"shape": [1, 4, 9]}, "w": {"shape": [3, 1, 8]}, "bias": {"shape": [8], "fill": 0.5}}
    attrs = {"layout": "ncw", "weight_layout": "wio", "groups": 4, "activation": "relu"}
    case = case_from_document(
        {"name": "one", "op": "conv", "dtype": "float16", "inputs": inputs, "attrs": attrs}
    )
    cases, _ = drawn(variants(case), 40)
    assert len({each.problem.window for each in cases}) > 20
    for each in cases:
        conv = each.problem
        assert (conv.weight_layout, conv.group_channels, conv.activation.name) == ("wio", 1, "relu")
        assert (each.inputs["bias"].fill, conv.outputs["y"].dtype, conv.window.channels_first) == (
            0.5,
            "float16",
            True,
        )

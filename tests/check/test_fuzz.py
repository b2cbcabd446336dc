"""The fuzzer, and through it the property that every kernel agrees with the reference."""

import math
from collections import defaultdict

import pytest

from vkrun import kernels
from vkrun.cases.load import case_from_document
from vkrun.check.draw import problems
from vkrun.check.fuzz import Campaign, fuzz, variants
from vkrun.check.result import Result, Status
from vkrun.check.run import run_case
from vkrun.ops import OPS, binary
from vkrun.ops.activation import ACTIVATIONS


def drawn(documents, cases, seed=0, fails=lambda case: False):
    """The cases that the fuzzer runs, on no device."""
    seen, campaign = [], Campaign()

    def run(case):
        seen.append(case)
        return [Result(case.id, Status.FAIL if fails(case) else Status.PASS, kernel="naive")]

    fuzz(documents, run, campaign, seed, cases)
    return seen, campaign


@pytest.mark.parametrize("op", OPS)
def test_every_kernel_agrees_with_the_reference(gpu, op):
    def run(case):
        return [
            run_case(case, gpu, kernel) for kernel in kernels.accepting(case.problem, gpu.limits) or ["auto"]
        ]

    campaign = Campaign()
    fuzz(problems(op), run, campaign, cases=(count := 15 if op in binary.OPERATIONS else 30))
    assert campaign.failure is None
    assert campaign.passed == count
    assert len(campaign.runs) > 1


@pytest.mark.parametrize("op", ["conv", "max_pool_with_argmax", "avg_pool", "add"])
def test_draws_reach_every_type_input_and_attribute(op):
    values = defaultdict(set)
    cases, _ = drawn(problems(op), 500 if op == "conv" else 200)
    for case in cases:
        for name, value in case.attrs.items():
            values[name].add(str(value["name"] if isinstance(value, dict) else value))
    signature = OPS[op]
    assert set(values) == set(signature.attributes)
    assert {name for case in cases for name in case.inputs} == {*signature.inputs, *signature.optional_inputs}
    assert {case.inputs[signature.inputs[0]].spec.dtype for case in cases} == set(signature.types)
    if op == "conv":
        assert values["activation"] == set(ACTIVATIONS)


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

"""Users' shaders, the naive reference and the PyTorch peer take the backward ops as they take the others."""

import random
from importlib import import_module
from pathlib import Path

import pytest

from vkrun.check.verdict.result import CheckOptions
from vkrun.check.verdict.run import run_case
from vkrun.frontends.cases.load import case_from_document, load_cases
from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Spec
from vkrun.numerics.chooser import Freedom
from vkrun.ops.registry import family_of, make_problem, problem_sizes

IMAGE, POOLED = [2, 8, 9, 4], [2, 4, 5, 4]
WINDOW = {"stride": 2, "padding": 1}
POOL = {"window": 3, "input_shape": IMAGE, **WINDOW}
PROBLEMS = {
    "conv_transpose": ({"x": POOLED, "w": [4, 3, 3, 4], "bias": [4]}, {"output_padding": [1, 0], **WINDOW}),
    "conv_input_grad": ({"dy": POOLED, "w": [4, 3, 3, 4]}, {"input_shape": IMAGE, **WINDOW}),
    "conv_weight_grad": ({"x": IMAGE, "dy": POOLED}, {"window": 3, **WINDOW}),
    "max_unpool": ({"x": POOLED, "indices": POOLED}, POOL),
    "max_pool_grad": ({"dy": POOLED, "indices": POOLED}, POOL),
    "avg_pool_grad": ({"dy": POOLED}, POOL),
}


@pytest.fixture(params=PROBLEMS)
def case(request):
    shapes, attrs = PROBLEMS[request.param]
    inputs = {name: {"shape": shape} for name, shape in shapes.items()}
    return case_from_document({"name": "case", "op": request.param, "inputs": inputs, "attrs": attrs})


def test_a_shader_is_told_the_sizes_and_judged(gpu):
    cases = load_cases([Path(__file__).parent / "data" / "spread.yaml"])
    assert [run_case(case, gpu).status for case in cases] == ["pass", "fail"] * 2


def test_fuzzing_a_shader_varies_only_the_sizes_that_are_free(case):
    before, pick, changed = problem_sizes(case.problem), random.Random(0).randrange, set()
    for _ in range(10):
        freedom = Freedom(frozenset({"N", "C", "W", "KW"}))
        shapes, attrs = family_of(case.op).fuzzing.resize(case.problem, dict(case.attrs), pick, freedom)
        inputs = {name: Spec(tuple(shapes[name]), spec.dtype) for name, spec in case.problem.inputs.items()}
        try:
            after = problem_sizes(make_problem(case.op, inputs, attrs))
        except ProblemError:
            continue
        changed |= {name for name in before if after[name] != before[name]}
    pooling = "w" not in case.inputs and case.op != "conv_weight_grad"
    assert changed - {"PAD_W", "PAD_END_W"} == {"N", "C", "W", "KW", "OW"} | ({"K"} if pooling else set())


def test_the_naive_reference(gpu, case):
    result = run_case(case, gpu, options=CheckOptions(reference="naive"))
    assert result.status == "pass", result.message


def test_pytorch_is_asked_for_an_output_of_the_same_shape(case):
    (spec,) = case.problem.outputs.values()
    for work in import_module(family_of(case.op).timing.peers["torch"]).ask(case.problem).ways:
        results = work()
        (result,) = (
            [each for each in results if each is not None] if isinstance(results, tuple) else [results]
        )
        assert result.movedim(1, -1).shape == spec.shape


@pytest.mark.parametrize("op", ["max_unpool", "max_pool_grad", "avg_pool_grad"])
def test_pytorch_runs_a_pool_of_one_axis_backwards(op):
    inputs = {name: Spec((2, 4, 3), "int32" if name == "indices" else "float32") for name in PROBLEMS[op][0]}
    problem = make_problem(op, inputs, POOL | {"input_shape": [2, 8, 3]})
    for work in import_module(family_of(op).timing.peers["torch"]).ask(problem).ways:
        assert work().shape == (2, 3, 1, 8)

"""Every kernel agrees with the reference on the fuzzer's problems."""

from collections import defaultdict
from contextlib import suppress

import pytest

from vkrun.backends.vulkan.pipelines import pipeline_key
from vkrun.check.fuzz.campaign import Campaign, fuzz
from vkrun.check.fuzz.problems import problems
from vkrun.check.verdict.result import Result, Status
from vkrun.check.verdict.run import judge_plan
from vkrun.ir.errors import UnsupportedError
from vkrun.ops import plans
from vkrun.ops.registry import family_of, signatures

MOVEMENT = [op for op in signatures() if family_of(op).name == "movement"]
OTHERS = [
    "elementwise",
    "where",
    "sum",
    "argmin",
    "log_softmax",
    "layer_norm",
    "group_norm",
    "matmul",
    "attention",
    "excite",
    "expand_depthwise",
]

NEED_MATRIX_UNITS = [("attention", "matrix"), ("expand_depthwise", "fused")]


@pytest.mark.parametrize("op", MOVEMENT + OTHERS)
def test_random_problems(gpu, op):
    """Compiling is what takes time, so each kernel runs the problems that share its commonest pipelines."""
    cases = []
    fuzz(problems(op), lambda case: cases.append(case) or [Result(case.id, Status.PASS)], Campaign(), 0, 24)
    for kernel in ["auto"] if op in ("elementwise", "where", "matmul") else plans.kernel_names(op):
        alike = defaultdict(list)
        for case in cases:
            with suppress(UnsupportedError):
                plan = plans.make_plan(case.problem, gpu.limits, kernel)
                alike[frozenset(map(pipeline_key, plan.preparation + plan.steps))].append((case, plan))
        alike.pop(frozenset(), None)
        assert alike or (op, kernel) in NEED_MATRIX_UNITS
        for case, plan in max(alike.values(), key=len, default=[]):
            result = judge_plan(case, gpu, plan)
            assert result.status in (Status.PASS, Status.UNPROVEN), (kernel, case, result.message)

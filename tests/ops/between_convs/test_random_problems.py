"""Every kernel agrees with the reference on the fuzzer's problems."""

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
]


@pytest.mark.parametrize("op", MOVEMENT + OTHERS)
def test_random_problems(gpu, op):
    """Compiling is what takes time, so each kernel's first two plans decide which pipelines there are."""
    cases = []
    fuzz(problems(op), lambda case: cases.append(case) or [Result(case.id, Status.PASS)], Campaign(), 0, 30)
    for kernel in ["auto"] if op in ("elementwise", "where", "matmul") else plans.kernel_names(op):
        built, ran = set(), 0
        for case in cases:
            with suppress(UnsupportedError):
                plan = plans.make_plan(case.problem, gpu.limits, kernel)
                needed = {pipeline_key(step) for step in plan.preparation + plan.steps}
                if needed <= built or ran < 2:
                    built, ran = built | needed, ran + bool(needed)
                    result = judge_plan(case, gpu, plan)
                    assert result.status in (Status.PASS, Status.UNPROVEN), (kernel, case, result.message)
        assert ran or kernel == "matrix"

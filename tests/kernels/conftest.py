import pytest

from vkrun.check.verdict.run import judge_plan
from vkrun.frontends.cases.load import case_from_document
from vkrun.ops import plans


@pytest.fixture
def verify(gpu):
    """Judge one op on a device, planned for limits that need not be its own, and give the Plan."""

    def verify(op, shapes, attrs=None, dtype="float32", *, limits=None, on=gpu, **how):
        inputs = {name: {"shape": shape} for name, shape in shapes.items()}
        case = case_from_document(
            {"name": "case", "op": op, "dtype": dtype, "inputs": inputs, "attrs": attrs or {}}
        )
        plan = plans.make_plan(case.problem, limits or on.limits, **how)
        result = judge_plan(case, on, plan)
        assert result.status == "pass", result.message
        return plan

    return verify

"""A case to a Plan."""

from vkrun.frontends.cases.case import Case
from vkrun.frontends.cases.running import plan_shader
from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Limits, Plan
from vkrun.ops import plans


def plan_case(case: Case, limits: Limits, kernel: str = "auto", specialize: bool = False) -> Plan:
    if case.shader is not None:
        return plan_shader(case, limits)
    if case.problem is None:
        raise ProblemError(case.refusal or "the case has no op")
    return plans.make_plan(case.problem, limits, kernel, specialize)

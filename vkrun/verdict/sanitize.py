"""Running a case's Plan on the simulator too, for the faults that a device may hide."""

from dataclasses import replace

from vkrun.cases.case import Case
from vkrun.core.executor import Executor
from vkrun.core.plan import Plan
from vkrun.verdict.result import CheckOptions, Result


def sanitize(case: Case, executor: Executor, plan: Plan, options: CheckOptions, result: Result) -> Result:
    return replace(result, sanitized_reason="this vkrun has no simulator")

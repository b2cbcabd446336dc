"""Running a case's Plan on the simulator too, for the faults that a device may hide."""

from dataclasses import replace

from vkrun.cases.case import Case
from vkrun.core.executor import Executor
from vkrun.core.plan import Plan
from vkrun.verdict.result import CheckOptions, Result
from vkrun.verdict.samples import Sample


class Sanitizer:
    def __init__(self, case: Case, executor: Executor, plan: Plan, options: CheckOptions) -> None:
        pass

    def check(self, sample: Sample) -> str | None:
        """Why the device must not run the Plan, if it must not."""
        return None

    def annotate(self, result: Result) -> Result:
        return replace(result, sanitized_reason="this vkrun has no simulator")


def sanitize(case: Case, executor: Executor, plan: Plan, options: CheckOptions, result: Result) -> Result:
    return Sanitizer(case, executor, plan, options).annotate(result)

"""A Case in, a Result out."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from vkrun.check.verdict.network import judge_network
from vkrun.check.verdict.result import CheckOptions, Result, Status
from vkrun.check.verdict.runs import Runs
from vkrun.check.verdict.samples import Sampler
from vkrun.check.verdict.sanitize import Sanitizer
from vkrun.frontends.cases.case import Case
from vkrun.frontends.cases.graph import plan_case
from vkrun.ir.errors import DeviceError, DeviceLimitError, Error, UnsupportedError
from vkrun.ir.executor import Executor
from vkrun.ir.findings import Finding, Severity, weak
from vkrun.ir.plan import Plan
from vkrun.spirv.glslang import ProvedFault


def run_case(
    case: Case, executor: Executor, kernel: str = "auto", options: CheckOptions | None = None
) -> Result:
    """With "auto", the case's own `kernel` runs, or else the best. Only the device's failures raise."""
    options = options or CheckOptions()
    name = (case.kernel or kernel) if kernel == "auto" else kernel
    return _verdict(
        case, executor, lambda: plan_case(case, executor.limits, name, options.specialize), options
    )


def judge_plan(case: Case, executor: Executor, plan: Plan, options: CheckOptions | None = None) -> Result:
    """The same, for a Plan that is already made."""
    return _verdict(case, executor, lambda: plan, options or CheckOptions())


def sanitize_alone(case: Case, executor: Executor, options: CheckOptions, result: Result) -> Result:
    """Add the sanitizer's findings to a result that the device never gave. Nothing runs on the device."""
    plan = plan_case(case, executor.limits)
    sanitizer = Sanitizer(case, executor, plan, replace(options, sanitize="auto"))
    with np.errstate(all="ignore"):
        sanitizer.check(next(Sampler(case, options.seed).usual(exact_pass=case.problem is not None)))
    return sanitizer.annotate(replace(result, kernel=plan.kernel))


def _verdict(case: Case, executor: Executor, make_plan: Callable[[], Plan], options: CheckOptions) -> Result:
    start = time.perf_counter()
    options = replace(options, timeout=case.timeout or options.timeout)
    result = Result(case.id, Status.PASS, case.op, findings=tuple(map(weak, case.warnings)))
    try:
        plan = make_plan()
        result = replace(result, kernel=plan.kernel)
        with np.errstate(all="ignore"):  # NaN and infinity are data here
            if case.network:
                result = judge_network(case, executor, plan, options, result)
            else:
                result = Runs(case, executor, plan, options, result).verdict()
        result = _weighed(case, result, options.strict)
        if case.expect_error is not None:
            message = f"expected a refusal with {case.expect_error!r}, but the case ran"
            result = replace(result, status=Status.FAIL, message=message)
    except DeviceError:
        raise
    except Error as error:
        result = _refused(case, error, result, options.strict)
    return replace(result, seconds=time.perf_counter() - start)


def _weighed(case: Case, result: Result, strict: bool) -> Result:
    """A right answer does not excuse an error, a check that was left out, nor under `strict` a warning."""
    result = replace(result, findings=tuple(_with_waivers(case, finding) for finding in result.findings))
    if result.status is not Status.PASS:
        return result
    counted = [finding for finding in result.findings if not finding.accepted]
    gaps = [each for each in counted if each.kind == "weak" and each.message not in case.warnings]
    if grave := [
        each for each in counted if each.severity is Severity.ERROR or (strict and each not in gaps)
    ]:
        kinds = ", ".join(dict.fromkeys(finding.kind for finding in grave))
        message = f"the outputs are right, but there are findings: {kinds}"
        return replace(result, status=Status.FAIL, message="\n".join(filter(None, (message, result.message))))
    if gaps:
        message = "nothing wrong was seen, but a check was left out or could not have failed"
        way_out = "\nmend the cause, or accept it by giving the case allow: [weak]"
        return replace(result, status=Status.UNPROVEN, message=message + way_out)
    return result


def _with_waivers(case: Case, finding: Finding) -> Finding:
    steps = case.shader.steps if case.shader else ()
    is_waived = any(waiver.covers(finding) for step in steps for waiver in step.allow)
    return replace(finding, accepted=True) if is_waived or finding.kind in case.allow else finding


def _refused(case: Case, error: Error, result: Result, strict: bool) -> Result:
    message, wanted = str(error), case.expect_error
    if wanted is not None and wanted in message:
        return replace(result, message=f"refused: {message}")
    if isinstance(error, DeviceLimitError) and strict:
        way_out = "--strict fails a case that the device cannot run, unless the baseline lists it as skip"
        return replace(result, status=Status.FAIL, message=f"{message}\n{way_out}", past_limit=True)
    if isinstance(error, UnsupportedError):
        return replace(result, status=Status.SKIP, message=message)
    if isinstance(error, ProvedFault):
        return replace(result, status=Status.FAIL, message=message, findings=(error.finding,))
    if wanted is None:
        return replace(result, status=Status.ERROR, message=message)
    return replace(
        result, status=Status.FAIL, message=f"expected a refusal with {wanted!r}, but got: {message}"
    )

"""A Case in, a Result out."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from vkrun import kernels
from vkrun.cases.case import Case
from vkrun.check import artifacts, diagnosis, expectation
from vkrun.check.data import Sample, samples
from vkrun.check.judge import Findings, examine
from vkrun.check.result import CheckOptions, Result, Status
from vkrun.check.shader import plan_shader
from vkrun.errors import DeviceError, Error, ProblemError, UnsupportedError, UsageError
from vkrun.plan import Plan

if TYPE_CHECKING:
    from vkrun.gpu.device import Gpu


def run_case(case: Case, gpu: "Gpu", kernel: str = "auto", options: CheckOptions | None = None) -> Result:
    """With "auto", the case's own `kernel` runs, or else the best. Only the device's failures raise."""
    options = options or CheckOptions()
    name = (case.kernel or kernel) if kernel == "auto" else kernel
    return _verdict(case, gpu, lambda: _plan(case, gpu, name, options), options)


def judge_plan(case: Case, gpu: "Gpu", plan: Plan, options: CheckOptions | None = None) -> Result:
    """The same, for a Plan that is already made."""
    return _verdict(case, gpu, lambda: plan, options or CheckOptions())


def _plan(case: Case, gpu: "Gpu", kernel: str, options: CheckOptions) -> Plan:
    if case.shader is not None:
        return plan_shader(case, gpu.limits)
    if case.problem is None:
        raise ProblemError(case.refusal or "the case has no op")
    return kernels.make_plan(case.problem, gpu.limits, kernel, options.specialize)


def _verdict(case: Case, gpu: "Gpu", make_plan: Callable[[], Plan], options: CheckOptions) -> Result:
    start = time.perf_counter()
    result = Result(case.id, Status.PASS, case.op)
    try:
        plan = make_plan()
        result = replace(result, kernel=plan.kernel)
        with np.errstate(all="ignore"):  # NaN and infinity are data here
            result = _judge(case, gpu, plan, options, result)
        if case.expect_error is not None:
            message = f"expected a refusal with {case.expect_error!r}, but the case ran"
            result = replace(result, status=Status.FAIL, message=message)
    except DeviceError:
        raise
    except Error as error:
        result = _refused(case, error, result)
    return replace(result, seconds=time.perf_counter() - start)


def _refused(case: Case, error: Error, result: Result) -> Result:
    message, wanted = str(error), case.expect_error
    if wanted is not None and wanted in message:
        return replace(result, message=f"refused: {message}")
    if isinstance(error, UnsupportedError):
        return replace(result, status=Status.SKIP, message=message)
    if wanted is None:
        return replace(result, status=Status.ERROR, message=message)
    return replace(
        result, status=Status.FAIL, message=f"expected a refusal with {wanted!r}, but got: {message}"
    )


def _judge(case: Case, gpu: "Gpu", plan: Plan, options: CheckOptions, result: Result) -> Result:
    exact_pass = case.problem is not None and plan.spread is None
    for sample in samples(case, options.seed, exact_pass):
        findings = examine(case, gpu, plan, sample, options)
        if not findings.right:
            return _failure(case, plan, sample, findings, options, result)
        del sample, findings  # before the next are made
    return result


def _failure(
    case: Case, plan: Plan, sample: Sample, findings: Findings, options: CheckOptions, result: Result
) -> Result:
    lines = [
        *(diagnosis.explain(mismatch, case.problem, sample.inputs) for mismatch in findings.mismatches),
        *findings.faults,
        *findings.notes,
    ]
    if any(source.generated for source in case.inputs.values()):
        lines.append(f"data: {sample.label}, seed {options.seed if case.seed is None else case.seed}")
    if options.artifacts:
        wanted = {
            name: each.want @ [1, 1j] if findings.outputs[name].dtype.kind == "c" else each.want
            for name, each in findings.expected.items()
        }
        outputs = {"got": findings.outputs, "want": wanted, "expect": expectation.stated(case, options.seed)}
        try:
            file = artifacts.save(options.artifacts, case, plan.kernel, options.seed, sample.inputs, outputs)
            lines.append(f"saved: {file}")
        except UsageError as error:  # the verdict stands
            lines.append(str(error))
    heat_map = diagnosis.heat_map(findings.mismatches[0], case.problem) if findings.mismatches else None
    return replace(result, status=Status.FAIL, message="\n".join(lines), heat_map=heat_map)

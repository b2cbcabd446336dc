"""Other checkers' formulas, on the outputs that vkrun judges."""

from dataclasses import dataclass

import numpy as np
from mutants import device, mutator, trials

from vkrun.backends.vulkan.pipelines import pipeline_key
from vkrun.check.verdict.judge import examine
from vkrun.check.verdict.result import CheckOptions
from vkrun.check.verdict.samples import samples
from vkrun.ir.findings import Severity
from vkrun.numerics.intervals import as_parts, is_narrow

MOST_CASES = 10  # that are tried for a fault, from the first that catches it


def ggml(got, want, half):
    return np.sum((got - want) ** 2) <= 5e-4 * np.sum(want**2)


def composable_kernel(got, want, half):
    atol, rtol = (1e-3, 1e-3) if half else (3e-6, 1e-5)
    return np.all(np.abs(got - want) <= atol + rtol * np.abs(want))


def miopen(got, want, half):
    largest = max(np.abs(got).max(), np.abs(want).max())
    return np.sqrt(np.mean((got - want) ** 2)) <= (8.2e-3 if half else 1.5e-6) * largest


FORMULAS = {"ggml": ggml, "Composable Kernel": composable_kernel, "MIOpen": miopen}


@dataclass(frozen=True)
class Verdicts:
    """On a case that vkrun fails with the fault and passes without."""

    case: str
    catches: dict
    false_alarms: dict


def passes(formula, findings):
    for name, output in findings.outputs.items():
        got = as_parts(output.view(np.uint8) if output.dtype == bool else output)
        want = findings.expected[name].want.astype(got.dtype).astype(float)
        got, finite = got.astype(float), np.isfinite(want)
        if (
            not np.array_equal(got[~finite], want[~finite], equal_nan=True)
            or not np.isfinite(got[finite]).all()
        ):
            return False
        if finite.any() and not formula(got[finite], want[finite], is_narrow(output.dtype.name)):
            return False
    return True


def is_passed(examination):
    """By vkrun, which on a simulated device also sees races."""
    return examination.right and not any(each.severity is Severity.ERROR for each in examination.findings)


def compare(fault, begun, crashing):
    """The first case that catches the fault, and later ones that do with the same pipelines.

    The file `begun` names the case at work, for the caller to add to `crashing` if the worker dies.
    """
    verdicts, pipelines, tried = [], None, 0
    with mutator(fault) as mutated, np.errstate(all="ignore"):
        for case, plan in trials(fault):
            own = {pipeline_key(step) for step in plan.preparation + plan.steps}
            if tried == MOST_CASES:
                break
            if case.id in crashing or (pipelines and not own <= pipelines):
                continue
            begun.write_text(case.id, encoding="utf-8")
            data = list(samples(case, 0, exact_pass=plan.spread is None))
            faulty = [
                examine(case, device(fault.device), mutated(plan), sample, CheckOptions()) for sample in data
            ]
            tried += bool(verdicts) or not all(map(is_passed, faulty))
            if all(map(is_passed, faulty)):
                continue
            right = [examine(case, device(fault.device), plan, sample, CheckOptions()) for sample in data]
            assert all(map(is_passed, right)), f"{case.id} fails unmutated"
            catches = {
                name: any(
                    passes(formula, good) and not passes(formula, bad)
                    for good, bad in zip(right, faulty, strict=True)
                )
                for name, formula in FORMULAS.items()
            }
            alarms = {
                name: not all(passes(formula, good) for good in right) for name, formula in FORMULAS.items()
            }
            verdicts.append(Verdicts(case.id, catches, alarms))
            pipelines = pipelines or own
    return verdicts

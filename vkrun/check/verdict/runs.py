"""The runs of one case, each on its own data, until one fails."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from vkrun.check.verdict import blame, diagnosis
from vkrun.check.verdict.hints import declaration_hints, failure_hints
from vkrun.check.verdict.judge import Examination, derive, examine, held_to
from vkrun.check.verdict.own_reference import Derived
from vkrun.check.verdict.precision import arithmetic_of, uses_float16
from vkrun.check.verdict.regimes import Choice, Regimes, ways_out
from vkrun.check.verdict.result import CheckOptions, Result, Status
from vkrun.check.verdict.samples import Sample, Sampler
from vkrun.check.verdict.sanitize import Sanitizer
from vkrun.check.verdict.self_test import SelfTest
from vkrun.frontends.cases.case import Case
from vkrun.frontends.cases.running import as_read
from vkrun.ir.dtypes import type_of
from vkrun.ir.errors import ShaderError, UnsupportedError
from vkrun.ir.executor import Executor
from vkrun.ir.findings import Finding, weak
from vkrun.ir.plan import Plan
from vkrun.numerics.intervals import Expected


class Runs:
    def __init__(
        self, case: Case, executor: Executor, plan: Plan, options: CheckOptions, result: Result
    ) -> None:
        self._result, self._start = result, time.perf_counter()
        self._sampler = Sampler(case, options.seed)
        self._case = case = self._sampler.case
        self._executor, self._plan, self._options = executor, plan, options
        self._sanitizer = Sanitizer(case, executor, plan, options)
        self._regimes = Regimes(self._sampler, arithmetic_of(case, plan))
        self._self_test = SelfTest(case, self._sampler, lambda sample: self._intervals(case, sample))
        self.failure: tuple[Sample, Examination] | None = None
        self._work = self._longest_sum = 0  # of the reference
        self._loop_passes = 0  # the most that the sanitizer has seen

    def verdict(self) -> Result:
        usual = self._sampler.usual(exact_pass=self._case.problem is not None and self._plan.spread is None)
        # With `map`, each sample is freed before the next is made.
        if (
            all(map(self._passes_usual, usual))
            and all(map(self._passes_regime, self._regimes.within_fills()))
            and all(map(self._passes_regime, self._regimes.beside_indices()))
            and all(passes() for passes in self._regimes_in_time())
            and all(map(self._passes_sharper, self._self_test.sharper_samples()))
        ):
            self._try_estimate()
            self._result = _with_findings(self._result, self._self_test.findings())
        return self._sanitizer.annotate(self._result)

    def _passes_usual(self, sample: Sample) -> bool:
        derived = self._derive(self._case, sample)
        has_masks = self._case.shader and self._sampler.masked
        if has_masks and not all(np.isfinite(each.want).all() for each in derived.expected.values()):
            sample = self._sampler.unmasked(sample)
            derived = self._derive(self._case, sample)
        self._result = replace(self._result, estimated=derived.estimated)
        self._work, self._longest_sum = derived.work, derived.longest_sum
        inside = None if self._case.problem or _is_inside(derived) else self._moved_inside(sample)
        if inside and not self._passes(*inside, sanitized=True, observed=True):
            return False
        return self._passes(sample, derived, sanitized=not inside, observed=True)

    def _moved_inside(self, sample: Sample) -> tuple[Sample, Derived] | None:
        """With positive values where the reference needs them, or the sanitizer would report sqrt(-1)."""
        floats = [name for name in self._sampler.generated if type_of(sample.inputs[name]).is_float]
        for names in (*([name] for name in floats), floats):
            inputs = sample.inputs | {name: np.abs(sample.inputs[name]) for name in names}
            moved = Sample(f"{sample.label}, positive in {', '.join(names)}", inputs, frozenset())
            with suppress(ShaderError):
                if _is_inside(derived := self._derive(self._case, moved)):
                    return moved, derived
        return None

    def _regimes_in_time(self) -> Iterator[Callable[[], bool]]:
        """Each makes one run, and tells whether it passed."""
        runs = [partial(self._passes_choice, choice) for choice in self._regimes.choices(self._work)]
        runs += [partial(self._passes_further, make) for make in self._regimes.further(self._longest_sum)]
        for number, run in enumerate(runs):
            if time.perf_counter() - self._start > self._options.timeout * 0.6:
                left = f"{len(runs) - number} of {len(runs)} runs on regimes of data were left out"
                self._result = _with_findings(
                    self._result, (weak(f"{left}; give the case a longer timeout"),)
                )
                return
            yield run

    def _passes_further(self, make: Callable[[], Sample]) -> bool:
        return self._passes_regime(make())

    def _passes_choice(self, choice: Choice) -> bool:
        names, mixed = choice
        if self._passes_regime(self._regimes.sample(choice)):
            return True
        if len(mixed) > 1:  # the failure of one regime alone, if there is one, says more
            all(self._passes_regime(self._regimes.sample((names, [regime]))) for regime in mixed)
        return False

    def _passes_regime(self, sample: Sample) -> bool:
        with suppress(ShaderError):  # the reference or a layout refuses such data
            derived = self._derive(self._case, sample)
            if derived.estimated == self._result.estimated:  # else its answer hangs on a rounding
                return self._passes(
                    sample, derived, sanitized=sample.steers and _is_inside(derived), observed=True
                )
        return True

    def _try_estimate(self) -> None:
        """Intervals add up the worst cases, which can be too wide to prove anything, as in a float16 softmax.

        Outputs within the estimated bound are then proof enough. Outputs beyond it prove nothing.
        """
        case, reason = self._case, "its intervals grow too wide"
        if case.problem or case.tolerance or self._result.estimated or not self._self_test.admits_wrong_scale:
            return
        for sample in (next(self._sampler.usual(exact_pass=False)), self._regimes.of_one_sign()):
            with suppress(ShaderError):
                derived = derive(case, self._executor, self._plan, sample, self._options, reason)
                if not (examination := self._examine(sample, derived)).right:
                    words = "the outputs are further off than rounding errors usually make them"
                    self._result = _with_findings(self._result, (weak(f"{words}, on {sample.label}"),))
                    return
                self._self_test.observe(sample, examination.expected, examination.outputs)
                if not self._self_test.admits_wrong_scale:
                    self._result = replace(self._result, estimated=reason)
                    return

    def _passes_sharper(self, sample: Sample) -> bool:
        return self._passes(sample, self._derive(self._case, sample), sanitized=False, observed=False)

    def _passes(self, sample: Sample, derived: Derived, sanitized: bool, observed: bool) -> bool:
        known = len(self._sanitizer.annotate(self._result).findings) if sample.varied and sanitized else 0
        if sanitized:
            if danger := self._sanitizer.check(sample):
                message = "\n".join([danger, *self._about(sample)])
                self._result = replace(self._result, status=Status.FAIL, message=message)
                return False
            self._loop_passes = max(self._loop_passes, self._sanitizer.loop_passes)
        examination = self._examine(sample, derived)
        self._sanitizer.compare_with(sample, examination)
        findings = examination.findings  # of a simulated device
        if findings and not (sanitized or _is_inside(derived)):
            findings = tuple(finding for finding in findings if finding.kind != "undefined")
        self._result = _with_findings(self._result, findings)
        if not (sample.varied and examination.right):
            self._result = replace(self._result, printed=examination.printed)
        if not examination.right:
            self._fail(sample, examination)
            return False
        if observed:
            self._self_test.observe(sample, examination.expected, examination.outputs)
        if sample.varied and sanitized and len(self._sanitizer.annotate(self._result).findings) > known:
            self._result = replace(
                self._result, message=self._result.message or "\n".join(self._about(sample))
            )
        return True

    def _examine(self, sample: Sample, derived: Derived) -> Examination:
        examination = examine(self._case, self._executor, self._plan, sample, self._options, derived)
        if examination.right or not blame.may_cut_loops(self._executor, self._loop_passes):
            return examination
        simulator, finding = (
            blame.in_place_of(self._executor),
            blame.cut_loops(self._executor, self._loop_passes),
        )
        with suppress(UnsupportedError):
            examination = examine(self._case, simulator, self._plan, sample, self._options, derived)
            if examination.right:
                self._executor, self._result = simulator, _with_findings(self._result, (finding,))
        return examination

    def _derive(self, case: Case, sample: Sample) -> Derived:
        return derive(case, self._executor, self._plan, sample, self._options, self._result.estimated)

    def _intervals(self, case: Case, sample: Sample) -> dict[str, Expected]:
        return held_to(case, self._derive(case, sample), sample, self._options.seed)

    def _about(self, sample: Sample) -> list[str]:
        case = self._case
        if not (sample.varied or self._sampler.generated or self._sampler.narrowed):
            return []
        fills = [
            f"{name} is kept to {case.inputs[name].fill}, since the reference refuses other values"
            for name in self._sampler.narrowed
        ]
        seed = self._options.seed if case.seed is None else case.seed
        return [f"data: {sample.label}, seed {seed}", *fills, *ways_out(case, sample)]

    def _fail(self, sample: Sample, examination: Examination) -> None:
        case, wrong, self.failure = self._case, examination.mismatches, (sample, examination)
        lines = [
            *(diagnosis.explain(mismatch, case.problem, as_read(case, sample.inputs)) for mismatch in wrong),
            *examination.faults,
            *examination.notes,
        ]
        if not sample.varied:  # a shader that is set up wrongly fails on the usual data already
            lines += failure_hints(case, self._plan, self._executor.limits)
        if wrong and case.shader and uses_float16(self._plan):
            lines += declaration_hints(
                case, examination.outputs, lambda other: self._intervals(other, sample)
            )
        lines += self._about(sample)
        if root := self._options.artifacts:
            from vkrun.check.verdict.artifacts import save_failure  # slow to load

            ran = case, self._executor, self._plan, self._options
            lines.append(save_failure(root, *ran, sample, examination))
        heat_map = diagnosis.heat_map(wrong[0], case.problem) if wrong else None
        self._result = replace(self._result, status=Status.FAIL, message="\n".join(lines), heat_map=heat_map)


def _is_inside(derived: Derived) -> bool:
    """Whether the reference has an answer for every element."""
    return not any((each.is_free & ~np.isfinite(each.want)).any() for each in derived.expected.values())


def _with_findings(result: Result, findings: tuple[Finding, ...]) -> Result:
    return replace(result, findings=tuple(dict.fromkeys(result.findings + findings)))

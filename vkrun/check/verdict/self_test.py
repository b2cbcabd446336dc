"""A verdict proves that it could have failed, on sharper data if need be, or else says that it could not."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from vkrun.check.verdict import wrong_answers
from vkrun.check.verdict.expectation import output_specs
from vkrun.check.verdict.samples import Sample, Sampler
from vkrun.check.verdict.wrong_answers import LOST_TERM, SCALES, ZEROS, Trial
from vkrun.frontends.cases.case import Case
from vkrun.ir.dtypes import type_of
from vkrun.ir.errors import ShaderError, either
from vkrun.ir.findings import Finding, weak
from vkrun.ir.plan import Array
from vkrun.numerics.fills import read_ranged_fill
from vkrun.numerics.intervals import Expected, as_parts
from vkrun.ops.registry import family_of, signature_of

Intervals = Mapping[str, Expected]  # by output
Question = tuple[str, str]  # an output, and a wrong answer for it

MOST_RUNS = 64  # on sharper data
# How many terms of a sum to keep, and what to scale them by. The last lifts an average above the denormals.
_THINNINGS = ((1024, 1), (256, 1), (64, 1), (16, 1), (4, 1), (1, 1), (16, 256))
_MISS = 0.01  # the chance that some place in a sum is zero in every sparse run
_LEAST_NUMBERS = 0.1  # the share of an output that must not be NaN
_LONG_SELECTION = 64  # terms


class SelfTest:
    """Tries each plainly wrong answer against the intervals of the runs that passed."""

    def __init__(self, case: Case, sampler: Sampler, intervals_of: Callable[[Sample], Intervals]) -> None:
        self._case, self._sampler, self._intervals_of = case, sampler, intervals_of
        self._outputs = {name: spec for name, spec in output_specs(case).items() if spec.size}
        self._summand = _summand(case)
        self._terms = self._count_terms() if self._summand else 1
        self._admitted: set[Question] = set()  # by some run
        self._refused: set[Question] = set()  # by some run
        self._findings: list[Finding] = []
        self._numbers: dict[str, float] = {}  # of each output, the greatest share that was held to a number
        self._cancels = False  # a right zero came of terms that are not zero

    def observe(self, sample: Sample, intervals: Intervals, outputs: Mapping[str, Array]) -> None:
        """A run on the case's ordinary data, or on a regime, has passed."""
        if sample.varied and self._case.tolerance:
            return
        self._note(self._trials(sample, intervals, 1 if sample.varied else self._terms))
        problem = self._case.problem
        for name in self._outputs if self._case.shader else ():
            expected = intervals[name]
            share = float(np.mean(~np.isnan(expected.want) & ~expected.is_free))
            self._numbers[name] = max(self._numbers.get(name, 0), share)
            self._cancels |= not problem and bool((expected.high > type_of("float32").least_normal).any())
        if sample.varied:
            return
        if self._case.shader and problem and not family_of(problem.op).judging.declares_overflow(problem):
            self._findings += _excused_infinities(intervals, outputs)

    def sharper_samples(self) -> Iterator[Sample]:
        """Data on which what has been admitted so far would fail. Run each before asking for the next."""
        if not self._sampler.generated:
            return
        if self._may_thin:
            yield from self._sparse_samples()
        size = sum(spec.size for spec in self._outputs.values()) * self._terms
        for number in range(min(MOST_RUNS, 2**18 // (size + 1))):
            if not (self._open - self._lost_terms or self._only_zeros):
                break
            sample = self._sampler.again(number, exact=number % 2 == 0)
            trials = self._trials(sample, self._intervals_of(sample), terms=1)
            if any(trial.refused for trial in trials.values()):
                self._note(trials)
                yield sample
        yield from self._more_selections()

    def findings(self) -> tuple[Finding, ...]:
        """Once every run has passed."""
        findings = list(self._findings)
        for output in self._outputs:
            if self._numbers.get(output, 1) < _LEAST_NUMBERS and output not in self._case.expect:
                message = (
                    f"{output} is NaN or undefined in nearly every element, so a wrong formula could pass"
                )
                return (*findings, weak(f"{message}; give the inputs values for which it is a number"))
            if answers := [answer for answer in self._known_faults if (output, answer) in self._open]:
                findings.append(weak(f"{output} would also pass as {either(answers)}: {self._cause}"))
        if self._only_zeros:
            findings.append(weak("a kernel that writes only zeros would pass: on this data, zeros are right"))
        return tuple(findings)

    @property
    def admits_wrong_scale(self) -> bool:
        return any(answer in SCALES for _, answer in self._open)

    @property
    def _known_faults(self) -> tuple[str, ...]:
        """Of a Python reference, vkrun only guesses that it is a sum. The outliers stand at its edges."""
        return (*SCALES, LOST_TERM) if self._case.problem else (*SCALES,)

    @property
    def _open(self) -> set[Question]:
        return self._admitted - self._refused

    @property
    def _lost_terms(self) -> set[Question]:
        return {(output, LOST_TERM) for output in self._outputs}

    @property
    def _only_zeros(self) -> bool:
        """An empty input, terms that cancel, or the user's own `expect` show that zeros are meant."""
        is_empty = not all(source.spec.size for source in self._case.inputs.values())
        is_meant = self._case.expect or is_empty or self._cancels
        tried = {answer for _, answer in self._admitted | self._refused}
        return bool(self._outputs) and not is_meant and ZEROS not in tried

    @property
    def _cause(self) -> str:
        if self._case.tolerance:
            return "the case's tolerance is too wide"
        if any(read_ranged_fill(source.fill) for source in self._case.inputs.values()):
            return "the bound is too wide on values of these magnitudes"
        if len(self._sampler.generated) < len(self._case.inputs):
            return "the bound is too wide on the case's own data; leave the values to vkrun"
        return "the bound is too wide on all data that vkrun tried"

    def _count_terms(self) -> int:
        if problem := self._case.problem:
            return family_of(problem.op).judging.terms(problem)
        largest_output = max((spec.size for spec in self._outputs.values()), default=1)
        return self._case.inputs[self._summand].spec.size // largest_output

    def _note(self, trials: Mapping[Question, Trial]) -> None:
        for question, trial in trials.items():
            if trial.wrong:
                (self._refused if self._refuses(question, trial) else self._admitted).add(question)

    def _refuses(self, question: Question, trial: Trial) -> bool:
        """A fault may lose a term in the long sums alone, so on data of vkrun's choice most must show it."""
        is_strict = question in self._lost_terms and self._may_thin
        return trial.refused > (trial.wrong // 2 if is_strict else 0)

    @property
    def _may_thin(self) -> bool:
        """A user chooses a tolerance for data of the usual size."""
        return self._summand in self._sampler.generated and not self._case.tolerance

    def _trials(self, sample: Sample, intervals: Intervals, terms: int) -> dict[Question, Trial]:
        """Of the wrong answers that no run has refused. A sum has `terms` that are not zero."""
        trials, without = {}, None
        for output, spec in self._outputs.items():
            expected = intervals[output]
            for answer, scale in SCALES.items():
                if (output, answer) not in self._refused:
                    trials[output, answer] = wrong_answers.try_scaled(expected, spec.dtype, scale)
            if terms <= 2 or (output, LOST_TERM) in self._refused:
                continue
            if wrong_answers.resolves_terms(expected, spec.dtype, terms):
                trials[output, LOST_TERM] = Trial(wrong=1, refused=1)
                continue
            with suppress(ShaderError):  # a Python reference may insist on the inputs as they were
                without = without or self._intervals_of(_with_lost_terms(sample, self._summand, terms))
                trials[output, LOST_TERM] = wrong_answers.try_lost_term(
                    expected, spec.dtype, terms, without[output].want
                )
        return trials

    def _sparse_samples(self) -> Iterator[Sample]:
        """Adding a zero is exact, so a sum of few other terms has a tight bound."""
        for kept, scale in _THINNINGS:
            parts = max(math.ceil(self._terms / kept), 1)
            if not self._open or (parts < 2 if scale == 1 else self._case.problem is None):
                continue
            first = self._sampler.sparse(self._summand, 0, parts, scale)
            try:
                intervals = self._intervals_of(first)
            except ShaderError:
                return
            if not all(np.isfinite(expected.want).all() for expected in intervals.values()):
                return  # zeros are outside the reference's domain
            trials = self._trials(first, intervals, min(max(kept, 3), self._terms))
            settled = {
                question
                for question in self._open & trials.keys()
                if self._refuses(question, trials[question])
            }
            if not settled:
                continue
            self._refused |= settled
            runs = self._runs_to_cover(parts) if settled & self._lost_terms else 1
            if runs > MOST_RUNS:
                runs = 4
                self._findings += [self._too_long("a lost term")] * (LOST_TERM in self._known_faults)
            yield first
            yield from (self._sampler.sparse(self._summand, part, parts, scale) for part in range(1, runs))

    def _runs_to_cover(self, parts: int) -> int:
        """Until each place in a sum has held a number in some output."""
        sums = max(self._case.inputs[self._summand].spec.size // self._terms, 1)
        return math.ceil(parts * (1 - math.pow(_MISS / self._terms, 1 / sums)))

    def _more_selections(self) -> Iterator[Sample]:
        """An output that is one of its terms shows only that one, so a long window needs many outputs."""
        problem = self._case.problem
        if not (problem and signature_of(problem.op).selects and self._terms > _LONG_SELECTION):
            return
        outputs = max((spec.size for spec in self._outputs.values()), default=math.inf)
        runs = math.ceil(8 * math.sqrt(self._terms) / outputs)  # 8 for each row of a square window
        if runs > MOST_RUNS:
            runs = 4
            self._findings.append(self._too_long("a lost row"))
        yield from (self._sampler.again(MOST_RUNS + number, exact=False) for number in range(1, runs))

    def _too_long(self, fault: str) -> Finding:
        return weak(
            f"{fault} could pass: the case has too few outputs to show all {self._terms:,} terms of one; "
            "give it more channels or a larger batch"
        )


def _summand(case: Case) -> str:
    """The input whose elements are taken for the terms of the sums, if there is one. Best a generated one."""
    sizes = {name: source.spec.size for name, source in case.inputs.items()}
    if case.problem:
        signature = signature_of(case.problem.op)
        names = [name for name in signature.inputs if sizes[name] and name not in signature.positions]
        return max(names, key=lambda name: case.inputs[name].generated, default="")
    floats = [name for name in sizes if sizes[name] and type_of(case.inputs[name].spec.dtype).is_inexact]
    return max(floats, key=sizes.__getitem__, default="")


def _with_lost_terms(sample: Sample, name: str, terms: int) -> Sample:
    """One in `terms` of the elements that are not zero becomes so, and not the smallest of them."""
    values = sample.inputs[name].copy()
    if (places := np.flatnonzero(values)).size:
        count = math.ceil(places.size / terms)
        places = np.random.default_rng(0).choice(places, 2 * count + 2)
        values.flat[places[np.abs(values.flat[places] * 1.0).argsort()[-count:]]] = 0
    return replace(sample, inputs=sample.inputs | {name: values})


def _excused_infinities(intervals: Intervals, outputs: Mapping[str, Array]) -> Iterator[Finding]:
    for name, expected in intervals.items():
        row = type_of(outputs[name])
        infinite = row.is_inexact and ~np.isfinite(as_parts(outputs[name]))
        if np.any(infinite) and (infinite & (np.abs(expected.want) <= row.largest)).any():
            yield weak(
                f"{name} is not finite where the right value is; that passes only because on this data "
                "even a float32 sum may overflow, or a denormal may be flushed"
            )

"""Run random problems until one fails, and shrink that one."""

import contextlib
import itertools
import math
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from threading import Event

import hypothesis
from hypothesis import strategies as st
from hypothesis.configuration import set_hypothesis_home_dir

from vkrun.check.fuzz.shrink_values import ValueShrinker
from vkrun.check.verdict.result import Result, Status
from vkrun.frontends.cases.case import Case
from vkrun.frontends.cases.load import case_from_document
from vkrun.host import paths
from vkrun.ir.errors import ProblemError
from vkrun.ir.findings import Finding, Severity
from vkrun.numerics.chooser import Document

ROUND = 1000  # examples; hypothesis remembers all those of a round
SHRINK_SECONDS = 60  # for the sizes, and half as long again for the values

# That a verdict is unproven comes of the problem that was drawn, so it is counted and not shrunk.
CLEAN = (Status.PASS, Status.UNPROVEN)

Run = Callable[[Case], Sequence[Result]]  # a result for each kernel


@dataclass(frozen=True)
class Failure:
    document: Document
    result: Result
    size: tuple[int, int]  # elements, then the length of the text


@dataclass
class Campaign:
    """What a fuzzing run has done so far."""

    passed: int = 0  # distinct problems that ran on at least one kernel
    unproven: int = 0  # of those
    skipped: int = 0
    last_skip: str = ""
    runs: Counter[str] = field(default_factory=Counter)  # that passed, by kernel
    warned: Counter[str] = field(default_factory=Counter)  # problems that passed, by kind of warning
    first_warnings: dict[str, Finding] = field(default_factory=dict)  # by kind
    failure: Failure | None = None  # the smallest
    # Set it to end the run. An exception is lost if it is raised in hypothesis's callback from the collector.
    stop: Event = field(default_factory=Event)


class _Failed(Exception):
    pass


class _Enough(BaseException):
    """Passes through hypothesis, which would take an Exception for a failure."""


def fuzz(
    documents: st.SearchStrategy[Document],
    run: Run,
    campaign: Campaign,
    seed: int = 0,
    cases: float = math.inf,
    seconds: float = math.inf,
) -> None:
    """The campaign is up to date even after an interruption."""
    set_hypothesis_home_dir(paths.cache_folder() / "hypothesis")  # else it writes in the working directory
    search = _Search(run, campaign, seed, cases, time.monotonic() + seconds)
    with contextlib.suppress(_Enough, _Failed, hypothesis.errors.Unsatisfiable):
        search.find_and_shrink(documents)
    if campaign.failure:
        with contextlib.suppress(_Enough):
            search.shrink_values(campaign.failure)


def strictly(result: Result) -> Result:
    """`--strict`."""
    if result.status in CLEAN and any(finding.kind != "weak" for finding in result.findings):
        return replace(result, status=Status.FAIL, message="the outputs are right, but there is a warning")
    return result


@dataclass
class _Search:
    run: Run
    campaign: Campaign
    seed: int
    cases: float
    deadline: float
    # A problem runs once, so hypothesis never sees a verdict change.
    verdicts: dict[str, bool] = field(default_factory=dict)
    near_misses: list[tuple[Document, Case]] = field(default_factory=list)  # that passed while shrinking

    def find_and_shrink(self, documents: st.SearchStrategy[Document]) -> None:
        def attempt(data: st.DataObject) -> None:
            try:
                document = data.draw(documents)
            finally:  # even while every problem that is drawn is rejected
                self._check_time()
            if (key := repr(document)) not in self.verdicts:
                self.verdicts[key] = self._passes(document)
            if not self.verdicts[key]:
                raise _Failed

        settings = hypothesis.settings(
            max_examples=ROUND,
            database=None,
            deadline=None,
            derandomize=False,
            phases=(hypothesis.Phase.generate, hypothesis.Phase.shrink),
            suppress_health_check=list(hypothesis.HealthCheck),
            report_multiple_bugs=False,
            verbosity=hypothesis.Verbosity.quiet,
        )
        for number in itertools.count():
            before = self.campaign.passed
            hypothesis.seed(f"{self.seed}/{number}")(settings(hypothesis.given(st.data())(attempt)))()
            if self.campaign.passed == before:  # there are no more problems
                return

    def shrink_values(self, failure: Failure) -> None:
        """Only toward failures of the same kind, or a wrong quotient would end as a division by zero."""
        if failure.result.status is not Status.FAIL:  # a crash or a hang takes too long to try
            return
        self.deadline = time.monotonic() + SHRINK_SECONDS / 2
        results = {repr(failure.document): failure.result}

        def fails(document: Document) -> bool:
            self._check_time()
            try:
                (result, *_) = self._run(case_from_document(document))
            except ProblemError:
                return False
            results[repr(document)] = result
            return result.status is Status.FAIL and _errors(result) <= _errors(failure.result)

        shrinker = ValueShrinker(failure.document, fails)
        try:
            shrinker.shrink(case_from_document(failure.document), self._smaller_than(failure))
        finally:
            self.campaign.failure = _failure(shrinker.best, results[repr(shrinker.best)])

    def _smaller_than(self, failure: Failure) -> Iterator[tuple[Document, Case]]:
        """One of each set of shapes, the smallest first."""
        by_shapes = {
            repr(([source.spec for source in case.inputs.values()], case.attrs)): (document, case)
            for document, case in self.near_misses
            if document["name"] == failure.document["name"]
            and case.inputs.keys() == failure.document["inputs"].keys()
            if _elements(case) < failure.size[0]
        }
        return iter(sorted(by_shapes.values(), key=lambda pair: _elements(pair[1])))

    def _check_time(self) -> None:
        if (
            self.campaign.stop.is_set()
            or time.monotonic() > self.deadline
            or self.campaign.passed >= self.cases
        ):
            raise _Enough

    def _run(self, case: Case) -> Sequence[Result]:
        try:
            return self.run(case)
        except Exception:
            self._check_time()  # a worker that is told to stop raises
            raise

    def _passes(self, document: Document) -> bool:
        shrinking = self.campaign.failure
        document = _on_kernel(document, shrinking.result) if shrinking else document
        document = document | {"seed": document.get("seed", self.seed)}
        try:
            case = case_from_document(document)
        except ProblemError:
            hypothesis.reject()
        results = self._run(case)
        if bad := [result for result in results if result.status not in (*CLEAN, Status.SKIP)]:
            failure = _failure(_on_kernel(document, bad[0]), bad[0])
            self.campaign.failure = min(failure, shrinking or failure, key=lambda each: each.size)
            self.deadline = self.deadline if shrinking else time.monotonic() + SHRINK_SECONDS
        elif shrinking:
            self.near_misses.append((document, case))
        else:
            _count(self.campaign, results)
        return not bad


def _count(campaign: Campaign, results: Sequence[Result]) -> None:
    ran = [result for result in results if result.status in CLEAN]
    campaign.runs.update(result.kernel or "" for result in ran)
    if ran:
        campaign.passed += 1
        campaign.unproven += all(result.status is Status.UNPROVEN for result in ran)
    else:
        campaign.skipped += 1
        campaign.last_skip = results[0].message
    warnings = {finding.kind: finding for result in ran for finding in result.findings}
    campaign.warned.update(warnings.keys())
    campaign.first_warnings = warnings | campaign.first_warnings


def _on_kernel(document: Document, result: Result) -> Document:
    return document | {"kernel": result.kernel} if result.kernel and "shader" not in document else document


def _failure(document: Document, result: Result) -> Failure:
    return Failure(document, result, (_elements(case_from_document(document)), len(repr(document))))


def _elements(case: Case) -> int:
    return sum(source.spec.size for source in case.inputs.values())


def _errors(result: Result) -> set[str]:
    return {finding.kind for finding in result.findings if finding.severity is Severity.ERROR}

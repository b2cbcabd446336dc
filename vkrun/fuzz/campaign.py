"""Run random problems until one fails, and shrink that one."""

import contextlib
import itertools
import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import hypothesis
from hypothesis import strategies as st
from hypothesis.configuration import set_hypothesis_home_dir

from vkrun import paths
from vkrun.cases.case import Case
from vkrun.cases.load import case_from_document
from vkrun.core.chooser import Document
from vkrun.core.errors import ProblemError
from vkrun.verdict.result import Result, Status

ROUND = 1000  # examples; hypothesis remembers all those of a round
SHRINK_SECONDS = 60


@dataclass(frozen=True)
class Failure:
    document: Document
    result: Result
    size: tuple[int, int]  # elements, then the length of the text


@dataclass
class Campaign:
    """What a fuzzing run has done so far."""

    passed: int = 0  # distinct problems that ran on at least one kernel
    skipped: int = 0
    last_skip: str = ""
    runs: Counter[str] = field(default_factory=Counter)  # that passed, by kernel
    failure: Failure | None = None  # the smallest


class _Failed(Exception):
    pass


class _Enough(BaseException):
    """Passes through hypothesis, which would take an Exception for a failure."""


def fuzz(
    documents: st.SearchStrategy[Document],
    run: Callable[[Case], Sequence[Result]],
    campaign: Campaign,
    seed: int = 0,
    cases: float = math.inf,
    seconds: float = math.inf,
) -> None:
    """`run` gives a result for each kernel. The campaign is up to date even after an interruption."""
    set_hypothesis_home_dir(paths.cache_folder() / "hypothesis")  # else it writes in the working directory
    deadline = time.monotonic() + seconds
    verdicts: dict[str, bool] = {}  # a problem runs once, so hypothesis never sees a verdict change

    def passes(document: Document) -> bool:
        nonlocal deadline
        if time.monotonic() > deadline or campaign.passed >= cases:
            raise _Enough
        shrinking = campaign.failure
        if shrinking and shrinking.result.kernel and "shader" not in document:
            document = document | {"kernel": shrinking.result.kernel}
        try:
            case = case_from_document({"seed": seed} | document)
        except ProblemError:
            hypothesis.reject()
        results = run(case)
        if bad := [result for result in results if result.status not in (Status.PASS, Status.SKIP)]:
            _keep_smallest(campaign, document | {"seed": case.seed}, case, bad[0])
            deadline = deadline if shrinking else time.monotonic() + SHRINK_SECONDS
        elif not shrinking:
            _count(campaign, results)
        return not bad

    def attempt(document: Document) -> None:
        key = repr(document)
        if key not in verdicts:
            verdicts[key] = passes(document)
        if not verdicts[key]:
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
    with contextlib.suppress(_Enough, _Failed, hypothesis.errors.Unsatisfiable):
        for number in itertools.count():
            before = campaign.passed
            hypothesis.seed(f"{seed}/{number}")(settings(hypothesis.given(documents)(attempt)))()
            if campaign.passed == before:  # there are no more problems
                return


def _count(campaign: Campaign, results: Sequence[Result]) -> None:
    ran = [result.kernel or "" for result in results if result.status is Status.PASS]
    campaign.runs.update(ran)
    if ran:
        campaign.passed += 1
    else:
        campaign.skipped += 1
        campaign.last_skip = results[0].message


def _keep_smallest(campaign: Campaign, document: Document, case: Case, result: Result) -> None:
    if result.kernel and "shader" not in document:
        document = document | {"kernel": result.kernel}
    size = sum(source.spec.size for source in case.inputs.values()), len(repr(document))
    if campaign.failure is None or size <= campaign.failure.size:
        campaign.failure = Failure(document, result, size)

"""`vkrun tune`: time every schedule, and store the fastest that is right."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import monotonic

from vkrun.bench import tasks
from vkrun.bench.measure import Progress
from vkrun.bench.restarting_worker import RestartingWorker
from vkrun.bench.timer import SAMPLES
from vkrun.check.verdict.result import Status
from vkrun.compiler.tuned import Winner, subject_of
from vkrun.frontends.cases.case import Case
from vkrun.ir.errors import Error, NoDeviceError
from vkrun.ops.registry import family_of

_FIRST_SAMPLES = 3
_FINALISTS = 3  # are timed again, more carefully


@dataclass(frozen=True)
class Tuning:
    id: str
    tried: int
    untuned_microseconds: float | None
    winner: Winner | None = None  # None if no schedule is right
    microseconds: float | None = None
    file: Path | None = None
    rejected: list[tuple[Winner, str]] = field(default_factory=list)  # each with the reason


def shares(
    cases: Sequence[Case], setup: tasks.Setup, worker: RestartingWorker, seconds: float
) -> Iterator[tuple[Case, float]]:
    """What to tune, each with its part of the time that is left. A network gives its distinct layers.

    Those that do the most work come first, and get the most.
    """
    work: dict[object, tuple[Case, float]] = {}
    for case in cases:
        for each in worker.call(tasks.layers, case, setup) if case.network else [case]:
            key = subject_of(each.problem, "") if case.network and each.problem else each.id
            first, flops = work.get(key, (each, 0))
            work[key] = (
                first,
                flops + 1 + (family_of(each.problem.op).flops(each.problem) if each.problem else 0),
            )
    ordered = list(work.values()) if seconds == math.inf else sorted(work.values(), key=lambda pair: -pair[1])
    until, weights = monotonic() + seconds, [math.sqrt(flops) for _, flops in ordered]
    for number, (case, _) in enumerate(ordered):
        if (left := until - monotonic()) > 0:
            yield case, left * weights[number] / sum(weights[number:])


def tune(
    case: Case, setup: tasks.Setup, worker: RestartingWorker, progress: Progress, seconds: float = math.inf
) -> Tuning:
    """Once the seconds have passed, no further schedule is tried."""
    until = monotonic() + seconds
    candidates = worker.call(tasks.candidates, case, setup)
    rejected: list[tuple[Winner, str]] = []

    def attempt(candidate: Winner, count: int) -> float | None:
        try:
            return worker.call(tasks.time_candidate, case, setup, candidate, count).microseconds
        except NoDeviceError:
            raise
        except Error as error:
            rejected.append((candidate, str(error)))
            return None

    def right_ones(timed: list[tuple[float, Winner]]) -> Iterator[Winner]:
        for _, candidate in sorted(timed, key=lambda pair: pair[0]):
            progress(f"checking {case.id}")
            try:
                result = worker.call(tasks.check, case, setup, candidate)
            except Error as error:
                rejected.append((candidate, str(error)))
                continue
            if result.status is Status.PASS:
                yield candidate
            else:
                rejected.append((candidate, result.message))

    timed = []
    for number, candidate in enumerate(candidates, 1):
        if number > 1 and monotonic() > until:
            del candidates[number - 1 :]
            break
        progress(f"timing {case.id}: {number} of {len(candidates)}")
        if (microseconds := attempt(candidate, _FIRST_SAMPLES)) is not None:
            timed.append((microseconds, candidate))
    finalists = [each for _, each in zip(range(_FINALISTS), right_ones(timed), strict=False)]
    final = [(time, each) for each in finalists if (time := attempt(each, SAMPLES)) is not None]
    untuned = next((time for time, each in final + timed if each == candidates[0]), None)
    tuning = Tuning(case.id, len(candidates), untuned, rejected=rejected)
    if not final:
        return tuning
    microseconds, winner = min(final, key=lambda pair: pair[0])
    file = worker.call(tasks.store, case, setup, winner, microseconds)
    return replace(tuning, winner=winner, microseconds=microseconds, file=file)

"""`vkrun tune`: time every schedule, and store the fastest that is right."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from vkrun.bench import tasks
from vkrun.bench.measure import Progress
from vkrun.bench.restarting_worker import RestartingWorker
from vkrun.bench.timer import SAMPLES
from vkrun.check.verdict.result import Status
from vkrun.compiler.tuned import Winner
from vkrun.frontends.cases.case import Case
from vkrun.ir.errors import Error, NoDeviceError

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


def tune(case: Case, setup: tasks.Setup, worker: RestartingWorker, progress: Progress) -> Tuning:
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

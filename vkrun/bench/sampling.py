"""Timing several pieces of work in turns, so that a passing disturbance falls on all alike."""

import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from vkrun.backends.vulkan.timing import Stopwatch

Work = Callable[[], None]
_SAMPLE_MICROSECONDS = 2000  # long enough to hide the timestamps' own cost
_MOST_REPEATS = 200


@dataclass
class Series:
    """The samples of one piece of work, in microseconds a run."""

    work: Work
    repeats: int
    elapsed: list[float] = field(default_factory=list)  # by the device's clock
    processor: list[float] = field(default_factory=list)  # the processor time of the driver's threads

    @property
    def cores_used(self) -> float:
        return sum(self.processor) / sum(self.elapsed)

    def add_sample(self, stopwatch: "Stopwatch", after_other_work: bool) -> None:
        untimed = int(after_other_work and self.repeats > 1)  # brings a small case's data back into the cache
        before = _other_threads_seconds()
        if untimed:
            self.work()
        self.elapsed.append(stopwatch.once(self.work, self.repeats))
        used = (_other_threads_seconds() - before) * 1e6
        self.processor.append(max(used, 1) / (self.repeats + untimed))


def sample_in_turns(
    stopwatch: "Stopwatch", works: Sequence[Work], least_rounds: int, most_rounds: int, seconds: float
) -> list[Series]:
    """Rounds past the least are taken while the seconds of processor time last, however busy the machine."""
    all_series = [Series(work, _repeats(stopwatch, work)) for work in works]
    shuffler, until = random.Random(0), time.process_time() + seconds
    for number in range(most_rounds):
        if number >= least_rounds and time.process_time() > until:
            break
        for series in shuffler.sample(all_series, len(all_series)):  # so that no place in the order counts
            series.add_sample(stopwatch, after_other_work=len(works) > 1)
    return all_series


def _repeats(stopwatch: "Stopwatch", work: Work) -> int:
    return max(1, min(_MOST_REPEATS, int(_SAMPLE_MICROSECONDS / stopwatch.once(work, 2))))


def _other_threads_seconds() -> float:
    return time.process_time() - time.thread_time()

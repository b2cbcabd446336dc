"""Spreads cases over lanes, a thread for each, and gathers what they find."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from queue import SimpleQueue

from vkrun.batch import stamp
from vkrun.batch.baseline import Baseline
from vkrun.batch.lane import Job, Lane
from vkrun.batch.options import RunOptions
from vkrun.batch.outcome import Report
from vkrun.batch.process import POLL_SECONDS, StoppedError
from vkrun.batch.signals import Signals
from vkrun.check.verdict.result import Result, Status
from vkrun.frontends.cases.case import Case
from vkrun.host.cpu import cores
from vkrun.ir.device_info import DeviceInfo
from vkrun.ir.errors import NoDeviceError

# A fresh worker costs about a second. Past so many in one lane, second tries share one.
TRIES_ALONE = 10
TRIES_TOGETHER = 50

Place = tuple[int, int]  # the number of a case, and of one of its jobs
Observer = Callable[[DeviceInfo, int, list[Result]], None]  # the device, cases done, newly final results


class Schedule:
    """One run. The baseline spares known failures a second try, but the report is not yet judged by it."""

    def __init__(self, cases: Sequence[Case], options: RunOptions, baseline: Baseline, jobs: int) -> None:
        self._cases = cases
        self._baseline = baseline
        self._stop = threading.Event()
        count = max(1, min(jobs, len(cases)))
        self._lanes = [Lane(options, max(1, cores() // count), self._stop) for _ in range(count)]
        self._lock = threading.Lock()
        self._waiting = enumerate(cases)
        self._done = 0
        self._results: dict[Place, Result] = {}
        self._news: SimpleQueue[Result] = SimpleQueue()
        self._device: DeviceInfo | None = None

    def run(self, signals: Signals, observer: Observer) -> Report:
        """Raises NoDeviceError if no worker opens the device."""
        start, date = time.perf_counter(), stamp.now()
        with ThreadPoolExecutor(len(self._lanes)) as threads:
            try:
                futures = [threads.submit(self._drive, lane) for lane in self._lanes]
                while wait(futures, POLL_SECONDS).not_done and not signals.received:
                    self._tell(observer)
            finally:
                self._stop.set()
        losses = [loss for future in futures if (loss := future.result())]
        if self._device is None:
            raise losses[0] if losses else NoDeviceError("interrupted before the device opened")
        self._tell(observer)
        not_run = len(self._cases) - self._done
        stopped = f"interrupted by {signals.received.name}" if signals.received else None
        return Report(
            device=self._device,
            cases=[self._results[place] for place in sorted(self._results)],
            seconds=time.perf_counter() - start,
            stopped=stopped or (str(losses[0]) if not_run else None),
            not_run=not_run,
            _pipelines=frozenset().union(*(lane.pipelines for lane in self._lanes)),
            date=date,
            vkrun_version=stamp.vkrun_version(),
        )

    def _tell(self, observer: Observer) -> None:
        if self._device:
            done, news = self._done, [self._news.get() for _ in range(self._news.qsize())]
            observer(self._device, done, [self._baseline.judge(result, self._device) for result in news])

    def _drive(self, lane: Lane) -> NoDeviceError | None:
        """Run cases until none is left. A lane that loses the device leaves the rest to the others."""
        unconfirmed: dict[Place, Job] = {}
        try:
            self._join(lane.device)
            fresh_workers = 0
            while taken := self._take():
                for number, job in enumerate(lane.jobs(taken[1])):
                    place = taken[0], number
                    result = self._results[place] = lane.run(job)
                    if deserves_second_try(result, self._baseline, lane.device):
                        unconfirmed[place] = job
                    else:
                        self._news.put(result)
                with self._lock:
                    self._done += 1
                while len(unconfirmed) >= (1 if fresh_workers < TRIES_ALONE else TRIES_TOGETHER):
                    self._try_again(lane, unconfirmed, 1 if fresh_workers < TRIES_ALONE else len(unconfirmed))
                    fresh_workers += 1
            if unconfirmed:
                self._try_again(lane, unconfirmed, len(unconfirmed))
        except StoppedError:
            pass
        except NoDeviceError as loss:
            return loss
        except BaseException:
            self._stop.set()
            raise
        finally:
            for place in unconfirmed:  # with no second try, the first stands
                self._news.put(self._results[place])
            lane.close()
        return None

    def _join(self, device: DeviceInfo) -> None:
        with self._lock:
            self._device = self._device or device
        if device != self._device:
            raise NoDeviceError(f"one worker opened {self._device.name} and another {device.name}")

    def _take(self) -> tuple[int, Case] | None:
        if self._stop.is_set():
            raise StoppedError
        with self._lock:
            return next(self._waiting, None)

    def _try_again(self, lane: Lane, unconfirmed: dict[Place, Job], count: int) -> None:
        lane.discard_worker()
        for place in list(unconfirmed)[:count]:
            self._results[place] = lane.confirm(unconfirmed[place], self._results[place])
            self._news.put(self._results[place])
            del unconfirmed[place]


def deserves_second_try(result: Result, baseline: Baseline, device: DeviceInfo) -> bool:
    return baseline.judge(result, device).status in (Status.FAIL, Status.ERROR, Status.CRASH, Status.TIMEOUT)

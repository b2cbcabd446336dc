"""A lane runs one case at a time, in a worker that it replaces whenever it must."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass, replace

from vkrun.batch import tasks
from vkrun.batch.options import RunOptions
from vkrun.batch.process import CrashedError, StoppedError, Worker
from vkrun.check.verdict.result import Result, Status
from vkrun.frontends.cases.case import Case
from vkrun.ir.device_info import DeviceInfo
from vkrun.ir.errors import DeviceError, NoDeviceError, UsageError, unknown
from vkrun.ops import plans
from vkrun.ops.registry import signatures
from vkrun.ops.shader.planner import kernel_name

OPEN_SECONDS = 120
CLOSE_SECONDS = 10
SANITIZE_SECONDS = 20
REOPEN_PAUSES = (1, 4)  # a GPU takes a while to come back from a reset


@dataclass(frozen=True)
class Job:
    """A case on one kernel."""

    id: str
    case: Case
    kernel: str


class Lane:
    def __init__(self, options: RunOptions, threads: int, stop: threading.Event) -> None:
        self.pipelines: set[str] = set()
        self._options = options
        self._threads = threads
        self._stop = stop
        self._worker: Worker | None = None
        self._device: DeviceInfo | None = None

    @property
    def device(self) -> DeviceInfo:
        """Starts the first worker. Raises NoDeviceError."""
        self._device = self._device or self._open()
        return self._device

    def jobs(self, case: Case) -> list[Job]:
        """A kernel named in the options beats the case's own, which beats `auto` and `all`."""
        asked = self._options.kernel
        if asked != "all":
            named = asked != "auto" and case.shader is None
            return [Job(case.id, case, asked if named else case.kernel or "auto")]
        if case.shader is not None:
            return [Job(f"{case.id}@{kernel_name(case.shader.steps)}", case, "auto")]
        names = [case.kernel] if case.kernel not in (None, "auto") else self._accepting(case)
        return [Job(f"{case.id}@{name}", case, name or "auto") for name in names or ["auto"]]

    def run(self, job: Job) -> Result:
        case = job.case
        if job.kernel == self._options.kernel != "auto" and not _has_kernel(case, job.kernel):
            return Result(job.id, Status.SKIP, case.op, message=f"{case.op} has no kernel {job.kernel!r}")
        reply = self._attempt(job)
        self.pipelines |= reply.pipelines
        result = replace(reply.result, id=job.id)
        if reply.spoiled:
            self.discard_worker()
            if case.shader is not None and self._options.sanitize != "never":
                result = self._sanitized(case, result)
        if result.status in (Status.PASS, Status.SKIP) and not result.findings:
            return result
        options = self._options
        if options.kernel == "all":
            options = replace(options, kernel=job.kernel)
        kernel = result.kernel or (None if job.kernel == "auto" else job.kernel)
        command = options.command(case.file, case.id) if case.file else None  # no command runs a dict
        return replace(result, kernel=kernel, reproduce=command)

    def confirm(self, job: Job, first: Result) -> Result:
        """The verdict on a failure after a second try. Discard the worker first, for a fresh one."""
        second = self.run(job)
        if second.status is Status.PASS:
            message = f"passed in a fresh worker, after {first.status}: {first.message}"
            return replace(first, status=Status.FLAKY, kernel=second.kernel, message=message)
        if second.status is not first.status:
            return replace(first, message=f"{first.message}\nsecond try: {second.status}: {second.message}")
        return first

    def discard_worker(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            worker.close()

    def close(self) -> None:
        """Let an idle worker release its device, then end it."""
        try:
            if self._worker and not self._stop.is_set():
                with suppress(TimeoutError, CrashedError, StoppedError, DeviceError):
                    self._worker.call(tasks.end, timeout=CLOSE_SECONDS)
        finally:
            self.discard_worker()

    def _accepting(self, case: Case) -> list[str]:
        worker = self._ready_worker()
        try:
            return worker.call(tasks.accepting, case, timeout=OPEN_SECONDS)
        except StoppedError:
            raise
        except Exception as error:  # running the case on every kernel shows which one is at fault
            if isinstance(error, TimeoutError | CrashedError):
                self.discard_worker()
            return list(plans.kernel_names(case.op)) if case.op else []

    def _attempt(self, job: Job) -> tasks.Reply:
        worker = self._ready_worker()
        timeout = job.case.timeout or self._options.timeout
        start = time.perf_counter()
        try:
            return worker.call(tasks.run, job.case, job.kernel, timeout=timeout)
        except TimeoutError:
            status, message = Status.TIMEOUT, f"no result within the timeout of {timeout:g} s"
        except CrashedError as crash:
            status, message = Status.CRASH, str(crash)
        except BaseException:
            self.discard_worker()  # it is still at work on this case
            raise
        result = Result(job.id, status, job.case.op, None, message, time.perf_counter() - start)
        return tasks.Reply(result, spoiled=True)

    def _sanitized(self, case: Case, result: Result) -> Result:
        """The findings were lost with the worker, and they may tell why the shader hung or crashed."""
        try:
            return self._ready_worker().call(
                tasks.sanitize, case, result, SANITIZE_SECONDS, timeout=SANITIZE_SECONDS
            )
        except Exception:  # a hook may fail again, or the device may be gone: the result stands as it is
            self.discard_worker()
            return result

    def _ready_worker(self) -> Worker:
        device = self.device
        pauses = iter(REOPEN_PAUSES)
        while not (self._worker and self._worker.alive):
            try:
                # Were the GPU gone, the best device left would be another one.
                if (found := self._open()) != device:
                    self.discard_worker()
                    raise NoDeviceError(f"found {found.name} in its place")
            except NoDeviceError as error:
                if (pause := next(pauses, None)) is None:
                    raise NoDeviceError(f"{device.name} does not open again: {error}") from None
                if self._stop.wait(pause):
                    raise StoppedError from None
        return self._worker

    def _open(self) -> DeviceInfo:
        self.discard_worker()
        self._worker = Worker(self._threads, self._stop)
        try:
            return self._worker.call(tasks.begin, self._options, timeout=OPEN_SECONDS)
        except BaseException as error:
            self.discard_worker()
            if isinstance(error, TimeoutError):
                raise NoDeviceError(f"the device did not open within {OPEN_SECONDS} s") from None
            if isinstance(error, CrashedError | DeviceError):
                raise NoDeviceError(f"the device did not open: {error}") from None
            raise


def check_kernel(name: str, keywords: tuple[str, ...] = ("auto", "all")) -> None:
    if name not in keywords:
        known = sorted({kernel for op in signatures() for kernel in plans.kernel_names(op)})
        if name not in known:
            raise UsageError(unknown("kernel", name, [*keywords, *known]))


def _has_kernel(case: Case, name: str) -> bool:
    return case.problem is None or case.op is None or name in plans.kernel_names(case.op)

"""A worker process: started from any kind of program, and never outliving it."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker
from multiprocessing.context import SpawnContext, SpawnProcess
from types import ModuleType
from typing import Any, TypeVar

from pebble import CONSTS, ProcessExpired, ProcessPool

T = TypeVar("T")
POLL_SECONDS = 0.1
CONSTS.sleep_unit = 0.02  # closing a pool waits this long for its threads; pebble has 0.1

_starting = threading.Lock()


class CrashedError(Exception):
    """The worker ended in the middle of a call. The message says how."""


class StoppedError(Exception):
    """The caller gave up waiting."""


class Worker:
    """A pool of one process. A pool of its own, so that one worker can be replaced while the rest work."""

    def __init__(self, threads: int, stop: threading.Event) -> None:
        self._stop = stop
        _start_resource_tracker()
        self._context = _Context()
        self._pool = ProcessPool(1, initializer=_initialize, initargs=(threads,), context=self._context)

    @property
    def alive(self) -> bool:
        return self._pool.active and self._context.processes[0].exitcode is None

    def call(self, function: Callable[..., T], *arguments: object, timeout: float) -> T:
        """Raises TimeoutError, CrashedError or StoppedError, after which the worker is only fit to close."""
        try:
            future: Future[T] = self._pool.schedule(_call, args=(function, *arguments), timeout=timeout)
        except (RuntimeError, OSError) as error:
            raise self._explain_death(error) from None
        while not wait([future], POLL_SECONDS).done:
            if self._stop.is_set():
                raise StoppedError
            if not self.alive and not wait([future], 2 * POLL_SECONDS).done:  # pebble overlooks an exit(0)
                raise self._explain_death(None)
        try:
            return future.result()
        except (ProcessExpired, BrokenProcessPool) as error:
            raise self._explain_death(error) from None

    def close(self) -> None:
        """End the process and its children at once. It releases nothing: a hung device would hang that."""
        self._pool.stop()  # type: ignore[no-untyped-call]
        self._pool.join()
        for process in self._context.processes:
            _kill_group(process.pid)
        self._context.processes.clear()

    def _explain_death(self, error: Exception | None) -> Exception:
        code = self._context.processes[0].exitcode if self._context.processes else None
        if code is None:
            return CrashedError(f"the worker process was lost: {error}")
        if code >= 0:
            return CrashedError(f"the worker process exited with status {code}")
        name = next((known.name for known in signal.Signals if known == -code), f"signal {-code}")
        # A signal to all processes of a job reaches the worker too, and is not the case's fault.
        if name in ("SIGTERM", "SIGHUP") and self._stop.wait(1):
            return StoppedError()
        hint = "; the system may be out of memory" if name == "SIGKILL" else ""
        return CrashedError(f"the worker process died of {name} ({signal.strsignal(-code)}){hint}")


class _Process(SpawnProcess):
    def start(self) -> None:
        with _starting, _main_hidden(), _blocked("SIGINT"):  # no traceback from one that is still starting
            super().start()


class _Context(SpawnContext):
    """Spawns, since a fork of a process with a driver loaded is unsafe, and remembers what it started."""

    def __init__(self) -> None:
        self.processes: list[_Process] = []

    def Process(self, **arguments: Any) -> _Process:  # type: ignore[override]
        self.processes.append(_Process(**arguments))
        return self.processes[-1]


@contextmanager
def _main_hidden() -> Iterator[None]:
    """Spawn would run the user's script again in the child, and fails for one read from stdin."""
    main = sys.modules["__main__"]
    stand_in = ModuleType("__main__")
    vars(stand_in).update(vars(main), __spec__=None, __file__=None)  # other threads still find its names
    sys.modules["__main__"] = stand_in
    try:
        yield
    finally:
        sys.modules["__main__"] = main


@contextmanager
def _blocked(name: str) -> Iterator[None]:
    """A process that starts inside the block inherits the mask, and so never gets that signal."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.Signals[name]})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start_resource_tracker() -> None:
    """multiprocessing's own helper dies of a SIGHUP, and its successor then prints tracebacks."""
    if sys.platform != "win32":
        with _blocked("SIGHUP"):
            resource_tracker.ensure_running()


def _kill_group(leader: int | None) -> None:
    if leader and sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):  # it is empty, or holds only zombies
            os.killpg(leader, signal.SIGKILL)


def _initialize(threads: int) -> None:
    if sys.platform != "win32":
        os.setpgrp()  # whatever a hook starts joins this group, and can be ended even after a crash
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # a group in the background may still print
    # This module loads no NumPy, so there is still time to give BLAS its share of the cores.
    os.environ.setdefault("OMP_NUM_THREADS", str(threads))
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # a Python handler would wait for a hung driver call
    os.dup2(2, 1)  # what a driver or a layer prints stays out of the results
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.disable()  # the first call brings many imports, and they leave no garbage


def _call(function: Callable[..., T], *arguments: object) -> T:
    if not gc.isenabled():
        gc.freeze()  # modules stay to the end, so no collection need walk them
        gc.enable()
    return function(*arguments)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        _kill_group(os.getpid())
        os._exit(1)

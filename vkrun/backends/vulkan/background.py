"""Work on other threads, handed over so that Ctrl-C can come at any moment.

Python's pools, futures and threads take locks in Python code. An interrupt there leaves one held, and the
process then hangs on its way out. The locks and queues here are built in, so each step is whole or not made.
"""

import _thread
import os
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import CancelledError
from queue import SimpleQueue
from typing import Generic, TypeVar

T = TypeVar("T")


class Pending(Generic[T]):
    """The part of a Future that waiting for a result needs."""

    _value: T

    def __init__(self) -> None:
        self._error: BaseException | None = None
        self._done = False
        self._unfinished = threading.Lock()
        self._unfinished.acquire()

    def done(self) -> bool:
        return self._done

    def exception(self) -> BaseException | None:
        with self._unfinished:
            return self._error

    def result(self) -> T:
        if error := self.exception():
            raise error
        return self._value

    def settle(self, work: Callable[[], T]) -> None:
        try:
            self._value = work()
        except BaseException as error:  # whoever waits gets it
            self._error = error
        self._done = True
        self._unfinished.release()


class _Turns:
    """As many as there are cores. A thread works only while it has one."""

    def __init__(self) -> None:
        self._count = os.cpu_count() or 1
        self._free: SimpleQueue[None] = SimpleQueue()
        self._closed = False
        self._give_back(self._count)

    def take(self, work: Callable[[], T]) -> T:
        self._free.get()
        try:
            if self._closed:
                raise CancelledError
            return work()
        finally:
            self._give_back(1)

    def close(self) -> None:
        self._closed = True
        for _ in range(self._count):
            self._free.get()
        self._give_back(self._count)

    def _give_back(self, count: int) -> None:
        for _ in range(count):
            self._free.put(None)


class Background:
    def __init__(self) -> None:
        self._turns = _Turns()
        self._close = weakref.finalize(self, self._turns.close)  # no thread may be in the driver at exit

    def submit(self, work: Callable[[], T]) -> Pending[T]:
        pending = Pending[T]()
        try:
            _thread.start_new_thread(pending.settle, (lambda: self._turns.take(work),))
        except RuntimeError:  # Python starts no thread once the main one has ended
            pending.settle(work)
        return pending

    def close(self) -> None:
        """Wait for the work that has begun, and drop the rest."""
        self._close()

"""Work on a pool of threads, handed over so that Ctrl-C can come at any moment.

Python's pools and futures take locks in Python code. An interrupt there leaves one held, and the process
then hangs on its way out. So only a thread that hears no signal touches them, and the caller waits on a
built-in queue, each of whose steps is whole or not made.
"""

import _thread
import os
import weakref
from collections.abc import Callable, Sequence
from concurrent import futures
from operator import call
from queue import SimpleQueue
from typing import TypeVar

T = TypeVar("T")


class Background:
    def __init__(self) -> None:
        try:
            self._pool: futures.Executor = futures.ThreadPoolExecutor(os.cpu_count())
        except RuntimeError:  # the main thread has ended
            self._pool = futures.Executor()  # which refuses all work, as a pool then does
        self._close = weakref.finalize(self, self._pool.shutdown, cancel_futures=True)

    def start(self, works: Sequence[Callable[[], T]]) -> SimpleQueue[list[T] | BaseException]:
        """The queue gets one item: all the results, or the first error."""
        finished: SimpleQueue[list[T] | BaseException] = SimpleQueue()

        def run() -> None:
            try:
                finished.put(list(self._pool.map(call, works)))
            except BaseException as error:
                finished.put(error)

        try:
            _thread.start_new_thread(run, ())
        except RuntimeError as error:
            finished.put(error)
        return finished

    def run(self, works: Sequence[Callable[[], T]]) -> list[T]:
        results = self.start(works).get()
        if isinstance(results, RuntimeError) and self._close.alive:
            return list(map(call, works))  # once the main thread has ended, Python gives no others
        if isinstance(results, BaseException):
            raise results
        return results

    def close(self) -> None:
        """Wait for the work that has begun, and drop the rest."""
        self._close()

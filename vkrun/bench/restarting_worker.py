"""A worker process that is replaced when it crashes or hangs."""

import threading
from collections.abc import Callable
from typing import Self, TypeVar

from vkrun.batch.process import CrashedError, Worker
from vkrun.host.cpu import cores
from vkrun.ir.errors import DeviceError, DeviceTimeoutError

T = TypeVar("T")


class RestartingWorker:
    def __init__(self, timeout: float, share: int = 1, stop: threading.Event | None = None) -> None:
        """`share` workers divide the cores among them."""
        self._timeout = timeout
        self._threads = max(cores() // share, 1)
        self._stop = stop or threading.Event()
        self._worker: Worker | None = None

    def call(self, function: Callable[..., T], *arguments: object) -> T:
        """A crash or a hang is a DeviceError."""
        self._worker = self._worker or Worker(self._threads, self._stop)
        try:
            return self._worker.call(function, *arguments, timeout=self._timeout)
        except (TimeoutError, CrashedError, DeviceError, MemoryError) as error:
            self.close()
            if isinstance(error, TimeoutError):
                raise DeviceTimeoutError(f"no answer in {self._timeout:g} s") from None
            raise DeviceError(str(error) or "out of memory") from None

    def close(self) -> None:
        if self._worker:
            self._worker.close()
            self._worker = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

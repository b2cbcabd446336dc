"""Holds back the signals that end a run until its workers are gone and its reports are written."""

import signal
import threading
from typing import Any, Self

ENDING = [known for known in signal.Signals if known.name in ("SIGINT", "SIGTERM", "SIGHUP")]


def exit_cleanly_on_signals() -> None:
    """Have SIGTERM and SIGHUP unwind the program as Ctrl-C does, to the status that a shell would show."""

    def leave(number: int, _frame: object) -> None:
        raise SystemExit(128 + number)

    for number in ENDING:
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, leave)


class Signals:
    """Notes the first signal inside the block, and delivers it after the block."""

    def __init__(self) -> None:
        self.received: signal.Signals | None = None
        self._handlers: dict[signal.Signals, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():  # no other thread gets signals
            for number in ENDING:
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    self._handlers[number] = signal.signal(number, self._note)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        if self.received:
            signal.raise_signal(self.received)

    def _note(self, number: int, _frame: object) -> None:
        self.received = self.received or signal.Signals(number)

"""Telling a person at a terminal how far a long piece of work has come."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_PATIENCE = 0.5  # seconds


@contextmanager
def progress(work: str) -> Iterator[Callable[[int, int], None]]:
    """Gives a function of how many parts are done, of how many. The line is wiped at the end."""
    started, shown = time.monotonic(), ""

    def advance(done: int, total: int) -> None:
        nonlocal shown
        if time.monotonic() - started > _PATIENCE and sys.stderr and sys.stderr.isatty():
            shown = f"vkrun: {work}: {done} of {total}"
            print(f"\r{shown}", end="", file=sys.stderr, flush=True)

    try:
        yield advance
    finally:
        if shown:
            print(f"\r{' ' * len(shown)}\r", end="", file=sys.stderr, flush=True)

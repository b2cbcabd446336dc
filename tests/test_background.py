"""Ctrl-C while work is handed to a thread, or awaited, never leaves the process hanging."""

import subprocess
import sys
import threading

import pytest

from vkrun.host.background import Background

# Python hears a signal as a function begins and after a built-in returns. Each such moment gets its turn.
INTERRUPTED = """
import itertools, sys, time
from vkrun.host.background import Background

for moment in itertools.count():
    background, moments = Background(), itertools.count()

    def interrupt(frame, event, argument):
        if event in ("call", "c_return") and next(moments) == moment:
            raise KeyboardInterrupt

    sys.setprofile(interrupt)
    try:
        background.run([lambda: time.sleep(0.005)])
        sys.setprofile(None)
        break
    except KeyboardInterrupt:
        assert background.run([lambda: 7, lambda: 8]) == [7, 8]
        if moment % 2:
            background.close()
print(moment)
"""


def test_an_interrupt_at_any_moment_leaves_the_threads_usable_and_the_process_free_to_end():
    done = subprocess.run([sys.executable, "-c", INTERRUPTED], capture_output=True, text=True, timeout=60)
    assert done.returncode == 0 and int(done.stdout) >= 5, done.stderr


def test_closing_waits_for_work_that_has_begun():
    background, begun, ended = Background(), threading.Event(), []

    def work():
        begun.set()
        threading.Event().wait(0.05)
        ended.append(True)

    background.start([work])
    begun.wait()
    background.close()
    assert ended


def test_an_error_reaches_whoever_waits():
    with pytest.raises(ZeroDivisionError):
        Background().run([lambda: 1, lambda: 1 // 0])

"""Progress and results as text: live and coloured on a terminal, plain lines anywhere else."""

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from textwrap import indent
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.text import Text

from vkrun.batch.outcome import ACCEPTED, Report
from vkrun.core.device_info import DeviceInfo
from vkrun.report.wording import caveat, device_line
from vkrun.text import one_line, printable
from vkrun.verdict.result import Result, Status

STYLES = {"pass": "green", "skip": "dim", "xfail": "dim", "xpass": "yellow", "flaky": "yellow"}
FAILURES_IN_FULL = 25  # the rest get a line each
SKIP_REASONS = 5
HEARTBEAT_SECONDS = 30  # CI servers end a job that is silent for long


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """`vkrun run | head` still finishes and writes its reports."""
        self.quiet = True


class Terminal:
    def __init__(self, total: int = 0, *, quiet: bool = False) -> None:
        self._console = _Console(markup=False, highlight=False, emoji=False, soft_wrap=True, quiet=quiet)
        self._live = self._console.is_interactive and not quiet
        self._progress = Progress(
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(),
            TextColumn("{task.description}", style="red"),
            console=self._console,
            transient=True,
        )
        self._task = self._progress.add_task("", total=total)
        self._total = total
        self._failures = 0
        self._last_line: float | None = None

    def __enter__(self) -> Self:
        if self._live:
            self._progress.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._end_progress()

    def advance(self, device: DeviceInfo, done: int, results: Sequence[Result]) -> None:
        """Show each failure as soon as it is certain."""
        if self._last_line is None:
            self._print(Text(one_line(f"{_counted(self._total, 'case')} on {device_line(device)}"), "bold"))
        for result in results:
            if result.status not in ACCEPTED:
                self._show_failure(result)
        if self._live:
            failures = _counted(self._failures, "failure") if self._failures else ""
            self._progress.update(self._task, completed=done, description=failures)
        elif self._last_line and time.monotonic() - self._last_line > HEARTBEAT_SECONDS:
            self._print(Text(f"{done:,} of {self._total:,} done"))

    def finish(self, report: Report, note: str | None = None) -> None:
        self._end_progress()
        skips = Counter(result.message for result in report.cases if result.status is Status.SKIP)
        for reason, count in skips.most_common(SKIP_REASONS):
            self._print(Text(f"{count:,} skipped: {one_line(reason)}", "dim"))
        if len(skips) > SKIP_REASONS:
            self._print(Text(f"and skips for {_counted(len(skips) - SKIP_REASONS, 'other reason')}", "dim"))
        for line in filter(None, (note, caveat(report))):
            self._print(Text(printable(line), "yellow"))
        summary = report.summary
        pipelines = _counted(summary.pop("pipelines"), "pipeline")
        counts = [Text(f"{n:,} {status}", STYLES.get(status, "red")) for status, n in summary.items() if n]
        shard = f"; shard {report.shard}" if report.shard else ""
        self._print(
            Text.assemble(
                ("PASSED", "bold green") if report.ok else ("FAILED", "bold red"),
                ": ",
                Text(", ").join(counts) or "no cases",
                f" in {report.seconds:.1f} s ({pipelines}{shard})",
            )
        )

    def _show_failure(self, result: Result) -> None:
        self._failures += 1
        kernel = f" ({one_line(result.kernel)})" if result.kernel else ""
        status = (f"{result.status.upper():<7} ", f"bold {STYLES.get(result.status, 'red')}")
        heading = Text.assemble(status, (one_line(result.id), "bold"), kernel)
        if self._failures > FAILURES_IN_FULL:
            self._print(heading + Text(f": {one_line(result.message.partition(chr(10))[0])}"))
            return
        self._print(heading)
        self._print(Text(indent(printable(result.message), " " * 8)))
        if result.reproduce:
            self._print(Text(f"{' ' * 8}reproduce: {printable(result.reproduce)}", "cyan"))

    def _end_progress(self) -> None:
        if self._live:
            with suppress(OSError):
                self._progress.stop()

    def _print(self, text: Text) -> None:
        self._last_line = time.monotonic()
        with suppress(OSError):  # a terminal that hung up must not cost the reports
            self._console.print(text)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"

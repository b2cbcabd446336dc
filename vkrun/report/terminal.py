"""Progress and results as text: live and coloured on a terminal, plain lines anywhere else."""

import re
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from textwrap import indent
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.text import Text

from vkrun.batch.outcome import ACCEPTED, Report, counted, warnings_of
from vkrun.check.verdict.result import Result, Status
from vkrun.host.text import one_line, printable
from vkrun.ir.device_info import DeviceInfo
from vkrun.report.wording import caveat, device_line, diagnosis, estimated_line, first_line

STYLES = {"pass": "green", "skip": "dim", "xfail": "dim"} | dict.fromkeys(
    ("unproven", "xpass", "flaky", "warn"), "yellow"
)
FAILURES_IN_FULL = 25  # the rest get a line each
WARNED_IN_FULL = 10  # the warnings of the rest are folded by their kind and line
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
        self._warned: list[Result] = []
        self._last_line: float | None = None

    def __enter__(self) -> Self:
        if self._live:
            self._progress.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._end_progress()

    def advance(self, device: DeviceInfo, done: int, results: Sequence[Result]) -> None:
        """Show each failure and warning as soon as it is certain."""
        if self._last_line is None:
            self._print(Text(one_line(f"{counted(self._total, 'case')} on {device_line(device)}"), "bold"))
        for result in results:
            if result.status not in ACCEPTED:
                self._show_failure(result)
            elif warnings_of(result):
                self._show_warned(result)
            elif result.printed:
                self._show_in_full(result)
        if self._live:
            failures = counted(self._failures, "failure") if self._failures else ""
            self._progress.update(self._task, completed=done, description=failures)
        elif self._last_line and time.monotonic() - self._last_line > HEARTBEAT_SECONDS:
            self._print(Text(f"{done:,} of {self._total:,} done"))

    def finish(self, report: Report, notes: Sequence[str] = ()) -> None:
        self._end_progress()
        self._show_folded_warnings()
        skips = Counter(result.message for result in report.cases if result.status is Status.SKIP)
        for reason, count in skips.most_common(SKIP_REASONS):
            self._print(Text(f"{count:,} skipped: {one_line(reason)}", "dim"))
        if len(skips) > SKIP_REASONS:
            self._print(Text(f"and skips for {counted(len(skips) - SKIP_REASONS, 'other reason')}", "dim"))
        for line, count in Counter(filter(None, map(estimated_line, report.cases))).most_common(SKIP_REASONS):
            self._print(Text(f"in {counted(count, 'case')} {one_line(line)}", "dim"))
        for line in filter(None, (*notes, caveat(report))):
            self._print(Text(printable(line), "yellow"))
        summary = Text(str(report))
        summary.highlight_words(["PASSED"], "bold yellow" if report.warnings else "bold green")
        summary.highlight_words(["FAILED"], "bold red")
        for status in Status:
            summary.highlight_regex(rf"\d[\d,]* {status}\b", STYLES.get(status, "red"))
        summary.highlight_regex(r"\d[\d,]* warnings?", "yellow")
        self._print(summary)

    def _show_failure(self, result: Result) -> None:
        self._failures += 1
        if self._failures <= FAILURES_IN_FULL or result.printed:
            self._show_in_full(result)
            return
        if self._failures == FAILURES_IN_FULL + 1:
            self._print(Text("further failures get one line each; -k ID or a report shows all of one", "dim"))
        gist = [first_line(str(each)) for each in (result.message, *result.findings)]
        self._print(_heading(result) + Text(f": {one_line('; '.join(gist))}"))

    def _show_warned(self, result: Result) -> None:
        self._warned.append(result)
        if len(self._warned) <= WARNED_IN_FULL or result.printed:
            self._show_in_full(result)

    def _show_folded_warnings(self) -> None:
        folds: dict[object, dict[str, str]] = {}
        for result in self._warned[WARNED_IN_FULL:]:
            for warning in warnings_of(result):
                words = re.sub(r"[-\d.,]+", "", first_line(warning.message))  # sizes differ along a sweep
                fold = folds.setdefault((warning.kind, warning.file, warning.line, words), {})
                fold.setdefault(result.id, first_line(str(warning)))
        for fold in folds.values():
            case_id, warning_line = next(iter(fold.items()))
            others = f" and {len(fold) - 1:,} more" if len(fold) > 1 else ""
            self._print(Text.assemble(_label("warn"), one_line(f"{case_id}{others}: {warning_line}")))

    def _show_in_full(self, result: Result) -> None:
        self._print(_heading(result))
        for text, style in (
            (diagnosis(result), ""),
            (result.printed and "printed:\n" + indent(result.printed.removesuffix("\n"), "  "), ""),
            (result.reproduce and f"reproduce: {result.reproduce}", "cyan"),
        ):
            if text:
                self._print(Text(indent(printable(text), " " * 8), style))

    def _end_progress(self) -> None:
        if self._live:
            with suppress(OSError):
                self._progress.stop()

    def _print(self, text: Text) -> None:
        self._last_line = time.monotonic()
        with suppress(OSError):  # a terminal that hung up must not cost the reports
            self._console.print(text)


def _heading(result: Result) -> Text:
    word = "warn" if result.status is Status.PASS and result.findings else result.status
    kernel = f" ({one_line(result.kernel)})" if result.kernel else ""
    return Text.assemble(_label(word), (one_line(result.id), "bold"), kernel)


def _label(word: str) -> tuple[str, str]:
    return f"{word.upper():<7} ", f"bold {STYLES.get(word, 'red')}"

"""The files that a report goes to."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from vkrun.batch.outcome import Report
from vkrun.core.errors import UsageError
from vkrun.files import check_writable, write_atomically
from vkrun.report.html_page import to_html
from vkrun.report.json_file import to_json
from vkrun.report.junit_file import to_junit
from vkrun.report.lcov_file import to_lcov


@dataclass(frozen=True)
class Destinations:
    json: Path | None = None
    junit: Path | None = None
    html: Path | None = None
    coverage: Path | None = None

    def check(self, inputs: Iterable[Path | None] = ()) -> None:
        """Refuse a path that cannot be written, or whose content would be lost."""
        taken = {path.resolve(): "an input of this run" for path in inputs if path}
        for path, _ in self._wanted():
            check_writable(path)
            if (target := path.resolve()) in taken and not path.is_char_device():
                raise UsageError(f"cannot write {path}: it is also {taken[target]}")
            taken[target] = "another report"

    def write(self, report: Report) -> None:
        """Write every file that can be written, before any refusal."""
        refusals = []
        for path, render in self._wanted():
            try:
                write_atomically(path, render(report))
            except UsageError as refusal:
                refusals.append(str(refusal))
        if refusals:
            raise UsageError("; ".join(refusals))

    def _wanted(self) -> list[tuple[Path, Callable[[Report], str]]]:
        formats = (self.json, to_json), (self.junit, to_junit), (self.html, to_html), (self.coverage, to_lcov)
        return [(path, render) for path, render in formats if path]

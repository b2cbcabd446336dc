"""What pytest's own report would leave out: the device, sampled cases, what shaders printed, coverage."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pytest

from vkrun.batch.outcome import counted, warnings_of
from vkrun.check.verdict.result import Result
from vkrun.host.files import write_atomically
from vkrun.host.text import printable
from vkrun.ir.findings import Coverage
from vkrun.report.lcov_file import add_up, lcov_text, total_coverage


class FindingWarning(UserWarning):
    """A finding that does not fail its case."""


def attach(results: Sequence[Result], device: str, report: pytest.TestReport) -> None:
    """As plain data, which xdist carries to the main process."""
    vars(report)["vkrun"] = {
        "device": device,
        "warned": any(map(warnings_of, results)),
        "sampled": any(result.sanitized == "sample" for result in results),
        "printed": printable("".join(result.printed for result in results)),
        "coverage": total_coverage(results),
    }


def _attached(report: pytest.TestReport, name: str) -> Any:
    return getattr(report, "vkrun", {}).get(name)


class Summary:
    def __init__(self, config: pytest.Config, coverage_file: Path | None) -> None:
        self._config = config
        self._device: str | None = None
        self._coverage_file = coverage_file
        self._coverage: Coverage = {}
        self._all_collected = True
        self._sampled = 0
        self._printed: dict[str, str] = {}

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._all_collected &= not report.failed

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not hasattr(report, "vkrun"):
            return
        if self._device is None:
            self._device = _attached(report, "device")
            for plugin in self._config.pluginmanager.get_plugins():
                if hasattr(plugin, "add_global_property"):  # what `record_testsuite_property` calls
                    plugin.add_global_property("device", self._device)
        self._sampled += _attached(report, "sampled")
        if coverage := _attached(report, "coverage"):
            self._coverage = add_up([self._coverage, coverage])
        if not report.failed and (printed := _attached(report, "printed")):  # a failure shows it by itself
            self._printed[report.nodeid] = printed

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, Any] | None:
        if report.passed and _attached(report, "warned"):
            return "passed", "w", ("PASSED with warnings", {"yellow": True})
        return None

    def pytest_sessionfinish(self) -> None:
        # An error in collection may be that the file is an input.
        if self._coverage_file and self._all_collected and not self._config.getoption("collectonly"):
            write_atomically(self._coverage_file, lcov_text(self._coverage))

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for name, printed in self._printed.items():
            terminalreporter.write_sep("-", f"printed by {name}")
            terminalreporter.write_line(printed.removesuffix("\n"))
        if self._sampled:
            terminalreporter.write_line(
                f"vkrun: {counted(self._sampled, 'case')} only sampled by the sanitizer"
            )

"""The items that the pytest plugin collects. Each pytest process runs them in a worker of its own."""

import threading
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from vkrun.batch.baseline import Baseline
from vkrun.batch.lane import Job, Lane, check_kernel
from vkrun.batch.options import RunOptions
from vkrun.batch.outcome import ACCEPTED, warnings_of
from vkrun.batch.schedule import deserves_second_try
from vkrun.batch.stamp import vkrun_version
from vkrun.check.verdict.result import Result, Status
from vkrun.frontends.cases.case import Case
from vkrun.frontends.cases.load import load_cases
from vkrun.host.cpu import cores
from vkrun.host.text import one_line, printable
from vkrun.ir.errors import Error
from vkrun.report.destinations import check_destinations, files_read
from vkrun.report.junit_file import properties_of
from vkrun.report.pytest_summary import FindingWarning, Summary, attach
from vkrun.report.wording import device_line, diagnosis, first_line

_RUN_OPTIONS = ("device", "kernel", "seed", "timeout", "validate", "sanitize", "strict", "printf")


def start(config: pytest.Config) -> None:
    try:
        session = Session(config)
    except Error as error:
        raise pytest.UsageError(printable(str(error))) from None
    config.pluginmanager.register(session, "vkrun-session")
    if not hasattr(config, "workerinput"):  # under xdist, only the main process sums up
        config.pluginmanager.register(Summary(config, session.coverage_file), "vkrun-summary")


class Session:
    """One worker for all the items of a pytest process, started when it is first needed."""

    def __init__(self, config: pytest.Config) -> None:
        self._baseline_file, self.coverage_file = (
            path and config.invocation_params.dir / path
            for path in map(config.getoption, ("vkrun_baseline", "vkrun_coverage"))
        )
        given = {name: config.getoption(f"vkrun_{name}") for name in _RUN_OPTIONS}
        given = {name: value for name, value in given.items() if value is not None}
        options = RunOptions(**given, coverage=self.coverage_file is not None)
        check_kernel(options.kernel)
        self._baseline = Baseline.read(self._baseline_file) if self._baseline_file else Baseline()
        check_destinations([self.coverage_file], inputs=[self._baseline_file])
        processes = getattr(config, "workerinput", {}).get("workercount", 1)  # under xdist
        self._lane = Lane(options, max(1, cores() // processes), threading.Event())
        self._refusal: str | None = None
        config.add_cleanup(self._lane.close)

    def pytest_report_header(self, config: pytest.Config) -> list[str]:
        if config.getoption("collectonly"):
            return []
        return [f"vkrun: {vkrun_version()}, on {self.device_name()}"]

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        config = parent.config
        if file_path.suffix.lower() not in (".yaml", ".yml"):
            return None
        if not config.getoption("vkrun") and not any(map(file_path.match, config.getini("vkrun_files"))):
            return None
        if self._baseline_file and self._baseline_file.resolve() == file_path.resolve():
            return None
        return CaseFile.from_parent(parent, path=file_path, runner=self)

    def device_name(self) -> str:
        if self._refusal is None:
            try:
                return one_line(device_line(self._lane.device))
            except Error as error:
                self._refusal = str(error)
        return one_line(f"no device: {first_line(self._refusal)}")

    def run(self, case: Case) -> list[Result]:
        if self._refusal is None:
            try:
                return [self._run(job) for job in self._lane.jobs(case)]
            except Error as error:  # no device: every item fails, and none waits to learn it again
                self._refusal = str(error)
        return [Result(case.id, Status.ERROR, message=self._refusal)]

    def _run(self, job: Job) -> Result:
        result = self._lane.run(job)
        if deserves_second_try(result, self._baseline, self._lane.device):
            self._lane.discard_worker()
            result = self._lane.confirm(job, result)
        return self._baseline.judge(result, self._lane.device)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if isinstance(item, CaseItem) and report.when == "call":
            attach(item.results, self.device_name(), report)
            item.results = []
        return report


class CaseFile(pytest.File):
    def __init__(self, *, runner: Session, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._runner = runner

    def collect(self) -> Iterator[pytest.Item]:
        try:
            cases = load_cases([self.path])
            check_destinations([self._runner.coverage_file], inputs=files_read(cases))
        except Error as error:
            raise self.CollectError(printable(str(error))) from None
        for case in cases:
            yield CaseItem.from_parent(self, name=one_line(case.id), case=case, runner=self._runner)


class CaseItem(pytest.Item):
    def __init__(self, *, case: Case, runner: Session, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.case = case
        self.results: list[Result] = []
        self._runner = runner
        self.extra_keyword_matches.update(case.tags)

    def runtest(self) -> None:
        self.results = results = self._runner.run(self.case)
        if printed := "".join(result.printed for result in results):
            self.add_report_section("call", "stdout", printable(printed))
        if failures := [result for result in results if result.status not in ACCEPTED]:
            pytest.fail("\n\n".join(map(_describe, failures)), pytrace=False)
        for result in results:
            self.user_properties += properties_of(result)
            for warning in warnings_of(result):
                self.warn(FindingWarning(printable(str(warning))))
        if known := [result for result in results if result.status is Status.XFAIL]:
            pytest.xfail(printable(first_line(known[0].message)))
        if all(result.status is Status.SKIP for result in results):
            raise pytest.skip.Exception(printable(results[0].message), _use_item_location=True)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, max(self.case.line - 1, 0), self.name


def _describe(result: Result) -> str:
    command = f"\nreproduce: {result.reproduce}" if result.reproduce else ""
    return printable(f"{result.status}: {one_line(result.id)}: {diagnosis(result)}{command}")

"""The items that the pytest plugin collects. Each pytest process runs them in a worker of its own."""

import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from vkrun.batch.baseline import Baseline
from vkrun.batch.lane import Job, Lane, check_kernel
from vkrun.batch.options import RunOptions, cores
from vkrun.batch.outcome import ACCEPTED
from vkrun.batch.schedule import deserves_second_try
from vkrun.cases.case import Case
from vkrun.cases.load import load_cases
from vkrun.core.errors import Error
from vkrun.text import one_line, printable
from vkrun.verdict.result import Result, Status


class Session:
    """One worker for all the items of a pytest process, started by the first that runs."""

    def __init__(self, config: pytest.Config) -> None:
        names = "device", "kernel", "seed", "timeout", "validate"
        given = {name: value for name in names if (value := config.getoption(f"vkrun_{name}")) is not None}
        options = RunOptions(**given)
        check_kernel(options.kernel)
        baseline = config.getoption("vkrun_baseline")
        self._baseline = Baseline.read(config.invocation_params.dir / baseline) if baseline else Baseline()
        processes = getattr(config, "workerinput", {}).get("workercount", 1)  # under xdist
        self._lane = Lane(options, max(1, cores() // processes), threading.Event())
        self._refusal: str | None = None
        config.add_cleanup(self._lane.close)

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


_SESSION = pytest.StashKey[Session]()


class CaseFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        try:
            if _SESSION not in self.config.stash:
                self.config.stash[_SESSION] = Session(self.config)
            cases = load_cases([self.path])
        except Error as error:
            raise self.CollectError(printable(str(error))) from None
        for case in cases:
            yield CaseItem.from_parent(self, name=one_line(case.id), case=case)


class CaseItem(pytest.Item):
    def __init__(self, *, case: Case, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.case = case
        self.extra_keyword_matches.update(case.tags)

    def runtest(self) -> None:
        results = self.config.stash[_SESSION].run(self.case)
        if failures := [result for result in results if result.status not in ACCEPTED]:
            pytest.fail("\n\n".join(map(_describe, failures)), pytrace=False)
        if known := [result for result in results if result.status is Status.XFAIL]:
            pytest.xfail(printable(known[0].message.split("\n")[0]))
        if all(result.status is Status.SKIP for result in results):
            raise pytest.skip.Exception(printable(results[0].message), _use_item_location=True)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, max(self.case.line - 1, 0), self.name


def _describe(result: Result) -> str:
    command = f"\nreproduce: {result.reproduce}" if result.reproduce else ""
    return printable(f"{result.status}: {one_line(result.id)}: {result.message}{command}")

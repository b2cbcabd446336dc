"""What a run found, and how the runs of several shards join."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from vkrun.batch.shard import Shard
from vkrun.check.verdict.result import Result, Status
from vkrun.host.text import one_line
from vkrun.ir.device_info import DeviceInfo
from vkrun.ir.errors import UsageError
from vkrun.ir.findings import Finding, Severity

ACCEPTED = frozenset({Status.PASS, Status.SKIP, Status.XFAIL})


def warnings_of(result: Result) -> list[Finding]:
    return [finding for finding in result.findings if finding.severity is Severity.WARNING]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


@dataclass(frozen=True, repr=False)
class Report:
    """The results of a run, in the order of its cases."""

    device: DeviceInfo
    cases: Sequence[Result]
    seconds: float = 0.0
    stopped: str | None = None  # why the run ended early
    not_run: int = 0
    shard: Shard | None = None
    _selection: str = ""  # a fingerprint of what all the shards share
    _pipelines: frozenset[str] = frozenset()
    date: str | None = None  # of the start, in ISO 8601. An older report has neither this nor the version
    vkrun_version: str | None = None

    @property
    def summary(self) -> dict[str, int]:
        """A count for each status, and of the distinct `pipelines` created."""
        counts = Counter(result.status for result in self.cases)
        return {status.value: counts[status] for status in Status} | {"pipelines": len(self._pipelines)}

    @property
    def failures(self) -> list[Result]:
        """The results that are not pass, skip or xfail."""
        return [result for result in self.cases if result.status not in ACCEPTED]

    @property
    def warnings(self) -> list[Finding]:
        """The findings of all cases that are only warnings."""
        return [warning for result in self.cases for warning in warnings_of(result)]

    @property
    def sampled(self) -> list[Result]:
        """The results for which the sanitizer ran only a sample of the workgroups."""
        return [result for result in self.cases if result.sanitized == "sample"]

    @property
    def ok(self) -> bool:
        """Whether `vkrun run` exits with 0."""
        statuses = {result.status for result in self.cases}
        return self.stopped is None and statuses <= ACCEPTED and statuses != {Status.SKIP}

    def __str__(self) -> str:
        """The last line of `vkrun run`."""
        summary = self.summary
        counts = [f"{summary[status]:,} {status}" for status in Status if summary[status]] or ["no cases"]
        if self.not_run:
            counts.append(f"{self.not_run:,} not run")
        if self.warnings:
            counts.append(counted(len(self.warnings), "warning"))
        asides = [counted(summary["pipelines"], "pipeline")]
        if self.sampled:
            asides.append(f"{counted(len(self.sampled), 'case')} only sampled by the sanitizer")
        if self.shard:
            asides.append(f"shard {self.shard}")
        verdict = "PASSED" if self.ok else "FAILED"
        return f"{verdict}: {', '.join(counts)} in {self.seconds:.1f} s ({'; '.join(asides)})"

    def __repr__(self) -> str:
        return f"<Report {self} on {one_line(self.device.name)}>"


def merge(reports: Mapping[str, Report]) -> Report:
    """Join reports, given by file name: all the shards of one run, or whole runs of different cases."""
    _check_same_run(reports)
    _check_once_each("shard", {name: [str(r.shard)] for name, r in reports.items() if r.shard})
    _check_once_each("case", {name: [result.id for result in r.cases] for name, r in reports.items()})
    parts = list(reports.values())
    if parts[0].shard:
        _check_no_gap(parts[0].shard.count, {part.shard.index for part in parts if part.shard})
    return Report(
        device=parts[0].device,
        cases=sorted((result for part in parts for result in part.cases), key=lambda result: result.id),
        seconds=sum(part.seconds for part in parts),
        stopped="; ".join(f"{name}: {r.stopped}" for name, r in reports.items() if r.stopped) or None,
        not_run=sum(part.not_run for part in parts),
        _pipelines=frozenset().union(*(part._pipelines for part in parts)),
        date=min((part.date for part in parts if part.date), default=None),
        vkrun_version=", ".join(sorted({part.vkrun_version for part in parts if part.vkrun_version})) or None,
    )


def _check_same_run(reports: Mapping[str, Report]) -> None:
    def device(report: Report) -> str:
        return f"{report.device.name}, {report.device.driver_version}"

    def share(report: Report) -> str:
        return f"shard {report.shard}" if report.shard else "not a shard"

    (first_name, first), *others = reports.items()
    for name, report in others:
        both = f"{first_name} and {name}"
        if device(report) != device(first):
            raise UsageError(f"{both} are from different devices: {device(first)}; {device(report)}")
        if (report.shard and report.shard.count) != (first.shard and first.shard.count):
            raise UsageError(f"{both} were split differently: {share(first)}; {share(report)}")
        if report.shard and report._selection != first._selection:
            differences = "their cases, --kernel or --seed differ, or --sanitize or --strict"
            raise UsageError(f"{both} are shards of different runs: {differences}")


def _check_once_each(kind: str, contents: Mapping[str, Sequence[str]]) -> None:
    homes: dict[str, str] = {}
    for name, items in contents.items():
        for item in items:
            if homes.setdefault(item, name) != name:
                raise UsageError(f"{kind} {item} is in both {homes[item]} and {name}")


def _check_no_gap(count: int, present: set[int]) -> None:
    if absent := count - len(present):
        missing = (f"{index}/{count}" for index in range(1, count + 1) if index not in present)
        more = f" and {absent - 10} more" if absent > 10 else ""
        raise UsageError(f"missing shard{'s' * (absent > 1)} {', '.join(islice(missing, 10))}{more}")

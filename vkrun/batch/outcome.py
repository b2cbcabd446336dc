"""What a run found, and how the runs of several shards join."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from vkrun.batch.shard import Shard
from vkrun.core.device_info import DeviceInfo
from vkrun.core.errors import UsageError
from vkrun.verdict.result import Result, Status

ACCEPTED = frozenset({Status.PASS, Status.SKIP, Status.XFAIL})


@dataclass(frozen=True)
class Report:
    """The results of a run, in the order of its cases."""

    device: DeviceInfo
    cases: Sequence[Result] = field(repr=False)
    seconds: float = 0.0
    stopped: str | None = None  # why the run ended early
    not_run: int = 0
    shard: Shard | None = None
    _selection: str = field(default="", repr=False)  # a fingerprint of what all the shards share
    _pipelines: frozenset[str] = field(default=frozenset(), repr=False)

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
    def ok(self) -> bool:
        """Whether `vkrun run` exits with 0."""
        statuses = {result.status for result in self.cases}
        return self.stopped is None and statuses <= ACCEPTED and statuses != {Status.SKIP}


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
            raise UsageError(f"{both} are shards of different runs: their cases, --kernel or --seed differ")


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

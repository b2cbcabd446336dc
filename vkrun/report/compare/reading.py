"""A report of `run` or of `bench`, of this vkrun or an earlier one, as one side of a comparison."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vkrun.batch.outcome import warnings_of
from vkrun.bench.results import Timing
from vkrun.check.verdict.result import Result, Status
from vkrun.ir.device_info import DeviceInfo
from vkrun.ir.errors import UsageError
from vkrun.report import bench, json_file
from vkrun.report.wording import first_line


@dataclass(frozen=True)
class Entry:
    status: Status
    message: str  # one line
    warnings: int = 0
    timing: Timing | None = None


@dataclass(frozen=True)
class Side:
    file: str
    command: str  # that wrote it: "run" or "bench"
    device: DeviceInfo
    date: str | None
    vkrun_version: str | None
    stopped: str | None
    entries: Mapping[str, Entry]  # by id


@dataclass(frozen=True)
class _BenchFile:
    device: DeviceInfo
    cases: list[Result]  # a measurement has the id, status, message and findings of its check
    date: str | None = None
    vkrun_version: str | None = None


def read_side(path: Path) -> Side:
    document = json_file.load(path)
    if "summary" in document:
        run = json_file.as_report(document, path)
        entries = {result.id: _entry(result) for result in run.cases}
        return Side(str(path), "run", run.device, run.date, run.vkrun_version, run.stopped, entries)
    if "ceilings" not in document:
        warmup = "; one of `bench --warmup` has no noise to compare by" * ("warmup" in document)
        raise UsageError(f"{path}: not a report of `vkrun run` or `vkrun bench`{warmup}")
    json_file.check_version(document, bench.VERSION, path)
    timed = json_file.validated(_BenchFile, document, path)
    entries = {
        result.id: _entry(result, _timing(record, f"{path}: case {result.id!r}"))
        for result, record in zip(timed.cases, document["cases"], strict=True)
    }
    return Side(str(path), "bench", timed.device, timed.date, timed.vkrun_version, None, entries)


def _entry(result: Result, timing: Timing | None = None) -> Entry:
    gist = [result.message, *map(str, result.findings[:1])]
    message = "; ".join(map(first_line, filter(None, gist)))
    return Entry(result.status, message, len(warnings_of(result)), timing)


def _timing(record: Mapping[str, Any], place: str) -> Timing | None:
    if record.get("microseconds") is None:
        return None
    timing = json_file.validated(Timing, record, place)
    paces = timing.paces.values()
    if not all(
        0 < value < math.inf for value in (timing.microseconds, *(pace.microseconds for pace in paces))
    ):
        raise UsageError(f"{place}: a time must be a number above 0")
    if not all(0 <= value < math.inf for value in (timing.spread, *(pace.noise for pace in paces))):
        raise UsageError(f"{place}: a spread must be a number of 0 or more")
    return timing

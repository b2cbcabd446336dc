"""The JSON report, which holds all that the other formats show."""

import json
from collections.abc import Callable
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from vkrun.batch.outcome import Report
from vkrun.batch.shard import Shard
from vkrun.check.verdict.result import Result
from vkrun.ir.errors import UsageError

T = TypeVar("T")
VERSION = 1
_ONLY_IF_SET = ("reproduce", "heat_map", "printed", "past_limit", "estimated", "accepted")
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def to_json(report: Report) -> str:
    head = {
        "version": VERSION,
        "vkrun_version": report.vkrun_version,
        "date": report.date,
        "device": asdict(report.device),
        "summary": report.summary,
        "warnings": len(report.warnings),
        "sampled": len(report.sampled),
        "seconds": round(report.seconds, 3),
        "stopped": report.stopped,
        "not_run": report.not_run,
        "shard": report.shard and asdict(report.shard) | {"selection": report._selection},
        "pipeline_keys": sorted(report._pipelines),
    }
    # A line for each field and for each case: reports then diff and grep well.
    fields = "".join(f"  {json.dumps(key)}: {json.dumps(value)},\n" for key, value in head.items())
    cases = ",\n".join(f"    {json.dumps(_case(result))}" for result in report.cases)
    return f'{{\n{fields}  "cases": [\n{cases}\n  ]\n}}\n'


def _case(result: Result) -> dict[str, Any]:
    case = vars(result) | {"seconds": round(result.seconds, 6)}
    case["heat_map"] = result.heat_map and asdict(result.heat_map)
    case["findings"] = [_without_unset(asdict(finding)) for finding in result.findings]
    del case["coverage"]
    return _without_unset(case)


def _without_unset(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value or key not in _ONLY_IF_SET}


def read_json(path: Path) -> Report:
    return as_report(load(path), path)


def load(path: Path) -> dict[str, Any]:
    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path}: not a JSON report: {error}") from None
    if not isinstance(document, dict) or "version" not in document:
        raise UsageError(f"{path}: not a report of vkrun")
    return document


def as_report(document: dict[str, Any], path: Path) -> Report:
    if "summary" not in document or "of" in document:  # which a comparison has
        raise UsageError(f"{path}: not a report of `vkrun run`")
    check_version(document, VERSION, path)
    shard = document.get("shard")
    private = {
        "_selection": shard.get("selection", "") if isinstance(shard, dict) else "",
        "_pipelines": document.get("pipeline_keys", []),
    }
    report = validated(Report, document | private, path)
    try:
        if report.shard:
            Shard.parse(str(report.shard))
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    return report


def check_version(document: dict[str, Any], version: int, path: Path) -> None:
    if document["version"] != version:
        raise UsageError(
            f"{path}: report version {document['version']!r}; this vkrun reads version {version}"
        )


def validated(kind: type[T], data: object, place: Path | str) -> T:
    try:
        value: T = _adapter(kind).validate_python(data)
    except ValidationError as error:
        first = error.errors()[0]
        raise UsageError(f"{place}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    return value

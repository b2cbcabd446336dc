"""The shader lines that ran, as an LCOV tracefile, which genhtml and CI servers read."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from vkrun.batch.outcome import Report
from vkrun.check.verdict.result import Result
from vkrun.host.text import one_line
from vkrun.ir.findings import Coverage

_MISSED_LINES_SHOWN = 20


def add_up(coverages: Iterable[Coverage]) -> Coverage:
    total: dict[str, Counter[int]] = defaultdict(Counter)
    for coverage in coverages:
        for file, counts in coverage.items():
            total[file].update(counts)
    return {file: dict(counts) for file, counts in total.items()}


def total_coverage(results: Iterable[Result]) -> Coverage:
    return add_up(result.coverage or {} for result in results)


def to_lcov(report: Report) -> str:
    return lcov_text(total_coverage(report.cases))


def lcov_text(coverage: Coverage) -> str:
    records = []
    for file, counts in sorted(coverage.items()):
        records += [
            f"SF:{one_line(file)}",
            *(f"DA:{line},{count}" for line, count in sorted(counts.items())),
            f"LF:{len(counts)}",
            f"LH:{sum(map(bool, counts.values()))}",
            "end_of_record",
        ]
    return "".join(f"{record}\n" for record in records)


def coverage_lines(coverage: Coverage) -> list[str]:
    """For a terminal: each file's share, and the lines that never ran."""
    lines = []
    for file, counts in sorted(coverage.items()):
        missed = [str(line) for line, count in sorted(counts.items()) if not count]
        listed = ", ".join(missed[:_MISSED_LINES_SHOWN]) + ", ..." * (len(missed) > _MISSED_LINES_SHOWN)
        never = f"; never: {listed}" if missed else ""
        lines.append(f"{one_line(file)}: {len(counts) - len(missed)} of {len(counts)} lines ran{never}")
    return lines or ["no coverage: the sanitizer ran no shader that has its source lines"]

"""The shader lines that ran, as an LCOV tracefile, which genhtml and CI servers read."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from vkrun.batch.outcome import Report
from vkrun.core.findings import Coverage
from vkrun.text import one_line
from vkrun.verdict.result import Result


def total_coverage(results: Iterable[Result]) -> Coverage:
    total: dict[str, Counter[int]] = defaultdict(Counter)
    for result in results:
        for file, counts in (result.coverage or {}).items():
            total[file].update(counts)
    return total


def to_lcov(report: Report) -> str:
    records = []
    for file, counts in sorted(total_coverage(report.cases).items()):
        records += [
            f"SF:{one_line(file)}",
            *(f"DA:{line},{count}" for line, count in sorted(counts.items())),
            f"LF:{len(counts)}",
            f"LH:{sum(map(bool, counts.values()))}",
            "end_of_record",
        ]
    return "".join(f"{record}\n" for record in records)

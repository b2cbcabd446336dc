"""A comparison for the terminal, and as Markdown, HTML and JSON."""

import json
import re
from dataclasses import asdict, dataclass
from statistics import geometric_mean
from typing import Any

from vkrun.batch.outcome import counted
from vkrun.host.text import one_line
from vkrun.report.compare.changes import Change, Comparison, Kind
from vkrun.report.compare.reading import Entry, Side
from vkrun.report.html_page import render
from vkrun.report.plain_text import say, show_table
from vkrun.report.wording import device_line, stamp_line

VERSION = 1
_FIGURES = ("old us", "new us", "ratio", "noise")
_USERS_TEXT = ("case", "message")


@dataclass(frozen=True)
class _Page:
    """What the forms for people have in common."""

    sides: dict[str, str]
    headings: list[str]
    rows: list[list[str]]
    notes: list[str]
    verdict: str


def show_comparison(comparison: Comparison) -> None:
    page = _page(comparison)
    say(*(f"{name}: {text}" for name, text in page.sides.items()))
    show_table(page.headings, page.rows, figures=_FIGURES)
    say(*page.notes, page.verdict)


def comparison_markdown(comparison: Comparison) -> str:
    page = _page(comparison)
    blocks = [
        f"**{page.verdict}**",
        "\n".join(f"- {name}: {_code(text)}" for name, text in page.sides.items()),
    ]
    if page.rows:
        rule = ["---:" if heading in _FIGURES else "---" for heading in page.headings]
        rows = [
            [
                _code(cell).replace("|", r"\|") if heading in _USERS_TEXT else cell
                for heading, cell in zip(page.headings, row, strict=True)
            ]
            for row in page.rows
        ]
        blocks.append("\n".join(f"| {' | '.join(row)} |" for row in (page.headings, rule, *rows)))
    return "\n\n".join(blocks + page.notes) + "\n"


def comparison_html(comparison: Comparison) -> str:
    return render("compare.html", page=_page(comparison), ok=comparison.ok, figures=_FIGURES)


def comparison_json(comparison: Comparison) -> str:
    document = {
        "version": VERSION,
        "of": comparison.new.command,
        "ok": comparison.ok,
        "caveat": comparison.caveat,
        "max_slowdown": comparison.max_slowdown,
        "old": _side_record(comparison.old),
        "new": _side_record(comparison.new),
        "summary": comparison.summary,
        "cases": [_change_record(change) for change in comparison.changes],
    }
    return json.dumps(document, indent=1) + "\n"


def _page(comparison: Comparison) -> _Page:
    timed = comparison.new.command == "bench"
    headings = ["change", "case", *(_FIGURES if timed else ()), "old", "new", "message"]
    cells = [_cells(change) for change in comparison.changes if change.kind is not Kind.SAME or change.ratio]
    counts = ", ".join(f"{count:,} {kind}" for kind, count in comparison.summary.items() if count)
    if ratios := [change.ratio.value for change in comparison.changes if change.ratio]:
        counts += f"; {geometric_mean(ratios):.2f}x the time, by geometric mean"
    if warnings := sum(entry.warnings for entry in comparison.new.entries.values()):
        counts += f"; {counted(warnings, 'warning')} in the new report"
    return _Page(
        sides={"old": _side_line(comparison.old), "new": _side_line(comparison.new)},
        headings=headings,
        rows=[[one_line(each.get(heading, "")) for heading in headings] for each in cells],
        notes=_notes(comparison),
        verdict=f"{'PASSED' if comparison.ok else 'FAILED'}: {counts or 'no cases'}",
    )


def _notes(comparison: Comparison) -> list[str]:
    ratios = [change.ratio for change in comparison.changes if change.ratio]
    notes = []
    if any(ratio.yardstick for ratio in ratios):
        notes.append("On a processor, a ratio leaves out the machine's own change of speed between the runs.")
    if noisy := sum(ratio.noise > comparison.max_slowdown for ratio in ratios):
        limit = f"{100 * comparison.max_slowdown:g}%"
        notes.append(f"In {counted(noisy, 'case')} the noise is above {limit}, and hides a smaller slowdown.")
    return notes + ([comparison.caveat] if comparison.caveat else [])


def _cells(change: Change) -> dict[str, str]:
    cells = {
        "change": change.kind.value,
        "case": change.id,
        "message": change.new.message if change.new else "",
    }
    for name, entry in ("old", change.old), ("new", change.new):
        if entry:
            cells[name] = entry.status.value + f", {counted(entry.warnings, 'warning')}" * bool(
                entry.warnings
            )
        if entry and entry.timing:
            cells[f"{name} us"] = f"{entry.timing.microseconds:,.1f}"
    if change.ratio:
        cells |= {"ratio": f"{change.ratio.value:.2f}x", "noise": f"{change.ratio.noise:.1%}"}
    return cells


def _side_line(side: Side) -> str:
    facts = filter(None, (device_line(side.device), stamp_line(side.date, side.vkrun_version)))
    return one_line(f"{side.file} [{'; '.join(facts)}]")


def _code(text: str) -> str:
    """Markdown reads nothing inside a code span."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    margin = " " * (len(fence) > 1)
    return text and f"{fence}{margin}{text}{margin}{fence}"


def _side_record(side: Side) -> dict[str, Any]:
    return {
        "file": side.file,
        "device": asdict(side.device),
        "date": side.date,
        "vkrun_version": side.vkrun_version,
    }


def _change_record(change: Change) -> dict[str, Any]:
    def record(entry: Entry | None) -> dict[str, Any] | None:
        if entry is None:
            return None
        microseconds = entry.timing.microseconds if entry.timing else None
        return {
            "status": entry.status,
            "message": entry.message,
            "warnings": entry.warnings,
            "microseconds": microseconds,
        }

    ratio = change.ratio
    return {
        "id": change.id,
        "change": change.kind,
        "old": record(change.old),
        "new": record(change.new),
        "ratio": ratio and ratio.value,
        "noise": ratio and ratio.noise,
        "yardstick": ratio and ratio.yardstick,
    }

"""Findings in the words of a compiler, with their repeats folded."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from vkrun.backends.sim.sites import Site
from vkrun.host.text import decoded
from vkrun.ir.findings import Finding, Severity
from vkrun.spirv.code import Location

_LONGEST_QUOTE = 160


@dataclass
class _Entry:
    sites: Sequence[Site]
    sentence: str
    count: int


class Report:
    def __init__(self) -> None:
        self._entries: dict[tuple[str, Severity, tuple[Location, ...], str], _Entry] = {}

    def add(
        self,
        kind: str,
        severity: Severity,
        sites: Sequence[Site],
        sentence: str,
        subject: str = "",
        count: int = 1,
    ) -> None:
        """The first site is the finding's own. Of repeats, the first sentence is kept."""
        key = kind, severity, tuple(site.location for site in sites), subject
        self._entries.setdefault(key, _Entry(sites, sentence, 0)).count += count

    def findings(self) -> tuple[Finding, ...]:
        """The errors first."""
        findings = (
            finding_at(kind, severity, entry.sites, entry.sentence, entry.count)
            for (kind, severity, _, _), entry in self._entries.items()
        )
        return tuple(sorted(findings, key=lambda finding: finding.severity is not Severity.ERROR))


def finding_at(
    kind: str, severity: Severity, sites: Sequence[Site], sentence: str, count: int = 1
) -> Finding:
    """With the source of its sites quoted, each with the calls that led there."""
    own = sites[0].location
    sentence = sentence if own.line else f"in {own.function}, {sentence}"
    repeats = f" ({count:,} times in all)" if count > 1 else ""
    stacks = dict.fromkeys((site.location, *site.calls) for site in sites)
    quotes = [quote for stack in stacks for quote in _quotes(stack, own)]
    return Finding(kind, severity, "\n".join([sentence + repeats, *quotes]), own.file, own.line)


def refer(site: Site, own: Site) -> str:
    """To one site, in a finding about another."""
    location = site.location
    if not location.line:
        return f"in {location.function}"
    return f"at {'line ' * (location.file == own.location.file)}{_label(location, own.location)}"


def _label(location: Location, own: Location) -> str:
    return (
        str(location.line)
        if location.file == own.file
        else f"{Path(location.file or '').name}:{location.line}"
    )


def _quotes(stack: Sequence[Location], own: Location) -> Iterator[str]:
    for depth, location in enumerate(stack):
        text = _source(location)
        if depth and location.line:
            place = "line " * (location.file == own.file) + _label(location, own)
            yield f"      called from {place}{text and ' | '}{text}"
        elif text:
            yield f"{_label(location, own):>5} | {text}"


def _source(location: Location) -> str:
    if not (location.file and location.line and Path(location.file).is_file()):
        return ""
    lines = decoded(Path(location.file).read_bytes()).split("\n")[location.line - 1 :]
    return lines[0].strip()[:_LONGEST_QUOTE] if lines else ""

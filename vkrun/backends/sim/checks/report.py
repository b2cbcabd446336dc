"""Findings in the words of a compiler, with their repeats folded."""

from dataclasses import dataclass
from pathlib import Path

from vkrun.backends.sim.code import Site
from vkrun.ir.findings import Finding, Severity

_LONGEST_QUOTE = 160


@dataclass
class _Entry:
    sentence: str
    count: int


class Report:
    def __init__(self) -> None:
        self._entries: dict[tuple[str, Severity, tuple[Site, ...], str], _Entry] = {}

    def add(
        self,
        kind: str,
        severity: Severity,
        sites: tuple[Site, ...],
        sentence: str,
        *,
        subject: str = "",
        count: int = 1,
    ) -> None:
        """The first site is the finding's own. Of repeats, the first sentence is kept."""
        key = kind, severity, sites, subject
        if key in self._entries:
            self._entries[key].count += count
        else:
            self._entries[key] = _Entry(sentence, count)

    def findings(self) -> tuple[Finding, ...]:
        """The errors first."""
        findings = (
            finding_at(kind, severity, sites, entry.sentence, entry.count)
            for (kind, severity, sites, _), entry in self._entries.items()
        )
        return tuple(sorted(findings, key=lambda finding: finding.severity is not Severity.ERROR))


def finding_at(
    kind: str, severity: Severity, sites: tuple[Site, ...], sentence: str, count: int = 1
) -> Finding:
    """With the source of its sites quoted."""
    own = sites[0]
    sentence = sentence if own.line else f"in {own.function}, {sentence}"
    repeats = f" ({count:,} times in all)" if count > 1 else ""
    quotes = [quote for site in dict.fromkeys(sites) if (quote := _quote(site, own))]
    return Finding(kind, severity, "\n".join([sentence + repeats, *quotes]), own.file, own.line)


def refer(site: Site, own: Site) -> str:
    """To one site, in a finding about another."""
    if not site.line:
        return f"in {site.function}"
    return f"at line {site.line}" if site.file == own.file else f"at {_label(site, own)}"


def _label(site: Site, own: Site) -> str:
    return str(site.line) if site.file == own.file else f"{Path(site.file or '').name}:{site.line}"


def _quote(site: Site, own: Site) -> str | None:
    if not (site.file and site.line and Path(site.file).is_file()):
        return None
    lines = Path(site.file).read_text("utf-8-sig", errors="replace").split("\n")[site.line - 1 :]
    return f"{_label(site, own):>5} | {lines[0].strip()[:_LONGEST_QUOTE]}" if lines else None

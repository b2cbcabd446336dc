"""What was found for one pipeline, or for one kind of command, over a whole program."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from vkrun.check.verdict.result import Result, Status
from vkrun.check.watch.wording import HOW_TO_GET_LINES
from vkrun.frontends.watch.pipelines import Pipeline
from vkrun.frontends.watch.plans import Replica
from vkrun.ir.findings import Finding, Severity
from vkrun.ops.shader.step import Waiver

_MOST_FINDINGS = 20


class Example(NamedTuple):
    replica: Replica
    changed: list[str]  # the slots that it writes
    fails: bool


@dataclass
class Tally:
    name: str
    pipeline: Pipeline | None = None
    dispatches: int = 0
    checked: int = 0  # of those, simulated to the end
    seconds: float = 0.0
    example: Example | None = None  # the first dispatch with an error, or else the first
    lacks_lines: bool = False
    _findings: dict[Hashable, Finding] = field(default_factory=dict)

    def knows(self, key: Hashable) -> bool:
        return key in self._findings

    def add(self, finding: Finding, key: Hashable = None) -> None:
        """Of those with one key, the first stands for all."""
        self._findings.setdefault(key or finding.message, finding)

    def discard(self, key: Hashable) -> None:
        self._findings.pop(key, None)

    @property
    def has_gap(self) -> bool:
        return any(each.kind == "weak" for each in self._findings.values())

    def result(self, id_: str, waivers: Sequence[Waiver], strict: bool) -> Result:
        findings = [
            replace(each, accepted=True) if any(waiver.covers(each) for waiver in waivers) else each
            for each in self._findings.values()
        ]
        findings = [each for each in findings if not each.accepted or each.kind == "weak"]
        findings.sort(key=lambda each: each.severity is not Severity.ERROR)
        counted = [each for each in findings if not each.accepted]
        grave = [
            each for each in counted if each.severity is Severity.ERROR or (strict and each.kind != "weak")
        ]
        status, lines = Status.PASS, []
        if grave:
            status, lines = (
                Status.FAIL,
                [f"findings: {', '.join(dict.fromkeys(each.kind for each in grave))}"],
            )
        elif any(each.kind == "weak" for each in counted):
            status, lines = (
                Status.UNPROVEN,
                ["nothing wrong was seen, but a check was left out; --allow weak accepts that"],
            )
        extent = f"{self.checked:,} of {self.dispatches:,} dispatches were simulated"
        lines += [extent] * bool(self.pipeline)
        lines += [HOW_TO_GET_LINES] * (self.lacks_lines and bool(counted))
        if len(findings) > _MOST_FINDINGS:
            lines.append(f"{len(findings) - _MOST_FINDINGS:,} more findings are left out")
        return Result(
            id_,
            status,
            message="\n".join(lines),
            seconds=self.seconds,
            findings=tuple(findings[:_MOST_FINDINGS]),
            sanitized="all" if self.checked else "none",
            sanitized_reason="" if self.checked == self.dispatches else extent,
        )

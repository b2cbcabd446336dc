"""What was found for one pipeline, or for one kind of command, over a whole program."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace

from vkrun.check.verdict.result import Result, Status
from vkrun.check.watch.trial import Trial
from vkrun.check.watch.wording import HOW_TO_GET_LINES
from vkrun.frontends.watch.pipelines import Pipeline
from vkrun.ir.findings import Finding, Severity
from vkrun.ops.shader.step import Waiver

_MOST_FINDINGS, _LONGEST_QUOTE = 20, 160


@dataclass
class Tally:
    name: str
    pipeline: Pipeline | None = None
    dispatches: int = 0
    checked: int = 0  # of those, simulated to the end
    seconds: float = 0.0
    example: Trial | None = None  # the first dispatch with an error, or else the first
    lacks_lines: bool = False
    _findings: dict[Hashable, Finding] = field(default_factory=dict)

    def count(self, trial: Trial, keeps_example: bool) -> None:
        self.checked += trial.is_complete
        if keeps_example and (not self.example or (trial.fails and not self.example.fails)):
            self.example = trial
        launch = trial.replica.launch
        groups = " x ".join(map(str, trial.replica.plan.steps[0].groups))
        for finding in trial.findings:
            self.lacks_lines |= not finding.line and finding.kind not in ("weak", "portability")
            quote = launch.pipeline.source_line(finding.file, finding.line)[:_LONGEST_QUOTE]
            quote = f"\n{finding.line:>5} | {quote}" if quote and " | " not in finding.message else ""
            message = f"{finding.message}{quote}\nin {launch}, of {groups} workgroups"
            self.add(replace(finding, message=message), _place(finding))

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
        waivers = [replace(each, file=None) if each.file == id_ else each for each in waivers]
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


def _place(finding: Finding) -> Hashable:
    """Other dispatches find the same faults, with other numbers."""
    words = "" if finding.line else re.sub(r"[-\d.,]+", "", finding.message.partition("\n")[0])[:80]
    return finding.kind, finding.severity, finding.file, finding.line, words

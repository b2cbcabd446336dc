"""Running a case's Plan on the simulator too, for the faults that a device may hide."""

import math
import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from vkrun.backends.sim.device import Simulator
from vkrun.backends.sim.options import Options
from vkrun.check.verdict.judge import Examination
from vkrun.check.verdict.replay import Replay
from vkrun.check.verdict.result import CheckOptions, Result
from vkrun.check.verdict.samples import Sample
from vkrun.check.verdict.variations import Variation, findings_of, variations
from vkrun.frontends.cases.case import Case
from vkrun.frontends.cases.running import pack_inputs, plan_shader
from vkrun.ir.errors import UnsupportedError
from vkrun.ir.executor import Executor, Outcome
from vkrun.ir.findings import Coverage, Finding, Severity, weak
from vkrun.ir.plan import Array, Plan
from vkrun.spirv.code import read_code

if TYPE_CHECKING:
    from vkrun.backends.sim.simulation import Simulation

# Work is counted in passes of a loop, so that no choice of what to check depends on the machine.
_SAMPLE_WORK = 1 << 24  # of each simulation under --sanitize sample
_SMALL_WORK = 1 << 22  # after no more, every set of data gets every variation, and there are more schedules
_LARGE_WORK = 1 << 25  # after more, `auto` checks no other set of data
_SHUFFLES, _SHUFFLES_IF_SMALL = 1, 4
_SHARE_OF_TIMEOUT = 0.7  # the device and the reference need the rest
_PROGRESS_SECONDS = 5.0
_DISSENT = "the outputs are right on this device, but not when each instruction runs as it is written"
_BUILT_IN = "a built-in kernel is sanitized only under --sanitize always"


class Sanitizer:
    """For one case."""

    def __init__(self, case: Case, executor: Executor, plan: Plan, options: CheckOptions) -> None:
        self._case, self._executor, self._plan, self._options = case, executor, plan, options
        self._steps = case.shader.steps if case.shader else ()
        self._findings: list[Finding] = []
        self._lines: Counter[tuple[str, int]] = Counter()
        self._ignored: list[Finding] = []  # that a simulated device reports, since it knows of no padding
        self._work: int | None = None  # of the first set of data
        self._deadline = time.monotonic() + _SHARE_OF_TIMEOUT * options.timeout
        self._last_shown = time.monotonic()
        self._unjudged: Outcome | None = None  # on the data that the device is about to get
        self._simulated = isinstance(executor, Simulator)  # then the device itself checks every workgroup
        self._extent, self._reason = "all", ""
        self.loop_passes = 0  # the most that one invocation made on the latest data
        self.outcome: Outcome | None = None  # on the latest data, if every workgroup ran
        self._wanted = options.sanitize != "never" and case.shader is not None
        self._wanted |= options.sanitize == "always" and not self._simulated
        if not self._wanted:
            self._fall_short("none", "--sanitize never" if options.sanitize == "never" else _BUILT_IN)

    def check(self, sample: Sample) -> str | None:
        """Why the device must not run the Plan, if it must not."""
        self.loop_passes, self.outcome = 0, None
        if not self._wanted:
            return None
        is_first, is_thorough = self._work is None, self._options.sanitize == "always"
        if time.monotonic() > self._deadline and self._extent != "all":
            return None
        if (self._work or 0) > _LARGE_WORK and not (is_thorough or self._simulated):
            return None
        inputs, (size, *other_sizes) = pack_inputs(self._case, sample.inputs), self._subgroup_sizes()
        replay, is_sampled = self._replay(sample), self._options.sanitize == "sample"
        options = Options(
            size, deadline=self._deadline, progress=self._show_progress, are_alike=replay.are_alike
        )
        options = replace(options, sample=_SAMPLE_WORK if is_sampled else math.inf)
        main = self._simulate(inputs, replace(options, coverage=self._options.coverage))
        self._record(main)
        if self._errors(main.findings):
            return _danger(main)
        is_clean = all(finding.severity is Severity.WARNING for finding in main.findings)
        self._unjudged = self.outcome if is_clean and not self._simulated else None
        is_small = (self._work or 0) <= _SMALL_WORK
        if not main.stopped and (is_first or is_small or is_thorough):
            shuffles = _SHUFFLES_IF_SMALL if is_small or is_thorough else _SHUFFLES
            others = variations(self._plan, options, other_sizes, shuffles)
            faults = list(self._vary(others, inputs, replay))
            self._findings += _new(findings_of(faults), self._findings)
        return None

    def compare_with(self, sample: Sample, device: Examination) -> None:
        """Judge the simulator's outputs too. A driver may optimize away a fault, such as a lossy cast."""
        outcome, self._unjudged = self._unjudged, None
        if outcome and device.right and (wrong := self._replay(sample).dissent(outcome, device)):
            finding = Finding("portability", Severity.ERROR, f"{_DISSENT}\n{wrong}")
            self._findings += _new([finding], self._findings)

    def annotate(self, result: Result) -> Result:
        """On a simulated device, the result has findings of its own."""
        findings = (*self._findings, *_new(result.findings, self._findings + self._ignored))
        return replace(
            result,
            findings=tuple(
                finding for finding in findings if finding.kind == "weak" or not self._waived(finding)
            ),
            sanitized=self._extent,
            sanitized_reason=self._reason,
            coverage=_by_file(self._lines) if self._options.coverage else None,
        )

    def _record(self, main: "Simulation") -> None:
        findings, is_first = list(main.findings), self._work is None
        self._work = main.work if is_first else self._work
        self._ignored += main.ignored
        self._lines.update(main.lines)
        self.loop_passes, self.outcome = main.loop_passes, main.outcome() if main.complete else None
        if not main.complete:
            ran = f"{main.finished:,} of {main.workgroups:,} workgroups ran"
            self._fall_short("none" if is_first and not main.finished else "sample", main.stopped or ran)
            if not main.stopped:
                findings.append(weak(f"--sanitize sample checked a part, in which {ran}", accepted=True))
            elif not self._errors(findings) and all(each.kind != "weak" for each in findings):
                findings.append(weak(f"{main.stopped}, so only {ran}"))
        self._findings += _new(findings, self._findings)

    def _simulate(self, inputs: Mapping[str, Array], options: Options) -> "Simulation":
        from vkrun.backends.sim.simulation import Simulation  # slow to load, and many runs need none

        plan, limits = self._plan, self._executor.limits
        if options.subgroup_size not in (None, limits.subgroup_size) and plan == plan_shader(
            self._case, limits
        ):
            # An expression may depend on SUBGROUP_SIZE. If no Plan comes of that, the first one serves.
            with suppress(UnsupportedError):
                plan = plan_shader(self._case, replace(limits, subgroup_size=options.subgroup_size or 0))
        return Simulation(plan, inputs, limits, options)

    def _show_progress(self, finished: int, workgroups: int) -> None:
        if time.monotonic() > self._last_shown + _PROGRESS_SECONDS:
            self._last_shown = time.monotonic()
            print(
                f"sanitizing {self._case.id}: {finished:,} of {workgroups:,} workgroups",
                file=sys.stderr,
                flush=True,
            )

    def _replay(self, sample: Sample) -> Replay:
        return Replay(self._case, self._executor, self._plan, sample, self._options)

    def _subgroup_sizes(self) -> list[int]:
        """First the device's, if the case allows it."""
        own = self._executor.limits.subgroup_size
        free = [
            (step, dispatch)
            for step, dispatch in zip(self._steps, self._plan.steps, strict=False)
            if read_code(dispatch.module).uses_subgroups and not dispatch.subgroup_size
        ]
        # Each device has cooperative matrices of its own shapes, for its own subgroups.
        if not free or any("cooperativeMatrix" in dispatch.module.features for _, dispatch in free):
            return [own]
        allowed = set.intersection(*(set(step.subgroup_sizes) for step, _ in free))
        return sorted(allowed or {own}, key=lambda size: (size != own, size))

    def _vary(
        self, others: Iterable[Variation], inputs: Mapping[str, Array], replay: Replay
    ) -> Iterator[tuple[Variation, Finding]]:
        """Each variation that goes wrong, with its first fault."""
        for variation in others:
            other = self._simulate(inputs, variation.options)
            gaps = [each for each in other.findings if each.kind == "weak"]
            if errors := self._errors(other.findings):
                yield variation, errors[0]
            elif gaps:
                self._fall_short("sample", f"{variation.condition}, {other.stopped}")
                self._findings.append(replace(gaps[0], message=f"{variation.condition}, {gaps[0].message}"))
                return
            elif self.outcome and other.complete and replay.spoils(self.outcome, other.outcome()):
                yield variation, variation.wrong_outputs

    def _fall_short(self, extent: str, reason: str) -> None:
        """The first reason stands."""
        if self._extent == "all" and not self._simulated:
            self._extent, self._reason = extent, reason

    def _waived(self, finding: Finding) -> bool:
        return any(waiver.covers(finding) for step in self._steps for waiver in step.allow)

    def _errors(self, findings: Iterable[Finding]) -> list[Finding]:
        return [each for each in findings if each.severity is Severity.ERROR and not self._waived(each)]


def _danger(simulation: "Simulation") -> str | None:
    if simulation.endless:
        return "not run on the device, which an endless loop would hang"
    if simulation.strays_by_address:
        return "not run on the device, where a stray write through an address could land anywhere"
    return None


def _new(findings: Iterable[Finding], known: Iterable[Finding]) -> list[Finding]:
    """Other data finds the same faults, with other examples."""

    def place(finding: Finding) -> object:
        return finding.kind, finding.severity, finding.file, finding.line or finding.message.partition(",")[0]

    places = set(map(place, known))
    return [finding for finding in findings if place(finding) not in places]


def _by_file(lines: Mapping[tuple[str, int], int]) -> Coverage:
    files: dict[str, dict[int, int]] = {}
    for (file, line), count in sorted(lines.items()):
        files.setdefault(file, {})[line] = count
    return files

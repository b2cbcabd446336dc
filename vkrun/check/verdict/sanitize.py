"""Running a case's Plan on the simulator too, for the faults that a device may hide."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from vkrun.backends.sim.budget import Budget
from vkrun.backends.sim.code import read_code
from vkrun.backends.sim.device import Simulator
from vkrun.backends.sim.simulation import Options, Simulation
from vkrun.check.verdict.judge import Examination
from vkrun.check.verdict.replay import Replay
from vkrun.check.verdict.result import CheckOptions, Result
from vkrun.check.verdict.samples import Sample
from vkrun.check.verdict.variations import Variation, findings_of, variations
from vkrun.frontends.cases.case import Case
from vkrun.frontends.cases.running import pack_inputs
from vkrun.ir.executor import Executor, Outcome
from vkrun.ir.findings import Coverage, Finding, Severity
from vkrun.ir.plan import Array, Plan

_AUTO_SECONDS = 2.0  # of estimated work, for a whole case
_CHEAP_SECONDS = 1.0  # after so little, `auto` checks the next set of data too
_DISSENT = "the outputs are right on this device, but not when each instruction runs as it is written"
_BUILT_IN = "a built-in kernel is sanitized only under --sanitize always"


class Sanitizer:
    """For one case."""

    def __init__(self, case: Case, executor: Executor, plan: Plan, options: CheckOptions) -> None:
        self._case, self._executor, self._plan, self._options = case, executor, plan, options
        self._steps = case.shader.steps if case.shader else ()
        self._findings: list[Finding] = []
        self._lines: Counter[tuple[str, int]] = Counter()
        self._spent: float | None = None  # None until it has run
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
        is_first = self._spent is None
        if not is_first and not self._affords_more():
            self._fall_short("sample", "only the first set of data ran; --sanitize always runs all")
            return None
        inputs, (size, *other_sizes) = pack_inputs(self._case, sample.inputs), self._subgroup_sizes()
        others = list(variations(self._plan, size, other_sizes if is_first else ()))
        main = self._simulate(inputs, 0.5 if others else 1, Options(size, coverage=self._options.coverage))
        self._findings += _new(main.findings, self._findings)
        self._lines.update(main.lines)
        self.loop_passes, self.outcome = main.loop_passes, main.outcome() if main.complete else None
        if not main.complete:
            ran = f"{main.finished:,} of {main.workgroups:,} workgroups ran; --sanitize always runs all"
            self._fall_short("none" if is_first and not main.finished else "sample", main.stopped or ran)
        if self._errors(main.findings):
            return _danger(main)
        is_clean = all(finding.severity is Severity.WARNING for finding in main.findings)
        self._unjudged = self.outcome if is_clean and not self._simulated else None
        if not main.stopped:
            faults = self._vary(others, main, inputs, self._replay(sample))
            self._findings += _new(findings_of(faults), self._findings)
        return None

    def compare_with(self, sample: Sample, device: Examination) -> None:
        """Judge the simulator's outputs too. A driver may optimize away a fault, such as a lossy cast."""
        outcome, self._unjudged = self._unjudged, None
        if outcome and device.right and (wrong := self._replay(sample).dissent(outcome, device)):
            finding = Finding("portability", Severity.WARNING, f"{_DISSENT}\n{wrong}")
            self._findings += _new([finding], self._findings)

    def annotate(self, result: Result) -> Result:
        """On a simulated device, the result has findings of its own."""
        findings = (*self._findings, *_new(result.findings, self._findings))
        return replace(
            result,
            findings=tuple(finding for finding in findings if not self._waived(finding)),
            sanitized=self._extent,
            sanitized_reason=self._reason,
            coverage=_by_file(self._lines) if self._options.coverage else None,
        )

    def _simulate(self, inputs: Mapping[str, Array], share: float, options: Options) -> Simulation:
        spent = self._spent or 0
        unlimited = self._simulated or self._options.sanitize == "always"
        budget = Budget() if unlimited else Budget((_AUTO_SECONDS - spent) * share)
        simulation = Simulation(self._plan, inputs, self._executor.limits, replace(options, budget=budget))
        self._spent = spent + budget.spent
        return simulation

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

    def _affords_more(self) -> bool:
        is_cheap = self._extent == "all" and (self._spent or 0) < _CHEAP_SECONDS
        return is_cheap or self._simulated or self._options.sanitize == "always"

    def _vary(
        self, others: list[Variation], main: Simulation, inputs: Mapping[str, Array], replay: Replay
    ) -> Iterator[tuple[Variation, Finding]]:
        """Each variation that goes wrong, with its first fault."""
        for number, variation in enumerate(others):
            other = self._simulate(inputs, 1 / (len(others) - number), variation.options)
            if errors := self._errors(other.findings):
                yield variation, errors[0]
            elif not (main.complete and other.complete):
                self._fall_short("sample", f"{variation.condition}, only some workgroups ran")
            elif replay.spoils(main.outcome(), other.outcome()):
                yield variation, variation.wrong_outputs

    def _fall_short(self, extent: str, reason: str) -> None:
        """The first reason stands."""
        if self._extent == "all" and not self._simulated:
            self._extent, self._reason = extent, reason

    def _waived(self, finding: Finding) -> bool:
        return any(waiver.covers(finding) for step in self._steps for waiver in step.allow)

    def _errors(self, findings: Iterable[Finding]) -> list[Finding]:
        return [each for each in findings if each.severity is Severity.ERROR and not self._waived(each)]


def _danger(simulation: Simulation) -> str | None:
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

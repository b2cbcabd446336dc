"""Running a case's Plan on the simulator too, for the faults that a device may hide."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from vkrun.cases.case import Case
from vkrun.core.errors import either
from vkrun.core.executor import Executor
from vkrun.core.findings import Coverage, Finding, Severity
from vkrun.core.plan import Array, Plan
from vkrun.shaders.running import pack_inputs
from vkrun.sim.budget import Budget
from vkrun.sim.checks.report import Report
from vkrun.sim.code import Site, read_code
from vkrun.sim.device import Simulator
from vkrun.sim.simulation import Options, Simulation
from vkrun.verdict.judge import Examination
from vkrun.verdict.replay import Replay
from vkrun.verdict.result import CheckOptions, Result
from vkrun.verdict.samples import Sample

_AUTO_SECONDS = 2.0  # of estimated work, for a whole case
_CHEAP_SECONDS = 0.25  # after so little, `auto` checks the next set of data too
_BACKWARDS = "if invocations take their turns at atomics in the opposite order"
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
        self._unjudged: Simulation | None = None  # of the data that the device is about to get
        self._simulated = isinstance(executor, Simulator)  # then the device itself checks every workgroup
        self._extent, self._reason = "all" if self._simulated else "none", ""
        self._wanted = options.sanitize != "never" and case.shader is not None
        self._wanted |= options.sanitize == "always" and not self._simulated
        if not self._wanted and not self._simulated:
            self._reason = "--sanitize never" if options.sanitize == "never" else _BUILT_IN

    def check(self, sample: Sample) -> str | None:
        """Why the device must not run the Plan, if it must not."""
        is_first, always = self._spent is None, self._options.sanitize == "always"
        if not self._wanted or not (always or (self._spent or 0) < _CHEAP_SECONDS):
            return None
        inputs, (size, *other_sizes) = pack_inputs(self._case, sample.inputs), self._subgroup_sizes()
        order_sites = (read_code(step.module).order_site for step in self._plan.steps)
        order_site, replay = next(filter(None, order_sites), None), self._replay(sample)
        share = 0.5 if other_sizes or order_site else 1
        main = self._simulate(inputs, share, Options(size, coverage=self._options.coverage))
        self._findings += _new(main.findings, self._findings)
        self._lines.update(main.lines)
        if is_first and self._extent == "none":
            self._extent = "all" if main.complete else "sample" if main.finished else "none"
            ran = f"{main.finished:,} of {main.workgroups:,} workgroups ran"
            self._reason = "" if main.complete else main.stopped or f"{ran}; --sanitize always runs all"
        if self._errors(main.findings):
            return _danger(main)
        is_clean = all(finding.severity is Severity.WARNING for finding in main.findings)
        self._unjudged = main if main.complete and is_clean and not self._simulated else None
        if order_site and not main.stopped:
            other = self._simulate(inputs, 0.5 if other_sizes else 1, Options(size, backwards=True))
            self._compare_orders(main, other, order_site, replay)
        if is_first and not main.stopped:
            self._try_sizes(other_sizes, main, inputs, replay)
        return None

    def compare_with(self, sample: Sample, device: Examination) -> None:
        """Judge the simulator's outputs too. A driver may optimize away a fault, such as a lossy cast."""
        simulation, self._unjudged = self._unjudged, None
        if simulation and device.right and (wrong := self._replay(sample).dissent(simulation, device)):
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

    def _compare_orders(self, main: Simulation, other: Simulation, site: Site, replay: Replay) -> None:
        """Any order is one that a device may choose, so a fault in the other is as much an error."""
        found = [
            replace(each, message=f"{_BACKWARDS}, {each.message}") for each in self._errors(other.findings)
        ]
        if not found and not (main.complete and other.complete):
            self._note_sample(_BACKWARDS)
        elif not found and replay.spoils(main, other) and replay.is_right(main):
            report = Report()
            report.add("race", Severity.ERROR, (site,), f"{_BACKWARDS}, the outputs are wrong")
            found += report.findings()
        self._findings += _new(found, self._findings)

    def _try_sizes(
        self, sizes: list[int], main: Simulation, inputs: Mapping[str, Array], replay: Replay
    ) -> None:
        wrong, unjudged = defaultdict(list), []
        for number, size in enumerate(sizes):
            other = self._simulate(inputs, 1 / (len(sizes) - number), Options(size))
            if errors := self._errors(other.findings):
                wrong[errors[0].kind, errors[0].file, errors[0].line].append((size, errors[0].message))
            elif not (main.complete and other.complete):
                unjudged.append(size)
            elif replay.spoils(main, other):
                site = read_code(self._plan.steps[0].module).subgroup_site
                wrong["", site.file, site.line].append((size, "the outputs are wrong"))
        for (_, file, line), found in wrong.items():
            message = (
                f"with subgroups of {_listed(size for size, _ in found)}, {found[0][1]}\n"
                "If the shader is not meant for these, list its sizes in shader.subgroup_sizes"
            )
            self._findings.append(Finding("subgroup", Severity.WARNING, message, file, line))
        if unjudged:
            self._note_sample(f"with subgroups of {_listed(unjudged)}")

    def _note_sample(self, condition: str) -> None:
        if self._extent == "all":
            self._extent, self._reason = "sample", f"{condition}, only some workgroups ran"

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


def _listed(sizes: Iterable[int]) -> str:
    return either(map(str, sizes))


def _by_file(lines: Mapping[tuple[str, int], int]) -> Coverage:
    files: dict[str, dict[int, int]] = {}
    for (file, line), count in sorted(lines.items()):
        files.setdefault(file, {})[line] = count
    return files

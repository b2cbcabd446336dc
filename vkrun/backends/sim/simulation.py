"""Running a whole Plan."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace

from vkrun.backends.sim.binding import Bound, in_order, plain_variables
from vkrun.backends.sim.coverage import count_lines
from vkrun.backends.sim.diagnosis import Diagnosis, Scene, races_in_slots
from vkrun.backends.sim.footprints import Footprint
from vkrun.backends.sim.launch import Restart, Run, TooLarge
from vkrun.backends.sim.memory import Slots
from vkrun.backends.sim.options import Options
from vkrun.backends.sim.runtime.state import Event, Status
from vkrun.backends.sim.sites import Site, Unmodelled
from vkrun.backends.sim.translate.interface import NeedsTracking, Pipeline
from vkrun.backends.sim.translate.program import Program, program_of
from vkrun.ir.executor import Outcome
from vkrun.ir.findings import Severity
from vkrun.ir.plan import Array, Dispatch, Limits, Plan, Role
from vkrun.spirv.code import Location, read_code

__all__ = ["Options", "Simulation"]

_QUICK_RESTART = 0.1  # seconds
_MOST_SUSPECTS = 2  # after which every dispatch tracks poison
_LONG_LOOP = 1 << 20  # passes


class Simulation:
    """It runs as it is made.

    Most shaders never meet poison, so each dispatch first gets the code that tracks none. If that gives up,
    or if threads race in a buffer and so leave the report to chance, the Plan starts again more carefully.
    Where the stamps of all cells would take too much memory, the Plan runs once for each part of them.
    """

    def __init__(self, plan: Plan, inputs: Mapping[str, Array], limits: Limits, options: Options) -> None:
        self._plan, self._limits, self._options = plan, limits, options
        self._dispatches = plan.preparation + plan.steps
        self.workgroups = sum(math.prod(dispatch.groups) for dispatch in self._dispatches)
        self._may_fork, self._suspects = True, 0
        while True:
            with suppress(Restart):
                self._run_parts(inputs)
                return

    def _run_parts(self, inputs: Mapping[str, Array]) -> None:
        self._part, self._parts = 0, 1
        self._races: dict[int, list[Event]] = defaultdict(list)  # of the earlier parts, by dispatch
        while self._part < self._parts:
            with ExitStack() as self._runs:
                self._attempt(inputs)
            self._part = self._parts if self.stopped else self._part + 1

    @property
    def complete(self) -> bool:
        return self.finished == self.workgroups

    def outcome(self) -> Outcome:
        plan, slots = self._plan, self._slots
        outputs = {name: slots.output(name) for name in plan.named(Role.OUTPUT)}
        faults = [
            f"changed the input {name}" for name in plan.named(Role.INPUT) if slots.buffers[name].changed
        ]
        return Outcome(outputs, faults, self.findings)

    def _attempt(self, inputs: Mapping[str, Array]) -> None:
        self.finished = 0  # of the workgroups
        self.work = 0  # in passes of a loop, whatever the machine
        self.stopped: str | None = None  # why, if something other than the sample ended it
        self.endless = False
        self.loop_passes = 0  # the most that one invocation began, of all its loops together
        self.lines: Counter[tuple[str, int]] = Counter()
        self.footprints: list[dict[str, Footprint]] = []  # for each dispatch, if the options ask for them
        self._start, self._slots = time.perf_counter(), Slots(self._plan, inputs, self._options.unwritten)
        diagnosis = self._diagnosis = Diagnosis(self._slots)
        for number, dispatch in enumerate(self._dispatches):
            self.footprints += [{}] * self._options.footprints
            try:
                if math.prod(dispatch.groups) and not self.stopped:
                    self._launch(number, dispatch)
            except Unmodelled as error:
                self._give_up(f"the simulator cannot model {error}", Site(error.location))
            except TooLarge:
                self._give_up(
                    "the dispatch is too large for the simulator", Site(Location(dispatch.module.name))
                )
        for name, slot in self._plan.named(Role.OUTPUT).items():
            diagnosis.check_output(self._slots.buffers[name], slot.spec, self._options.are_alike)
        diagnosis.finish()
        self.findings, self.ignored = diagnosis.report.findings(), diagnosis.ignored.findings()
        self.strays_by_address = diagnosis.strays_by_address

    def _program(self, dispatch: Dispatch) -> Program:
        limits, options = self._limits, self._options
        size = dispatch.subgroup_size or options.subgroup_size or limits.subgroup_size
        pipeline = Pipeline(
            dispatch.module,
            dispatch.constants,
            dispatch.local_size,
            size if read_code(dispatch.module).uses_subgroups else 1,
            tuple((binding.set, binding.binding) for binding in in_order(dispatch)),
            frozenset() if options.footprints else plain_variables(dispatch, self._slots),
            len(dispatch.push),
            limits.mma_order,
            limits.packs_to_nearest,
            options.relaxed,
            options.coverage,
            tracks=False,
        )
        with suppress(NeedsTracking):
            if self._suspects < _MOST_SUSPECTS and not (program := program_of(pipeline)).gave_up:
                return program
        return program_of(replace(pipeline, tracks=True))

    def _launch(self, number: int, dispatch: Dispatch) -> None:
        options, program, code = self._options, self._program(dispatch), read_code(dispatch.module)
        bound = Bound(dispatch, program, self._slots, options, self._part)
        self._parts = max(self._parts, bound.parts)
        if options.footprints:
            self.footprints[-1].update(
                (each.label.name, each.footprint) for each in bound.buffers if each.footprint
            )
        run = Run(dispatch, number, program, bound, options)
        self._runs.callback(run.release)
        allowance = (options.sample - self.work) / (len(self._dispatches) - number)
        is_early = time.perf_counter() - self._start < _QUICK_RESTART or number == 0
        run.execute(allowance, self._may_fork, is_early, lambda: self._show_progress(run))
        self._restart_if_needed(run, program)
        self._diagnosis.scenes[number] = Scene(
            dispatch, program.interface.sites, run.stride, bool(code.asking_atomics)
        )
        events = list(run.events())
        self._diagnosis.read(self._races[number] + events)
        self._races[number] += (each.copy() for each in races_in_slots(events, self._slots))
        self.finished, self.work = self.finished + run.finished, self.work + run.work
        self.loop_passes = max(self.loop_passes, *(worker.most_passes for worker in run.workers))
        if options.coverage:
            blocks = program.interface.blocks
            runs = {label: sum(int(each[at]) for each in run.runs) for label, at in blocks.items()}
            self.lines.update(count_lines(code, runs))
        self._explain_end(run, program)
        for buffer in bound.buffers:
            if run.finished < run.workgroups and buffer.uses and not self.stopped:
                buffer.forget()
        bound.close()
        if not events:
            run.release()

    def _restart_if_needed(self, run: Run, program: Program) -> None:
        if run.status is Status.SUSPECT:
            program.gave_up = True
            self._suspects += 1
            raise Restart
        if len(run.workers) > 1 and (
            run.status > Status.SUSPECT or any(races_in_slots(run.events(), self._slots))
        ):
            self._may_fork = False
            raise Restart

    def _explain_end(self, run: Run, program: Program) -> None:
        worker, sites = max(run.workers, key=lambda each: each.paused_passes), program.interface.sites
        site = sites[worker.paused_site if worker.paused_passes >= _LONG_LOOP else 0]
        if run.status is Status.ENDLESS:
            self.stopped, self.endless = "a loop does not end", True
        elif run.status is Status.FAULTED:
            self.stopped = "an invocation cannot go on after its error"
        elif run.status is Status.OUT_OF_ROOM:
            self._give_up("the shader has more barriers and atomics than the simulator can remember", site)
        elif run.finished < run.workgroups and time.monotonic() > self._options.deadline:
            loop = f", and in pass {worker.paused_passes:,} of a loop here" if site is not sites[0] else ""
            advice = (
                "Give the case a longer timeout or smaller shapes, or accept a part with --sanitize sample"
            )
            part = f" in run {self._part + 1} of {self._parts}" if self._parts > 1 else ""
            ran = f"{self.finished:,} of {self.workgroups:,} workgroups{part}{loop}"
            reason = f"the case's time ran out after {ran}"
            self._give_up(reason, site, f". {advice}")

    def _give_up(self, reason: str, site: Site, advice: str = "") -> None:
        self.stopped = reason
        sentence = f"{reason}, so nothing from there on was checked{advice}"
        self._diagnosis.report.add("weak", Severity.WARNING, [site], sentence)

    def _show_progress(self, run: Run) -> None:
        if self._options.progress:
            finished = self._part * self.workgroups + self.finished + run.finished
            self._options.progress(finished // self._parts, self.workgroups)

"""Running a whole Plan."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from vkrun.backends.sim.budget import Budget
from vkrun.backends.sim.checks import Checks
from vkrun.backends.sim.checks.doubts import Blinded
from vkrun.backends.sim.checks.loops import Endless, OutOfBudget, Stopped
from vkrun.backends.sim.code import Unmodelled
from vkrun.backends.sim.coverage import count_lines
from vkrun.backends.sim.dispatch import Launch, workgroup_count
from vkrun.backends.sim.footprints import Footprint
from vkrun.backends.sim.machine import Liberties, Run
from vkrun.backends.sim.memory import Slots
from vkrun.backends.sim.sampling import batches
from vkrun.ir.executor import Outcome
from vkrun.ir.findings import Severity
from vkrun.ir.plan import Array, Dispatch, Limits, Plan, Role


@dataclass(frozen=True)
class Options:
    subgroup_size: int | None = None  # for dispatches that require none; by default the device's
    budget: Budget = field(default_factory=Budget)
    coverage: bool = False
    footprints: bool = False
    liberties: Liberties = field(default_factory=Liberties)


class Simulation:
    """It runs as it is made."""

    def __init__(self, plan: Plan, inputs: Mapping[str, Array], limits: Limits, options: Options) -> None:
        self._plan, self._options = plan, options
        self._run = Run(limits, Slots(plan, inputs), Checks(), options.budget, options.liberties)
        dispatches = plan.preparation + plan.steps
        self.workgroups = sum(map(workgroup_count, dispatches))
        self.finished = 0  # of those
        self.stopped: str | None = None  # why, if something other than the budget ended it
        self.endless = False
        self.loop_passes = 0  # the most that one invocation began, of all its loops together
        self.footprints: list[dict[str, Footprint]] = []  # for each dispatch, if the options ask for them
        self.lines: Counter[tuple[str, int]] = Counter()
        checks = self._run.checks
        with np.errstate(all="ignore"):
            self._execute(dispatches)
        for name, slot in plan.named(Role.OUTPUT).items():
            checks.doubts.check_output(self._run.slots.memories[name], slot.spec)
        checks.bounds.finish()
        self.findings = checks.report.findings()
        self.strays_by_address = checks.bounds.strays_by_address

    @property
    def complete(self) -> bool:
        return self.finished == self.workgroups

    def outcome(self) -> Outcome:
        plan, memories = self._plan, self._run.slots.memories
        outputs = {name: memories[name].contents(slot.spec) for name, slot in plan.named(Role.OUTPUT).items()}
        faults = [f"changed the input {name}" for name in plan.named(Role.INPUT) if memories[name].changed]
        return Outcome(outputs, faults, self.findings)

    def _execute(self, dispatches: tuple[Dispatch, ...]) -> None:
        try:
            for number, dispatch in enumerate(dispatches):
                self._launch(dispatch, self._run.budget.left / (len(dispatches) - number))
        except Unmodelled as error:
            self.stopped = f"the simulator cannot model {error}"
            sentence = f"{self.stopped}, so nothing from there on was checked"
            self._run.checks.report.add("weak", Severity.WARNING, (error.site,), sentence)
        except Stopped as error:
            self.stopped, self.endless = str(error), isinstance(error, Endless)

    def _launch(self, dispatch: Dispatch, allowance: float) -> None:
        if self._options.footprints:
            self.footprints.append({})
            for name, memory in self._run.slots.memories.items():
                memory.footprint = self.footprints[-1][name] = Footprint(*np.zeros((2, memory.size), bool))
        if not workgroup_count(dispatch):
            return
        run, before = self._run, self.finished
        launch = Launch(dispatch, run, self._options.subgroup_size or run.limits.subgroup_size)
        stride = launch.machine.batch.stride
        try:
            for workgroups in batches(dispatch.groups, stride, launch.most_workgroups, run.budget, allowance):
                mirrored = workgroup_count(dispatch) - 1 - workgroups[::-1]
                launch.run(mirrored if run.liberties.backwards else workgroups)
                self.finished += len(workgroups)
                self.loop_passes = max(self.loop_passes, int(launch.machine.loop_passes.max()))
        except Blinded:
            pass
        except OutOfBudget as error:
            if self.finished == before:
                run.checks.report.add("weak", Severity.WARNING, (error.site,), str(error))
        finally:
            self.loop_passes = max(self.loop_passes, int(launch.machine.loop_passes.max()))
            if self._options.coverage:
                self.lines.update(count_lines(launch.machine, launch.interpreter))
        if self.finished - before < workgroup_count(dispatch):
            for memory in run.slots.memories.values():
                memory.incomplete = not memory.constant

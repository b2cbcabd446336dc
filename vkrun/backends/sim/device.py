"""The simulator in a device's place."""

from collections.abc import Mapping, Set
from dataclasses import replace

from vkrun.backends.sim.hazards import hazards
from vkrun.backends.sim.options import Options
from vkrun.backends.sim.profile import load_profile
from vkrun.ir.errors import UnsupportedError
from vkrun.ir.executor import Outcome
from vkrun.ir.findings import Severity
from vkrun.ir.plan import Array, Plan


class Simulator:
    def __init__(self, name: str) -> None:
        profile = load_profile(name)
        self.info, self.limits = profile.info, profile.limits
        self.pipeline_keys: Set[str] = frozenset()

    def execute(self, plan: Plan, inputs: Mapping[str, Array]) -> Outcome:
        from vkrun.backends.sim.simulation import Simulation  # slow to load, and many runs need none

        is_linked = any(not step.barrier for step in plan.steps) or bool(plan.arenas)
        simulation = Simulation(plan, inputs, self.limits, Options(footprints=is_linked))
        if simulation.stopped and all(each.severity is Severity.WARNING for each in simulation.findings):
            raise UnsupportedError(
                simulation.stopped
            )  # the outputs are unfinished, through no fault of theirs
        outcome = simulation.outcome()
        found = hazards(plan, simulation.footprints) if is_linked else []
        return replace(outcome, findings=(*found, *outcome.findings))

    def close(self) -> None:
        pass

"""The simulator in a device's place."""

from collections.abc import Mapping, Set

from vkrun.core.errors import UnsupportedError
from vkrun.core.executor import Outcome
from vkrun.core.findings import Severity
from vkrun.core.plan import Array, Plan
from vkrun.sim.profile import load_profile
from vkrun.sim.simulation import Options, Simulation


class Simulator:
    def __init__(self, name: str) -> None:
        profile = load_profile(name)
        self.info, self.limits = profile.info, profile.limits
        self.pipeline_keys: Set[str] = frozenset()

    def execute(self, plan: Plan, inputs: Mapping[str, Array]) -> Outcome:
        simulation = Simulation(plan, inputs, self.limits, Options())
        if simulation.stopped and all(each.severity is Severity.WARNING for each in simulation.findings):
            raise UnsupportedError(
                simulation.stopped
            )  # the outputs are unfinished, through no fault of theirs
        return simulation.outcome()

    def close(self) -> None:
        pass

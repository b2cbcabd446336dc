"""What watches the execution. Each check is a module, and all write to one Report."""

import numpy as np

from vkrun.backends.sim.checks.bounds import Bounds
from vkrun.backends.sim.checks.doubts import Doubts
from vkrun.backends.sim.checks.event import Access
from vkrun.backends.sim.checks.races import Races
from vkrun.backends.sim.checks.report import Report
from vkrun.backends.sim.checks.uninitialized import Uninitialized
from vkrun.backends.sim.values import all_bits
from vkrun.ir.plan import Array


class Checks:
    """For one run of a Plan."""

    def __init__(self) -> None:
        self.report = Report()
        self.doubts = Doubts(self.report)
        self.bounds = Bounds(self.report, self.doubts)
        self.uninitialized = Uninitialized(self.doubts)
        self.races = Races(self.report)

    def doubts_on_reading(self, access: Access) -> tuple[Array, Array] | None:
        """The bits that are in doubt, and their origins; None if all is well."""
        found = self.uninitialized.in_memory(access)
        if access.inside is None:
            return found
        doubt, origin = found or (0, 0)
        return (
            np.where(access.inside, doubt, all_bits(access.dtype)).astype(all_bits(access.dtype).dtype),
            np.where(access.inside, origin, access.stray_origin),
        )

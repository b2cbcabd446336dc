"""A value that nothing wrote is in doubt from where it is read."""

import numpy as np

from vkrun.backends.sim.checks.doubts import UNSAMPLED, Doubts
from vkrun.backends.sim.checks.event import Access
from vkrun.backends.sim.code import Site
from vkrun.backends.sim.values import Scalar, Suspect, all_bits
from vkrun.ir.plan import Array

_KIND = "uninitialized"


class Uninitialized:
    def __init__(self, doubts: Doubts) -> None:
        self._doubts = doubts
        self._origins: dict[tuple[Site, str], np.int64] = {}

    def in_memory(self, access: Access) -> tuple[Array, Array] | None:
        """The bits that are in doubt, and their origins."""
        memory, mask = access.memory, access.mask
        if memory.incomplete:
            shape = access.cells.shape
            return np.full(shape, all_bits(access.dtype)), np.full(shape, UNSAMPLED)
        doubt = memory.doubt(access.dtype, access.cells)
        if doubt is None:
            return None
        origin = memory.origin(access.dtype, access.cells)
        fresh = (doubt != 0) & (origin == 0)
        if not fresh.any():
            return doubt, origin
        name, batch = access.name(), mask.batch
        cause = self._doubts.cause(
            _KIND,
            access.site,
            batch.mask(1 << int(mask.lanes[fresh.any(axis=0)][0])),
            lambda lane: f"{batch.name(lane)} reads {name.at(lane)}, which nothing has written",
        )
        return doubt, np.where(fresh, cause[mask.lanes] if cause.ndim else cause, origin)

    def in_variable(self, zero: Scalar, site: Site, text: str) -> Suspect:
        """Copies of half-filled structs come here often, so the causes are few and shared."""
        if (site, text) not in self._origins:
            sentence = f"{text} is read before anything is written to it"
            self._origins[site, text] = self._doubts.common_cause(_KIND, site, lambda _: sentence)
        return Suspect(zero, all_bits(zero.dtype), self._origins[site, text])

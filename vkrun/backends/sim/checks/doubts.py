"""Why each value is in doubt, and the error once such a value reaches an output, an address or a branch."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from vkrun.backends.sim.checks.report import Report, refer
from vkrun.backends.sim.code import Site
from vkrun.backends.sim.lanes import Mask
from vkrun.backends.sim.memory import Memory
from vkrun.backends.sim.values import Scalar, Suspect
from vkrun.ir.findings import Severity
from vkrun.ir.plan import Spec

# An origin is the number of a cause, then the lane that met it. These two have no cause:
REPORTED = np.int64(1)  # what comes of an error that has its finding already
UNSAMPLED = np.int64(2)  # what a workgroup that was left out may have written
_LANE_BITS = 24
_MOST_CAUSES = 512  # each keeps its indices; after these, a line's last cause stands for the later ones


class Blinded(Exception):
    """The course of the batch depends on what the sample left out."""


@dataclass(eq=False)
class _Cause:
    kind: str
    site: Site
    explain: Callable[[int], str]


class Doubts:
    def __init__(self, report: Report) -> None:
        self._report = report
        self._causes: list[_Cause] = []
        self._latest: dict[tuple[str, Site], np.int64] = {}
        self.used: set[tuple[str, Site]] = set()

    def cause(self, kind: str, site: Site, mask: Mask, explain: Callable[[int], str]) -> Scalar:
        """The origin, for each lane of the batch, of a doubt that arises in those of the mask."""
        if len(self._causes) > _MOST_CAUSES and (kind, site) in self._latest:
            return self._latest[kind, site]
        number = self.common_cause(kind, site, explain)
        self._latest[kind, site] = number + mask.first
        return number + mask.batch.lanes

    def common_cause(self, kind: str, site: Site, explain: Callable[[int], str]) -> np.int64:
        """An origin that is the same for all lanes."""
        self._causes.append(_Cause(kind, site, explain))
        return np.int64(len(self._causes) << _LANE_BITS)

    def use(self, suspect: Suspect, mask: Mask, site: Site, role: str) -> None:
        """`role` is what the value does here, as "decides a branch"."""
        lanes = mask.where(suspect.doubt != 0).lanes
        origins = np.broadcast_to(suspect.origin, mask.batch.width)[lanes]
        if (origins == UNSAMPLED).any():
            raise Blinded
        self._blame(origins, (site,), lambda n: f"{role} in {mask.batch.name(lanes[n])}")

    def check_output(self, memory: Memory, spec: Spec) -> None:
        """At the end, since a shader may build an output's word piece by piece."""
        if memory.origins is None or memory.known is None:
            return
        offsets = (np.flatnonzero(memory.origins)[:, None] * 4 + np.arange(4)).ravel()
        offsets = offsets[(offsets < memory.size) & (memory.known[offsets] != 255)]
        elements, firsts = np.unique(offsets // spec.itemsize, return_index=True)

        def reaches(n: int) -> str:
            index = ", ".join(map(str, np.unravel_index(elements[n], spec.shape)))
            return f"reaches the output {memory.name}[{index}]"

        self._blame(memory.origins[offsets[firsts] // 4], (), reaches)

    def _blame(self, origins: Scalar, sites: tuple[Site, ...], effect: Callable[[int], str]) -> None:
        numbers, firsts, counts = np.unique(origins >> _LANE_BITS, return_index=True, return_counts=True)
        for number, first, count in zip(numbers, firsts, counts, strict=True):
            if number == 0:
                continue
            cause, lane = self._causes[number - 1], int(origins[first]) % (1 << _LANE_BITS)
            where = "".join(f" {refer(site, cause.site)}" for site in sites if site != cause.site)
            sentence = f"{cause.explain(lane)}, and the value {effect(first)}{where}"
            self.used.add((cause.kind, cause.site))
            self._report.add(cause.kind, Severity.ERROR, (cause.site, *sites), sentence, count=int(count))

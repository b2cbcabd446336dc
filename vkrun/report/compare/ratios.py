"""How much longer a case takes than it did, and how much of that could be chance."""

import math
from dataclasses import dataclass

from vkrun.bench.results import Timing

_REAL_CHANGE_IN_CORES = 1.25  # less is within what the scheduler alone does


@dataclass(frozen=True)
class Ratio:
    value: float  # new over old
    noise: float  # as a share of the value
    yardstick: str | None = None  # by which the machine's own change of speed was taken out


def time_ratio(old: Timing, new: Timing, same_driver: bool) -> Ratio:
    """Another driver compiles the yardsticks differently, so only the plain times compare."""
    shared = [name for name in old.costs if name in new.costs] if same_driver else []
    if not shared:
        return Ratio(new.microseconds / old.microseconds, math.hypot(old.spread, new.spread))
    noise, name = min((math.hypot(old.costs[name].noise, new.costs[name].noise), name) for name in shared)
    return Ratio(new.costs[name].ratio / old.costs[name].ratio * _lost_cores(old, new), noise, name)


def _lost_cores(old: Timing, new: Timing) -> float:
    """The same processor time takes longer on fewer cores."""
    if not old.cores_used or not new.cores_used:
        return 1.0
    factor = old.cores_used / new.cores_used
    return factor if max(factor, 1 / factor) > _REAL_CHANGE_IN_CORES else 1.0

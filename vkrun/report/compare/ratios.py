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
    plain = new.microseconds / old.microseconds
    shared = [name for name in old.paces if name in new.paces] if same_driver else []
    if not shared:
        return Ratio(plain, math.hypot(old.spread, new.spread))
    noise, name = min((math.hypot(old.paces[name].noise, new.paces[name].noise), name) for name in shared)
    slowing = new.paces[name].microseconds / old.paces[name].microseconds  # of the machine
    return Ratio(plain / slowing * _lost_cores(old, new), noise, name)


def _lost_cores(old: Timing, new: Timing) -> float:
    """The same processor time takes longer on fewer cores."""
    if not old.cores_used or not new.cores_used:
        return 1.0
    factor = old.cores_used / new.cores_used
    return factor if max(factor, 1 / factor) > _REAL_CHANGE_IN_CORES else 1.0

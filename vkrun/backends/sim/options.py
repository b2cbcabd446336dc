"""How a Plan is to be simulated."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from vkrun.ir.plan import Array


@dataclass(frozen=True)
class Options:
    subgroup_size: int | None = None  # for dispatches that require none; by default the device's
    seed: int = (
        0  # of the schedule: 0 runs from the first invocation to the last, 1 backwards, others shuffle
    )
    relaxed: bool = False  # compute `mediump` values in 16 bits
    # 1 for robustBufferAccess: through a descriptor, a stray read that is used is only a warning.
    # 2 for robustBufferAccess2: a stray read gives zero, and a stray write is a warning.
    robust: int = 0
    robust_images: bool = False  # robustImageAccess: a load outside an image gives zero
    unwritten: Mapping[str, Array] = field(
        default_factory=dict
    )  # by slot, a bool for each byte of its contents
    coverage: bool = False
    footprints: bool = False
    sample: float = math.inf  # run only the workgroups that so much work allows, in passes of a loop
    deadline: float = math.inf  # by time.monotonic()
    progress: Callable[[int, int], None] | None = (
        None  # is told the workgroups that have ended, and of how many
    )
    # Of an output's name and two contents of its buffer: whether they differ only in padding.
    are_alike: Callable[[str, Array, Array], bool] | None = None

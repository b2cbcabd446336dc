"""What a translation is for, and what it tells the launch that runs it."""

from collections import defaultdict
from dataclasses import dataclass, field

from vkrun.backends.sim.sites import Site
from vkrun.ir.plan import Grid, Module


@dataclass(frozen=True)
class Pipeline:
    """All that the code depends on. Data, sizes and push constants are not among it."""

    module: Module
    constants: tuple[tuple[int, bytes], ...]
    local_size: Grid
    subgroup_size: int
    bindings: tuple[tuple[int, int], ...]  # the set and the binding of each descriptor, in ascending order
    plain: frozenset[int]  # the variables of buffers that are expected to be wholly written, and only read
    push_bytes: int
    mma_order: bool
    packs_to_nearest: bool
    relaxed: bool  # `mediump` has 16 bits
    coverage: bool
    tracks: bool  # it follows poison. Otherwise it is much smaller, and gives up at the first that it meets.


class NeedsTracking(Exception):
    """The module has poison written into it."""


@dataclass
class Usage:
    """How the code reaches one variable."""

    uses: int = 0  # a bit for each Use
    narrowest: int = 8  # in bytes


@dataclass
class SharedMemory:
    name: str
    size: int
    variables: list[int]  # blocks with an explicit layout all lie on one another
    zeroed: bool = False


@dataclass
class Interface:
    sites: list[Site] = field(default_factory=list)
    usages: dict[int, Usage] = field(default_factory=lambda: defaultdict(Usage))  # by variable
    shared: list[SharedMemory] = field(default_factory=list)
    blocks: dict[int, int] = field(default_factory=dict)  # by label, the number of its count of runs
    matrix_elements: int = 0  # of the largest
    suspends: bool = False  # an invocation may have to wait for another
    waits: bool = False  # in a loop
    restricts_addresses: bool = False
    fences: bool = False
    orders: int = 0  # as the Launch has them
    near_orders: int = 0
    fences_subgroups: bool = False  # with a memory barrier of that scope alone
    communicates: bool = False  # workgroups may have to do with each other

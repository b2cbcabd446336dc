"""All that goes into a folder, as vkrun holds it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from vkrun.ir.plan import Array, Limits, Plan, Spec

NAN_IS_RIGHT, INFINITY_IS_RIGHT = 1, 2


class Port(NamedTuple):
    name: str
    slot: str  # an output may name any slot, and an input one that the Plan has no use for
    spec: Spec


@dataclass(frozen=True)
class Bundle:
    """A Plan with no preparation. Each of its input slots is a port or a constant."""

    name: str
    plan: Plan
    constants: Mapping[str, Array]
    inputs: Sequence[Port]
    outputs: Sequence[Port]


@dataclass(frozen=True)
class Probe:
    """A Plan of one step and one output, whose bytes tell something of the device."""

    expects: str  # in words
    plan: Plan
    inputs: Mapping[str, Array]
    crc32: int


@dataclass(frozen=True)
class Target:
    """The device that a Plan was made for, and what the Plan relies on that its modules do not declare."""

    name: str
    limits: Limits
    probes: Sequence[Probe] = ()
    subgroup_size: int | None = None
    long_loops: bool = False
    half_packing_to_nearest: bool = False
    robust: bool = False


@dataclass(frozen=True)
class Check:
    """Flat arrays. `low` and `high` have the type of the numbers. See document.Check."""

    name: str
    output: str  # the port's name
    low: Array
    high: Array
    flags: Array
    places: Array | None = None
    mask: int | None = None
    want: Array | None = None
    norm_limit: float | None = None


@dataclass(frozen=True)
class Trial:
    """The stored inputs, and what they should give."""

    inputs: Sequence[Array]  # in the order of the ports
    checks: Sequence[Check]
    gave: Mapping[str, Array]  # by slot, if the Plan has run on its target

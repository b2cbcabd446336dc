"""What a benchmark finds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import geometric_mean

from vkrun.ir.device_info import DeviceInfo
from vkrun.ir.dtypes import TYPES
from vkrun.ir.findings import Finding


@dataclass(frozen=True)
class Ceilings:
    """As measured on the device."""

    gigabytes_per_second: float
    float32_teraflops: float
    matrix_teraflops: float | None

    def teraflops(self, dtype: str, math: str) -> float:
        narrow = dtype in TYPES and TYPES[dtype].is_float and TYPES[dtype].itemsize == 2
        return (self.matrix_teraflops if narrow or math == "half" else None) or self.float32_teraflops


@dataclass(frozen=True)
class Pace:
    """The machine's speed, as the part of a case's time that one run of a yardstick is worth."""

    microseconds: float
    noise: float  # as a share of them


@dataclass(frozen=True)
class Timing:
    kernel: str
    microseconds: float  # the median
    spread: float  # from the first to the third quartile, over the median
    prepare_microseconds: float
    compile_ms: float
    dispatches: int
    tuned: bool = False
    # The rest is for a device that is the host's processor, whose speed changes with all else that runs.
    paces: Mapping[str, Pace] = field(default_factory=dict)  # by yardstick
    cores_used: float | None = None  # None if other programs kept cores busy


@dataclass(frozen=True)
class Measurement:
    id: str
    group: str
    name: str
    dtype: str
    math: str
    flops: int  # of the plain algorithm, whichever ran
    bytes: int  # each input and output once
    status: str = "pass"
    message: str = ""
    timing: Timing | None = None
    peers: Mapping[str, float] = field(default_factory=dict)  # microseconds
    peer_notes: Mapping[str, str] = field(default_factory=dict)  # why a peer has no time
    findings: tuple[Finding, ...] = ()

    @property
    def microseconds(self) -> float:
        return self.timing.microseconds if self.timing else math.nan

    @property
    def teraflops(self) -> float:
        return self.flops / self.microseconds / 1e6

    @property
    def gigabytes_per_second(self) -> float:
        return self.bytes / self.microseconds / 1e3

    def roofline(self, ceilings: Ceilings) -> float:
        """The share of the nearer ceiling. A cache, or fewer products than the plain ones, can pass 1."""
        return max(
            self.teraflops / ceilings.teraflops(self.dtype, self.math),
            self.gigabytes_per_second / ceilings.gigabytes_per_second,
        )


@dataclass(frozen=True)
class BenchReport:
    device: DeviceInfo
    ceilings: Ceilings
    cases: Sequence[Measurement]
    peer_versions: Mapping[str, str]
    date: str | None = None
    vkrun_version: str | None = None

    @property
    def peers(self) -> list[str]:
        return list(dict.fromkeys(peer for case in self.cases for peer in case.peers))

    @property
    def ok(self) -> bool:
        statuses = {case.status for case in self.cases}
        return "pass" in statuses and statuses <= {"pass", "skip"}

    def groups(self) -> dict[str, list[Measurement]]:
        """By file, type and math."""
        groups: dict[str, list[Measurement]] = {}
        for case in self.cases:
            title = f"{case.group}, {case.dtype}" + (f", math: {case.math}" if case.math != "strict" else "")
            groups.setdefault(title, []).append(case)
        return groups


def like_for_like(cases: Sequence[Measurement]) -> list[str]:
    """The peers of a group that keep its promise of accuracy. `math: half` is the counterpart of TF32."""
    peers = list(speedups(cases))
    rounded = "torch_tf32" in peers and all(case.math == "half" for case in cases)
    return [peer for peer in peers if peer != ("torch" if rounded else "torch_tf32")]


def speedups(cases: Sequence[Measurement]) -> dict[str, float]:
    """For each peer, the geometric mean of its time over ours, where both have one."""
    ratios: dict[str, list[float]] = {}
    for case in cases:
        for peer, microseconds in case.peers.items():
            ratios.setdefault(peer, []).append(microseconds / case.microseconds)
    return {peer: geometric_mean(values) for peer, values in ratios.items()}

"""What runs a Plan for a verdict: a GPU, or the simulator."""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import Protocol

from vkrun.ir.device_info import DeviceInfo
from vkrun.ir.findings import Finding
from vkrun.ir.plan import Array, Limits, Plan


@dataclass(frozen=True)
class Outcome:
    outputs: dict[str, Array]
    faults: list[str]  # as "wrote 4 bytes past y"
    findings: tuple[Finding, ...] = ()
    printed: str = ""  # by debugPrintfEXT


class Executor(Protocol):
    @property
    def info(self) -> DeviceInfo: ...

    @property
    def limits(self) -> Limits: ...

    @property
    def pipeline_keys(self) -> Set[str]:
        """Of the pipelines that were created so far."""

    def execute(self, plan: Plan, inputs: Mapping[str, Array]) -> Outcome:
        """Run the preparation and the steps once. What they do not write holds its type's poison."""

    def close(self) -> None: ...

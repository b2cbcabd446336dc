"""Judging the outputs of a simulation as if a device had given them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from vkrun.check.verdict import diagnosis
from vkrun.check.verdict.judge import Examination, examine, mismatches_against
from vkrun.check.verdict.result import CheckOptions
from vkrun.check.verdict.samples import Sample
from vkrun.frontends.cases.case import Case
from vkrun.frontends.cases.running import unpack_output
from vkrun.ir.device_info import DeviceInfo
from vkrun.ir.executor import Executor, Outcome
from vkrun.ir.plan import Array, Limits, Plan


@dataclass(frozen=True)
class Replay:
    """For simulations of one Plan on one set of data."""

    case: Case
    executor: Executor
    plan: Plan
    sample: Sample
    options: CheckOptions

    def spoils(self, main: Outcome, other: Outcome) -> bool:
        """Whether the main one's outputs are right, and the other's are not."""
        pairs = zip(main.outputs.values(), other.outputs.values(), strict=True)
        differ = any(a.tobytes() != b.tobytes() for a, b in pairs)
        return differ and not self._is_right(other) and self._is_right(main)

    def dissent(self, outcome: Outcome, device: Examination) -> str | None:
        """What is wrong with its outputs, by the intervals that the device's were held to."""
        finished, inputs = self._finished(outcome), self.sample.inputs
        wrong = mismatches_against(self.case, finished, self.plan, inputs, device.expected)
        return diagnosis.explain(wrong[0], self.case.problem, inputs) if wrong else None

    def are_alike(self, name: str, *contents: Array) -> bool:
        """Whether two contents of an output's buffer are the same once they are unpacked."""
        if self.case.shader is None or name not in self.case.shader.outputs:
            return False
        first, second = (unpack_output(self.case, name, each) for each in contents)
        return first.tobytes() == second.tobytes()

    def _is_right(self, outcome: Outcome) -> bool:
        options = replace(self.options, reference="numpy")
        return examine(self.case, self._finished(outcome), self.plan, self.sample, options).right

    def _finished(self, outcome: Outcome) -> Executor:
        return _Finished(self.executor.info, self.executor.limits, outcome)


@dataclass(frozen=True)
class _Finished:
    """An executor whose work is done already."""

    info: DeviceInfo
    limits: Limits
    outcome: Outcome
    pipeline_keys: frozenset[str] = field(default_factory=frozenset)

    def execute(self, plan: Plan, inputs: Mapping[str, Array]) -> Outcome:
        return self.outcome

    def close(self) -> None:
        pass

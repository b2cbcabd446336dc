"""What a family gives each peer library to time. A family's `ask(problem)` returns one of these."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from vkrun.compiler.kernel import require
from vkrun.ir.plan import Array
from vkrun.ir.problem import Problem

Work = Callable[[], Any]


@dataclass(frozen=True)
class TorchWork:
    ways: Sequence[Work]  # the fastest counts
    heeds_tf32: bool = False


@dataclass(frozen=True)
class NcnnLayer:
    kind: str
    settings: Mapping[int, int]
    weights: bytes
    x: Array  # one image, channels first
    wanted: Array


@dataclass(frozen=True)
class OnnxNode:
    op_type: str
    attributes: Mapping[str, Any]
    weights: Mapping[str, Array]  # the inputs after the first
    x: Array
    wanted: Array


def require_known(
    problem: Problem, inputs: Collection[str], fields: Collection[str] = (), **assumed: object
) -> None:
    """Decline a problem that has more in it than the peer is asked for, or its time would be of less work.

    The `inputs` and `fields` are those that reach the peer. Each other field must be as `assumed`.
    """
    for name in problem.inputs:
        require(name in inputs, f"is not timed with the input {name}")
    for name in sorted(problem.stated - {"op", "inputs", "outputs", *fields}):
        require(name in assumed and getattr(problem, name) == assumed[name], f"is not timed with this {name}")

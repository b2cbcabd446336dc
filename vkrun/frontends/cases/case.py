"""A case as the runner sees it: defaults merged, the sweep expanded, everything checked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from vkrun.frontends.cases.shader_setup import ShaderSetup
from vkrun.ir.plan import Array, Spec
from vkrun.ir.problem import Problem
from vkrun.numerics.tolerance import Tolerance


@dataclass(frozen=True, slots=True)
class TensorSource:
    """Where a tensor's values come from. With no data, fill or file, vkrun chooses them."""

    spec: Spec
    data: Array | None = None
    fill: bool | int | float | complex | str | None = None
    file: Path | None = None
    key: str | None = None

    @property
    def generated(self) -> bool:
        return self.data is None and self.fill is None and self.file is None


@dataclass(frozen=True, slots=True)
class NetworkSetup:
    file: Path
    dtype: str | None  # in which its float32 tensors are stored
    math: str


@dataclass(frozen=True, slots=True)
class Case:
    id: str
    name: str
    op: str | None  # None for a shader with a reference of its own
    inputs: Mapping[str, TensorSource]
    problem: Problem | None  # None without an op, or when it was refused
    attrs: Mapping[str, object] = field(default_factory=dict)  # as written, with sweep variables filled in
    refusal: str | None = None  # why there is no problem, in a case that expects an error
    expect: Mapping[str, TensorSource] = field(default_factory=dict)
    expect_error: str | None = None
    tolerance: Tolerance | None = None
    variables: Mapping[str, object] = field(default_factory=dict)  # of the sweep
    tags: tuple[str, ...] = ()
    seed: int | None = None
    kernel: str | None = None
    timeout: float | None = None
    file: Path | None = None
    line: int = 0
    shader: ShaderSetup | None = None  # None: a built-in kernel runs it
    network: NetworkSetup | None = None  # in place of an op
    warnings: tuple[str, ...] = ()  # about how the case is written
    allow: tuple[str, ...] = ()  # kinds of finding that it accepts, beside those that its shader does

    def inputs_shaped(self, shapes: Mapping[str, Sequence[int | str]]) -> dict[str, Any]:
        """The key `inputs` of a case like this one. Only a fill outlasts a change of shape."""
        return {
            name: {"shape": shapes[name], "dtype": source.spec.dtype}
            | ({} if source.fill is None else {"fill": source.fill})
            for name, source in self.inputs.items()
        }

"""What all operations share: named tensors, their size limit and their types."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, TypeVar

from vkrun.ir.errors import Location, ProblemError, either
from vkrun.ir.plan import Spec

ELEMENT_LIMIT = 2**31
FLOATS = ("float32", "float16", "bfloat16")
_NARROWER = {"float64": "float32", "int64": "int32", "complex128": "complex64"}


@dataclass(frozen=True)
class Problem:
    """An operation with checked shapes, types and attributes."""

    op: str
    inputs: Mapping[str, Spec]
    outputs: Mapping[str, Spec]

    @property
    def stated(self) -> set[str]:
        """The fields that are not at a default. Give a new field one, and stored tunings keep their keys."""
        return {field.name for field in fields(self) if getattr(self, field.name) != field.default}

    @property
    def is_empty(self) -> bool:
        """There is nothing to compute."""
        return not any(spec.size for spec in self.outputs.values())


P = TypeVar("P", bound=Problem)


def recast(problem: Problem, kind: type[P], **changes: Any) -> P:
    """A problem of a related kind, with the same fields but for the changes."""
    return kind(**vars(problem) | changes)


def check_size(name: str, spec: Spec, where: Location) -> None:
    if min(spec.shape, default=0) < 0:
        raise ProblemError(f"{name} has a negative size: {list(spec.shape)}", where)
    if max((spec.size, *spec.shape)) >= ELEMENT_LIMIT:
        raise ProblemError(
            f"{name} of shape {list(spec.shape)} is past the limit: a tensor has fewer than 2^31 elements",
            where,
        )


def check_type(subject: str, dtype: str, allowed: Sequence[str], where: Location) -> None:
    """The one place where a type is refused."""
    if dtype not in allowed:
        narrower = _NARROWER.get(dtype) if where[0] == "inputs" else None
        advice = f"; convert it, as with .astype('{narrower}')" if narrower in allowed else ""
        raise ProblemError(f"{subject} must be {either(allowed)}, not {dtype}{advice}", where)

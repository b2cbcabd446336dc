"""What all operations share: named tensors, their size limit and their types."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from vkrun.errors import Location, ProblemError
from vkrun.plan import Spec

ELEMENT_LIMIT = 2**31
FLOATS = ("float32", "float16")


@dataclass(frozen=True)
class Problem:
    """An operation with checked shapes, types and attributes."""

    op: str
    inputs: Mapping[str, Spec]
    outputs: Mapping[str, Spec]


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
        convertible = dtype in ("float64", "int64", "complex128") and where[0] == "inputs"
        narrower = {"f": "float32", "i": "int32", "c": "complex64"}.get(dtype[0])
        advice = f"; convert it, as with .astype('{narrower}')" if convertible and narrower in allowed else ""
        raise ProblemError(f"{subject} must be {' or '.join(allowed)}, not {dtype}{advice}", where)

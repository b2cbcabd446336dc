"""What is wrong with a shader, or with its verdict, beyond the values of its outputs."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

KINDS = (
    "race",
    "barrier",
    "bounds",
    "uninitialized",
    "undefined",
    "subgroup",
    "portability",
    "hazard",
    "weak",
)

# For each source file, how often each line that has code ran.
Coverage = Mapping[str, Mapping[int, int]]


class Severity(StrEnum):
    ERROR = "error"  # fails the case
    WARNING = "warning"  # fails it under --strict


@dataclass(frozen=True)
class Finding:
    kind: str
    severity: Severity
    message: str  # a sentence; further lines may quote the source
    file: str | None = None
    line: int | None = None
    accepted: bool = False  # by the user: it is still shown, but decides nothing

    def __str__(self) -> str:
        """As a compiler would write it."""
        place = "".join(f"{part}:" for part in (self.file, self.line) if part)
        return f"{place} {self.severity}: {self.kind}: {self.message}".lstrip()


def weak(message: str, accepted: bool = False) -> Finding:
    """A check was left out, or could not have failed. Unless that is accepted, the case is unproven."""
    return Finding("weak", Severity.WARNING, message, accepted=accepted)

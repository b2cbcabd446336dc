"""What goes into the running of one case, and what comes out."""

import math
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from vkrun.ir.findings import Coverage, Finding


class Status(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    UNPROVEN = "unproven"  # nothing wrong was seen, but a check was left out or could not have failed
    ERROR = "error"
    CRASH = "crash"
    TIMEOUT = "timeout"
    SKIP = "skip"
    XFAIL = "xfail"
    XPASS = "xpass"
    FLAKY = "flaky"


@dataclass(frozen=True)
class CheckOptions:
    seed: int = 0
    specialize: bool = False
    reference: str = "numpy"  # or "naive"
    artifacts: Path | None = None
    sanitize: str = "auto"  # or "always", "never", or "sample": a part of the workgroups will do
    strict: bool = False  # a warning fails the case
    coverage: bool = False
    timeout: float = math.inf  # seconds, for the whole case


@dataclass(frozen=True)
class HeatMap:
    """Where in one output the errors lie: each cell is the share of its elements that are wrong."""

    output: str
    rows: str  # what the rows stand for, as "h 0..55"
    columns: str
    cells: tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class Result:
    id: str
    status: Status
    op: str | None = None
    kernel: str | None = None
    message: str = ""
    seconds: float = 0.0
    reproduce: str | None = None  # the command, for a case that did not pass
    heat_map: HeatMap | None = None
    findings: tuple[Finding, ...] = ()
    sanitized: str = "none"  # or "all", or "sample": how many of the workgroups the sanitizer ran
    sanitized_reason: str = ""  # why not all
    estimated: str = ""  # why the bound is estimated, if it could not be derived from the reference
    past_limit: bool = False  # a skip for a limit of the device, which `strict` made a failure
    printed: str = ""  # by debugPrintfEXT
    coverage: Coverage | None = None

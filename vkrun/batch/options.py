"""How a batch is run."""

import math
from dataclasses import dataclass, fields
from pathlib import Path

from vkrun.batch.quoting import command_line
from vkrun.host import paths
from vkrun.ir.errors import UsageError, unknown

TIMEOUT = 120.0
MOST_JOBS_BY_DEFAULT = 4  # each worker holds a device and, for a large case, gigabytes of reference
_CHOICES = {
    "specialize": ("auto", "always", "never"),
    "reference": ("numpy", "naive"),
    "sanitize": ("auto", "always", "sample", "never"),
}


@dataclass(frozen=True)
class RunOptions:
    """What decides a case's result. Each field is the flag of that name."""

    device: str | int | None = None
    kernel: str = "auto"
    specialize: str = "auto"
    reference: str = "numpy"
    seed: int = 0
    timeout: float = TIMEOUT
    validate: bool = False
    artifacts: Path | None = None
    sanitize: str = "auto"
    strict: bool = False
    coverage: bool = False  # whether results tell which lines ran
    printf: bool = False

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise UsageError(unknown(f"{name} choice", getattr(self, name), choices))
        if not isinstance(self.seed, int) or self.seed < 0:
            raise UsageError(f"seed must be an integer of 0 or more, not {self.seed!r}")
        if not isinstance(self.timeout, int | float) or not 0 < self.timeout < math.inf:
            raise UsageError(f"timeout must be a number of seconds above 0, not {self.timeout!r}")
        if self.coverage and self.sanitize == "never":
            raise UsageError("--coverage comes from the sanitizer, so it cannot go with --sanitize never")

    def command(self, file: Path | None, case_id: str) -> str:
        """The shell command that runs this one case in this way."""
        own_file = [paths.portable_name(file)] if file and not file.is_relative_to(paths.SUITE) else []
        words = ["vkrun", "run", *own_file, "-k", case_id]
        for field in fields(self):
            value = getattr(self, field.name)
            if value != field.default and field.name not in ("artifacts", "coverage"):
                words += [f"--{field.name}"] if value is True else [f"--{field.name}", str(value)]
        return command_line(words)

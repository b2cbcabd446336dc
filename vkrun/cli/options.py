"""What the commands share: options, and the exit status of each refusal."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from vkrun.ir.errors import Error, NoDeviceError, ProblemError, ShaderError, UsageError

Paths = Annotated[
    list[Path] | None,
    Argument(
        metavar="[PATH]...",
        help="Case files, folders, or names as bundled:smoke. Default: the bundled suite.",
    ),
]
Device = Annotated[
    str | None,
    Option("--device", metavar="NAME", help="An index or part of a name. Default: the best device."),
]
Keywords = Annotated[
    list[str] | None,
    Option("-k", "--keyword", metavar="TEXT", help="Only cases with this text in their id. Repeatable."),
]
Tags = Annotated[
    list[str] | None, Option("--tag", metavar="TAG", help="Only cases with this tag. Repeatable.")
]
Seed = Annotated[int, Option("--seed", metavar="N", min=0, help="The seed of generated data.")]
Validate = Annotated[
    bool, Option("--validate/--no-validate", help="Add the Khronos layer; its errors fail the case.")
]
Sanitize = Annotated[
    Literal["auto", "always", "sample", "never"],
    Option(
        "--sanitize",
        help="Also look for races and stray accesses, on the simulator. "
        "Auto: in your shaders. Always: in built-in kernels too. Sample: a part of a large case will do.",
    ),
]
Strict = Annotated[bool, Option("--strict/--no-strict", help="A warning fails its case.")]
Printf = Annotated[bool, Option("--printf/--no-printf", help="Show what shaders print with debugPrintfEXT.")]
CoverageFile = Annotated[
    Path | None, Option("--coverage", metavar="FILE", help="Write which shader lines ran, in LCOV's format.")
]
JsonFile = Annotated[Path | None, Option("--json", metavar="FILE", help="Write the report as JSON.")]
JunitFile = Annotated[Path | None, Option("--junit", metavar="FILE", help="Write the report as JUnit XML.")]
HtmlFile = Annotated[Path | None, Option("--html", metavar="FILE", help="Write the report as one web page.")]


def exit_status(error: Error) -> int:
    if isinstance(error, NoDeviceError):
        return 3
    return 2 if isinstance(error, UsageError | ProblemError | ShaderError) else 1

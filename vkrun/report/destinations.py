"""The files that a report goes to."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from vkrun.batch.outcome import Report
from vkrun.frontends.cases.case import Case
from vkrun.frontends.cases.shader_setup import Hook
from vkrun.host.files import check_writable, write_atomically
from vkrun.host.paths import SETTINGS
from vkrun.ir.errors import Error, ShaderError, UsageError
from vkrun.report.html_page import to_html
from vkrun.report.json_file import to_json
from vkrun.report.junit_file import to_junit
from vkrun.report.lcov_file import to_lcov

T = TypeVar("T")


@dataclass(frozen=True)
class Destinations:
    """Of a run."""

    json: Path | None = None
    junit: Path | None = None
    html: Path | None = None
    coverage: Path | None = None

    def check(self, inputs: Iterable[Path | None] = ()) -> None:
        check_destinations(vars(self).values(), inputs)

    def write(self, report: Report) -> None:
        formats = (self.json, to_json), (self.junit, to_junit), (self.html, to_html), (self.coverage, to_lcov)
        write_each(report, formats)


def check_destinations(paths: Iterable[Path | None], inputs: Iterable[Path | None] = ()) -> None:
    """Refuse a path that cannot be written, or whose content would be lost."""
    wanted = [path for path in paths if path]
    if not wanted:
        return
    taken = {path.resolve(): "an input of this run" for path in (*inputs, SETTINGS) if path}
    for path in wanted:
        check_writable(path)
        if (target := path.resolve()) in taken and not path.is_char_device():
            raise UsageError(f"cannot write {path}: it is also {taken[target]}")
        taken[target] = "another report"


def write_each(report: T, formats: Iterable[tuple[Path | None, Callable[[T], str]]]) -> None:
    """Write every file that can be written, before any refusal."""
    refusals = []
    for path, render in formats:
        try:
            if path:
                write_atomically(path, render(report))
        except UsageError as refusal:
            refusals.append(str(refusal))
    if refusals:
        raise UsageError("; ".join(refusals))


@contextmanager
def after_running() -> Iterator[None]:
    """A UsageError promises that nothing ran, so a file that fails only now is another kind of error."""
    try:
        yield
    except UsageError as refusal:
        raise Error(f"after the cases ran: {refusal}") from None


def files_read(cases: Sequence[Case]) -> Iterator[Path | None]:
    """The case files and their tensors, shaders and hooks, with what those may include or import."""
    yield from {case.file for case in cases}
    yield from {tensor.file for case in cases for tensor in (*case.inputs.values(), *case.expect.values())}
    yield from {case.network.file for case in cases if case.network}
    shaders = [case.shader for case in cases if case.shader]
    sources = (step.source for shader in shaders for step in shader.steps)
    for source in {(source.file, source.include_dirs): source for source in sources}.values():
        yield source.file
        with suppress(ShaderError):  # the case will report it
            yield from source.files()
    hooks = (
        hook for each in shaders for hook in (each.reference, *each.pack.values(), *each.unpack.values())
    )
    for file in {hook.file for hook in hooks if isinstance(hook, Hook)}:
        yield from (file, *file.parent.glob("*.py"))

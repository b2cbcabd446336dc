"""`vkrun fuzz`."""

import math
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option, echo

from vkrun.batch.options import RunOptions
from vkrun.cli import options
from vkrun.host import paths
from vkrun.host.cpu import cores
from vkrun.host.text import printable
from vkrun.ir.errors import UsageError, unknown
from vkrun.ir.findings import Coverage

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

    from vkrun.check.fuzz.campaign import Campaign, Failure
    from vkrun.frontends.cases.case import Case
    from vkrun.numerics.chooser import Document

CASES = 200
TIMEOUT = 30.0


def fuzz(
    target: Annotated[
        str, Argument(metavar="OP|PATH", help="An op, a family of ops, or all; or a case file or folder.")
    ],
    cases: Annotated[
        int | None, Option(metavar="N", min=1, help=f"Stop after N problems. Default: {CASES}, or --seconds.")
    ] = None,
    seconds: Annotated[float | None, Option(metavar="S", help="Stop drawing after S seconds.")] = None,
    seed: options.Seed = 0,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write the smallest failing case.")] = None,
    device: options.Device = None,
    keywords: options.Keywords = None,
    kernel: Annotated[
        str, Option(metavar="auto|all|NAME", help="The best kernel, each that accepts the problem, or one.")
    ] = "all",
    specialize: Annotated[
        Literal["auto", "always", "never"],
        Option(help="Always: a pipeline for each shape. Here auto is never."),
    ] = "auto",
    timeout: Annotated[float, Option(metavar="SECONDS", help="For each problem.")] = TIMEOUT,
    validate: options.Validate = False,
    sanitize: options.Sanitize = "auto",
    strict: options.Strict = False,
) -> None:
    """Run random problems, and shrink the first failure to a minimal case."""
    from rich.console import Console

    from vkrun.batch.lane import Lane, check_kernel
    from vkrun.check.fuzz import campaign as fuzzing
    from vkrun.check.fuzz.reach import Reach
    from vkrun.check.verdict.result import Result
    from vkrun.report.destinations import after_running, check_destinations, files_read
    from vkrun.report.lcov_file import add_up, coverage_lines

    if seconds is not None and not 0 < seconds < math.inf:
        raise UsageError(f"seconds must be a number above 0, not {seconds}")
    check_kernel(kernel)
    documents, loaded = _documents(target, keywords or [], kernel)
    if out and out.exists() and Path(target).exists() and out.samefile(target):
        raise UsageError(f"--out would replace {target}, which is being fuzzed")
    check_destinations([out], inputs=files_read(loaded))
    reaches = {case.id: Reach(case) for case in loaded if case.shader}
    run_options = RunOptions(
        device,
        kernel,
        specialize,
        seed=seed,
        timeout=timeout,
        validate=validate,
        sanitize=sanitize,
        coverage=bool(reaches) and sanitize != "never",
    )
    campaign = fuzzing.Campaign()
    lane = Lane(run_options, cores(), campaign.stop)
    coverage: Coverage = {}

    def run(case: "Case") -> list[Result]:
        nonlocal coverage
        status.update("shrinking a failure" if campaign.failure else f"{campaign.passed:,} problems passed")
        results = [lane.run(job) for job in lane.jobs(case)]
        results = list(map(fuzzing.strictly, results)) if strict else results
        if case.id in reaches and not campaign.failure and results[0].status in fuzzing.CLEAN:
            reaches[case.id].note(case)
            coverage = add_up([coverage, results[0].coverage or {}])
        return results

    with _stopping_on_signals(campaign.stop), closing(lane):
        echo(printable(f"fuzzing {target} on {lane.device.name} with --seed {seed}"))
        try:
            with Console(stderr=True).status("") as status:
                most = cases or (math.inf if seconds else CASES)
                fuzzing.fuzz(documents, run, campaign, seed, most, seconds or math.inf)
        finally:
            lines = [*_counts(campaign)]
            if reaches and campaign.passed:
                lines += [line for reach in reaches.values() for line in reach.lines()]
                lines += coverage_lines(coverage)
            echo(printable("\n".join(lines)))
            if campaign.failure:
                with after_running():
                    _report_failure(campaign.failure, out, replace(run_options, strict=strict))
    raise Exit(0 if campaign.passed > campaign.unproven and not campaign.failure else 1)


@contextmanager
def _stopping_on_signals(stop: threading.Event) -> Iterator[None]:
    """Ctrl-C only sets the event, and is delivered after the block."""
    from vkrun.batch.process import StoppedError
    from vkrun.batch.signals import Signals

    class Stopping(Signals):
        def _note(self, number: int, frame: object) -> None:
            super()._note(number, frame)
            stop.set()

    with Stopping(), suppress(StoppedError):
        yield


def _documents(
    target: str, keywords: list[str], kernel: str
) -> "tuple[SearchStrategy[Document], Sequence[Case]]":
    """With the cases that they are variants of, if any."""
    from hypothesis.strategies import one_of

    from vkrun.check.fuzz.problems import family_problems, targets
    from vkrun.check.fuzz.variants import variants
    from vkrun.frontends.cases.load import load_cases, select
    from vkrun.ops.plans import kernel_names

    if ops := targets().get(target):
        if keywords:
            raise UsageError(f"-k selects from a case file, but {target} is not one")
        known = dict.fromkeys(["auto", "all", *(name for op in ops for name in kernel_names(op))])
        if kernel not in known:
            raise UsageError(unknown(f"kernel of {target}", kernel, known))
        return family_problems([op for op in ops if kernel in ("auto", "all", *kernel_names(op))]), ()
    if not paths.expand_bundled(Path(target)).exists():
        raise UsageError(f"no such file or folder, and an {unknown('op', target, targets())}")
    selected = select(load_cases([Path(target)]), keywords)
    resizable = [case for case in selected if not case.refusal and (case.problem or not case.expect)]
    return one_of(*map(variants, resizable or selected)), resizable  # with none, the first says why


def _counts(campaign: "Campaign") -> Iterator[str]:
    runs = ", ".join(f"{kernel} {count:,}" for kernel, count in sorted(campaign.runs.items()))
    noun = "problem" if campaign.passed == 1 else "problems"
    yield f"{campaign.passed:,} {noun} passed" + (f" (by kernel: {runs})" if runs else "")
    if campaign.unproven:
        yield f"{campaign.unproven:,} of them unproven"
    for kind, count in campaign.warned.items():
        yield f"{count:,} of them with a warning, the first: {campaign.first_warnings[kind]}"
    if campaign.skipped:
        yield f"{campaign.skipped:,} skipped, the last because: {campaign.last_skip}"


def _report_failure(failure: "Failure", out: Path | None, run_options: RunOptions) -> None:
    from vkrun.frontends.cases.write import write_cases
    from vkrun.report.wording import diagnosis

    document, result = failure.document, failure.result
    echo(
        printable(
            f"{result.status} on {result.kernel or 'the shader'}: {diagnosis(result)}\nthe smallest case:"
        )
    )
    with tempfile.TemporaryDirectory() as folder:
        write_cases(file := Path(folder, "case.yaml"), [_seen_from(Path(), document)])
        echo(printable(file.read_text(encoding="utf-8")), nl=False)
    if out:
        write_cases(out, [_seen_from(out.parent, document)])
        as_written = replace(run_options, kernel="auto", seed=0)  # the file has both
        echo(f"reproduce: {as_written.command(out, document['name'])}")


def _seen_from(folder: Path, document: "Document") -> "Document":
    """With a shader's paths relative to the folder, so that the file can be committed."""
    from vkrun.frontends.cases.load import case_from_document
    from vkrun.frontends.cases.shader_keys import with_shader

    setup = case_from_document(document).shader
    return with_shader(document, setup, folder) if setup else document

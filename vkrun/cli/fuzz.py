"""`vkrun fuzz`."""

import math
import tempfile
import threading
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option, echo

from vkrun.batch.options import RunOptions, cores
from vkrun.cli import options
from vkrun.core.errors import UsageError, unknown
from vkrun.files import check_writable
from vkrun.text import printable

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

    from vkrun.core.chooser import Document
    from vkrun.fuzz.campaign import Campaign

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
) -> None:
    """Run random problems, and shrink the first failure to a minimal case."""
    from rich.console import Console

    from vkrun.batch.lane import Lane, check_kernel
    from vkrun.cases.case import Case
    from vkrun.fuzz import campaign as fuzzing
    from vkrun.verdict.result import Result

    if seconds is not None and not 0 < seconds < math.inf:
        raise UsageError(f"seconds must be a number above 0, not {seconds}")
    check_kernel(kernel)
    run_options = RunOptions(device, kernel, specialize, seed=seed, timeout=timeout, validate=validate)
    documents = _documents(target, keywords or [], kernel)
    if out:
        if out.exists() and Path(target).exists() and out.samefile(target):
            raise UsageError(f"--out would replace {target}, which is being fuzzed")
        check_writable(out)
    campaign, lane = fuzzing.Campaign(), Lane(run_options, cores(), threading.Event())

    def run(case: Case) -> list[Result]:
        status.update("shrinking a failure" if campaign.failure else f"{campaign.passed:,} problems passed")
        return [lane.run(job) for job in lane.jobs(case)]

    try:
        echo(printable(f"fuzzing {target} on {lane.device.name} with --seed {seed}"))
        try:
            with Console(stderr=True).status("") as status:
                most = cases or (math.inf if seconds else CASES)
                fuzzing.fuzz(documents, run, campaign, seed, most, seconds or math.inf)
        finally:  # after Ctrl-C too
            _report(campaign, out, run_options)
    finally:
        lane.close()
    raise Exit(0 if campaign.passed and not campaign.failure else 1)


def _documents(target: str, keywords: list[str], kernel: str) -> "SearchStrategy[Document]":
    from hypothesis.strategies import one_of

    from vkrun.cases.load import load_cases, select
    from vkrun.fuzz.problems import family_problems, targets
    from vkrun.fuzz.variants import variants
    from vkrun.planning.plans import kernel_names

    if ops := targets().get(target):
        if keywords:
            raise UsageError(f"-k selects from a case file, but {target} is not one")
        known = dict.fromkeys(["auto", "all", *(name for op in ops for name in kernel_names(op))])
        if kernel not in known:
            raise UsageError(unknown(f"kernel of {target}", kernel, known))
        return family_problems([op for op in ops if kernel in ("auto", "all", *kernel_names(op))])
    if not Path(target).exists():
        raise UsageError(f"no such file or folder, and an {unknown('op', target, targets())}")
    selected = select(load_cases([Path(target)]), keywords)
    resizable = [case for case in selected if not case.refusal and (case.problem or not case.expect)]
    return one_of(*map(variants, resizable or selected))  # with none, the first says why


def _report(campaign: "Campaign", out: Path | None, run_options: RunOptions) -> None:
    from vkrun.cases.write import write_cases

    runs = ", ".join(f"{kernel} {count:,}" for kernel, count in sorted(campaign.runs.items()))
    noun = "problem" if campaign.passed == 1 else "problems"
    echo(printable(f"{campaign.passed:,} {noun} passed" + (f" (by kernel: {runs})" if runs else "")))
    if campaign.skipped:
        echo(printable(f"{campaign.skipped:,} skipped, the last because: {campaign.last_skip}"))
    if campaign.failure is None:
        return
    document, result = campaign.failure.document, campaign.failure.result
    echo(
        printable(f"{result.status} on {result.kernel or 'the shader'}: {result.message}\nthe smallest case:")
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
    from vkrun.cases.load import case_from_document
    from vkrun.shaders.keys import with_shader

    setup = case_from_document(document).shader
    return with_shader(document, setup, folder) if setup else document

"""`vkrun run` and `vkrun merge`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from vkrun.batch.options import MOST_JOBS_BY_DEFAULT, TIMEOUT
from vkrun.cli import options
from vkrun.host.collector import collector_paused
from vkrun.ir.errors import UsageError


def run(
    paths: options.Paths = None,
    device: options.Device = None,
    keywords: options.Keywords = None,
    tags: options.Tags = None,
    kernel: Annotated[
        str, Option(metavar="auto|all|NAME", help="The best kernel, each that accepts the case, or one.")
    ] = "auto",
    specialize: Annotated[
        Literal["auto", "always", "never"],
        Option(help="Always: a pipeline for each shape. Here auto is never."),
    ] = "auto",
    reference: Annotated[
        Literal["numpy", "naive"], Option(help="Judge against NumPy, or the naive kernel on the device.")
    ] = "numpy",
    seed: options.Seed = 0,
    jobs: Annotated[
        int | None,
        Option(
            "-j", "--jobs", metavar="N", help=f"Workers. Default: one a core, up to {MOST_JOBS_BY_DEFAULT}."
        ),
    ] = None,
    timeout: Annotated[float, Option(metavar="SECONDS", help="For a case with none of its own.")] = TIMEOUT,
    shard: Annotated[str | None, Option(metavar="I/N", help="Run share I of N, counted from 1.")] = None,
    baseline: Annotated[Path | None, Option(metavar="FILE", help="The known failures.")] = None,
    update_baseline: Annotated[bool, Option(help="Make the baseline agree with this run.")] = False,
    validate: options.Validate = False,
    sanitize: options.Sanitize = "auto",
    strict: options.Strict = False,
    printf: options.Printf = False,
    artifacts: Annotated[
        Path | None, Option(metavar="DIR", help="Save each failure's tensors, with a case that replays them.")
    ] = None,
    json: options.JsonFile = None,
    junit: options.JunitFile = None,
    html: options.HtmlFile = None,
    coverage: options.CoverageFile = None,
) -> None:
    """Run cases, and judge every element of their outputs."""
    with collector_paused():
        from vkrun.cli import runner

    report = runner.run(
        *paths or [],
        device=device,
        keyword=keywords or (),
        tag=tags or (),
        kernel=kernel,
        specialize=specialize,
        reference=reference,
        seed=seed,
        jobs=jobs,
        timeout=timeout,
        shard=shard,
        baseline=baseline,
        update_baseline=update_baseline,
        validate=validate,
        sanitize=sanitize,
        strict=strict,
        printf=printf,
        artifacts=artifacts,
        json=json,
        junit=junit,
        html=html,
        coverage=coverage,
        quiet=False,
    )
    raise Exit(0 if report.ok else 1)


def merge(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="JSON reports from one device.")],
    json: options.JsonFile = None,
    junit: options.JunitFile = None,
    html: options.HtmlFile = None,
) -> None:
    """Join the reports of a run's shards, and check that none is missing."""
    from vkrun.batch import outcome
    from vkrun.report.destinations import Destinations
    from vkrun.report.json_file import read_json
    from vkrun.report.terminal import Terminal

    if repeated := [file for file in files if files.count(file) > 1]:
        raise UsageError(f"{repeated[0]} is given twice")
    report = outcome.merge({str(file): read_json(file) for file in files})
    destinations = Destinations(json, junit, html)
    destinations.check(inputs=files)
    destinations.write(report)
    terminal = Terminal(len(report.cases))
    terminal.advance(report.device, len(report.cases), report.cases)
    terminal.finish(report)
    raise Exit(0 if report.ok else 1)

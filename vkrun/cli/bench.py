"""`vkrun bench` and `vkrun tune`."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option, echo

from vkrun.cli import options
from vkrun.host.text import one_line, printable
from vkrun.ir.errors import Error, UsageError

if TYPE_CHECKING:
    from vkrun.bench.tasks import Setup
    from vkrun.frontends.cases.case import Case

TIMEOUT = 600.0
_QUIET_SECONDS = 30
Paths = Annotated[
    list[Path],
    Argument(metavar="PATH...", help="Case files, folders, .onnx models, or names as bundled:bench/conv2d."),
]
Kernel = Annotated[str, Option(metavar="auto|NAME", help="The best kernel, or one by name.")]
Reference = Annotated[Literal["numpy", "naive"], Option(help="What the results are checked against.")]
Timeout = Annotated[float, Option(metavar="SECONDS", help="For each check and each timing.")]


def bench(
    paths: Paths,
    against: Annotated[str, Option(metavar="PEERS", help="Any of torch,ncnn,onnxruntime.")] = "",
    warmup: Annotated[
        bool, Option("--warmup", help="Time each file's first pass instead, generic and specialized.")
    ] = False,
    device: options.Device = None,
    keywords: options.Keywords = None,
    tags: options.Tags = None,
    kernel: Kernel = "auto",
    specialize: Annotated[
        Literal["auto", "always", "never"], Option(help="Never: time generic pipelines. Here auto is always.")
    ] = "auto",
    tuned: Annotated[bool, Option("--tuned/--no-tuned", help="Use what `vkrun tune` stored.")] = True,
    reference: Reference = "numpy",
    seed: options.Seed = 0,
    jobs: Annotated[int, Option("-j", "--jobs", metavar="N", min=1, help="Check so many cases at once.")] = 1,
    timeout: Timeout = TIMEOUT,
    json: options.JsonFile = None,
    html: options.HtmlFile = None,
) -> None:
    """Check each case, then time it by the device's clock."""
    from vkrun.bench import measure, peers
    from vkrun.bench.tasks import Setup
    from vkrun.report.bench import bench_json, show_bench
    from vkrun.report.bench_page import bench_html
    from vkrun.report.destinations import after_running, write_each

    setup = Setup(
        device,
        kernel,
        specialize=specialize != "never",
        tuned=tuned,
        reference=reference,
        seed=seed,
        timeout=timeout,
    )
    cases, peer_names = _cases(paths, keywords, tags, setup, reports=(json, html)), peers.parse(against)
    if warmup:
        if peer_names or html:
            raise UsageError("--warmup takes neither --against nor --html")
        return _warmup(cases, setup, jobs, json)
    with _progress() as progress:
        report = measure.bench(cases, setup, peer_names, jobs, progress)
    try:
        with after_running():
            write_each(report, ((json, bench_json), (html, bench_html)))
    finally:
        show_bench(report)
    raise Exit(0 if report.ok else 1)


def tune(
    paths: Paths,
    device: options.Device = None,
    keywords: options.Keywords = None,
    tags: options.Tags = None,
    kernel: Kernel = "auto",
    reference: Reference = "numpy",
    seed: options.Seed = 0,
    timeout: Timeout = TIMEOUT,
    seconds: Annotated[
        float | None,
        Option(metavar="S", min=1, help="Search for about so long in all. By default, try everything."),
    ] = None,
) -> None:
    """Search each case's constants, and store the fastest that is right."""
    from vkrun.bench import tune as search
    from vkrun.bench.measure import refusal
    from vkrun.bench.restarting_worker import RestartingWorker
    from vkrun.bench.tasks import Setup
    from vkrun.report.bench import show_tuning

    setup = Setup(device, kernel, tuned=False, reference=reference, seed=seed, timeout=timeout)
    statuses = set()
    with RestartingWorker(timeout) as worker:
        for case, share in search.shares(
            _cases(paths, keywords, tags, setup), setup, worker, seconds or math.inf
        ):
            try:
                with _progress() as progress:
                    tuning = search.tune(case, setup, worker, progress, share)
            except Error as error:
                statuses.add(status := refusal(case, error).status.value)
                echo(f"{one_line(case.id)}: {status}: {printable(str(error))}")
            else:
                statuses.add("pass" if tuning.winner else "fail")
                show_tuning(tuning)
    raise Exit(0 if statuses - {"skip"} == {"pass"} else 1)


def _warmup(cases: Sequence["Case"], setup: "Setup", jobs: int, json: Path | None) -> None:
    from dataclasses import replace

    from vkrun.bench.measure import check_all
    from vkrun.bench.warmup import warmups
    from vkrun.report.bench import show_warmups, warmup_json
    from vkrun.report.destinations import after_running, write_each

    with _progress() as progress:
        for specialize in (False, True):
            for result in check_all(
                cases, replace(setup, specialize=specialize, tuned=False), jobs, progress
            ):
                if result.status != "pass":
                    raise Error(
                        f"nothing was timed, since {result.id} is a {result.status}: {result.message}"
                    )
        found = warmups(cases, setup, progress)
    try:
        with after_running():
            write_each(found, [(json, lambda found: warmup_json(*found))])
    finally:
        show_warmups(*found)


def _cases(
    paths: list[Path],
    keywords: list[str] | None,
    tags: list[str] | None,
    setup: "Setup",
    reports: Sequence[Path | None] = (),
) -> list["Case"]:
    from vkrun.backends.executors import is_simulated
    from vkrun.batch.lane import check_kernel
    from vkrun.frontends.cases.load import load_cases, select
    from vkrun.report.destinations import check_destinations, files_read

    if is_simulated(setup.device):
        raise UsageError(
            f"{setup.device} is the simulator, whose speed says nothing of a GPU's: it cannot be timed"
        )
    if not 0 < setup.timeout < math.inf:
        raise UsageError(f"timeout must be a number above 0, not {setup.timeout}")
    check_kernel(setup.kernel, ("auto",))
    loaded = load_cases(paths)
    check_destinations(reports, inputs=files_read(loaded))
    cases = [case for case in select(loaded, keywords or [], tags or []) if not case.expect_error]
    if not cases:
        raise UsageError("every selected case expects an error, so there is nothing to time")
    return cases


@contextmanager
def _progress() -> Iterator[Callable[[str], None]]:
    from rich.console import Console
    from rich.text import Text

    console, told_at = Console(stderr=True), time.monotonic()

    def tell(message: str) -> None:
        nonlocal told_at
        status.update(Text(one_line(message)))
        if not console.is_terminal and time.monotonic() - told_at > _QUIET_SECONDS:  # as in a log
            echo(one_line(message), err=True)
            told_at = time.monotonic()

    with console.status("") as status:
        yield tell

"""`vkrun run` as a function: from paths to a report, and its files."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, cast

from vkrun.batch import baseline as baselines
from vkrun.batch.lane import check_kernel
from vkrun.batch.options import MOST_JOBS_BY_DEFAULT, TIMEOUT, RunOptions
from vkrun.batch.outcome import Report
from vkrun.batch.schedule import Schedule
from vkrun.batch.shard import Shard, fingerprint
from vkrun.batch.signals import Signals
from vkrun.frontends.cases.load import load_cases, select
from vkrun.host.cpu import cores
from vkrun.host.files import check_writable
from vkrun.ir.errors import UsageError
from vkrun.ir.shown import shown
from vkrun.report.destinations import Destinations, after_running, files_read
from vkrun.report.lcov_file import coverage_lines, total_coverage
from vkrun.report.terminal import Terminal

PathLike = str | os.PathLike[str]
Source = PathLike | Mapping[str, Any]


def run(
    *paths: Source | Iterable[Source],
    device: str | int | None = None,
    keyword: str | Sequence[str] = (),
    tag: str | Sequence[str] = (),
    kernel: str = "auto",
    specialize: str = "auto",
    reference: str = "numpy",
    seed: int = 0,
    jobs: int | None = None,
    timeout: float = TIMEOUT,
    shard: str | None = None,
    baseline: PathLike | None = None,
    update_baseline: bool = False,
    validate: bool = False,
    sanitize: str = "auto",
    strict: bool = False,
    printf: bool = False,
    artifacts: PathLike | None = None,
    json: PathLike | None = None,
    junit: PathLike | None = None,
    html: PathLike | None = None,
    coverage: PathLike | None = None,
    quiet: bool = True,
) -> Report:
    """Run the cases in these files, folders and dicts, or the bundled suite, in worker processes.

    A dict has the keys of one case, or of a case file. In it, an array may stand for a tensor, and a function
    for `reference`, `pack` or `unpack`.

    The keywords are the flags of `vkrun run`. A case that fails raises nothing: see `Report.ok`. A bad file
    or option, or no device, raises `vkrun.Error`. Ctrl-C takes effect once the reports are written.
    """
    options = RunOptions(
        device=device,
        kernel=kernel,
        specialize=specialize,
        reference=reference,
        seed=seed,
        timeout=timeout,
        validate=validate,
        artifacts=_path(artifacts),
        sanitize=sanitize,
        strict=strict,
        coverage=coverage is not None,
        printf=printf,
    )
    check_kernel(kernel)
    share = None if shard is None else Shard.parse(shard)
    if jobs is not None and (not isinstance(jobs, int) or jobs < 1):
        raise UsageError(f"jobs must be an integer of 1 or more, not {jobs!r}")
    baseline_file = _path(baseline)
    known = read_baseline(baseline_file, update_baseline)
    keywords, tags = ([texts] if isinstance(texts, str) else list(texts) for texts in (keyword, tag))
    loaded = load_cases(_flattened(paths))
    cases = select(loaded, keywords, tags)
    destinations = Destinations(_path(json), _path(junit), _path(html), _path(coverage))
    destinations.check(inputs=chain(files_read(loaded), [baseline_file]))
    if options.artifacts:
        check_writable(options.artifacts / ".probe")
    selection = ""
    if share:
        rules = f"--kernel {kernel} --seed {seed}" + " --strict" * strict
        rules += f" --sanitize {sanitize}" * (sanitize != "auto")
        selection = fingerprint([*(case.id for case in cases), rules])
        cases = [case for case in cases if share.holds(case.id)]

    schedule = Schedule(cases, options, known, jobs or min(cores(), MOST_JOBS_BY_DEFAULT))
    with Signals() as signals, Terminal(len(cases), quiet=quiet) as terminal:
        report = schedule.run(signals, terminal.advance)
        notes = coverage_lines(total_coverage(report.cases)) if options.coverage else []
        try:
            if baseline_file and update_baseline:
                whole = not (keywords or tags or share or report.stopped)
                with after_running():
                    known = baselines.update(baseline_file, report.cases, report.device, whole=whole)
                notes.append(f"{baseline_file} now agrees with this run")
        finally:
            judged = [known.judge(result, report.device) for result in report.cases]
            report = replace(report, cases=judged, shard=share, _selection=selection)
            try:
                with after_running():
                    destinations.write(report)
            finally:
                terminal.finish(report, notes)
    return report


def _path(path: PathLike | None) -> Path | None:
    return None if path is None else Path(path).expanduser()


def _flattened(paths: Sequence[Source | Iterable[Source]]) -> list[Path | Mapping[str, Any]]:
    flat: list[Path | Mapping[str, Any]] = []
    for group in paths:
        is_group = isinstance(group, Iterable) and not isinstance(group, str | bytes | Mapping)
        for source in cast(Iterable[object], group) if is_group else [group]:
            if not isinstance(source, str | os.PathLike | Mapping):
                raise UsageError(f"run takes paths and dicts, not {shown(source)}")
            flat.append(source if isinstance(source, Mapping) else Path(source).expanduser())
    if paths and not flat:  # a glob that matched nothing must not pass as the bundled suite
        raise UsageError("the list of paths is empty")
    return flat


def read_baseline(path: Path | None, update: bool) -> baselines.Baseline:
    if path is None:
        if update:
            raise UsageError("--update-baseline needs --baseline FILE")
        return baselines.Baseline()
    if update:
        check_writable(path)
    return baselines.Baseline() if update and not path.exists() else baselines.Baseline.read(path)

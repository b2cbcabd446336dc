"""`vkrun export`."""

import shlex
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from vkrun.batch.options import TIMEOUT
from vkrun.cli import options
from vkrun.host.text import one_line, printable
from vkrun.ir.errors import UsageError

_MOST_LISTED = 5


def export(
    path: Annotated[Path, Argument(metavar="FILE", help="A .onnx model, or a file of cases.")],
    out: Annotated[Path, Option("-o", "--out", "--output", metavar="DIR", help="The folder to write.")],
    keywords: Annotated[
        list[str] | None,
        Option("-k", "--keyword", metavar="TEXT", help="The case's id, or a part that no other id has."),
    ] = None,
    device: Annotated[
        str | None,
        Option(metavar="NAME", help="The device to make the Plan for, also sim:NAME. Default: the best."),
    ] = None,
    dtype: Annotated[
        str | None, Option(metavar="TYPE", help="float16 or bfloat16: store a model's tensors in that type.")
    ] = None,
    seed: options.Seed = 0,
) -> None:
    """Write a model or one case as a folder that C replays."""
    from dataclasses import replace

    from vkrun.backends.executors import open_executor
    from vkrun.check.export import export_case
    from vkrun.check.verdict.result import CheckOptions
    from vkrun.frontends.cases.load import load_cases, select

    cases = select(load_cases([path]), keywords or [], [])
    if len(cases) > 1:
        listed = ", ".join(case.id for case in cases[:_MOST_LISTED]) + ", ..." * (len(cases) > _MOST_LISTED)
        raise UsageError(f"a folder holds one case, so choose one of these {len(cases)} with -k: {listed}")
    (case,) = cases
    if dtype is not None:
        if case.network is None:
            raise UsageError(f"--dtype is for a model; {case.id} has its types from its case file")
        case = replace(case, network=replace(case.network, dtype=dtype))
    with closing(open_executor(device)) as executor:
        document, notes = export_case(case, executor, out, CheckOptions(seed, timeout=TIMEOUT))
    for note in notes:
        typer.echo(f"warning: {printable(note)}", err=True)
    size = sum(file.size for name, file in document.files.items() if not name.startswith("test/"))
    summary = f"dispatches: {len(document.dispatches)}, pipelines: {len(document.pipelines)}, bytes: {size:,}"
    typer.echo(one_line(f"{out}: {document.name} for {document.made_for}; {summary}"))
    source, folder = shlex.quote(str(out / "main.c")), shlex.quote(str(out))
    typer.echo(one_line(f"replay it: cc {source} -lvulkan -o replay && ./replay {folder}"))

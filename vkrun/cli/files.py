"""Commands on case files, which need no device: list, schema and import."""

import json
import re
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from vkrun.cli import options
from vkrun.core.errors import UsageError
from vkrun.files import check_writable
from vkrun.text import one_line


def list_cases(
    paths: options.Paths = None, keywords: options.Keywords = None, tags: options.Tags = None
) -> None:
    """Check case files, and print the id of each case."""
    from vkrun.cases.load import load_cases, select

    cases = select(load_cases(paths or []), keywords or [], tags or [])
    typer.echo("\n".join(one_line(case.id) for case in cases))


def schema() -> None:
    """Print the JSON Schema of case files."""
    from vkrun.cases.schema import json_schema

    typer.echo(json.dumps(json_schema(), indent=2))


def import_cases(
    source: Annotated[Path, Argument(metavar="FILE", help="A .onnx model, or a file of MIOpenDriver lines.")],
    out: Annotated[Path, Option("-o", "--out", "--output", metavar="FILE", help="The case file to write.")],
    dims: Annotated[
        list[str] | None, Option("--dim", metavar="NAME=N", help="The value of a symbolic size. Repeatable.")
    ] = None,
    weights: Annotated[
        bool, Option("--weights/--no-weights", help="Keep the model's weights, in a .npz beside the cases.")
    ] = False,
) -> None:
    """Write cases for the layers of an ONNX model or a MIOpen log."""
    from vkrun.cases.importers import import_file

    if out.exists() and source.exists() and out.samefile(source):
        raise UsageError(f"the output would overwrite {source}")
    check_writable(out)
    layers = import_file(source, dict(map(_read_dim, dims or [])), weights)
    for subject, reason in layers.left_out:
        typer.echo(one_line(f"left out {subject}: {reason}"))
    if not layers.distinct:
        raise UsageError(f"{source}: no layer gives a case, so nothing was written")
    layers.write(out)
    typer.echo(
        f"{one_line(str(out))}: cases: {len(layers.distinct)}, "
        f"repeated layers: {layers.repeats}, left out: {len(layers.left_out)}"
    )


def _read_dim(text: str) -> tuple[str, int]:
    if not (match := re.fullmatch(r"\s*(.+?)\s*=\s*([0-9]{1,10})\s*", text)):
        raise UsageError(f"--dim takes a name and a whole number, as batch=1, not {text!r}")
    return match[1], int(match[2])

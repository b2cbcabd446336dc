"""Commands on case files, which need no device: list, schema and import."""

import json
import re
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from vkrun.cli import options
from vkrun.host.files import check_writable
from vkrun.host.text import one_line
from vkrun.ir.errors import UsageError


def list_cases(
    paths: options.Paths = None, keywords: options.Keywords = None, tags: options.Tags = None
) -> None:
    """Check case files, and print the id of each case."""
    from vkrun.frontends.cases.load import load_cases, select

    cases = select(load_cases(paths or []), keywords or [], tags or [])
    typer.echo("\n".join(one_line(case.id) for case in cases))


def schema() -> None:
    """Print the JSON Schema of case files."""
    from vkrun.frontends.cases.schema import json_schema

    typer.echo(json.dumps(json_schema(), indent=2))


def import_cases(
    source: Annotated[Path, Argument(metavar="FILE", help="A .onnx model, or a file of MIOpenDriver lines.")],
    out: Annotated[Path, Option("-o", "--out", "--output", metavar="FILE", help="The case file to write.")],
    name: Annotated[
        str | None, Option(metavar="TEXT", help="The start of each case's name. By default, the file's name.")
    ] = None,
    batch: Annotated[
        int | None,
        Option(metavar="N", min=1, max=2**31 - 1, help="The batch size, in place of the source's own."),
    ] = None,
    dims: Annotated[
        list[str] | None, Option("--dim", metavar="NAME=N", help="The value of a symbolic size. Repeatable.")
    ] = None,
    weights: Annotated[
        bool, Option("--weights/--no-weights", help="Keep the model's weights, in a .npz beside the cases.")
    ] = False,
    fuse: Annotated[
        bool, Option("--fuse/--no-fuse", help="Make the activation that follows a conv a part of its case.")
    ] = True,
    verbose: Annotated[
        bool, Option("-v", "--verbose", help="List each node or line that is left out, not only the reasons.")
    ] = False,
) -> None:
    """Write cases for the layers of an ONNX model or a MIOpen log."""
    from vkrun.frontends.importing import import_file, weights_file, write_layers
    from vkrun.frontends.layers import Request

    if name is not None and not name.strip():
        raise UsageError("--name is empty")
    for written in (out, weights_file(out)) if weights else (out,):
        if written.exists() and source.exists() and written.samefile(source):
            raise UsageError(f"the output would overwrite {source}")
        check_writable(written)
    sizes = dict(map(_read_dim, dims or []))
    layers = import_file(Request(source, name=name, batch=batch, dims=sizes, weights=weights, fuse=fuse))
    left_out = layers.each_left_out() if verbose else layers.left_out_by_reason()
    for line in (*left_out, *(f"note: {note}" for note in layers.notes)):
        typer.echo(one_line(line))
    if not layers.distinct:
        raise UsageError(f"{source}: no layer gives a case, so nothing was written")
    write_layers(layers, out)
    typer.echo(
        f"{one_line(str(out))}: cases: {len(layers.distinct)}, "
        f"repeated layers: {layers.repeats}, left out: {len(layers.left_out)}"
    )


def _read_dim(text: str) -> tuple[str, int]:
    if not (match := re.fullmatch(r"\s*(.+?)\s*=\s*([0-9]{1,10})\s*", text)):
        raise UsageError(f"--dim takes a name and a whole number, as batch=1, not {text!r}")
    return match[1], int(match[2])

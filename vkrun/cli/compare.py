"""`vkrun compare`."""

import math
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from vkrun.cli import options
from vkrun.ir.errors import UsageError


def compare(
    old: Annotated[Path, Argument(metavar="OLD.json", help="A report of `run` or of `bench`.")],
    new: Annotated[Path, Argument(metavar="NEW.json", help="One of the same kind, from any device or day.")],
    max_slowdown: Annotated[
        str, Option(metavar="PERCENT", help="A case fails if it slows by more than this and its noise.")
    ] = "5%",
    allow_missing: Annotated[bool, Option(help="A case that passed may now be skipped or gone.")] = False,
    json: options.JsonFile = None,
    html: options.HtmlFile = None,
    markdown: Annotated[Path | None, Option(metavar="FILE", help="Write the report as Markdown.")] = None,
) -> None:
    """List the cases that broke, were mended, appeared or went, and how their times changed."""
    from vkrun.report.compare import changes, formats
    from vkrun.report.compare.reading import read_side
    from vkrun.report.destinations import check_destinations, write_each

    comparison = changes.compare(read_side(old), read_side(new), _share(max_slowdown), allow_missing)
    check_destinations((json, html, markdown), inputs=(old, new))
    files = (
        (json, formats.comparison_json),
        (html, formats.comparison_html),
        (markdown, formats.comparison_markdown),
    )
    write_each(comparison, files)
    formats.show_comparison(comparison)
    raise Exit(0 if comparison.ok else 1)


def _share(percent: str) -> float:
    try:
        share = float(percent.strip().removesuffix("%")) / 100
    except ValueError:
        share = math.nan
    if not 0 <= share < math.inf:
        raise UsageError(f"--max-slowdown takes a percentage of 0 or more, as 10 or 10%, not {percent!r}")
    return share

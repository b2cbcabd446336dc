"""`vkrun watch`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from vkrun.cli import options


def watch(
    command: Annotated[list[str], Argument(metavar="-- COMMAND...", help="The program, and its arguments.")],
    every: Annotated[
        bool, Option("--all/--no-all", help="Simulate every dispatch, not the first few of each kind.")
    ] = False,
    poison: Annotated[
        bool,
        Option(help="Fill new mappable memory with a pattern, to find the bytes that the host never wrote."),
    ] = False,
    allow: Annotated[
        list[str] | None, Option(metavar="KIND[:FILE:LINE]", help="Findings to accept. Repeatable.")
    ] = None,
    strict: options.Strict = False,
    timeout: Annotated[
        float, Option(metavar="SECONDS", min=0, help="For simulating the dispatches of one pipeline.")
    ] = 60,
    baseline: Annotated[Path | None, Option(metavar="FILE", help="The known failures.")] = None,
    update_baseline: Annotated[bool, Option(help="Make the baseline agree with this run.")] = False,
    save: Annotated[
        Path | None, Option(metavar="DIR", help="Write a case for each pipeline, with its module and data.")
    ] = None,
    json: options.JsonFile = None,
    junit: options.JunitFile = None,
    html: options.HtmlFile = None,
) -> None:
    """Run any Vulkan program, unchanged, and sanitize its compute work."""
    from vkrun.cli.watcher import Watch
    from vkrun.report.destinations import Destinations

    destinations = Destinations(json, junit, html)
    watching = Watch(
        command, every, poison, allow or [], strict, timeout, baseline, update_baseline, save, destinations
    )
    raise Exit(0 if watching.run().ok else 1)

"""`vkrun validate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, echo

from vkrun.batch.signals import ENDING
from vkrun.host.text import one_line
from vkrun.ir.errors import UsageError


def validate(
    arguments: Annotated[
        list[str] | None, Argument(metavar="[PATH]... [OPTION]...", help="These go to `vkrun run`.")
    ] = None,
    reports: Annotated[
        Path, Option("--reports", "--out", metavar="DIR", help="For DEVICE.json, .xml and .html.")
    ] = Path("reports"),
    baselines: Annotated[Path, Option(metavar="DIR", help="Holds each DEVICE.yaml.")] = Path("baselines"),
    update_baseline: Annotated[bool, Option(help="Create or update each device's baseline.")] = False,
) -> None:
    """Run cases on every device, each against its own baseline."""
    from vkrun.backends.vulkan import list_devices
    from vkrun.batch.every_device import OWN_FLAGS, device_runs

    arguments = arguments or []
    for argument in arguments:
        if (flag := argument.partition("=")[0]) in OWN_FLAGS:
            raise UsageError(
                f"{flag} is set for each device; see --reports and --baselines, or use `vkrun run`"
            )
    statuses = {}
    for each in device_runs(list_devices(), reports, baselines):
        missing = "" if each.baseline.exists() else " (none yet)"
        echo(one_line(f"== {each.baseline.stem}, against {each.baseline}{missing}"))
        status = statuses[each.report] = each.run(arguments, update_baseline)
        if status == 2 or status - 128 in ENDING:  # the next device would fare no better
            raise Exit(status)
    echo("==")
    for report, status in statuses.items():
        verdict = {0: "passed", 1: "FAILED"}.get(status)
        echo(
            one_line(
                f"{verdict}  {report}.html" if verdict else f"NOT RUN  {report.name} (exit status {status})"
            )
        )
    raise Exit(max(statuses.values()))

"""`vkrun devices`."""

from typing import Annotated

import typer

from vkrun.host.text import one_line
from vkrun.ir.errors import NoDeviceError


def devices(
    simulated: Annotated[
        bool, typer.Option("--simulated", help="List the simulator's profiles, which need no Vulkan.")
    ] = False,
) -> None:
    """List the Vulkan devices, or say what to install."""
    from vkrun.backends.executors import simulated_devices
    from vkrun.backends.vulkan import list_devices
    from vkrun.ir.device_info import choose_device

    if simulated:
        for device in simulated_devices():
            typer.echo(one_line(f"{device.name} [{device.driver_version}; Vulkan {device.api_version}]"))
        return
    try:
        found = list_devices()
    except NoDeviceError as error:
        raise NoDeviceError(
            f"{error}\nThe simulator needs no driver: see `vkrun devices --simulated`"
        ) from None
    default = choose_device(found, None)
    for device in found:
        facts = f"{device.kind}; {device.driver} {device.driver_version}; Vulkan {device.api_version}"
        mark = " (default)" if device == default else ""
        typer.echo(one_line(f"{device.index}: {device.name} [{facts}]{mark}"))

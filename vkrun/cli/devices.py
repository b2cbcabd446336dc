"""`vkrun devices`."""

import typer

from vkrun.text import one_line


def devices() -> None:
    """List the Vulkan devices, or say what to install."""
    from vkrun.core.device_info import choose_device
    from vkrun.gpu import list_devices

    found = list_devices()
    default = choose_device(found, None)
    for device in found:
        facts = f"{device.kind}; {device.driver} {device.driver_version}; Vulkan {device.api_version}"
        mark = " (default)" if device == default else ""
        typer.echo(one_line(f"{device.index}: {device.name} [{facts}]{mark}"))

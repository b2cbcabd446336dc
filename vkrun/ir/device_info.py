"""How a device is described and chosen."""

from collections.abc import Sequence
from dataclasses import dataclass

from vkrun.ir.errors import NoDeviceError

KINDS_BEST_FIRST = ("discrete", "integrated", "virtual", "other", "cpu")
SIMULATED = "sim:"  # how the name of a simulated device begins


@dataclass(frozen=True)
class DeviceInfo:
    index: int
    name: str
    kind: str
    driver: str  # as "llvmpipe"
    driver_version: str  # as "Mesa 26.2.3 (LLVM 23.1.3)"
    api_version: str  # as "1.4.354"


def choose_device(devices: Sequence[DeviceInfo], choice: str | int | None) -> DeviceInfo:
    """The best device with that index, or that text in its name or driver. There is no fallback."""
    text = "" if choice is None else str(choice).strip().lower()
    if text.isdecimal() and len(text) < 3:  # longer numbers are parts of names, as "4090"
        matches = [device for device in devices if device.index == int(text)]
    else:
        text = text.replace("lavapipe", "llvmpipe")  # the driver's two names
        matches = [d for d in devices if text in f"{d.name} {d.driver} {d.driver_version}".lower()]
    if not matches:
        found = "; ".join(f"{device.index}: {device.name}" for device in devices)
        raise NoDeviceError(f"no Vulkan device matches {choice!r} (found: {found})")
    # Of two equal kinds, the one with the newer Vulkan; then the loader's order.
    return min(
        matches,
        key=lambda d: (KINDS_BEST_FIRST.index(d.kind), [-int(part) for part in d.api_version.split(".")[:2]]),
    )

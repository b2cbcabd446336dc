"""What is known of drivers and their GPUs that Vulkan has no query for."""

import re

from vkrun.ir.device_info import DeviceInfo
from vkrun.ir.errors import NoDeviceError

_AMD, _ARM, _NVIDIA = 0x1002, 0x13B5, 0x10DE  # vendor ids
_REGISTERS = {_AMD: 255, _ARM: 64, _NVIDIA: 255}
_USUAL_REGISTERS = 128  # Apple's, Intel's and Qualcomm's
_LLVMPIPE_LOOP_PASSES = 65535  # older releases end loops silently after these


def check_usable(device: DeviceInfo) -> None:
    if device.driver == "MoltenVK" and _release(device.driver_version) < (1, 3):
        raise NoDeviceError(
            f"MoltenVK {device.driver_version} cannot specialize the size of an array; "
            "vkrun needs MoltenVK 1.3 or newer"
        )
    if _release(device.api_version) < (1, 2):
        raise NoDeviceError(f"{device.name} has Vulkan {device.api_version}; vkrun needs 1.2")


def registers(device: DeviceInfo, vendor: int) -> int:
    """A CPU's compiler spills as a matter of course, so it is given as many as any GPU."""
    return max(_REGISTERS.values()) if device.kind == "cpu" else _REGISTERS.get(vendor, _USUAL_REGISTERS)


def cache_bytes(vendor: int, cores: int) -> int:
    """NVIDIA's GPUs of 100 cores or more have 40 MB or more, in which a line may stand twice."""
    return 20 << 20 if vendor == _NVIDIA and cores >= 100 else 0


def packs_to_nearest(device: DeviceInfo) -> bool:
    """Only where the suite has been run with it."""
    return device.driver == "NVIDIA"


def loop_passes(device: DeviceInfo) -> int | None:
    return _LLVMPIPE_LOOP_PASSES if device.driver == "llvmpipe" else None


def _release(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)))

"""From `--device` to what runs the Plans."""

from vkrun.backends.sim.device import Simulator
from vkrun.backends.sim.profile import load_profile, profile_names
from vkrun.backends.vulkan import list_devices, open_device
from vkrun.ir.device_info import SIMULATED, DeviceInfo, choose_device
from vkrun.ir.executor import Executor


def is_simulated(choice: str | int | None) -> bool:
    return str(choice).startswith(SIMULATED)


def simulated_devices() -> list[DeviceInfo]:
    return [load_profile(name).info for name in profile_names()]


def describe(choice: str | int | None) -> DeviceInfo:
    """The device that a choice selects, without opening it."""
    return load_profile(str(choice)).info if is_simulated(choice) else choose_device(list_devices(), choice)


def open_executor(choice: str | int | None, *, validate: bool = False, printf: bool = False) -> Executor:
    if is_simulated(choice):
        return Simulator(str(choice))
    return open_device(choice, validate=validate, printf=printf)

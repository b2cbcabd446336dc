"""Devices, memory and pipelines; executing and timing a Plan. Importing this does not load Vulkan."""

from contextlib import ExitStack
from typing import TYPE_CHECKING

from vkrun.ir.device_info import DeviceInfo

if TYPE_CHECKING:
    from vkrun.backends.vulkan.guarded import GuardedGpu


def list_devices() -> list[DeviceInfo]:
    """Every device, in the loader's order. Raises NoDeviceError, with what to install, if there is none."""
    from vkrun.backends.vulkan.instance import Instance

    with Instance() as instance:
        return [adapter.info for adapter in instance.adapters()]


def open_device(
    choice: str | int | None = None,
    *,
    validate: bool = False,
    robust: bool = True,
    cached: bool = True,
    printf: bool = False,
) -> "GuardedGpu":
    """Open a device by index or part of its name; by default, the best.

    `validate` adds the Khronos layer. `robust` has the driver check a shader's accesses to its bindings.
    `cached` keeps compiled pipelines in the user's cache folder. `printf` collects what shaders print.
    """
    from vkrun.backends.vulkan.guarded import GuardedGpu

    with ExitStack() as opened:
        gpu = opened.enter_context(
            GuardedGpu(choice, validate=validate, robust=robust, cached=cached, printf=printf)
        )
        gpu.probe()
        opened.pop_all()
    return gpu

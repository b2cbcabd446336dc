"""Loads Vulkan, and turns its failures into vkrun's errors."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from vkrun.backends.vulkan.loader_search import import_vulkan
from vkrun.ir.errors import DeviceError, DeviceLostError, NoDeviceError

Handle = Any  # a cffi object

WHAT_TO_INSTALL = (
    "Install the Vulkan loader and your GPU's driver, or lavapipe to run on the CPU: "
    "`apt install libvulkan1 mesa-vulkan-drivers`, "
    "`conda install -c conda-forge libvulkan-loader mesa-lavapipe`, "
    "or on macOS `brew install vulkan-loader molten-vk`."
)

try:
    vk: Any = import_vulkan()
except OSError as _error:
    raise NoDeviceError(f"the Vulkan loader does not load. {WHAT_TO_INSTALL} ({_error})") from None

ffi: Any = vk.ffi
lib: Any = vk.lib  # the bare functions, some ten times quicker to call than the wrappers


@contextmanager
def driver_call(purpose: str) -> Iterator[None]:
    try:
        yield
    except vk.VkErrorDeviceLost:
        raise DeviceLostError(f"the device was lost while trying to {purpose}") from None
    except (vk.VkErrorOutOfDeviceMemory, vk.VkErrorOutOfHostMemory):
        raise DeviceError(f"out of memory: could not {purpose}") from None
    except vk.VkError as error:
        raise DeviceError(f"the driver could not {purpose}: {type(error).__name__}") from None


def check(result: int, purpose: str) -> None:
    """For the result of a bare function."""
    if result != vk.VK_SUCCESS:
        with driver_call(purpose):
            raise vk.exception_codes.get(result, vk.VkErrorUnknown)


def text(value: Any) -> str:
    return value if isinstance(value, str) else str(ffi.string(value).decode(errors="replace"))

"""Vulkan compute kernels for convolution, pooling and binary operations, and a runner that judges them.

    y = vkrun.conv(x, w, padding="same", activation="relu")  # arrays in, an array out
    t = vkrun.Device().tensor(y) * 2  # a Tensor stays on the device
    report = vkrun.run("cases.yaml")  # judge kernels on a file of cases

The names in `__all__` are the public interface; the submodules are private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from vkrun.core.errors import Error as Error

if TYPE_CHECKING:
    from vkrun.api.device import Device as Device
    from vkrun.api.device import devices as devices
    from vkrun.api.tensor import Tensor as Tensor
    from vkrun.batch.outcome import Report as Report
    from vkrun.core.device_info import DeviceInfo as DeviceInfo
    from vkrun.ops.binary.functions import *  # noqa: F403
    from vkrun.ops.conv.backward.functions import *  # noqa: F403
    from vkrun.ops.conv.functions import *  # noqa: F403
    from vkrun.ops.pool.backward.functions import *  # noqa: F403
    from vkrun.ops.pool.functions import *  # noqa: F403
    from vkrun.runner import run as run

    __version__: str

# Each is imported when first used, so that `vkrun --help` waits for neither NumPy nor Vulkan.
_HOMES = {
    "api.device": "Device devices",
    "api.tensor": "Tensor",
    "core.device_info": "DeviceInfo",
    "ops.conv.functions": "conv",
    "ops.conv.backward.functions": "conv_transpose conv_input_grad conv_weight_grad",
    "ops.pool.functions": "max_pool max_pool_with_argmax avg_pool",
    "ops.pool.backward.functions": "max_unpool max_pool_grad avg_pool_grad",
    "ops.binary.functions": "add sub mul div floor_div mod pow maximum minimum squared_difference atan2 "
    "prelu elu_grad equal not_equal greater greater_equal less less_equal "
    "logical_and logical_or logical_xor",
    "batch.outcome": "Report",
    "runner": "run",
}
_HOME_OF = {name: module for module, names in _HOMES.items() for name in names.split()}

if not TYPE_CHECKING:
    __all__ = ["Error", *_HOME_OF]

    def __getattr__(name: str) -> Any:
        if name == "__version__":
            return import_module("importlib.metadata").version("vkrun")
        if name not in _HOME_OF:
            raise AttributeError(f"module 'vkrun' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"vkrun.{_HOME_OF[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted([*__all__, "__version__"])

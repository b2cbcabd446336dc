"""Vulkan compute kernels for neural networks, and a runner that judges them.

    y = vkrun.conv(x, w, padding="same", activation="relu")  # arrays in, an array out
    t = vkrun.Device().tensor(y) * 2  # a Tensor stays on the device
    report = vkrun.run("cases.yaml")  # judge kernels on a file of cases

The names in `dir(vkrun)` are the public interface; the submodules are private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from vkrun.ir.errors import Error as Error

if TYPE_CHECKING:
    from vkrun.batch.outcome import Report as Report
    from vkrun.cli.runner import run as run
    from vkrun.frontends.python.device import Device as Device
    from vkrun.frontends.python.device import devices as devices
    from vkrun.frontends.python.exporting import export as export
    from vkrun.frontends.python.functions.binary import *  # noqa: F403
    from vkrun.frontends.python.functions.conv import *  # noqa: F403
    from vkrun.frontends.python.functions.elementwise import *  # noqa: F403
    from vkrun.frontends.python.functions.movement import *  # noqa: F403
    from vkrun.frontends.python.functions.pool import *  # noqa: F403
    from vkrun.frontends.python.functions.products import *  # noqa: F403
    from vkrun.frontends.python.functions.reduction import *  # noqa: F403
    from vkrun.frontends.python.jit import jit as jit
    from vkrun.frontends.python.network import Network as Network
    from vkrun.frontends.python.network import load as load
    from vkrun.frontends.python.shader import shader as shader
    from vkrun.frontends.python.tensor import Tensor as Tensor
    from vkrun.ir.device_info import DeviceInfo as DeviceInfo

    __version__: str

# Each is imported when first used, so that `vkrun --help` waits for neither NumPy nor Vulkan.
_HOMES = {
    "frontends.python.device": "Device devices",
    "frontends.python.exporting": "export",
    "frontends.python.jit": "jit",
    "frontends.python.network": "load Network",
    "frontends.python.shader": "shader",
    "frontends.python.tensor": "Tensor",
    "ir.device_info": "DeviceInfo",
    "frontends.python.functions.conv": "conv conv_transpose conv_input_grad conv_weight_grad "
    "expand_depthwise",
    "frontends.python.functions.pool": "max_pool max_pool_with_argmax avg_pool "
    "max_unpool max_pool_grad avg_pool_grad",
    "frontends.python.functions.binary": "add sub mul div floor_div mod pow maximum minimum "
    "squared_difference atan2 prelu elu_grad equal not_equal greater greater_equal less less_equal "
    "logical_and logical_or logical_xor",
    "frontends.python.functions.elementwise": "elementwise where cast clip leaky_relu hardsigmoid elu celu "
    "selu abs neg sign floor ceil round reciprocal sqrt rsqrt exp log sin cos tan asin acos atan sinh "
    "cosh tanh asinh acosh atanh erf isnan isinf logical_not bitwise_not relu relu6 sigmoid gelu "
    "gelu_tanh silu hardswish softplus softsign mish",
    "frontends.python.functions.movement": "transpose slice expand pad concat split gather pixel_shuffle "
    "pixel_unshuffle resize",
    "frontends.python.functions.reduction": "sum mean prod max min argmax argmin softmax log_softmax "
    "layer_norm rms_norm group_norm instance_norm",
    "frontends.python.functions.products": "matmul attention excite",
    "batch.outcome": "Report",
    "cli.runner": "run",
}
_HOME_OF = {name: module for module, names in _HOMES.items() for name in names.split()}
_BUILT_IN = (
    "abs",
    "max",
    "min",
    "round",
    "slice",
    "sum",
)  # `from vkrun import *` leaves Python's own in place

if not TYPE_CHECKING:
    __all__ = ["Error", *(name for name in _HOME_OF if name not in _BUILT_IN)]

    def __getattr__(name: str) -> Any:
        if name == "__version__":
            return import_module("importlib.metadata").version("vkrun")
        if name not in _HOME_OF:
            raise AttributeError(f"module 'vkrun' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"vkrun.{_HOME_OF[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted(["Error", *_HOME_OF, "__version__"])

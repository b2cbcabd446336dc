"""The binary op functions."""

from typing import Any, Protocol, overload

from numpy.typing import ArrayLike

from vkrun.api.device import Tensor
from vkrun.api.execute import DeviceChoice, execute
from vkrun.core.plan import Array


class _Binary(Protocol):
    @overload
    def __call__(
        self, a: Tensor, b: ArrayLike, *, kernel: str = ..., device: DeviceChoice = ...
    ) -> Tensor: ...
    @overload
    def __call__(
        self, a: ArrayLike, b: Tensor, *, kernel: str = ..., device: DeviceChoice = ...
    ) -> Tensor: ...
    @overload
    def __call__(
        self, a: ArrayLike, b: ArrayLike, *, kernel: str = ..., device: DeviceChoice = ...
    ) -> Array: ...


def _define(op: str, meaning: str) -> _Binary:
    def function(a: ArrayLike, b: ArrayLike, *, kernel: str = "auto", device: DeviceChoice = None) -> Any:
        return execute(op, (a, b), (), kernel, device)[0]

    function.__name__ = function.__qualname__ = op
    function.__doc__ = f"{meaning}, with a and b broadcast. A Tensor if either is a Tensor, else an array."
    return function


add = _define("add", "a + b")
sub = _define("sub", "a - b")
mul = _define("mul", "a * b")
div = _define("div", "a / b. Integers truncate, and give 0 for a divisor of 0")
floor_div = _define("floor_div", "a // b, as in NumPy")
mod = _define("mod", "a % b, with the sign of b")
pow = _define("pow", "a ** b")
maximum = _define("maximum", "The greater, or NaN if either is NaN")
minimum = _define("minimum", "The lesser, or NaN if either is NaN")
squared_difference = _define("squared_difference", "(a - b) ** 2")
atan2 = _define("atan2", "The angle of the point (b, a)")
prelu = _define("prelu", "a if a >= 0, else a * b")
elu_grad = _define("elu_grad", "a if b >= 0, else a * (b + 1)")
equal = _define("equal", "a == b")
not_equal = _define("not_equal", "a != b")
greater = _define("greater", "a > b")
greater_equal = _define("greater_equal", "a >= b")
less = _define("less", "a < b")
less_equal = _define("less_equal", "a <= b")
logical_and = _define("logical_and", "a and b")
logical_or = _define("logical_or", "a or b")
logical_xor = _define("logical_xor", "a != b, on bool")

"""The binary op functions."""

from typing import Unpack

from vkrun.frontends.python.arrays import Input
from vkrun.frontends.python.functions.define import Keywords, OpFunction, op_function
from vkrun.frontends.python.tensor import Tensor
from vkrun.ir.plan import Array
from vkrun.ops.binary.problem import OPERATIONS


def _define(op: str, meaning: str) -> OpFunction[..., Tensor, Array]:
    def function(a: Input, b: Input, **keywords: Unpack[Keywords]) -> None: ...

    result = "the type bool" if OPERATIONS[op].gives_bool else "the type of the inputs"
    function.__name__ = function.__qualname__ = op
    function.__doc__ = f"""{meaning}

    The shapes broadcast as in NumPy. The result has {result}.

    Args:
        a, b: Both of one type, among {", ".join(OPERATIONS[op].types)}.
            A Python number or list takes the type of the other, which it must fit.
    """
    return op_function(function)


add = _define("add", "Compute a + b for each element.")
sub = _define("sub", "Compute a - b for each element.")
mul = _define("mul", "Compute a * b for each element.")
div = _define("div", "Compute a / b for each element. Integers truncate, and give 0 for a divisor of 0.")
floor_div = _define("floor_div", "Compute a // b for each element, rounding down as NumPy does.")
mod = _define("mod", "Compute a % b for each element. The remainder has the sign of b.")
pow = _define("pow", "Compute a ** b for each element.")
maximum = _define("maximum", "Take the greater of a and b for each element, or NaN if either is NaN.")
minimum = _define("minimum", "Take the lesser of a and b for each element, or NaN if either is NaN.")
squared_difference = _define("squared_difference", "Compute (a - b) ** 2 for each element.")
atan2 = _define("atan2", "Compute the angle of each point (b, a), in radians from -pi to pi.")
prelu = _define("prelu", "Keep a where it is not negative, and multiply it by the slope b elsewhere.")
elu_grad = _define(
    "elu_grad", "Carry the gradient a through an ELU that gave b: a if b >= 0, else a * (b + 1)."
)
equal = _define("equal", "Test a == b for each element.")
not_equal = _define("not_equal", "Test a != b for each element.")
greater = _define("greater", "Test a > b for each element.")
greater_equal = _define("greater_equal", "Test a >= b for each element.")
less = _define("less", "Test a < b for each element.")
less_equal = _define("less_equal", "Test a <= b for each element.")
logical_and = _define("logical_and", "Test for each element whether both a and b are true.")
logical_or = _define("logical_or", "Test for each element whether a or b is true.")
logical_xor = _define("logical_xor", "Test for each element whether just one of a and b is true.")

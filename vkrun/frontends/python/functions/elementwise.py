"""The elementwise functions."""

from typing import Any, Unpack

from numpy.typing import DTypeLike

from vkrun.frontends.python.arrays import Input
from vkrun.frontends.python.functions.define import Keywords, OpFunction, op_function
from vkrun.frontends.python.tensor import Tensor
from vkrun.ir.plan import Array
from vkrun.ops.elementwise.steps import SELU, STEPS


@op_function
def elementwise(
    program: Any,
    a: Input,
    b: Input | None = None,
    c: Input | None = None,
    d: Input | None = None,
    e: Input | None = None,
    f: Input | None = None,
    **keywords: Unpack[Keywords],
) -> None:
    """Compute a formula for each element, in one dispatch. Floats are float32 until the result is stored.

    >>> vkrun.elementwise(("relu", ("add", ("mul", "a", 2), "b")), np.float32([1, -3]), 1).tolist()
    [3.0, 0.0]

    Args:
        program: A step and its operands. An operand is the name of an input, a number, or another such tuple.
            The steps are named as the elementwise and binary functions are, and there may be 16 of them.
        a, b, c, d, e, f: The inputs, of any real types. Their shapes broadcast as in NumPy.
    """


@op_function
def where(condition: Input, a: Input, b: Input, **keywords: Unpack[Keywords]) -> None:
    """Take a where the condition holds, and b elsewhere. The shapes broadcast as in NumPy.

    >>> vkrun.where([True, False], np.int32([1, 2]), 0).tolist()
    [1, 0]

    Args:
        condition: Of bool.
        a, b: Both of one real type.
    """


@op_function
def cast(x: Input, to: DTypeLike, **keywords: Unpack[Keywords]) -> None:
    """Convert each element. A float is rounded to the nearest, or toward zero for an integer type.

    >>> vkrun.cast(np.float32([1.9, -1.9]), "int64").tolist()
    [1, -1]

    Args:
        x: Of float32, float16, bfloat16, bool or any integer type.
        to: Another of those types. An integer that it cannot hold wraps around.
    """


@op_function
def clip(x: Input, min: float | None = None, max: float | None = None, **keywords: Unpack[Keywords]) -> None:
    """Limit each element to a range. NaN stays.

    Args:
        x: Of floats or integers.
        min, max: The ends of the range. One that is None does not limit it.
    """


@op_function
def leaky_relu(x: Input, slope: float = 0.01, **keywords: Unpack[Keywords]) -> None:
    """Multiply each negative element by a slope.

    Args:
        x: Of floats.
        slope: A number. For a tensor of slopes there is `prelu`.
    """


@op_function
def hardsigmoid(x: Input, slope: float = 1 / 6, offset: float = 0.5, **keywords: Unpack[Keywords]) -> None:
    """Compute slope * x + offset for each element, and clip it to the range from 0 to 1.

    Args:
        x: Of floats.
        slope, offset: The defaults are PyTorch's. ONNX's default slope is 0.2.
    """


@op_function
def elu(x: Input, alpha: float = 1.0, **keywords: Unpack[Keywords]) -> None:
    """Replace each negative element by alpha * (exp(x) - 1).

    Args:
        x: Of floats.
        alpha: Far below zero, the result is -alpha.
    """


@op_function
def celu(x: Input, alpha: float = 1.0, **keywords: Unpack[Keywords]) -> None:
    """Replace each negative element by alpha * (exp(x / alpha) - 1).

    Args:
        x: Of floats.
        alpha: Far below zero, the result is -alpha.
    """


@op_function
def selu(
    x: Input, alpha: float = SELU["alpha"], gamma: float = SELU["gamma"], **keywords: Unpack[Keywords]
) -> None:
    """Compute gamma * elu(x, alpha) for each element.

    Args:
        x: Of floats.
        alpha, gamma: The defaults keep a mean of 0 and a variance of 1.
    """


def _define(op: str, meaning: str) -> OpFunction[..., Tensor, Array]:
    def function(x: Input, **keywords: Unpack[Keywords]) -> None: ...

    function.__name__ = function.__qualname__ = op
    function.__doc__ = f"{meaning}\n\nArgs:\n    x: Of {', '.join(STEPS[op].types)}."
    return op_function(function)


abs = _define("abs", "Take the magnitude of each element.")
neg = _define("neg", "Negate each element.")
sign = _define("sign", "Give -1, 0 or 1 for each element, and NaN for NaN.")
floor = _define("floor", "Round each element down.")
ceil = _define("ceil", "Round each element up.")
round = _define("round", "Round each element to the nearest whole number, and a tie to the even one.")
reciprocal = _define("reciprocal", "Compute 1 / x for each element.")
sqrt = _define("sqrt", "Take the square root of each element.")
rsqrt = _define("rsqrt", "Compute 1 / sqrt(x) for each element.")
exp = _define("exp", "Compute e ** x for each element.")
log = _define("log", "Take the natural logarithm of each element.")
sin = _define("sin", "Take the sine of each element, in radians.")
cos = _define("cos", "Take the cosine of each element, in radians.")
tan = _define("tan", "Take the tangent of each element, in radians.")
asin = _define("asin", "Take the arc sine of each element.")
acos = _define("acos", "Take the arc cosine of each element.")
atan = _define("atan", "Take the arc tangent of each element.")
sinh = _define("sinh", "Take the hyperbolic sine of each element.")
cosh = _define("cosh", "Take the hyperbolic cosine of each element.")
tanh = _define("tanh", "Take the hyperbolic tangent of each element.")
asinh = _define("asinh", "Take the inverse hyperbolic sine of each element.")
acosh = _define("acosh", "Take the inverse hyperbolic cosine of each element.")
atanh = _define("atanh", "Take the inverse hyperbolic tangent of each element.")
erf = _define("erf", "Compute the error function of each element.")
isnan = _define("isnan", "Test whether each element is NaN. The result is bool.")
isinf = _define("isinf", "Test whether each element is infinite. The result is bool.")
logical_not = _define("logical_not", "Test whether each element is false.")
bitwise_not = _define("bitwise_not", "Invert the bits of each element.")
relu = _define("relu", "Compute max(x, 0) for each element.")
relu6 = _define("relu6", "Clip each element to the range from 0 to 6.")
sigmoid = _define("sigmoid", "Compute 1 / (1 + exp(-x)) for each element.")
gelu = _define("gelu", "Compute x * (1 + erf(x / sqrt(2))) / 2 for each element.")
gelu_tanh = _define("gelu_tanh", "Compute the approximation of GELU by tanh for each element.")
silu = _define("silu", "Compute x * sigmoid(x) for each element.")
hardswish = _define("hardswish", "Compute x * relu6(x + 3) / 6 for each element.")
softplus = _define("softplus", "Compute log(1 + exp(x)) for each element.")
softsign = _define("softsign", "Compute x / (1 + abs(x)) for each element.")
mish = _define("mish", "Compute x * tanh(softplus(x)) for each element.")

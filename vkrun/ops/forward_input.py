"""The `input_shape` of an op that runs a window backwards: the shape of the forward op's x."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from vkrun.ir.attributes import Attributes, is_list, refuse, whole_number
from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Spec
from vkrun.ir.problem import check_size
from vkrun.ir.window import spatial_rank


def read_input_shape(inputs: Mapping[str, Spec], name: str, attributes: Attributes) -> Spec:
    """The forward x, with the type and the rank of the input that is named."""
    shape, axes = attributes.get("input_shape"), spatial_rank(inputs[name], name) + 2
    if shape is None:
        raise refuse("input_shape", "the attribute 'input_shape' is missing")
    if not is_list(shape) or len(shape) != axes:
        raise refuse(
            "input_shape",
            f"input_shape is the whole shape of the forward x: {axes} sizes, as {name} has, not {shape!r}",
        )
    x = Spec(tuple(whole_number("input_shape", size, least=0) for size in shape), inputs[name].dtype)
    check_size("the forward x", x, ("attrs", "input_shape"))
    return x


@contextmanager
def blaming_input_shape() -> Iterator[None]:
    """Around the checks of the forward op, whose x is no input here."""
    try:
        yield
    except ProblemError as error:
        if error.where != ("inputs", "x"):
            raise
        raise refuse("input_shape", f"input_shape does not fit: {error}") from None


def check_shape(inputs: Mapping[str, Spec], name: str, shape: tuple[int, ...], whose: str) -> None:
    if inputs[name].shape != shape:
        raise ProblemError(
            f"{name} must have shape {list(shape)}, that of {whose}, not {list(inputs[name].shape)}",
            ("inputs", name),
        )

"""Axes, shapes and attributes, for the families whose ops take tensors of any rank."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest

from vkrun.ir.attributes import Attributes, is_list, refuse, whole_number
from vkrun.ir.errors import Location, ProblemError
from vkrun.ir.plan import Spec
from vkrun.ir.problem import ELEMENT_LIMIT, FLOATS, check_type

RANK_LIMIT = 8
Shape = tuple[int, ...]


def check_ranks(inputs: Mapping[str, Spec]) -> None:
    for name, spec in inputs.items():
        if len(spec.shape) > RANK_LIMIT:
            raise ProblemError(
                f"{name} has {len(spec.shape)} axes, past the limit of {RANK_LIMIT}", ("inputs", name)
            )


def required(name: str, value: object) -> object:
    if value is None:
        raise refuse(name, f"the attribute {name!r} is missing")
    return value


def as_list(value: object) -> Sequence[object]:
    return value if is_list(value) else [value]


def integers(name: str, value: object, least: int = -ELEMENT_LIMIT) -> Shape:
    """A list of whole numbers, for which one number may stand."""
    return tuple(whole_number(name, item, least) for item in as_list(required(name, value)))


def read_axis(name: str, value: object, rank: int) -> int:
    """A negative axis counts from the last."""
    axis = whole_number(name, required(name, value), -ELEMENT_LIMIT)
    if not -rank <= axis < rank:
        raise refuse(name, f"{name} names axis {axis}, but the tensor has {rank} axes")
    return axis % rank


def read_axes(name: str, value: object, rank: int) -> Shape:
    axes = tuple(read_axis(name, item, rank) for item in as_list(value))
    if len(set(axes)) < len(axes):
        raise refuse(name, f"{name} names an axis twice: {list(axes)}")
    return axes


def broadcast(shapes: Mapping[str, Shape], where: Location = ("inputs",)) -> Shape:
    """As in NumPy."""
    sizes = [set(each) - {1} for each in zip_longest(*map(reversed, shapes.values()), fillvalue=1)]
    if any(len(each) > 1 for each in sizes):
        listed = " and ".join(f"{name} of shape {list(shape)}" for name, shape in shapes.items())
        raise ProblemError(f"{listed} do not broadcast", where)
    return tuple(max(each, default=1) for each in reversed(sizes))


def broadcast_strides(shape: Shape, rank: int) -> Shape:
    """In elements, for a tensor that is stretched to so many axes. An axis of size 1 has stride 0."""
    padded = Spec((1,) * (rank - len(shape)) + shape, "bool")
    return tuple(stride * (size > 1) for size, stride in zip(padded.shape, padded.strides, strict=True))


def check_stretches(name: str, spec: Spec, subject: str, shape: Shape) -> None:
    pairs = zip(reversed(spec.shape), reversed(shape), strict=False)
    if len(spec.shape) > len(shape) or any(own not in (1, size) for own, size in pairs):
        raise ProblemError(
            f"{name} of shape {list(spec.shape)} does not broadcast to {subject}, {list(shape)}",
            ("inputs", name),
        )


def check_shapes(inputs: Mapping[str, Spec], shapes: Mapping[str, Shape]) -> None:
    """Of those inputs that are given."""
    for name, shape in shapes.items():
        if name in inputs and inputs[name].shape != shape:
            message = f"{name} must have shape {list(shape)}, not {list(inputs[name].shape)}"
            raise ProblemError(message, ("inputs", name))


def check_float_operands(
    op: str, inputs: Mapping[str, Spec], first: str, any_types: bool, also: Mapping[str, tuple[str, ...]]
) -> None:
    """All have the float type of the first, or one that `also` lists for them."""
    floats, dtype = (*FLOATS, "float64") if any_types else FLOATS, inputs[first].dtype
    check_type(f"{first} of {op}", dtype, floats, ("inputs", first))
    for name, spec in inputs.items():
        allowed = dict.fromkeys((*(floats if any_types else [dtype]), *also.get(name, ())))
        check_type(f"{name} of {op} on {dtype}", spec.dtype, tuple(allowed), ("inputs", name))


def read_sum_type(op: str, attributes: Attributes, any_types: bool) -> str:
    """A user's shader may declare another than the built-in kernels' float32."""
    return attributes.dtype("acc_dtype", (*FLOATS, "float64") if any_types else ("float32",), f"of {op}")

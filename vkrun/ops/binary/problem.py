"""Broadcast binary operations."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import zip_longest

from vkrun.ir.attributes import Attributes
from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Spec
from vkrun.ir.problem import FLOATS, Problem, check_type

RANK_LIMIT = 8
_NUMBERS = (*FLOATS, "int32")


@dataclass(frozen=True)
class Operation:
    types: tuple[str, ...]
    gives_bool: bool = False


OPERATIONS = {
    "add": Operation((*_NUMBERS, "complex64")),
    "sub": Operation((*_NUMBERS, "complex64")),
    "mul": Operation((*_NUMBERS, "complex64")),
    "div": Operation(_NUMBERS),
    "floor_div": Operation(_NUMBERS),
    "mod": Operation(_NUMBERS),
    "pow": Operation(_NUMBERS),
    "maximum": Operation(_NUMBERS),
    "minimum": Operation(_NUMBERS),
    "squared_difference": Operation(_NUMBERS),
    "atan2": Operation(FLOATS),
    "prelu": Operation(FLOATS),
    "elu_grad": Operation(FLOATS),
    "equal": Operation((*_NUMBERS, "bool"), gives_bool=True),
    "not_equal": Operation((*_NUMBERS, "bool"), gives_bool=True),
    "greater": Operation(_NUMBERS, gives_bool=True),
    "greater_equal": Operation(_NUMBERS, gives_bool=True),
    "less": Operation(_NUMBERS, gives_bool=True),
    "less_equal": Operation(_NUMBERS, gives_bool=True),
    "logical_and": Operation(("bool",), gives_bool=True),
    "logical_or": Operation(("bool",), gives_bool=True),
    "logical_xor": Operation(("bool",), gives_bool=True),
}


@dataclass(frozen=True)
class Broadcast(Problem):
    """y = op(a, b), with a and b broadcast as in NumPy."""


def make_binary(op: str, inputs: Mapping[str, Spec], _: Attributes, any_types: bool) -> Broadcast:
    a, b = inputs["a"], inputs["b"]
    operation = OPERATIONS[op]
    for name, spec in inputs.items():
        if not any_types:
            check_type(f"{name} of {op}", spec.dtype, operation.types, ("inputs", name))
        if len(spec.shape) > RANK_LIMIT:
            raise ProblemError(
                f"{name} has {len(spec.shape)} axes, past the limit of {RANK_LIMIT}", ("inputs", name)
            )
    if not any_types:
        check_type(f"b, like a of {op},", b.dtype, (a.dtype,), ("inputs", "b"))
    pairs = list(zip_longest(reversed(a.shape), reversed(b.shape), fillvalue=1))[::-1]
    if any(left != right and 1 not in (left, right) for left, right in pairs):
        raise ProblemError(
            f"a of shape {list(a.shape)} and b of shape {list(b.shape)} do not broadcast", ("inputs", "b")
        )
    shape = tuple(right if left == 1 else left for left, right in pairs)
    return Broadcast(op, inputs, {"y": Spec(shape, "bool" if operation.gives_bool else a.dtype)})

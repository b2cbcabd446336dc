"""A Graph as expressions: each tensor is a Value that holds its operands, so a pass can match on its form."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Array, Spec
from vkrun.ir.window import AXIS_LETTERS, spatial_rank
from vkrun.ops.elementwise.problem import INPUTS
from vkrun.ops.reference import compute
from vkrun.ops.registry import make_problem

_COMMUTATIVE = ("add", "mul", "maximum", "minimum")


@dataclass(eq=False, repr=False)
class Value:
    op: str  # or "input", "constant" or "view"
    spec: Spec
    inputs: Mapping[str, "Value"] = field(default_factory=dict)
    attrs: Mapping[str, Any] = field(default_factory=dict)
    output: str = "y"  # which of the op's outputs it is
    array: Array | None = None  # of a constant
    origins: tuple[str, ...] = ()  # the names of the source's nodes that it stands for
    is_fixed: bool = False  # it depends on no input
    users: int = 1  # as the running pass counted them

    @property
    def shape(self) -> tuple[int, ...]:
        return self.spec.shape

    @property
    def rank(self) -> int:
        return len(self.spec.shape)

    @property
    def dtype(self) -> str:
        return self.spec.dtype

    @property
    def x(self) -> "Value":
        if "x" not in self.inputs:
            raise AttributeError("x")  # a pattern reads it before it compares the op, and then does not match
        return self.inputs["x"]

    @property
    def step(self) -> tuple[Any, ...]:
        """If it is one elementwise step, its name and operands, as ("add", x, 3.0). Otherwise ()."""
        name, *operands = self.attrs.get("program", [None])
        if name is None or any(isinstance(each, tuple) for each in operands):
            return ()
        return name, *(self.inputs.get(each, each) for each in operands)


def constant(array: Array) -> Value:
    return Value("constant", Spec.of(array), array=array, is_fixed=True)


def placeholder(spec: Spec, is_fixed: bool = False) -> Value:
    """A tensor of which only the shape and the type are known."""
    return Value("input", spec, is_fixed=is_fixed)


def apply(op: str, inputs: Mapping[str, Value | None], output: str = "y", **attrs: Any) -> Value:
    """Raises ProblemError if the op does not take these. An input of None is left out."""
    given = {name: value for name, value in inputs.items() if value}
    problem = make_problem(op, {name: value.spec for name, value in given.items()}, attrs)
    is_fixed = all(value.is_fixed for value in given.values())
    return Value(op, problem.outputs[output], given, attrs, output, is_fixed=is_fixed)


def changed(value: Value, inputs: Mapping[str, Value], /, **attrs: Any) -> Value:
    """The same op, with these inputs and attributes added or replaced."""
    return apply(value.op, {**value.inputs, **inputs}, value.output, **{**value.attrs, **attrs})


def step(name: str, *operands: Any) -> Value:
    """One elementwise step on Values and numbers. A constant of one element becomes a number.

    A step on constants alone is computed at once.
    """
    if name in _COMMUTATIVE:  # what is fixed comes last, where patterns look for it
        operands = tuple(sorted(operands, key=lambda each: not _varies(each)))
    typed = operands[1:] if name == "where" else operands  # a number takes the type of another of these
    rank = max((each.rank for each in typed if _varies(each)), default=-1)
    operands = tuple(
        each.array.item() if _is_constant(each) and each.spec.size == 1 and each.rank <= rank else each
        for each in operands
    )
    letters = dict(
        zip(dict.fromkeys(each for each in operands if isinstance(each, Value)), INPUTS, strict=False)
    )
    program = name, *(letters[each] if isinstance(each, Value) else each for each in operands)
    result = apply("elementwise", {letter: value for value, letter in letters.items()}, program=program)
    arrays = {letter: value.array for value, letter in letters.items() if value.array is not None}
    if len(arrays) < len(letters):
        return result
    problem = make_problem(result.op, {name: Spec.of(each) for name, each in arrays.items()}, result.attrs)
    return constant(np.asarray(compute(problem, arrays)["y"]).astype(result.dtype).reshape(result.shape))


def cast(value: Value, dtype: str) -> Value:
    if value.dtype == dtype:
        return value
    return step("cast", value, dtype) if value.array is None else constant(value.array.astype(dtype))


def view(value: Value, shape: Sequence[int]) -> Value:
    """The same elements in another shape."""
    if math.prod(shape) != value.spec.size or min(shape, default=0) < 0:
        raise ProblemError(f"a tensor of shape {list(value.shape)} cannot take the shape {list(shape)}")
    if value.array is not None:
        return constant(value.array.reshape(shape))
    value = stored(value)
    if value.shape == tuple(shape):
        return value
    return Value("view", Spec(tuple(shape), value.dtype), {"x": value}, is_fixed=value.is_fixed)


def stored(value: Value) -> Value:
    """The Value that has its bytes."""
    return value.x if value.op == "view" else value


def with_rank(value: Value, rank: int) -> Value:
    """With the leading axes that broadcasting would give it."""
    return view(value, (1,) * (rank - value.rank) + value.shape)


def transpose(value: Value, axes: Sequence[int]) -> Value:
    if value.array is not None:
        return constant(np.transpose(value.array, axes))
    if value.op == "transpose":
        value, axes = value.x, [value.attrs["axes"][axis] for axis in axes]
    return (
        value if list(axes) == list(range(value.rank)) else apply("transpose", {"x": value}, axes=tuple(axes))
    )


def swapped(value: Value) -> Value:
    """With its last two axes exchanged."""
    return transpose(value, [*range(value.rank - 2), value.rank - 1, value.rank - 2])


def channels_first(x: Value) -> str:
    """The name of that layout."""
    return f"nc{AXIS_LETTERS[spatial_rank(x.spec)]}"


def _is_constant(operand: object) -> bool:
    return isinstance(operand, Value) and operand.array is not None


def _varies(operand: object) -> bool:
    return isinstance(operand, Value) and operand.array is None

"""y = activation(a @ b + bias + residual), with NumPy's broadcasting."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from vkrun.ir.attributes import Attributes, refuse
from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Spec
from vkrun.ir.problem import FLOATS, Problem
from vkrun.numerics.activations import Activation, read_activation
from vkrun.ops.axes import (
    Shape,
    broadcast,
    broadcast_strides,
    check_float_operands,
    check_ranks,
    check_shapes,
    read_sum_type,
)
from vkrun.ops.family import Signature

SIGNATURE = Signature(
    FLOATS,
    ("a", "b"),
    ("transpose_a", "transpose_b", "activation", "math", "acc_dtype"),
    ("bias", "residual"),
    weights="b",
    addends=("bias",),
)


@dataclass(frozen=True)
class Matmul(Problem):
    batch: Shape
    rows: int
    depth: int
    columns: int
    transpose_a: bool
    transpose_b: bool
    activation: Activation
    math: str
    acc_dtype: str

    @property
    def shares_b(self) -> bool:
        """All products have the same right operand, as in a linear layer."""
        return math.prod(self.inputs["b"].shape[:-2]) == 1

    def strides(self, name: str) -> Shape:
        """Of a as [*batch, rows, depth], or of b as [*batch, depth, columns]."""
        shape, transposed = _as_matrices(name, self.inputs[name].shape), getattr(self, f"transpose_{name}")
        *batch, row, column = broadcast_strides(shape, len(self.batch) + 2)
        return (*batch, column, row) if transposed else (*batch, row, column)


def _as_matrices(name: str, shape: Shape) -> Shape:
    """A vector is one row on the left, and one column on the right."""
    return shape if len(shape) > 1 else (1, *shape) if name == "a" else (*shape, 1)


def make_matmul(op: str, inputs: Mapping[str, Spec], attributes: Attributes, any_types: bool) -> Matmul:
    check_ranks(inputs)
    a, b = inputs["a"], inputs["b"]
    check_float_operands(op, inputs, "a", any_types, {"bias": ("float32",)})
    transposed, sides = {name: attributes.flag(f"transpose_{name}") for name in "ab"}, {}
    for name in "ab":
        if len(inputs[name].shape) < 1 + transposed[name]:
            what = "a matrix to transpose" if transposed[name] else "a vector or a matrix"
            raise ProblemError(
                f"{name} must be {what}, but has shape {list(inputs[name].shape)}", ("inputs", name)
            )
        sides[name] = _as_matrices(name, inputs[name].shape)[-2:][:: -1 if transposed[name] else 1]
    (rows, depth), (other_depth, columns) = sides.values()
    if depth != other_depth:
        raise ProblemError(
            f"a of shape {list(a.shape)} has rows of {depth}, "
            f"but b of shape {list(b.shape)} has columns of {other_depth}",
            ("inputs", "b"),
        )
    batch = broadcast({"a's batch": a.shape[:-2], "b's batch": b.shape[:-2]}, ("inputs", "b"))
    y = Spec((*batch, *[rows] * (len(a.shape) > 1), *[columns] * (len(b.shape) > 1)), a.dtype)
    check_shapes(inputs, {"bias": (columns,), "residual": y.shape})
    activation = read_activation(attributes, "activation", integer=False)
    if activation.name == "prelu":
        raise refuse("activation", f"{op} takes any activation of a conv but prelu")
    accuracy = attributes.choice("math", ("strict", "fast", "half"))
    return Matmul(
        op,
        inputs,
        {"y": y},
        batch,
        rows,
        depth,
        columns,
        transposed["a"],
        transposed["b"],
        activation,
        accuracy,
        read_sum_type(op, attributes, any_types),
    )

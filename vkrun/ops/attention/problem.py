"""y = softmax(scale * q k^T + mask) v, for each head of each sequence."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real

import numpy as np

from vkrun.ir.attributes import Attributes, refuse
from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Spec
from vkrun.ir.problem import FLOATS, Problem
from vkrun.ir.shown import shown
from vkrun.ops.axes import check_float_operands, check_stretches, read_sum_type
from vkrun.ops.family import Signature

SIGNATURE = Signature(FLOATS, ("q",), ("scale", "causal", "layout", "acc_dtype"), ("k", "v", "mask"))


@dataclass(frozen=True)
class Attention(Problem):
    batch: int
    heads: int
    key_heads: int  # each serves as many neighbouring heads
    queries: int
    keys: int
    depth: int  # of a query and of a key
    width: int  # of a value
    scale: float
    causal: bool  # query i sees keys 0 to i
    layout: str  # the letters of the axes: batch, heads, length and depth

    @property
    def is_packed(self) -> bool:
        """q holds the keys and the values too, as [batch, length, 3, heads, depth]."""
        return "k" not in self.inputs


def make_attention(op: str, inputs: Mapping[str, Spec], attributes: Attributes, any_types: bool) -> Attention:
    q = inputs["q"]
    check_float_operands(op, inputs, "q", any_types, {"mask": ("float32", "bool")})
    read_sum_type(op, attributes, any_types)  # a verdict takes it from the case
    packed = not inputs.keys() & {"k", "v"}
    layout = attributes.choice("layout", ("blhd",) if packed else ("bhld", "blhd"))
    shapes = _unpacked_shapes(q) if packed else _shapes(inputs)
    (batch, heads, queries, depth), key, value = (
        tuple(shape[layout.index(letter)] for letter in "bhld") for shape in shapes
    )
    _, key_heads, keys, _ = key
    if (key[0], key[3]) != (batch, depth) or (heads % key_heads if key_heads else heads):
        raise ProblemError(
            f"k of shape {list(shapes[1])} ({layout}) needs the batch and the depth of q, {list(shapes[0])}, "
            "and a number of heads that divides that of q",
            ("inputs", "k"),
        )
    if value[:3] != key[:3]:
        message = f"v of shape {list(shapes[2])} must match k, {list(shapes[1])}, but for its last axis"
        raise ProblemError(message, ("inputs", "v"))
    if "mask" in inputs:
        check_stretches("mask", inputs["mask"], "the scores", (batch, heads, queries, keys))
    scale = attributes.get("scale", 1 / math.sqrt(depth or 1))
    if isinstance(scale, bool) or not isinstance(scale, Real) or scale < -1e38 or not scale < 1e38:
        raise refuse("scale", f"scale must be a finite float32 number, not {shown(scale)}")
    y = Spec((*shapes[0][:3], value[3]), q.dtype)
    sizes = batch, heads, key_heads, queries, keys, depth, value[3]
    return Attention(
        op, inputs, {"y": y}, *sizes, float(np.float32(float(scale))), attributes.flag("causal"), layout
    )


def _unpacked_shapes(q: Spec) -> list[tuple[int, ...]]:
    if len(q.shape) != 5 or q.shape[2] != 3:
        message = (
            f"without k and v, q must be [batch, length, 3, heads, depth], but has shape {list(q.shape)}"
        )
        raise ProblemError(message, ("inputs", "q"))
    return [q.shape[:2] + q.shape[3:]] * 3


def _shapes(inputs: Mapping[str, Spec]) -> list[tuple[int, ...]]:
    for name in "qkv":
        if name not in inputs:
            raise ProblemError(f"attention needs the input {name!r}", ("inputs",))
        if len(inputs[name].shape) != 4:
            message = f"{name} needs four axes, but has shape {list(inputs[name].shape)}"
            raise ProblemError(message, ("inputs", name))
    return [inputs[name].shape for name in "qkv"]

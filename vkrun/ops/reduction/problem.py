"""Every op here gathers a statistic over sets of elements. It gives that, or x normalized by it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real

import numpy as np

from vkrun.ir.attributes import Attributes, refuse, whole_number
from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Spec
from vkrun.ir.problem import FLOATS, Problem, check_type
from vkrun.ir.shown import shown
from vkrun.ir.window import has_channels_first, spatial_rank
from vkrun.ops.axes import Shape, check_ranks, check_shapes, read_axes, read_axis, read_sum_type, required
from vkrun.ops.family import Signature

TOTALS = ("sum", "mean", "prod", "max", "min")
SEARCHES = ("argmax", "argmin")
SOFTMAXES = ("softmax", "log_softmax")
_AFFINE = ("scale", "bias")


def _summing(*attributes: str, affine: tuple[str, ...] = ()) -> Signature:
    return Signature(FLOATS, ("x",), (*attributes, "acc_dtype"), affine, addends=affine)


SIGNATURES = {
    **dict.fromkeys(("sum", "mean"), _summing("axes", "keepdims")),
    "prod": Signature(FLOATS, ("x",), ("axes", "keepdims")),
    **dict.fromkeys(("max", "min"), Signature(FLOATS, ("x",), ("axes", "keepdims"), selects=True)),
    **dict.fromkeys(
        SEARCHES, Signature(FLOATS, ("x",), ("axis", "keepdims", "last", "out_dtype"), positions=("y",))
    ),
    **dict.fromkeys(SOFTMAXES, _summing("axis")),
    "layer_norm": _summing("axes", "epsilon", affine=_AFFINE),
    "rms_norm": _summing("axes", "epsilon", affine=("scale",)),
    "group_norm": _summing("groups", "epsilon", "layout", affine=_AFFINE),
    "instance_norm": _summing("epsilon", "layout", affine=_AFFINE),
}


@dataclass(frozen=True)
class Reduction(Problem):
    shape: Shape  # as which x is read. A group norm's has the channels as two axes
    axes: Shape  # of that shape, along which a set lies
    channel_axes: Shape = ()  # along which scale and bias vary
    epsilon: float = 0.0
    last: bool = False  # of equal extremes, the last is found

    @property
    def normalizes(self) -> bool:
        return self.op not in TOTALS + SEARCHES

    @property
    def members(self) -> int:
        """Of one set."""
        return math.prod(self.shape[axis] for axis in self.axes)

    @property
    def sets(self) -> int:
        return math.prod(size for axis, size in enumerate(self.shape) if axis not in self.axes)


def make_reduction(op: str, inputs: Mapping[str, Spec], attributes: Attributes, any_types: bool) -> Reduction:
    x = inputs["x"]
    check_ranks(inputs)
    floats = (*FLOATS, "float64") if any_types else FLOATS
    check_type(f"x of {op}", x.dtype, floats, ("inputs", "x"))
    for name in inputs.keys() - {"x"}:
        allowed = floats if any_types else tuple(dict.fromkeys((x.dtype, "float32")))
        check_type(f"{name} of {op} on {x.dtype}", inputs[name].dtype, allowed, ("inputs", name))
    read_sum_type(op, attributes, any_types)  # a verdict takes it from the case
    if op in TOTALS + SEARCHES:
        return _reduced(op, inputs, attributes)
    if op in SOFTMAXES:
        return Reduction(
            op, inputs, {"y": x}, x.shape, (read_axis("axis", attributes.get("axis", -1), len(x.shape)),)
        )
    shape, axes, channel_axes = (_layers if op in ("layer_norm", "rms_norm") else _groups)(op, x, attributes)
    channels = tuple(shape[axis] for axis in channel_axes)
    wanted = channels if shape == x.shape and axes == channel_axes else (math.prod(channels),)
    check_shapes(inputs, dict.fromkeys(_AFFINE, wanted))
    epsilon = attributes.get("epsilon", 1e-5)
    if isinstance(epsilon, bool) or not isinstance(epsilon, Real) or epsilon < 0 or not epsilon < 1e38:
        raise refuse(
            "epsilon", f"epsilon must be a float32 number that is not negative, not {shown(epsilon)}"
        )
    return Reduction(op, inputs, {"y": x}, shape, axes, channel_axes, float(np.float32(float(epsilon))))


def _reduced(op: str, inputs: Mapping[str, Spec], attributes: Attributes) -> Reduction:
    x, searches = inputs["x"], op in SEARCHES
    rank, given = len(x.shape), attributes.get("axis" if searches else "axes")
    if given is None:
        axes = tuple(range(rank))
    else:
        axes = (
            (read_axis("axis", given, rank),) if searches else tuple(sorted(read_axes("axes", given, rank)))
        )
    if searches and any(not x.shape[axis] for axis in axes):
        raise ProblemError(f"{op} has nothing to choose from in x of shape {list(x.shape)}", ("inputs", "x"))
    keeps = attributes.flag("keepdims")
    shape = tuple(
        1 if axis in axes else size for axis, size in enumerate(x.shape) if keeps or axis not in axes
    )
    dtype = attributes.dtype("out_dtype", ("int32", "int64"), f"of {op}") if searches else x.dtype
    return Reduction(op, inputs, {"y": Spec(shape, dtype)}, x.shape, axes, last=attributes.flag("last"))


def _layers(op: str, x: Spec, attributes: Attributes) -> tuple[Shape, Shape, Shape]:
    axes = tuple(sorted(read_axes("axes", attributes.get("axes", -1), len(x.shape))))
    if not axes or axes[-1] - axes[0] >= len(axes):
        raise refuse("axes", f"the axes of {op} must be one or more neighbours, not {list(axes)}")
    return x.shape, axes, axes


def _groups(op: str, x: Spec, attributes: Attributes) -> tuple[Shape, Shape, Shape]:
    first = has_channels_first(attributes, spatial_rank(x))
    channels, pixels = (
        (x.shape[1], math.prod(x.shape[2:])) if first else (x.shape[-1], math.prod(x.shape[1:-1]))
    )
    groups = max(channels, 1)
    if op == "group_norm":
        groups = whole_number("groups", required("groups", attributes.get("groups")), least=1)
    if channels % groups:
        raise refuse("groups", f"{groups} groups do not divide {channels} channels")
    if first:
        return (x.shape[0], groups, channels // groups, pixels), (2, 3), (1, 2)
    return (x.shape[0], pixels, groups, channels // groups), (1, 3), (2, 3)

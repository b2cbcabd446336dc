"""Max pooling, with or without indices, and average pooling."""

from collections.abc import Mapping
from dataclasses import dataclass

from vkrun.ir.attributes import Attributes, refuse
from vkrun.ir.dtypes import type_of
from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Spec, ceil_div
from vkrun.ir.problem import FLOATS, check_type
from vkrun.ir.window import Axis, slide, spatial_rank
from vkrun.ops.window_family import WindowProblem

_MAX_TYPES = (*FLOATS, "int32", "int8", "uint8", "bool")
TYPES = {"max_pool": _MAX_TYPES, "max_pool_with_argmax": _MAX_TYPES, "avg_pool": FLOATS}

_WINDOW = ("window", "stride", "dilation", "padding", "rounding", "layout")
ATTRIBUTES = {
    "max_pool": (*_WINDOW, "nan"),
    "max_pool_with_argmax": (*_WINDOW, "nan", "index", "include_batch_in_index", "ties"),
    "avg_pool": (*_WINDOW, "count_padding", "acc_dtype"),
}
INDEX_STYLES = ("tensorflow", "pytorch", "onnx", "window")


@dataclass(frozen=True)
class Pool(WindowProblem):
    nan: str
    ties: str
    index: str
    include_batch_in_index: bool
    count_padding: bool
    acc_dtype: str | None = None  # of an average's sum, where the case declares it


def make_pool(op: str, inputs: Mapping[str, Spec], attributes: Attributes, any_types: bool) -> Pool:
    x = inputs["x"]
    if not any_types:
        check_type(f"x of {op}", x.dtype, TYPES[op], ("inputs", "x"))
    if type_of(x.dtype).is_complex:
        raise ProblemError(f"there is no reference for {op} on complex numbers", ("op",))
    taps = attributes.per_axis("window", spatial_rank(x), None)
    window = slide(x, attributes, taps, taps, attributes.choice("rounding", ("floor", "ceil", "round")))
    for number, axis in enumerate(window.axes):
        if not _always_touches_input(axis):
            raise refuse("padding", f"a window on spatial axis {number} touches no input, only padding")

    index = attributes.choice("index", INDEX_STYLES)
    with_batch = attributes.flag("include_batch_in_index")
    if with_batch and index != "tensorflow":
        raise refuse("include_batch_in_index", f"include_batch_in_index needs index tensorflow, not {index}")

    shape = window.output_shape(window.channels)
    outputs = {"y": Spec(shape, x.dtype)}
    if op == "max_pool_with_argmax":
        outputs["indices"] = Spec(shape, "int32")
    return Pool(
        op,
        inputs,
        outputs,
        window,
        nan=attributes.choice("nan", ("propagate", "skip")),
        ties=attributes.choice("ties", ("first", "last")),
        index=index,
        include_batch_in_index=with_batch,
        count_padding=attributes.flag("count_padding"),
        acc_dtype=_sum_type(attributes, any_types),
    )


def _sum_type(attributes: Attributes, any_types: bool) -> str | None:
    if attributes.get("acc_dtype") is None:
        return None
    allowed = ("float32", "float64", "float16", "bfloat16") if any_types else ("float32",)
    return attributes.dtype("acc_dtype", allowed, "of avg_pool")


def _always_touches_input(axis: Axis) -> bool:
    if axis.outputs == 0:
        return True
    if (axis.taps - 1) * axis.dilation < axis.before:
        return False
    if (axis.outputs - 1) * axis.stride >= axis.before + axis.size:
        return False
    if axis.dilation <= axis.size:
        return True
    # A window that starts in the padding may step over the input. Within size + 1 windows, the place
    # where they land has repeated or missed.
    suspects = min(axis.outputs, ceil_div(axis.before, axis.stride), axis.size + 1)
    return all((o * axis.stride - axis.before) % axis.dilation < axis.size for o in range(suspects))

"""Random reductions, softmaxes and norms."""

from vkrun.ir.window import AXIS_LETTERS
from vkrun.numerics.chooser import Chooser, Document
from vkrun.ops.axes_fuzzing import AxesFuzzing, draw_axis, draw_shape
from vkrun.ops.reduction.problem import SEARCHES, SIGNATURES, SOFTMAXES, TOTALS, Reduction


class ReductionFuzzing(AxesFuzzing[Reduction]):
    def draw(self, op: str, dtype: str, chooser: Chooser) -> tuple[Document, Document]:
        by_groups = op in ("group_norm", "instance_norm")
        shape = draw_shape(chooser, *((3, 5) if by_groups else (1, 8)), empty=op not in SEARCHES)
        axis, keepdims = draw_axis(chooser, len(shape)), chooser.pick([None, True])
        x: Document = {"x": {"shape": shape}}
        if op in TOTALS:
            some = [axis for axis in range(len(shape)) if chooser.pick([True, False])]
            return x, {"axes": chooser.pick([axis, some, some, None]), "keepdims": keepdims}
        if op in SEARCHES:
            attrs = {"last": chooser.pick([None, True]), "out_dtype": chooser.pick([None, "int64"])}
            return x, attrs | {"axis": chooser.rarely(axis, [None]), "keepdims": keepdims}
        if op in SOFTMAXES:
            return x, {"axis": axis}
        attrs, channels = (
            _draw_groups(op, chooser, shape) if by_groups else _draw_layers(chooser, shape, axis)
        )
        for name in SIGNATURES[op].optional_inputs:
            if own_type := chooser.pick([dtype, "float32", None]):
                x[name] = {"shape": channels, "dtype": own_type}
        return x, attrs | {"epsilon": chooser.pick([None, 1e-12, 0.25])}


def _draw_layers(chooser: Chooser, shape: list[int], axis: int) -> tuple[Document, list[int]]:
    axes = [*range(len(shape))][axis:][: chooser.pick([1, 2, 8])]
    return {"axes": axes}, [shape[each] for each in axes]


def _draw_groups(op: str, chooser: Chooser, shape: list[int]) -> tuple[Document, list[int]]:
    letters = AXIS_LETTERS[len(shape) - 2]
    layout, channels = chooser.pick([(f"n{letters}c", shape[-1]), (f"nc{letters}", shape[1])])
    groups = chooser.pick([count for count in range(1, max(channels, 1) + 1) if channels % count == 0])
    return {"layout": layout, "groups": groups if op == "group_norm" else None}, [channels]

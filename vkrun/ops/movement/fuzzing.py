"""Random problems of the ops that move elements."""

from collections.abc import Callable
from typing import Any

from vkrun.ir.problem import FLOATS
from vkrun.ir.window import AXIS_LETTERS
from vkrun.numerics.chooser import Chooser, Document
from vkrun.ops.axes import RANK_LIMIT
from vkrun.ops.axes_fuzzing import AxesFuzzing, draw_axis, draw_shape, draw_stretched
from vkrun.ops.movement.problem import PAD_MODES, PARTS
from vkrun.ops.movement.resize import COORDINATES, ROUNDINGS

Drawn = tuple[Document, Document]


def _x(shape: list[int], **attrs: object) -> Drawn:
    return {"x": {"shape": shape}}, attrs


def _transpose(chooser: Chooser, dtype: str) -> Drawn:
    shape = draw_shape(chooser)
    axes = sorted(range(len(shape)), key=lambda _: chooser.pick(range(RANK_LIMIT)))
    return _x(
        shape,
        axes=chooser.rarely(axes, [None]),
        out_dtype=chooser.rarely(None, FLOATS if dtype == "float32" else ["float32"], used=dtype in FLOATS),
    )


def _slice(chooser: Chooser, _: str) -> Drawn:
    shape = draw_shape(chooser, least_rank=1)
    axes = [axis for axis in range(len(shape)) if chooser.pick([True, False])] or [-1]
    starts = [chooser.pick([None, 0, 1, 2, 4, 8, -1, -3, 1000]) for _ in axes]
    stops = [chooser.rarely(None, [-1, -4, 3, 16, 1000, -1000], one_in=2) for _ in axes]
    steps = [chooser.pick([1, 1, 1, 2, 3, -1, -2]) for _ in axes]
    return _x(shape, starts=starts, stops=stops, steps=steps, axes=axes)


def _expand(chooser: Chooser, _: str) -> Drawn:
    shape = draw_shape(chooser)
    return {"x": {"shape": draw_stretched(chooser, shape)}}, {"shape": shape}


def _pad(chooser: Chooser, _: str) -> Drawn:
    mode = chooser.pick(PAD_MODES)
    shape = draw_shape(chooser, least_rank=1, most_rank=5, empty=mode == "constant")
    pads = [[chooser.rarely(0, [1, 2, 5, -(size > 2)], one_in=2) for _ in range(2)] for size in shape]
    return _x(shape, pads=pads, mode=mode, value=chooser.pick([None, 1]))


def _concat(chooser: Chooser, _: str) -> Drawn:
    shape = draw_shape(chooser, least_rank=1)
    axis, unit = draw_axis(chooser, len(shape)), chooser.pick([1, 2, 8])
    inputs = {}
    for name in PARTS[: chooser.pick([2, 1, 3, 4, 13])]:
        inputs[name] = {"shape": list(shape)}
        inputs[name]["shape"][axis] = chooser.pick([1, 2, 3, 0]) * min(unit, shape[axis])
    return inputs, {"axis": axis}


def _split(chooser: Chooser, _: str) -> Drawn:
    shape = draw_shape(chooser, least_rank=1)
    axis = draw_axis(chooser, len(shape))
    cuts = sorted(chooser.pick(range(shape[axis] + 1)) for _ in range(chooser.pick([1, 0, 2, 3])))
    return _x(
        shape,
        sizes=[end - start for start, end in zip([0, *cuts], [*cuts, shape[axis]], strict=True)],
        axis=axis,
    )


def _gather(chooser: Chooser, _: str) -> Drawn:
    shape = draw_shape(chooser, least_rank=1)
    indices = {"shape": chooser.pick([[3], [], [2, 5], [17]]), "dtype": chooser.pick(["int32", "int64"])}
    return {"x": {"shape": shape}, "indices": indices}, {"axis": draw_axis(chooser, len(shape))}


def _images(chooser: Chooser, channel_unit: Callable[[int], int], pixel_unit: int) -> tuple[list[int], str]:
    batch, channels, *space = draw_shape(chooser, least_rank=3, most_rank=5, empty=False)
    letters, space = AXIS_LETTERS[len(space)], [size * pixel_unit for size in space]
    channels *= channel_unit(len(space))
    return chooser.pick(
        [([batch, *space, channels], f"n{letters}c"), ([batch, channels, *space], f"nc{letters}")]
    )


def _pixel_shuffle(chooser: Chooser, _: str) -> Drawn:
    factor = chooser.pick([2, 1, 3])
    shape, layout = _images(chooser, lambda rank: int(factor**rank), 1)
    return _x(shape, factor=factor, layout=layout, order=chooser.pick([None, "dcr"]))


def _pixel_unshuffle(chooser: Chooser, _: str) -> Drawn:
    factor = chooser.pick([2, 1, 3])
    shape, layout = _images(chooser, lambda _: 1, factor)
    return _x(shape, factor=factor, layout=layout, order=chooser.pick([None, "dcr"]))


def _resize(chooser: Chooser, dtype: str) -> Drawn:
    shape, layout = _images(chooser, lambda _: chooser.pick([1, 4]), 1)
    sizes: Document = {"size": [chooser.pick([2, 1, 3, 7, 12]) for _ in shape[2:]]}
    scales: Document = {"scale": [chooser.pick([2, 1, 0.5, 0.6, 1.7]) for _ in shape[2:]]}
    return _x(
        shape,
        **chooser.pick([sizes, scales, sizes | scales]),
        mode=chooser.pick(["nearest", "linear"], used=dtype in FLOATS),
        coordinates=chooser.pick(COORDINATES),
        rounding=chooser.pick(ROUNDINGS),
        layout=layout,
    )


_DRAWS = {
    "transpose": _transpose,
    "slice": _slice,
    "expand": _expand,
    "pad": _pad,
    "concat": _concat,
    "split": _split,
    "gather": _gather,
    "pixel_shuffle": _pixel_shuffle,
    "pixel_unshuffle": _pixel_unshuffle,
    "resize": _resize,
}


class MovementFuzzing(AxesFuzzing[Any]):
    budgets = (2**3, 2**8, 2**12, 2**14)

    def draw(self, op: str, dtype: str, chooser: Chooser) -> Drawn:
        return _DRAWS[op](chooser, dtype)

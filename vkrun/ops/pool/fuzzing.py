"""Random pools."""

import math

from vkrun.numerics.chooser import FAR_BUDGET, Chooser, Document, Freedom, Pick, Resizer
from vkrun.ops.pool.problem import ATTRIBUTES, INDEX_STYLES, Pool
from vkrun.ops.window_fuzzing import draw_taps, draw_window, per_axis, resize_axes, resize_input, with_axes


def draw_pool(chooser: Chooser, op: str) -> tuple[Document, Document]:
    taps = draw_taps(chooser, chooser.pick([1, 2, 2, 3]))
    chooser.spend(math.isqrt(math.prod(taps)))
    channels = chooser.rarely(chooser.size(0.5, chooser.pick([1, 1, 4])), [0], one_in=100)
    shape, attrs = draw_window(chooser, taps, channels, pooling=True)
    index = chooser.pick([None, *INDEX_STYLES[1:]])
    others = {
        "rounding": chooser.pick([None, None, "ceil", "round"]),
        "nan": chooser.pick([None, "skip"]),
        "ties": chooser.pick([None, "last"]),
        "index": index,
        "include_batch_in_index": chooser.pick([None, True], used=index is None),
        "count_padding": chooser.pick([None, True]),
        "acc_dtype": chooser.rarely(None, ["float32"], one_in=6),
    }
    attrs |= {name: value for name, value in others.items() if name in ATTRIBUTES[op]}
    return {"x": {"shape": shape}}, {"window": per_axis(taps), **attrs}


def resize_pool(
    pool: Pool, attrs: Document, pick: Pick, freedom: Freedom
) -> tuple[dict[str, list[int]], Document]:
    resizer, window = Resizer(pick, (2**6, 2**9, 2**12, 2**14, FAR_BUDGET), freedom), pool.window
    axes = resize_axes(resizer, window)
    shape = resize_input(resizer, window, axes, resizer.size_or("C", window.channels, 0.4))
    return {"x": shape}, with_axes(attrs, window, axes) | {"window": per_axis([axis.taps for axis in axes])}

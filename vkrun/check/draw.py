"""Random problems, as case documents. The first choice is always the simplest, so they shrink to it."""

import math
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from hypothesis import strategies as st

from vkrun.ops import OPS, binary, pool
from vkrun.ops.activation import ACTIVATIONS, INTEGER_ACTIVATIONS
from vkrun.ops.window import AXIS_LETTERS

T = TypeVar("T")
Document = dict[str, Any]

FAMILIES = {op: [op] for op in OPS} | {"pool": [*pool.TYPES], "binary": [*binary.OPERATIONS], "all": [*OPS]}

# Every small size, and then those at and beside the widths of vectors, subgroups and tiles.
_EDGES = (24, 32, 48, 64, 96, 128, 192, 256, 512, 1024, 4096)
SIZES = sorted({*range(1, 21), *(edge + step for edge in _EDGES for step in (-1, 0, 1, 4, 8))})
_PARAMETERS = {
    "slope": (0.1, 0, -0.5, 3),
    "factor": (2, 0.3, -1, 0),
    "min": (-1, -0.3, 0),
    "max": (1, 0, 2.7),
}
_FILLS = ("special", "uniform", "integers", "normal", "arange", 1)
_MOST_DRAWN_VALUES = 12


class Chooser:
    """Draws sizes whose product stays within a budget."""

    def __init__(self, draw: st.DrawFn, budgets: Sequence[int]) -> None:
        self.draw = draw
        self.left = self.pick(budgets)

    def pick(self, choices: Sequence[T]) -> T:
        return self.draw(st.sampled_from(choices))

    def rarely(self, usual: T, others: Sequence[T], one_in: int = 3) -> T:
        return self.pick([usual] * (len(others) * (one_in - 1)) + list(others))

    def size(self, share: float = 1, multiple: int = 1) -> int:
        """At most the budget that is left to the power of `share`."""
        most = self.left**share
        return self.spend(self.pick([s for s in SIZES if s <= most and s % multiple == 0] or [multiple]))

    def spend(self, size: int) -> int:
        self.left = max(self.left // max(size, 1), 1)
        return size


def family_problems(ops: Sequence[str]) -> st.SearchStrategy[Document]:
    """Binary operations, pools and convs have equal shares, however many ops each has."""
    families = [[op for op in ops if op in FAMILIES[family]] for family in ("binary", "pool", "conv")]
    return (
        st.sampled_from([family for family in families if family]).flatmap(st.sampled_from).flatmap(problems)
    )


@st.composite
def problems(draw: st.DrawFn, op: str) -> Document:
    """Across all types and attributes of an op."""
    dtype = draw(st.sampled_from(OPS[op].types))
    if op == "conv":
        chooser = Chooser(draw, (2**6, 2**12, 2**18, 2**21, 2**23))
        inputs, attrs = _conv(chooser, dtype)
    else:
        chooser = Chooser(draw, (2**3, 2**8, 2**12, 2**16))
        inputs, attrs = _pool(chooser, op) if op in pool.TYPES else (broadcast_pair(chooser), {})
    if chooser.rarely(False, [True], one_in=4):
        for name, tensor in inputs.items():
            default = "int32" if (name, dtype) == ("bias", "int8") else dtype
            tensor |= _values(chooser, math.prod(tensor["shape"]), tensor.get("dtype", default))
    attrs = {name: value for name, value in attrs.items() if value is not None}
    return {"name": f"fuzz-{op}", "op": op, "dtype": dtype, "inputs": inputs} | (
        {"attrs": attrs} if attrs else {}
    )


def _values(chooser: Chooser, size: int, dtype: str) -> Document:
    kind = np.dtype(dtype).kind
    if 0 < size <= _MOST_DRAWN_VALUES and kind in "fi" and chooser.pick([False, True]):
        values: st.SearchStrategy[float]
        if kind == "f":
            values = st.floats(width=16 if dtype == "float16" else 32)
        else:
            values = st.integers(np.iinfo(dtype).min, np.iinfo(dtype).max)
        return {"data": chooser.draw(st.lists(values, min_size=size, max_size=size))}
    fill = chooser.pick([None, "special", *_FILLS])
    return {} if fill is None else {"fill": True if fill == 1 and kind == "b" else fill}


def broadcast_pair(chooser: Chooser, ranks: Sequence[int] | None = None) -> Document:
    if ranks is None:
        rank = chooser.pick([0, 1, 1, 2, 2, 2, 3, 3, 4, 4, *range(5, binary.RANK_LIMIT + 1)])
        ranks = chooser.pick(
            [(rank, rank)] * 2 + [(rank, lower := chooser.pick(range(rank + 1))), (lower, rank)]
        )
    shapes: list[list[int]] = [[], []]
    for left in range(max(ranks), 0, -1):  # from the last axis, where vectors lie
        size = chooser.rarely(chooser.size(min(1, 2 / left)), [0], one_in=60)
        stretched = chooser.pick([None, None, 0, 1])
        for operand, shape in enumerate(shapes):
            if len(shape) < ranks[operand]:
                shape.insert(0, 1 if stretched == operand else size)
    return {name: {"shape": shape} for name, shape in zip("ab", shapes, strict=True)}


def _conv(chooser: Chooser, dtype: str) -> tuple[Document, Document]:
    rank = chooser.pick([1, 2, 2, 3])
    # Tuned kernels take only some shapes, which free drawing would seldom hit.
    style = chooser.pick(["any", "any", "dense", "depthwise", "pointwise", "three"])
    fixed = {"pointwise": 1, "three": 3}.get(style)
    taps = [chooser.spend(fixed or _taps(chooser, rank)) for _ in range(rank)]
    multiple = chooser.pick([1, 1, 4, 8, 16]) if chooser.left > 2**10 else 1
    if style == "depthwise":
        groups, channels, filters = chooser.size(0.5, multiple), 1, chooser.spend(chooser.rarely(1, [2, 3]))
    else:
        groups = chooser.spend(chooser.pick([1, 1, 2, 3, 4, 8]) if style == "any" else 1)
        channels, filters = chooser.size(0.45, multiple), chooser.size(0.55, multiple)
    channels, filters = (chooser.rarely(size, [0], one_in=100) for size in (channels, filters))
    x_shape, attrs = _window(chooser, taps, groups * channels, plain=style == "three")

    letters = AXIS_LETTERS[rank]
    layout = chooser.rarely(None, [f"{letters}io", f"oi{letters}"])
    sizes = {"o": groups * filters, "i": channels, **dict(zip(letters, taps, strict=True))}
    inputs: Document = {
        "x": {"shape": x_shape},
        "w": {"shape": [sizes[key] for key in layout or f"o{letters}i"]},
    }
    attrs |= {
        "groups": groups if groups > 1 else None,
        "weight_layout": layout,
        "activation": _activation(chooser, dtype, one_in=2, of_output=True),
        "input_activation": _activation(chooser, dtype, one_in=8),
        "weight_activation": _activation(chooser, dtype, one_in=8),
        "out_dtype": chooser.rarely(None, ["float32"]) if dtype == "float16" else None,
        "acc_dtype": chooser.rarely(None, ["float64"], one_in=20) if dtype != "int8" else None,
    }
    extra = {"dtype": "float32"} if dtype == "float16" and chooser.rarely(False, [True]) else {}
    if chooser.pick([False, True]):
        inputs["bias"] = {"shape": [sizes["o"]], **extra}
    if attrs["activation"] == "prelu":
        inputs["alpha"] = {"shape": chooser.pick([[], [1], [sizes["o"]], [sizes["o"]]]), **extra}
    attrs["math"] = chooser.rarely(None, ["fast"], one_in=2 if style == "three" else 5)
    return inputs, attrs


def _activation(chooser: Chooser, dtype: str, one_in: int, of_output: bool = False) -> str | Document | None:
    names = INTEGER_ACTIVATIONS if dtype == "int8" else ACTIVATIONS
    name = chooser.rarely(None, [name for name in names if of_output or name != "prelu"], one_in)
    if name is None or not ACTIVATIONS[name]:
        return name
    return {"name": name, **{key: chooser.pick(_PARAMETERS[key]) for key in ACTIVATIONS[name]}}


def _pool(chooser: Chooser, op: str) -> tuple[Document, Document]:
    rank = chooser.pick([1, 2, 2, 3])
    taps = [_taps(chooser, rank) for _ in range(rank)]
    chooser.spend(math.isqrt(math.prod(taps)))
    channels = chooser.rarely(chooser.size(0.5, chooser.pick([1, 1, 4])), [0], one_in=100)
    shape, attrs = _window(chooser, taps, channels, pooling=True)
    index = chooser.pick([None, *pool.INDEX_STYLES[1:]])
    choices = {
        "rounding": [None, None, "ceil", "round"],
        "nan": [None, "skip"],
        "ties": [None, "last"],
        "index": [index],
        "include_batch_in_index": [None] if index else [None, True],
        "count_padding": [None, True],
    }
    attrs |= {name: chooser.pick(values) for name, values in choices.items() if name in pool.ATTRIBUTES[op]}
    return {"x": {"shape": shape}}, {"window": per_axis(taps), **attrs}


def _taps(chooser: Chooser, rank: int) -> int:
    return chooser.pick([1, 2, 2, 3, 3, 3, 4, 5, *([], [7, 11, 33, 70], [7, 9], [])[rank]])


def _window(
    chooser: Chooser, taps: Sequence[int], channels: int, plain: bool = False, pooling: bool = False
) -> tuple[list[int], Document]:
    """The shape of x and the window's attributes. Outputs are drawn, since tiles are laid over those."""
    rank = len(taps)
    strides, dilations = (
        [1] * rank if plain or chooser.rarely(True, [False], one_in) else [chooser.pick(values) for _ in taps]
        for one_in, values in ((2, (1, 2, 2, 3, 4)), (4, (1, 2, 3, 6)))
    )
    chooser.spend(math.isqrt(math.prod(strides)))
    word = chooser.pick([None, "even", "even", "uneven", "same", "same_lower"])
    sizes, pairs = [], []
    for left in range(rank, 0, -1):
        axis = left - 1
        extent = (taps[axis] - 1) * dilations[axis] + 1
        margins = range(min(extent + (0 if pooling else 2), 8) if word in ("even", "uneven") else 1)
        before = chooser.pick(margins)
        pairs.append([before, chooser.pick(margins) if word == "uneven" else before])
        span = (chooser.size(min(1, 1.3 / left)) - 1) * strides[axis] + chooser.pick(range(strides[axis]))
        sizes.append(max(span + (1 if word in ("same", "same_lower") else extent - sum(pairs[-1])), 1))
    sizes.reverse()
    pairs.reverse()
    batch = chooser.rarely(chooser.pick([1, 2, 3, 5][: 2 + chooser.left // 4]), [0], one_in=100)
    first = chooser.rarely(False, [True], one_in=4)
    paddings = {"even": per_axis([before for before, _ in pairs]) or None, "uneven": pairs}
    return [batch, channels, *sizes] if first else [batch, *sizes, channels], {
        "stride": None if strides == (list(taps) if pooling else [1] * rank) else per_axis(strides),
        "dilation": per_axis(dilations) if max(dilations) > 1 else None,
        "padding": paddings.get(word or "", word),
        "layout": f"nc{AXIS_LETTERS[rank]}" if first else None,
    }


def per_axis(values: Sequence[int]) -> int | list[int]:
    return values[0] if len(set(values)) == 1 else list(values)

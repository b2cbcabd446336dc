"""Random problems, as case documents.

So that they shrink well, the first choice is always the simplest, and every problem of an op makes the same
draws in the same order, needed or not: changing one then leaves the meaning of the rest.
"""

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
_FILLS = ("uniform", "integers", "normal", "arange", 1)
_MOST_DRAWN_VALUES = 12
# Hypothesis favours numbers that it finds in loaded source files, which would tie a seed to what is imported.
_FIRST_INDEX = 7**9


class Chooser:
    """Draws sizes whose product stays within a budget."""

    def __init__(self, draw: st.DrawFn, budgets: Sequence[int]) -> None:
        self._draw = draw
        self.left = self.pick(budgets)

    def pick(self, choices: Sequence[T], used: bool = True) -> T:
        """A draw that is not used gives the first choice."""
        index = self._draw(st.integers(_FIRST_INDEX, _FIRST_INDEX + len(choices) - 1)) - _FIRST_INDEX
        return choices[index if used else 0]

    def rarely(self, usual: T, others: Sequence[T], one_in: int = 3, used: bool = True) -> T:
        return self.pick([usual] * (len(others) * (one_in - 1)) + list(others), used)

    def size(self, share: float = 1, multiple: int = 1, used: bool = True) -> int:
        """At most the budget left to the power of `share`; rounded down to a multiple, unless that is 0."""
        most = self.left**share
        size = self.pick([size for size in SIZES if size <= most], used)
        return self.spend(size - size % multiple or size)

    def spend(self, size: int) -> int:
        self.left = max(self.left // max(size, 1), 1)
        return size


@st.composite
def family_problems(draw: st.DrawFn, ops: Sequence[str]) -> Document:
    """Binary operations, pools and convs have equal shares, however many ops each has."""
    chooser = Chooser(draw, [1])
    families = [[op for op in ops if op in FAMILIES[family]] for family in ("binary", "pool", "conv")]
    return draw(problems(chooser.pick(chooser.pick([family for family in families if family]))))


@st.composite
def problems(draw: st.DrawFn, op: str) -> Document:
    """Across all types and attributes of an op."""
    chooser = Chooser(
        draw, (2**6, 2**12, 2**18, 2**21, 2**23) if op == "conv" else (2**3, 2**8, 2**12, 2**16)
    )
    dtype = chooser.pick(OPS[op].types)
    if op == "conv":
        inputs, attrs = _conv(chooser, dtype)
    else:
        inputs, attrs = _pool(chooser, op) if op in pool.TYPES else (broadcast_pair(chooser), {})
    if chooser.rarely(False, [True], one_in=4):
        extremes = attrs.get("math") is None  # `math: fast` is for ordinary numbers
        for name, tensor in inputs.items():
            default = "int32" if (name, dtype) == ("bias", "int8") else dtype
            tensor |= _values(chooser, math.prod(tensor["shape"]), tensor.get("dtype", default), extremes)
    document = {"name": f"fuzz-{op}", "op": op, "dtype": dtype, "inputs": inputs}
    attrs = {name: value for name, value in attrs.items() if value is not None}
    return document | {"attrs": attrs} if attrs else document


def _values(chooser: Chooser, size: int, dtype: str, extremes: bool) -> Document:
    kind = np.dtype(dtype).kind
    fill = chooser.pick([None, *_FILLS, *["special"] * 2 * extremes])
    if chooser.pick([False, True], used=extremes and 0 < size <= _MOST_DRAWN_VALUES and kind in "fi"):
        return {"data": [_number(chooser, dtype) for _ in range(size)]}
    return {} if fill is None else {"fill": True if fill == 1 and kind == "b" else fill}


def _number(chooser: Chooser, dtype: str) -> float:
    """Of any magnitude, denormals included, and often at the edge of its power of two."""
    sign, fraction = (
        chooser.pick([1, -1]),
        chooser.pick([1, 0, 1.5, 2 - 2**-23, 1 + 2**-23, 4 / 3, math.pi / 2]),
    )
    if "int" in dtype:
        return sign * int(fraction * 2 ** chooser.pick(range(np.iinfo(dtype).bits - 1)))
    info = np.finfo(dtype)
    exponents = sorted(range(info.minexp - info.nmant, info.maxexp + 1), key=abs)
    exponent = chooser.pick(chooser.pick([exponents[:9], exponents, exponents[-60:]]))
    with np.errstate(over="ignore"):
        return float(np.array(sign * float(fraction) * 2.0**exponent).astype(dtype))


def broadcast_pair(chooser: Chooser, ranks: Sequence[int] | None = None) -> Document:
    if ranks is None:
        rank = chooser.pick([0, 1, 1, 2, 2, 2, 3, 3, 4, 4, *range(5, binary.RANK_LIMIT + 1)])
        lower = chooser.pick(range(rank + 1))
        ranks = chooser.pick([(rank, rank), (rank, rank), (rank, lower), (lower, rank)])
    shapes: list[list[int]] = [[], []]
    for axis in range(binary.RANK_LIMIT):  # from the last, where vectors lie
        left = max(ranks) - axis
        size = chooser.rarely(chooser.size(2 / max(left, 2), used=left > 0), [0], one_in=60)
        stretched = chooser.pick([None, None, 0, 1])
        for operand, shape in enumerate(shapes):
            if axis < ranks[operand]:
                shape.insert(0, 1 if stretched == operand else size)
    return {name: {"shape": shape} for name, shape in zip("ab", shapes, strict=True)}


def _conv(chooser: Chooser, dtype: str) -> tuple[Document, Document]:
    rank = chooser.pick([1, 2, 2, 3])
    # Tuned kernels take only some shapes, which free drawing would seldom hit.
    for_winograd = ["three"] * 2 if dtype == "float32" else []
    style = chooser.pick(["any", "any", "grouped", "depthwise", "pointwise", "three", *for_winograd])
    taps = [chooser.spend({"pointwise": 1, "three": 3}.get(style, count)) for count in _taps(chooser, rank)]
    multiple, depthwise = chooser.pick([1, 1, 4, 8, 16], used=chooser.left > 2**10), style == "depthwise"
    groups = chooser.spend(chooser.pick([1, 2, 3, 4, 8], used=style == "grouped"))
    channels = chooser.rarely(chooser.size(0.45, multiple), [0], one_in=100)
    filters = chooser.rarely(chooser.size(0.55, multiple, used=not depthwise), [0], one_in=100)
    filters *= chooser.spend(chooser.rarely(1, [2, 3], used=depthwise))
    if depthwise:
        groups, channels = max(channels, 1), 1
    x_shape, attrs = _window(chooser, taps, groups * channels, plain=style == "three")

    letters, halves = AXIS_LETTERS[rank], dtype == "float16"
    layout = chooser.rarely(None, [f"{letters}io", f"oi{letters}"])
    sizes = {"o": groups * filters, "i": channels, **dict(zip(letters, taps, strict=True))}
    attrs |= {
        "groups": groups if groups > 1 else None,
        "weight_layout": layout,
        "activation": _activation(chooser, dtype, one_in=2, of_output=True),
        "input_activation": _activation(chooser, dtype, one_in=8),
        "weight_activation": _activation(chooser, dtype, one_in=8),
        "out_dtype": chooser.rarely(None, ["float32"], used=halves),
        "acc_dtype": chooser.rarely(None, ["float64"], one_in=20, used=dtype != "int8"),
        "math": chooser.pick([None] + ["fast"] * 3 if style == "three" else [None] * 3 + ["fast"]),
    }
    extra = {"dtype": "float32"} if chooser.rarely(False, [True], used=halves) else {}
    shapes = {
        "bias": chooser.pick([None, [sizes["o"]]]),
        "alpha": chooser.pick([[], [1], [sizes["o"]], [sizes["o"]]]),
    }
    if attrs["activation"] != "prelu":
        del shapes["alpha"]
    return {
        "x": {"shape": x_shape},
        "w": {"shape": [sizes[key] for key in layout or f"o{letters}i"]},
        **{name: {"shape": shape, **extra} for name, shape in shapes.items() if shape is not None},
    }, attrs


def _activation(chooser: Chooser, dtype: str, one_in: int, of_output: bool = False) -> str | Document | None:
    names = INTEGER_ACTIVATIONS if dtype == "int8" else ACTIVATIONS
    name = chooser.rarely(None, [name for name in names if of_output or name != "prelu"], one_in)
    parameters = {key: chooser.pick(values) for key, values in _PARAMETERS.items()}
    if name is None or not ACTIVATIONS[name]:
        return name
    return {"name": name, **{key: parameters[key] for key in ACTIVATIONS[name]}}


def _pool(chooser: Chooser, op: str) -> tuple[Document, Document]:
    taps = _taps(chooser, chooser.pick([1, 2, 2, 3]))
    chooser.spend(math.isqrt(math.prod(taps)))
    channels = chooser.rarely(chooser.size(0.5, chooser.pick([1, 1, 4])), [0], one_in=100)
    shape, attrs = _window(chooser, taps, channels, pooling=True)
    index = chooser.pick([None, *pool.INDEX_STYLES[1:]])
    others = {
        "rounding": chooser.pick([None, None, "ceil", "round"]),
        "nan": chooser.pick([None, "skip"]),
        "ties": chooser.pick([None, "last"]),
        "index": index,
        "include_batch_in_index": chooser.pick([None, True], used=index is None),
        "count_padding": chooser.pick([None, True]),
    }
    attrs |= {name: value for name, value in others.items() if name in pool.ATTRIBUTES[op]}
    return {"x": {"shape": shape}}, {"window": per_axis(taps), **attrs}


def _taps(chooser: Chooser, rank: int) -> list[int]:
    counts = [1, 2, 2, 3, 3, 3, 4, 5, *{1: [7, 9, 33, 70], 2: [7, 9], 3: []}[rank]]
    return [chooser.pick(counts) for _ in range(3)][-rank:]


def _window(
    chooser: Chooser, taps: Sequence[int], channels: int, plain: bool = False, pooling: bool = False
) -> tuple[list[int], Document]:
    """The shape of x and the window's attributes. Outputs are drawn, since tiles are laid over those."""
    rank = len(taps)
    strided, dilated = (chooser.rarely(False, [True], one_in, used=not plain) for one_in in (2, 4))
    strides = [chooser.pick((1, 2, 2, 3, 4), strided) for _ in range(3)][-rank:]
    dilations = [chooser.pick((1, 2, 3, 6), dilated) for _ in range(3)][-rank:]
    chooser.spend(math.isqrt(math.prod(strides)))
    word = chooser.pick([None, "even", "even", "uneven", "same", "same_lower"])
    sizes, pairs = [], []
    for left in range(rank, rank - 3, -1):  # from the last axis
        axis = max(left - 1, 0)
        extent = (taps[axis] - 1) * dilations[axis] + 1
        margins = range(min(extent + (0 if pooling else 2), 8))
        before, after = (chooser.pick(margins, used=word in ("even", "uneven")) for _ in range(2))
        pairs.append([before, after if word == "uneven" else before])
        outputs = chooser.size(1.3 / max(left, 1.3), used=left > 0)
        span = (outputs - 1) * strides[axis] + chooser.pick(range(strides[axis]))
        sizes.append(max(span + (1 if word in ("same", "same_lower") else extent - sum(pairs[-1])), 1))
    sizes, pairs = sizes[:rank][::-1], pairs[:rank][::-1]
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

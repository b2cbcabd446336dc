"""What a member or a constant is likely to hold, by the names that engines give such things."""

import re
from collections.abc import Collection

_COUNT = re.compile(r"(n|ne|num|numel|count|size|total|len|length|elements?|nelements)+")
# The start of a size's name, for the words of a member's name. The first that is found counts.
_QUANTITIES = {
    "PAD_END_": {"right", "bottom"},
    "PAD_": {"pad", "padding", "p"},
    "STRIDE_": {"stride", "strides", "s"},
    "DILATION_": {"dilation", "dilations", "dilate", "d"},
    "K": {"kernel", "window", "filter", "taps", "k"},
    "O": {"out", "output", "dst", "o"},
    "": {"in", "input", "src", "i"},
}
_AXES = {
    "W": {"w", "width", "x", "left", "right"},
    "H": {"h", "height", "y", "top", "bottom"},
    "C": {"c", "channel", "channels"},
    "N": {"n", "batch", "batches"},
    "G": {"groups", "ngroups"},
}
_FILLERS = {"size", "sizes", "shape", "limits", "extent", "num"}
_VOCABULARY = _FILLERS.union(*_QUANTITIES.values(), *_AXES.values())
_NUMBERED = re.compile(r"^([spdk])([01])$")  # s0 is the stride along the width
_JOINED = re.compile(r"\b(in|out|kernel|stride|pad|[iokps])([whc])\b")


def words_of(name: str) -> list[str]:
    """Of in_sizes, inputSize or conv2d."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def guess_value(name: str, length: int | None, sizes: Collection[str], count: str) -> str | list[str] | None:
    """An expression, or `length` of them for a vector. `count` is that of the output's elements."""
    name = _NUMBERED.sub(lambda found: f"{found[1]}_{'wh'[int(found[2])]}", name)
    words = _JOINED.sub(r"\1 \2", " ".join(words_of(name))).split()
    if sizes and words and set(words) <= _VOCABULARY:
        start = next((start for start, known in _QUANTITIES.items() if known & set(words)), None)
        axis = next((axis for axis, known in _AXES.items() if known & set(words)), None)
        if length is None and axis:
            return size if (size := _size(start or "", axis)) in sizes else None
        if length and start is not None and not axis:
            each = [_size(start, axis) for axis in "WHCN"[:length]]
            return each if len(each) == length and all(size in sizes for size in each) else None
    return count if length is None and _COUNT.fullmatch("".join(words)) else None


def _size(start: str, axis: str) -> str:
    return {"OC": "K", "ON": "N"}.get(start + axis, start + axis)

"""Blocked layouts that need no Python, written as oneDNN writes its format tags.

In "nC h w 4c", `C` counts blocks of channels and `4c` is one block. The last letter runs fastest. Spaces part
the axes of the result, which only an image cares about.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vkrun.ir.errors import ProblemError, unknown
from vkrun.ir.plan import Array, ceil_div

NAMED = {
    **{f"nc{size}hw{size}": f"nCd h w {size}c" for size in (4, 8)},
    **{f"c{size}nhw{size}": f"Cnd h w {size}c" for size in (4, 8)},
    **{f"nhwc{size}": f"ndh w C {size}c" for size in (4, 8)},
    "nhc4w4": "ndh Cw 4c",
}
_PLAIN = ("", "c", "nc", "nwc", "nhwc", "ndhwc")  # by rank, as vkrun's ops have them unless told otherwise
_LETTERS = "ncdhwoi"  # a layout may name any of these, and a tensor that lacks one has it as size 1
_PART = re.compile(r"([1-9]\d{0,3}(?=[a-z]))?([a-zA-Z])")
_IMAGE_RANK = 5  # at most: layers, depth, height, width and channels


@dataclass(frozen=True)
class _Part:
    letter: str
    block: int | None = None  # None: the whole axis, or the count of its blocks


@dataclass(frozen=True)
class Layout:
    text: str  # as the case has it
    letters: str  # of the plain tensor's axes
    axes: tuple[tuple[_Part, ...], ...]

    def __str__(self) -> str:
        return self.text

    def pack(self, plain: Array) -> Array:
        """Zeros fill each last block."""
        sizes = self._sizes(plain.shape)
        padded = np.zeros(self._padded_shape(sizes), plain.dtype)
        padded[tuple(map(slice, plain.shape))] = plain
        split = padded.reshape([sizes[part] for part in self._plain_order()])
        shape = [math.prod(sizes[part] for part in axis) for axis in self.axes]
        if self.axes[-1][-1].block:  # so that an image of any rank takes the block for its channels
            shape = [1] * (_IMAGE_RANK - len(shape)) + shape
        return split.transpose(self._permutation()).reshape(shape)

    def unpack(self, packed: Array, shape: tuple[int, ...]) -> Array:
        sizes = self._sizes(shape)
        split = packed.reshape([sizes[part] for part in self._parts()])
        padded = split.transpose(np.argsort(self._permutation())).reshape(self._padded_shape(sizes))
        return padded[tuple(map(slice, shape))]

    def _parts(self) -> list[_Part]:
        return [part for axis in self.axes for part in axis]

    def _plain_order(self) -> list[_Part]:
        return sorted(self._parts(), key=lambda part: (self.letters.find(part.letter), part.block or 0))

    def _permutation(self) -> list[int]:
        return [self._plain_order().index(part) for part in self._parts()]

    def _sizes(self, shape: Sequence[int]) -> dict[_Part, int]:
        plain = dict(zip(self.letters, shape, strict=True))
        blocks = {part.letter: part.block for part in self._parts() if part.block}
        return {
            part: part.block or ceil_div(plain.get(part.letter, 1), blocks.get(part.letter, 1))
            for part in self._parts()
        }

    def _padded_shape(self, sizes: dict[_Part, int]) -> list[int]:
        return [math.prod(n for part, n in sizes.items() if part.letter == letter) for letter in self.letters]


def read_layout(text: str, shape: Sequence[int], size_names: Sequence[str] | None) -> Layout:
    """`size_names` are the op's for the tensor's axes. "nchw -> nc4hw4" gives their letters outright."""
    stated, _, wanted = (side.strip() for side in text.rpartition("->"))
    letters = stated or _letters(size_names, len(shape))
    if len(letters) != len(shape) or len(set(letters)) != len(shape) or not re.fullmatch("[a-z]*", letters):
        raise ProblemError(
            f"the layout {text!r} needs a small letter for each of the tensor's {len(shape)} axes, "
            "as in nchw -> nc4hw4"
        )
    words = NAMED.get(wanted.lower(), wanted).split()
    axes = [[(match[1], match[2]) for match in _PART.finditer(word)] for word in words]
    written = [part for axis in axes for part in axis]
    spelled = "".join((block or "") + letter for block, letter in written) == "".join(words)
    if not written or not spelled or any(letter.lower() not in letters + _LETTERS for _, letter in written):
        raise ProblemError(
            unknown("layout", text, [*NAMED, "a tag like nChw4c", "q4_K", "rgba8", "file.py:function"])
        )
    for letter in dict.fromkeys([*letters, *(letter.lower() for _, letter in written)]):
        size = shape[letters.index(letter)] if letter in letters else None
        uses = sorted("block" if block else name for block, name in written if name.lower() == letter)
        blocked = uses == [letter.upper(), "block"]
        if blocked and size is None:
            raise ProblemError(
                f"the layout {text!r} has blocks of {letter}, but the tensor's axes are {letters}"
            )
        if not (uses == [letter] or blocked or (not uses and size == 1)):
            raise ProblemError(
                f"the layout {text!r} must have {letter} once, or in blocks {letter.upper()} and 4{letter} "
                f"(the tensor's axes are {letters})"
            )
    parts = (
        tuple(_Part(letter.lower(), int(block) if block else None) for block, letter in axis) for axis in axes
    )
    return Layout(text, letters, tuple(parts))


def _letters(size_names: Sequence[str] | None, rank: int) -> str:
    if size_names is None:
        return _PLAIN[rank] if rank < len(_PLAIN) else ""
    channels = {"K": "o", "C": "i"} if {"K", "C"} <= set(size_names) else {"K": "c"}
    return "".join(channels.get(name, name[-1].lower()) for name in size_names)

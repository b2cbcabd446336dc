"""Words for where an output's wrong elements lie, and for how their values are wrong."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Array
from vkrun.ir.problem import Problem
from vkrun.ops.registry import family_of

_NOUNS = {
    "n": "image",
    "d": "depth slice",
    "h": "row",
    "w": "column",
    "c": "channel",
    "o": "filter",
    "i": "channel",
}
_LONGEST_PERIOD = 256


@dataclass(frozen=True)
class AxisName:
    letter: str  # as "w"
    noun: str  # as "column"
    spatial: bool = False


def axis_names(problem: Problem | None, output: str, rank: int) -> list[AxisName]:
    if problem and (letters := family_of(problem.op).judging.axis_letters(problem, output)):
        return [AxisName(letter, _NOUNS[letter], letter in "dhw") for letter in letters]
    return [AxisName(f"axis {axis}", f"axis-{axis} position") for axis in range(rank)]


def where(wrong: Array, names: Sequence[AxisName]) -> str | None:
    count = int(np.count_nonzero(wrong))
    if count == wrong.size:
        return None
    hits = [np.flatnonzero(wrong.any(axis=others(wrong, axis))) for axis in range(wrong.ndim)]
    box = np.prod([len(hit) for hit in hits], dtype=np.float64)
    fills_box = 2 * count >= box and (count >= 4 or np.less(list(map(len, hits)), wrong.shape).sum() == 1)
    phrases = [
        _indices(hit, size, name.noun)
        for hit, size, name in zip(hits, wrong.shape, names, strict=True)
        # A few scattered elements miss most indices by chance, and that is no pattern.
        if len(hit) < size and (fills_box or (len(hit) / size) ** (count - len(hit)) < 1e-6)
    ]
    found = [phrase for phrase in phrases if phrase]
    tail = wrong.size - int(wrong.argmax())
    # A few right elements at the start are chance, where others are right too.
    clean_start = wrong.size - tail > min(tail, 64) or (count == tail and not found)
    if clean_start and 4 * count >= 3 * tail > 3 and (tail < box or not found):
        return f"only the last {tail:,} elements"
    if found:
        return "only " + ", and ".join(found)
    if tail == 1:
        return "only the last element"
    return _border(wrong, names, count)


def others(array: Array, *axes: int) -> tuple[int, ...]:
    return tuple(axis for axis in range(array.ndim) if axis not in axes)


def _indices(hit: Array, size: int, noun: str) -> str | None:
    first, last, count = int(hit[0]), int(hit[-1]), len(hit)
    if count == 1:
        return (
            f"the last {noun}" if last == size - 1 else f"the first {noun}" if not last else f"{noun} {last}"
        )
    if last - first + 1 == count:
        return f"{noun}s {first} and up" if last == size - 1 else f"{noun}s {first} to {last}"
    if hit.tolist() == [0, size - 1]:
        return f"the first and the last {noun}"
    for period in range(2, min(size // 2, _LONGEST_PERIOD) + 1):
        rests = np.unique(hit[: 2 * _LONGEST_PERIOD] % period)
        if len(rests) <= min(4, period - 1) and count == sum(
            len(range(rest, size, period)) for rest in rests
        ):
            listed = " or ".join(map(str, rests))
            if 1 < len(rests) == period - 1:
                listed = f"not {np.setdiff1d(range(period), rests)[0]}"
            return f"{noun}s where index % {period} is {listed}"
    return f"{noun}s {', '.join(map(str, hit))}" if count <= 6 else None


def _border(wrong: Array, names: Sequence[AxisName], count: int) -> str | None:
    for width in (1, 2, 3):
        inner = wrong[
            tuple(
                slice(width, -width) if name.spatial and size > 1 else slice(None)
                for name, size in zip(names, wrong.shape, strict=True)
            )
        ]
        border = wrong.size - inner.size
        if not inner.any() and 4 * count >= border and (border / wrong.size) ** count < 0.01:
            return "only the border" + (f", {width} wide" if width > 1 else "")
    return None


def how(got: Array, want: Array, typical: float) -> str | None:
    """What the wrong values have in common. `typical` is the size of a right value."""
    narrow = type_of(got).is_float and got.itemsize > 2
    got, want = got.astype(np.float64), want.astype(np.float64)
    if np.isnan(got).all():
        return "NaN where a number is wanted"
    if np.isnan(want).all():
        return "a number where NaN is wanted"
    if (got == want).all():
        return "a zero of the wrong sign"
    if not got.any():
        return "zero"
    if narrow and (np.abs(got - want) <= 2**-8 * (np.abs(want) + typical)).all():
        coarse = (np.abs(got - want) > 2**-15 * (np.abs(want) + typical)).any()
        if coarse:
            return "close beside the output's usual size, as if only as precise as float16"
        return "close, but less precise than the bound allows"
    if len(np.unique(want)) < 3:
        return None
    if (got == got[0]).all():
        return f"always {got[0]:g}"
    offsets, ratios = got - want, got / want
    if _constant(offsets):
        return f"off by {offsets[0]:+g}"
    return f"{ratios[0]:g} times the right value" if _constant(ratios - 1) else None


def _constant(values: Array) -> bool:
    return bool(np.isfinite(values[0]) and np.allclose(values, values[0], rtol=1e-2, atol=0))

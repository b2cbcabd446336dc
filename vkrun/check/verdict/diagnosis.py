"""A failure explains itself: how many elements are wrong, the worst one, and the pattern."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from vkrun.check.verdict import patterns
from vkrun.check.verdict.patterns import AxisName
from vkrun.check.verdict.result import HeatMap
from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Array
from vkrun.ir.problem import Problem
from vkrun.numerics.intervals import Expected
from vkrun.ops.registry import family_of

_CELLS = 64  # of a heat map, each way


@dataclass(frozen=True)
class Mismatch:
    """One output that is wrong. A complex one has a last axis for its two parts."""

    name: str
    got: Array
    expected: Expected
    wrong: Array
    unwritten: Array
    is_complex: bool = False

    @property
    def elements(self) -> Array:
        return np.asarray(self.wrong.any(axis=-1)) if self.is_complex else self.wrong


def explain(mismatch: Mismatch, problem: Problem | None, inputs: Mapping[str, Array]) -> str:
    wrong, want = mismatch.elements, mismatch.expected.want
    names = patterns.axis_names(problem, mismatch.name, wrong.ndim)
    got, wanted = mismatch.got[mismatch.wrong], want[mismatch.wrong]
    unwritten = mismatch.unwritten[mismatch.wrong]
    if unwritten.any():
        how: str | None = "never written" if unwritten.all() else "some never written"
    else:
        sample = want.flat[:4096].astype(np.float64)
        how = patterns.how(got, wanted, float(np.abs(sample[np.isfinite(sample)]).sum()) / sample.size)
    count = f"{mismatch.name}: {np.count_nonzero(wrong):,} of {wrong.size:,} elements wrong"
    headline = "; ".join(filter(None, (count, patterns.where(wrong, names), how)))

    errors = np.nan_to_num(np.abs(got.astype(np.float64) - wanted), nan=np.inf, posinf=np.inf)
    place = np.unravel_index(np.flatnonzero(mismatch.wrong)[errors.argmax()], mismatch.wrong.shape)
    return f"{headline}\n{_worst(mismatch, tuple(map(int, place)), names, problem, inputs)}"


def _worst(
    mismatch: Mismatch,
    place: tuple[int, ...],
    names: Sequence[AxisName],
    problem: Problem | None,
    inputs: Mapping[str, Array],
) -> str:
    element = place[: len(names)]
    coordinates = ", ".join(
        f"{name.letter}={index}" if len(name.letter) == 1 else str(index)
        for name, index in zip(names, element, strict=True)
    )
    part = ("", ".real", ".imag")[place[-1] + 1 if mismatch.is_complex else 0]
    want, low, high, _ = (array[place] for array in mismatch.expected.arrays)
    if low == high and low != want:  # the one right value is the rounded one
        want = low
    bound = 0.0 if low == high or want != want else max(float(high) - float(want), float(want) - float(low))
    got = "nothing" if mismatch.unwritten[place] else _number(mismatch.got[place])
    text = f"worst: {mismatch.name}[{coordinates}]{part} got {got}, wanted {_number(want)}, bound {bound:.2g}"
    operands = problem and family_of(problem.op).judging.operands_of(problem, inputs, element)
    return f"{text} ({operands})" if operands else text


def _number(value: np.generic) -> str:
    return (
        f"{value.item():.9g}"
        if type_of(value).is_float
        else str(value.astype(np.result_type(value, np.uint8)))
    )


def heat_map(mismatch: Mismatch, problem: Problem | None) -> HeatMap:
    """Over the two axes along which the share of wrong elements varies most."""
    wrong = mismatch.elements
    labels = [name.letter for name in patterns.axis_names(problem, mismatch.name, wrong.ndim)]
    while wrong.ndim < 2:
        wrong, labels = wrong[None], ["", *labels]

    def interest(axis: int) -> tuple[float, int]:
        return round(float(np.ptp(wrong.mean(axis=patterns.others(wrong, axis)))), 6), wrong.shape[axis]

    axes = sorted(sorted(range(wrong.ndim), key=interest)[-2:])
    shares = wrong.mean(axis=patterns.others(wrong, *axes))
    for axis, size in enumerate(shares.shape):
        starts = np.unique(np.arange(_CELLS) * size // _CELLS)
        widths = np.expand_dims(np.diff(starts, append=size), 1 - axis)
        shares = np.add.reduceat(shares, starts, axis) / widths
    rows, columns = (labels[axis] and f"{labels[axis]} 0..{wrong.shape[axis] - 1}" for axis in axes)
    return HeatMap(mismatch.name, rows, columns, tuple(tuple(row) for row in shares.tolist()))

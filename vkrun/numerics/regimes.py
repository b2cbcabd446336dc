"""Regimes: kinds of finite data that an engine could meet, and on which one normal draw is silent."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.random import Generator

from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Array, Spec
from vkrun.numerics.intervals import without_denormals

_OUTLIER_RUNS = 4  # along the last axis, for a tensor with few rows


@dataclass(frozen=True)
class Canvas:
    """Rows to be filled."""

    noise: Array  # normal, of two axes
    rng: Generator
    ceiling: float  # no magnitude is greater
    digits: int  # of the type

    def by_row(self, *values: float) -> Array:
        return np.resize(np.array(values, np.float32), len(self.noise))[:, None]


@dataclass(frozen=True)
class Regime:
    label: str
    paint: Callable[[Canvas], Array]
    steers: bool = False  # it tends to send a shader down other branches, or to other indices
    axis: int | None = -1  # along which its rows lie. None: the tensor is one row


def _ties(step: float, canvas: Canvas) -> Array:
    """Each row has its greatest and its least value twice."""
    values = np.rint(canvas.noise * 3) * step + 0.0
    rows, count = np.arange(len(values)), values.shape[1]
    for find in (np.argmax, np.argmin) if count > 2 else ():
        place = find(values, axis=1)
        values[rows, (place + canvas.rng.integers(1, count, len(rows))) % count] = values[rows, place]
    return np.asarray(values)


def _few_bits(canvas: Canvas) -> Array:
    """Many lie halfway between two numbers of a narrower float type."""
    fraction, exponent = np.frexp(canvas.noise)
    bits = canvas.rng.choice([3, 4, 5, 9, 12], fraction.shape)
    return np.asarray(np.ldexp(np.rint(np.ldexp(fraction, bits)), exponent - bits))


def _flat_rows(canvas: Canvas) -> Array:
    """The other rows begin with a block of zeros and a constant block, for a kernel that works by blocks."""
    values, block = canvas.noise.copy(), 2 ** canvas.noise.shape[1].bit_length() // 4
    values[::2, :block], values[::2, block : block * 3 // 2] = 0, 3
    values[1::4], values[3::4] = 0, canvas.by_row(3, 3, 3, 3, -2.5)[3::4]
    return values


def _large_mean(mean: float, spare_digits: int, canvas: Canvas) -> Array:
    return np.asarray(
        min(mean, 2.0 ** (canvas.digits - spare_digits) * 0.98, canvas.ceiling - 8) + canvas.noise
    )


def _large_negative(canvas: Canvas) -> Array:
    return np.asarray(-min(120, canvas.ceiling / 2) * (1 + np.abs(canvas.noise) / 6))


def _edges(count: int) -> list[tuple[int, int]]:
    """Places in a row, each with a sign: the ends, then both sides of the last and first edges of tiles."""
    tiles = [tile for tile in (32, 256, 64, 128, 4, 16, 1024, 8, 512, 2048, 4096) if tile < count]
    starts = [(count - 1) // tile * tile for tile in tiles] + tiles
    ends = [(count - 1, 1), (0, 1), (count - 1, -1), (0, -1)]
    return list(dict.fromkeys(ends + [(start - side, 1) for start in starts for side in (1, 0)]))


def _outliers(run: int, canvas: Canvas) -> Array:
    values, rows = canvas.noise.copy(), np.arange(len(canvas.noise))
    edges = np.array(_edges(values.shape[1]))
    places, signs = edges[(rows + run * len(rows)) % len(edges)].T
    values[rows, places] = signs * min(1000, canvas.ceiling) * canvas.rng.uniform(0.7, 1, len(rows))
    return values


TIES = Regime("whole numbers with ties and zeros", partial(_ties, 1), steers=True)
NEGATIVE = Regime("negative values", lambda canvas: -np.abs(canvas.noise) - 0.1)
TINY = Regime("tiny values", lambda canvas: canvas.noise * 1e-3)
ZEROS = Regime("zeros", lambda canvas: np.zeros_like(canvas.noise), steers=True)
FLAT_ROWS = Regime("zero and constant rows", _flat_rows, steers=True)
LARGE = Regime("large values", lambda canvas: canvas.noise * min(100, canvas.ceiling / 3), steers=True)
LARGE_MEAN = Regime("a large mean with a small spread", partial(_large_mean, 1000, 2))
OUTLIERS = Regime("an outlier in each row", partial(_outliers, 0))

NAMED = {  # as fills
    "ties": TIES,
    "all_negative": NEGATIVE,
    "flat_rows": FLAT_ROWS,
    "large_mean": LARGE_MEAN,
    "large": LARGE,
    "tiny": TINY,
    "outliers": OUTLIERS,
}
VERY_TINY = Regime("very tiny values", lambda canvas: canvas.noise * 1e-6)
# All inputs get one of these at once.
TOGETHER = (
    TIES,
    NEGATIVE,
    ZEROS,
    TINY,
    Regime("halves and quarters with ties", partial(_ties, 0.25)),
    VERY_TINY,
    Regime("values with few significant bits", _few_bits),
)
# One input at a time gets one of these, so that no product of two large values overflows.
_ALONE = (
    FLAT_ROWS,
    LARGE,
    Regime("large negative values", _large_negative, steers=True),
    LARGE_MEAN,
    Regime("a very large mean with a small spread", partial(_large_mean, 8000, 0)),
    Regime("one constant", lambda canvas: np.full_like(canvas.noise, 3)),
    Regime("very large values", lambda canvas: canvas.noise * canvas.ceiling / 4),
    Regime("very large negative values", lambda c: -c.ceiling * (0.7 + np.abs(c.noise) / 16)),
    Regime("rows of different sizes", lambda c: c.noise * c.by_row(1, 30, 0.01) + c.by_row(0, 120, -120, 9)),
)


def alone(shape: Sequence[int]) -> Iterator[Regime]:
    """Those for one input of this shape."""
    yield from _ALONE
    long = [axis for axis, size in enumerate(shape) if size > 1]
    if not long:
        return
    rows = int(np.prod(shape)) // shape[long[-1]]
    for run in range(min(-(-len(_edges(shape[long[-1]])) // rows), _OUTLIER_RUNS)):
        yield replace(OUTLIERS, paint=partial(_outliers, run), axis=long[-1])
    for axis in long[-3:-1]:
        yield replace(OUTLIERS, label=f"an outlier in each line along axis {axis}", axis=axis)
    if rows > 1:
        yield replace(OUTLIERS, label="an outlier at the end", axis=None)


def draw(regimes: Sequence[Regime], spec: Spec, rng: Generator, ceiling: float = 1e6) -> Array:
    """With several regimes, each has a share of the rows; or of each row, if those are too few."""
    row, shape = type_of(spec.dtype), spec.shape or (1,)
    if not spec.size:
        return np.zeros(spec.shape, spec.dtype)
    ceiling = min(ceiling, row.largest / 4 if row.is_inexact else row.largest)
    axis = regimes[0].axis if len(regimes) == 1 else -1
    lines = np.moveaxis(np.empty(shape, bool), axis, -1).shape if axis is not None else (spec.size,)
    values = rng.standard_normal(
        (spec.size // lines[-1], lines[-1]), np.dtype("float64" if row.itemsize > 4 else "float32")
    )
    pieces = np.array_split(values, len(regimes), axis=0 if len(values) >= len(regimes) else 1)
    for regime, piece in zip(regimes, pieces, strict=True):
        if piece.size:
            piece[...] = regime.paint(Canvas(piece, rng, ceiling, row.digits if row.is_inexact else 24))
    values = np.clip(values, -ceiling, ceiling).reshape(lines)
    values = (values if axis is None else np.moveaxis(values, -1, axis)).reshape(spec.shape)
    if row.is_inexact:
        values = without_denormals(values, row.part.name)
    else:
        values = np.rint(values if row.range[0] else np.abs(values))
    return np.array(values, spec.dtype, order="C")


def stretch(terms: int, parts: int, run: int, spec: Spec, rng: Generator) -> Array:
    """Zeros, but for one of the `parts` of each sum's `terms`. A sum of few terms shows the loss of any.

    The sums take turns with the parts. The values are large enough to stand out in a softmax.
    """
    axis = max((axis for axis, size in enumerate(spec.shape) if size == terms), default=None)
    sums = spec.size // terms
    is_set = np.arange(terms) * parts // terms == (np.arange(sums)[:, None] + run * sums) % parts
    values = (is_set * (24 + rng.random(is_set.shape, np.float32))).astype(spec.dtype)
    if axis is not None:
        values = np.moveaxis(values.reshape(*np.delete(spec.shape, axis), terms), -1, axis)
    return np.ascontiguousarray(values.reshape(spec.shape))


def echo(first: Array, spread: float, spec: Spec, rng: Generator) -> Array:
    """The rows of another tensor, each third one negated, with a relative `spread`."""
    rows = np.resize(first.astype(np.float64), spec.shape).reshape(-1, spec.shape[-1])
    rows[2::3] *= -1
    rows *= 1 + spread * rng.standard_normal(rows.shape)
    return without_denormals(rows, spec.dtype).astype(spec.dtype).reshape(spec.shape)


def _range_ends(spec: Spec, rng: Generator) -> Array:
    least, most = type_of(spec.dtype).range
    pool = np.array([least, least, most, most, least + 1, most - 1, 0, 1], spec.dtype)
    return np.asarray(rng.choice(pool, spec.shape))


def _round_numbers(spec: Spec, rng: Generator) -> Array:
    """Small multiples of powers of two, and their neighbours: the ties of a shift, and long carries."""
    factors, offsets = (rng.integers(*span, spec.shape).astype(spec.dtype) for span in ((-3, 4), (-1, 2)))
    shifts = rng.integers(8 * type_of(spec.dtype).itemsize - 1, size=spec.shape).astype(spec.dtype)
    return np.asarray((factors << shifts) + offsets)


def beside(numbers: Sequence[int], spec: Spec, rng: Generator) -> Array:
    """These numbers and their neighbours; and zeros and ones, so that sums land there too."""
    near = [sign * number + step for number in numbers for sign in (1, -1) for step in (-1, 0, 1)]
    least, most = type_of(spec.dtype).range
    pool = [number for number in near if least <= number <= most]
    return np.asarray(rng.choice(np.array(pool + [0, 1] * (len(pool) // 4 + 1), spec.dtype), spec.shape))


# All integer inputs get one of these at once.
OF_INTEGERS: dict[str, Callable[[Spec, Generator], Array]] = {
    "both ends of the type's range": _range_ends,
    "the type's greatest value": lambda spec, _: np.full(
        spec.shape, type_of(spec.dtype).range[1], spec.dtype
    ),
    "the type's least value": lambda spec, _: np.full(spec.shape, type_of(spec.dtype).range[0], spec.dtype),
    "values at and beside multiples of powers of two": _round_numbers,
}


def repeated(values: Array, rng: Generator) -> Array:
    """Ties and constant rows, made of a tensor's own values so that they stay in its domain."""
    if values.size < 2:
        return values
    few = np.array([values.min(), values.max(), *rng.choice(values.ravel(), 3)], values.dtype)
    rows = rng.choice(few, values.shape).reshape(-1, values.shape[-1])
    rows[1::4] = rows[1::4, :1]
    return rows.reshape(values.shape)


def masked(spec: Spec, rng: Generator) -> Array:
    """Normal values, with minus infinity before, after or among those of a row, but never in all of it."""
    count = (spec.shape or (1,))[-1]
    values = rng.standard_normal((spec.size // max(count, 1), count))
    if spec.size:
        columns, kept = np.arange(count), rng.integers(count, size=(len(values), 1))
        styles = [columns < kept, columns > kept, (rng.random(values.shape) < 0.5) & (columns != kept)]
        values[np.choose(np.arange(len(values))[:, None] % 3, styles)] = -np.inf
    return values

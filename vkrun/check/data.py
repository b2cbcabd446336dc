"""The data that a case runs on: its own, or two sets that vkrun chooses to expose faults."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from vkrun.cases.case import Case
from vkrun.cases.data import generator, materialize
from vkrun.ops.conv import Conv
from vkrun.ops.pool import Pool
from vkrun.ops.problem import Problem
from vkrun.ops.reference.expected import unit
from vkrun.plan import Array, Spec

_SMALL = 3


@dataclass(frozen=True)
class Sample:
    label: str  # as "small integers"
    inputs: dict[str, Array]
    zero_mean: frozenset[str]


def samples(case: Case, seed: int, exact_pass: bool = True) -> Iterator[Sample]:
    """One at a time, since they may be large."""
    seed = seed if case.seed is None else case.seed

    def choose(make: Callable[[Problem | None, str, Spec, Generator], Array], name: str) -> Array:
        spec = case.inputs[name].spec
        return np.asarray(make(case.problem, name, spec, generator(seed, case.id, name)), spec.dtype)

    generated = [name for name, source in case.inputs.items() if source.generated]
    given = {
        name: materialize(source, generator(seed, case.id, name))
        for name, source in case.inputs.items()
        if not source.generated
    }
    # A file saved by --artifacts holds what would be generated, and must be judged as strictly again.
    zero_mean = frozenset(
        name
        for name, source in case.inputs.items()
        if np.dtype(source.spec.dtype).kind == "f"
        and (source.fill == "normal" or (source.file and np.array_equal(given[name], choose(_spread, name))))
    )
    if not generated:
        yield Sample("the case's data", given, zero_mean)
        return
    if exact_pass:
        yield Sample("small integers", given | {name: choose(_small, name) for name in generated}, zero_mean)
    reals = {name for name in generated if np.dtype(case.inputs[name].spec.dtype).kind in "fc"}
    label = "random reals" if reals else "random values"
    yield Sample(label, given | {name: choose(_spread, name) for name in generated}, zero_mean | reals)


def _small(problem: Problem | None, name: str, spec: Spec, rng: Generator) -> Array:
    """Whole numbers, with ties, whose sums are exact in any order."""
    kind = np.dtype(spec.dtype).kind

    def between(low: int, high: int) -> Array:
        values: Array = rng.integers(low, high, spec.shape, np.int8, endpoint=True)
        return np.abs(values) if kind == "u" else values

    if kind == "b":
        return _flags(problem, spec, rng)
    if isinstance(problem, Pool) and problem.op != "avg_pool":
        return between(-4, -1)  # padding taken for zero would win every window
    if not isinstance(problem, Conv) or name not in ("x", "w"):
        return between(-4, 4) + 1j * between(-4, 4) if kind == "c" else between(-4, 4)
    room = (2**30 if problem.acc_dtype == "int32" else 0.5 / unit(problem.acc_dtype)) / (
        problem.products or 1
    )
    most = min(max(math.isqrt(int(room)), 1), _SMALL)
    values = between(-most, most - 1)
    values = values + (values >= 0)  # never zero, so every product counts
    if room < 1 and name == "w":
        values *= rng.random(spec.shape, np.float32) < room
    return values


def _spread(problem: Problem | None, name: str, spec: Spec, rng: Generator) -> Array:
    """Values that use every bit of the type."""
    dtype = np.dtype(spec.dtype)
    if dtype.kind == "b":
        rng.random()  # not the same as the first pass
        return _flags(problem, spec, rng)
    if dtype.kind in "iu":
        return _wide_integers(problem, name, spec, rng)

    def normal() -> Array:
        return rng.standard_normal(spec.shape, np.float64 if dtype.char in "dD" else np.float32)

    if dtype.kind == "c":
        return normal() + 1j * normal()
    if isinstance(problem, Conv) and name == "w":  # sums of about 2, where no activation is flat
        return normal() * (2 / math.sqrt(problem.products or 1))
    if problem and problem.op == "pow" and name == "a":  # a negative base would only give NaN
        return np.abs(normal()) * 2
    return normal()


def _wide_integers(problem: Problem | None, name: str, spec: Spec, rng: Generator) -> Array:
    info = np.iinfo(spec.dtype)
    values: Array = rng.integers(info.min, info.max, spec.shape, np.dtype(spec.dtype), endpoint=True)
    if info.bits == 8:
        return values
    if isinstance(problem, Conv):
        return values >> info.bits // 2
    if problem and problem.op == "pow" and name == "b":
        return values % 40
    # Half are of any magnitude. Half crowd about two large values, too close for a float to tell apart.
    shifts = rng.integers(0, 2 * info.bits, spec.shape, np.uint8).astype(spec.dtype)
    crowded = np.where(values > 0, info.max // 2, info.min // 2).astype(spec.dtype) + values % 16
    return np.asarray(np.where(shifts < info.bits, values >> shifts, crowded))


def _flags(problem: Problem | None, spec: Spec, rng: Generator) -> Array:
    """Sparse enough that some windows are all false."""
    taps = min(problem.window.taps, problem.window.input_pixels) if isinstance(problem, Pool) else 1
    return np.asarray(rng.random(spec.shape, np.float32) < 1 / (1 + taps))

"""The data that a case runs on: its own, or two sets that vkrun chooses to expose faults."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from vkrun.cases.case import Case
from vkrun.cases.data import generator, materialize
from vkrun.core.dtypes import type_of
from vkrun.core.plan import Array, Spec
from vkrun.core.problem import Problem
from vkrun.core.registry import family_of
from vkrun.numerics.data import exact_values, real_values
from vkrun.numerics.intervals import without_denormals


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
    own_data = {
        name: materialize(source, generator(seed, case.id, name))
        for name, source in case.inputs.items()
        if not source.generated
    }
    # A file saved by --artifacts holds what would be generated, and must be judged as strictly again.
    zero_mean = frozenset(
        name
        for name, source in case.inputs.items()
        if type_of(source.spec.dtype).is_float
        and (source.fill == "normal" or (source.file and np.array_equal(own_data[name], choose(_real, name))))
    )
    if not generated:
        yield Sample("the case's data", own_data, zero_mean)
        return
    if exact_pass:
        yield Sample(
            "small integers", own_data | {name: choose(_exact, name) for name in generated}, zero_mean
        )
    reals = {name for name in generated if type_of(case.inputs[name].spec.dtype).is_inexact}
    label = "random reals" if reals else "random values"
    yield Sample(label, own_data | {name: choose(_real, name) for name in generated}, zero_mean | reals)


def _exact(problem: Problem | None, name: str, spec: Spec, rng: Generator) -> Array:
    own = family_of(problem.op).exact_data(problem, name, rng) if problem else None
    return exact_values(spec, rng) if own is None else own


def _real(problem: Problem | None, name: str, spec: Spec, rng: Generator) -> Array:
    own = family_of(problem.op).real_data(problem, name, rng) if problem else None
    values = real_values(spec, rng) if own is None else own
    return without_denormals(values, spec.dtype) if type_of(spec.dtype).is_float else values

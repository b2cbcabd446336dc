"""The data that a case runs on: its own, or sets that vkrun chooses to expose faults."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator

from vkrun.check.verdict.domain import narrowed
from vkrun.frontends.cases.case import Case
from vkrun.frontends.cases.data import generator, materialize
from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Array, Spec
from vkrun.ir.problem import Problem
from vkrun.numerics.data import exact_values, real_values, whole_numbers
from vkrun.numerics.intervals import without_denormals
from vkrun.ops.registry import family_of

Make = Callable[[Problem | None, str, Spec, Generator], Array]


@dataclass(frozen=True)
class Sample:
    label: str  # as "small integers"
    inputs: dict[str, Array]
    zero_mean: frozenset[str]
    varied: tuple[str, ...] = ()  # in a regime, the inputs that it has changed
    steers: bool = False  # a regime that the sanitizer should see


class Sampler:
    """Makes a case's inputs. Those that the case gives values for are the same in every sample."""

    def __init__(self, case: Case, seed: int, narrows: bool = True) -> None:
        written = case
        if narrows:
            case = narrowed(case, lambda other: Sampler(other, seed, narrows=False).drawn())
        self.case = case  # with a fill for each input of which its reference takes only some values
        self.narrowed = [
            name for name, each in case.inputs.items() if each.fill is not written.inputs[name].fill
        ]
        self._seed = seed if case.seed is None else case.seed
        self.generated = [name for name, source in case.inputs.items() if source.generated]
        self.masked = [name for name, source in case.inputs.items() if source.fill == "masked"]

    def usual(self, exact_pass: bool = True) -> Iterator[Sample]:
        """One at a time, since they may be large."""
        if not self.generated:
            yield Sample("the case's data", self._own_data, self._own_zero_mean)
            return
        if exact_pass:
            yield self._exact_sample()
        yield self._real_sample()

    def unmasked(self, sample: Sample) -> Sample:
        """With zeros in place of the masks, as every later sample has them too."""
        for name in self.masked:
            self._own_data[name][np.isinf(self._own_data[name])] = 0
        return replace(sample, inputs=sample.inputs | {name: self._own_data[name] for name in self.masked})

    def drawn(self) -> dict[str, Array]:
        """The inputs of the usual random sample."""
        return dict(self._real_inputs)

    @cached_property
    def _real_inputs(self) -> dict[str, Array]:
        return self._inputs(_real, "")

    def again(self, number: int, exact: bool) -> Sample:
        """Another draw of the usual data. A Python reference may have no meaning for ties or zeros."""
        return (self._exact_sample if exact and self.case.problem else self._real_sample)(f"/{number}")

    def sparse(self, name: str, part: int, parts: int, scale: int) -> Sample:
        """With one input zero but for a random share of its elements. No two parts have one in common."""
        usual, spec = self.again(0, exact=True), self.case.inputs[name].spec
        rng = self.generator(f"{name}/sparse")
        values = whole_numbers(spec, rng, 2, 3) if self.case.problem else usual.inputs[name]
        kept = rng.integers(parts, size=spec.shape, dtype=np.int32) == part
        thinned = np.asarray(np.where(kept, values, 0) * np.float32(scale), spec.dtype)
        label = "sparse whole numbers" if self.case.problem else "sparse reals"
        return Sample(label, usual.inputs | {name: thinned}, self._own_zero_mean)

    def _exact_sample(self, draw: str = "") -> Sample:
        return Sample("small integers", self._inputs(_exact, draw), self._own_zero_mean)

    def _real_sample(self, draw: str = "") -> Sample:
        reals = {name for name in self.generated if type_of(self.case.inputs[name].spec.dtype).is_inexact}
        label = "random reals" if reals else "random values"
        return Sample(label, self._inputs(_real, draw), self._own_zero_mean | reals)

    def _inputs(self, make: Make, draw: str) -> dict[str, Array]:
        return self._own_data | {name: self._choose(make, name, draw) for name in self.generated}

    def _choose(self, make: Make, name: str, draw: str = "") -> Array:
        spec = self.case.inputs[name].spec
        return np.asarray(make(self.case.problem, name, spec, self.generator(name + draw)), spec.dtype)

    def generator(self, key: str) -> Generator:
        return generator(self._seed, self.case.id, key)

    @cached_property
    def _own_data(self) -> dict[str, Array]:
        return {
            name: materialize(source, self.generator(name))
            for name, source in self.case.inputs.items()
            if not source.generated
        }

    @cached_property
    def _own_zero_mean(self) -> frozenset[str]:
        """A file saved by --artifacts holds what would be generated, and must be judged as strictly again."""
        return frozenset(
            name
            for name, source in self.case.inputs.items()
            if type_of(source.spec.dtype).is_float
            and (
                source.fill == "normal"
                or (source.file and np.array_equal(self._own_data[name], self._choose(_real, name)))
            )
        )


def samples(case: Case, seed: int, exact_pass: bool = True) -> Iterator[Sample]:
    return Sampler(case, seed).usual(exact_pass)


def _exact(problem: Problem | None, name: str, spec: Spec, rng: Generator) -> Array:
    own = family_of(problem.op).judging.exact_data(problem, name, rng) if problem else None
    return exact_values(spec, rng) if own is None else own


def _real(problem: Problem | None, name: str, spec: Spec, rng: Generator) -> Array:
    own = family_of(problem.op).judging.real_data(problem, name, rng) if problem else None
    values = real_values(spec, rng) if own is None else own
    return without_denormals(values, spec.dtype) if type_of(spec.dtype).is_float else values

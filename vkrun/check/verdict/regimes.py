"""Which regimes a user's shader runs on, and which of its outputs are judged there."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate, combinations
from operator import mul

import numpy as np
from numpy.random import Generator

from vkrun.check.verdict.expectation import output_specs
from vkrun.check.verdict.samples import Sample, Sampler
from vkrun.check.verdict.sentinels import sentinels, with_sentinel
from vkrun.frontends.cases.case import Case, TensorSource
from vkrun.frontends.cases.running import setup_of
from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Array, Spec
from vkrun.numerics import regimes
from vkrun.numerics.fills import BETWEEN, read_ranged_fill
from vkrun.numerics.intervals import Arithmetic, is_narrow
from vkrun.numerics.regimes import Regime
from vkrun.ops.registry import family_of, signature_of
from vkrun.spirv.binary import Op, instructions, to_words
from vkrun.spirv.cache import load_shader

Choice = tuple[tuple[str, ...], Sequence[Regime]]  # inputs, and the regimes that share their rows

_WORK = 2**21  # elements over all runs; a larger case mixes its regimes
_DEARER = 16
_MOST_INPUTS = 4  # that get regimes of their own
_HALF_CEILING = 1000
_SOME_INTEGERS = '"between(0, 9)"'
_STRETCHES, _STRETCH_WORK = 32, 2**23  # the most runs, and the most elements over all of them


class Regimes:
    def __init__(self, sampler: Sampler, arithmetic: Arithmetic) -> None:
        self._case = case = sampler.case
        self._sampler = sampler
        self._ceiling = _ceiling(case, arithmetic)
        fixed = signature_of(case.problem.op).positions if case.problem else ()
        specs = {name: case.inputs[name].spec for name in sampler.generated if name not in fixed}
        floats = [name for name, spec in specs.items() if spec.size and type_of(spec.dtype).is_float]
        self._floats = sorted(floats, key=lambda name: -specs[name].size)
        self._widths = {
            name: row.itemsize for name, spec in specs.items() if (row := type_of(spec.dtype)).is_integer
        }
        # An op's own data has small integers already.
        self._integers = [
            name for name, spec in specs.items() if not (type_of(spec.dtype).is_inexact or case.problem)
        ]

    @property
    def _apply(self) -> bool:
        return self._case.shader is not None and not (self._case.expect or self._sampler.masked)

    def choices(self, work: int = 0) -> list[Choice]:
        """One for each run. `work` is that of the reference, in elements."""
        if not self._apply:
            return []
        # Beside inputs of the usual size, a misplaced epsilon makes an error of the usual size.
        beside = [regimes.VERY_TINY] * (len(self._floats) > 1 and not self._case.problem)
        groups: list[Choice] = [
            ((name,), [*regimes.alone(self._case.inputs[name].spec.shape), *beside])
            for name in self._floats[:_MOST_INPUTS]
        ]
        if self._floats or self._integers:
            together = regimes.TOGETHER if self._floats else (regimes.TIES, regimes.ZEROS)
            groups.insert(0, ((*self._floats, *self._integers), together))
        share = _WORK / max(work, self._work()) / max(sum(len(group) for _, group in groups), 1)
        choices: list[Choice] = []
        for names, group in groups:
            spec = self._case.inputs[names[0]].spec
            # A regime that has only part of a row hides behind its neighbours, which is worth more work.
            for_whole_rows = min(
                len(group) * (spec.shape or (1,))[-1] / max(spec.size, 1), _DEARER * share * len(group)
            )
            runs = min(math.ceil(max(share * len(group), for_whole_rows, 1 + (len(groups) <= 2))), len(group))
            choices += [(names, group[start::runs]) for start in range(runs)]
        return choices

    def sample(self, choice: Choice) -> Sample:
        names, mixed = choice
        changed = [name for name in names if name in self._floats or {regimes.TIES, regimes.ZEROS} & {*mixed}]
        labels = ", ".join(dict.fromkeys(regime.label for regime in mixed))
        inputs = self._sampler.drawn() | {name: self._draw(name, mixed) for name in changed}
        label = f"{'rows of ' * (len(mixed) > 1)}{labels} in {', '.join(changed)}"
        return Sample(label, inputs, frozenset(), tuple(changed), any(regime.steers for regime in mixed))

    def of_one_sign(self) -> Sample:
        """Sums do not cancel on it, so their errors are a small share of them."""
        return self.sample((tuple(self._floats), [regimes.NEGATIVE]))

    def further(self, longest_sum: int = 0) -> list[Callable[[], Sample]]:
        """Those that share no run. Each sample is made when it is called for."""
        return [*self._of_integers(), *self._echoes(), *self._stretches(longest_sum)] if self._apply else []

    def _of_integers(self) -> Iterator[Callable[[], Sample]]:
        """An op on wide integers has its own data for overflows."""
        names = [name for name, width in self._widths.items() if width == 1 or not self._case.problem]
        for label, draw in regimes.OF_INTEGERS.items() if names else ():
            yield partial(self._changed, label, names, draw)
        if names and not self._case.problem and (numbers := _integer_constants(self._case)):
            yield partial(
                self._changed,
                "values at and beside the shader's constants",
                names,
                partial(regimes.beside, numbers),
            )

    def _echoes(self) -> Iterator[Callable[[], Sample]]:
        """Distances and angles between two inputs go wrong where those are equal or opposite."""
        rows = {name: self._case.inputs[name].spec.shape[-1:] for name in self._floats}
        pairs = [(a, b) for a, b in combinations(rows, 2) if rows[a] and rows[a] == rows[b]]
        if pairs and not self._case.problem:
            first = pairs[0][0]
            names, values = [b for a, b in pairs if a == first], self._sampler.drawn()[first]
            for words, spread in (("", 0), ("nearly ", 1e-3)):
                label = f"{words}the values of {first}, or their negatives,"
                yield partial(self._changed, label, names, partial(regimes.echo, values, spread))
            if self._ceiling > _HALF_CEILING:  # as for a ray that comes from afar, and hits
                label, draw = (
                    f"large values in {first}, and nearly their directions",
                    partial(regimes.echo, values, 1e-3),
                )
                yield partial(self._changed, label, names, draw, **{first: values * 100})

    def _stretches(self, terms: int) -> Iterator[Callable[[], Sample]]:
        """An outlier marks one place of a sum. Between them, these mark every place of a long one."""
        is_coarse = any(is_narrow(spec.dtype) for spec in output_specs(self._case).values())
        kept = 128 if is_coarse else 4096  # so few that the output shows each of them
        for name in self._floats if terms > kept else ():
            spec = self._case.inputs[name].spec
            if terms in (*spec.shape, *accumulate(reversed(spec.shape), mul)):
                sums = spec.size // terms
                runs = min(math.ceil(terms / kept / sums), _STRETCHES, max(_STRETCH_WORK // self._work(), 1))
                parts = min(runs * sums, math.ceil(terms / kept))
                for run in range(runs if parts > 1 else 0):
                    draw = partial(regimes.stretch, terms, parts, run)
                    yield partial(self._changed, "a stretch of large values among zeros", [name], draw)
                return

    def _changed(
        self, label: str, names: Sequence[str], draw: Callable[[Spec, Generator], Array], /, **given: Array
    ) -> Sample:
        for name in names:
            given[name] = draw(self._case.inputs[name].spec, self._sampler.generator(f"{name}/{label}"))
        return Sample(
            f"{label} in {', '.join(names)}", self._sampler.drawn() | given, frozenset(), tuple(given)
        )

    def within_fills(self) -> Iterator[Sample]:
        """A fill that spans a range is a domain too, in which values may repeat."""
        names = [name for name, source in self._case.inputs.items() if _may_repeat(source)]
        if names and self._case.shader and not self._case.expect:
            inputs = self._sampler.drawn()
            inputs |= {
                name: regimes.repeated(inputs[name], self._sampler.generator(f"{name}/ties"))
                for name in names
            }
            yield Sample(
                f"ties among the fill's values in {', '.join(names)}", inputs, frozenset(), tuple(names), True
            )

    def beside_indices(self) -> Iterator[Sample]:
        """Indices that were kept in range for the reference's sake may still hold a mark for "none"."""
        for name in self._sampler.narrowed if self._apply else ():
            inputs, ranged = self._sampler.drawn(), read_ranged_fill(self._case.inputs[name].fill)
            if ranged and type_of(inputs[name]).is_integer:
                for number in sentinels(self._case, inputs, name, int(ranged.numbers[1]) + 1):
                    marked = inputs | {name: with_sentinel(inputs[name], number)}
                    label = f"the mark {number}, which the reference takes too, in {name}"
                    yield Sample(label, marked, frozenset(), (name,), steers=True)

    def _draw(self, name: str, mixed: Sequence[Regime]) -> Array:
        spec, problem = self._case.inputs[name].spec, self._case.problem
        rng = self._sampler.generator(f"{name}/{mixed[0].label}")
        if not problem:
            return regimes.draw(mixed, spec, rng, self._ceiling)
        least, most = family_of(problem.op).fuzzing.fuzzed_exponents(problem, spec.dtype)
        values = regimes.draw(mixed, spec, rng, min(self._ceiling, 2.0 ** (most - 1)))
        return np.where(np.abs(values) < 2.0**least, np.sign(values) * 2.0**least, values).astype(spec.dtype)

    def _work(self) -> int:
        problem, setup = self._case.problem, self._case.shader
        specs = [
            *(source.spec for source in self._case.inputs.values()),
            *(setup.outputs.values() if setup else ()),
        ]
        return max(
            1, *(spec.size for spec in specs), family_of(problem.op).flops(problem) // 64 if problem else 0
        )


def _integer_constants(case: Case) -> list[int]:
    """Those that may be thresholds. The other regimes have the small numbers."""
    setup = setup_of(case)
    numbers = {value for value in setup.params.values() if isinstance(value, int)}
    for step in setup.steps:
        listing = list(instructions(to_words(load_shader(step.source).module.code)))
        types = {operands[0] for opcode, operands in listing if opcode == Op.TYPE_INT}
        words = (
            operands[2] for opcode, operands in listing if opcode == Op.CONSTANT and operands[0] in types
        )
        numbers |= {min(word, 2**32 - word) for word in words}
    return sorted(number for number in numbers if abs(number) > 8)


def _may_repeat(source: TensorSource) -> bool:
    ranged = read_ranged_fill(source.fill)
    if type_of(source.spec.dtype).is_float:
        return bool(ranged) or source.fill == "uniform"
    return ranged is not None and ranged.kind == BETWEEN


def _ceiling(case: Case, arithmetic: Arithmetic) -> float:
    """Float16 must hold the product of a large value and a usual one, and a float16 sum many of those."""
    if is_narrow(arithmetic.summing):
        return 32
    is_packed = case.shader and (
        case.shader.pack or case.shader.unpack or case.shader.layouts
    )  # maybe as float16
    return _HALF_CEILING if arithmetic.working == "float16" or is_packed else 1e6


def ways_out(case: Case, sample: Sample) -> Iterator[str]:
    """For a failure on data that the shader may not be meant for."""
    generated = {name: type_of(each.spec.dtype) for name, each in case.inputs.items() if each.generated}
    if sample.varied:
        keys = ", ".join(
            f"{name}: {{fill: {_SOME_INTEGERS if generated[name].is_integer else 'normal'}}}"
            for name in sample.varied
            if name in generated
        )
        advice = f"say what it takes, as with {keys}" if keys else "give the inputs as data or as a file"
        yield f"if the shader is not meant for such data, {advice}"
    elif not case.problem:
        for name, row in generated.items():
            if row.is_integer and row.itemsize > 2:
                yield (
                    f"{name} has values from all of {row.name}; if it holds indices, lengths or positions, "
                    f"say which, as with {name}: {{fill: {_SOME_INTEGERS}}}"
                )

"""Which regimes a user's shader runs on, and which of its outputs are judged there."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from vkrun.check.verdict.samples import Sample, Sampler
from vkrun.frontends.cases.case import Case
from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Array
from vkrun.numerics import regimes
from vkrun.numerics.fills import read_ranged_fill
from vkrun.numerics.intervals import Arithmetic, is_narrow
from vkrun.numerics.regimes import Regime
from vkrun.ops.registry import family_of, signature_of

Choice = tuple[tuple[str, ...], Sequence[Regime]]  # inputs, and the regimes that share their rows

_WORK = 2**21  # elements over all runs; a larger case mixes its regimes
_DEARER = 16
_MOST_INPUTS = 4  # that get regimes of their own


class Regimes:
    def __init__(self, case: Case, sampler: Sampler, arithmetic: Arithmetic) -> None:
        self._case, self._sampler = case, sampler
        self._ceiling = _ceiling(case, arithmetic)
        fixed = signature_of(case.problem.op).positions if case.problem else ()
        specs = {name: case.inputs[name].spec for name in sampler.generated if name not in fixed}
        floats = [name for name, spec in specs.items() if spec.size and type_of(spec.dtype).is_float]
        self._floats = sorted(floats, key=lambda name: -specs[name].size)
        # An op's own data has small integers already.
        self._integers = [
            name for name, spec in specs.items() if not (type_of(spec.dtype).is_inexact or case.problem)
        ]

    def choices(self, work: int = 0) -> list[Choice]:
        """One for each run. `work` is that of the reference, in elements."""
        if self._case.shader is None or self._case.expect or self._sampler.masked:
            return []
        groups: list[Choice] = [
            ((name,), list(regimes.alone(self._case.inputs[name].spec.shape)))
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

    def within_fills(self) -> Iterator[Sample]:
        """A fill that spans a range is a domain too, in which values may repeat."""
        sources = self._case.inputs
        names = [
            name
            for name in sources
            if sources[name].fill == "uniform" or read_ranged_fill(sources[name].fill)
        ]
        names = [name for name in names if type_of(sources[name].spec.dtype).is_float]
        if names and self._case.shader and not self._case.expect:
            inputs = self._sampler.drawn()
            inputs |= {
                name: regimes.repeated(inputs[name], self._sampler.generator(f"{name}/ties"))
                for name in names
            }
            yield Sample(
                f"repeats of the fill's values in {', '.join(names)}", inputs, frozenset(), tuple(names), True
            )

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


def _ceiling(case: Case, arithmetic: Arithmetic) -> float:
    """Float16 must hold the product of a large value and a usual one, and a float16 sum many of those."""
    if is_narrow(arithmetic.summing):
        return 32
    is_packed = case.shader and (
        case.shader.pack or case.shader.unpack or case.shader.layouts
    )  # maybe as float16
    return 1000 if arithmetic.working == "float16" or is_packed else 1e6


def way_out(case: Case, sample: Sample) -> str:
    """For a failure on a regime."""
    generated = [name for name in sample.varied if case.inputs[name].generated]
    keys = ", ".join(f"{name}: {{fill: normal}}" for name in generated)
    advice = f"say what it takes, as with {keys}" if keys else "give the inputs as data or as a file"
    return f"if the shader is not meant for such data, {advice}"

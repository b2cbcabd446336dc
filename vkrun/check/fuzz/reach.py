"""How far the problems for a user's shader reached, and what they left alone."""

from collections import defaultdict
from collections.abc import Iterator

from vkrun.check.fuzz.free_axes import axis_name
from vkrun.check.fuzz.shader_problems import ShaderSizes
from vkrun.check.fuzz.values import why_values_stay
from vkrun.frontends.cases.case import Case
from vkrun.frontends.cases.running import setup_of, tensor_specs
from vkrun.ir.dtypes import type_of
from vkrun.numerics.fills import NEAR, RangedFill, read_ranged_fill
from vkrun.ops.registry import family_of

_KINDS = {
    "magnitudes": "both signs",
    "positive": "all positive",
    "negative": "all negative",
    NEAR: "near ties",
}


class Reach:
    def __init__(self, case: Case) -> None:
        self._case = case
        self._numbers: dict[str, set[float]] = defaultdict(set)
        self._fills: dict[str, set[RangedFill]] = defaultdict(set)
        self._largest = 0

    def note(self, variant: Case) -> None:
        """Of a problem that passed."""
        for name, number in _numbers(variant).items():
            self._numbers[name].add(number)
        for name, source in variant.inputs.items():
            if fill := read_ranged_fill(source.fill):
                self._fills[name].add(fill)
        self._largest = max(self._largest, *(spec.size for spec in tensor_specs(variant).values()))

    def lines(self) -> list[str]:
        if not self._numbers and not self._largest:
            return [f"{self._case.id}: no problem passed"]
        ranges = [
            f"{name} {_spell(min(seen))} to {_spell(max(seen))}"
            for name, seen in self._numbers.items()
            if len(seen) > 1
        ]
        varied = "; ".join(ranges) or "no size"
        details = [
            f"varied: {varied}",
            f"largest tensor: {self._largest:,} elements",
            *self._values(),
            *self._fixed(),
        ]
        return [f"{self._case.id}:", *(f"  {line}" for line in details)]

    def _values(self) -> Iterator[str]:
        for name, source in self._case.inputs.items():
            fills = self._fills[name]
            if (
                reason := "the case gives a tolerance"
                if self._case.tolerance
                else why_values_stay(self._case, name)
            ):
                values = "ordinary" if source.fill is None else source.fill
                yield f"values of {name}: only {values} ({reason})"
            elif fills:
                sizes = [abs(number) for fill in fills for number in fill.numbers]
                most = min(max(sizes), type_of(source.spec.dtype).largest)
                kinds = ", ".join(
                    words for kind, words in _KINDS.items() if any(f.kind == kind for f in fills)
                )
                yield f"values of {name}: ordinary, and magnitudes {min(sizes):.2g} to {most:.2g} ({kinds})"
            else:
                yield f"values of {name}: only ordinary"

    def _fixed(self) -> Iterator[str]:
        sizes, by_reason = ShaderSizes(self._case), defaultdict(list)
        for name, seen in self._numbers.items():
            if len(seen) == 1:
                by_reason[sizes.why_fixed(name)].append(f"{name} = {_spell(*seen)}")
        for reason, settings in by_reason.items():
            yield f"fixed: {', '.join(settings)} ({reason})"


def _numbers(case: Case) -> dict[str, float]:
    """The sizes, by their names if they have any, and the parameters."""
    sizes = family_of(case.problem.op).fuzzing.own_sizes(case.problem) if case.problem else {}
    tensors = {name: source.spec for name, source in case.inputs.items()} or setup_of(case).outputs
    axes = {
        axis_name(name, axis): size for name, spec in tensors.items() for axis, size in enumerate(spec.shape)
    }
    return {**(sizes or axes), **setup_of(case).params}


def _spell(number: float) -> str:
    return f"{number:,}" if isinstance(number, int) else f"{number:g}"

"""The other ways in which a device may run a shader, and the finding if one of them goes wrong."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from vkrun.backends.sim.options import Options
from vkrun.backends.sim.report import finding_at
from vkrun.backends.sim.sites import Site
from vkrun.ir.errors import either
from vkrun.ir.findings import Finding, Severity
from vkrun.ir.plan import Plan
from vkrun.spirv.code import Location, read_code


@dataclass(frozen=True)
class Concern:
    kind: str
    condition: str  # with a field for the subgroup sizes or the seed, if it names them
    advice: str = ""


_BACKWARDS = Concern("race", "if invocations and workgroups run in the opposite order (schedule seed 1)")
_SHUFFLED = Concern(
    "race", "if invocations take their turns at atomics in another order (schedule seed {seed})"
)
_RELAXED = Concern(
    "portability",
    "if mediump has 16 bits, as on most phones",
    "\nIf that is meant, give the case a tolerance, or list portability in shader.allow",
)
_SUBGROUP = Concern(
    "subgroup",
    "with subgroups of {sizes}",
    "\nIf the shader is not meant for these, list its sizes in shader.subgroup_sizes",
)


@dataclass(frozen=True)
class Variation:
    concern: Concern
    options: Options
    location: Location  # where it first makes a difference

    @property
    def condition(self) -> str:
        return self.concern.condition.format(sizes=self.options.subgroup_size, seed=self.options.seed)

    @property
    def wrong_outputs(self) -> Finding:
        return finding_at("", Severity.ERROR, [Site(self.location)], "the outputs are wrong")


def variations(plan: Plan, main: Options, other_sizes: Sequence[int], shuffles: int) -> Iterator[Variation]:
    """Those that can make a difference to the Plan."""
    codes = [read_code(step.module) for step in plan.steps]
    if location := _first(code.order_location for code in codes):
        yield Variation(_BACKWARDS, replace(main, seed=1), location)
        yield from (Variation(_SHUFFLED, replace(main, seed=2 + n), location) for n in range(shuffles))
    if location := _first(code.relaxed_location for code in codes):
        yield Variation(_RELAXED, replace(main, relaxed=True), location)
    if location := _first(code.subgroup_location for code in codes if code.uses_subgroups):
        yield from (Variation(_SUBGROUP, replace(main, subgroup_size=size), location) for size in other_sizes)


def findings_of(faults: Iterable[tuple[Variation, Finding]]) -> Iterator[Finding]:
    """A fault that several subgroup sizes or several schedules share is one finding."""
    alike = defaultdict(list)
    for variation, fault in faults:
        alike[variation.concern.kind, fault.kind, fault.file, fault.line].append((variation, fault))
    for found in alike.values():
        (first, fault), sizes = (
            found[0],
            either(str(variation.options.subgroup_size) for variation, _ in found),
        )
        condition = first.concern.condition.format(sizes=sizes, seed=first.options.seed)
        yield replace(
            fault, kind=first.concern.kind, message=f"{condition}, {fault.message}{first.concern.advice}"
        )


def _first(locations: Iterable[Location | None]) -> Location | None:
    return next(filter(None, locations), None)

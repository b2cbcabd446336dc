"""The other ways in which a device may run a shader, and the finding if one of them goes wrong."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from vkrun.backends.sim.checks.report import finding_at
from vkrun.backends.sim.code import Site, read_code
from vkrun.backends.sim.machine import Liberties
from vkrun.backends.sim.simulation import Options
from vkrun.ir.errors import either
from vkrun.ir.findings import Finding, Severity
from vkrun.ir.plan import Plan


@dataclass(frozen=True)
class Concern:
    kind: str
    severity: Severity
    condition: str  # with a field for the subgroup sizes, if it names them
    advice: str = ""


_ORDER = Concern("race", Severity.ERROR, "if invocations take their turns at atomics in the opposite order")
_RELAXED = Concern(
    "portability",
    Severity.WARNING,
    "if mediump has 16 bits, as on most phones",
    "\nIf that is meant, give the case a tolerance, or list portability in shader.allow",
)
_SUBGROUP = Concern(
    "subgroup",
    Severity.WARNING,
    "with subgroups of {}",
    "\nIf the shader is not meant for these, list its sizes in shader.subgroup_sizes",
)


@dataclass(frozen=True)
class Variation:
    concern: Concern
    options: Options
    site: Site  # where it first makes a difference

    @property
    def condition(self) -> str:
        return self.concern.condition.format(self.options.subgroup_size)

    @property
    def wrong_outputs(self) -> Finding:
        return finding_at("", Severity.ERROR, (self.site,), "the outputs are wrong")


def variations(plan: Plan, subgroup_size: int, other_sizes: Sequence[int]) -> Iterator[Variation]:
    """Those that can make a difference to the Plan."""
    codes = [read_code(step.module) for step in plan.steps]
    if site := _first(code.order_site for code in codes):
        yield Variation(_ORDER, Options(subgroup_size, liberties=Liberties(backwards=True)), site)
    if site := _first(code.relaxed_site for code in codes):
        yield Variation(_RELAXED, Options(subgroup_size, liberties=Liberties(relaxed=True)), site)
    if site := _first(code.subgroup_site for code in codes if code.uses_subgroups):
        yield from (Variation(_SUBGROUP, Options(size), site) for size in other_sizes)


def findings_of(faults: Iterable[tuple[Variation, Finding]]) -> Iterator[Finding]:
    """A fault that several subgroup sizes share is one finding."""
    alike = defaultdict(list)
    for variation, fault in faults:
        alike[variation.concern, fault.kind, fault.file, fault.line].append((variation, fault))
    for (concern, *_), found in alike.items():
        sizes, fault = either(str(variation.options.subgroup_size) for variation, _ in found), found[0][1]
        message = f"{concern.condition.format(sizes)}, {fault.message}{concern.advice}"
        yield replace(fault, kind=concern.kind, severity=concern.severity, message=message)


def _first(sites: Iterable[Site | None]) -> Site | None:
    return next(filter(None, sites), None)

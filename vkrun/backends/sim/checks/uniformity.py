"""An operand that must be the same in a set of invocations. A device may take it from any one of them."""

from vkrun.backends.sim.checks.report import Report
from vkrun.backends.sim.code import Site
from vkrun.backends.sim.lanes import Mask
from vkrun.backends.sim.values import Scalar, data_of
from vkrun.ir.findings import Severity


def check_uniform(report: Report, site: Site, mask: Mask, operand: Scalar, size: int, what: str) -> None:
    """Within each run of so many lanes, those of the mask must agree. `what` names the operand."""
    values, batch = data_of(operand), mask.batch
    if values.ndim == 0:
        return
    leaders = batch.lanes // size * size + mask.first_within(size)
    if apart := mask.where(values != values[leaders]):
        sentence = f"{batch.name(apart.first)} and {batch.name(leaders[apart.first])} differ in {what}"
        report.add("undefined", Severity.ERROR, (site,), sentence, count=apart.count)

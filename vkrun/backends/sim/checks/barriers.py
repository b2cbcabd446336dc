"""A barrier that only part of a workgroup reaches."""

import numpy as np

from vkrun.backends.sim.checks.report import Report
from vkrun.backends.sim.code import Site
from vkrun.backends.sim.lanes import Mask
from vkrun.ir.findings import Severity


def check_convergence(report: Report, site: Site, mask: Mask, what: str, whole_workgroup: bool) -> None:
    """All of a workgroup, or else of a subgroup, must do this together."""
    batch = mask.batch
    if mask.count == batch.everyone.count:
        return
    size, unit = (batch.stride, "workgroup") if whole_workgroup else (batch.subgroup_size, "subgroup")
    arrived = mask.flags.reshape(-1, size).sum(axis=1)
    expected = batch.everyone.flags.reshape(-1, size).sum(axis=1)
    parted = np.flatnonzero((arrived > 0) & (arrived < expected))
    if parted.size:
        first = parted[0]
        absent = first * size + int(np.argmin(mask.flags[first * size :]))
        sentence = (
            f"only {arrived[first]} of a {unit}'s {expected[first]} invocations reach this {what} together; "
            f"{batch.name(absent)} does not"
        )
        report.add("barrier", Severity.ERROR, (site,), sentence, count=parted.size)

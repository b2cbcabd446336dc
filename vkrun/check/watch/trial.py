"""One watched dispatch on the simulator."""

import time
from dataclasses import dataclass
from functools import cache

from vkrun.backends.sim.footprints import Footprint
from vkrun.backends.sim.simulation import Options, Simulation
from vkrun.backends.vulkan import open_device
from vkrun.check.watch.agreement import Agreement
from vkrun.frontends.watch.plans import Replica
from vkrun.frontends.watch.regions import Touched
from vkrun.frontends.watch.spans import NOTHING, Spans
from vkrun.frontends.watch.timeline import Device
from vkrun.ir.findings import Finding, Severity, weak
from vkrun.ir.plan import Limits


@dataclass(frozen=True)
class Trial:
    replica: Replica
    findings: list[Finding]
    is_complete: bool
    touched: dict[str, Touched]  # by slot
    tolerance: float  # for a case of it

    @property
    def fails(self) -> bool:
        return any(each.severity is Severity.ERROR for each in self.findings)


def simulate(replica: Replica, device: Device, deadline: float, knows_all_writes: bool) -> Trial:
    if replica.has_unwritten_grid and knows_all_writes:
        sentence = "its indirect grid has bytes that nothing has written"
        found = [
            Finding("uninitialized", Severity.ERROR, sentence),
            weak("with no grid, it was not simulated"),
        ]
        return Trial(replica, found, False, {}, 0.0)
    unwritten, pipeline = replica.unwritten if knows_all_writes else {}, replica.launch.pipeline
    options = Options(
        footprints=True,
        unwritten=unwritten,
        robust=pipeline.robust,
        robust_images=pipeline.robust_images,
        deadline=deadline,
    )
    simulation = Simulation(
        replica.plan, replica.inputs, _limits(device, replica.reflection.uses_subgroups), options
    )
    findings, tolerance = list(simulation.findings), 0.0
    touched = {name: _touched(each) for name, each in simulation.footprints[0].items()}
    if not simulation.complete and time.monotonic() > deadline:  # the simulator's own advice is for cases
        ran = f"{simulation.finished:,} of {simulation.workgroups:,} workgroups"
        findings = [each for each in findings if each.kind != "weak"]
        findings.append(weak(f"the time ran out after {ran}; --timeout gives more"))
    elif simulation.complete and replica.snapshot.is_whole:
        written = {name: each.written for name, each in touched.items() if each.written}
        agreement = Agreement(replica, simulation.outcome().outputs, written)
        tolerance = agreement.tolerance()
        if not findings and (finding := agreement.finding()):
            findings.append(finding)
    return Trial(replica, findings, simulation.complete, touched, tolerance)


def _touched(footprint: Footprint) -> Touched:
    read, written, not_atomic = (
        Spans.where(flags) if flags.any() else NOTHING
        for flags in (footprint.read, footprint.written, footprint.not_atomic)
    )
    return Touched(read, written, (read | written) - not_atomic)


def _limits(device: Device, uses_subgroups: bool) -> Limits:
    """Only those that change what a shader computes. A program may rely on how its own device behaves."""
    is_nvidia = device.info.driver == "NVIDIA"
    size = device.subgroup_size or (_ask_subgroup_size(device.info.name) if uses_subgroups else 1)
    return Limits(subgroup_size=size, mma_order=is_nvidia, packs_to_nearest=is_nvidia)


@cache
def _ask_subgroup_size(device: str) -> int:
    with open_device(device) as gpu:
        return gpu.limits.subgroup_size

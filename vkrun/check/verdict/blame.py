"""Failures that are the driver's and not the shader's."""

from vkrun.backends.sim.device import Simulator
from vkrun.ir.executor import Executor
from vkrun.ir.findings import Finding, Severity


def may_cut_loops(executor: Executor, loop_passes: int) -> bool:
    """The invocations of a subgroup share one count, so fewer passes than the limit may reach it."""
    most = executor.limits.loop_passes if loop_passes else None
    return most is not None and loop_passes > most // 2


def in_place_of(executor: Executor) -> Executor:
    simulator = Simulator("sim:nvidia")  # only the limits count
    simulator.limits = executor.limits
    return simulator


def cut_loops(executor: Executor, loop_passes: int) -> Finding:
    return Finding(
        "portability",
        Severity.WARNING,
        f"judged on the simulator: an invocation makes {loop_passes:,} loop passes, and the driver, "
        f"{executor.info.driver} of {executor.info.driver_version}, silently ends its loops after "
        f"{executor.limits.loop_passes:,}",
    )

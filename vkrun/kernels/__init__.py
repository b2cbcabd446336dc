"""From a Problem and a device's Limits to a Plan."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from vkrun.errors import ProblemError, UnsupportedError, unknown
from vkrun.kernels import binary, conv, pool
from vkrun.kernels.builder import Builder, Numbers
from vkrun.kernels.fit import check_fits
from vkrun.kernels.kernel import Kernel
from vkrun.ops.problem import Problem
from vkrun.plan import Limits, Plan


def _kernels(op: str) -> tuple[Kernel[Any], ...]:
    return conv.KERNELS if op == "conv" else pool.KERNELS if "pool" in op else binary.KERNELS


def kernel_names(op: str) -> tuple[str, ...]:
    return tuple(kernel.name for kernel in _kernels(op))


def find_kernel(op: str, name: str) -> Kernel[Any]:
    for kernel in _kernels(op):
        if kernel.name == name:
            return kernel
    raise ProblemError(unknown(f"kernel of {op}", name, ("auto", *kernel_names(op))), ("kernel",))


def make_plan(
    problem: Problem,
    limits: Limits,
    kernel: str = "auto",
    specialize: bool = False,
    schedule: Numbers | None = None,
) -> Plan:
    """Raises UnsupportedError if the kernel declines the problem, or the Plan does not fit the device.

    Without `specialize`, the pipelines serve many shapes; the results are the same, bit for bit.
    """
    if kernel == "auto":
        return next(_plans(problem, limits, specialize), None) or make_plan(problem, limits, "naive")
    chosen = find_kernel(problem.op, kernel)
    builder = Builder(limits, specialize)
    builder.declare(problem)
    if problem.outputs["y"].size:
        try:
            by_rule = chosen.choose(problem, limits)
        except UnsupportedError as reason:
            raise UnsupportedError(f"the {kernel} kernel {reason}") from None
        chosen.build(builder, problem, {**by_rule, **(schedule or {})})
    plan = builder.plan(kernel)
    check_fits(plan, limits)
    return plan


def accepting(problem: Problem, limits: Limits) -> list[str]:
    """The kernels that can run the problem, the best first."""
    return [plan.kernel for plan in _plans(problem, limits, specialize=False)]


def _plans(problem: Problem, limits: Limits, specialize: bool) -> Iterator[Plan]:
    kernels = _kernels(problem.op)
    if not problem.outputs["y"].size:
        kernels = kernels[-1:]  # with nothing to compute, all are alike
    for kernel in sorted(kernels, key=lambda k: (k.name == "naive", not k.suits(problem, limits))):
        with suppress(UnsupportedError):
            yield make_plan(problem, limits, kernel.name, specialize)

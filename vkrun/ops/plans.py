"""Choosing a kernel for a Problem, and having it build the Plan."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from vkrun.compiler.builder import Builder, Numbers
from vkrun.compiler.fit import check_fits
from vkrun.compiler.kernel import Kernel, best_first
from vkrun.compiler.pacing import paced
from vkrun.ir.errors import ProblemError, UnsupportedError, unknown
from vkrun.ir.plan import Limits, Plan
from vkrun.ir.problem import Problem
from vkrun.ops.registry import family_of


def _kernels(op: str) -> Sequence[Kernel[Any]]:
    return family_of(op).kernels(op)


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
        return next(_plans(problem, limits, specialize), None) or make_plan(
            problem, limits, _kernels(problem.op)[-1].name
        )
    chosen = find_kernel(problem.op, kernel)
    builder = Builder(limits, specialize)
    builder.declare(problem)
    if not problem.is_empty:
        try:
            by_rule = chosen.choose(problem, limits)
        except UnsupportedError as reason:
            raise UnsupportedError(f"the {kernel} kernel {reason}") from None
        chosen.build(builder, problem, {**by_rule, **(schedule or {})})
    flops, naive = family_of(problem.op).flops(problem), chosen is _kernels(problem.op)[-1]
    plan = paced(builder.plan(kernel), flops, limits, naive)
    check_fits(plan, limits)
    return plan


def accepting(problem: Problem, limits: Limits) -> list[str]:
    """The kernels that can run the problem, the best first."""
    return [plan.kernel for plan in _plans(problem, limits, specialize=False)]


def _plans(problem: Problem, limits: Limits, specialize: bool) -> Iterator[Plan]:
    kernels = _kernels(problem.op)
    if problem.is_empty:
        kernels = kernels[-1:]  # with nothing to compute, all are alike
    for kernel in best_first(kernels, problem, limits):
        with suppress(UnsupportedError):
            yield make_plan(problem, limits, kernel.name, specialize)

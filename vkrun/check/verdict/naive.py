"""`--reference naive`: the naive kernel, on the device, in place of NumPy."""

from collections.abc import Mapping
from functools import partial

from vkrun.ir.errors import DeviceError
from vkrun.ir.executor import Executor
from vkrun.ir.plan import Array
from vkrun.ir.problem import Problem
from vkrun.numerics.intervals import Expected, Rules
from vkrun.ops import plans
from vkrun.ops.registry import family_of


def expect_naive(
    executor: Executor, problem: Problem, inputs: Mapping[str, Array], rules: Rules
) -> dict[str, Expected]:
    """Both kernels may err, so where a bound is not zero it is twice the usual."""
    return family_of(problem.op).expect_naive(problem, inputs, rules, partial(_run, executor))


def _run(executor: Executor, problem: Problem, inputs: Mapping[str, Array]) -> dict[str, Array]:
    outcome = executor.execute(plans.make_plan(problem, executor.limits, "naive"), inputs)
    if outcome.faults:
        raise DeviceError(f"the naive kernel is no reference here: it {outcome.faults[0]}")
    return outcome.outputs

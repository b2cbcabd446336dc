"""The right answer to each operation, in float64 or exact integers, and how far a right kernel may stray."""

from collections.abc import Mapping

import numpy as np

from vkrun.errors import ProblemError
from vkrun.ops.conv import Conv
from vkrun.ops.pool import Pool
from vkrun.ops.problem import Problem
from vkrun.ops.reference.binary import COMPLEX, expect_binary
from vkrun.ops.reference.conv import expect_conv
from vkrun.ops.reference.expected import Expected, Rules
from vkrun.ops.reference.pool import expect_pool
from vkrun.plan import Array


def expect(problem: Problem, inputs: Mapping[str, Array], rules: Rules) -> dict[str, Expected]:
    """Each output's right value, with the interval in which a right kernel lands."""
    if any(spec.dtype.startswith("complex") for spec in problem.inputs.values()):
        if problem.op not in COMPLEX:
            raise ProblemError(f"there is no reference for {problem.op} on complex numbers", ("op",))
        if not problem.inputs["a"].dtype.startswith("complex"):
            raise ProblemError("y takes the type of a, so a must be complex as b is", ("inputs", "a"))
    with np.errstate(all="ignore"):  # NaN and infinity are answers here
        if isinstance(problem, Conv):
            return {"y": expect_conv(problem, inputs, rules)}
        if isinstance(problem, Pool):
            return expect_pool(problem, inputs["x"], rules)
        return {"y": expect_binary(problem, inputs["a"], inputs["b"], rules)}


def compute(problem: Problem, inputs: Mapping[str, Array]) -> dict[str, Array]:
    """Each output's right value."""
    wanted = {name: expected.want for name, expected in expect(problem, inputs, Rules()).items()}
    if problem.outputs["y"].dtype.startswith("complex"):
        return {"y": wanted["y"].view(np.complex128)[..., 0]}
    return wanted

"""The right answer to a problem, in float64 or exact integers, and how far a right kernel may stray."""

from collections.abc import Mapping

import numpy as np

from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Array
from vkrun.ir.problem import Problem
from vkrun.numerics.intervals import Expected, Rules
from vkrun.ops.registry import family_of


def expect(problem: Problem, inputs: Mapping[str, Array], rules: Rules) -> dict[str, Expected]:
    """Each output's right value, with the interval in which a right kernel lands."""
    with np.errstate(all="ignore"):  # NaN and infinity are answers here
        return family_of(problem.op).expect(problem, inputs, rules)


def compute(problem: Problem, inputs: Mapping[str, Array]) -> dict[str, Array]:
    """Each output's right value."""
    return {
        name: each.want.view(np.complex128)[..., 0]
        if type_of(problem.outputs[name].dtype).is_complex
        else each.want
        for name, each in expect(problem, inputs, Rules()).items()
    }

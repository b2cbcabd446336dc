"""The right answer to a problem, in float64 or exact integers, and how far a right kernel may stray."""

from collections.abc import Mapping

import numpy as np

from vkrun.core.dtypes import type_of
from vkrun.core.plan import Array
from vkrun.core.problem import Problem
from vkrun.core.registry import family_of
from vkrun.numerics.intervals import Expected, Rules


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

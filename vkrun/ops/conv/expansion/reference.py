"""The bound of the first conv, carried through the second."""

from collections.abc import Mapping
from dataclasses import replace

from vkrun.ir.plan import Array
from vkrun.numerics.intervals import Expected, Rules
from vkrun.ops.conv.expansion.problem import FIRST_NAMES, SECOND_NAMES, Expansion
from vkrun.ops.conv.problem import Conv
from vkrun.ops.conv.reference import expect_conv
from vkrun.ops.conv.terms import distance_to_ends


def expect_expansion(problem: Expansion, inputs: Mapping[str, Array], rules: Rules) -> Expected:
    def given(conv: Conv, names: Mapping[str, str]) -> dict[str, Array]:
        return {own: inputs[n].reshape(conv.inputs[own].shape) for own, n in names.items() if n in inputs}

    def known(names: Mapping[str, str]) -> Rules:
        return replace(rules, zero_mean=frozenset(own for own, n in names.items() if n in rules.zero_mean))

    hidden = expect_conv(problem.first, given(problem.first, FIRST_NAMES), known(FIRST_NAMES))
    rounded = hidden.want.astype(problem.first.outputs["y"].dtype)
    error = distance_to_ends(replace(hidden, want=rounded.astype(hidden.want.dtype)))
    operands = given(problem.second, SECOND_NAMES) | {"x": rounded}
    return expect_conv(problem.second, operands, known(SECOND_NAMES), x_error=error)

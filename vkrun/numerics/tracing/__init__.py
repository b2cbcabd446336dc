"""A bound for any NumPy formula, from the rounding errors that are carried through the formula itself."""

from vkrun.numerics.intervals import Arithmetic
from vkrun.numerics.tracing.arithmetic import Stepwise, Untraceable, longest_sum, steps_taken
from vkrun.numerics.tracing.array import as_traced, as_weight
from vkrun.numerics.tracing.elementary import erf, erfc
from vkrun.numerics.tracing.formula import expect_formula, with_error
from vkrun.numerics.tracing.names import tracing_in

__all__ = [
    "Arithmetic",
    "Stepwise",
    "Untraceable",
    "as_traced",
    "as_weight",
    "erf",
    "erfc",
    "expect_formula",
    "longest_sum",
    "steps_taken",
    "tracing_in",
    "with_error",
]

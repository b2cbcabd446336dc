"""A bound for any NumPy formula, from the rounding errors that are carried through the formula itself."""

from vkrun.numerics.tracing.arithmetic import Arithmetic, Untraceable
from vkrun.numerics.tracing.elementary import erf, erfc
from vkrun.numerics.tracing.formula import expect_formula, with_error
from vkrun.numerics.tracing.names import tracing_in

__all__ = ["Arithmetic", "Untraceable", "erf", "erfc", "expect_formula", "tracing_in", "with_error"]

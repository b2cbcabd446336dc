"""A result that SPIR-V or GLSL leaves undefined is in doubt."""

from collections.abc import Sequence

import numpy as np

from vkrun.backends.sim.checks.doubts import Doubts
from vkrun.backends.sim.code import Site
from vkrun.backends.sim.lanes import Mask
from vkrun.backends.sim.values import Scalar, Value, each_scalar, inherit, spoiled


def mark_undefined(
    doubts: Doubts, site: Site, mask: Mask, result: Value, action: str, operands: Sequence[Scalar] = ()
) -> Value:
    """`action` is what the lanes of the mask do, with a field for each operand: "divides {0} by zero"."""
    if not mask:
        return result
    batch = mask.batch

    def explain(lane: int) -> str:
        shown = (str(operand[lane] if operand.ndim else operand) for operand in operands)
        return f"{batch.name(lane)} {action.format(*shown)}, which has no defined result"

    flags: Scalar
    if mask.count == batch.everyone.count and not any(operand.ndim for operand in operands):
        flags, origin = (
            np.True_,
            doubts.common_cause("undefined", site, explain),
        )  # a constant outlives its batch
    else:
        flags, origin = mask.flags, doubts.cause("undefined", site, mask, explain)
    mark = spoiled(flags, flags, origin)
    return each_scalar(lambda scalar: inherit(scalar, [mark]), result)

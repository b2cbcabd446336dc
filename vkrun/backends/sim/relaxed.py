"""`mediump` as phones compute it, in 16 bits. Most other devices ignore it and keep 32."""

import numpy as np

from vkrun.backends.sim.code import Instruction
from vkrun.backends.sim.machine import Machine, Step
from vkrun.backends.sim.values import Scalar, Suspect, data_of, each_scalar

_NARROWER = {np.dtype(f"{kind}32"): np.dtype(f"{kind}16") for kind in ("float", "int", "uint")}


def narrowing(machine: Machine, instruction: Instruction) -> Step:
    """The step that follows an instruction whose result has relaxed precision."""
    return machine.assign(instruction, lambda value: each_scalar(_narrowed, value), [instruction.result])


def _narrowed(scalar: Scalar) -> Scalar:
    data = data_of(scalar)
    if not isinstance(data, np.ndarray | np.generic) or data.dtype not in _NARROWER:
        return scalar
    data = data.astype(_NARROWER[data.dtype]).astype(data.dtype)
    return Suspect(data, scalar.doubt, scalar.origin) if type(scalar) is Suspect else data

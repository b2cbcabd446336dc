"""A check that a peer computed the same thing."""

import numpy as np

from vkrun.compiler.kernel import require
from vkrun.ir.plan import Array

_MOST_RELATIVE_ERROR = 1e-2


def require_alike(got: Array, wanted: Array) -> None:
    limit = _MOST_RELATIVE_ERROR * np.linalg.norm(wanted)
    alike = got.shape == wanted.shape and np.linalg.norm(got - wanted) <= limit
    require(alike, "gave another result, so its time does not count")

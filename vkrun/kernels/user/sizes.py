"""The names by which a shader learns a problem's sizes."""

from vkrun.kernels.builder import named_sizes
from vkrun.ops.conv import Conv
from vkrun.ops.pool import Pool
from vkrun.ops.problem import Problem


def problem_sizes(problem: Problem | None) -> dict[str, int]:
    """An axis that x lacks has size 1, so that a 3D shader runs a 2D problem."""
    if not isinstance(problem, Conv | Pool):
        return {}
    sizes = named_sizes(problem.window) | {"K": problem.window.channels}
    if isinstance(problem, Conv):
        sizes |= {"K": problem.filters, "G": problem.groups}
    return sizes

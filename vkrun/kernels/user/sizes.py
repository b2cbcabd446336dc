"""The names by which a shader learns a problem's sizes."""

from vkrun.ops.conv import Conv
from vkrun.ops.pool import Pool
from vkrun.ops.problem import Problem


def problem_sizes(problem: Problem | None) -> dict[str, int]:
    """An axis that x lacks has size 1, so that a 3D shader runs a 2D problem."""
    if not isinstance(problem, Conv | Pool):
        return {}
    window = problem.window
    sizes = {"N": window.batch, "C": window.channels, "K": window.channels}
    if isinstance(problem, Conv):
        sizes |= {"K": problem.filters, "G": problem.groups}
    for letter, axis in zip("DHW", window.axes_3d, strict=True):
        sizes |= {
            letter: axis.size,
            f"O{letter}": axis.outputs,
            f"K{letter}": axis.taps,
            f"STRIDE_{letter}": axis.stride,
            f"DILATION_{letter}": axis.dilation,
            f"PAD_{letter}": axis.before,
            f"PAD_END_{letter}": axis.after,
        }
    return sizes

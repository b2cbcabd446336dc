"""Problems in the form that the peers share, and a check that a peer computed the same thing."""

from collections.abc import Mapping

import numpy as np

from vkrun.errors import UnsupportedError
from vkrun.kernels.kernel import require
from vkrun.ops import reference
from vkrun.ops.conv import Conv
from vkrun.ops.problem import Problem
from vkrun.plan import Array

_MOST_RELATIVE_ERROR = 1e-2


def require_plain(conv: Conv) -> None:
    activations = (conv.activation, conv.input_activation, conv.weight_activation)
    require(all(each.name == "linear" for each in activations), "is timed only on convs with no activation")
    dtypes = {spec.dtype for spec in (*conv.inputs.values(), *conv.outputs.values())}
    require(len(dtypes) == 1 and conv.acc_dtype == "float32", "is timed only on convs of one float type")


def plain_2d(problem: Problem) -> Conv:
    if not isinstance(problem, Conv) or len(problem.window.axes) != 2:
        raise UnsupportedError("is timed only on 2D convs")
    require_plain(problem)
    require(problem.inputs["x"].dtype == "float32", "is timed only on float32")
    return problem


def random_inputs(conv: Conv) -> dict[str, Array]:
    rng = np.random.default_rng(0)
    return {name: rng.standard_normal(spec.shape, np.float32) for name, spec in conv.inputs.items()}


def channels_first(conv: Conv, array: Array) -> Array:
    return np.ascontiguousarray(array if conv.window.channels_first else np.moveaxis(array, -1, 1))


def oihw(conv: Conv, weights: Array) -> Array:
    return np.ascontiguousarray(np.einsum(f"{conv.weight_layout}->oihw", weights))


def check_output(conv: Conv, inputs: Mapping[str, Array], y: Array) -> None:
    """y is channels first."""
    wanted = channels_first(conv, reference.compute(conv, inputs)["y"])
    alike = y.shape == wanted.shape and np.linalg.norm(y - wanted) <= _MOST_RELATIVE_ERROR * np.linalg.norm(
        wanted
    )
    require(alike, "gave another result, so its time does not count")

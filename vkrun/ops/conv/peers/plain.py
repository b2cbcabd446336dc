"""The convs that peers are timed on, in the form that they share."""

import numpy as np

from vkrun.compiler.kernel import require
from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Array
from vkrun.numerics.activations import Activation
from vkrun.numerics.intervals import Rules
from vkrun.ops.conv.problem import Conv
from vkrun.ops.conv.reference import expect_conv
from vkrun.ops.peers import require_known


def require_plain(conv: Conv) -> None:
    dtypes = {spec.dtype for spec in (*conv.inputs.values(), *conv.outputs.values())}
    require(len(dtypes) == 1 and type_of(*dtypes).is_float, "is timed only on convs of one float type")
    require_known(
        conv,
        inputs=("x", "w", "bias"),
        fields=("window", "filters", "groups", "weight_layout", "math"),
        activation=Activation(),
        input_activation=Activation(),
        weight_activation=Activation(),
        acc_dtype="float32",
    )


def random_2d(conv: Conv) -> tuple[dict[str, Array], Array]:
    """Inputs and their y, with the channels first and w as oihw."""
    require(len(conv.window.axes) == 2, "is timed only on 2D convs")
    require_plain(conv)
    require(conv.inputs["x"].dtype == "float32", "is timed only on float32")
    rng = np.random.default_rng(0)
    inputs = {name: rng.standard_normal(spec.shape, np.float32) for name, spec in conv.inputs.items()}
    y = expect_conv(conv, inputs, Rules()).want

    def reordered(array: Array, old: str, new: str) -> Array:
        return np.ascontiguousarray(np.einsum(f"{old}->{new}", array))

    inputs["x"] = reordered(inputs["x"], conv.window.layout, "nchw")
    inputs["w"] = reordered(inputs["w"], conv.weight_layout, "oihw")
    return inputs, reordered(y, conv.window.layout, "nchw")

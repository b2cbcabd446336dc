"""A matrix product as a 1x1 conv."""

from collections.abc import Mapping
from dataclasses import replace

from vkrun.ir.attributes import Attributes
from vkrun.ir.plan import Spec
from vkrun.ops.conv.matmul.problem import Matmul
from vkrun.ops.conv.problem import Conv, make_conv


def pointwise_conv(
    matmul: Matmul, sizes: tuple[int, int, int], names: Mapping[str, str], layout: str = "nhwc"
) -> Conv:
    """`sizes` are the groups, the pixels and a group's filters. `names` maps its inputs to the matmul's."""
    groups, pixels, filters = sizes

    def image(channels: int) -> tuple[int, ...]:
        return (1, 1, pixels, channels) if layout == "nhwc" else (1, channels, 1, pixels)

    shapes = {
        "x": image(groups * matmul.depth),
        "w": (groups * filters, 1, 1, matmul.depth),
        "bias": (groups * filters,),
        "residual": image(groups * filters),
    }
    inputs = {
        own: Spec(shapes[own], matmul.inputs[name].dtype)
        for own, name in names.items()
        if name in matmul.inputs
    }
    attributes = {
        "groups": groups,
        "layout": layout,
        "math": matmul.math,
        "out_dtype": matmul.outputs["y"].dtype,
    }
    return replace(
        make_conv("conv", inputs, Attributes(attributes), True),
        activation=matmul.activation,
        acc_dtype=matmul.acc_dtype,
    )

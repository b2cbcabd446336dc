"""What the conv kernels share: a conv's sizes and buffers, staging x, and packing w."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from vkrun.core.plan import Role
from vkrun.numerics.activations import ACTIVATIONS
from vkrun.ops.conv.problem import Conv
from vkrun.planning.builder import Builder, Numbers, module_name, window_sizes
from vkrun.planning.kernel import require

_ACTIVATION_NUMBERS = {name: number for number, name in enumerate(ACTIVATIONS)}
# A tuned kernel holds a copy of the activation for each output of an invocation, so it keeps only one kind.
ALWAYS_FIXED = ("ACTIVATION",)


def require_plain_sums(conv: Conv) -> None:
    require(conv.acc_dtype != "float64", "does not sum in float64")
    require(conv.inputs["x"].size, "takes no empty input")


def sum_type(conv: Conv) -> str:
    return "int32" if conv.acc_dtype == "int32" else "float32"


@dataclass(frozen=True)
class Operands:
    """The sizes and push constants of glsl/conv/conv.glsl, as the steps so far have left them."""

    conv: Conv
    sizes: Numbers
    arguments: Mapping[str, object]

    @classmethod
    def of(cls, conv: Conv, **renamed: str) -> Self:
        strides = dict(zip(conv.weight_layout, conv.inputs["w"].strides, strict=True))
        bias, alpha = conv.inputs.get("bias"), conv.inputs.get("alpha")
        sizes = window_sizes(conv.window) | {
            "K": conv.filters,
            "G": conv.groups,
            "GROUP_CHANNELS": conv.group_channels,
            "GROUP_FILTERS": conv.group_filters,
            "FILTER_STRIDE": strides["o"],
            "TAP_STRIDE": strides["w"],
            "CHANNEL_STRIDE": strides["i"],
            "BIAS_BYTES": bias.itemsize if bias else 0,
            "ALPHA_BYTES": alpha.itemsize if alpha else 0,
            "ALPHA_STRIDE": int(alpha is not None and alpha.size > 1),
            "ACTIVATION": _ACTIVATION_NUMBERS[conv.activation.name],
            "INPUT_ACTIVATION": _ACTIVATION_NUMBERS[conv.input_activation.name],
            "WEIGHT_ACTIVATION": _ACTIVATION_NUMBERS[conv.weight_activation.name],
        }
        arguments = {
            **{name: renamed.get(name, name) for name in (*conv.inputs, "y")},
            "activation_parameters": [*conv.activation.parameters, 0.0, 0.0][:2],
            "input_parameters": [*conv.input_activation.parameters, 0.0, 0.0][:2],
            "weight_parameters": [*conv.weight_activation.parameters, 0.0, 0.0][:2],
        }
        return cls(conv, sizes, arguments)

    def module(self, shader: str) -> str:
        return module_name(shader, self.conv.inputs["x"].dtype, self.conv.outputs["y"].dtype)

    def sized(self, **sizes: int) -> Self:
        return replace(self, sizes={**self.sizes, **sizes})

    def using(self, **slots: str) -> Self:
        return replace(self, arguments={**self.arguments, **slots})


def needs_staging(conv: Conv) -> bool:
    window = conv.window
    transposed = window.channels_first and window.channels > 1 and window.input_pixels > 1
    return transposed or conv.input_activation.name != "linear"


def stage_input(builder: Builder, operands: Operands, group_channels: int | None = None) -> Operands:
    """Have x activated and channels last, with each group padded to so many channels."""
    conv, x = operands.conv, operands.conv.inputs["x"]
    group_channels = group_channels or conv.group_channels
    if not needs_staging(conv) and group_channels == conv.group_channels:
        return operands
    channels = group_channels * conv.groups
    elements = conv.window.batch * conv.window.input_pixels * channels
    staged = builder.scratch("staged input", elements, x.dtype)
    lanes = 4 if group_channels % 4 == 0 else 1
    builder.dispatch(
        module_name("conv_stage_input", x.dtype),
        elements // lanes,
        operands.sized(STAGED_CHANNELS=group_channels).sizes,
        operands.using(y=staged).arguments,
        {"LANES": lanes},
    )
    return operands.sized(C=channels, GROUP_CHANNELS=group_channels).using(x=staged)


def reserve_packed(
    builder: Builder, operands: Operands, dtype: str, tile_filters: int, block_products: int
) -> tuple[Operands, int]:
    """The operands of glsl/conv/packing.glsl, with a new slot as their y, and its count of elements."""
    packing = operands.sized(
        GROUP_CHANNELS=operands.conv.group_channels, TILE_FILTERS=tile_filters, BLOCK_PRODUCTS=block_products
    )
    elements = packing.sizes["G"] * packing.sizes["PADDED_FILTERS"] * packing.sizes["PADDED_PRODUCTS"]
    return packing.using(y=builder.scratch("packed weights", elements, dtype, Role.PREPARED)), elements


def pack_weights(builder: Builder, operands: Operands, tile_filters: int) -> str:
    """Prepare the weights in the type of the sums, and give their slot."""
    dtype = sum_type(operands.conv)
    packing, elements = reserve_packed(builder, operands, dtype, tile_filters, 1)
    module = module_name("conv_pack_weights", operands.conv.inputs["w"].dtype, dtype)
    builder.dispatch(module, elements, packing.sizes, packing.arguments, prepares=True)
    return str(packing.arguments["y"])

"""What the conv kernels share: a conv's sizes and buffers, staging x, and packing w."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from vkrun.compiler.builder import Builder, Numbers, module_name, window_sizes
from vkrun.compiler.kernel import require, widest_run
from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Role
from vkrun.numerics.activations import Activation
from vkrun.ops.conv.kernels.step import ConvStep, Scatter, Triple, WeightView
from vkrun.ops.conv.problem import Conv
from vkrun.spirv import library

# A tuned kernel holds a copy of the activation for each output of an invocation, so it keeps only one kind.
ALWAYS_FIXED = ("ACTIVATION",)
_ACTIVATION_INSTRUCTIONS = {"linear": 1, "relu": 1, "relu6": 2, "silu": 11, "sigmoid": 12, "gelu": 17}
_CACHE_BYTES = 30e6  # of x and y that stay in an H100's L2 cache
_NO_SCATTER = Scatter(size=(0, 0, 0), stride=(0, 0, 0), start=(0, 0, 0))


def require_plain_sums(conv: Conv) -> None:
    require(conv.acc_dtype != "float64", "does not sum in float64")
    require(conv.inputs["x"].size, "takes no empty input")


def operand_type(conv: Conv) -> str | None:
    """The 16-bit float in which matrix units may multiply, if there is one."""
    x = type_of(conv.inputs["x"].dtype)
    if x.name == "float32":
        return {"half": "float16", "fast": "bfloat16"}.get(conv.math)
    return x.name if x.is_float else None


def activation_instructions(conv: Conv) -> int:
    """For each output."""
    return _ACTIVATION_INSTRUCTIONS.get(conv.activation.name, 6)


def is_past_cache(conv: Conv) -> bool:
    return conv.inputs["x"].nbytes + conv.outputs["y"].nbytes > _CACHE_BYTES


def _code(activation: Activation) -> int:
    return library.code("conv_naive.float32", activation.name)


def _by_axis(name: str, values: Triple) -> dict[str, int]:
    return {f"{name}_{axis}": value for axis, value in zip("DHW", values, strict=True)}


def sum_type(conv: Conv) -> str:
    return "int32" if conv.acc_dtype == "int32" else "float32"


@dataclass(frozen=True)
class Operands:
    """The sizes and push constants of glsl/conv/conv.glsl, as the steps so far have left them."""

    conv: ConvStep
    sizes: Numbers
    arguments: Mapping[str, object]
    x_type: str

    @classmethod
    def of(cls, conv: Conv) -> Self:
        conv = ConvStep.of(conv)
        view, scatter = conv.view or WeightView.of(conv), conv.scatter or _NO_SCATTER
        bias, alpha = conv.inputs.get("bias"), conv.inputs.get("alpha")
        sizes = window_sizes(conv.window) | {
            "K": conv.filters,
            "G": conv.groups,
            "GROUP_CHANNELS": conv.group_channels,
            "GROUP_FILTERS": conv.group_filters,
            "FIRST_WEIGHT": view.first,
            "GROUP_STRIDE": view.group,
            "FILTER_STRIDE": view.filter,
            "CHANNEL_STRIDE": view.channel,
            **_by_axis("TAP_STRIDE", view.taps),
            **_by_axis("PHASE_STRIDE", view.phases),
            "SCATTERS": conv.scatter is not None,
            **_by_axis("Y", scatter.size),
            **_by_axis("Y_STRIDE", scatter.stride),
            **_by_axis("Y_START", scatter.start),
            **_by_axis("PHASES", scatter.phases),
            "BIAS_BYTES": bias.itemsize if bias else 0,
            "ALPHA_BYTES": alpha.itemsize if alpha else 0,
            "ALPHA_STRIDE": int(alpha is not None and alpha.size > 1),
            "HAS_RESIDUAL": "residual" in conv.inputs,
            "ACTIVATION": _code(conv.activation),
            "INPUT_ACTIVATION": _code(conv.input_activation),
            "WEIGHT_ACTIVATION": _code(conv.weight_activation),
        }
        arguments = {
            **{name: conv.slots.get(name, name) for name in (*conv.inputs, "y")},
            "activation_parameters": conv.activation.pair,
            "input_parameters": conv.input_activation.pair,
            "weight_parameters": conv.weight_activation.pair,
        }
        return cls(conv, sizes, arguments, conv.inputs["x"].dtype)

    def module(self, shader: str) -> str:
        return module_name(shader, self.x_type, self.conv.outputs["y"].dtype)

    @property
    def prepares(self) -> bool:
        """Whether packing the weights is preparation, rather than a step."""
        return not self.conv.weights_change

    def sized(self, **sizes: int) -> Self:
        return replace(self, sizes={**self.sizes, **sizes})

    def using(self, **slots: str) -> Self:
        return replace(self, arguments={**self.arguments, **slots})


def is_transposed(conv: Conv) -> bool:
    """Whether x lies otherwise in memory than it would channels last."""
    window = conv.window
    return window.channels_first and window.channels > 1 and window.input_pixels > 1


def is_activated(conv: Conv) -> bool:
    return conv.input_activation.name != "linear"


def stage_input(
    builder: Builder, operands: Operands, group_channels: int | None = None, dtype: str | None = None
) -> Operands:
    """Have x activated, channels last and in that type, with each group padded to so many channels."""
    conv, x = operands.conv, operands.conv.inputs["x"]
    group_channels, dtype = group_channels or conv.group_channels, dtype or x.dtype
    if not (is_transposed(conv) or is_activated(conv)) and (group_channels, dtype) == (
        conv.group_channels,
        x.dtype,
    ):
        return operands
    channels = group_channels * conv.groups
    elements = conv.window.batch * conv.window.input_pixels * channels
    staged = builder.scratch("staged input", elements, dtype)
    lanes = (
        widest_run(group_channels, 16 // max(type_of(dtype).itemsize, 2)) if group_channels % 4 == 0 else 1
    )
    builder.dispatch(
        module_name("conv_stage_input", x.dtype, dtype),
        elements // lanes,
        operands.sized(STAGED_CHANNELS=group_channels).sizes,
        operands.using(y=staged).arguments,
        {"LANES": lanes},
    )
    return replace(operands, x_type=dtype).sized(C=channels, GROUP_CHANNELS=group_channels).using(x=staged)


def reserve_packed(builder: Builder, operands: Operands, elements: int, dtype: str) -> Operands:
    """The operands of a shader that packs w, with a new slot as their y."""
    slot = builder.scratch(
        "packed weights", elements, dtype, Role.PREPARED if operands.prepares else Role.SCRATCH
    )
    return operands.sized(GROUP_CHANNELS=operands.conv.group_channels).using(y=slot)


def count_packed(operands: Operands) -> int:
    """The elements of glsl/conv/packing.glsl."""
    return (
        operands.sizes["PACKED_GROUPS"] * operands.sizes["PADDED_FILTERS"] * operands.sizes["PADDED_PRODUCTS"]
    )


def pack_weights(builder: Builder, operands: Operands, tile_filters: int, dtype: str | None = None) -> str:
    """Prepare the weights, by default in the type of the sums, and give their slot."""
    dtype, elements = dtype or sum_type(operands.conv), count_packed(operands)
    packing = reserve_packed(builder, operands, elements, dtype).sized(
        TILE_FILTERS=tile_filters, BLOCK_PRODUCTS=1
    )
    module = module_name("conv_pack_weights", operands.conv.inputs["w"].dtype, dtype)
    builder.dispatch(module, elements, packing.sizes, packing.arguments, prepares=operands.prepares)
    return str(packing.arguments["y"])


def pack_side_by_side(
    builder: Builder, operands: Operands, padded_filters: int, dtype: str | None = None
) -> Operands:
    """With w as [tap][channel of the group][filter of any group]."""
    conv, operands = operands.conv, operands.sized(PADDED_FILTERS=padded_filters)
    packing = operands.sized(PACKED_GROUPS=1, PADDED_PRODUCTS=conv.products, CHUNK=conv.group_channels)
    return operands.using(w=pack_weights(builder, packing, padded_filters, dtype))

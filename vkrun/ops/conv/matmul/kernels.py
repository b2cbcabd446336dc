"""A matmul on each of the conv's kernels, and its own naive one.

With one right operand, the rows of a are the pixels, and b is the weights. With a batch of them, each
product is a group of a channels-first conv: the columns of b are its pixels, and a is its weights.
"""

import math
from contextlib import suppress
from dataclasses import replace
from functools import partial

from vkrun.compiler.builder import Builder, Numbers, module_name
from vkrun.compiler.kernel import Kernel, require
from vkrun.ir.errors import UnsupportedError
from vkrun.ir.plan import Limits, Spec
from vkrun.ir.problem import ELEMENT_LIMIT, recast
from vkrun.numerics.activations import Activation
from vkrun.ops.axes import RANK_LIMIT
from vkrun.ops.conv import kernels as conv_kernels
from vkrun.ops.conv.kernels.step import ConvStep, WeightView
from vkrun.ops.conv.matmul.as_conv import pointwise_conv
from vkrun.ops.conv.matmul.problem import Matmul
from vkrun.ops.conv.problem import Conv
from vkrun.ops.copies import dense_copy
from vkrun.ops.routes import Route, Walk
from vkrun.spirv import library


def _finishes_apart(matmul: Matmul) -> bool:
    """The bias then goes by the conv's pixels, which no conv kernel adds."""
    return "bias" in matmul.inputs and not matmul.shares_b


def _step(matmul: Matmul) -> ConvStep:
    """As if the operands lay densely in their slots."""
    products = math.prod(matmul.batch)
    require(matmul.depth, "takes no empty input")
    require(
        products * matmul.depth * max(matmul.rows, matmul.columns * (not matmul.shares_b)) < ELEMENT_LIMIT,
        "cannot broadcast this far",
    )
    if matmul.shares_b:
        names = {"x": "a", "w": "b", "bias": "bias", "residual": "residual"}
        conv = pointwise_conv(matmul, (1, products * matmul.rows, matmul.columns), names)
        *_, channel_stride, filter_stride = matmul.strides("b")
        return recast(
            conv, ConvStep, slots=names, view=WeightView(0, filter_stride, channel_stride, (0, 0, 0))
        )
    names = {"x": "b", "w": "a"} | ({} if _finishes_apart(matmul) else {"residual": "residual"})
    conv = pointwise_conv(matmul, (products, matmul.columns, matmul.rows), names, "nchw")
    if _finishes_apart(matmul):
        conv = replace(conv, activation=Activation(), outputs={"y": Spec(conv.outputs["y"].shape, "float32")})
    return recast(conv, ConvStep, slots=names, weights_change=True)


def _dense(builder: Builder, matmul: Matmul, name: str) -> str:
    """The slot of an operand that is neither transposed nor broadcast."""
    sides = (matmul.rows, matmul.depth) if name == "a" else (matmul.depth, matmul.columns)
    return dense_copy(builder, name, Route(tuple(map(Walk, matmul.batch + sides, matmul.strides(name)))))


def _build(kernel: Kernel[Conv], builder: Builder, matmul: Matmul, schedule: Numbers) -> None:
    step = _step(matmul)
    slots = {**step.slots, "x": _dense(builder, matmul, step.slots["x"])}
    if not matmul.shares_b:
        slots["w"] = _dense(builder, matmul, "a")
    if _finishes_apart(matmul):
        slots["y"] = builder.scratch("sums", matmul.outputs["y"].size, "float32")
    kernel.build(builder, replace(step, slots=slots), schedule)
    if _finishes_apart(matmul):
        _add_naive(builder, matmul, {"BEGIN": matmul.depth, "END": matmul.depth}, slots["y"])


def _suits(kernel: Kernel[Conv], matmul: Matmul, limits: Limits) -> bool:
    with suppress(UnsupportedError):
        return kernel.suits(_step(matmul), limits)
    return False


def _as_conv(kernel: Kernel[Conv]) -> Kernel[Matmul]:
    return Kernel(
        kernel.name,
        partial(_build, kernel),
        choose=lambda matmul, limits: kernel.choose(_step(matmul), limits),
        alternatives=lambda matmul, limits: kernel.alternatives(_step(matmul), limits),
        suits=partial(_suits, kernel),
    )


def _add_naive(builder: Builder, matmul: Matmul, stretch: Numbers, carry: str | None) -> None:
    (*a_batch, a_row, a_depth), (*b_batch, b_depth, b_column) = map(matmul.strides, "ab")
    along = {
        "AXIS": (*matmul.batch, matmul.rows, matmul.columns),
        "A_STRIDE": (*a_batch, a_row, 0),
        "B_STRIDE": (*b_batch, 0, b_column),
    }
    sizes = {
        f"{name}_{axis}": size
        for name, values in along.items()
        for axis, size in enumerate((*values[::-1], *[1] * RANK_LIMIT)[:RANK_LIMIT])
    }
    y, bias = matmul.outputs["y"], matmul.inputs.get("bias")
    module = module_name("matmul_naive", y.dtype)
    sizes |= {
        "A_DEPTH_STRIDE": a_depth,
        "B_DEPTH_STRIDE": b_depth,
        "DEPTH": matmul.depth,
        "COUNT": y.size,
        "ACTIVATION": library.code(module, matmul.activation.name),
        "BIAS_BYTES": bias.itemsize if bias else 0,
        "HAS_RESIDUAL": "residual" in matmul.inputs,
    }
    arguments = {
        **{name: name for name in (*matmul.inputs, "y")},
        "carry": carry or 0,
        "activation_parameters": matmul.activation.pair,
    }
    builder.dispatch(module, y.size, {**sizes, **stretch}, arguments)


def _build_naive(builder: Builder, matmul: Matmul, _: Numbers) -> None:
    stretches = list(builder.stretches(matmul.depth))
    carry = builder.scratch("sums", matmul.outputs["y"].size, "float32") if stretches[1:] else None
    for stretch in stretches:
        _add_naive(builder, matmul, stretch, carry)


KERNELS = (
    *(
        _as_conv(kernel)
        for kernel in conv_kernels.KERNELS
        if kernel.name not in ("pointwise", "depthwise", "winograd", "naive")
    ),
    Kernel("naive", _build_naive),
)

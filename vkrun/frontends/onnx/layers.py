"""The nodes that `vkrun import` makes cases of, each as one op."""

import math
from collections.abc import Callable

import numpy as np

from vkrun.frontends.layers import LeftOutError
from vkrun.frontends.onnx.operators import windows
from vkrun.frontends.onnx.operators.pointwise import BINARY
from vkrun.frontends.onnx.operators.site import Site, axes_within
from vkrun.ir.plan import Spec
from vkrun.ops.passes.values import Value, apply, constant, placeholder, view


def _binary(site: Site) -> Value:
    if len(site.operands) != 2:
        raise LeftOutError(f"it has {len(site.operands)} inputs, not two")
    if site.flag("fmod"):
        raise LeftOutError("fmod takes the sign of the dividend, and vkrun's mod that of the divisor")
    return apply(BINARY[site.kind], dict(zip("ab", site.values(), strict=True)))


def _product(site: Site) -> Value:
    """Each row of the data is one pixel of a 1x1 conv."""
    a, b, bias = site.value(), site.value(1), site.optional(2)
    if a.is_fixed and not b.is_fixed and site.kind == "MatMul" and a.rank == 2 <= b.rank:
        x = view(b, (math.prod(b.shape[:-2]), b.shape[-2], 1, b.shape[-1]))  # here each column is one
        return apply("conv", {"x": x, "w": view(a, (*a.shape, 1, 1))}, layout="nchw", weight_layout="oihw")
    if not b.is_fixed or b.rank not in (1, 2) or not a.rank:
        raise LeftOutError("a product is a conv only if one side is a constant matrix")
    if site.flag("transA"):
        raise LeftOutError("its data is transposed (transA)")
    rows, columns = (*b.shape, 1)[:2]
    filters = rows if (by_filter := site.flag("transB")) else columns
    if bias and bias.spec.size != 1 and bias.shape not in ((filters,), (1, filters)):
        raise LeftOutError("its C differs from row to row, so it is no bias")
    inputs = {
        "x": view(a, (math.prod(a.shape[:-1]), 1, 1, a.shape[-1])),
        "w": _scaled(
            b, site.number("alpha", 1), (rows, 1, 1, columns) if by_filter else (1, 1, rows, columns)
        ),
        "bias": bias and _scaled(bias, site.number("beta", 1), (filters,)),
    }
    return apply("conv", inputs, **({} if by_filter else {"weight_layout": "hwio"}))


def _scaled(value: Value, factor: float, shape: tuple[int, ...]) -> Value:
    if value.array is None:
        return placeholder(Spec(shape, value.dtype), is_fixed=True)
    values = value.array if factor == 1 else (value.array * factor).astype(value.dtype)
    return constant(np.broadcast_to(values.ravel(), math.prod(shape)).reshape(shape))


def _reduction(site: Site) -> Value:
    """PyTorch exports a global pool as a reduction over the spatial axes."""
    rank, axes = site.value().rank, site.sizes("axes", 1)
    if not axes or set(axes_within(axes, rank)) != set(range(2, rank)):
        raise LeftOutError("it is a pool only over all the spatial axes")
    return windows.global_pool(site)


READERS: dict[str, Callable[[Site], Value]] = {
    **dict.fromkeys(BINARY, _binary),
    **dict.fromkeys(("Conv", "ConvTranspose"), windows.conv),
    **dict.fromkeys(("Gemm", "MatMul"), _product),
    **dict.fromkeys(("MaxPool", "AveragePool"), windows.pool),
    **dict.fromkeys(("GlobalMaxPool", "GlobalAveragePool"), windows.global_pool),
    **dict.fromkeys(("ReduceMax", "ReduceMean"), _reduction),
    "MaxUnpool": windows.unpool,
}

"""The data that exposes a conv's faults."""

import math

from numpy.random import Generator

from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Array
from vkrun.numerics.data import any_integers, nonzero_whole_numbers, normal
from vkrun.numerics.intervals import without_denormals
from vkrun.ops.conv.problem import Conv

_SMALL = 3


def exact_data(conv: Conv, name: str, rng: Generator) -> Array | None:
    spec, sums = conv.inputs[name], type_of(conv.acc_dtype)
    if name not in ("x", "w") or type_of(spec.dtype).is_bool:
        return None
    room = (2**30 if sums.is_integer else 0.5 / sums.unit) / (conv.products or 1)
    return nonzero_whole_numbers(spec, rng, min(max(math.isqrt(int(room)), 1), _SMALL))


def real_data(conv: Conv, name: str, rng: Generator) -> Array | None:
    spec = conv.inputs[name]
    row = type_of(spec.dtype)
    if row.is_integer and row.itemsize > 1:
        return any_integers(spec, rng) >> 4 * row.itemsize
    if not row.is_float or name not in ("x", "w"):
        return None
    # Sums of about 2, where no activation is flat.
    values = normal(spec, rng) * (2 / math.sqrt(conv.products or 1) if name == "w" else 1)
    return without_denormals(values, "float16") if conv.math == "half" else values

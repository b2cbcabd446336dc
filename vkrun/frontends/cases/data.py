"""The values of a case's tensors."""

import hashlib
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator

from vkrun.frontends.cases.case import TensorSource
from vkrun.frontends.cases.npy import read_array
from vkrun.frontends.cases.values import convert
from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Array, Spec
from vkrun.numerics import regimes
from vkrun.numerics.fills import read_ranged_fill


def generator(seed: int, case_id: str, tensor_name: str) -> Generator:
    """Random numbers that depend on nothing else: not the order of the cases, the worker or the machine."""
    digest = hashlib.sha256(ascii((seed, case_id, tensor_name)).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest))


def materialize(source: TensorSource, rng: Generator) -> Array:
    """A new row-major array of the source's shape and type."""
    spec = source.spec
    if source.data is not None:
        values = source.data.copy()
    elif source.file is not None:
        values = convert(read_array(source.file, source.key), spec.dtype)
    elif isinstance(source.fill, str):
        with np.errstate(over="ignore"):
            draw = read_ranged_fill(source.fill) or FILLS[source.fill]
            values = draw(spec, rng).astype(spec.dtype, copy=False)
    elif source.fill is not None:
        values = np.full(spec.size, source.fill, spec.dtype)
    else:
        raise ValueError("the checker chooses the values of a tensor with no data, fill or file")
    return values.reshape(spec.shape)


def _arange(spec: Spec, _: Generator) -> Array:
    counted = np.arange(spec.size, dtype=np.int32)
    return counted % 2 if spec.dtype == "bool" else counted


def _normal(spec: Spec, rng: Generator) -> Array:
    if type_of(spec.dtype).is_inexact:
        return _with_parts(spec, lambda: rng.standard_normal(spec.size, np.float32))
    if spec.dtype == "bool":
        return _uniform(spec, rng)
    low, high = type_of(spec.dtype).range
    return np.clip(np.rint(16 * rng.standard_normal(spec.size, np.float32)), low, high)


def _uniform(spec: Spec, rng: Generator) -> Array:
    if type_of(spec.dtype).is_inexact:
        return _with_parts(spec, lambda: rng.random(spec.size, np.float32))
    values: Array = rng.integers(*type_of(spec.dtype).range, spec.size, np.dtype(spec.dtype), endpoint=True)
    return values


def _integers(spec: Spec, rng: Generator) -> Array:
    low, high = (-4, 4) if type_of(spec.dtype).is_inexact else type_of(spec.dtype).range
    return _with_parts(spec, lambda: rng.integers(max(low, -4), min(high, 4) + 1, spec.size, np.int8))


def _special(spec: Spec, rng: Generator) -> Array:
    """Each special value equally often, so a tensor has them all if it can, and then ties."""
    if type_of(spec.dtype).is_inexact:
        row = type_of(spec.dtype)
        sizes = np.array([np.inf, 0, row.largest, row.least_normal, 1, 0.5, 2, 3])
        pool = np.append(np.stack([sizes, -sizes], axis=1)[::-1], np.nan)[::-1].astype(row.part.name)
    else:
        low, high = type_of(spec.dtype).range
        wanted = (low, high, 0, -1, 1, low + 1, high - 1, 2, -2, 7, 2**24, 2**24 + 1)
        pool = np.array([value for value in dict.fromkeys(wanted) if low <= value <= high], spec.dtype)
    return _with_parts(spec, lambda: rng.permutation(np.resize(pool, spec.size)))


def _of_floats(draw: Callable[[Spec, Generator], Array], spec: Spec, rng: Generator) -> Array:
    return (draw if type_of(spec.dtype).is_inexact else _integers)(spec, rng)


def _with_parts(spec: Spec, draw: Callable[[], Array]) -> Array:
    """Draw a second time for the imaginary parts, if there are any."""
    values = draw().astype(spec.dtype, copy=False)
    if type_of(values).is_complex:
        values.imag = draw()
    return values


FILLS: dict[str, Callable[[Spec, Generator], Array]] = {
    "arange": _arange,
    "normal": _normal,
    "uniform": _uniform,
    "integers": _integers,
    "special": _special,
    "masked": partial(_of_floats, regimes.masked),
    **{name: partial(_of_floats, partial(regimes.draw, [regime])) for name, regime in regimes.NAMED.items()},
}

"""What a case's outputs are held to: the derived bound, and the case's own `expect` and `tolerance`."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from vkrun.frontends.cases.case import Case
from vkrun.frontends.cases.data import generator, materialize
from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Array, Spec
from vkrun.numerics.intervals import Expected, as_parts, in_blocks, is_narrow, round_down, round_up, ulp
from vkrun.ops import reference


def output_specs(case: Case) -> Mapping[str, Spec]:
    """As they are judged."""
    return case.shader.outputs if case.shader else case.problem.outputs if case.problem else {}


def stated(case: Case, seed: int) -> dict[str, Array]:
    """The outputs that the case gives under `expect`."""
    seed = seed if case.seed is None else case.seed
    return {name: materialize(source, generator(seed, case.id, name)) for name, source in case.expect.items()}


def moved(derived: Expected, want: Array, typed: Array | None) -> Expected:
    """The derived bound, around the case's own values.

    `typed` is the right answer for the inputs as the decimals they were typed as, before their rounding.
    """
    want = as_parts(want)
    if not type_of(want).is_float:
        agrees = derived.admits(want)
        low, high = np.where(agrees, derived.low, want), np.where(agrees, derived.high, want)
        return Expected(want, low, high, derived.nan)
    typed = derived.want if typed is None else as_parts(typed)
    result = in_blocks(partial(_move, want.dtype.name), want, typed, *derived.arrays)
    return replace(result, signed=derived.signed, infinite=derived.infinite)


def _move(
    dtype: str, want: Array, typed: Array, right: Array, low: Array, high: Array, nan: Array
) -> Expected:
    agrees = (right.astype(dtype) == want) | np.isnan(right) & np.isnan(want)
    if agrees.all():
        return Expected(right.astype(np.float64), low.astype(dtype), high.astype(dtype), nan)
    right = right.astype(np.float64)
    radius = np.fmax(high - right, right - low) + np.abs(typed - right) + 0.499 * ulp(want, dtype)
    near = Expected.exactly(want.astype(np.float64)).widened(np.where(np.isfinite(radius), radius, 0))
    # A right kernel has the choice of several values, so that the case names one must not fail the others.
    allowed = Expected(right, low, high, nan).admits(want)
    return Expected(
        np.where(agrees, right, want),
        np.where(allowed, low, round_up(near.low, dtype)).astype(dtype),
        np.where(allowed, high, round_down(near.high, dtype)).astype(dtype),
        nan & allowed,
    )


def shortest_decimal(value: np.generic) -> str:
    """The shortest decimal that rounds to it. NumPy knows that for its own types, but not for bfloat16."""
    if not is_narrow(value.dtype.name):
        return str(value)
    decimals = (f"{value.item():.{digits}g}" for digits in range(1, 6))
    return next((text for text in decimals if value.dtype.type(float(text)) == value), "nan")


def as_typed(case: Case, inputs: Mapping[str, Array]) -> dict[str, Array]:
    """The outputs for inputs that are the decimals in the case file, not their nearest floats."""
    decimals = dict(inputs)
    for name, source in case.inputs.items():
        written = source.data if source.fill is None or isinstance(source.fill, str) else source.fill
        if written is not None and type_of(inputs[name]).is_inexact:
            values = np.asarray(written, source.spec.dtype)
            shortest = np.array([shortest_decimal(value) for value in values.flat], str).reshape(values.shape)
            wide = shortest.astype(np.promote_types(source.spec.dtype, np.float64))
            shape = source.spec.shape
            decimals[name] = wide.reshape(shape) if source.data is not None else np.broadcast_to(wide, shape)
    return reference.compute(case.problem, decimals) if case.problem and case.expect else {}

"""The references of the ops that move elements. All but a linear resize are exact."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Array
from vkrun.numerics import sums
from vkrun.numerics.intervals import (
    Expected,
    Rules,
    as_parts,
    is_denormal,
    least_normal,
    stored,
    working_type,
)
from vkrun.ops.movement.kinds import Concat, Movement
from vkrun.ops.routes import Route, Walk


def expect_movement(
    problem: Movement | Concat, inputs: Mapping[str, Array], rules: Rules
) -> dict[str, Expected]:
    if isinstance(problem, Concat):
        moved = {"y": np.concatenate([inputs[name] for name in problem.parts], problem.axis)}
    elif problem.rule == "linear":
        return {"y": _interpolated(problem, inputs["x"], rules)}
    else:
        moved = {name: _follow(problem, route, inputs) for name, route in problem.routes.items()}
    return {
        name: _exact(moved[name].reshape(spec.shape), spec.dtype, rules)
        for name, spec in problem.outputs.items()
    }


def _exact(values: Array, dtype: str, rules: Rules) -> Expected:
    row, parts = type_of(dtype), as_parts(values)
    if not row.is_inexact:
        return Expected.exactly(values.astype(dtype))
    if rules.vulkan or values.dtype != dtype:  # a user's shader may move floats, which flushes denormals
        return stored(Expected.exactly(parts.astype(np.float64)), row.part.name, rules)
    return replace(Expected.exactly(parts.astype(np.float64) if row.is_complex else parts), signed=True)


def _follow(problem: Movement, route: Route, inputs: Mapping[str, Array]) -> Array:
    x = inputs["x"]
    offsets, inside = np.array(route.first), np.array(True)
    for walk in route.walks:
        positions = _positions(walk, problem.rule, inputs)
        exists = (
            np.ones(walk.extent, bool) if walk.limit is None else (positions >= 0) & (positions < walk.limit)
        )
        offsets, inside = offsets[..., None] + positions * walk.stride, inside[..., None] & exists
    result = np.full(route.shape, problem.filler, x.dtype)
    result[inside] = x.reshape(-1)[offsets[inside]]
    return result


def _positions(walk: Walk, rule: str, inputs: Mapping[str, Array]) -> Array:
    positions = (np.arange(walk.extent) * walk.step + walk.start) // walk.divisor
    if walk.limit is None or rule == "constant":
        return positions
    if rule == "gather":
        indices = inputs["indices"].reshape(-1).astype(np.int64)
        return np.where(indices < 0, indices + walk.limit, indices)
    if rule == "wrap":
        return positions % walk.limit
    if rule == "reflect":
        return np.asarray(walk.limit - 1 - np.abs(positions % max(2 * walk.limit - 2, 1) - (walk.limit - 1)))
    return np.clip(positions, 0, walk.limit - 1)


def _interpolated(problem: Movement, x: Array, rules: Rules) -> Expected:
    """A sum of 2^axes terms, each with a weight that is a product of rounded quotients."""
    walks, dtype = problem.routes["y"].walks, problem.outputs["y"].dtype
    working, values = working_type(dtype, rules), x.astype(np.float64)
    finite = np.where(np.isfinite(values), values, 0)
    total, size = _blend(walks, finite), _blend(walks, np.abs(finite))
    resized = [walk.limit for walk in walks if walk.limit is not None]
    slack = sums.worst_slack(size, 2 ** len(resized) + 2 * len(resized), working) + 2 ** len(
        resized
    ) * least_normal(working)
    slack += _blend(walks, np.abs(finite) * is_denormal(values, problem.inputs["x"].dtype))
    if rules.vulkan:
        # A shader may have float32 positions, and take a + t (b - a), which errs by the larger neighbour.
        peak = np.abs(finite)
        for axis, walk in enumerate(walks):
            if walk.limit is not None:
                before = _neighbours(walk, walk.limit)[0]
                peak = np.max([peak.take(before + shift, axis, mode="clip") for shift in (-1, 0, 1)], axis=0)
        slack += sums.worst_slack(peak, 2 * len(resized), working) + sums.worst_slack(
            peak, 4 * sum(resized), "float32"
        )
    result = sums.with_overflow(Expected.exactly(total).widened(slack), size, working)
    return stored(sums.with_infinite_terms(result, _blend(walks, values - finite)), dtype, rules)


def _neighbours(walk: Walk, limit: int) -> tuple[Array, Array]:
    """The position before each output, and the weight of the one after it."""
    scaled = np.clip(np.arange(walk.extent) * walk.step + walk.start, 0, (limit - 1) * walk.divisor)
    return scaled // walk.divisor, scaled % walk.divisor / walk.divisor


def _blend(walks: tuple[Walk, ...], values: Array) -> Array:
    for axis, walk in enumerate(walks):
        if walk.limit is not None:
            before, weight = _neighbours(walk, walk.limit)
            weight = weight.reshape(-1, *[1] * (len(walks) - 1 - axis))
            near, far = values.take(before, axis), values.take(before + 1, axis, mode="clip")
            values = np.where(weight == 0, near, (1 - weight) * near + weight * far)
    return values

"""The references. They scatter each window's value, where the kernels gather."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Array
from vkrun.numerics import sums
from vkrun.numerics.intervals import (
    Expected,
    Rules,
    flushed,
    in_blocks,
    is_denormal,
    least_normal,
    near_naive,
    stored,
    unit,
    working_type,
)
from vkrun.numerics.sliding import Patches, as_rows, from_rows, slide
from vkrun.ops.family import RunNaive
from vkrun.ops.pool.backward.problem import BackwardPool
from vkrun.ops.pool.reference import DIVISION_ULPS, divisors, indices_of

Terms = tuple[Array, Array]  # offsets into the target as [pixel, channel], and what goes there


def expect(problem: BackwardPool, inputs: Mapping[str, Array], rules: Rules) -> dict[str, Expected]:
    window = problem.window
    expected = (_place if problem.op == "max_unpool" else _add)(problem, _terms(problem, inputs), rules)
    shape, swapped = (window.batch * window.input_pixels, window.channels), window.swapped(window.channels)
    return {problem.target: expected.map(lambda flat: from_rows(flat.reshape(shape), swapped))}


def expect_naive(
    problem: BackwardPool, inputs: Mapping[str, Array], rules: Rules, run: RunNaive
) -> dict[str, Expected]:
    got, dtype = run(problem, inputs)[problem.target], problem.outputs[problem.target].dtype
    if problem.op == "max_unpool":
        return {problem.target: Expected.exactly(got)}
    size = run(problem, {**inputs, "dy": np.abs(inputs["dy"])})["dx"].astype(np.float32)
    terms = problem.window.taps + int(DIVISION_ULPS) + 1
    slack = 2 * sums.worst_slack(size, terms, working_type(dtype, rules))
    return {"dx": in_blocks(partial(near_naive, dtype=dtype, rules=rules), got, slack)}


def _terms(problem: BackwardPool, inputs: Mapping[str, Array]) -> Iterator[Terms]:
    """In the order of the windows."""
    window = problem.window
    rows = {name: as_rows(array, window) for name, array in inputs.items()}
    channels = np.arange(window.channels)
    for patches in slide(window, every_tap=False):
        values = rows[problem.source][patches.rows]
        if "indices" in rows:
            row, tap, channel = np.nonzero(_named_taps(problem, patches, rows["indices"][patches.rows]))
            yield patches.pixels[row, tap] * window.channels + channel, values[row, channel]
        else:
            shares = values.astype(np.float64) / divisors(problem, patches.rows, patches.inside)[:, None]
            row, tap = np.nonzero(patches.inside)
            yield (patches.pixels[row, tap, None] * window.channels + channels).ravel(), shares[row].ravel()


def _named_taps(problem: BackwardPool, patches: Patches, indices: Array) -> Array:
    """[row, tap, channel]: whether the forward pool would give this index for that tap."""
    any_inside = np.take_along_axis(patches.pixels, patches.inside.argmax(axis=1)[:, None], axis=1)
    pixels = np.where(patches.inside, patches.pixels, any_inside)
    named = [indices_of(problem, patches.rows, column[:, None]) == indices for column in pixels.T]
    return np.asarray(np.stack(named, axis=1) & patches.inside[:, :, None])


def _place(problem: BackwardPool, terms: Iterator[Terms], rules: Rules) -> Expected:
    spec = problem.outputs["y"]
    y = np.zeros(spec.size)
    for offsets, values in terms:
        latest, places = np.unique(offsets[::-1], return_index=True)
        y[latest] = values[::-1][places]
    zeroed = flushed(y, spec.dtype)
    return replace(Expected.exactly(y).including(zeroed, zeroed), signed=not rules.vulkan)


def _add(problem: BackwardPool, terms: Iterator[Terms], rules: Rules) -> Expected:
    spec = problem.outputs["dx"]
    working, divided = working_type(spec.dtype, rules), problem.op == "avg_pool_grad"
    total, size, special, count, flushable = (np.zeros(spec.size) for _ in range(5))
    held_in, grain = type_of(spec.dtype).summed_in.name, np.inf
    for offsets, given in terms:
        values = given.astype(np.float64)
        finite = np.where(np.isfinite(values), values, 0)
        np.add.at(total, offsets, finite)
        np.add.at(size, offsets, np.abs(finite))
        np.add.at(special, offsets, values - finite)
        np.add.at(count, offsets, (finite != 0) * 1.0)
        np.add.at(flushable, offsets, np.abs(finite) * is_denormal(finite, spec.dtype))
        grain = min(grain, sums.grain(finite))
    exact_below = 0.0 if divided else sums.exact_below(grain, working)

    def finish(total: Array, size: Array, special: Array, count: Array, flushable: Array) -> Expected:
        roundings = np.maximum(count - 1, 0) + DIVISION_ULPS * divided
        slack = roundings * 2 * unit(working) * size + count * least_normal(working)
        result = Expected.exactly(total).widened(np.where(size < exact_below, 0, slack) + flushable)
        result = sums.with_infinite_terms(sums.with_overflow(result, size, held_in), special)
        return stored(result, spec.dtype, rules)

    return in_blocks(finish, total, size, special, count, flushable)

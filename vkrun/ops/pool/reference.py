"""The pool references."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Array
from vkrun.ir.window import Window
from vkrun.numerics import sums
from vkrun.numerics.intervals import (
    Expected,
    Rules,
    flushed,
    in_blocks,
    is_denormal,
    is_narrow,
    least_normal,
    near_naive,
    stored,
    ulp,
    unit,
    working_type,
)
from vkrun.numerics.sliding import as_rows, from_rows, slide
from vkrun.ops.family import RunNaive
from vkrun.ops.pool.problem import Pool

DIVISION_ULPS = 3.5  # a reciprocal within 2.5, and a product


def expect_pool(pool: Pool, inputs: Mapping[str, Array], rules: Rules) -> dict[str, Expected]:
    rows = as_rows(inputs["x"], pool.window)
    outputs = {"y": _average(pool, rows, rules)} if pool.op == "avg_pool" else _maximum(pool, rows, rules)
    return {name: each.map(lambda array: from_rows(array, pool.window)) for name, each in outputs.items()}


def expect_naive(pool: Pool, inputs: Mapping[str, Array], rules: Rules, run: RunNaive) -> dict[str, Expected]:
    outputs, dtype = run(pool, inputs), pool.inputs["x"].dtype
    if pool.op != "avg_pool":
        return {name: Expected.exactly(array) for name, array in outputs.items()}
    mean_size = run(pool, {"x": np.abs(inputs["x"])})["y"].astype(np.float32)
    terms = min(pool.window.taps, pool.window.input_pixels) + int(DIVISION_ULPS) + 1
    slack = 2 * sums.worst_slack(mean_size, terms, working_type(dtype, rules))
    return {"y": in_blocks(partial(near_naive, dtype=dtype, rules=rules), outputs["y"], slack)}


def _maximum(pool: Pool, x: Array, rules: Rules) -> dict[str, Expected]:
    dtype = pool.inputs["x"].dtype
    keys = (
        x.astype(type_of(x).summed_in.name, copy=False) if type_of(x).is_float else x
    )  # NumPy is slow in 16 bits
    outputs = {name: Expected.exactly(array) for name, array in _select(pool, x, keys).items()}
    if type_of(x).is_float and is_denormal(keys, dtype).any():
        keys = flushed(keys, dtype)
        for other in (_select(pool, x, keys), _select(pool, keys, keys)):
            outputs = {name: each.including(other[name], other[name]) for name, each in outputs.items()}
    return outputs | {"y": replace(outputs["y"], signed=not rules.vulkan)}


def _select(pool: Pool, x: Array, keys: Array) -> dict[str, Array]:
    """The elements of x at each window's greatest key, and their indices."""
    window = pool.window
    shape = (window.batch * window.output_pixels, window.channels)
    outputs = {name: np.empty(shape, x.dtype if name == "y" else np.int32) for name in pool.outputs}
    floats, skip = type_of(keys).is_float, pool.nan == "skip"
    least = (np.nan if skip else -np.inf) if floats else keys.min(initial=0)
    channels = np.arange(window.channels)
    for patches in slide(window, every_tap=False):
        values = patches.gather(keys, least)
        best = (np.fmax if skip else np.maximum).reduce(values, axis=1, keepdims=True)
        wins = values == best
        if floats and np.isnan(best).any():
            wins |= np.isnan(values) & np.isnan(best)
        # Rank the taps from 1 up, so that the greatest rank among the winners is the one to take.
        taps = values.shape[1]
        ranks = np.arange(1, taps + 1, dtype=np.min_scalar_type(taps))[:: 1 if pool.ties == "last" else -1]
        rank = (wins * (ranks * patches.inside)[:, :, None]).max(axis=1).astype(np.intp)
        pixels = np.take_along_axis(patches.pixels, rank - 1 if pool.ties == "last" else taps - rank, axis=1)
        outputs["y"][patches.rows] = x.take(pixels * window.channels + channels)
        if "indices" in outputs:
            outputs["indices"][patches.rows] = indices_of(pool, patches.rows, pixels)
    return outputs


def indices_of(pool: Pool, rows: slice, pixels: Array) -> Array:
    window = pool.window
    image, places = _places(window, rows)
    image, channel = image[:, None], np.arange(window.channels)
    offset = pixels - image * window.input_pixels
    if pool.index == "tensorflow":
        return np.asarray((pixels if pool.include_batch_in_index else offset) * window.channels + channel)
    if pool.index == "pytorch":
        return np.asarray(offset)
    if pool.index == "onnx":
        return np.asarray((image * window.channels + channel) * window.input_pixels + offset)
    # Flat, because NumPy 2.4 unravels a column of more than 8,192 indices wrongly.
    flat_cells = np.unravel_index(offset.ravel(), [axis.size for axis in window.axes])
    cells = [cell.reshape(offset.shape) for cell in flat_cells]
    tap = np.zeros_like(offset)
    for axis, place, cell in zip(window.axes, places, cells, strict=True):
        tap = tap * axis.taps + (cell + axis.before - place[:, None] * axis.stride) // axis.dilation
    return np.asarray(tap)


def _places(window: Window, rows: slice) -> tuple[Array, list[Array]]:
    """The image and the coordinates of each output pixel."""
    sizes = (window.batch, *(axis.outputs for axis in window.axes))
    image, *places = np.unravel_index(np.arange(rows.start, rows.stop), sizes)
    return image, places


def divisors(pool: Pool, rows: slice, inside: Array) -> Array:
    if not pool.count_padding:
        return np.asarray(inside.sum(axis=1))
    count = np.ones(len(inside), np.int64)
    for axis, place in zip(pool.window.axes, _places(pool.window, rows)[1], strict=True):
        room = axis.before + axis.size + axis.after - place * axis.stride
        count *= np.minimum(axis.taps, -(-room // axis.dilation))
    return count


def _average(pool: Pool, x: Array, rules: Rules) -> Expected:
    window, dtype = pool.window, pool.inputs["x"].dtype
    output = dtype if type_of(x).is_float else "float64"
    working = working_type(output, rules)
    rounded_to = pool.acc_dtype or type_of(output).summed_in.name
    # A shader that computes in float16 may round each term, as when it divides them first.
    of_terms = 2 * unit("float16") * (rules.arithmetic.working == output == "float16")
    x = x.astype(np.promote_types(x.dtype, np.float32), copy=False)
    statistical = "x" in rules.zero_mean and not is_narrow(rounded_to)
    # A user's shader may divide each term before it sums, so its sums are never exact.
    exact_below = 0.0 if statistical or rules.vulkan else sums.exact_below(sums.grain(x), rounded_to)
    shape = (window.batch * window.output_pixels, window.channels)
    total, size, special = np.empty(shape), np.empty(shape), np.zeros(shape, np.float32)
    has_denormals = dtype == output and is_denormal(x, dtype).any()
    flushable, terms = np.zeros(shape if has_denormals else ()), np.empty(shape, np.float32)
    divisor = np.empty((shape[0], 1))
    for patches in slide(window, every_tap=False):
        values = patches.gather(x, 0).astype(np.float64)
        finite = np.isfinite(values)
        if not finite.all():
            special[patches.rows] = np.where(finite, 0, values).sum(axis=1)
            values[~finite] = 0
        total[patches.rows] = values.sum(axis=1)
        if has_denormals:
            flushable[patches.rows] = np.abs(values * is_denormal(values, dtype)).sum(axis=1)
        size[patches.rows] = (np.square if statistical else np.abs)(values).sum(axis=1)
        terms[patches.rows] = values.shape[1] if statistical else np.count_nonzero(values, axis=1)
        divisor[patches.rows, 0] = divisors(pool, patches.rows, patches.inside)

    def finish(
        total: Array, size: Array, terms: Array, flushable: Array, special: Array, divisor: Array
    ) -> Expected:
        if statistical:
            result = Expected.exactly(total).widened(sums.statistical_slack(total, size, terms, rounded_to))
            result = result.widened(4 * of_terms * np.sqrt(size))
        else:
            slack = (
                sums.worst_slack(size, terms, rounded_to) + terms * least_normal(rounded_to) + of_terms * size
            )
            result = Expected.exactly(total).widened(np.where(size < exact_below, 0, slack))
            result = sums.with_overflow(result, size, rounded_to)
        result = sums.with_infinite_terms(result.widened(flushable), special)
        mean = Expected(result.want / divisor, result.low / divisor, result.high / divisor, result.nan)
        mean = mean.widened(DIVISION_ULPS * ulp(mean.want, working))
        if dtype != output:  # a shader's average of integers, rounded either way
            return replace(mean, low=np.floor(mean.low), high=np.ceil(mean.high))
        return stored(mean, output, rules)

    return in_blocks(finish, total, size, terms, flushable, special, divisor)

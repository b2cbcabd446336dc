"""The formulas of the reductions, softmaxes and norms, on rows that each hold one set."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Array
from vkrun.numerics.intervals import BLOCK, Expected, Rules
from vkrun.ops.formulas import expect_of, joined
from vkrun.ops.reduction.problem import SEARCHES, SOFTMAXES, Reduction

_OF_NOTHING = {"sum": 0, "mean": np.nan, "prod": 1, "max": -np.inf, "min": np.inf}


def expect_reduction(problem: Reduction, inputs: Mapping[str, Array], rules: Rules) -> Expected:
    y, last_axes = problem.outputs["y"], range(-len(problem.axes), 0)
    if not inputs["x"].size:
        return Expected.exactly(np.full(y.shape, _OF_NOTHING.get(problem.op, 0), np.float64))
    channels = [size if axis in problem.channel_axes else 1 for axis, size in enumerate(problem.shape)]
    moved = {
        name: np.moveaxis(
            np.broadcast_to(values.reshape(problem.shape if name == "x" else channels), problem.shape),
            problem.axes,
            last_axes,
        )
        for name, values in inputs.items()
    }
    rows = {name: values.reshape(problem.sets, problem.members) for name, values in moved.items()}
    step = max(BLOCK // problem.members, 1)
    expected = joined(
        _expect_rows(problem, {name: values[start : start + step] for name, values in rows.items()}, rules)
        for start in range(0, problem.sets, step)
    )
    if problem.normalizes:
        expected = expected.map(
            lambda each: np.moveaxis(each.reshape(moved["x"].shape), last_axes, problem.axes)
        )
    return expected.map(lambda each: each.reshape(y.shape))


def _expect_rows(problem: Reduction, rows: Mapping[str, Array], rules: Rules) -> Expected:
    op = problem.op
    selects = op in ("max", "min", *SEARCHES)
    expected = expect_of(partial(_formula, problem), rows, problem.outputs["y"].dtype, rules, exact=selects)
    if selects or op in ("prod", *SOFTMAXES):
        return expected
    # Nothing is promised where a partial sum, of elements or of a norm's squares, can overflow.
    size = np.nan_to_num(np.abs(rows["x"].astype(np.float64)), posinf=0)
    overflows = (
        np.sum((2 * size) ** 2 if problem.normalizes else size, axis=1, keepdims=True)
        > type_of("float32").largest
    )
    low, high = np.where(overflows, -np.inf, expected.low), np.where(overflows, np.inf, expected.high)
    return replace(
        expected,
        low=low.astype(expected.low.dtype),
        high=high.astype(expected.high.dtype),
        nan=expected.nan | overflows,
    )


def _formula(problem: Reduction, x: Any, scale: Any = None, bias: Any = None) -> Any:
    op = problem.op
    if op in SEARCHES and problem.last:
        return problem.members - 1 - getattr(np, op)(x[:, ::-1], axis=1)[:, None]
    if not problem.normalizes:
        return getattr(np, op)(x, axis=1)[:, None]
    if op in SOFTMAXES:
        x = x - x.max(axis=1, keepdims=True)
        total = np.exp(x).sum(axis=1, keepdims=True)
        return np.exp(x) / total if op == "softmax" else x - np.log(total)
    if op == "rms_norm":
        y = x / np.sqrt(np.mean(x * x, axis=1, keepdims=True) + problem.epsilon)
    else:
        y = (x - x.mean(axis=1, keepdims=True)) / np.sqrt(x.var(axis=1, keepdims=True) + problem.epsilon)
    y = y if scale is None else y * scale
    return y if bias is None else y + bias

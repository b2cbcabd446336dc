"""The formulas of the reductions, softmaxes and norms."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from vkrun.ir.plan import Array
from vkrun.numerics import sums
from vkrun.numerics.intervals import Expected, Rules, stored
from vkrun.ops.reduction.problem import SEARCHES, SOFTMAXES, Reduction


def expect_reduction(problem: Reduction, inputs: Mapping[str, Array], rules: Rules) -> Expected:
    wide = {name: values.astype(np.float64) for name, values in inputs.items()}
    y = problem.outputs["y"]
    if problem.op in SEARCHES:
        return Expected.exactly(_search(problem, wide["x"]).astype(y.dtype).reshape(y.shape))
    want = np.asarray(_formula(problem, **wide)).reshape(y.shape)
    size = np.abs(want) + (problem.normalizes and problem.op != "softmax")
    if problem.op in ("sum", "mean"):
        size = np.asarray(_formula(problem, np.abs(wide["x"]))).reshape(y.shape)
    terms = (
        problem.members
        if problem.op == "prod"
        else 0
        if problem.op in ("max", "min")
        else 32 + 4 * int(problem.members**0.5)
    )
    return stored(Expected.exactly(want).widened(sums.worst_slack(size, terms, "float32")), y.dtype, rules)


def _search(problem: Reduction, x: Array) -> Array:
    rows = np.moveaxis(x, problem.axes, range(-len(problem.axes), 0)).reshape(problem.sets, problem.members)
    find = getattr(np, problem.op)
    return np.asarray(problem.members - 1 - find(rows[:, ::-1], 1) if problem.last else find(rows, 1))


def _formula(problem: Reduction, x: Any, scale: Any = None, bias: Any = None) -> Any:
    op, x = problem.op, x.reshape(problem.shape)
    over: dict[str, Any] = {"axis": problem.axes, "keepdims": True}
    if op in ("max", "min"):
        return getattr(np, op)(x, **over, initial=np.inf if op == "min" else -np.inf)
    if not problem.normalizes:
        return (
            np.prod(x, **over)
            if op == "prod"
            else np.sum(x, **over) / (problem.members if op == "mean" else 1)
        )
    if op in SOFTMAXES:
        x = x - np.max(x, **over, initial=-np.inf)
        total = np.sum(np.exp(x), **over)
        return np.exp(x) / total if op == "softmax" else x - np.log(total)
    if op != "rms_norm":
        x = x - np.sum(x, **over) / problem.members
    y = x / np.sqrt(np.sum(x * x, **over) / problem.members + problem.epsilon)
    channels = [size if axis in problem.channel_axes else 1 for axis, size in enumerate(problem.shape)]
    y = y if scale is None else y * scale.reshape(channels)
    return y if bias is None else y + bias.reshape(channels)

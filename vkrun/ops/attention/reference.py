"""The formula of attention."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from vkrun.ir.plan import Array
from vkrun.numerics.intervals import Expected, Rules, stored, unit
from vkrun.ops.attention.problem import Attention


def expect_attention(problem: Attention, inputs: Mapping[str, Array], rules: Rules) -> Expected:
    wide = {
        name: values if values.dtype == bool else values.astype(np.float64) for name, values in inputs.items()
    }
    dtype = problem.outputs["y"].dtype
    return stored(Expected.exactly(_formula(problem, **wide)).widened(4 * unit(dtype) + 1e-4), dtype, rules)


def _formula(problem: Attention, q: Any, k: Any = None, v: Any = None, mask: Any = None) -> Any:
    if problem.is_packed:
        q, k, v = (q[:, :, place] for place in range(3))
    order = [problem.layout.index(letter) for letter in "bhld"]  # which is its own inverse
    sources = np.arange(problem.heads) * problem.key_heads // max(problem.heads, 1)
    q, k, v = q.transpose(order), k.transpose(order)[:, sources], v.transpose(order)[:, sources]
    scores = np.matmul(q, k.transpose(0, 1, 3, 2)) * problem.scale
    if mask is not None:
        scores = np.where(mask, scores, -np.inf) if mask.dtype == bool else scores + mask
    if problem.causal:
        scores = np.where(np.tri(problem.queries, problem.keys, dtype=bool), scores, -np.inf)
    greatest = np.max(scores, axis=-1, keepdims=True, initial=-np.inf)
    sees_nothing = greatest == -np.inf
    weights = np.exp(scores - np.where(sees_nothing, 0, greatest))
    total = np.where(sees_nothing, 1, np.sum(weights, axis=-1, keepdims=True))
    return (np.matmul(weights, v) / total).transpose(order)

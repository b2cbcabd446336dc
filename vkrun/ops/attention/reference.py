"""The formula of attention, for one head at a time."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Array
from vkrun.numerics.intervals import Expected, Rules, is_narrow, unit
from vkrun.numerics.tracing import with_error
from vkrun.ops.attention.problem import Attention
from vkrun.ops.formulas import expect_of, joined


def expect_attention(problem: Attention, inputs: Mapping[str, Array], rules: Rules) -> Expected:
    y, order = problem.outputs["y"], [problem.layout.index(letter) for letter in "bhld"]  # its own inverse
    if not (y.size and problem.keys):
        return Expected.exactly(np.zeros(y.shape))
    operands = np.moveaxis(inputs["q"], 2, 0) if problem.is_packed else [inputs[name] for name in "qkv"]
    q, k, v = (each.transpose(order) for each in operands)
    mask = inputs.get("mask", np.array(True))
    seen, added = (mask, np.zeros(())) if type_of(mask).is_bool else (mask != -np.inf, mask)
    seen = seen & np.tri(problem.queries, problem.keys, 0 if problem.causal else problem.keys, bool)
    seen, added = (np.broadcast_to(each, (*q.shape[:3], problem.keys)) for each in (seen, added))
    rules = replace(rules, arithmetic=replace(rules.arithmetic, truncates=is_narrow(q.dtype.name)))

    def of_head(image: int, head: int) -> Expected:
        source = head * problem.key_heads // problem.heads
        own = {"q": q[image, head], "k": k[image, source], "v": v[image, source]}
        own["added"] = np.where(seen[image, head], added[image, head], np.zeros((), added.dtype))
        return expect_of(partial(_formula, problem, rules, seen[image, head]), own, y.dtype, rules)

    heads = joined(of_head(*place) for place in np.ndindex(problem.batch, problem.heads))
    return heads.map(lambda each: each.reshape(*q.shape[:3], problem.width).transpose(order))


def _formula(problem: Attention, rules: Rules, seen: Array, q: Any, k: Any, v: Any, added: Any) -> Any:
    sees_any = seen.any(axis=1, keepdims=True)
    scores = np.where(seen | ~sees_any, np.matmul(q, k.T) * problem.scale + added, -np.inf)
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    total = weights.sum(axis=1, keepdims=True)
    if is_narrow(dtype := problem.inputs["q"].dtype):  # matrix units take the weights rounded to that type
        roundoffs = unit(dtype) / unit(rules.arithmetic.working)
        weights = np.where(
            seen, with_error(np.copy, weights, roundoffs / 2, roundoffs * type_of(dtype).least_normal), 0.0
        )
    return np.where(sees_any, np.matmul(weights, v) / total, 0.0)

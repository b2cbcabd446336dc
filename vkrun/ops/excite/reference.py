"""The formula of an excitation, for one image at a time."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from vkrun.ir.plan import Array
from vkrun.numerics.activations import Activation
from vkrun.numerics.intervals import Expected, Rules
from vkrun.ops.excite.problem import Excite
from vkrun.ops.formulas import expect_of, joined
from vkrun.ops.gates import GATES


def expect_excite(problem: Excite, inputs: Mapping[str, Array], rules: Rules) -> Expected:
    y = problem.outputs["y"]
    if not y.size:
        return Expected.exactly(np.zeros(y.shape))

    def of_image(image: int) -> Expected:
        own = {"x": inputs["x"][image].reshape(-1, problem.channels), "pooled": inputs["pooled"][image, None]}
        return expect_of(partial(_formula, problem), {**inputs, **own}, y.dtype, rules)

    return joined(map(of_image, range(problem.batch))).map(lambda each: each.reshape(y.shape))


def _formula(problem: Excite, x: Any, pooled: Any, w1: Any, w2: Any, bias1: Any = 0, bias2: Any = 0) -> Any:
    hidden = _applied(problem.activation, np.matmul(pooled, w1.T) + bias1)
    return x * _applied(problem.gate, np.matmul(hidden, w2) + bias2)


def _applied(function: Activation, values: Any) -> Any:
    return GATES[function.name](values, *function.parameters)

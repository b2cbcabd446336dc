"""The matmul family, as the rest of vkrun sees it. Its reference and its bound are those of a 1x1 conv."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.random import Generator

from vkrun.compiler.kernel import Kernel
from vkrun.ir.plan import Array
from vkrun.numerics.chooser import Chooser, Document
from vkrun.numerics.data import nonzero_whole_numbers, normal
from vkrun.numerics.intervals import Expected, Rules, is_narrow, without_denormals
from vkrun.ops.axes_fuzzing import AxesFuzzing, draw_stretched
from vkrun.ops.conv.matmul.as_conv import pointwise_conv
from vkrun.ops.conv.matmul.kernels import KERNELS
from vkrun.ops.conv.matmul.problem import SIGNATURE, Matmul, make_matmul
from vkrun.ops.conv.reference import expect_conv
from vkrun.ops.family import Family, Judging, Timing

_NAMES = {"x": "a", "w": "b", "bias": "bias", "residual": "residual"}


class MatmulJudging(Judging[Matmul]):
    def exact_data(self, problem: Matmul, name: str, rng: Generator) -> Array | None:
        most = 3 if problem.depth < 2**19 else 1  # so that float32 holds every sum
        return nonzero_whole_numbers(problem.inputs[name], rng, most) if name in ("a", "b") else None

    def real_data(self, problem: Matmul, name: str, rng: Generator) -> Array | None:
        """Sums of about 2, where no activation is flat."""
        values = normal(problem.inputs[name], rng) * (2 / math.sqrt(problem.depth or 1) if name == "b" else 1)
        return without_denormals(values, "float16") if problem.math == "half" else values

    def declares_overflow(self, problem: Matmul) -> bool:
        return is_narrow(problem.acc_dtype) or problem.math == "half"


class MatmulFuzzing(AxesFuzzing[Matmul]):
    budgets = (2**6, 2**12, 2**17, 2**20)

    def draw(self, op: str, dtype: str, chooser: Chooser) -> tuple[Document, Document]:
        whole = [chooser.spend(chooser.pick([2, 1, 3])) for _ in range(2)][: chooser.pick([0, 1, 2])]
        batches = [chooser.pick([whole, [], draw_stretched(chooser, whole)]) for _ in "ab"]
        depth, columns, rows = (
            chooser.rarely(chooser.size(0.5), [0], one_in=60),
            chooser.size(0.6),
            chooser.size(),
        )
        attrs: Document = {f"transpose_{name}": chooser.rarely(None, [True]) for name in "ab"}
        inputs: Document = {
            name: {"shape": batch + sides[:: -1 if attrs[f"transpose_{name}"] else 1]}
            for name, batch, sides in zip("ab", batches, ([rows, depth], [depth, columns]), strict=True)
        }
        if bias_type := chooser.pick([None, dtype, "float32"]):
            inputs["bias"] = {"shape": [columns], "dtype": bias_type}
        if chooser.rarely(False, [True]):
            inputs["residual"] = {"shape": [*np.broadcast_shapes(*map(tuple, batches)), rows, columns]}
        activation = chooser.rarely(None, ["relu", "gelu", {"name": "leaky_relu", "slope": 0.25}])
        return inputs, attrs | {"activation": activation, "math": chooser.rarely(None, ["half", "fast"])}

    def takes_extremes(self, attrs: Mapping[str, Any]) -> bool:
        return attrs.get("math") != "fast"


class MatmulTiming(Timing[Matmul]):
    peers = MappingProxyType({"torch": "vkrun.ops.conv.matmul.pytorch"})

    def math(self, problem: Matmul) -> str:
        return problem.math

    def as_peers_see(self, problem: Matmul) -> Matmul:
        return replace(problem, math="strict")


class MatmulFamily(Family[Matmul]):
    name = "matmul"
    signatures = MappingProxyType({"matmul": SIGNATURE})
    judging = cached_property(MatmulJudging)
    fuzzing = cached_property(MatmulFuzzing)
    timing = cached_property(MatmulTiming)

    make = staticmethod(make_matmul)

    def kernels(self, op: str) -> Sequence[Kernel[Matmul]]:
        return KERNELS

    def expect(self, problem: Matmul, inputs: Mapping[str, Array], rules: Rules) -> dict[str, Expected]:
        """Each right operand is a group, and the rows that it multiplies are the pixels."""
        y, products = problem.outputs["y"], math.prod(problem.batch)
        if not y.size:
            return {"y": Expected.exactly(np.zeros(y.shape))}
        groups = 1 if problem.shares_b else products
        pixels, depth, filters = products // groups * problem.rows, problem.depth, problem.columns
        conv = pointwise_conv(problem, (groups, pixels, filters), _NAMES)
        a, b = (
            np.swapaxes(inputs[n], -1, -2) if getattr(problem, f"transpose_{n}") else inputs[n] for n in "ab"
        )
        b = b if b.ndim > 1 else b[:, None]
        b = b if problem.shares_b else np.broadcast_to(b, (*problem.batch, depth, filters))
        a = np.broadcast_to(a, (*problem.batch, problem.rows, depth))
        operands = {"x": a.reshape(groups, pixels, depth).swapaxes(0, 1), "w": b.swapaxes(-1, -2)}
        if "bias" in inputs:
            operands["bias"] = np.tile(inputs["bias"], groups)
        if "residual" in inputs:
            operands["residual"] = inputs["residual"].reshape(groups, pixels, filters).swapaxes(0, 1)
        operands = {name: values.reshape(conv.inputs[name].shape) for name, values in operands.items()}
        zero_mean = frozenset(own for own, name in _NAMES.items() if name in rules.zero_mean)
        expected = expect_conv(conv, operands, replace(rules, zero_mean=zero_mean))
        return {
            "y": expected.map(
                lambda each: each.reshape(pixels, groups, filters).swapaxes(0, 1).reshape(y.shape)
            )
        }

    def flops(self, problem: Matmul) -> int:
        return 2 * problem.depth * problem.outputs["y"].size


FAMILIES = (MatmulFamily(),)

"""The elementwise family, as the rest of vkrun sees it."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType

import numpy as np
from numpy.random import Generator

from vkrun.compiler.kernel import Kernel
from vkrun.ir.plan import Array
from vkrun.numerics.data import flags, normal, whole_numbers
from vkrun.numerics.intervals import Expected, Rules
from vkrun.ops.elementwise.fuzzing import ElementwiseFuzzing
from vkrun.ops.elementwise.kernels import KERNELS
from vkrun.ops.elementwise.problem import SIGNATURES, Elementwise, make_elementwise
from vkrun.ops.elementwise.reference import expect_elementwise
from vkrun.ops.family import Family, Judging, Timing

_OF_POSITIVES, _OF_FRACTIONS = ("sqrt", "rsqrt", "log", "acosh"), ("asin", "acos", "atanh")


class ElementwiseJudging(Judging[Elementwise]):
    def exact_data(self, problem: Elementwise, name: str, rng: Generator) -> Array | None:
        """Inside the function's domain, since GLSL defines nothing outside it."""
        spec = problem.inputs[name]
        if problem.op in _OF_POSITIVES:
            return whole_numbers(spec, rng, 1, 4)
        return whole_numbers(spec, rng, -3, 3) / 4 if problem.op in _OF_FRACTIONS else None

    def real_data(self, problem: Elementwise, name: str, rng: Generator) -> Array | None:
        """Inside the function's domain, and with both answers of a test."""
        spec = problem.inputs[name]
        if problem.op in _OF_POSITIVES:
            return np.asarray(np.exp(normal(spec, rng)) + (problem.op == "acosh"))
        if problem.op in ("isnan", "isinf"):
            return np.where(
                flags(spec, rng), normal(spec, rng), rng.choice([np.nan, np.inf, -np.inf], spec.shape)
            )
        return np.tanh(normal(spec, rng) / 2) if problem.op in _OF_FRACTIONS else None

    def terms(self, problem: Elementwise) -> int:
        return 1

    def operands_of(self, problem: Elementwise, inputs: Mapping[str, Array], element: tuple[int, ...]) -> str:
        shape = problem.outputs["y"].shape
        return ", ".join(
            f"{name} = {np.broadcast_to(inputs[name], shape)[element]!s}" for name in problem.places
        )


class ElementwiseTiming(Timing[Elementwise]):
    peers = MappingProxyType({"torch": "vkrun.ops.elementwise.pytorch"})


class ElementwiseFamily(Family[Elementwise]):
    name = "elementwise"
    signatures = MappingProxyType(SIGNATURES)
    judging = cached_property(ElementwiseJudging)
    fuzzing = cached_property(ElementwiseFuzzing)
    timing = cached_property(ElementwiseTiming)

    make = staticmethod(make_elementwise)

    def kernels(self, op: str) -> Sequence[Kernel[Elementwise]]:
        return KERNELS

    def expect(self, problem: Elementwise, inputs: Mapping[str, Array], rules: Rules) -> dict[str, Expected]:
        return {"y": expect_elementwise(problem, inputs, rules)}

    def flops(self, problem: Elementwise) -> int:
        return problem.outputs["y"].size * len(problem.instructions)


FAMILIES = (ElementwiseFamily(),)

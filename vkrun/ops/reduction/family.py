"""The reduction family, as the rest of vkrun sees it."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType

import numpy as np
from numpy.random import Generator

from vkrun.compiler.kernel import Kernel
from vkrun.ir.plan import Array
from vkrun.numerics.data import flags, normal
from vkrun.numerics.intervals import Expected, Rules
from vkrun.ops.family import Family, Judging, Timing
from vkrun.ops.reduction.fuzzing import ReductionFuzzing
from vkrun.ops.reduction.kernels import KERNELS
from vkrun.ops.reduction.problem import SIGNATURES, Reduction, make_reduction
from vkrun.ops.reduction.reference import expect_reduction


class ReductionJudging(Judging[Reduction]):
    """A long product stays in range only if most factors are near 1 or -1."""

    def exact_data(self, problem: Reduction, name: str, rng: Generator) -> Array | None:
        if problem.op != "prod":
            return None
        x = problem.inputs[name]
        return np.where(flags(x, rng), 1, -1) * np.where(flags(x, rng, 2 / max(problem.members, 4)), 2, 1)

    def real_data(self, problem: Reduction, name: str, rng: Generator) -> Array | None:
        if problem.op != "prod":
            return None
        x = problem.inputs[name]
        return np.asarray(
            np.where(flags(x, rng), 1, -1) * np.exp(normal(x, rng) / max(problem.members, 1) ** 0.5)
        )

    def terms(self, problem: Reduction) -> int:
        return 1 if problem.normalizes else problem.members


class ReductionTiming(Timing[Reduction]):
    peers = MappingProxyType({"torch": "vkrun.ops.reduction.pytorch"})


class ReductionFamily(Family[Reduction]):
    name = "reduction"
    signatures = MappingProxyType(SIGNATURES)
    size_attributes = ("groups",)
    judging = cached_property(ReductionJudging)
    fuzzing = cached_property(ReductionFuzzing)
    timing = cached_property(ReductionTiming)

    make = staticmethod(make_reduction)

    def kernels(self, op: str) -> Sequence[Kernel[Reduction]]:
        return KERNELS

    def expect(self, problem: Reduction, inputs: Mapping[str, Array], rules: Rules) -> dict[str, Expected]:
        return {"y": expect_reduction(problem, inputs, rules)}

    def flops(self, problem: Reduction) -> int:
        return problem.inputs["x"].size * (4 if problem.normalizes else 1)


FAMILIES = (ReductionFamily(),)

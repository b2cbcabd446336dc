"""The movement family, as the rest of vkrun sees it."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from types import MappingProxyType
from typing import Any

from numpy.random import Generator

from vkrun.compiler.kernel import Kernel
from vkrun.ir.plan import Array
from vkrun.numerics.intervals import Expected, Rules
from vkrun.ops.family import Family, Judging, Timing
from vkrun.ops.movement.fuzzing import MovementFuzzing
from vkrun.ops.movement.kernels import KERNELS, TILES
from vkrun.ops.movement.kinds import Concat, Movement
from vkrun.ops.movement.problem import SIGNATURES, make_movement
from vkrun.ops.movement.reference import expect_movement


class MovementJudging(Judging[Any]):
    def exact_data(self, problem: Movement, name: str, rng: Generator) -> Array | None:
        """Indices that name a position. A shader that takes negative ones says so with a `fill` or `data`."""
        if name != "indices":
            return None
        limit = max(walk.limit or 1 for walk in problem.routes["y"].walks)
        return rng.integers(limit, size=problem.inputs[name].shape)

    real_data = exact_data

    def terms(self, problem: Any) -> int:
        return 1


class MovementTiming(Timing[Any]):
    peers = MappingProxyType({"torch": "vkrun.ops.movement.pytorch"})


class MovementFamily(Family[Any]):
    name = "movement"
    signatures = MappingProxyType(SIGNATURES)
    size_attributes = ("starts", "stops", "steps", "shape", "pads", "sizes", "factor", "size")
    judging = cached_property(MovementJudging)
    fuzzing = cached_property(MovementFuzzing)
    timing = cached_property(MovementTiming)

    make = staticmethod(make_movement)

    def kernels(self, op: str) -> Sequence[Kernel[Any]]:
        return (TILES, *KERNELS) if op == "transpose" else KERNELS

    def expect(
        self, problem: Movement | Concat, inputs: Mapping[str, Array], rules: Rules
    ) -> dict[str, Expected]:
        return expect_movement(problem, inputs, rules)

    def parts(self, problem: Movement | Concat) -> Mapping[str, tuple[str, int]]:
        if isinstance(problem, Concat):
            offsets = accumulate((problem.inputs[name].nbytes for name in problem.parts), initial=0)
            is_outermost = math.prod(problem.outputs["y"].shape[: problem.axis]) == 1
            return {name: ("y", at) for name, at in zip(problem.parts, offsets, strict=False) if is_outermost}
        if any(
            [(walk.is_plain, walk.stride) for walk in route.merged().walks] != [(True, 1)]
            for route in problem.routes.values()
        ):
            return {}
        return {
            name: ("x", route.first * problem.inputs["x"].itemsize) for name, route in problem.routes.items()
        }

    def flops(self, problem: Movement | Concat) -> int:
        return sum(spec.size for spec in problem.outputs.values())


FAMILIES = (MovementFamily(),)

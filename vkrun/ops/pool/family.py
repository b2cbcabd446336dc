"""The pool family, as the rest of vkrun sees it."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType

import numpy as np

from vkrun.compiler.kernel import Kernel
from vkrun.ir.plan import Array
from vkrun.numerics.chooser import Chooser, Document, Freedom
from vkrun.numerics.intervals import is_narrow
from vkrun.ops.family import Signature, Timing
from vkrun.ops.pool import data, fuzzing, reference
from vkrun.ops.pool.kernels import KERNELS
from vkrun.ops.pool.problem import ATTRIBUTES, TYPES, Pool, make_pool
from vkrun.ops.window_family import WindowFamily, WindowFuzzing, WindowJudging, image_size_names


class PoolJudging(WindowJudging[Pool]):
    exact_data = staticmethod(data.exact_data)
    real_data = staticmethod(data.real_data)

    def terms(self, problem: Pool) -> int:
        return math.prod(min(axis.taps, axis.size) for axis in problem.window.axes)

    def declares_overflow(self, problem: Pool) -> bool:
        return is_narrow(problem.acc_dtype or "float32")

    def glsl_gap(self, problem: Pool, inputs: Mapping[str, Array], wrong: Array) -> str | None:
        if problem.op == "avg_pool" or not np.isnan(inputs["x"]).any():
            return None
        return "x holds NaN, and GLSL leaves undefined which operand max() then gives"

    def hint(self, problem: Pool, wrong_outputs: Sequence[str]) -> str | None:
        return "y is right, so look at ties and at the index style" if wrong_outputs == ["indices"] else None


class PoolFuzzing(WindowFuzzing[Pool]):
    resize = staticmethod(fuzzing.resize_pool)

    def draw(self, op: str, dtype: str, chooser: Chooser) -> tuple[Document, Document]:
        return fuzzing.draw_pool(chooser, op)

    def freedom(
        self, problem: Pool, attrs: Mapping[str, object], told: set[str], conditions: Sequence[str]
    ) -> Freedom:
        if attrs.get("stride") is None:  # so the shader may take the window for the stride
            untold = [a for a in problem.window.letters.upper() if f"STRIDE_{a}" not in told]
            conditions = [*conditions, *(f"STRIDE_{a} == K{a}" for a in untold)]
        return super().freedom(problem, attrs, told | {"C"} if "K" in told else told, conditions)


class PoolTiming(Timing[Pool]):
    peers = MappingProxyType({"torch": "vkrun.ops.pool.pytorch"})


class PoolFamily(WindowFamily[Pool]):
    name = "pool"
    signatures = MappingProxyType(
        {
            op: Signature(
                types,
                ("x",),
                ATTRIBUTES[op],
                positions=("indices",),
                keeps_type=True,
                selects=op != "avg_pool",
            )
            for op, types in TYPES.items()
        }
    )
    judging = cached_property(PoolJudging)
    fuzzing = cached_property(PoolFuzzing)
    timing = cached_property(PoolTiming)

    make = staticmethod(make_pool)
    expect = staticmethod(reference.expect_pool)
    expect_naive = staticmethod(reference.expect_naive)

    def kernels(self, op: str) -> Sequence[Kernel[Pool]]:
        return KERNELS

    def flops(self, problem: Pool) -> int:
        return problem.window.taps * problem.outputs["y"].size

    def sizes(self, problem: Pool) -> dict[str, int]:
        return problem.window.named_sizes | {"K": problem.window.channels}

    def size_names(self, problem: Pool) -> Mapping[str, Sequence[str]]:
        x, y = image_size_names(problem.window)
        return {"x": x, "y": y}


FAMILIES = (PoolFamily(),)

"""A whole op family outside the package: changes[i] = series[i + lag] - series[i]."""

import struct
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from types import MappingProxyType

from vkrun.compiler.kernel import Kernel
from vkrun.ir.attributes import whole_number
from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Binding, Dispatch, Spec, ceil_div
from vkrun.ir.problem import Problem
from vkrun.numerics.intervals import Expected
from vkrun.ops.family import Family, Fuzzing, Signature
from vkrun.ops.registry import register
from vkrun.spirv.glslang import compile_glsl
from vkrun.spirv.reflect import Reflection
from vkrun.spirv.source import Source


@dataclass(frozen=True)
class Differences(Problem):
    lag: int


@cache
def module():
    return Reflection("differences", compile_glsl(Source(Path(__file__).with_suffix(".comp")))).module


def build(builder, problem, lag):
    count = problem.outputs["changes"].size
    builder.steps.append(
        Dispatch(
            module(),
            groups=(ceil_div(count, 64), 1, 1),
            local_size=(64, 1, 1),
            bindings=(Binding(0, 0, "series"), Binding(0, 1, "changes")),
            push=struct.pack("<II", count, lag),
        )
    )


class DifferencesFuzzing(Fuzzing):
    def draw(self, op, dtype, chooser):
        lag = chooser.pick([1, 2, 5])
        return {"series": {"shape": [lag + chooser.size()]}}, {"lag": lag}

    def resize(self, problem, attrs, pick, freedom):
        return {"series": [problem.lag + 1 + pick(200)]}, attrs


class DifferencesFamily(Family):
    name = "differences"
    signatures = MappingProxyType({"difference": Signature(("int32",), ("series",), ("lag",))})
    fuzzing = cached_property(DifferencesFuzzing)

    def make(self, op, inputs, attributes, any_types):
        lag, series = whole_number("lag", attributes.get("lag", 1), least=1), inputs["series"]
        if len(series.shape) != 1 or series.size <= lag or series.dtype != "int32":
            raise ProblemError("series must be a row of int32 that is longer than the lag", ("inputs",))
        return Differences(op, inputs, {"changes": Spec((series.size - lag,), "int32")}, lag)

    def kernels(self, op):
        return (
            Kernel("forgets_the_lag", lambda builder, problem, _: build(builder, problem, 1)),
            Kernel("naive", lambda builder, problem, _: build(builder, problem, problem.lag)),
        )

    def expect(self, problem, inputs, rules):
        series = inputs["series"]
        return {"changes": Expected.exactly(series[problem.lag :] - series[: -problem.lag])}

    def flops(self, problem):
        return problem.outputs["changes"].size


register(DifferencesFamily())

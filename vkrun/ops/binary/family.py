"""The binary family, as the rest of vkrun sees it."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType

import numpy as np
from numpy.random import Generator

from vkrun.compiler.kernel import Kernel
from vkrun.ir.attributes import Attributes
from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Array
from vkrun.numerics.chooser import Chooser, Document, Freedom, Pick
from vkrun.numerics.data import any_integers, nonzero_whole_numbers, normal
from vkrun.numerics.intervals import Expected, Rules
from vkrun.ops.binary import glsl_gaps, reference
from vkrun.ops.binary.fuzzing import broadcast_pair
from vkrun.ops.binary.kernels import KERNELS
from vkrun.ops.binary.problem import OPERATIONS, Broadcast, make_binary
from vkrun.ops.family import Family, Fuzzing, Judging, RunNaive, Signature, Timing


class BinaryJudging(Judging[Broadcast]):
    def exact_data(self, problem: Broadcast, name: str, rng: Generator) -> Array | None:
        """GLSL's mod(a, 0) is undefined, which is no fault of a shader on data that vkrun chose."""
        spec = problem.inputs[name]
        is_divisor = (problem.op, name) == ("mod", "b") and type_of(spec.dtype).is_float
        return nonzero_whole_numbers(spec, rng, 4) if is_divisor else None

    def real_data(self, problem: Broadcast, name: str, rng: Generator) -> Array | None:
        spec = problem.inputs[name]
        row = type_of(spec.dtype)
        if (problem.op, name) == ("pow", "a") and row.is_float:  # a negative base would only give NaN
            return np.abs(normal(spec, rng)) * 2
        if (problem.op, name) == ("mod", "b") and row.is_float:  # GLSL's a / b must not overflow
            values = normal(spec, rng)
            return np.asarray(
                values + np.copysign(2.0 ** glsl_gaps.promised_exponents("mod", row.name)[0], values)
            )
        if (problem.op, name) == ("pow", "b") and row.is_integer and row.itemsize > 1:
            return any_integers(spec, rng) % 40
        return None

    def glsl_gap(self, problem: Broadcast, inputs: Mapping[str, Array], wrong: Array) -> str | None:
        a, b = (np.broadcast_to(inputs[name], wrong.shape)[wrong] for name in "ab")
        return glsl_gaps.explain(problem.op, a, b)

    def operands_of(self, problem: Broadcast, inputs: Mapping[str, Array], element: tuple[int, ...]) -> str:
        shape = problem.outputs["y"].shape
        return ", ".join(f"{name} = {np.broadcast_to(inputs[name], shape)[element]!s}" for name in "ab")


class BinaryFuzzing(Fuzzing[Broadcast]):
    def draw(self, op: str, dtype: str, chooser: Chooser) -> tuple[Document, Document]:
        return {name: {"shape": shape} for name, shape in broadcast_pair(chooser).items()}, {}

    def resize(
        self, problem: Broadcast, attrs: Document, pick: Pick, freedom: Freedom
    ) -> tuple[Mapping[str, Sequence[int]], Document]:
        ranks = [len(problem.inputs[name].shape) for name in "ab"]
        return broadcast_pair(Chooser(pick, (2**4, 2**10, 2**16)), ranks), attrs

    def fuzzed_exponents(self, problem: Broadcast, dtype: str) -> tuple[int, int]:
        return glsl_gaps.promised_exponents(problem.op, dtype)


class BinaryTiming(Timing[Broadcast]):
    peers = MappingProxyType({"torch": "vkrun.ops.binary.pytorch"})


class BinaryFamily(Family[Broadcast]):
    name = "binary"
    signatures = MappingProxyType({op: Signature(row.types, ("a", "b")) for op, row in OPERATIONS.items()})
    judging = cached_property(BinaryJudging)
    fuzzing = cached_property(BinaryFuzzing)
    timing = cached_property(BinaryTiming)

    make = staticmethod(make_binary)

    def kernels(self, op: str) -> Sequence[Kernel[Broadcast]]:
        return KERNELS

    def expect(self, problem: Broadcast, inputs: Mapping[str, Array], rules: Rules) -> dict[str, Expected]:
        return {"y": reference.expect_binary(problem, inputs["a"], inputs["b"], rules)}

    def expect_naive(
        self, problem: Broadcast, inputs: Mapping[str, Array], rules: Rules, run: RunNaive
    ) -> dict[str, Expected]:
        make_binary(problem.op, problem.inputs, Attributes({}), False)  # refuses a shader's own types by name
        y = run(problem, inputs)["y"]
        return {"y": reference.expect_naive(problem, inputs["a"], inputs["b"], y, rules)}

    def flops(self, problem: Broadcast) -> int:
        return problem.outputs["y"].size


FAMILIES = (BinaryFamily(),)

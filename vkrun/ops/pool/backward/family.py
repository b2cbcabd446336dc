"""Unpooling and the pool gradients, as the rest of vkrun sees them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from types import MappingProxyType

from numpy.random import Generator

from vkrun.compiler.kernel import Kernel
from vkrun.ir.attributes import Attributes
from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Array, Spec
from vkrun.ir.problem import FLOATS
from vkrun.numerics.chooser import Chooser, Document, Freedom, Pick
from vkrun.numerics.data import nonzero_whole_numbers
from vkrun.numerics.intervals import Rules
from vkrun.ops.family import Signature, Timing
from vkrun.ops.pool.backward import reference
from vkrun.ops.pool.backward.kernels import KERNELS
from vkrun.ops.pool.backward.problem import REVERSALS, BackwardPool, make_backward_pool
from vkrun.ops.pool.family import PoolFamily
from vkrun.ops.pool.problem import ATTRIBUTES, make_pool
from vkrun.ops.window_family import WindowFamily, WindowFuzzing, WindowJudging

_FORWARD = PoolFamily()


class BackwardPoolJudging(WindowJudging[BackwardPool]):
    def exact_data(self, problem: BackwardPool, name: str, rng: Generator) -> Array | None:
        if name == "indices":
            return _pooled_indices(problem, rng)
        return nonzero_whole_numbers(problem.inputs[name], rng, 4)

    def real_data(self, problem: BackwardPool, name: str, rng: Generator) -> Array | None:
        if name != "indices":
            return None
        rng.random()  # not the same as the exact data
        return _pooled_indices(problem, rng)


class BackwardPoolFuzzing(WindowFuzzing[BackwardPool]):
    def draw(self, op: str, dtype: str, chooser: Chooser) -> tuple[Document, Document]:
        inputs, attrs = _FORWARD.fuzzing.draw(REVERSALS[op].forward, dtype, chooser)
        shapes, attrs = _turned(op, inputs["x"]["shape"], attrs)
        return {name: {"shape": shape} for name, shape in shapes.items()}, attrs

    def resize(
        self, problem: BackwardPool, attrs: Document, pick: Pick, freedom: Freedom
    ) -> tuple[Mapping[str, Sequence[int]], Document]:
        shapes, attrs = _FORWARD.fuzzing.resize(problem.forward, attrs, pick, freedom)
        return _turned(problem.op, shapes["x"], attrs)

    def freedom(
        self, problem: BackwardPool, attrs: Mapping[str, object], told: set[str], conditions: Sequence[str]
    ) -> Freedom:
        return _FORWARD.fuzzing.freedom(problem.forward, attrs, told, conditions)


class BackwardPoolTiming(Timing[BackwardPool]):
    peers = MappingProxyType({"torch": "vkrun.ops.pool.backward.pytorch"})


class BackwardPoolFamily(WindowFamily[BackwardPool]):
    name = _FORWARD.name
    signatures = MappingProxyType(
        {
            op: Signature(
                FLOATS,
                reversal.inputs,
                (*(name for name in ATTRIBUTES[reversal.forward] if name != "acc_dtype"), "input_shape"),
                positions=("indices",),
                keeps_type=True,
                selects=op == "max_unpool",
            )
            for op, reversal in REVERSALS.items()
        }
    )
    size_attributes = (*WindowFamily.size_attributes, "input_shape")
    judging = cached_property(BackwardPoolJudging)
    fuzzing = cached_property(BackwardPoolFuzzing)
    timing = cached_property(BackwardPoolTiming)

    make = staticmethod(make_backward_pool)
    expect = staticmethod(reference.expect)
    expect_naive = staticmethod(reference.expect_naive)

    def kernels(self, op: str) -> Sequence[Kernel[BackwardPool]]:
        return KERNELS

    def flops(self, problem: BackwardPool) -> int:
        return problem.inputs[problem.source].size * (
            1 if "indices" in problem.inputs else problem.window.taps
        )

    def sizes(self, problem: BackwardPool) -> dict[str, int]:
        return _FORWARD.sizes(problem.forward)

    def size_names(self, problem: BackwardPool) -> Mapping[str, Sequence[str]]:
        names = _FORWARD.size_names(problem.forward)
        return {problem.target: names["x"], **dict.fromkeys(problem.inputs, names["y"])}


def _pooled_indices(problem: BackwardPool, rng: Generator) -> Array:
    """Those of a real pool, in which overlapping windows often name one cell."""
    x = rng.random(problem.window.input_shape, "float32")
    pool = replace(problem.forward, inputs={"x": Spec.of(x)})
    return _FORWARD.expect(pool, {"x": x}, Rules())["indices"].want


def _turned(op: str, x: Sequence[int], attrs: Document) -> tuple[dict[str, list[int]], Document]:
    """The problem that reverses the forward pool of this x."""
    reversal, y = REVERSALS[op], tuple(x)  # where there is no such pool, the problem is refused
    with suppress(ProblemError):
        y = (
            make_pool(reversal.forward, {"x": Spec(y, "float32")}, Attributes(attrs), False)
            .outputs["y"]
            .shape
        )
    kept = {name: value for name, value in attrs.items() if name != "acc_dtype"}
    return {name: list(y) for name in reversal.inputs}, kept | {"input_shape": list(x)}


FAMILIES = (BackwardPoolFamily(),)

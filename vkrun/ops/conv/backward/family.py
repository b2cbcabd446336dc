"""The transposed conv and the conv gradients, as the rest of vkrun sees them."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from types import MappingProxyType
from typing import Any, TypeVar

from numpy.random import Generator

from vkrun.compiler.kernel import Kernel
from vkrun.ir.plan import Array
from vkrun.ir.problem import FLOATS
from vkrun.numerics.chooser import Chooser, Document, Freedom, Pick
from vkrun.numerics.intervals import Expected, Rules
from vkrun.ops.conv.backward import fuzzing, kernels, reference
from vkrun.ops.conv.backward.phases import axis_phases
from vkrun.ops.conv.backward.problem import (
    LINEAR_ATTRIBUTES,
    TransposedConv,
    WeightGradient,
    make_input_gradient,
    make_transposed,
    make_weight_gradient,
)
from vkrun.ops.conv.family import ConvFamily
from vkrun.ops.conv.problem import ATTRIBUTES, Conv
from vkrun.ops.family import RunNaive, Signature, Timing
from vkrun.ops.window_family import WindowFamily, WindowFuzzing, WindowJudging

_FORWARD = ConvFamily()
B = TypeVar("B", bound=TransposedConv | WeightGradient)


class BackwardJudging(WindowJudging[B]):
    family: "BackwardFamily[B]"

    def exact_data(self, problem: B, name: str, rng: Generator) -> Array | None:
        return _FORWARD.judging.exact_data(*self._as_operand(problem, name), rng)

    def real_data(self, problem: B, name: str, rng: Generator) -> Array | None:
        return _FORWARD.judging.real_data(*self._as_operand(problem, name), rng)

    def _as_operand(self, problem: B, name: str) -> tuple[Conv, str]:
        roles = dict(zip(self.family.signatures[problem.op].inputs, ("x", "w"), strict=True))
        inputs = {roles.get(each, each): spec for each, spec in problem.inputs.items()}
        return replace(self.family.summing(problem), inputs=inputs), roles.get(name, name)

    def declares_overflow(self, problem: B) -> bool:
        return _FORWARD.judging.declares_overflow(problem)


class BackwardFuzzing(WindowFuzzing[B]):
    budgets = _FORWARD.fuzzing.budgets

    def draw(self, op: str, dtype: str, chooser: Chooser) -> tuple[Document, Document]:
        return fuzzing.draw(op, dtype, chooser)

    def resize(
        self, problem: B, attrs: Document, pick: Pick, freedom: Freedom
    ) -> tuple[Mapping[str, Sequence[int]], Document]:
        return fuzzing.resize(problem.op, problem.forward, attrs, pick, freedom)

    def takes_extremes(self, attrs: Mapping[str, Any]) -> bool:
        return _FORWARD.fuzzing.takes_extremes(attrs)


class BackwardTiming(Timing[B]):
    peers = MappingProxyType({"torch": "vkrun.ops.conv.backward.pytorch"})

    def math(self, problem: B) -> str:
        return problem.math

    def as_peers_see(self, problem: B) -> B:
        return replace(problem, math=_FORWARD.timing.as_peers_see(problem.forward).math)


class BackwardFamily(WindowFamily[B]):
    """What is answered by asking the forward family."""

    name = _FORWARD.name
    size_attributes = (*WindowFamily.size_attributes, "output_padding", "input_shape")
    judging = cached_property(BackwardJudging)
    fuzzing = cached_property(BackwardFuzzing)
    timing = cached_property(BackwardTiming)

    @abstractmethod
    def summing(self, problem: B, /) -> Conv:
        """A conv whose sums are as long as the problem's, and for choosing their terms."""

    @abstractmethod
    def posed(
        self, problem: B, inputs: Mapping[str, Array], rules: Rules, expect_conv: reference.ExpectConv, /
    ) -> Expected: ...

    def expect(self, problem: B, inputs: Mapping[str, Array], rules: Rules) -> dict[str, Expected]:
        return dict.fromkeys(problem.outputs, self.posed(problem, inputs, rules, _FORWARD.expect))

    def expect_naive(
        self, problem: B, inputs: Mapping[str, Array], rules: Rules, run: RunNaive
    ) -> dict[str, Expected]:
        on_device = partial(_FORWARD.expect_naive, run=run)
        return dict.fromkeys(problem.outputs, self.posed(problem, inputs, rules, on_device))

    def flops(self, problem: B) -> int:
        return _FORWARD.flops(problem.forward)

    def sizes(self, problem: B) -> dict[str, int]:
        return _FORWARD.sizes(problem.forward)

    def size_names(self, problem: B) -> Mapping[str, Sequence[str]]:
        names = _FORWARD.size_names(problem.forward)
        return {**names, **{f"d{name}": axes for name, axes in names.items()}}


class InputGradientFamily(BackwardFamily[TransposedConv]):
    signatures: Mapping[str, Signature] = MappingProxyType(
        {"conv_input_grad": Signature(FLOATS, ("dy", "w"), (*LINEAR_ATTRIBUTES, "input_shape"))}
    )

    make = staticmethod(make_input_gradient)
    posed = staticmethod(reference.expect_transposed)

    def kernels(self, op: str) -> Sequence[Kernel[TransposedConv]]:
        return kernels.TRANSPOSED

    def summing(self, problem: TransposedConv) -> Conv:
        axes = tuple(
            replace(axis, taps=max((len(phase.taps) for phase in axis_phases(axis)), default=0))
            for axis in problem.window.axes
        )
        return replace(problem, window=replace(problem.window, axes=axes))


class TransposedFuzzing(BackwardFuzzing[TransposedConv]):
    def resize(
        self, problem: TransposedConv, attrs: Document, pick: Pick, freedom: Freedom
    ) -> tuple[Mapping[str, Sequence[int]], Document]:
        return fuzzing.resize_transposed(problem, attrs, pick, freedom)


class TransposedFamily(InputGradientFamily):
    """A layer in its own right, so its sizes are named after its own x and y."""

    signatures = MappingProxyType(
        {
            "conv_transpose": replace(
                _FORWARD.signatures["conv"],
                types=FLOATS,
                attributes=(*ATTRIBUTES, "output_padding"),
                optional_inputs=("bias", "alpha"),
            )
        }
    )
    fuzzing = cached_property(TransposedFuzzing)

    make = staticmethod(make_transposed)

    def sizes(self, problem: TransposedConv) -> dict[str, int]:
        return _FORWARD.sizes(problem)

    def size_names(self, problem: TransposedConv) -> Mapping[str, Sequence[str]]:
        names = _FORWARD.size_names(problem)
        return {**names, "w": [{"K": "C", "C": "K"}.get(name, name) for name in names["w"]]}


class WeightGradientJudging(BackwardJudging[WeightGradient]):
    def axis_letters(self, problem: WeightGradient, output: str) -> str:
        return problem.weight_layout


class WeightGradientFamily(BackwardFamily[WeightGradient]):
    signatures = MappingProxyType(
        {"conv_weight_grad": Signature(FLOATS, ("x", "dy"), (*LINEAR_ATTRIBUTES, "window"))}
    )
    judging = cached_property(WeightGradientJudging)

    make = staticmethod(make_weight_gradient)
    posed = staticmethod(reference.expect_weight_gradient)
    summing = staticmethod(reference.as_forward)

    def kernels(self, op: str) -> Sequence[Kernel[WeightGradient]]:
        return kernels.WEIGHT_GRADIENT


FAMILIES = (TransposedFamily(), InputGradientFamily(), WeightGradientFamily())

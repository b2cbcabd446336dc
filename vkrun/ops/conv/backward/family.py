"""The transposed conv and the conv gradients, as the rest of vkrun sees them."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from types import MappingProxyType
from typing import Any, TypeVar

from numpy.random import Generator

from vkrun.core.chooser import Chooser, Document, Freedom, Pick
from vkrun.core.family import RunNaive, Signature
from vkrun.core.plan import Array
from vkrun.core.problem import FLOATS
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
from vkrun.ops.window_family import WindowFamily
from vkrun.planning.kernel import Kernel

_FORWARD = ConvFamily()
B = TypeVar("B", bound=TransposedConv | WeightGradient)


class BackwardFamily(WindowFamily[B]):
    """What is answered by asking the forward family."""

    name = _FORWARD.name
    budgets = _FORWARD.budgets
    size_attributes = (*WindowFamily.size_attributes, "output_padding", "input_shape")
    peers = MappingProxyType({"torch": "vkrun.ops.conv.backward.pytorch"})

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

    def exact_data(self, problem: B, name: str, rng: Generator) -> Array | None:
        return _FORWARD.exact_data(*self._as_operand(problem, name), rng)

    def real_data(self, problem: B, name: str, rng: Generator) -> Array | None:
        return _FORWARD.real_data(*self._as_operand(problem, name), rng)

    def _as_operand(self, problem: B, name: str) -> tuple[Conv, str]:
        roles = dict(zip(self.signatures[problem.op].inputs, ("x", "w"), strict=True))
        inputs = {roles.get(each, each): spec for each, spec in problem.inputs.items()}
        return replace(self.summing(problem), inputs=inputs), roles.get(name, name)

    def flops(self, problem: B) -> int:
        return _FORWARD.flops(problem.forward)

    def draw(self, op: str, dtype: str, chooser: Chooser) -> tuple[Document, Document]:
        return fuzzing.draw(op, dtype, chooser)

    def resize(
        self, problem: B, attrs: Document, pick: Pick, freedom: Freedom
    ) -> tuple[Mapping[str, Sequence[int]], Document]:
        return fuzzing.resize(problem.op, problem.forward, attrs, pick, freedom)

    def takes_extremes(self, attrs: Mapping[str, Any]) -> bool:
        return _FORWARD.takes_extremes(attrs)

    def declares_overflow(self, problem: B) -> bool:
        return _FORWARD.declares_overflow(problem)

    def math(self, problem: B) -> str:
        return problem.math

    def as_peers_see(self, problem: B) -> B:
        return replace(problem, math=_FORWARD.as_peers_see(problem.forward).math)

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


class TransposedFamily(InputGradientFamily):
    """A layer in its own right, so its sizes are named after its own x and y."""

    signatures = MappingProxyType(
        {
            "conv_transpose": replace(
                _FORWARD.signatures["conv"], types=FLOATS, attributes=(*ATTRIBUTES, "output_padding")
            )
        }
    )

    make = staticmethod(make_transposed)

    def resize(
        self, problem: TransposedConv, attrs: Document, pick: Pick, freedom: Freedom
    ) -> tuple[Mapping[str, Sequence[int]], Document]:
        return fuzzing.resize_transposed(problem, attrs, pick, freedom)

    def sizes(self, problem: TransposedConv) -> dict[str, int]:
        return _FORWARD.sizes(problem)

    def size_names(self, problem: TransposedConv) -> Mapping[str, Sequence[str]]:
        names = _FORWARD.size_names(problem)
        return {**names, "w": [{"K": "C", "C": "K"}.get(name, name) for name in names["w"]]}


class WeightGradientFamily(BackwardFamily[WeightGradient]):
    signatures = MappingProxyType(
        {"conv_weight_grad": Signature(FLOATS, ("x", "dy"), (*LINEAR_ATTRIBUTES, "window"))}
    )

    make = staticmethod(make_weight_gradient)
    posed = staticmethod(reference.expect_weight_gradient)
    summing = staticmethod(reference.as_forward)

    def kernels(self, op: str) -> Sequence[Kernel[WeightGradient]]:
        return kernels.WEIGHT_GRADIENT

    def axis_letters(self, problem: WeightGradient, output: str) -> str:
        return problem.weight_layout


FAMILIES = (TransposedFamily(), InputGradientFamily(), WeightGradientFamily())

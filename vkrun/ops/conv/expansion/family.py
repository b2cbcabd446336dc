"""The expand_depthwise family, as the rest of vkrun sees it."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType

from numpy.random import Generator

from vkrun.compiler.kernel import Kernel
from vkrun.ir.plan import Array
from vkrun.numerics.chooser import Chooser, Document
from vkrun.numerics.intervals import Expected, Rules
from vkrun.ops.axes_fuzzing import AxesFuzzing
from vkrun.ops.conv import data
from vkrun.ops.conv.expansion.kernels import KERNELS
from vkrun.ops.conv.expansion.problem import BIASES, OP, SIGNATURE, Expansion, make_expansion
from vkrun.ops.conv.expansion.reference import expect_expansion
from vkrun.ops.conv.fuzzing import draw_activation
from vkrun.ops.family import Family, Judging


class ExpansionJudging(Judging[Expansion]):
    def real_data(self, problem: Expansion, name: str, rng: Generator) -> Array | None:
        conv = {"w1": problem.first, "w2": problem.second}.get(name)
        values = data.real_data(conv, "w", rng) if conv else None
        return None if values is None else values.reshape(problem.inputs[name].shape)

    def terms(self, problem: Expansion) -> int:
        return problem.first.products * problem.second.products

    def axis_letters(self, problem: Expansion, output: str) -> str:
        return "nhwc"


class ExpansionFuzzing(AxesFuzzing[Expansion]):
    budgets = (2**6, 2**12, 2**16, 2**19)

    def draw(self, op: str, dtype: str, chooser: Chooser) -> tuple[Document, Document]:
        taps = [chooser.pick([3, 3, 5, 1, 2, 4, 7]) for _ in "hw"]
        padding = [[chooser.pick([count // 2, *range(count + 1)]) for _ in range(2)] for count in taps]
        multiple, batch = chooser.pick([8, 8, 8, 1]), chooser.spend(chooser.pick([1, 2, 3, 5]))
        channels, hidden = (math.ceil(chooser.size(0.4) / multiple) * multiple for _ in range(2))
        image = [max(chooser.size(share), count) for share, count in zip((0.5, 1), taps, strict=True)]
        shapes = {"x": [batch, *image, channels], "w1": [hidden, channels], "w2": [hidden, *taps]}
        inputs: Document = {name: {"shape": shape} for name, shape in shapes.items()}
        for name in BIASES:
            if bias_type := chooser.pick([None, dtype, "float32"]):
                inputs[name] = {"shape": [hidden], "dtype": bias_type}
        attrs = {"stride": [chooser.pick([1, 1, 2, 2, 3]) for _ in taps], "padding": padding}
        return inputs, attrs | {f"activation{n}": draw_activation(chooser, dtype, one_in=2) for n in "12"}


class ExpansionFamily(Family[Expansion]):
    name = OP
    signatures = MappingProxyType({OP: SIGNATURE})
    judging = cached_property(ExpansionJudging)
    fuzzing = cached_property(ExpansionFuzzing)

    make = staticmethod(make_expansion)

    def kernels(self, op: str) -> Sequence[Kernel[Expansion]]:
        return KERNELS

    def expect(self, problem: Expansion, inputs: Mapping[str, Array], rules: Rules) -> dict[str, Expected]:
        return {"y": expect_expansion(problem, inputs, rules)}

    def flops(self, problem: Expansion) -> int:
        return sum(2 * conv.products * conv.outputs["y"].size for conv in (problem.first, problem.second))


FAMILIES = (ExpansionFamily(),)

"""The excite family, as the rest of vkrun sees it."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any

from numpy.random import Generator

from vkrun.compiler.kernel import Kernel
from vkrun.ir.plan import Array
from vkrun.numerics.chooser import Chooser, Document
from vkrun.numerics.data import normal
from vkrun.numerics.intervals import Expected, Rules
from vkrun.ops.axes_fuzzing import AxesFuzzing
from vkrun.ops.excite.kernels import KERNELS
from vkrun.ops.excite.problem import SIGNATURE, Excite, make_excite
from vkrun.ops.excite.reference import expect_excite
from vkrun.ops.family import Family, Judging
from vkrun.ops.gates import GATES


class ExciteJudging(Judging[Excite]):
    def real_data(self, problem: Excite, name: str, rng: Generator) -> Array | None:
        """Sums of about 1, where no gate is flat."""
        terms = {"w1": problem.channels, "w2": problem.hidden}.get(name)
        return normal(problem.inputs[name], rng) / math.sqrt(terms) if terms else None

    def terms(self, problem: Excite) -> int:
        return 1  # of x


class ExciteFuzzing(AxesFuzzing[Excite]):
    budgets = (2**6, 2**12, 2**16, 2**18)

    def draw(self, op: str, dtype: str, chooser: Chooser) -> tuple[Document, Document]:
        batch, channels, hidden = chooser.pick([1, 2, 3]), chooser.size(0.5), chooser.size(0.4)
        image = [chooser.size(0.6), chooser.size()][: chooser.pick([2, 1, 0])]
        shapes = {"x": [batch, *image, channels], "pooled": [batch, channels]}
        inputs: Document = {n: {"shape": shapes.get(n, [hidden, channels])} for n in SIGNATURE.inputs}
        for name, size in ("bias1", hidden), ("bias2", channels):
            if bias_type := chooser.pick([None, dtype, "float32"]):
                inputs[name] = {"shape": [size], "dtype": bias_type}
        gates = [None, "hardsigmoid", {"name": "hardsigmoid", "slope": 0.2}]
        return inputs, {"activation": chooser.pick([None, *GATES]), "gate": chooser.pick(gates)}

    def takes_extremes(self, attrs: Mapping[str, Any]) -> bool:
        return False  # a gate hides whether the sums before it overflowed


class ExciteFamily(Family[Excite]):
    name = "excite"
    signatures = MappingProxyType({"excite": SIGNATURE})
    judging = cached_property(ExciteJudging)
    fuzzing = cached_property(ExciteFuzzing)

    make = staticmethod(make_excite)

    def kernels(self, op: str) -> Sequence[Kernel[Excite]]:
        return KERNELS

    def expect(self, problem: Excite, inputs: Mapping[str, Array], rules: Rules) -> dict[str, Expected]:
        return {"y": expect_excite(problem, inputs, rules)}

    def flops(self, problem: Excite) -> int:
        return problem.batch * problem.channels * (4 * problem.hidden + problem.pixels)


FAMILIES = (ExciteFamily(),)

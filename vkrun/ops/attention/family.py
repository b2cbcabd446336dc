"""The attention family, as the rest of vkrun sees it."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any

from vkrun.compiler.kernel import Kernel
from vkrun.ir.plan import Array
from vkrun.numerics.chooser import Chooser, Document
from vkrun.numerics.intervals import Expected, Rules
from vkrun.ops.attention.kernels import KERNELS
from vkrun.ops.attention.problem import SIGNATURE, Attention, make_attention
from vkrun.ops.attention.reference import expect_attention
from vkrun.ops.axes_fuzzing import AxesFuzzing, draw_stretched
from vkrun.ops.family import Family, Judging, Timing


class AttentionJudging(Judging[Attention]):
    def terms(self, problem: Attention) -> int:
        return 1  # of q


class AttentionFuzzing(AxesFuzzing[Attention]):
    budgets = (2**4, 2**8, 2**12, 2**14)

    def draw(self, op: str, dtype: str, chooser: Chooser) -> tuple[Document, Document]:
        packed, layout = chooser.rarely(False, [True]), chooser.pick(["bhld", "blhd"])
        queries, keys = chooser.size(0.6), chooser.size(used=not packed)
        batch, key_heads, sharing = (chooser.pick([1, 2, 3]) for _ in range(3))
        depth = chooser.pick([8, 1, 6, 24, 64, 130])
        width = chooser.rarely(depth, [3, 16])

        def tensor(heads: int, length: int, last: int) -> Document:
            return {
                "shape": [batch, heads, length, last] if layout == "bhld" else [batch, length, heads, last]
            }

        heads = key_heads * sharing
        inputs = {
            "q": tensor(heads, queries, depth),
            "k": tensor(key_heads, keys, depth),
            "v": tensor(key_heads, keys, width),
        }
        if packed:
            inputs, keys, layout = {"q": {"shape": [batch, queries, 3, heads, depth]}}, queries, "blhd"
        mask = draw_stretched(chooser, [batch, heads, queries, keys])
        if mask_type := chooser.pick([None, None, "bool", dtype, "float32"]):
            inputs["mask"] = {"shape": mask, "dtype": mask_type}
        return inputs, {
            "layout": layout,
            "causal": chooser.pick([None, True]),
            "scale": chooser.pick([None, 0.1, -0.5]),
        }

    def takes_extremes(self, attrs: Mapping[str, Any]) -> bool:
        return False  # a kernel may skip the keys that a query does not see, or give them a weight of zero


class AttentionTiming(Timing[Attention]):
    peers = MappingProxyType({"torch": "vkrun.ops.attention.pytorch"})


class AttentionFamily(Family[Attention]):
    name = "attention"
    signatures = MappingProxyType({"attention": SIGNATURE})
    judging = cached_property(AttentionJudging)
    fuzzing = cached_property(AttentionFuzzing)
    timing = cached_property(AttentionTiming)

    make = staticmethod(make_attention)

    def kernels(self, op: str) -> Sequence[Kernel[Attention]]:
        return KERNELS

    def expect(self, problem: Attention, inputs: Mapping[str, Array], rules: Rules) -> dict[str, Expected]:
        return {"y": expect_attention(problem, inputs, rules)}

    def flops(self, problem: Attention) -> int:
        scores = problem.batch * problem.heads * problem.queries * problem.keys
        return 2 * scores * (problem.depth + problem.width)


FAMILIES = (AttentionFamily(),)

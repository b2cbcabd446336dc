"""The conv family, as the rest of vkrun sees it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from types import MappingProxyType
from typing import Any

from vkrun.compiler.kernel import Kernel
from vkrun.ir.plan import Array
from vkrun.numerics.chooser import Chooser, Document
from vkrun.numerics.intervals import Expected, Rules, is_narrow
from vkrun.ops.conv import data, fuzzing
from vkrun.ops.conv.correlate import correlate_naive
from vkrun.ops.conv.kernels import KERNELS
from vkrun.ops.conv.problem import ATTRIBUTES, TYPES, Conv, make_conv
from vkrun.ops.conv.reference import expect_conv
from vkrun.ops.family import RunNaive, Signature, Timing
from vkrun.ops.window_family import WindowFamily, WindowFuzzing, WindowJudging, image_size_names


class ConvJudging(WindowJudging[Conv]):
    exact_data = staticmethod(data.exact_data)
    real_data = staticmethod(data.real_data)

    def declares_overflow(self, problem: Conv) -> bool:
        return is_narrow(problem.acc_dtype) or problem.math == "half"


class ConvFuzzing(WindowFuzzing[Conv]):
    budgets = (2**6, 2**12, 2**18, 2**21, 2**23)
    resize = staticmethod(fuzzing.resize_conv)

    def draw(self, op: str, dtype: str, chooser: Chooser) -> tuple[Document, Document]:
        return fuzzing.draw_conv(chooser, dtype)

    def takes_extremes(self, attrs: Mapping[str, Any]) -> bool:
        return attrs.get("math") != "fast"


class ConvTiming(Timing[Conv]):
    peers = MappingProxyType(
        {
            name: f"vkrun.ops.conv.peers.{module}"
            for name, module in (("torch", "pytorch"), ("ncnn", "ncnn_layer"), ("onnxruntime", "onnx_node"))
        }
    )

    def math(self, problem: Conv) -> str:
        return problem.math

    def as_peers_see(self, problem: Conv) -> Conv:
        return replace(problem, math="strict")  # a peer uses Winograd or not as it sees fit


class ConvFamily(WindowFamily[Conv]):
    name = "conv"
    signatures = MappingProxyType(
        {
            "conv": Signature(
                TYPES,
                ("x", "w"),
                ATTRIBUTES,
                ("bias", "alpha", "residual"),
                weights="w",
                addends=("bias", "residual"),
            )
        }
    )
    judging = cached_property(ConvJudging)
    fuzzing = cached_property(ConvFuzzing)
    timing = cached_property(ConvTiming)

    make = staticmethod(make_conv)

    def kernels(self, op: str) -> Sequence[Kernel[Conv]]:
        return KERNELS

    def expect(self, problem: Conv, inputs: Mapping[str, Array], rules: Rules) -> dict[str, Expected]:
        return {"y": expect_conv(problem, inputs, rules)}

    def expect_naive(
        self, problem: Conv, inputs: Mapping[str, Array], rules: Rules, run: RunNaive
    ) -> dict[str, Expected]:
        return {"y": expect_conv(problem, inputs, rules, on_device=partial(correlate_naive, run))}

    def flops(self, problem: Conv) -> int:
        return 2 * problem.products * problem.outputs["y"].size

    def sizes(self, problem: Conv) -> dict[str, int]:
        return problem.window.named_sizes | {"K": problem.filters, "G": problem.groups}

    def size_names(self, problem: Conv) -> Mapping[str, Sequence[str]]:
        x, y = image_size_names(problem.window)
        w = [{"o": "K", "i": "C"}.get(letter, f"K{letter.upper()}") for letter in problem.weight_layout]
        return {"x": x, "w": w, "bias": ["K"], "residual": y, "y": y}


FAMILIES = (ConvFamily(),)
